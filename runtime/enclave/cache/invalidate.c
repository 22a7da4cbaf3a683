#include "enclave/cache/invalidate.h"

#include "base/atomic.h"
#include "enclave/cache/audit.h"

/* A whole key leads to one bucket, and needs no look at host memory. */
static void bundlegen_cache_invalidate_key(bundlegen_cache_index *index, const void *pattern)
{
    uint32_t hash =
        bundlegen_cache_layout_hash(index->function, pattern, index->function->frame_size / 8);
    for (uint32_t at = *bundlegen_cache_index_bucket(index, hash), next; at; at = next) {
        next = index->entries[at].next;
        if (index->entries[at].hash == hash) {
            bundlegen_cache_index_remove(index, at);
            index->invalidations++;
        }
    }
}

/* Looks at every entry. Gives 0 at one that was tampered with, which may be hiding a match. */
static bundlegen_bool bundlegen_cache_invalidate_by_scan(bundlegen_cache_index *index,
                                                         const void *pattern, uint64_t fields)
{
    bundlegen_cache_record record;
    for (uint32_t at = index->entries[0].newer, next; at; at = next) {
        next = index->entries[at].newer;
        BUNDLEGEN_REQUIRE_OR(!fields || bundlegen_cache_audit_entry(index, at, &record), 0);
        if (bundlegen_cache_pattern_agrees(index->function, record.words, pattern, fields)) {
            bundlegen_cache_index_remove(index, at);
            index->invalidations++;
        }
    }
    return 1;
}

BUNDLEGEN_INTERNAL void bundlegen_cache_invalidate_matching(const bundlegen_function *function,
                                                            const void *pattern, uint64_t fields)
{
    bundlegen_cache_index *index = bundlegen_cache_index_lock(function);
    if (!index)
        return;
    uint64_t before = index->invalidations;
    /* Releases the writer's effects to a bundlegen_cache_store_call that starts later. */
    BUNDLEGEN_RELEASE(index->epoch, index->epoch + 1);
    if (index->entries && bundlegen_cache_pattern_is_whole_key(function, fields)) {
        bundlegen_cache_invalidate_key(index, pattern);
    } else if (index->entries && !bundlegen_cache_invalidate_by_scan(index, pattern, fields)) {
        bundlegen_cache_audit_fail(index);
        return;
    }
    if (index->invalidations != before)
        bundlegen_port_store(BUNDLEGEN_HOST_MEMBER(index->cache, bundlegen_cache, invalidations),
                             index->invalidations);
    bundlegen_cache_index_unlock(index);
}

BUNDLEGEN_INTERNAL void bundlegen_cache_invalidate_arguments(const bundlegen_function *function,
                                                             void *frame, uint64_t fields)
{
    bundlegen_cache_record pattern;
    bundlegen_bool is_key = bundlegen_cache_pattern_from_arguments(&pattern, function, frame);
    bundlegen_cache_invalidate_matching(function, pattern.words, is_key ? fields : 0);
}
