/**
 * collectd - src/zram.c
 * Reports memory use and I/O errors of compressed RAM block devices.
 **/

#include "collectd.h"

#include "plugin.h"
#include "utils/common/common.h"
#include "utils/ignorelist/ignorelist.h"
#include "utils_complain.h"

#define ZRAM_PREFIX "zram"

/* Columns of mm_stat and io_stat. Sizes are in bytes. */
enum { MM_ORIGINAL, MM_COMPRESSED, MM_USED, MM_LIMIT, MM_NUM };
enum { IO_FAILED_READS, IO_FAILED_WRITES, IO_NUM };

typedef struct zram_device_s {
  char name[DATA_MAX_NAME_LEN];
  bool alarmed;
  struct zram_device_s *next;
} zram_device_t;

typedef struct {
  char *directory;
  ignorelist_t *selection;
  double warn_percent;
  bool report_io;
  c_complain_t complaint;
  zram_device_t *devices;
} zram_t;

static void zram_free(void *arg) {
  zram_t *z = arg;

  zram_device_t *dev = z->devices;
  while (dev != NULL) {
    zram_device_t *next = dev->next;
    sfree(dev);
    dev = next;
  }

  ignorelist_free(z->selection);
  sfree(z->directory);
  sfree(z);
}

static zram_device_t *zram_get_device(zram_t *z, char const *name) {
  for (zram_device_t *d = z->devices; d != NULL; d = d->next)
    if (strcmp(d->name, name) == 0)
      return d;

  zram_device_t *dev = calloc(1, sizeof(*dev));
  if (dev == NULL) {
    ERROR("zram plugin: calloc failed.");
    return NULL;
  }

  sstrncpy(dev->name, name, sizeof(dev->name));
  dev->next = z->devices;
  z->devices = dev;
  return dev;
}

static void zram_submit(char const *device, char const *type,
                        char const *type_instance, value_t value) {
  value_list_t vl = VALUE_LIST_INIT;

  vl.values = &value;
  vl.values_len = 1;
  sstrncpy(vl.plugin, "zram", sizeof(vl.plugin));
  sstrncpy(vl.plugin_instance, device, sizeof(vl.plugin_instance));
  sstrncpy(vl.type, type, sizeof(vl.type));
  if (type_instance != NULL)
    sstrncpy(vl.type_instance, type_instance, sizeof(vl.type_instance));

  plugin_dispatch_values(&vl);
}

/* Reads the first "num" columns of one of the device's statistics files. */
static int zram_read_columns(zram_t *z, char const *device, char const *file,
                             int ds_type, value_t *values, int num) {
  char *path = ssnprintf_alloc("%s/%s/%s", z->directory, device, file);
  if (path == NULL)
    return ENOMEM;

  char buffer[512];
  if (read_text_file_contents(path, buffer, sizeof(buffer)) < 0) {
    ERROR("zram plugin: Reading \"%s\" failed: %s", path, STRERRNO);
    sfree(path);
    return -1;
  }
  sfree(path);

  char *fields[16];
  int fields_num = strsplit(buffer, fields, STATIC_ARRAY_SIZE(fields));
  if (fields_num < num) {
    ERROR("zram plugin: %s of %s has only %d columns.", file, device,
          fields_num);
    return EINVAL;
  }

  for (int i = 0; i < num; i++)
    if (parse_value(fields[i], &values[i], ds_type) != 0)
      return EINVAL;

  return 0;
}

/* Sends one notification each time the device crosses the warning level. */
static void zram_check_limit(zram_t *z, zram_device_t *dev, gauge_t percent) {
  bool alarmed = percent >= z->warn_percent;
  if (alarmed == dev->alarmed)
    return;
  dev->alarmed = alarmed;

  notification_t n;
  notification_init(&n, alarmed ? NOTIF_WARNING : NOTIF_OKAY, NULL, hostname_g,
                    "zram", dev->name, "percent", "limit");
  n.time = cdtime();
  ssnprintf(n.message, sizeof(n.message), "%s uses %.1f%% of its memory limit",
            dev->name, percent);
  plugin_notification_meta_add_double(&n, "CurrentValue", percent);

  plugin_dispatch_notification(&n);
  if (n.meta != NULL)
    plugin_notification_meta_free(n.meta);
}

