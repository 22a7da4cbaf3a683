/*
 * Patterns, which say what an invalidation drops. A pattern is a frame as a cache record has it,
 * with digests in place of buffers. `fields` has a bit for each field that must agree with it.
 */
#pragma once

#include "marshal/cache_record.h"

/* Whether equal values of this type have equal bytes: integers and pointers, but not arrays. */
#define BUNDLEGEN_IS_EXACT(type)                                                                   \
    (__builtin_classify_type(*(type *)0) <= 5 &&                                                   \
     __builtin_types_compatible_p(type, __typeof__((void)0, *(type *)0)))

/* The bit of a field that an invalidation compares. One that is not exact matches anything. */
#define BUNDLEGEN_COMPARE(field, is_exact) ((uint64_t)((is_exact) && (field) < 64) << (field) % 64)

/* Whether all entries that agree have the pattern's hash. */
BUNDLEGEN_INTERNAL_INLINE bundlegen_bool
bundlegen_cache_pattern_is_whole_key(const bundlegen_function *function, uint64_t fields);

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_cache_pattern_agrees(const bundlegen_function *function,
                                                                 const void *record,
                                                                 const void *pattern,
                                                                 uint64_t fields);

/* From a frame that points to its buffers. Gives 0 if they are refused, or if it is too large. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_cache_pattern_from_arguments(
    bundlegen_cache_record *pattern, const bundlegen_function *function, void *frame);
