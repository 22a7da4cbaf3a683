#include "marshal/cache_pattern.h"

BUNDLEGEN_INTERNAL_INLINE bundlegen_bool
bundlegen_cache_pattern_is_whole_key(const bundlegen_function *function, uint64_t fields)
{
    uint64_t inputs = 0;
    for (size_t i = 1; i < function->field_count && i < 64; i++)
        if ((function->fields[i].flags & BUNDLEGEN_COPIED) != BUNDLEGEN_OUT)
            inputs |= (uint64_t)1 << i;
    return fields && fields == inputs && function->field_count <= 64;
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_cache_pattern_agrees(const bundlegen_function *function,
                                                                 const void *record,
                                                                 const void *pattern,
                                                                 uint64_t fields)
{
    for (; fields; fields &= fields - 1) {
        const bundlegen_field *field = &function->fields[__builtin_ctzll(fields)];
        if (memcmp(bundlegen_bytes_at(record, field->offset),
                   bundlegen_bytes_at(pattern, field->offset), field->size) != 0)
            return 0;
    }
    return 1;
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_cache_pattern_from_arguments(
    bundlegen_cache_record *pattern, const bundlegen_function *function, void *frame)
{
    bundlegen_arena arena;
    bundlegen_buffer *buffers = NULL;
    sgx_status_t status = SGX_SUCCESS;
    bundlegen_arena_init(&arena);
    if (function->buffer_count) {
        buffers = bundlegen_buffer_allocate(&arena, function);
        status = bundlegen_buffer_validate_all(function, frame, BUNDLEGEN_IN_OWN_MEMORY, buffers);
    }
    bundlegen_bool is_key =
        status == SGX_SUCCESS && bundlegen_cache_record_frame(pattern, function, frame, buffers);
    bundlegen_arena_destroy(&arena);
    return is_key;
}
