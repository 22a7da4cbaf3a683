/*
 * The enclave's private index of a cache. For each entry it has a keyed digest, and the entry's
 * place in a hash table and in the order of eviction. So the enclave follows no list in host
 * memory, and no entry can hide from an invalidation. Entries count from 1, and 0 means none.
 */
#pragma once

#include "marshal/cache_record.h"

typedef struct {
    uint64_t digest;
    uint32_t version;
    uint32_t hash; /* of the frame */
    uint32_t next; /* in its bucket, or among the free entries */
    uint32_t older, newer;
    uint16_t key_hash; /* of the whole key, to know a repeat */
    uint8_t step;      /* at which the host's search meets its cell */
    uint8_t words;
} bundlegen_index_entry;

typedef struct {
    int lock;       /* guards all the rest, though `epoch` may be read without it */
    uint64_t epoch; /* counts invalidations */
    const bundlegen_function *function;
    bundlegen_host_ptr cache;
    bundlegen_index_entry
        *entries; /* NULL until the first insertion; [0] closes the ring of ages */
    uint32_t *buckets;
    uint32_t first_free, ever_used;
    uint32_t audited; /* the entry that the audit has reached */
    uint64_t evictions, invalidations, failed_audits;
} BUNDLEGEN_CACHE_ALIGNED bundlegen_cache_index;

/* Generated code defines one for each memoized function. */
extern bundlegen_cache_index bundlegen_cache_indexes[] __attribute__((visibility("hidden")));

/* NULL while the host has given no caches, or once a crash may have left the lock taken. */
BUNDLEGEN_INTERNAL bundlegen_cache_index *
bundlegen_cache_index_lock(const bundlegen_function *function);
BUNDLEGEN_INTERNAL_INLINE void bundlegen_cache_index_unlock(bundlegen_cache_index *index);

/* The rest need the lock. */

/* A member of the bundlegen_cache_entry with this number, in host memory. */
#define BUNDLEGEN_CACHE_ENTRY_MEMBER(index, number, member)                                        \
    BUNDLEGEN_HOST_MEMBER(                                                                         \
        bundlegen_port_offset((index)->cache,                                                      \
                              bundlegen_cache_layout_entry_offset((index)->function, number)),     \
        bundlegen_cache_entry, member)

/* The start of the chain of entries in the hash's bucket. `index->entries` is not NULL. */
BUNDLEGEN_INTERNAL_INLINE uint32_t *bundlegen_cache_index_bucket(const bundlegen_cache_index *index,
                                                                 uint32_t hash);

/* Makes a valid entry invalid, here and in host memory. */
BUNDLEGEN_INTERNAL void bundlegen_cache_index_remove(bundlegen_cache_index *index, uint32_t number);

/* Replaces an entry with the same key, or evicts one if it must. Without memory it does nothing. */
BUNDLEGEN_INTERNAL void bundlegen_cache_index_insert(bundlegen_cache_index *index,
                                                     const bundlegen_cache_record *record,
                                                     uint32_t hash, uint16_t key_hash);
