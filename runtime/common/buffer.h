/* The checks on a described buffer, the same on every path. Needs a side's boundary.h. */
#ifndef BUNDLEGEN_BUFFER_H
#define BUNDLEGEN_BUFFER_H

#include "common/function.h"

/* Where a buffer must lie. Any smaller number is the room that it has in our own memory. */
#define BUNDLEGEN_IN_PEER SIZE_MAX
#define BUNDLEGEN_IN_SELF (SIZE_MAX - 1)

BUNDLEGEN_HOT void *bundlegen_pointer_of(const bundlegen_buffer *buffer)
{
    return (void *)(uintptr_t)bundlegen_get_word(buffer->slot);
}

BUNDLEGEN_HOT void bundlegen_point(const bundlegen_buffer *buffer, const void *target)
{
    bundlegen_put_word(buffer->slot, (uintptr_t)target);
}

/* Takes the pointer and the length from the holder, once, and checks them. The caller fences. */
BUNDLEGEN_HOT sgx_status_t bundlegen_locate(bundlegen_buffer *buffer, size_t room)
{
    void *origin = bundlegen_pointer_of(buffer);
    if (origin && buffer->flags & BUNDLEGEN_STRING && !buffer->size) {
        size_t limit = room == BUNDLEGEN_IN_SELF ? SIZE_MAX : room;
        buffer->size = room == BUNDLEGEN_IN_PEER
                           ? bundlegen_peer_string_size(origin, buffer->element)
                           : bundlegen_string_size(origin, buffer->element, limit);
        BUNDLEGEN_REQUIRE(buffer->size);
    }
    BUNDLEGEN_REQUIRE(!__builtin_mul_overflow(buffer->count, buffer->size, &buffer->bytes));
    if (!origin)
        buffer->bytes = 0;
    else if (room == BUNDLEGEN_IN_PEER)
        BUNDLEGEN_REQUIRE(bundlegen_peer_holds(origin, buffer->bytes));
    else if (room == BUNDLEGEN_IN_SELF)
        BUNDLEGEN_REQUIRE(bundlegen_self_holds(origin, buffer->bytes));
    else
        BUNDLEGEN_REQUIRE(buffer->bytes <= room);
    BUNDLEGEN_REQUIRE(buffer->element <= 1 || buffer->bytes % buffer->element == 0);
    buffer->origin = origin;
    buffer->copy = NULL;
    buffer->filled = buffer->bytes;
    buffer->member_count = 0;
    return SGX_SUCCESS;
}

BUNDLEGEN_HOT bundlegen_buffer *bundlegen_take_buffers(bundlegen_arena *arena,
                                                       const bundlegen_function *function)
{
    return bundlegen_take(arena, function->buffer_count * sizeof(bundlegen_buffer));
}

/* Describes and checks the buffers of a frame. Without `rooms`, all of them lie at `home`. */
BUNDLEGEN_HOT sgx_status_t bundlegen_locate_all(const bundlegen_function *function, void *frame,
                                                const size_t *rooms, size_t home,
                                                bundlegen_buffer *buffers)
{
    if (!buffers)
        return SGX_ERROR_OUT_OF_MEMORY;
    function->list(frame, buffers);
#pragma GCC unroll 2
    for (size_t i = 0; i < function->buffer_count; i++)
        BUNDLEGEN_TRY(bundlegen_locate(&buffers[i], rooms ? rooms[i] : home));
    bundlegen_fence();
    return SGX_SUCCESS;
}

/* Describes the members of the structs in `buffer->shadow`, into new memory. */
BUNDLEGEN_STATIC bundlegen_buffer *bundlegen_list_members(const bundlegen_buffer *buffer,
                                                          bundlegen_arena *arena)
{
    const bundlegen_record *record = buffer->record;
    size_t structs = buffer->bytes / record->size;
    bundlegen_buffer *members =
        bundlegen_take(arena, structs * record->member_count * sizeof *members);
    for (size_t i = 0; members && i < structs; i++)
        record->list(bundlegen_at(buffer->shadow, i * record->size),
                     &members[i * record->member_count]);
    return members;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_locate_members(bundlegen_buffer *buffer,
                                                       bundlegen_arena *arena, size_t home)
{
    buffer->members = bundlegen_list_members(buffer, arena);
    if (!buffer->members)
        return SGX_ERROR_OUT_OF_MEMORY;
    buffer->member_count = buffer->bytes / buffer->record->size * buffer->record->member_count;
    for (size_t i = 0; i < buffer->member_count; i++) {
        buffer->members[i].flags = buffer->flags & BUNDLEGEN_COPIED;
        BUNDLEGEN_TRY(bundlegen_locate(&buffer->members[i], home));
    }
    bundlegen_fence();
    return SGX_SUCCESS;
}

/* Sets how much of a member goes back, from its description after the call. It may not grow. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_shrink_member(bundlegen_buffer *member,
                                                      const bundlegen_buffer *after)
{
    BUNDLEGEN_REQUIRE(!__builtin_mul_overflow(after->count, after->size, &member->filled));
    if (!member->origin && !bundlegen_pointer_of(after))
        member->filled = 0;
    BUNDLEGEN_REQUIRE(member->filled <= member->bytes);
    return SGX_SUCCESS;
}

/* Ends the string in `text` within the buffer, and gives its size. */
BUNDLEGEN_STATIC size_t bundlegen_terminate(const bundlegen_buffer *buffer, void *text)
{
    memset(bundlegen_at(text, buffer->bytes - buffer->element), 0, buffer->element);
    return bundlegen_string_size(text, buffer->element, buffer->bytes);
}

#endif
