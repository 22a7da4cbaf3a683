/* What every part of the runtime uses. */
#ifndef BUNDLEGEN_BASE_H
#define BUNDLEGEN_BASE_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "include/bundlegen.h"

/* An interface seldom needs all of the runtime. */
#define BUNDLEGEN_STATIC static __attribute__((unused))
#define BUNDLEGEN_HOT static inline __attribute__((unused, always_inline))
#define BUNDLEGEN_COLD static __attribute__((unused, noinline, cold))
#define BUNDLEGEN_LIKELY(condition) __builtin_expect(!!(condition), 1)

#define BUNDLEGEN_LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define BUNDLEGEN_STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define BUNDLEGEN_ACQUIRE(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define BUNDLEGEN_RELEASE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define BUNDLEGEN_ADD(place, amount) __atomic_fetch_add(&(place), amount, __ATOMIC_RELAXED)
/* For a counter that has one writer at a time. */
#define BUNDLEGEN_COUNT(place) BUNDLEGEN_STORE(place, BUNDLEGEN_LOAD(place) + 1)

/* A check on what the other side gave. `make mutants` removes each in turn. */
#define BUNDLEGEN_REQUIRE(condition)                                                               \
    do {                                                                                           \
        if (!BUNDLEGEN_LIKELY(condition))                                                          \
            return SGX_ERROR_INVALID_PARAMETER;                                                    \
    } while (0)

/* The same, where failure has another result. */
#define BUNDLEGEN_SOUND(condition) BUNDLEGEN_LIKELY(condition)

#define BUNDLEGEN_TRY(step)                                                                        \
    do {                                                                                           \
        sgx_status_t bundlegen_failure = (step);                                                   \
        if (!BUNDLEGEN_LIKELY(bundlegen_failure == SGX_SUCCESS))                                   \
            return bundlegen_failure;                                                              \
    } while (0)

#define BUNDLEGEN_LINE 64
/* Two lines, because CPUs fetch them in pairs. */
#define BUNDLEGEN_APART __attribute__((aligned(2 * BUNDLEGEN_LINE)))

/* <stdbool.h> would break users who define their own `bool`. */
typedef _Bool bundlegen_bool;
typedef uint64_t bundlegen_word __attribute__((may_alias));

BUNDLEGEN_HOT size_t bundlegen_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

BUNDLEGEN_HOT size_t bundlegen_words_in(size_t bytes)
{
    return (bytes + 7) / 8;
}

BUNDLEGEN_HOT size_t bundlegen_round_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) & ~(alignment - 1);
}

BUNDLEGEN_HOT void *bundlegen_at(const void *base, size_t offset)
{
    return (void *)((uintptr_t)base + offset);
}

/* Its lowest `count` bytes are ones. */
BUNDLEGEN_HOT uint64_t bundlegen_low_bytes(size_t count)
{
    return count < 8 ? ((uint64_t)1 << 8 * count) - 1 : UINT64_MAX;
}

BUNDLEGEN_HOT uint64_t bundlegen_get_word(const void *from)
{
    uint64_t word;
    __builtin_memcpy(&word, from, sizeof word);
    return word;
}

/* For a frame just filled: one wide load would have to wait for two narrow stores to retire. */
BUNDLEGEN_HOT uint64_t bundlegen_get_halves(const void *from)
{
    uint32_t low, high;
    __builtin_memcpy(&low, from, 4);
    __builtin_memcpy(&high, bundlegen_at(from, 4), 4);
    __asm__("" : "+r"(high)); /* or the compiler joins the loads again */
    return (uint64_t)high << 32 | low;
}

BUNDLEGEN_HOT void bundlegen_put_word(void *to, uint64_t word)
{
    __builtin_memcpy(to, &word, sizeof word);
}

/* memmove, with no call for the sizes of scalars. */
BUNDLEGEN_HOT void bundlegen_move(void *to, const void *from, size_t size)
{
    if (size == 4)
        __builtin_memmove(to, from, 4);
    else if (size == 8)
        __builtin_memmove(to, from, 8);
    else if (size)
        memmove(to, from, size);
}

BUNDLEGEN_HOT void bundlegen_pause(void)
{
    __builtin_ia32_pause();
}

/* Spreads bits for hash tables and digests of layouts. It is no defence against an adversary. */
BUNDLEGEN_HOT uint64_t bundlegen_mix(uint64_t state, uint64_t word)
{
    __uint128_t product = (__uint128_t)(state ^ word ^ 0x2d358dccaa6c78a5U) * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* The bytes of a string with its terminator, or 0 if `room` holds none. */
BUNDLEGEN_STATIC size_t bundlegen_string_size(const void *text, size_t width, size_t room)
{
    const wchar_t terminator = 0;
    if (width == 1 && room == SIZE_MAX)
        return strlen(text) + 1;
    if (width == 1) {
        const char *end = memchr(text, 0, room);
        return end ? (size_t)(end - (const char *)text) + 1 : 0;
    }
    for (size_t size = 0; room - size >= width; size += width)
        if (__builtin_memcmp(bundlegen_at(text, size), &terminator, sizeof terminator) == 0)
            return size + width;
    return 0;
}

#endif
