/* Lazy ecalls wait in their thread's queue, and cross with that thread's next request. */
#pragma once

#include "host/request.h"

/* What the stub of a lazy ecall calls. The result in `frame` is 0, and stays so if the call waits.
 */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_lazy_call(sgx_enclave_id_t eid,
                                                    const bundlegen_interface *interface,
                                                    const bundlegen_function *function,
                                                    void *frame);

/* Sends the waiting calls, and then `last` unless it is NULL, as one sequence. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED sgx_status_t
bundlegen_lazy_send(bundlegen_caller *caller, const bundlegen_request *last);
