#include "enclave/cache/index.h"

#include <errno.h>
#include <stdlib.h>

#include "base/atomic.h"
#include "enclave/host_regions.h"
#include "enclave/interface.h"
#include "enclave/siphash.h"

/* The host sets the marks of use, so LRU passes over no more entries than this. */
#define BUNDLEGEN_SECOND_CHANCES 64

BUNDLEGEN_INTERNAL bundlegen_cache_index *
bundlegen_cache_index_lock(const bundlegen_function *function)
{
    bundlegen_cache_index *index = &bundlegen_cache_indexes[function->cache.index];
    bundlegen_host_ptr caches = bundlegen_host_regions_get()->caches;
    BUNDLEGEN_REQUIRE_OR(bundlegen_port_address(caches) != 0, NULL);
    /* Acquires the index from bundlegen_cache_index_unlock. */
    while (BUNDLEGEN_ACQUIRE_EXCHANGE(index->lock, 1))
        while (BUNDLEGEN_LOAD(index->lock)) {
            if (bundlegen_port_has_crashed())
                return NULL;
            bundlegen_port_pause();
        }
    if (!index->function) {
        size_t offset =
            bundlegen_cache_layout_offset(&bundlegen_own_interface, function->cache.index);
        index->function = function;
        index->cache = bundlegen_port_offset(caches, offset);
    }
    return index;
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_cache_index_unlock(bundlegen_cache_index *index)
{
    /* Releases the index to bundlegen_cache_index_lock. */
    BUNDLEGEN_RELEASE(index->lock, 0);
}

BUNDLEGEN_INTERNAL_INLINE uint32_t *bundlegen_cache_index_bucket(const bundlegen_cache_index *index,
                                                                 uint32_t hash)
{
    return &index->buckets[hash & (bundlegen_cache_layout_buckets(index->function) - 1)];
}

BUNDLEGEN_INLINE void bundlegen_cache_index_unlink_age(bundlegen_index_entry *entries,
                                                       uint32_t number)
{
    entries[entries[number].older].newer = entries[number].newer;
    entries[entries[number].newer].older = entries[number].older;
}

BUNDLEGEN_INLINE void bundlegen_cache_index_link_newest(bundlegen_index_entry *entries,
                                                        uint32_t number)
{
    entries[number].older = entries[0].older;
    entries[number].newer = 0;
    entries[entries[0].older].newer = number;
    entries[0].older = number;
}

/* Its cell in the host's hash table stays, since a hit checks the entry's version anyway. */
BUNDLEGEN_INTERNAL void bundlegen_cache_index_remove(bundlegen_cache_index *index, uint32_t number)
{
    bundlegen_index_entry *entry = &index->entries[number];
    uint32_t *link = bundlegen_cache_index_bucket(index, entry->hash);
    while (*link != number)
        link = &index->entries[*link].next;
    *link = entry->next;
    bundlegen_cache_index_unlink_age(index->entries, number);
    entry->next = index->first_free;
    index->first_free = number;
    bundlegen_port_store(BUNDLEGEN_CACHE_ENTRY_MEMBER(index, number, version), ++entry->version);
}

static void bundlegen_cache_index_evict(bundlegen_cache_index *index, uint32_t number)
{
    bundlegen_cache_index_remove(index, number);
    bundlegen_port_store(BUNDLEGEN_HOST_MEMBER(index->cache, bundlegen_cache, evictions),
                         ++index->evictions);
}

/* The oldest entry. With LRU, one that was hit since it was last looked at becomes the newest. */
static uint32_t bundlegen_cache_index_choose_victim(bundlegen_cache_index *index)
{
    bundlegen_index_entry *entries = index->entries;
    for (int i = 0; index->function->cache.is_lru && i < BUNDLEGEN_SECOND_CHANCES; i++) {
        uint32_t oldest = entries[0].newer;
        bundlegen_host_ptr used = BUNDLEGEN_CACHE_ENTRY_MEMBER(index, oldest, used);
        if (!bundlegen_port_load(used))
            break;
        bundlegen_port_store(used, 0);
        bundlegen_cache_index_unlink_age(entries, oldest);
        bundlegen_cache_index_link_newest(entries, oldest);
    }
    return entries[0].newer;
}

static void bundlegen_cache_index_allocate(bundlegen_cache_index *index)
{
    int saved_errno = errno;
    size_t bytes = ((size_t)index->function->cache.capacity + 1) * sizeof *index->entries;
    size_t buckets = bundlegen_cache_layout_buckets(index->function);
    index->entries = calloc(1, bytes + buckets * sizeof *index->buckets);
    index->buckets = bundlegen_bytes_at(index->entries, bytes);
    errno = saved_errno;
}

/* Frees an entry and a cell for the key, and gives the step at which a search meets that cell. */
static uint8_t bundlegen_cache_index_make_room(bundlegen_cache_index *index, uint32_t hash,
                                               uint16_t key_hash)
{
    const bundlegen_index_entry *entries = index->entries;
    const uint32_t *bucket = bundlegen_cache_index_bucket(index, hash);
    for (uint32_t at = *bucket; at; at = entries[at].next)
        if (entries[at].hash == hash && entries[at].key_hash == key_hash) {
            bundlegen_cache_index_remove(index, at);
            break;
        }
    if (!index->first_free && index->ever_used < index->function->cache.capacity)
        index->first_free = ++index->ever_used;
    if (!index->first_free)
        bundlegen_cache_index_evict(index, bundlegen_cache_index_choose_victim(index));
    for (;;) {
        unsigned taken_steps = 0;
        for (uint32_t at = *bucket; at; at = entries[at].next) {
            unsigned cell = bundlegen_cache_layout_first_cell(entries[at].hash) + entries[at].step;
            taken_steps |=
                1U << (cell - bundlegen_cache_layout_first_cell(hash)) % BUNDLEGEN_BUCKET_CELLS;
        }
        int step = __builtin_ctz(~taken_steps);
        if (step < BUNDLEGEN_BUCKET_CELLS)
            return (uint8_t)step;
        bundlegen_cache_index_evict(index, *bucket);
    }
}

BUNDLEGEN_INTERNAL void bundlegen_cache_index_insert(bundlegen_cache_index *index,
                                                     const bundlegen_cache_record *record,
                                                     uint32_t hash, uint16_t key_hash)
{
    if (!index->entries)
        bundlegen_cache_index_allocate(index);
    if (!index->entries)
        return;
    uint8_t step = bundlegen_cache_index_make_room(index, hash, key_hash);
    uint32_t number = index->first_free;
    uint32_t *bucket = bundlegen_cache_index_bucket(index, hash);
    bundlegen_index_entry *entry = &index->entries[number];
    index->first_free = entry->next;
    *entry = (bundlegen_index_entry){
        .version = entry->version + 1,
        .hash = hash,
        .next = *bucket,
        .key_hash = key_hash,
        .step = step,
        .words = (uint8_t)record->count,
    };
    *bucket = number;
    bundlegen_cache_index_link_newest(index->entries, number);

    /*
     * The version in host memory is even meanwhile, so a reader that overlaps these stores discards
     * them. Each is a release, which the loads of the host's search acquire.
     */
    bundlegen_host_ptr words = BUNDLEGEN_CACHE_ENTRY_MEMBER(index, number, record);
    bundlegen_port_store(BUNDLEGEN_CACHE_ENTRY_MEMBER(index, number, used), 0);
    for (size_t i = 0; i < record->count; i++)
        bundlegen_port_store(bundlegen_port_offset(words, 8 * i), record->words[i]);
    bundlegen_port_store(BUNDLEGEN_CACHE_ENTRY_MEMBER(index, number, version), entry->version);
    size_t cell = bundlegen_cache_layout_cell(index->function, hash, step);
    bundlegen_port_store(BUNDLEGEN_HOST_MEMBER(index->cache, bundlegen_cache, cells[cell]),
                         (uint64_t)hash << 32 | number);
    entry->digest =
        bundlegen_siphash_words(bundlegen_host_regions_cache_key(), record->words, record->count);
}
