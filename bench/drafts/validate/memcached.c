/* -*- Mode: C; tab-width: 4; c-basic-offset: 4; indent-tabs-mode: nil -*- */
/*
 * Write the cache to a file in the background, and warm a new server from it.
 * Chunked items and items held in extstore are left out.
 */
#include "memcached.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SNAP_MAGIC "MCSNAP01"
#define SNAP_MAGIC_LEN (sizeof(SNAP_MAGIC) - 1)
#define SNAP_FLUSH_SIZE (64 * 1024)

/* In host byte order. Followed by the key, then the value with its "\r\n". */
struct snap_rec {
    uint64_t expires; /* unix time, or 0 for never */
    uint64_t flags;
    uint32_t nbytes;
    uint8_t nkey;
};

struct snap_buf {
    char *data;
    size_t used;
    size_t size;
};

int snapshot_start(const char *path);
int snapshot_load(const char *path);
void snapshot_stats(ADD_STAT add_stats, void *c);

static pthread_mutex_t snap_lock = PTHREAD_MUTEX_INITIALIZER;
/* Protected by snap_lock. */
static bool snap_running = false;
static uint64_t snap_items = 0;

static bool snap_append(struct snap_buf *b, const void *src, size_t len) {
    if (b->used + len > b->size) {
        size_t nsize = b->size ? b->size : SNAP_FLUSH_SIZE;
        while (nsize < b->used + len)
            nsize *= 2;
        char *ndata = realloc(b->data, nsize);
        if (ndata == NULL)
            return false;
        b->data = ndata;
        b->size = nsize;
    }
    memcpy(b->data + b->used, src, len);
    b->used += len;
    return true;
}

static bool snap_flush(struct snap_buf *b, int fd) {
    size_t done = 0;
    while (done < b->used) {
        ssize_t n = write(fd, b->data + done, b->used - done);
        if (n < 0) {
            if (errno == EINTR)
                continue;
            return false;
        }
        done += n;
    }
    b->used = 0;
    return true;
}

/* Called with the item's lock held. */
static bool snap_add_item(struct snap_buf *b, item *it) {
    struct snap_rec rec;
    memset(&rec, 0, sizeof(rec));
    rec.expires = it->exptime ? it->exptime + process_started : 0;
    FLAGS_CONV(it, rec.flags);
    rec.nbytes = it->nbytes;
    rec.nkey = it->nkey;
    return snap_append(b, &rec, sizeof(rec))
        && snap_append(b, ITEM_key(it), it->nkey)
        && snap_append(b, ITEM_data(it), it->nbytes);
}

static bool snap_write_items(int fd, uint64_t *count) {
    struct snap_buf buf = {0};
    item *it;
    void *iter = assoc_get_iterator();
    if (iter == NULL) {
        fprintf(stderr, "snapshot: hash table is busy\n");
        return false;
    }

    bool ok = snap_append(&buf, SNAP_MAGIC, SNAP_MAGIC_LEN);
    while (ok && assoc_iterate(iter, &it)) {
        if (it == NULL) {
            // Between buckets no item lock is held, so we may block on disk.
            if (buf.used >= SNAP_FLUSH_SIZE)
                ok = snap_flush(&buf, fd);
            continue;
        }
        if ((it->it_flags & (ITEM_CHUNKED|ITEM_HDR)) || item_is_flushed(it))
            continue;
        if (it->exptime != 0 && it->exptime <= current_time)
            continue;
        ok = snap_add_item(&buf, it);
        (*count)++;
    }
    assoc_iterate_final(iter);

    ok = ok && snap_flush(&buf, fd);
    free(buf.data);
    return ok;
}

