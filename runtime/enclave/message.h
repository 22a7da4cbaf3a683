/* The runtime's ordinary ocalls, each of which carries a bundlegen_ocall_message. */
#pragma once

#include "abi/descriptor.h"
#include "abi/wire.h"

/* A request to the host, in private memory. */
typedef struct {
    bundlegen_kind kind;
    uint32_t subject;
    const void *payload;
    size_t words;
    void *answer; /* gets the first words of the reply, which may be anything */
    size_t answer_words;
} bundlegen_message;

/* Leaves by the ocall that has this id in the SDK's table, so that its allow() list holds. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_message_send(const bundlegen_message *message,
                                                       unsigned sdk_id, size_t channel);

/* One of the runtime's own requests, with a payload of `size` bytes. `answer` may be NULL. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_message_request(bundlegen_kind kind, size_t channel,
                                                          const void *payload, size_t size,
                                                          uint64_t *answer);

/* Gives BUNDLEGEN_GO_AHEAD at once, unless the host is checking marks. */
BUNDLEGEN_INTERNAL_INLINE bundlegen_advice
bundlegen_message_consult(const bundlegen_function *function, bundlegen_question question);
