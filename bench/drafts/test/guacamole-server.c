/*
 * Licensed to the Apache Software Foundation (ASF) under one
 * or more contributor license agreements.  See the NOTICE file
 * distributed with this work for additional information
 * regarding copyright ownership.  The ASF licenses this file
 * to you under the Apache License, Version 2.0 (the
 * "License"); you may not use this file except in compliance
 * with the License.  You may obtain a copy of the License at
 *
 *   http://www.apache.org/licenses/LICENSE-2.0
 *
 * Unless required by applicable law or agreed to in writing,
 * software distributed under the License is distributed on an
 * "AS IS" BASIS, WITHOUT WARRANTIES OR CONDITIONS OF ANY
 * KIND, either express or implied.  See the License for the
 * specific language governing permissions and limitations
 * under the License.
 */

#include "common/list.h"

#include <guacamole/error.h>
#include <guacamole/file.h>
#include <guacamole/mem.h>
#include <guacamole/protocol.h>
#include <guacamole/socket.h>
#include <guacamole/stream.h>
#include <guacamole/string.h>
#include <guacamole/timestamp.h>
#include <guacamole/user.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/**
 * A local directory that receives the files uploaded by all users of a
 * connection, up to a total quota.
 */
typedef struct guac_common_inbox {
    char* path;
    size_t quota;              /* Bytes allowed in total */
    size_t used;               /* Guarded by the lock of the list */
    guac_common_list* uploads; /* Uploads in progress */
} guac_common_inbox;

/**
 * One upload in progress, handled by the input thread of its user.
 */
typedef struct guac_common_inbox_upload {
    guac_common_inbox* inbox;
    guac_common_list_element* element;
    guac_user* user;
    char name[NAME_MAX + 1];
    int fd;
    int failed;
    size_t size;
    guac_timestamp started;
} guac_common_inbox_upload;

guac_common_inbox* guac_common_inbox_alloc(const char* path, int quota_mb) {

    if (!guac_is_nonempty(path) || quota_mb <= 0)
        return NULL;

    guac_common_inbox* inbox = guac_mem_zalloc(sizeof(guac_common_inbox));
    if (inbox == NULL)
        return NULL;

    inbox->path = guac_strdup(path);
    if (inbox->path == NULL
            || guac_mem_ckd_mul(&inbox->quota, quota_mb, 1024, 1024)) {
        guac_mem_free(inbox->path);
        guac_mem_free(inbox);
        return NULL;
    }

    inbox->uploads = guac_common_list_alloc();
    return inbox;

}

/**
 * Closes and frees an upload. If it failed, its file is deleted and its share
 * of the quota is returned. The list must be locked. Returns non-zero if the
 * file was not kept.
 */
static int guac_common_inbox_finish(guac_common_inbox_upload* upload) {

    guac_common_inbox* inbox = upload->inbox;
    int failed = upload->failed;

    if (close(upload->fd))
        failed = 1;

    if (failed) {

        char path[PATH_MAX];
        int length = snprintf(path, sizeof(path), "%s/%s", inbox->path, upload->name);

        if (length < 0 || (size_t) length >= sizeof(path) || unlink(path))
            guac_user_log(upload->user, GUAC_LOG_WARNING,
                    "Partial upload \"%s\" could not be deleted.", upload->name);
        else
            inbox->used -= upload->size;

    }

    else
        guac_user_log(upload->user, GUAC_LOG_INFO,
                "Received \"%s\" (%zu bytes in %" PRId64 " ms).", upload->name,
                upload->size, guac_timestamp_current() - upload->started);

    guac_common_list_remove(inbox->uploads, upload->element);
    guac_mem_free(upload);
    return failed;

}

/**
 * Sends an acknowledgement right away. Always returns zero, as a failed
 * upload must not disconnect the user.
 */
static int guac_common_inbox_ack(guac_user* user, guac_stream* stream,
        const char* message, guac_protocol_status status) {
    guac_protocol_send_ack(user->socket, stream, message, status);
    guac_socket_flush(user->socket);
    return 0;
}

