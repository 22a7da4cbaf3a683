#include "enclave/cache/audit.h"

#include "base/atomic.h"
#include "enclave/host_regions.h"
#include "enclave/interface.h"
#include "enclave/siphash.h"

#define BUNDLEGEN_AUDIT_SLICE 16      /* entries */
#define BUNDLEGEN_AUDIT_INTERVAL 2048 /* at most */

static void (*bundlegen_cache_audit_handler)(const char *function);

BUNDLEGEN_PUBLIC void bundlegen_set_audit_handler(void (*handler)(const char *))
{
    /* Releases what the handler uses to bundlegen_cache_audit_fail. */
    BUNDLEGEN_RELEASE(bundlegen_cache_audit_handler, handler);
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_cache_audit_entry(const bundlegen_cache_index *index,
                                                              uint32_t number,
                                                              bundlegen_cache_record *record)
{
    const bundlegen_index_entry *entry = index->entries ? &index->entries[number] : NULL;
    uint32_t version = entry ? entry->version : 0;
    BUNDLEGEN_REQUIRE_OR(
        bundlegen_port_load(BUNDLEGEN_CACHE_ENTRY_MEMBER(index, number, version)) == version, 0);
    if (version % 2 == 0)
        return 1;
    record->count = entry->words;
    bundlegen_port_read_words(record->words, BUNDLEGEN_CACHE_ENTRY_MEMBER(index, number, record),
                              record->count);
    uint64_t digest =
        bundlegen_siphash_words(bundlegen_host_regions_cache_key(), record->words, record->count);
    BUNDLEGEN_REQUIRE_OR(digest == entry->digest, 0);
    return 1;
}

BUNDLEGEN_INTERNAL BUNDLEGEN_COLD void bundlegen_cache_audit_fail(bundlegen_cache_index *index)
{
    const bundlegen_function *function = index->function;
    const bundlegen_index_entry *entries = index->entries;
    while (entries && entries[0].newer)
        bundlegen_cache_index_remove(index, entries[0].newer);
    for (uint32_t number = 1; number <= function->cache.capacity; number++)
        bundlegen_port_store(BUNDLEGEN_CACHE_ENTRY_MEMBER(index, number, version),
                             entries ? entries[number].version : 0);
    bundlegen_port_store(BUNDLEGEN_HOST_MEMBER(index->cache, bundlegen_cache, failed_audits),
                         ++index->failed_audits);
    bundlegen_cache_index_unlock(index);
    /* Acquires from bundlegen_set_audit_handler. */
    void (*handler)(const char *) = BUNDLEGEN_ACQUIRE(bundlegen_cache_audit_handler);
    if (handler)
        handler(function->name);
}

/* Audits the entries after `*position`, and moves it. Without one, the index keeps the position. */
static bundlegen_bool bundlegen_cache_audit_slice(const bundlegen_function *function,
                                                  uint32_t *position)
{
    bundlegen_cache_record record;
    bundlegen_cache_index *index = bundlegen_cache_index_lock(function);
    if (!index)
        return 1;
    uint32_t *reached = position ? position : &index->audited;
    uint32_t capacity = function->cache.capacity;
    for (size_t left = bundlegen_size_min(BUNDLEGEN_AUDIT_SLICE, capacity); left; left--) {
        *reached = *reached < capacity ? *reached + 1 : 1;
        if (!bundlegen_cache_audit_entry(index, *reached, &record)) {
            bundlegen_cache_audit_fail(index);
            return 0;
        }
    }
    bundlegen_cache_index_unlock(index);
    return 1;
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_audit(void)
{
    const bundlegen_table *memoized = &bundlegen_own_interface.memoized;
    sgx_status_t status = SGX_SUCCESS;
    for (size_t i = 0; i < memoized->count; i++) {
        const bundlegen_function *function = memoized->rows[i];
        uint32_t position = 0;
        for (size_t done = 0; done < function->cache.capacity; done += BUNDLEGEN_AUDIT_SLICE)
            if (!bundlegen_cache_audit_slice(function, &position))
                status = BUNDLEGEN_ERROR_CACHE_TAMPERED;
    }
    return status;
}

BUNDLEGEN_INTERNAL BUNDLEGEN_COLD unsigned bundlegen_cache_audit_next_slice(void)
{
    static uint64_t slices;
    const bundlegen_table *memoized = &bundlegen_own_interface.memoized;
    bundlegen_word number = BUNDLEGEN_ADD(slices, 1);
    bundlegen_cache_audit_slice(memoized->rows[number % memoized->count], NULL);
    /* Another key than the digests', so that the intervals tell nothing of those. */
    const uint64_t *secret = bundlegen_host_regions_cache_key();
    const uint64_t key[2] = {~secret[0], secret[1]};
    return (unsigned)(bundlegen_siphash_words(key, &number, 1) % BUNDLEGEN_AUDIT_INTERVAL);
}
