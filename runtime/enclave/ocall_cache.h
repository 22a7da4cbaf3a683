/*
 * Caches of memoized ocalls. They lie in the enclave's own static memory, so the host can neither
 * read nor change them. A hit takes no lock.
 */
#pragma once

#include "marshal/cache_record.h"

#define BUNDLEGEN_OCALL_CACHE_STRIPES 8

/* An entry is one of these, and then a cache record. Entries count from 1. */
typedef struct {
    uint32_t next; /* in its bucket or among the free ones, or 0 */
    uint32_t hash;
    uint16_t words; /* of its record; 0 while it is free */
    uint16_t is_used;
    uint32_t bucket_head; /* the first entry of the bucket that has this entry's number */
    bundlegen_word record[];
} __attribute__((may_alias)) bundlegen_ocall_cache_entry;

/* Generated code defines one for each memoized ocall, and its entries. Both start as zeros. */
typedef struct bundlegen_ocall_cache {
    uint64_t version; /* odd while a thread is changing the cache */
    uint64_t epoch;   /* counts invalidations */
    uint64_t process; /* whose answers it holds */
    uint32_t hand;    /* the entry that was filled last */
    uint32_t first_free;
    uint64_t misses BUNDLEGEN_CACHE_ALIGNED, evictions, invalidations, stale;
    struct {
        uint64_t count;
    } __attribute__((aligned(BUNDLEGEN_CACHE_LINE))) hits[BUNDLEGEN_OCALL_CACHE_STRIPES];
} bundlegen_ocall_cache;

#define BUNDLEGEN_OCALL_CACHE_ENTRY_WORDS(frame_size, has_buffers)                                 \
    (sizeof(bundlegen_ocall_cache_entry) / 8 +                                                     \
     ((has_buffers) || (frame_size) / 8 > BUNDLEGEN_RECORD_WORDS ? BUNDLEGEN_RECORD_WORDS          \
                                                                 : (frame_size) / 8))

/* As bundlegen_ocall_send. It is inlined into each stub, where the function's sizes are constants.
 */
BUNDLEGEN_INTERNAL_INLINE sgx_status_t
bundlegen_ocall_cache_call(const bundlegen_function *function, void *frame);

/* As bundlegen_cache_invalidate_matching and bundlegen_cache_invalidate_arguments. */
BUNDLEGEN_INTERNAL void
bundlegen_ocall_cache_invalidate_matching(const bundlegen_function *function, const void *pattern,
                                          uint64_t fields);
BUNDLEGEN_INTERNAL void
bundlegen_ocall_cache_invalidate_arguments(const bundlegen_function *function, void *frame,
                                           uint64_t fields);

/* Applies the `invalidates` of an ocall that has run. Without its frame, whole caches go. */
BUNDLEGEN_INTERNAL void bundlegen_ocall_cache_note_write(const bundlegen_function *writer,
                                                         void *frame);

/* Behind NAME_cache_counters. */
BUNDLEGEN_INTERNAL bundlegen_cache_counters
bundlegen_ocall_cache_count(const bundlegen_function *function);
