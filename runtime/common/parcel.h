/*
 * The caller's half of a bridge, where the callee cannot use the caller's memory: for ocalls, and
 * for streams. Buffers are packed into aligned, padded staging memory, and unpacked afterwards.
 */
#ifndef BUNDLEGEN_PARCEL_H
#define BUNDLEGEN_PARCEL_H

#include "common/buffer.h"

typedef struct {
    const bundlegen_function *function;
    void *frame; /* private */
    bundlegen_buffer *buffers;
    size_t bytes; /* of staging memory that the buffers need */
} bundlegen_parcel;

BUNDLEGEN_HOT size_t bundlegen_staged_size(size_t bytes)
{
    return bundlegen_round_up(bytes, BUNDLEGEN_ALIGNMENT);
}

/* The limit is past any address space, and keeps every later sum from wrapping. */
BUNDLEGEN_HOT sgx_status_t bundlegen_weigh(bundlegen_parcel *parcel, const bundlegen_buffer *buffer)
{
    const size_t limit = (size_t)1 << 60;
    if (buffer->bytes >= limit || parcel->bytes >= limit)
        return SGX_ERROR_INVALID_PARAMETER;
    parcel->bytes += bundlegen_staged_size(buffer->bytes);
    return SGX_SUCCESS;
}

/* Members are listed in a shadow, so that the caller's structs stay as they are. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_weigh_members(bundlegen_parcel *parcel,
                                                      bundlegen_buffer *buffer,
                                                      bundlegen_arena *arena)
{
    buffer->shadow = bundlegen_take(arena, buffer->bytes);
    if (!buffer->shadow)
        return SGX_ERROR_OUT_OF_MEMORY;
    memcpy(buffer->shadow, buffer->origin, buffer->bytes);
    BUNDLEGEN_TRY(bundlegen_locate_members(buffer, arena, BUNDLEGEN_IN_SELF));
    for (size_t i = 0; i < buffer->member_count; i++)
        BUNDLEGEN_TRY(bundlegen_weigh(parcel, &buffer->members[i]));
    return SGX_SUCCESS;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_weigh_buffers(bundlegen_parcel *parcel,
                                                      bundlegen_arena *arena)
{
    parcel->buffers = bundlegen_take_buffers(arena, parcel->function);
    BUNDLEGEN_TRY(bundlegen_locate_all(parcel->function, parcel->frame, NULL, BUNDLEGEN_IN_SELF,
                                       parcel->buffers));
    for (size_t i = 0; i < parcel->function->buffer_count; i++) {
        bundlegen_buffer *buffer = &parcel->buffers[i];
        BUNDLEGEN_TRY(bundlegen_weigh(parcel, buffer));
        if (buffer->record && buffer->bytes)
            BUNDLEGEN_TRY(bundlegen_weigh_members(parcel, buffer, arena));
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_HOT sgx_status_t bundlegen_parcel_start(bundlegen_parcel *parcel,
                                                  const bundlegen_function *function, void *frame,
                                                  bundlegen_arena *arena)
{
    *parcel = (bundlegen_parcel){function, frame, NULL, 0};
    return function->buffer_count ? bundlegen_weigh_buffers(parcel, arena) : SGX_SUCCESS;
}

/* Gives the end of what it used. */
BUNDLEGEN_STATIC void *bundlegen_pack_buffer(bundlegen_buffer *buffer, const void *contents,
                                             void *staging)
{
    buffer->copy = staging;
    bundlegen_point(buffer, staging);
    if (buffer->flags & BUNDLEGEN_IN)
        bundlegen_peer_write_padded(staging, contents, buffer->bytes);
    else
        bundlegen_peer_zero_padded(staging, buffer->bytes);
    return bundlegen_at(staging, bundlegen_staged_size(buffer->bytes));
}

