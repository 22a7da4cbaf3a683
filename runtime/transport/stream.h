/*
 * The caller's end of a ring. Inputs are staged when a call is submitted. Outputs are delivered
 * only within the owner's own calls of the API, so nothing writes the user's memory behind its
 * back.
 */
#pragma once

#include "abi/wire.h"
#include "marshal/caller.h"

/* A call that has been submitted and not yet delivered. */
typedef struct {
    bundlegen_outgoing_call call; /* without a frame if it has no buffers and fits the slot */
    void *result;
    bundlegen_future *future;
    bundlegen_host_ptr staged_frame; /* if it does not fit the slot */
    bundlegen_host_ptr own_staging;  /* if it does not fit the channel's */
} bundlegen_submission;

struct bundlegen_stream {
    bundlegen_host_ptr shared; /* without it there is no ring, and each call runs at once */
    bundlegen_host_ptr ring;
    size_t channel;
    uint64_t submitted; /* the numbers of the last such calls */
    uint64_t delivered;
    size_t staged_bytes;                 /* in use since it was last empty */
    sgx_status_t first_failure;          /* since the last drain */
    sgx_status_t terminal_status;        /* once set, no call will run any more */
    bundlegen_bool has_requested_worker; /* and got none */
    bundlegen_arena_mark empty;
    bundlegen_arena arena;
    bundlegen_submission submissions[BUNDLEGEN_RING_SLOTS];
};

/* `last_number` is that of the last call that the channel's ring has carried. */
BUNDLEGEN_INTERNAL void bundlegen_stream_init(bundlegen_stream *stream, bundlegen_host_ptr shared,
                                              size_t channel, uint64_t last_number);

/*
 * For calls that another process has submitted: delivers those that were answered before a fork, if
 * this process `has_replies` from then. The others fail with SGX_ERROR_ENCLAVE_LOST.
 */
BUNDLEGEN_INTERNAL void bundlegen_stream_deliver_or_lose(bundlegen_stream *stream,
                                                         bundlegen_bool has_replies);

/* Behind NAME_async. A call that is refused has not run, and its future has the same status. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_stream_submit(bundlegen_stream *stream,
                                                        bundlegen_future *future, void *result,
                                                        const bundlegen_function *function,
                                                        void *frame);
