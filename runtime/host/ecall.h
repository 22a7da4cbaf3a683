/* What the stubs of single ecalls call. */
#pragma once

#include "host/transition.h"

/* An unmarked ecall, in an interface that has marks. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ecall_send_unmarked(sgx_enclave_id_t eid,
                                                              const bundlegen_interface *interface,
                                                              bundlegen_sdk_ecall *ecall,
                                                              uint32_t index, void *frame);

#if BUNDLEGEN_HAS_MARKED_ECALLS
/* A marked ecall or a bundle. The result's last word may overwrite arguments in the frame. */
BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_ecall_send(sgx_enclave_id_t eid,
                                                            const bundlegen_interface *interface,
                                                            const bundlegen_function *function,
                                                            void *frame);

/* The same, as BUNDLEGEN_REQUEST_CALL or BUNDLEGEN_REQUEST_CALL_AND_CACHE. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ecall_send_frame(bundlegen_caller *caller,
                                                           bundlegen_kind kind,
                                                           const bundlegen_function *function,
                                                           void *frame);
#endif
