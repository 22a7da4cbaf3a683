/*
 * A cache's form in host memory. The enclave writes it, and the host reads it without a lock.
 *
 * A cache is counters, then a hash table of cells, then entries. A cell holds a hash in its upper
 * half and an entry's number, from 1, in its lower. An entry holds the record of one call.
 */
#pragma once

#include "abi/descriptor.h"
#include "abi/requests.h"
#include "base/size.h"

#define BUNDLEGEN_RECORD_WORDS 64 /* a call with a larger record is not cached */
#define BUNDLEGEN_BUCKET_CELLS 8

typedef struct {
    bundlegen_word version; /* odd while the entry is valid; it never repeats */
    bundlegen_word used;    /* set by a hit, for LRU */
    bundlegen_word record[];
} bundlegen_cache_entry;

typedef struct {
    bundlegen_word evictions;
    bundlegen_word invalidations;
    bundlegen_word failed_audits;
    bundlegen_word cells[] BUNDLEGEN_CACHE_ALIGNED; /* then the entries */
} bundlegen_cache;

BUNDLEGEN_ASSERT_WORDS(bundlegen_cache_entry, 2);
BUNDLEGEN_ASSERT_WORDS(bundlegen_cache, 16);
_Static_assert(8 * BUNDLEGEN_BUCKET_CELLS == BUNDLEGEN_CACHE_LINE, "a search reads one line");

/* A power of two, with at least one for each entry, so a full one is a chance in a million. */
BUNDLEGEN_INLINE size_t bundlegen_cache_layout_buckets(const bundlegen_function *function)
{
    return (size_t)2 << (63 - __builtin_clzll((function->cache.capacity - 1) | 1));
}

BUNDLEGEN_INLINE size_t bundlegen_cache_layout_entry_size(const bundlegen_function *function)
{
    size_t most = (size_t)8 * BUNDLEGEN_RECORD_WORDS;
    size_t record = function->buffer_count ? most : bundlegen_size_min(function->frame_size, most);
    return sizeof(bundlegen_cache_entry) + bundlegen_size_round_up(record, 16);
}

/* Where an entry starts in its cache. Entries count from 1. */
BUNDLEGEN_INLINE size_t bundlegen_cache_layout_entry_offset(const bundlegen_function *function,
                                                            size_t number)
{
    size_t cells = bundlegen_cache_layout_buckets(function) * BUNDLEGEN_BUCKET_CELLS;
    return sizeof(bundlegen_cache) + 8 * cells +
           (number - 1) * bundlegen_cache_layout_entry_size(function);
}

/* Where a cache starts in the memory for all of them. With their count, the size of that memory. */
BUNDLEGEN_INLINE size_t bundlegen_cache_layout_offset(const bundlegen_interface *interface,
                                                      size_t index)
{
    size_t offset = 0;
    for (size_t i = 0; i < index; i++) {
        const bundlegen_function *function = interface->memoized.rows[i];
        size_t end =
            bundlegen_cache_layout_entry_offset(function, (size_t)function->cache.capacity + 1);
        offset += bundlegen_size_round_up(end, __alignof__(bundlegen_cache));
    }
    return offset;
}

/* The bits of a record's word that belong to the key, and not to the result. */
BUNDLEGEN_INLINE uint64_t bundlegen_cache_layout_key_bits(const bundlegen_function *function,
                                                          size_t word)
{
    size_t result = bundlegen_frame_answer_size(function);
    return 8 * word >= result ? UINT64_MAX : ~bundlegen_bytes_low_mask(result - 8 * word);
}

/* Of the key in a record's first `words` words. */
BUNDLEGEN_INLINE uint32_t bundlegen_cache_layout_hash(const bundlegen_function *function,
                                                      const void *record, size_t words)
{
    uint64_t hash = 0;
    for (size_t i = bundlegen_frame_answer_size(function) / 8; i < words; i++) {
        uint64_t word = bundlegen_bytes_get_word(bundlegen_bytes_at(record, 8 * i));
        hash = bundlegen_bytes_mix(hash, word & bundlegen_cache_layout_key_bits(function, i));
    }
    return (uint32_t)(hash ^ hash >> 32);
}

/* The cell of its bucket at which a search for `hash` starts. */
BUNDLEGEN_INLINE unsigned bundlegen_cache_layout_first_cell(uint32_t hash)
{
    return hash >> 29;
}

/* The cell that a search for `hash` looks at in the given step. */
BUNDLEGEN_INLINE size_t bundlegen_cache_layout_cell(const bundlegen_function *function,
                                                    uint32_t hash, size_t step)
{
    size_t bucket = hash & (bundlegen_cache_layout_buckets(function) - 1);
    return bucket * BUNDLEGEN_BUCKET_CELLS +
           (bundlegen_cache_layout_first_cell(hash) + step) % BUNDLEGEN_BUCKET_CELLS;
}
