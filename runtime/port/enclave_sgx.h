/* The services of Intel's SDK that only the enclave's side uses. */
#pragma once

#include "port/port.h"

/* sgx_ocall or sgx_ocall_switchless. */
typedef sgx_status_t bundlegen_sdk_ocall(unsigned int index, void *argument);

/* Memory on the calling thread's host stack, which the SDK has checked; or BUNDLEGEN_HOST_NULL. */
BUNDLEGEN_INTERNAL_INLINE bundlegen_host_ptr bundlegen_port_allocate_on_host_stack(size_t size);
/* Frees all that this ecall has allocated there. */
BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_free_host_stack(void);
BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_port_ocall(bundlegen_sdk_ocall *ocall,
                                                            unsigned index,
                                                            bundlegen_host_ptr argument);
BUNDLEGEN_INTERNAL_INLINE BUNDLEGEN_MUST_USE sgx_status_t bundlegen_port_random(void *to,
                                                                                size_t size);

/* Where the calling thread's host stack ends. It only tells threads apart, and is never followed.
 */
BUNDLEGEN_INTERNAL_INLINE uint64_t bundlegen_port_host_stack(void);
/* Differs between any two threads that are in the enclave. The runtime has no thread-locals. */
BUNDLEGEN_INTERNAL_INLINE uintptr_t bundlegen_port_thread(void);
/* Whether threads keep their TCSs. It may take a call that `leaves_trace`, and then one more. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_port_probe_tcs_policy(bundlegen_bool leaves_trace);
