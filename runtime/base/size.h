/* Arithmetic on sizes. Except in the checked functions, callers see to it that nothing overflows.
 */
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

/*
 * The checked functions compute the formulas of `size=` and `count=`. An operand or a result that
 * is negative, or no less than 2^63, gives SIZE_MAX. So does all that is computed from that, and no
 * buffer of that size passes validation.
 */
BUNDLEGEN_INLINE size_t bundlegen_size_checked(size_t a, size_t b, size_t result)
{
    return (a | b | result) >> 63 ? SIZE_MAX : result;
}

BUNDLEGEN_INLINE size_t bundlegen_size_checked_sum(size_t a, size_t b)
{
    return bundlegen_size_checked(a, b, a + b);
}

BUNDLEGEN_INLINE size_t bundlegen_size_checked_difference(size_t a, size_t b)
{
    return bundlegen_size_checked(a, b, a - b);
}

BUNDLEGEN_INLINE size_t bundlegen_size_checked_product(size_t a, size_t b)
{
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX
                                                  : bundlegen_size_checked(a, b, product);
}

BUNDLEGEN_INLINE size_t bundlegen_size_checked_quotient(size_t a, size_t b)
{
    return b ? bundlegen_size_checked(a, b, a / b) : SIZE_MAX;
}