/* Afterwards the frame points at `staging`, and can be sent. */
BUNDLEGEN_STATIC void bundlegen_pack(const bundlegen_parcel *parcel, void *staging)
{
    for (size_t i = 0; i < parcel->function->buffer_count; i++) {
        bundlegen_buffer *buffer = &parcel->buffers[i];
        for (size_t m = 0; m < buffer->member_count; m++) {
            bundlegen_buffer *member = &buffer->members[m];
            if (member->bytes)
                staging = bundlegen_pack_buffer(member, member->origin, staging);
            else
                bundlegen_point(member, NULL);
        }
        if (buffer->origin)
            staging = bundlegen_pack_buffer(
                buffer, buffer->member_count ? buffer->shadow : buffer->origin, staging);
    }
}

/* Reads the structs back into their shadow. A member may be shorter, but must be where it was. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_receive_structs(bundlegen_buffer *buffer,
                                                        bundlegen_arena *arena)
{
    bundlegen_peer_read(buffer->shadow, buffer->copy, buffer->bytes);
    const bundlegen_buffer *after = bundlegen_list_members(buffer, arena);
    if (!after)
        return SGX_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < buffer->member_count; i++) {
        bundlegen_buffer *member = &buffer->members[i];
        BUNDLEGEN_TRY(bundlegen_shrink_member(member, &after[i]));
        BUNDLEGEN_REQUIRE(!member->filled || bundlegen_pointer_of(member) == member->copy);
        bundlegen_point(member, member->origin);
    }
    bundlegen_fence();
    return SGX_SUCCESS;
}

BUNDLEGEN_STATIC void bundlegen_unpack_buffer(const bundlegen_buffer *buffer)
{
    for (size_t i = 0; i < buffer->member_count; i++) {
        const bundlegen_buffer *member = &buffer->members[i];
        bundlegen_peer_read(member->origin, member->copy, member->filled);
    }
    if (buffer->member_count) {
        memcpy(buffer->origin, buffer->shadow, buffer->bytes);
    } else if (buffer->flags & BUNDLEGEN_STRING && !BUNDLEGEN_IN_ENCLAVE) {
        memcpy(buffer->origin, buffer->copy, bundlegen_terminate(buffer, buffer->copy));
    } else {
        bundlegen_peer_read(buffer->origin, buffer->copy, buffer->filled);
        if (buffer->flags & BUNDLEGEN_STRING) {
            size_t size = bundlegen_terminate(buffer, buffer->origin);
            memset(bundlegen_at(buffer->origin, size), 0, buffer->bytes - size);
        }
    }
}

/* Delivers the outputs. The callee's answer is in the frame already. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_unpack(const bundlegen_parcel *parcel,
                                               bundlegen_arena *arena)
{
    const bundlegen_function *function = parcel->function;
    for (size_t i = 0; i < function->buffer_count; i++) {
        bundlegen_buffer *buffer = &parcel->buffers[i];
        bundlegen_point(buffer, buffer->origin);
        if (buffer->flags & BUNDLEGEN_OUT && buffer->member_count)
            BUNDLEGEN_TRY(bundlegen_receive_structs(buffer, arena));
    }
    /* A length is read from the caller's own memory, so whole buffers come first. */
    for (unsigned trimmed = 0; trimmed <= BUNDLEGEN_TRIMMED; trimmed += BUNDLEGEN_TRIMMED) {
        for (size_t i = 0; i < function->buffer_count; i++) {
            const bundlegen_buffer *buffer = &parcel->buffers[i];
            unsigned kind = buffer->flags & (BUNDLEGEN_OUT | BUNDLEGEN_TRIMMED);
            if (buffer->bytes && kind == (BUNDLEGEN_OUT | trimmed))
                bundlegen_unpack_buffer(buffer);
        }
        if (trimmed || !function->trim)
            break;
        function->trim(parcel->frame, parcel->buffers);
        bundlegen_fence();
    }
    return SGX_SUCCESS;
}

#endif
