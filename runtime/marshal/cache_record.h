/*
 * The record of one call, as a cache entry holds it. In whole words, it is: the frame, in which a
 * digest of each [in] buffer replaces its pointer; the length of each buffer; the [in] contents;
 * and for each [out] buffer the number of bytes filled, then those bytes.
 *
 * All but the result and the [out] part is the key. The functions that give a truth value give 0 if
 * the record would be too large. The frame's pointers must lead to our own memory.
 */
#pragma once

#include "abi/cache_layout.h"
#include "marshal/buffer.h"

typedef struct {
    bundlegen_word words[BUNDLEGEN_RECORD_WORDS] __attribute__((aligned(BUNDLEGEN_CACHE_LINE)));
    size_t count;
} bundlegen_cache_record;

/* What stands for an [in] buffer in a record's frame, and in an invalidation. */
BUNDLEGEN_INTERNAL uint64_t bundlegen_cache_record_digest(const bundlegen_buffer *buffer);

/* Starts a record with the frame alone. It goes field by field, so that its padding is zero. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_cache_record_frame(bundlegen_cache_record *record,
                                                               const bundlegen_function *function,
                                                               const void *frame,
                                                               const bundlegen_buffer *buffers);

/* Starts a record with the whole key. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_cache_record_key(bundlegen_cache_record *record,
                                                             const bundlegen_function *function,
                                                             const void *frame,
                                                             const bundlegen_buffer *buffers);

/* Completes a key with what the call gave. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_cache_record_value(bundlegen_cache_record *record,
                                                               const bundlegen_function *function,
                                                               const void *frame,
                                                               const bundlegen_buffer *buffers);

/* These two work on one output of a call, and give 0 to end the walk below. */
static inline __attribute__((unused)) bundlegen_bool bundlegen_cache_record_copy(void *output,
                                                                                 const void *cached,
                                                                                 size_t size)
{
    bundlegen_bytes_move(output, cached, size);
    return 1;
}

static inline __attribute__((unused)) bundlegen_bool
bundlegen_cache_record_equals(void *output, const void *cached, size_t size)
{
    return !size || memcmp(output, cached, size) == 0;
}

/* Visits the [out] buffers, and then the result. Gives 0 also if the record does not fit them. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_cache_record_walk(
    const bundlegen_cache_record *record, size_t key_words, const bundlegen_function *function,
    void *frame, const bundlegen_buffer *buffers,
    bundlegen_bool (*visit)(void *output, const void *cached, size_t size));
