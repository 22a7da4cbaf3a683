/*
 * Keeps large calls from workers, since moving their buffers to another CPU can cost more than a
 * transition. The limit follows from how long a cache line takes to come from that CPU.
 */
#pragma once

#include "host/pool/pool.h"
#include "marshal/buffer.h"

/* The bytes of a call's buffers, less those that have one of the flags in `ignored`. */
BUNDLEGEN_INTERNAL size_t bundlegen_sizes_measure(const bundlegen_function *function, void *frame,
                                                  unsigned ignored);

/* For a call of more than BUNDLEGEN_SMALL_CALL_BYTES. It also renews the enclave's limit. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_sizes_is_too_large(bundlegen_pool *pool, size_t bytes);

/* After such a call has met a worker. `line` lies in the other thread's cache. */
BUNDLEGEN_INTERNAL void bundlegen_sizes_time_transfer(bundlegen_pool *pool, bundlegen_word *line);

/* Counts a call that was too large. It is no reason to want a worker. */
BUNDLEGEN_INLINE void bundlegen_sizes_count_fallback(bundlegen_pool *pool)
{
    BUNDLEGEN_ADD(pool->channels.meters[BUNDLEGEN_NO_CHANNEL].fallback, 1);
}