static int zram_read_device(__attribute__((unused)) char const *dir,
                            char const *name, void *user_data) {
  zram_t *z = user_data;

  if (strncmp(name, ZRAM_PREFIX, strlen(ZRAM_PREFIX)) != 0)
    return 0;
  if (ignorelist_match(z->selection, name) != 0)
    return 0;

  zram_device_t *dev = zram_get_device(z, name);
  if (dev == NULL)
    return ENOMEM;

  value_t mm[MM_NUM];
  int status = zram_read_columns(z, name, "mm_stat", DS_TYPE_GAUGE, mm, MM_NUM);
  if (status != 0)
    return status;

  zram_submit(name, "bytes", "original", mm[MM_ORIGINAL]);
  zram_submit(name, "bytes", "compressed", mm[MM_COMPRESSED]);
  zram_submit(name, "memory", NULL, mm[MM_USED]);

  /* A limit of zero means that the device has none. */
  if (mm[MM_LIMIT].gauge > 0) {
    gauge_t percent = 100.0 * mm[MM_USED].gauge / mm[MM_LIMIT].gauge;
    zram_submit(name, "percent", "limit", (value_t){.gauge = percent});
    zram_check_limit(z, dev, percent);
  }

  if (!z->report_io)
    return 0;

  value_t io[IO_NUM];
  status = zram_read_columns(z, name, "io_stat", DS_TYPE_DERIVE, io, IO_NUM);
  if (status == 0) {
    zram_submit(name, "errors", "read", io[IO_FAILED_READS]);
    zram_submit(name, "errors", "write", io[IO_FAILED_WRITES]);
  }
  return status;
}

static int zram_read(user_data_t *ud) {
  zram_t *z = ud->data;

  if (walk_directory(z->directory, zram_read_device, z, /* hidden = */ 0) != 0) {
    c_complain(LOG_ERR, &z->complaint, "zram plugin: Cannot scan \"%s\".",
               z->directory);
    return -1;
  }

  c_release(LOG_INFO, &z->complaint, "zram plugin: Scanning works again.");
  return 0;
}

static int zram_config(oconfig_item_t *ci) {
  zram_t *z = calloc(1, sizeof(*z));
  if (z == NULL)
    return ENOMEM;

  z->warn_percent = 90.0;
  C_COMPLAIN_INIT(&z->complaint);
  z->directory = strdup("/sys/block");
  z->selection = ignorelist_create(/* invert = */ 1);
  if ((z->directory == NULL) || (z->selection == NULL)) {
    zram_free(z);
    return ENOMEM;
  }

  cdtime_t interval = 0;
  bool ignore_selected = false;
  int status = 0;

  for (int i = 0; (status == 0) && (i < ci->children_num); i++) {
    oconfig_item_t *child = ci->children + i;

    if (strcasecmp("Directory", child->key) == 0)
      status = cf_util_get_string(child, &z->directory);
    else if (strcasecmp("Device", child->key) == 0) {
      char *pattern = NULL;
      status = cf_util_get_string(child, &pattern);
      if (status == 0)
        status = ignorelist_add(z->selection, pattern);
      sfree(pattern);
    } else if (strcasecmp("IgnoreSelected", child->key) == 0)
      status = cf_util_get_boolean(child, &ignore_selected);
    else if (strcasecmp("ReportErrors", child->key) == 0)
      status = cf_util_get_boolean(child, &z->report_io);
    else if (strcasecmp("WarnPercent", child->key) == 0)
      status = cf_util_get_double(child, &z->warn_percent);
    else if (strcasecmp("Interval", child->key) == 0)
      status = cf_util_get_cdtime(child, &interval);
    else
      WARNING("zram plugin: Ignoring unknown option \"%s\".", child->key);
  }

  if ((z->warn_percent <= 0.0) || (z->warn_percent > 100.0)) {
    ERROR("zram plugin: WarnPercent must be above 0 and at most 100.");
    status = EINVAL;
  }
  if (status != 0) {
    zram_free(z);
    return status;
  }

  ignorelist_set_invert(z->selection, !ignore_selected);

  user_data_t ud = {.data = z, .free_func = zram_free};
  return plugin_register_complex_read(NULL, "zram", zram_read, interval, &ud);
}

void module_register(void) {
  plugin_register_complex_config("zram", zram_config);
}
