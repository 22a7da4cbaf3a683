/* Ordinary transitions into an enclave. */
#pragma once

#include "host/caller.h"

/* sgx_ecall or sgx_ecall_switchless. */
typedef sgx_status_t bundlegen_sdk_ecall(sgx_enclave_id_t eid, int index, const void *ocalls,
                                         void *frame);

/* Makes the ecall with this id in the SDK's table. If no TCS is free, it takes a worker's back. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED sgx_status_t bundlegen_transition_enter(
    bundlegen_caller *caller, bundlegen_sdk_ecall *ecall, uint32_t index, void *frame);

/* Carries a request in by the runtime's own ecall. Gives the status of the ecall or of the reply.
 */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED sgx_status_t
bundlegen_transition_request(bundlegen_caller *caller, bundlegen_slot *slot);

/* Wraps the SDK's pthread_create_ocall, which takes a TCS without any ecall of ours. */
BUNDLEGEN_INTERNAL int bundlegen_transition_create_thread(int (*create)(unsigned long long),
                                                          unsigned long long self);

#if BUNDLEGEN_HAS_MARKED_ECALLS
/* The bundlegen_direction of ecalls. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_transition_serve(bundlegen_pool *pool, size_t worker,
                                                           bundlegen_bool *is_idle);
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_transition_flush(bundlegen_pool *pool, size_t channel,
                                                           uint64_t *calls);
#endif