/* Owns its argument, the path to write. */
static void *snapshot_thread(void *arg) {
    char *path = arg;
    uint64_t count = 0;
    bool ok = false;
    size_t len = strlen(path) + sizeof(".tmp");
    char *tmp = malloc(len);
    if (tmp == NULL)
        goto done;
    snprintf(tmp, len, "%s.tmp", path);

    int fd = open(tmp, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (fd == -1) {
        vperror("snapshot: failed to create %s", tmp);
        goto done;
    }
    ok = snap_write_items(fd, &count) && fsync(fd) == 0;
    if (close(fd) != 0)
        ok = false;
    ok = ok && rename(tmp, path) == 0;
    if (!ok) {
        fprintf(stderr, "snapshot: failed to write %s\n", path);
        unlink(tmp);
    }

done:
    free(tmp);
    free(path);
    pthread_mutex_lock(&snap_lock);
    if (ok)
        snap_items = count;
    snap_running = false;
    pthread_mutex_unlock(&snap_lock);
    return NULL;
}

/* Returns 0 if a snapshot was started, 1 if one is running, -1 on error.
 * path need only be valid during the call. */
int snapshot_start(const char *path) {
    pthread_t tid;
    int ret;

    pthread_mutex_lock(&snap_lock);
    if (snap_running) {
        pthread_mutex_unlock(&snap_lock);
        return 1;
    }
    char *copy = strdup(path);
    if (copy == NULL) {
        pthread_mutex_unlock(&snap_lock);
        return -1;
    }
    if ((ret = pthread_create(&tid, NULL, snapshot_thread, copy)) != 0) {
        fprintf(stderr, "Can't create snapshot thread: %s\n", strerror(ret));
        free(copy);
    } else {
        thread_setname(tid, "mc-snapshot");
        pthread_detach(tid);
        snap_running = true;
    }
    pthread_mutex_unlock(&snap_lock);
    return ret == 0 ? 0 : -1;
}

/* Returns 1 if the item was stored, 0 if skipped, -1 if the file is bad. */
static int snap_load_item(FILE *f, const struct snap_rec *rec) {
    char key[KEY_MAX_LENGTH];

    if (rec->nkey == 0 || rec->nkey > KEY_MAX_LENGTH)
        return -1;
    if (rec->nbytes < 2 || rec->nbytes > ITEM_SIZE_MAX_UPPER_LIMIT)
        return -1;
    if (fread(key, 1, rec->nkey, f) != rec->nkey)
        return -1;

    item *it = item_alloc(key, rec->nkey, rec->flags, realtime(rec->expires), rec->nbytes);
    if (it != NULL && (it->it_flags & ITEM_CHUNKED)) {
        // The file came from a server with a larger slab_chunk_max.
        item_remove(it);
        it = NULL;
    }
    if (it == NULL)
        return fseek(f, rec->nbytes, SEEK_CUR) == 0 ? 0 : -1;

    if (fread(ITEM_data(it), 1, rec->nbytes, f) != rec->nbytes
            || memcmp(ITEM_data(it) + rec->nbytes - 2, "\r\n", 2) != 0) {
        item_remove(it);
        return -1;
    }

    uint32_t hv = hash(key, rec->nkey);
    item_lock(hv);
    bool fresh = assoc_find(key, rec->nkey, hv) == NULL;
    if (fresh)
        do_item_link(it, hv, settings.use_cas ? get_cas_id() : 0);
    do_item_remove(it);
    item_unlock(hv);
    return fresh ? 1 : 0;
}

/* Returns the number of items loaded, or -1. Keys already cached are kept. */
int snapshot_load(const char *path) {
    char magic[SNAP_MAGIC_LEN];
    struct snap_rec rec;
    int loaded = 0;

    FILE *f = fopen(path, "rb");
    if (f == NULL) {
        vperror("snapshot: failed to open %s", path);
        return -1;
    }
    if (fread(magic, sizeof(magic), 1, f) != 1
            || memcmp(magic, SNAP_MAGIC, sizeof(magic)) != 0)
        goto bad;

    size_t got;
    while ((got = fread(&rec, 1, sizeof(rec), f)) == sizeof(rec)) {
        int res = snap_load_item(f, &rec);
        if (res < 0)
            goto bad;
        loaded += res;
    }
    if (got != 0 || ferror(f))
        goto bad;
    fclose(f);
    return loaded;

bad:
    fprintf(stderr, "snapshot: %s is damaged after %d items\n", path, loaded);
    fclose(f);
    return -1;
}

void snapshot_stats(ADD_STAT add_stats, void *c) {
    pthread_mutex_lock(&snap_lock);
    APPEND_STAT("snapshot_running", "%u", snap_running);
    APPEND_STAT("snapshot_items", "%llu", (unsigned long long)snap_items);
    pthread_mutex_unlock(&snap_lock);
}
