/*
 * Sends the marked ocalls of an ecall that a worker runs to its home: the thread that made the
 * ecall, and is waiting at its mailbox.
 */
#pragma once

#include "enclave/message.h"

/* One for each worker. It is not on the stack, since a worker may never return from an ocall. */
typedef struct {
    bundlegen_host_ptr slot;          /* checked: that of the running ecall's mailbox; or none */
    bundlegen_host_ptr queue_address; /* checked: the `queue` word of that mailbox */
    uint32_t number;                  /* of that ecall */
    uint64_t spin_pauses;
} __attribute__((aligned(BUNDLEGEN_CACHE_LINE))) bundlegen_home;

/* Gives this thread one that has no slot yet, or NULL if there are too many workers. */
BUNDLEGEN_INTERNAL bundlegen_home *bundlegen_home_register(uint64_t spin_pauses);
BUNDLEGEN_INTERNAL void bundlegen_home_unregister(const bundlegen_home *home);

/* NULL unless the calling thread is a worker that runs an ecall from a mailbox. */
BUNDLEGEN_INTERNAL_INLINE const bundlegen_home *bundlegen_home_find(void);

/* Has the home thread handle a BUNDLEGEN_REQUEST_CALL or BUNDLEGEN_REQUEST_BATCH. */
BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_home_send(const bundlegen_home *home,
                                                           const bundlegen_message *message);
