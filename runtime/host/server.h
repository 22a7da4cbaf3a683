/* The host's end of marked ocalls: on a worker, and by an ordinary ocall. */
#pragma once

#include "abi/descriptor.h"
#include "host/pool/pool.h"

/* The bridge of every marked ocall and of the runtime's own. It gets a bundlegen_ocall_message. */
BUNDLEGEN_INTERNAL sgx_status_t
bundlegen_server_handle_message(const bundlegen_interface *interface, void *argument);

/* The bundlegen_direction of ocalls. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_server_serve(bundlegen_pool *pool, size_t worker,
                                                       bundlegen_bool *is_idle);
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_server_flush(bundlegen_pool *pool, size_t channel,
                                                       uint64_t *calls);