static int guac_common_inbox_blob_handler(guac_user* user, guac_stream* stream,
        void* data, int length) {

    guac_common_inbox_upload* upload = (guac_common_inbox_upload*) stream->data;
    guac_common_inbox* inbox = upload->inbox;
    const char* current = data;

    if (upload->failed)
        return guac_common_inbox_ack(user, stream, "FAIL (ABORTED)",
                GUAC_PROTOCOL_STATUS_RESOURCE_CLOSED);

    /* Reserve space before writing */
    guac_common_list_lock(inbox->uploads);
    if ((size_t) length > inbox->quota - inbox->used) {
        guac_common_list_unlock(inbox->uploads);
        upload->failed = 1;
        return guac_common_inbox_ack(user, stream, "FAIL (QUOTA)",
                GUAC_PROTOCOL_STATUS_CLIENT_OVERRUN);
    }
    inbox->used += length;
    upload->size += length;
    guac_common_list_unlock(inbox->uploads);

    while (length > 0) {

        ssize_t written = write(upload->fd, current, length);
        if (written < 0) {

            if (errno == EINTR)
                continue;

            guac_user_log(user, GUAC_LOG_ERROR, "Unable to write \"%s\": %s",
                    upload->name, strerror(errno));
            upload->failed = 1;
            return guac_common_inbox_ack(user, stream, "FAIL (WRITE)",
                    GUAC_PROTOCOL_STATUS_SERVER_ERROR);

        }

        current += written;
        length -= written;

    }

    return guac_common_inbox_ack(user, stream, "OK (DATA RECEIVED)",
            GUAC_PROTOCOL_STATUS_SUCCESS);

}

static int guac_common_inbox_end_handler(guac_user* user, guac_stream* stream) {

    guac_common_inbox_upload* upload = (guac_common_inbox_upload*) stream->data;
    guac_common_list* uploads = upload->inbox->uploads;

    guac_common_list_lock(uploads);
    int discarded = guac_common_inbox_finish(upload);
    guac_common_list_unlock(uploads);

    if (discarded)
        return guac_common_inbox_ack(user, stream, "FAIL (DISCARDED)",
                GUAC_PROTOCOL_STATUS_SERVER_ERROR);

    return guac_common_inbox_ack(user, stream, "OK (STREAM END)",
            GUAC_PROTOCOL_STATUS_SUCCESS);

}

/**
 * Begins receiving a file. To be called by the file handler of the user.
 */
int guac_common_inbox_receive(guac_common_inbox* inbox, guac_user* user,
        guac_stream* stream, const char* filename) {

    /* Some browsers send a full path */
    const char* slash = strrchr(filename, '/');
    if (slash != NULL)
        filename = slash + 1;

    if (*filename == '\0' || *filename == '.' || strchr(filename, '\\'))
        return guac_common_inbox_ack(user, stream, "FAIL (BAD NAME)",
                GUAC_PROTOCOL_STATUS_CLIENT_BAD_REQUEST);

    guac_common_inbox_upload* upload = guac_mem_zalloc(sizeof(*upload));
    if (upload == NULL)
        return guac_common_inbox_ack(user, stream, "FAIL (NO MEMORY)",
                GUAC_PROTOCOL_STATUS_SERVER_ERROR);

    guac_open_how how = {
        .oflags = O_WRONLY | O_CREAT,
        .flags = GUAC_O_CREATE_PATH | GUAC_O_UNIQUE_SUFFIX,
        .mode = 0640,
        .filename = upload->name,
        .filename_size = sizeof(upload->name)
    };

    upload->fd = guac_openat(inbox->path, filename, &how);
    if (upload->fd < 0) {
        guac_user_log(user, GUAC_LOG_ERROR, "Unable to create \"%s\": %s",
                filename, guac_status_string(guac_error));
        guac_mem_free(upload);
        return guac_common_inbox_ack(user, stream, "FAIL (CANNOT OPEN)",
                GUAC_PROTOCOL_STATUS_SERVER_ERROR);
    }

    upload->inbox = inbox;
    upload->user = user;
    upload->started = guac_timestamp_current();

    guac_common_list_lock(inbox->uploads);
    upload->element = guac_common_list_add(inbox->uploads, upload);
    guac_common_list_unlock(inbox->uploads);

    stream->data = upload;
    stream->blob_handler = guac_common_inbox_blob_handler;
    stream->end_handler = guac_common_inbox_end_handler;

    return guac_common_inbox_ack(user, stream, "OK (STREAM BEGIN)",
            GUAC_PROTOCOL_STATUS_SUCCESS);

}

/**
 * Discards the unfinished uploads of a user. To be called by the leave
 * handler, once no further instructions of that user will be handled.
 */
void guac_common_inbox_leave(guac_common_inbox* inbox, guac_user* user) {

    guac_common_list_lock(inbox->uploads);

    guac_common_list_element* element = inbox->uploads->head;
    while (element != NULL) {

        guac_common_inbox_upload* upload = element->data;
        element = element->next;

        if (upload->user == user) {
            upload->failed = 1;
            guac_common_inbox_finish(upload);
        }

    }

    guac_common_list_unlock(inbox->uploads);

}

/**
 * Frees the inbox, which may be NULL. All users must have left.
 */
void guac_common_inbox_free(guac_common_inbox* inbox) {

    if (inbox == NULL)
        return;

    guac_common_list_free(inbox->uploads, NULL);
    guac_mem_free(inbox->path);
    guac_mem_free(inbox);

}
