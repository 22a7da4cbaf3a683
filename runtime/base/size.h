/* Arithmetic on sizes. Callers see to it that nothing here overflows. */
#pragma once

#include "base/compiler.h"

BUNDLEGEN_INLINE size_t bundlegen_size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

BUNDLEGEN_INLINE size_t bundlegen_size_in_words(size_t bytes)
{
    return (bytes + 7) / 8;
}

/* `alignment` is a power of two. */
BUNDLEGEN_INLINE size_t bundlegen_size_round_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) & ~(alignment - 1);
}
