#include "marshal/buffer.h"

BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_buffer_validate(bundlegen_buffer *buffer,
                                                                 bundlegen_bounds bounds)
{
    bundlegen_buffer_declaration *declared = &buffer->declared;
    uint64_t address = bundlegen_buffer_get_address(buffer);
    bundlegen_bool is_in_host = bounds.region == BUNDLEGEN_IN_HOST;
    buffer->in_host = bundlegen_port_host_ptr(is_in_host ? address : 0);
    buffer->origin = is_in_host ? NULL : (void *)(uintptr_t)address;

    if (address && declared->flags & BUNDLEGEN_STRING && !declared->size) {
        size_t width = declared->element_size;
        declared->size = is_in_host
                             ? bundlegen_port_string_size(buffer->in_host, width)
                             : bundlegen_bytes_string_size(buffer->origin, width, bounds.capacity);
        BUNDLEGEN_REQUIRE(declared->size != 0);
    }
    BUNDLEGEN_REQUIRE(!__builtin_mul_overflow(declared->count, declared->size, &buffer->bytes));
    if (!address)
        buffer->bytes = 0;
    else if (is_in_host)
        BUNDLEGEN_REQUIRE(bundlegen_port_is_host_range(buffer->in_host, buffer->bytes));
    else if (bounds.region == BUNDLEGEN_IN_OWN_MEMORY)
        BUNDLEGEN_REQUIRE(bundlegen_port_is_own_range(buffer->origin, buffer->bytes));
    else
        BUNDLEGEN_REQUIRE(buffer->bytes <= bounds.capacity);
    BUNDLEGEN_REQUIRE(declared->element_size <= 1 || buffer->bytes % declared->element_size == 0);

    buffer->copy = NULL;
    buffer->filled = buffer->bytes;
    buffer->member_count = 0;
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t
bundlegen_buffer_validate_all(const bundlegen_function *function, void *frame,
                              bundlegen_region region, bundlegen_buffer *buffers)
{
    if (!buffers)
        return SGX_ERROR_OUT_OF_MEMORY;
    function->describe_buffers(frame, buffers);
    BUNDLEGEN_UNROLL(2)
    for (size_t i = 0; i < function->buffer_count; i++)
        BUNDLEGEN_TRY(bundlegen_buffer_validate(&buffers[i], (bundlegen_bounds){region, SIZE_MAX}));
    bundlegen_port_fence();
    return SGX_SUCCESS;
}

/* Whether the compiler has settled its checks, so that there is none for the CPU to run past. */
BUNDLEGEN_INLINE bundlegen_bool
bundlegen_buffer_is_fixed(const bundlegen_buffer_declaration *declared, bundlegen_bounds bounds)
{
    return __builtin_constant_p(declared->count) && __builtin_constant_p(declared->size) &&
           __builtin_constant_p(bounds.capacity) && bounds.region == BUNDLEGEN_IN_SLICE &&
           !(declared->flags & BUNDLEGEN_STRING);
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t
bundlegen_buffer_validate_each(const bundlegen_function *function, void *frame,
                               const bundlegen_bounds *bounds, bundlegen_buffer *buffers)
{
    bundlegen_bool are_fixed = 1;
    function->describe_buffers(frame, buffers);
    BUNDLEGEN_UNROLL(2)
    for (size_t i = 0; i < function->buffer_count; i++) {
        are_fixed &= bundlegen_buffer_is_fixed(&buffers[i].declared, bounds[i]);
        BUNDLEGEN_TRY(bundlegen_buffer_validate(&buffers[i], bounds[i]));
    }
    if (!are_fixed)
        bundlegen_port_fence();
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_buffer_set_length(bundlegen_buffer *buffer,
                                                           __int128_t length, size_t unit)
{
    if (length <= 0)
        buffer->filled = 0;
    else if (unit && length <= buffer->bytes / unit)
        buffer->filled = (size_t)length * unit;
}

BUNDLEGEN_INTERNAL size_t bundlegen_buffer_terminate(const bundlegen_buffer *buffer, void *text)
{
    size_t width = buffer->declared.element_size;
    memset(bundlegen_bytes_at(text, buffer->bytes - width), 0, width);
    return bundlegen_bytes_string_size(text, width, buffer->bytes);
}
