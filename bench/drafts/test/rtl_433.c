/** @file
    State output, keeps a JSON file with the latest event of every sensor.

    Use as `-F state:<file>[,interval=<time>][,expire=<time>][,max=<n>]`.

    This program is free software; you can redistribute it and/or modify
    it under the terms of the GNU General Public License as published by
    the Free Software Foundation; either version 2 of the License, or
    (at your option) any later version.
*/

#include "data.h"
#include "fatal.h"
#include "list.h"
#include "logger.h"
#include "optparse.h"
#include "r_util.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define STATE_KEY_LEN 96

typedef struct {
    char key[STATE_KEY_LEN]; ///< "model/id/channel"
    data_t *event;           ///< latest event, retained
    time_t last_seen;
    unsigned count;
} sensor_t;

typedef struct {
    struct data_output output;
    char *path;
    char *tmp_path;
    list_t sensors;
    int interval; ///< minimum seconds between writes
    int expire;   ///< seconds until a silent sensor is dropped, 0 for never
    int max_sensors;
    time_t last_write;
} data_output_state_t;

static void sensor_free(void *p)
{
    sensor_t *sensor = p;

    data_free(sensor->event);
    free(sensor);
}

static data_t *find_field(data_t *data, char const *key)
{
    for (data_t *d = data; d; d = d->next) {
        if (d->type != DATA_EMPTY && !strcmp(d->key, key)) {
            return d;
        }
    }
    return NULL;
}

/// Build the sensor key, returns -1 if this is no sensor event or the key does not fit.
static int make_key(char *buf, size_t size, data_t *data)
{
    static char const *const parts[] = {"id", "channel"};

    data_t *model = find_field(data, "model");
    if (!model || model->type != DATA_STRING) {
        return -1;
    }

    size_t len = snprintf(buf, size, "%s", (char const *)model->value.v_ptr);
    for (size_t i = 0; i < sizeof(parts) / sizeof(*parts) && len < size; ++i) {
        data_t *d = find_field(data, parts[i]);
        if (!d) {
            continue;
        }
        if (d->type == DATA_INT) {
            len += snprintf(buf + len, size - len, "/%d", d->value.v_int);
        }
        else if (d->type == DATA_STRING) {
            len += snprintf(buf + len, size - len, "/%s", (char const *)d->value.v_ptr);
        }
    }
    return len < size ? 0 : -1;
}

/// Find or add a sensor, a full table drops the one that was silent the longest.
static sensor_t *get_sensor(data_output_state_t *state, char const *key)
{
    size_t oldest = 0;
    for (size_t i = 0; i < state->sensors.len; ++i) {
        sensor_t *known = state->sensors.elems[i];
        if (strcmp(known->key, key) == 0) {
            return known;
        }
        if (known->last_seen < ((sensor_t *)state->sensors.elems[oldest])->last_seen) {
            oldest = i;
        }
    }

    sensor_t *sensor = calloc(1, sizeof(*sensor));
    if (!sensor) {
        WARN_CALLOC("get_sensor()");
        return NULL;
    }
    snprintf(sensor->key, sizeof(sensor->key), "%s", key);

    if (state->sensors.len >= (size_t)state->max_sensors) {
        list_remove(&state->sensors, oldest, sensor_free);
    }
    list_push(&state->sensors, sensor);
    return sensor;
}

static void expire_sensors(data_output_state_t *state, time_t now)
{
    for (size_t i = state->sensors.len; i > 0; --i) {
        sensor_t *sensor = state->sensors.elems[i - 1];
        if (now - sensor->last_seen > state->expire) {
            list_remove(&state->sensors, i - 1, sensor_free);
        }
    }
}

