/* Takes entries out of a cache, for `invalidates` and for NAME_invalidate. */
#pragma once

#include "abi/descriptor.h"

/* Whether equal values of this type have equal bytes: integers and pointers, but not arrays. */
#define BUNDLEGEN_IS_EXACT(type)                                                                   \
    (__builtin_classify_type(*(type *)0) <= 5 &&                                                   \
     __builtin_types_compatible_p(type, __typeof__((void)0, *(type *)0)))

/* The bit of a field that an invalidation compares. One that is not exact matches anything. */
#define BUNDLEGEN_COMPARE(field, is_exact) ((uint64_t)((is_exact) && (field) < 64) << (field) % 64)

/*
 * Drops the entries that agree with `pattern` in the fields whose bits are set; with none, all
 * entries. The pattern is a frame as a cache record has it, with digests in place of buffers.
 */
BUNDLEGEN_INTERNAL void bundlegen_cache_invalidate_matching(const bundlegen_function *function,
                                                            const void *pattern, uint64_t fields);

/* The same for a frame that points to its buffers. If they are refused, all entries are dropped. */
BUNDLEGEN_INTERNAL void bundlegen_cache_invalidate_arguments(const bundlegen_function *function,
                                                             void *frame, uint64_t fields);
