/*
 * The caller's half of a call, where the callee cannot use the caller's memory: for ocalls, and for
 * streams. Buffers are packed into staging memory of the host's, and unpacked from it afterwards.
 */
#pragma once

#include "base/size.h"
#include "marshal/buffer.h"

typedef struct {
    const bundlegen_function *function;
    void *frame;               /* private */
    bundlegen_buffer *buffers; /* NULL if the function has none */
    size_t bytes;              /* of staging memory that the buffers need */
} bundlegen_outgoing_call;

/* What a frame or a buffer of this size takes up in staging memory. */
BUNDLEGEN_INLINE size_t bundlegen_caller_staged_size(size_t bytes)
{
    return bundlegen_size_round_up(bytes, BUNDLEGEN_ALIGNMENT);
}

/* Sets `*call` up. Its buffers must lie in our own memory. `call->bytes` stays below 2^62. */
BUNDLEGEN_INTERNAL_INLINE BUNDLEGEN_MUST_USE sgx_status_t
bundlegen_caller_measure(bundlegen_outgoing_call *call, const bundlegen_function *function,
                         void *frame, bundlegen_arena *arena);

/* Copies inputs to `staging`, which has `call->bytes`, and zeroes outputs. The frame then points
 * there. */
BUNDLEGEN_INTERNAL_INLINE void bundlegen_caller_pack(const bundlegen_outgoing_call *call,
                                                     bundlegen_host_ptr staging);

/* Copies the outputs from staging to the caller's memory. The result is in the frame already. */
BUNDLEGEN_INTERNAL BUNDLEGEN_MUST_USE sgx_status_t
bundlegen_caller_unpack(const bundlegen_outgoing_call *call, bundlegen_arena *arena);

/* Reads the result from `staged_frame`, unless that is none. Then unpacks, and sets errno. */
BUNDLEGEN_INTERNAL_INLINE BUNDLEGEN_MUST_USE sgx_status_t bundlegen_caller_take_reply(
    const bundlegen_outgoing_call *call, bundlegen_arena *arena, bundlegen_host_ptr staged_frame);