/// Write a new file and move it in place, so that readers never see half of it.
static int write_state(data_output_state_t *state)
{
    FILE *file = fopen(state->tmp_path, "w");
    if (!file) {
        print_logf(LOG_ERROR, "State", "Can't create \"%s\": %s", state->tmp_path, strerror(errno));
        return -1;
    }

    int failed = 0;
    fputc('[', file);
    for (size_t n = 0; n < state->sensors.len; ++n) {
        sensor_t *sensor = state->sensors.elems[n];
        char *json       = data_print_jsons_dup(sensor->event);
        if (!json) {
            failed = 1;
            break;
        }
        char seen[LOCAL_TIME_BUFLEN];
        format_time_str(seen, NULL, 1, sensor->last_seen);
        fprintf(file, "%s\n{\"seen\":\"%s\",\"count\":%u,\"event\":%s}", n ? "," : "", seen, sensor->count, json);
        free(json);
    }
    fputs("\n]\n", file);

    failed |= ferror(file);
    failed |= fclose(file) != 0;
    if (failed || rename(state->tmp_path, state->path) != 0) {
        print_logf(LOG_ERROR, "State", "Can't write \"%s\"", state->path);
        remove(state->tmp_path);
        return -1;
    }
    return 0;
}

static void R_API_CALLCONV data_output_state_print(data_output_t *output, data_t *data)
{
    data_output_state_t *state = (data_output_state_t *)output;

    char key[STATE_KEY_LEN];
    if (make_key(key, sizeof(key), data) < 0) {
        return;
    }

    sensor_t *sensor = get_sensor(state, key);
    if (!sensor) {
        return;
    }

    time_t now = time(NULL);
    data_free(sensor->event);
    sensor->event     = data_retain(data);
    sensor->last_seen = now;
    sensor->count++;

    if (now - state->last_write >= state->interval) {
        if (state->expire > 0) {
            expire_sensors(state, now);
        }
        state->last_write = now;
        write_state(state);
    }
}

static void R_API_CALLCONV data_output_state_free(data_output_t *output)
{
    data_output_state_t *state = (data_output_state_t *)output;

    if (!state) {
        return;
    }

    // Write the events that came in since the last interval
    if (state->sensors.len) {
        write_state(state);
    }
    list_free_elems(&state->sensors, sensor_free);
    free(state->tmp_path);
    free(state->path);
    free(state);
}

/// Create the output, `param` is modified and only needs to live during the call.
struct data_output *data_output_state_create(char *param)
{
    char *path = asepc(&param, ',');
    if (!path || !*path) {
        print_log(LOG_FATAL, "State", "Missing file name");
        exit(1);
    }

    data_output_state_t *state = calloc(1, sizeof(data_output_state_t));
    if (!state) {
        WARN_CALLOC("data_output_state_create()");
        return NULL; // NOTE: returns NULL on alloc failure.
    }
    state->interval    = 10;
    state->max_sensors = 256;

    char *key, *val;
    while (getkwargs(&param, &key, &val)) {
        key = remove_ws(key);
        if (!*key) {
            continue;
        }
        else if (!strcasecmp(key, "interval")) {
            state->interval = atoi_time(val, "-F state interval: ");
        }
        else if (!strcasecmp(key, "expire")) {
            state->expire = atoi_time(val, "-F state expire: ");
        }
        else if (!strcasecmp(key, "max")) {
            state->max_sensors = atoiv(val, 0);
        }
        else {
            print_logf(LOG_FATAL, "State", "Invalid option \"%s\"", key);
            exit(1);
        }
    }
    if (state->max_sensors < 1) {
        print_logf(LOG_FATAL, "State", "Invalid sensor limit %d", state->max_sensors);
        exit(1);
    }

    size_t tmp_size = strlen(path) + sizeof(".tmp");
    state->path     = strdup(path);
    state->tmp_path = malloc(tmp_size);
    if (!state->path || !state->tmp_path) {
        WARN_MALLOC("data_output_state_create()");
        data_output_state_free(&state->output);
        return NULL;
    }
    snprintf(state->tmp_path, tmp_size, "%s.tmp", path);

    state->output.output_print = data_output_state_print;
    state->output.output_free  = data_output_state_free;

    return &state->output;
}
