/* Gives the channels for ocalls to the enclave's threads, one thread at a time. */
#pragma once

#include "abi/descriptor.h"
#include "enclave/message.h"
#include "transport/mailbox.h"

/* A mailbox and its staging memory, which a thread holds for the length of one call or batch. */
typedef struct {
    bundlegen_host_ptr shared;
    size_t index;                   /* BUNDLEGEN_NO_CHANNEL if none was free */
    bundlegen_host_ptr own_staging; /* from the host's heap */
} bundlegen_ocall_channel;

/* Takes that channel, if it is free. Gives the state that its last holder left, or NULL. */
BUNDLEGEN_INTERNAL_INLINE bundlegen_mailbox_sender *bundlegen_ocall_channel_try_take(size_t index);
/* Gives it back. Its last call had that number. */
BUNDLEGEN_INTERNAL void bundlegen_ocall_channel_return_ring(size_t index, uint64_t last_number);

BUNDLEGEN_INTERNAL_INLINE bundlegen_ocall_channel bundlegen_ocall_channel_open(void);
BUNDLEGEN_INTERNAL_INLINE void bundlegen_ocall_channel_close(bundlegen_ocall_channel *channel);

/* Checked host memory of this size, or BUNDLEGEN_HOST_NULL. It lasts until it is freed, or closed.
 */
BUNDLEGEN_INTERNAL_INLINE bundlegen_host_ptr
bundlegen_ocall_channel_staging(bundlegen_ocall_channel *channel, size_t bytes);
BUNDLEGEN_INTERNAL_INLINE void
bundlegen_ocall_channel_free_staging(bundlegen_ocall_channel *channel);

/* Has the host handle the message exactly once: by a worker if it can, else by an ordinary ocall.
 */
BUNDLEGEN_INTERNAL_INLINE sgx_status_t
bundlegen_ocall_channel_send(const bundlegen_ocall_channel *channel,
                             const bundlegen_function *function, const bundlegen_message *message);
