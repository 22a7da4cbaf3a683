/* Searches a cache without a lock, while the enclave may be writing it. */
#pragma once

#include "abi/cache_layout.h"
#include "base/atomic.h"

typedef struct {
    bundlegen_cache_entry *entry; /* NULL for a miss */
    uint64_t version;
} bundlegen_cache_hit;

/* Copies the first `words` words of the record whose first `key_words` match `key`. */
BUNDLEGEN_INLINE bundlegen_cache_hit bundlegen_cache_search_find(
    const bundlegen_function *function, const bundlegen_cache *cache, const bundlegen_word *key,
    size_t key_words, bundlegen_word *record, size_t words)
{
    uint32_t hash = bundlegen_cache_layout_hash(function, key, function->frame_size / 8);
    for (size_t step = 0; step < BUNDLEGEN_BUCKET_CELLS; step++) {
        uint64_t cell =
            BUNDLEGEN_LOAD(cache->cells[bundlegen_cache_layout_cell(function, hash, step)]);
        uint32_t number = (uint32_t)cell;
        if (!BUNDLEGEN_LIKELY(cell >> 32 == hash && number - 1 < function->cache.capacity)) {
            if (!cell)
                break;
            continue;
        }
        bundlegen_cache_entry *entry =
            bundlegen_bytes_at(cache, bundlegen_cache_layout_entry_offset(function, number));
        /* Acquires the record from the enclave's bundlegen_cache_index_insert. */
        uint64_t version = BUNDLEGEN_ACQUIRE(entry->version);
        uint64_t differs = ~version & 1;
        BUNDLEGEN_UNROLL(4)
        for (size_t i = 0; i < words; i++) {
            /* Acquires a later insert's change of the version, which the last load then sees. */
            record[i] = BUNDLEGEN_ACQUIRE(entry->record[i]);
            if (i < key_words)
                differs |= (record[i] ^ key[i]) & bundlegen_cache_layout_key_bits(function, i);
        }
        if (BUNDLEGEN_LIKELY(!differs && BUNDLEGEN_LOAD(entry->version) == version)) {
            if (function->cache.is_lru && !BUNDLEGEN_LOAD(entry->used))
                BUNDLEGEN_STORE(entry->used, 1);
            return (bundlegen_cache_hit){entry, version};
        }
    }
    return (bundlegen_cache_hit){NULL, 0};
}
