/* Gives the channels for ocalls to the enclave's threads, and picks the path of each ocall. */
#pragma once

#include "abi/descriptor.h"
#include "enclave/message.h"
#include "transport/mailbox.h"

/* A mailbox and its staging memory, which a thread holds for the length of one call or batch. */
typedef struct {
    bundlegen_host_ptr shared;
    size_t index; /* BUNDLEGEN_NO_CHANNEL until one is needed, or if none was free */
    bundlegen_host_ptr own_staging; /* from the host's heap */
    size_t bytes;                   /* of the buffers of a single call */
} bundlegen_ocall_channel;

/* Takes that channel, and gives whether it was free. */
BUNDLEGEN_INTERNAL_INLINE bundlegen_bool bundlegen_ocall_channel_try_take(size_t index);
BUNDLEGEN_INTERNAL_INLINE void bundlegen_ocall_channel_return(size_t index);

BUNDLEGEN_INTERNAL_INLINE bundlegen_ocall_channel bundlegen_ocall_channel_open(void);
BUNDLEGEN_INTERNAL_INLINE void bundlegen_ocall_channel_close(bundlegen_ocall_channel *channel);

/* Checked host memory of this size, or BUNDLEGEN_HOST_NULL. It lasts until it is freed or closed.
 */
BUNDLEGEN_INTERNAL_INLINE bundlegen_host_ptr
bundlegen_ocall_channel_staging(bundlegen_ocall_channel *channel, size_t bytes);
BUNDLEGEN_INTERNAL_INLINE void
bundlegen_ocall_channel_free_staging(bundlegen_ocall_channel *channel);

/* Has the host handle the message exactly once: at home, on a worker, or by an ordinary ocall. */
BUNDLEGEN_INTERNAL_INLINE sgx_status_t
bundlegen_ocall_channel_send(bundlegen_ocall_channel *channel, const bundlegen_function *function,
                             const bundlegen_message *message);
