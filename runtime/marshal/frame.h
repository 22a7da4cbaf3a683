/* A function's frame: its result, then errno, then its parameters. */
#pragma once

#include <errno.h>

#include "marshal/arena.h"

/* The errno of an ocall bundle in which nothing has set one. */
#define BUNDLEGEN_NO_ERRNO INT32_MIN

/* If the value is a long double, zeroes its last six bytes, which hold what the stack held. */
#define BUNDLEGEN_CLEAR_PADDING(value)                                                             \
    __builtin_memset(bundlegen_bytes_at(&(value), 10), 0,                                          \
                     __builtin_types_compatible_p(__typeof__(value), long double) ? 6 : 0)

/* A frame may hold any type, so it is aligned to a cache line. NULL if there is no memory. */
BUNDLEGEN_INLINE void *bundlegen_frame_allocate(bundlegen_arena *arena,
                                                const bundlegen_function *function)
{
    return bundlegen_arena_allocate_aligned(arena, function->frame_size, BUNDLEGEN_CACHE_LINE);
}

/* BUNDLEGEN_NO_ERRNO if the function has no `propagate_errno`. */
BUNDLEGEN_INLINE int bundlegen_frame_errno(const bundlegen_function *function, const void *frame)
{
    int number = BUNDLEGEN_NO_ERRNO;
    if (function->errno_end)
        __builtin_memcpy(&number, bundlegen_bytes_at(frame, function->errno_end - sizeof number),
                         sizeof number);
    return number;
}

/* Makes a frame's errno that of the calling thread. */
BUNDLEGEN_INLINE void bundlegen_frame_adopt_errno(int number)
{
    if (number != BUNDLEGEN_NO_ERRNO)
        errno = number;
}
