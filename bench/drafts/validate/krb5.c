/* -*- mode: c; c-basic-offset: 4; indent-tabs-mode: nil -*- */
/* util/support/secretcache.c - bounded cache of expiring secrets */

/*
 * A thread-safe map from names to short-lived secrets (such as OTP tokens or
 * cookie keys), with least-recently-used eviction.  The contents can be handed
 * to another process as a JSON array of [name, expiry, base64 secret] arrays.
 */

#include "k5-platform.h"
#include "k5-thread.h"
#include "k5-hashtab.h"
#include "k5-json.h"
#include "k5-queue.h"
#include <time.h>

struct entry {
    K5_TAILQ_ENTRY(entry) links;
    char *name;
    uint8_t *secret;
    size_t len;
    time_t expiry;
};

K5_TAILQ_HEAD(entry_queue, entry);

struct k5_scache {
    k5_mutex_t lock;            /* Protects table, lru, and count */
    struct k5_hashtab *table;
    struct entry_queue lru;     /* Least recently used first */
    size_t count;
    size_t max;
};

static void
free_entry(struct entry *ent)
{
    if (ent == NULL)
        return;
    if (ent->secret != NULL)
        zap(ent->secret, ent->len);
    free(ent->secret);
    free(ent->name);
    free(ent);
}

/* Remove ent from sc and free it.  sc must be locked. */
static void
discard(struct k5_scache *sc, struct entry *ent)
{
    k5_hashtab_remove(sc->table, ent->name, strlen(ent->name));
    K5_TAILQ_REMOVE(&sc->lru, ent, links);
    sc->count--;
    free_entry(ent);
}

/* Discard all expired entries.  sc must be locked. */
static void
expire(struct k5_scache *sc)
{
    struct entry *ent, *next;
    time_t now = time(NULL);

    K5_TAILQ_FOREACH_SAFE(ent, &sc->lru, links, next) {
        if (ent->expiry <= now)
            discard(sc, ent);
    }
}

/* Create a cache of at most max entries.  seed must be random. */
int
k5_scache_create(const uint8_t seed[K5_HASH_SEED_LEN], size_t max,
                 struct k5_scache **sc_out)
{
    int ret;
    struct k5_scache *sc;

    *sc_out = NULL;
    if (max == 0)
        return EINVAL;

    sc = calloc(1, sizeof(*sc));
    if (sc == NULL)
        return ENOMEM;
    ret = k5_hashtab_create(seed, 0, &sc->table);
    if (ret) {
        free(sc);
        return ret;
    }
    ret = k5_mutex_init(&sc->lock);
    if (ret) {
        k5_hashtab_free(sc->table);
        free(sc);
        return ret;
    }
    K5_TAILQ_INIT(&sc->lru);
    sc->max = max;
    *sc_out = sc;
    return 0;
}

/* Free sc, which may be NULL. */
void
k5_scache_free(struct k5_scache *sc)
{
    struct entry *ent, *next;

    if (sc == NULL)
        return;
    k5_hashtab_free(sc->table);
    K5_TAILQ_FOREACH_SAFE(ent, &sc->lru, links, next)
        free_entry(ent);
    k5_mutex_destroy(&sc->lock);
    free(sc);
}

/* Store a copy of secret under name, replacing any previous value. */
int
k5_scache_put(struct k5_scache *sc, const char *name, const void *secret,
              size_t len, time_t expiry)
{
    int ret;
    struct entry *ent, *old;
    size_t namelen = strlen(name);

    if (len == 0)
        return EINVAL;

    ent = calloc(1, sizeof(*ent));
    if (ent == NULL)
        return ENOMEM;
    ent->name = strdup(name);
    ent->secret = malloc(len);
    if (ent->name == NULL || ent->secret == NULL) {
        ret = ENOMEM;
        goto cleanup;
    }
    memcpy(ent->secret, secret, len);
    ent->len = len;
    ent->expiry = expiry;

    k5_mutex_lock(&sc->lock);
    old = k5_hashtab_get(sc->table, name, namelen);
    if (old != NULL)
        discard(sc, old);
    if (sc->count >= sc->max)
        expire(sc);
    if (sc->count >= sc->max)
        discard(sc, K5_TAILQ_FIRST(&sc->lru));
    ret = k5_hashtab_add(sc->table, ent->name, namelen, ent);
    if (!ret) {
        K5_TAILQ_INSERT_TAIL(&sc->lru, ent, links);
        sc->count++;
        ent = NULL;
    }
    k5_mutex_unlock(&sc->lock);

cleanup:
    free_entry(ent);
    return ret;
}

