/* SPDX-License-Identifier: LGPL-2.1+ */

/*
 * Limit profiles: named sets of cgroup limits for a running container, kept
 * in <lxcpath>/<name>/limits/<profile> as "key = value" lines.
 */

#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "file_utils.h"
#include "hlist.h"
#include "log.h"
#include "lxccontainer.h"
#include "lxclock.h"
#include "macro.h"
#include "memory_utils.h"
#include "open_utils.h"
#include "parse.h"
#include "string_utils.h"
#include "utils.h"

lxc_log_define(limits, lxc);

#define LIMITS_DIR "limits"
#define LIMIT_VALUE_MAX 128

struct limit {
	char *key;
	char value[LIMIT_VALUE_MAX];
	char *old; /* The value to go back to, once the new one is set. */
	struct list_head head;
};

/* Files with one line that can be written back as it was read. */
static const char *limit_keys[] = {
	"cpu.max", "cpu.weight", "memory.high", "memory.max", "pids.max", NULL,
};

static void limit_free(struct limit *l)
{
	free(l->key);
	free(l->old);
	free(l);
}
define_cleanup_function(struct limit *, limit_free);

static void limits_clear(struct list_head *limits)
{
	struct limit *cur, *next;

	list_for_each_entry_safe(cur, next, limits, head) {
		list_del(&cur->head);
		limit_free(cur);
	}
}

static bool valid_profile(const char *profile)
{
	return !is_empty_string(profile) && *profile != '.' && !strchr(profile, '/');
}

static int limit_parse_line(char *line, void *data)
{
	call_cleaner(limit_free) struct limit *new = NULL;
	struct list_head *limits = data;
	char *key, *value;
	long long bytes;
	int ret;

	line += lxc_char_left_gc(line, strlen(line));
	if (lxc_is_line_empty(line) || *line == '#')
		return 0;

	value = strchr(line, '=');
	if (!value)
		return log_error_errno(-EINVAL, EINVAL, "Missing \"=\" in \"%s\"", line);
	*value++ = '\0';

	key = lxc_trim_whitespace_in_place(line);
	value = lxc_trim_whitespace_in_place(value);
	if (!lxc_string_in_array(key, limit_keys))
		return syserror_set(-EINVAL, "Unsupported limit \"%s\"", key);

	new = zalloc(sizeof(*new));
	if (!new)
		return ret_errno(ENOMEM);

	new->key = strdup(key);
	if (!new->key)
		return ret_errno(ENOMEM);

	if (strnequal(key, "memory.", STRLITERALLEN("memory.")) && !strequal(value, "max")) {
		ret = parse_byte_size_string(value, &bytes);
		if (ret < 0)
			return syserror_set(ret, "Invalid size \"%s\"", value);

		ret = strnprintf(new->value, sizeof(new->value), "%lld", bytes);
	} else {
		ret = strnprintf(new->value, sizeof(new->value), "%s", value);
	}
	if (ret < 0)
		return ret_errno(E2BIG);

	list_add_tail(&new->head, limits);
	move_ptr(new);
	return 0;
}

/* Returns the current value, which the caller frees, or NULL. */
static char *limit_read(struct lxc_container *c, const char *key)
{
	char buf[LIMIT_VALUE_MAX];
	int len;

	len = c->get_cgroup_item(c, key, buf, sizeof(buf) - 1);
	if (len <= 0)
		return log_error(NULL, "Failed to read \"%s\" of %s", key, c->name);

	buf[len] = '\0';
	remove_trailing_newlines(buf);
	return strdup(buf);
}

/* Sets all of the limits, or none of them. */
static int limits_set(struct lxc_container *c, struct list_head *limits)
{
	struct limit *l;

	list_for_each_entry(l, limits, head) {
		__do_free char *old = NULL;

		old = limit_read(c, l->key);
		if (!old)
			goto rollback;

		if (!c->set_cgroup_item(c, l->key, l->value)) {
			ERROR("Failed to set \"%s\" to \"%s\"", l->key, l->value);
			goto rollback;
		}

		l->old = move_ptr(old);
	}

	return 0;

rollback:
	/* Backwards, since a key may be in the profile more than once. */
	list_for_each_entry_reverse(l, limits, head) {
		if (l->old && !c->set_cgroup_item(c, l->key, l->old))
			WARN("Failed to restore \"%s\"", l->key);
	}

	return ret_errno(EIO);
}

/* Returns 0 or a negative errno. */
int lxc_limits_apply(const char *name, const char *lxcpath, const char *profile)
{
	__do_free char *path = NULL;
	struct lxc_container *c;
	struct list_head limits;
	int ret;

	if (!valid_profile(profile))
		return ret_errno(EINVAL);

	INIT_LIST_HEAD(&limits);

	c = lxc_container_new(name, lxcpath);
	if (!c)
		return log_error(-ENOENT, "Failed to load container %s", name);

	if (!c->is_running(c)) {
		ret = log_error(-ESRCH, "Container %s is not running", name);
		goto out;
	}

	path = must_make_path(c->get_config_path(c), c->name, LIMITS_DIR, profile, NULL);
	if (lxc_file_for_each_line_mmap(path, limit_parse_line, &limits) < 0) {
		ret = log_error(-EINVAL, "Failed to load profile \"%s\"", path);
		goto out;
	}

	ret = limits_set(c, &limits);

out:
	limits_clear(&limits);
	lxc_container_put(c);
	return ret;
}

static int limits_write(struct lxc_container *c, int dfd, const char *file)
{
	__do_close int fd = -EBADF;
	__do_fclose FILE *f = NULL;

	fd = open_at(dfd, file, PROTECT_OPEN_W | O_CREAT | O_TRUNC, PROTECT_LOOKUP_BENEATH, 0640);
	if (fd < 0)
		return syserror("Failed to create \"%s\"", file);

	f = fdopen(fd, "we");
	if (!f)
		return -errno;
	move_fd(fd);

	for (size_t i = 0; limit_keys[i]; i++) {
		__do_free char *cur = NULL;

		/* Not every controller has to be enabled. */
		cur = limit_read(c, limit_keys[i]);
		if (cur && fprintf(f, "%s = %s\n", limit_keys[i], cur) < 0)
			return -errno;
	}

	if (fflush(f) || fsync(fileno(f)))
		return syserror("Failed to write \"%s\"", file);

	return 0;
}

/* Stores the current limits as a profile. Returns 0 or a negative errno. */
int lxc_limits_save(struct lxc_container *c, const char *profile)
{
	__do_close int dfd = -EBADF;
	__do_free char *dir = NULL, *tmp = NULL;
	int err;

	if (!c || !valid_profile(profile) || !c->is_running(c))
		return ret_errno(EINVAL);

	dir = must_make_path(c->config_path, c->name, LIMITS_DIR, NULL);
	if (lxc_mkdir_p(dir, 0750) < 0)
		return syserror("Failed to create directory \"%s\"", dir);

	dfd = open(dir, PROTECT_OPATH_DIRECTORY);
	if (dfd < 0)
		return syserror("Failed to open \"%s\"", dir);

	tmp = must_concat(NULL, ".", profile, ".new", NULL);

	if (container_disk_lock(c))
		return log_error(-EBUSY, "Failed to lock %s", c->name);

	err = limits_write(c, dfd, tmp);
	if (!err && renameat(dfd, tmp, dfd, profile) < 0)
		err = syserror("Failed to rename \"%s\"", tmp);
	if (err)
		(void)unlinkat(dfd, tmp, 0);

	container_disk_unlock(c);
	return err;
}
