/* Sends one request to the enclave, exactly once: by a worker if it can, else by a transition. */
#pragma once

#include "host/caller.h"

typedef struct bundlegen_request {
    bundlegen_kind kind;
    const bundlegen_function *function; /* NULL for a graph */
    void *payload;                      /* the reply replaces its first words */
    size_t words;
    size_t answer_words;
    size_t bytes;             /* of its buffers, where they are known */
    bundlegen_bool is_direct; /* it must run on the calling thread */
} bundlegen_request;

BUNDLEGEN_INTERNAL_INLINE BUNDLEGEN_UNLOCKED sgx_status_t
bundlegen_request_send(bundlegen_caller *caller, const bundlegen_request *request);

/* Whether bundlegen_request_send would at once hand a small call to a worker. */
BUNDLEGEN_INTERNAL_INLINE bundlegen_bool
bundlegen_request_can_go_straight(const bundlegen_caller *caller);
/* Just that step, for where the above holds. It is short enough to stand in each stub. */
BUNDLEGEN_INTERNAL_INLINE BUNDLEGEN_UNLOCKED sgx_status_t
bundlegen_request_send_straight(bundlegen_caller *caller, const bundlegen_request *request);

/* As bundlegen_request_send, and tells a tracer if there is one. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED sgx_status_t
bundlegen_request_send_traced(bundlegen_caller *caller, const bundlegen_request *request,
                              bundlegen_trace_kind kind, const char *name);

/* These two are for a slot of the caller's own, which no worker watches. */
BUNDLEGEN_INLINE void bundlegen_request_write(bundlegen_slot *slot,
                                              const bundlegen_request *request)
{
    uint32_t id = request->function ? request->function->id : 0;
    bundlegen_slot_fill(slot, bundlegen_wire_header(0, request->kind, id), request->payload,
                        request->words);
}

BUNDLEGEN_INLINE void bundlegen_request_read_answer(bundlegen_slot *slot,
                                                    const bundlegen_request *request)
{
    if (!bundlegen_wire_is_reply(slot->header)) /* it failed on its way */
        slot->payload.answer = 0;
    bundlegen_port_read_words(request->payload, &slot->payload, request->answer_words);
}

/* For a call that had to stay on its thread. */
BUNDLEGEN_INLINE void bundlegen_request_count_direct(bundlegen_caller *caller)
{
    BUNDLEGEN_ADD(caller->session->ecalls.channels.meters[caller->channel].direct, 1);
    caller->last_path = BUNDLEGEN_TRACE_DIRECT;
}
