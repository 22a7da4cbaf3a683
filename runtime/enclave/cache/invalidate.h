/* Takes entries out of a cache, for `invalidates` and for NAME_invalidate. */
#pragma once

#include "marshal/cache_pattern.h"

/* Drops the entries that agree with the pattern. With no `fields`, that is all of them. */
BUNDLEGEN_INTERNAL void bundlegen_cache_invalidate_matching(const bundlegen_function *function,
                                                            const void *pattern, uint64_t fields);

/* The same for a frame that points to its buffers. If they are refused, all entries are dropped. */
BUNDLEGEN_INTERNAL void bundlegen_cache_invalidate_arguments(const bundlegen_function *function,
                                                             void *frame, uint64_t fields);
