/*
 * The callee's half of a bridge: copy in, run, copy out. It serves ecalls on every path, and the
 * inner calls of bundles and graphs, whose buffers lie in our own memory.
 */
#ifndef BUNDLEGEN_INVOKE_H
#define BUNDLEGEN_INVOKE_H

#include "common/buffer.h"

BUNDLEGEN_HOT void bundlegen_call_start(bundlegen_call *call, const bundlegen_word *stop)
{
    call->buffers = NULL;
    call->stop = stop;
    call->has_errno = 0;
    bundlegen_arena_start(&call->arena);
}

BUNDLEGEN_HOT sgx_status_t bundlegen_fetch(bundlegen_buffer *buffer, bundlegen_arena *arena,
                                           bundlegen_bool from_peer)
{
    /* As with Intel's bridges, an ecall sees an empty buffer as NULL, and an ocall does not. */
    if (!buffer->bytes) {
        bundlegen_point(buffer, BUNDLEGEN_IN_ENCLAVE ? NULL : buffer->origin);
        return SGX_SUCCESS;
    }
    void *copy = buffer->copy = bundlegen_take(arena, buffer->bytes);
    if (!copy)
        return SGX_ERROR_OUT_OF_MEMORY;
    if (!(buffer->flags & BUNDLEGEN_IN))
        memset(copy, 0, buffer->bytes);
    else if (from_peer)
        bundlegen_peer_read(copy, buffer->origin, buffer->bytes);
    else
        __builtin_memcpy(copy, buffer->origin, buffer->bytes);
    if (buffer->flags & BUNDLEGEN_STRING)
        BUNDLEGEN_REQUIRE(bundlegen_terminate(buffer, copy) == buffer->bytes);
    bundlegen_point(buffer, copy);
    return SGX_SUCCESS;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_fetch_members(bundlegen_buffer *buffer,
                                                      bundlegen_arena *arena,
                                                      bundlegen_bool from_peer)
{
    buffer->shadow = buffer->copy;
    size_t home = from_peer ? BUNDLEGEN_IN_PEER : BUNDLEGEN_IN_SELF;
    BUNDLEGEN_TRY(bundlegen_locate_members(buffer, arena, home));
    for (size_t i = 0; i < buffer->member_count; i++)
        BUNDLEGEN_TRY(bundlegen_fetch(&buffer->members[i], arena, from_peer));
    return SGX_SUCCESS;
}

BUNDLEGEN_HOT bundlegen_bool bundlegen_is_peers(const size_t *rooms, size_t index)
{
    return !rooms || rooms[index] == BUNDLEGEN_IN_PEER;
}

/* Points the frame at private copies. Without `rooms`, all buffers are the peer's. */
BUNDLEGEN_HOT sgx_status_t bundlegen_copy_in(bundlegen_call *call,
                                             const bundlegen_function *function, void *frame,
                                             const size_t *rooms, bundlegen_buffer *buffers)
{
    BUNDLEGEN_TRY(bundlegen_locate_all(function, frame, rooms, BUNDLEGEN_IN_PEER, buffers));
#pragma GCC unroll 2
    for (size_t i = 0; i < function->buffer_count; i++) {
        bundlegen_buffer *buffer = &buffers[i];
        BUNDLEGEN_TRY(bundlegen_fetch(buffer, &call->arena, bundlegen_is_peers(rooms, i)));
        if (buffer->record && buffer->copy)
            BUNDLEGEN_TRY(
                bundlegen_fetch_members(buffer, &call->arena, bundlegen_is_peers(rooms, i)));
    }
    call->buffers = buffers;
    return SGX_SUCCESS;
}

/* The callee may have shortened a member, or pointed it at other memory of ours, or at none. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_review_members(bundlegen_buffer *buffer,
                                                       bundlegen_arena *arena)
{
    const bundlegen_buffer *after = bundlegen_list_members(buffer, arena);
    if (!after)
        return SGX_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < buffer->member_count; i++) {
        bundlegen_buffer *member = &buffer->members[i];
        BUNDLEGEN_TRY(bundlegen_shrink_member(member, &after[i]));
        member->copy = bundlegen_pointer_of(member);
        if (member->copy && member->filled)
            BUNDLEGEN_REQUIRE(bundlegen_self_holds(member->copy, member->filled));
        bundlegen_point(member, member->origin);
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_HOT void bundlegen_return(const bundlegen_buffer *buffer, bundlegen_bool to_peer)
{
    if (!buffer->copy || !buffer->filled)
        return;
    if (to_peer)
        bundlegen_peer_write(buffer->origin, buffer->copy, buffer->filled);
    else
        memmove(buffer->origin, buffer->copy, buffer->filled);
}

/* Checks everything before it writes anything. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_copy_out(bundlegen_call *call,
                                                 const bundlegen_function *function, void *frame,
                                                 const size_t *rooms)
{
    if (function->trim)
        function->trim(frame, call->buffers);
    for (size_t i = 0; i < function->buffer_count; i++) {
        bundlegen_buffer *buffer = &call->buffers[i];
        if (buffer->flags & BUNDLEGEN_OUT && buffer->member_count)
            BUNDLEGEN_TRY(bundlegen_review_members(buffer, &call->arena));
    }
    for (size_t i = 0; i < function->buffer_count; i++) {
        bundlegen_buffer *buffer = &call->buffers[i];
        if (!(buffer->flags & BUNDLEGEN_OUT) || !buffer->copy)
            continue;
        if (buffer->flags & BUNDLEGEN_STRING)
            buffer->filled = bundlegen_terminate(buffer, buffer->copy);
        for (size_t member = 0; member < buffer->member_count; member++)
            bundlegen_return(&buffer->members[member], bundlegen_is_peers(rooms, i));
        bundlegen_return(buffer, bundlegen_is_peers(rooms, i));
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_HOT sgx_status_t bundlegen_invoke_with(bundlegen_call *call,
                                                 const bundlegen_function *function, void *frame,
                                                 const size_t *rooms, bundlegen_buffer *buffers)
{
    bundlegen_arena_mark mark = call->arena.top;
    bundlegen_buffer *outer = call->buffers;
    sgx_status_t status =
        bundlegen_copy_in(call, function, frame, rooms,
                          buffers ? buffers : bundlegen_take_buffers(&call->arena, function));
    if (status == SGX_SUCCESS)
        status = function->run(frame, call);
    if (status == SGX_SUCCESS && function->flags & BUNDLEGEN_WRITES_BACK)
        status = bundlegen_copy_out(call, function, frame, rooms);
    call->buffers = outer;
    bundlegen_give_back(&call->arena, mark);
    return status;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_invoke_copying(bundlegen_call *call,
                                                       const bundlegen_function *function,
                                                       void *frame, const size_t *rooms)
{
    return bundlegen_invoke_with(call, function, frame, rooms, NULL);
}

/* Runs one call from a private frame. Afterwards its pointers are ours, and must not leave. */
BUNDLEGEN_HOT sgx_status_t bundlegen_invoke(bundlegen_call *call,
                                            const bundlegen_function *function, void *frame,
                                            const size_t *rooms)
{
    return function->buffer_count ? bundlegen_invoke_copying(call, function, frame, rooms)
                                  : function->run(frame, call);
}

#endif
