#include "marshal/callee.h"

#if BUNDLEGEN_HAS_DEEP_COPY
#include "marshal/deep.h"
#endif

BUNDLEGEN_INLINE sgx_status_t bundlegen_callee_read(bundlegen_buffer *buffer,
                                                    bundlegen_arena *arena)
{
    /* Read first, while the compiler still knows them for a call in a bundle. */
    const size_t bytes = buffer->bytes;
    const unsigned flags = buffer->declared.flags;
    const void *origin = buffer->origin;
    if (!bytes) {
        if (BUNDLEGEN_PORT_EMPTY_BUFFER_IS_NULL)
            bundlegen_buffer_set_address(buffer, 0);
        return SGX_SUCCESS;
    }
    void *copy = buffer->copy = bundlegen_arena_allocate(arena, bytes);
    if (!copy)
        return SGX_ERROR_OUT_OF_MEMORY;
    if (!(flags & BUNDLEGEN_IN))
        __builtin_memset(copy, 0, bytes);
    else if (origin)
        __builtin_memcpy(copy, origin, bytes);
    else
        bundlegen_port_read(copy, buffer->in_host, bytes);
    if (flags & BUNDLEGEN_STRING)
        BUNDLEGEN_REQUIRE(bundlegen_buffer_terminate(buffer, copy) == bytes);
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
    BUNDLEGEN_UNROLL(2)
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

/*
 * Whether nobody could tell a copy from the slice itself: it is the call's only buffer, all of it
 * would come back, and it is aligned like a copy. A build that wants each copy apart keeps them.
 */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_callee_needs_no_copy(const bundlegen_function *function,
                                                               const bundlegen_buffer *buffer)
{
    return BUNDLEGEN_ARENA_SCALE && function->buffer_count == 1 &&
           (buffer->declared.flags & ~(unsigned)(BUNDLEGEN_IN | BUNDLEGEN_POINTER)) ==
               BUNDLEGEN_OUT &&
           !buffer->declared.deep && !function->apply_lengths && buffer->origin && buffer->bytes &&
           (uintptr_t)buffer->origin % BUNDLEGEN_ALIGNMENT == 0;
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_callee_run_in_place(bundlegen_context *context,
                                                            const bundlegen_function *function,
                                                            void *frame, bundlegen_buffer *buffer)
{
    bundlegen_buffer *outer = context->buffers;
    if (!(buffer->declared.flags & BUNDLEGEN_IN))
        __builtin_memset(buffer->origin, 0, buffer->bytes);
    buffer->copy = buffer->origin;
    context->buffers = buffer;
    sgx_status_t status = function->run(frame, context);
    context->buffers = outer;
    return status;
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t
bundlegen_callee_run_within(bundlegen_context *context, const bundlegen_function *function,
                            void *frame, const bundlegen_bounds *bounds, bundlegen_buffer *buffers)
{
    BUNDLEGEN_TRY(bundlegen_buffer_validate_each(function, frame, bounds, buffers));
    if (bundlegen_callee_needs_no_copy(function, buffers))
        return bundlegen_callee_run_in_place(context, function, frame, buffers);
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