/* Get an allocated copy of the secret for name, or return ENOENT. */
int
k5_scache_get(struct k5_scache *sc, const char *name, uint8_t **secret_out,
              size_t *len_out)
{
    int ret = ENOENT;
    struct entry *ent;
    uint8_t *copy;

    *secret_out = NULL;
    *len_out = 0;

    k5_mutex_lock(&sc->lock);
    ent = k5_hashtab_get(sc->table, name, strlen(name));
    if (ent == NULL)
        goto done;
    if (ent->expiry <= time(NULL)) {
        discard(sc, ent);
        goto done;
    }

    copy = malloc(ent->len);
    if (copy == NULL) {
        ret = ENOMEM;
        goto done;
    }
    memcpy(copy, ent->secret, ent->len);
    K5_TAILQ_REMOVE(&sc->lru, ent, links);
    K5_TAILQ_INSERT_TAIL(&sc->lru, ent, links);
    *secret_out = copy;
    *len_out = ent->len;
    ret = 0;

done:
    k5_mutex_unlock(&sc->lock);
    return ret;
}

/* Encode the unexpired entries of sc as an allocated JSON string. */
int
k5_scache_export(struct k5_scache *sc, char **json_out)
{
    int ret;
    struct entry *ent;
    k5_json_array list, item;

    *json_out = NULL;
    ret = k5_json_array_create(&list);
    if (ret)
        return ret;

    k5_mutex_lock(&sc->lock);
    expire(sc);
    K5_TAILQ_FOREACH(ent, &sc->lru, links) {
        ret = k5_json_array_fmt(&item, "sLB", ent->name,
                                (long long)ent->expiry, ent->secret, ent->len);
        if (ret)
            break;
        ret = k5_json_array_add(list, item);
        k5_json_release(item);
        if (ret)
            break;
    }
    k5_mutex_unlock(&sc->lock);

    if (!ret)
        ret = k5_json_encode(list, json_out);
    k5_json_release(list);
    return ret;
}

static int
import_entry(struct k5_scache *sc, k5_json_value item)
{
    int ret;
    k5_json_value name, expiry, b64;
    unsigned char *secret;
    size_t len;

    if (k5_json_get_tid(item) != K5_JSON_TID_ARRAY ||
        k5_json_array_length(item) != 3)
        return EINVAL;
    name = k5_json_array_get(item, 0);
    expiry = k5_json_array_get(item, 1);
    b64 = k5_json_array_get(item, 2);
    if (k5_json_get_tid(name) != K5_JSON_TID_STRING ||
        k5_json_get_tid(expiry) != K5_JSON_TID_NUMBER ||
        k5_json_get_tid(b64) != K5_JSON_TID_STRING)
        return EINVAL;

    ret = k5_json_string_unbase64(b64, &secret, &len);
    if (ret)
        return ret;
    ret = k5_scache_put(sc, k5_json_string_utf8(name), secret, len,
                        k5_json_number_value(expiry));
    zap(secret, len);
    free(secret);
    return ret;
}

/* Add the entries in json to sc, stopping at the first error. */
int
k5_scache_import(struct k5_scache *sc, const char *json)
{
    int ret;
    k5_json_value root;
    size_t i;

    ret = k5_json_decode(json, &root);
    if (ret)
        return ret;
    if (k5_json_get_tid(root) != K5_JSON_TID_ARRAY)
        ret = EINVAL;
    for (i = 0; !ret && i < k5_json_array_length(root); i++)
        ret = import_entry(sc, k5_json_array_get(root, i));
    k5_json_release(root);
    return ret;
}
