/*
 * Deferred ocalls. Each is copied to its thread's queue in host memory, and the host runs the queue
 * before that thread's next ocall and before its ecall returns.
 */
#pragma once

#include "abi/descriptor.h"

/* As bundlegen_ocall_send, to which it falls back if the thread has no queue with room. */
BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_defer_send(const bundlegen_function *function,
                                                            void *frame);

/* Whether the calling thread has calls in its queue, which no other thread's work may overtake. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_defer_is_pending(void);
