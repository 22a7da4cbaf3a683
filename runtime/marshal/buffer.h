/*
 * A buffer is the memory behind one copied pointer. Generated code describes each buffer as the EDL
 * declares it, and bundlegen_buffer_validate checks it. Every path of every call goes through that
 * one function before it touches a buffer.
 */
#pragma once

#include "base/size.h"
#include "marshal/arena.h"
#include "port/port.h"

/* Where a buffer must lie. */
typedef enum {
    BUNDLEGEN_IN_HOST,       /* outside the enclave: the argument of an ecall */
    BUNDLEGEN_IN_OWN_MEMORY, /* anywhere on our side: the argument of an ocall */
    BUNDLEGEN_IN_SLICE       /* in a known object of ours: an argument within a bundle or a graph */
} bundlegen_region;

typedef struct {
    bundlegen_region region;
    size_t capacity; /* the bytes from the pointer to the end of a slice; otherwise SIZE_MAX */
} bundlegen_bounds;

/* What the EDL says of a buffer, with the values of this call. */
typedef struct {
    const void *pointer; /* the member of the private frame, or struct, that points to it */
    unsigned flags;
    size_t count;
    size_t size;         /* its length is count * size. Of a string, 0 if nobody has measured it. */
    size_t element_size; /* its length must be a multiple of this */
    const bundlegen_deep_struct *deep; /* or NULL */
} bundlegen_buffer_declaration;

struct bundlegen_buffer {
    bundlegen_buffer_declaration declared;

    /* Validation sets the rest. */
    size_t bytes;               /* 0 if the pointer is NULL */
    size_t filled;              /* how many of them go back to the caller */
    void *origin;               /* the caller's memory, if that is ours; otherwise NULL */
    bundlegen_host_ptr in_host; /* the caller's memory if it is the host's, or our staged copy */
    void *copy;                 /* the callee's private copy */
    void *structs; /* of deep structs: the private copy in which their pointers are exchanged */
    bundlegen_buffer *members;
    size_t member_count;
};

BUNDLEGEN_INLINE void bundlegen_buffer_describe(bundlegen_buffer *buffer,
                                                bundlegen_buffer_declaration declared)
{
    buffer->declared = declared;
}

/* What the frame or the struct points to now. */
BUNDLEGEN_INLINE uint64_t bundlegen_buffer_get_address(const bundlegen_buffer *buffer)
{
    return bundlegen_bytes_get_word(buffer->declared.pointer);
}

/* The same, where that is known to be our own memory. */
BUNDLEGEN_INLINE void *bundlegen_buffer_get_pointer(const bundlegen_buffer *buffer)
{
    return (void *)(uintptr_t)bundlegen_buffer_get_address(buffer);
}

BUNDLEGEN_INLINE void bundlegen_buffer_set_address(const bundlegen_buffer *buffer, uint64_t address)
{
    bundlegen_bytes_put_word(bundlegen_bytes_at(buffer->declared.pointer, 0), address);
}

/* The pointer that the caller gave. */
BUNDLEGEN_INLINE uint64_t bundlegen_buffer_given_address(const bundlegen_buffer *buffer)
{
    return buffer->origin ? (uintptr_t)buffer->origin : bundlegen_port_address(buffer->in_host);
}

/* Room for the buffers of one call, or NULL. */
BUNDLEGEN_INLINE bundlegen_buffer *bundlegen_buffer_allocate(bundlegen_arena *arena,
                                                             const bundlegen_function *function)
{
    return bundlegen_arena_allocate(arena, function->buffer_count * sizeof(bundlegen_buffer));
}

/*
 * Checks a described buffer: its length does not overflow, is a whole number of elements, and lies
 * within `bounds`. A NULL pointer passes, with no bytes. Fence before the buffer is touched.
 */
BUNDLEGEN_INTERNAL_INLINE BUNDLEGEN_MUST_USE sgx_status_t
bundlegen_buffer_validate(bundlegen_buffer *buffer, bundlegen_bounds bounds);

/*
 * Describes and validates all buffers of a private frame, and fences. They all lie in one region,
 * which is no slice. `buffers` may be a failed allocation.
 */
BUNDLEGEN_INTERNAL_INLINE BUNDLEGEN_MUST_USE sgx_status_t
bundlegen_buffer_validate_all(const bundlegen_function *function, void *frame,
                              bundlegen_region region, bundlegen_buffer *buffers);

/* The same with bounds for each buffer. Slices whose sizes are all constants need no fence. */
BUNDLEGEN_INTERNAL_INLINE BUNDLEGEN_MUST_USE sgx_status_t
bundlegen_buffer_validate_each(const bundlegen_function *function, void *frame,
                               const bundlegen_bounds *bounds, bundlegen_buffer *buffers);

/* For `length=`: lets only so many units go back. A negative length is none, and an excess all. */
BUNDLEGEN_INTERNAL_INLINE void bundlegen_buffer_set_length(bundlegen_buffer *buffer,
                                                           __int128_t length, size_t unit);

/* Ends the string in `text`, a private copy of the buffer, within it. Gives the string's size. */
BUNDLEGEN_INTERNAL size_t bundlegen_buffer_terminate(const bundlegen_buffer *buffer, void *text);
