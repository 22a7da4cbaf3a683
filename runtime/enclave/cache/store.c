#include "enclave/cache/store.h"

#include "base/atomic.h"
#include "enclave/cache/index.h"
#include "marshal/callee.h"

static sgx_status_t bundlegen_cache_store_call(bundlegen_context *context,
                                               const bundlegen_function *function, void *frame)
{
    if (function->buffer_count) {
        bundlegen_buffer *buffers = bundlegen_buffer_allocate(&context->arena, function);
        BUNDLEGEN_TRY(bundlegen_buffer_validate_all(function, frame, BUNDLEGEN_IN_HOST, buffers));
        BUNDLEGEN_TRY(bundlegen_callee_copy_in(context, function, buffers));
    }
    /* The key is taken first, since the function may write to its copies. */
    bundlegen_cache_record record;
    bundlegen_bool fits = bundlegen_cache_record_key(&record, function, frame, context->buffers);
    uint32_t hash = 0, key_hash = 0;
    if (fits)
        hash = bundlegen_cache_layout_hash(function, record.words, function->frame_size / 8);
    if (fits && function->buffer_count)
        key_hash = bundlegen_cache_layout_hash(function, record.words, record.count) >> 16;
    /* Acquires the writes of each ecall whose bundlegen_cache_invalidate_matching is counted. */
    uint64_t epoch = BUNDLEGEN_ACQUIRE(bundlegen_cache_indexes[function->cache.index].epoch);

    BUNDLEGEN_TRY(function->run(frame, context));
    if (function->flags & BUNDLEGEN_WRITES_BACK)
        BUNDLEGEN_TRY(bundlegen_callee_copy_out(context, function, frame));

    fits = fits && bundlegen_cache_record_value(&record, function, frame, context->buffers);
    bundlegen_cache_index *index = fits ? bundlegen_cache_index_lock(function) : NULL;
    if (index) {
        /* After an invalidation in between, the result may be old. */
        if (index->epoch == epoch)
            bundlegen_cache_index_insert(index, &record, hash, (uint16_t)key_hash);
        bundlegen_cache_index_unlock(index);
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_cache_store_run(bundlegen_context *context,
                                                          const bundlegen_function *function,
                                                          void *frame)
{
    bundlegen_arena_mark mark = context->arena.top;
    sgx_status_t status = bundlegen_cache_store_call(context, function, frame);
    bundlegen_arena_release(&context->arena, mark);
    return status;
}
