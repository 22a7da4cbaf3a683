/* Reads and writes of our own memory, at any alignment. Host memory is the port's business. */
#pragma once

#include <string.h>

#include "base/compiler.h"

BUNDLEGEN_INLINE void *bundlegen_bytes_at(const void *base, size_t offset)
{
    return (void *)((uintptr_t)base + offset);
}

/* A word whose lowest `count` bytes are ones. */
BUNDLEGEN_INLINE uint64_t bundlegen_bytes_low_mask(size_t count)
{
    return count < 8 ? ((uint64_t)1 << 8 * count) - 1 : UINT64_MAX;
}

BUNDLEGEN_INLINE uint64_t bundlegen_bytes_get_word(const void *from)
{
    uint64_t word;
    __builtin_memcpy(&word, from, sizeof word);
    return word;
}

/* The same, for a frame just filled: one wide load would wait for two narrow stores to retire. */
BUNDLEGEN_INLINE uint64_t bundlegen_bytes_get_halves(const void *from)
{
    uint32_t low, high;
    __builtin_memcpy(&low, from, 4);
    __builtin_memcpy(&high, bundlegen_bytes_at(from, 4), 4);
    __asm__("" : "+r"(high)); /* or the compiler joins the loads again */
    return (uint64_t)high << 32 | low;
}

BUNDLEGEN_INLINE void bundlegen_bytes_put_word(void *to, uint64_t word)
{
    __builtin_memcpy(to, &word, sizeof word);
}

/* memmove, with no call for the sizes of scalars. With no size, the pointers may be NULL. */
BUNDLEGEN_INLINE void bundlegen_bytes_move(void *to, const void *from, size_t size)
{
    if (size == 4)
        __builtin_memmove(to, from, 4);
    else if (size == 8)
        __builtin_memmove(to, from, 8);
    else if (size)
        memmove(to, from, size);
}

/* Spreads bits for hash tables and digests of layouts. It is no defence against an adversary. */
BUNDLEGEN_INLINE uint64_t bundlegen_bytes_mix(uint64_t state, uint64_t word)
{
    __uint128_t product = (__uint128_t)(state ^ word ^ 0x2d358dccaa6c78a5U) * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/*
 * The bytes of a string with its terminator, or 0 if there is none within `capacity` bytes.
 * `width` is that of one character.
 */
static inline __attribute__((unused)) size_t bundlegen_bytes_string_size(const void *text,
                                                                         size_t width,
                                                                         size_t capacity)
{
    const wchar_t terminator = 0;
    if (width == 1 && capacity == SIZE_MAX)
        return strlen(text) + 1;
    if (width == 1) {
        const char *end = memchr(text, 0, capacity);
        return end ? (size_t)(end - (const char *)text) + 1 : 0;
    }
    for (size_t size = 0; capacity - size >= width; size += width)
        if (__builtin_memcmp(bundlegen_bytes_at(text, size), &terminator, sizeof terminator) == 0)
            return size + width;
    return 0;
}
