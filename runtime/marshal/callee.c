#include "marshal/callee.h"

#if BUNDLEGEN_HAS_DEEP_COPY
#include "marshal/deep.h"
#endif

BUNDLEGEN_INLINE sgx_status_t bundlegen_callee_read(bundlegen_buffer *buffer,
                                                    bundlegen_arena *arena)
{
    if (!buffer->bytes) {
        if (BUNDLEGEN_PORT_EMPTY_BUFFER_IS_NULL)
            bundlegen_buffer_set_address(buffer, 0);
        return SGX_SUCCESS;
    }
    void *copy = buffer->copy = bundlegen_arena_allocate(arena, buffer->bytes);
    if (!copy)
        return SGX_ERROR_OUT_OF_MEMORY;
    if (!(buffer->declared.flags & BUNDLEGEN_IN))
        memset(copy, 0, buffer->bytes);
    else if (buffer->origin)
        __builtin_memcpy(copy, buffer->origin, buffer->bytes);
    else
        bundlegen_port_read(copy, buffer->in_host, buffer->bytes);
    if (buffer->declared.flags & BUNDLEGEN_STRING)
        BUNDLEGEN_REQUIRE(bundlegen_buffer_terminate(buffer, copy) == buffer->bytes);
    bundlegen_buffer_set_address(buffer, (uintptr_t)copy);
    return SGX_SUCCESS;
}

BUNDLEGEN_INLINE void bundlegen_callee_write(const bundlegen_buffer *buffer)
{
    if (!buffer->copy || !buffer->filled)
        return;
    if (buffer->origin)
        memmove(buffer->origin, buffer->copy, buffer->filled);
    else
        bundlegen_port_write(buffer->in_host, buffer->copy, buffer->filled);
}

#if BUNDLEGEN_HAS_DEEP_COPY
static sgx_status_t bundlegen_callee_read_members(bundlegen_buffer *buffer, bundlegen_arena *arena)
{
    buffer->structs = buffer->copy;
    BUNDLEGEN_TRY(bundlegen_deep_validate_members(buffer, arena));
    for (size_t i = 0; i < buffer->member_count; i++)
        BUNDLEGEN_TRY(bundlegen_callee_read(&buffer->members[i], arena));
    return SGX_SUCCESS;
}

/*
 * The function may have shortened a member, or pointed it at other memory of ours, or at none. The
 * structs get the caller's pointers back, so that no address of ours leaves with them.
 */
static sgx_status_t bundlegen_callee_check_members(bundlegen_buffer *buffer, bundlegen_arena *arena)
{
    BUNDLEGEN_TRY(bundlegen_deep_measure_outputs(buffer, arena));
    for (size_t i = 0; i < buffer->member_count; i++) {
        bundlegen_buffer *member = &buffer->members[i];
        member->copy = bundlegen_buffer_get_pointer(member);
        if (member->copy && member->filled)
            BUNDLEGEN_REQUIRE(bundlegen_port_is_own_range(member->copy, member->filled));
        bundlegen_buffer_set_address(member, bundlegen_buffer_given_address(member));
    }
    return SGX_SUCCESS;
}
#endif

BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_callee_copy_in(bundlegen_context *context,
                                                                const bundlegen_function *function,
                                                                bundlegen_buffer *buffers)
{
#pragma GCC unroll 2
    for (size_t i = 0; i < function->buffer_count; i++) {
        BUNDLEGEN_TRY(bundlegen_callee_read(&buffers[i], &context->arena));
#if BUNDLEGEN_HAS_DEEP_COPY
        if (buffers[i].declared.deep && buffers[i].copy)
            BUNDLEGEN_TRY(bundlegen_callee_read_members(&buffers[i], &context->arena));
#endif
    }
    context->buffers = buffers;
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_callee_copy_out(bundlegen_context *context,
                                                          const bundlegen_function *function,
                                                          void *frame)
{
    bundlegen_buffer *buffers = context->buffers;
    if (function->apply_lengths)
        function->apply_lengths(frame, buffers);
#if BUNDLEGEN_HAS_DEEP_COPY
    for (size_t i = 0; i < function->buffer_count; i++)
        if (buffers[i].declared.flags & BUNDLEGEN_OUT && buffers[i].member_count)
            BUNDLEGEN_TRY(bundlegen_callee_check_members(&buffers[i], &context->arena));
#endif
    for (size_t i = 0; i < function->buffer_count; i++) {
        bundlegen_buffer *buffer = &buffers[i];
        if (!(buffer->declared.flags & BUNDLEGEN_OUT) || !buffer->copy)
            continue;
        if (buffer->declared.flags & BUNDLEGEN_STRING)
            buffer->filled = bundlegen_buffer_terminate(buffer, buffer->copy);
#if BUNDLEGEN_HAS_DEEP_COPY
        for (size_t member = 0; member < buffer->member_count; member++)
            bundlegen_callee_write(&buffer->members[member]);
#endif
        bundlegen_callee_write(buffer);
    }
    return SGX_SUCCESS;
}

/* The copies stay in the arena. */
BUNDLEGEN_INLINE sgx_status_t bundlegen_callee_run_validated(bundlegen_context *context,
                                                             const bundlegen_function *function,
                                                             void *frame, bundlegen_buffer *buffers)
{
    bundlegen_buffer *outer = context->buffers;
    sgx_status_t status = bundlegen_callee_copy_in(context, function, buffers);
    if (status == SGX_SUCCESS)
        status = function->run(frame, context);
    if (status == SGX_SUCCESS && function->flags & BUNDLEGEN_WRITES_BACK)
        status = bundlegen_callee_copy_out(context, function, frame);
    context->buffers = outer;
    return status;
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t
bundlegen_callee_run_within(bundlegen_context *context, const bundlegen_function *function,
                            void *frame, const bundlegen_bounds *bounds, bundlegen_buffer *buffers)
{
    BUNDLEGEN_TRY(bundlegen_buffer_validate_each(function, frame, bounds, buffers));
    bundlegen_arena_mark mark = context->arena.top;
    sgx_status_t status = bundlegen_callee_run_validated(context, function, frame, buffers);
    bundlegen_arena_release(&context->arena, mark);
    return status;
}

static sgx_status_t bundlegen_callee_run_with_buffers(bundlegen_context *context,
                                                      const bundlegen_function *function,
                                                      void *frame)
{
    bundlegen_arena_mark mark = context->arena.top;
    bundlegen_buffer *buffers = bundlegen_buffer_allocate(&context->arena, function);
    sgx_status_t status =
        bundlegen_buffer_validate_all(function, frame, BUNDLEGEN_IN_HOST, buffers);
    if (status == SGX_SUCCESS)
        status = bundlegen_callee_run_validated(context, function, frame, buffers);
    bundlegen_arena_release(&context->arena, mark);
    return status;
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_callee_run(bundlegen_context *context,
                                                            const bundlegen_function *function,
                                                            void *frame)
{
    if (function->buffer_count)
        return bundlegen_callee_run_with_buffers(context, function, frame);
    return function->run(frame, context);
}
