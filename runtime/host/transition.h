/* Ordinary transitions into an enclave. */
#ifndef BUNDLEGEN_TRANSITION_H
#define BUNDLEGEN_TRANSITION_H

#include "host/worker.h"

typedef sgx_status_t bundlegen_way_in(sgx_enclave_id_t eid, int index, const void *ocalls,
                                      void *frame);

BUNDLEGEN_INTERNAL BUNDLEGEN_COLD void bundlegen_note_failure(bundlegen_session *session,
                                                              sgx_status_t status)
{
    if (status == SGX_ERROR_ENCLAVE_CRASHED || status == SGX_ERROR_ENCLAVE_LOST ||
        status == SGX_ERROR_INVALID_ENCLAVE_ID || status == SGX_ERROR_STACK_OVERRUN) {
        bundlegen_lock_all();
        bundlegen_seal(session, status);
        bundlegen_unlock_all();
    }
}

/* Tracks nesting, and takes a TCS back from a worker if there is no other. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_transition(bundlegen_session *session,
                                                     bundlegen_way_in *enter, uint32_t index,
                                                     void *frame)
{
    /* From a host worker this would be a root call, which allow() does not bind. */
    const bundlegen_visit *outer = bundlegen_visit_to(session);
    if (outer && outer->is_host_worker)
        return SGX_ERROR_ECALL_NOT_ALLOWED;
    sgx_status_t status;
    uint64_t reaped;
    do {
        bundlegen_visit visit;
        reaped = BUNDLEGEN_ACQUIRE(session->ecalls.reaped);
        bundlegen_begin_visit(&visit, session);
        status = enter(session->eid, (int)index, session->interface->sdk_ocalls, frame);
        bundlegen_end_visit(&visit);
    } while (status == SGX_ERROR_OUT_OF_TCS && bundlegen_free_tcs(&session->ecalls, reaped));
    if (status != SGX_SUCCESS)
        bundlegen_note_failure(session, status);
    return status;
}

/* What came of the runtime's own ecall. Another enclave's function would leave no reply. */
BUNDLEGEN_INLINE sgx_status_t bundlegen_outcome(sgx_status_t status, const bundlegen_slot *slot)
{
    if (status == SGX_ERROR_INVALID_FUNCTION || (!status && !bundlegen_wire_is_reply(slot->header)))
        return BUNDLEGEN_ERROR_MISMATCH;
    return status ? status : bundlegen_wire_status(slot->header);
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_dispatch(bundlegen_session *session, bundlegen_slot *slot)
{
    return bundlegen_outcome(
        bundlegen_transition(session, sgx_ecall, session->interface->first_ecall, slot), slot);
}

/* A worker's spell inside. It takes no TCS from the others. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_stay_inside(bundlegen_pool *pool, size_t worker,
                                                      bundlegen_bool *is_idle)
{
    const bundlegen_interface *interface = pool->session->interface;
    bundlegen_slot slot = {bundlegen_wire_header(0, BUNDLEGEN_REQUEST_SERVE, 0),
                           {{(uintptr_t)pool->exchange, worker}}};
    bundlegen_visit visit;
    bundlegen_begin_visit(&visit, pool->session);
    sgx_status_t status =
        sgx_ecall(pool->session->eid, (int)interface->first_ecall, interface->sdk_ocalls, &slot);
    bundlegen_end_visit(&visit);
    *is_idle = slot.payload.words[0] == 1;
    return bundlegen_outcome(status, &slot);
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_flush_inside(bundlegen_pool *pool, size_t channel,
                                                       uint64_t *calls)
{
    bundlegen_slot slot = {bundlegen_wire_header(0, BUNDLEGEN_REQUEST_FLUSH, 0),
                           {{(uintptr_t)&pool->exchange->rings[channel % BUNDLEGEN_RINGS]}}};
    BUNDLEGEN_TRY(bundlegen_dispatch(pool->session, &slot));
    *calls = slot.payload.words[0];
    return SGX_SUCCESS;
}

/* For the SDK's pthread_create_ocall, which takes a TCS without an ecall of ours. */
BUNDLEGEN_INTERNAL int bundlegen_transition_create_thread(int (*create)(unsigned long long),
                                                          unsigned long long self)
{
    bundlegen_pool *pool = bundlegen_self.visit ? &bundlegen_self.visit->session->ecalls : NULL;
    uint64_t reaped;
    int status;
    do {
        reaped = pool ? BUNDLEGEN_ACQUIRE(pool->reaped) : 0;
        status = create(self);
    } while (pool && status == SGX_ERROR_OUT_OF_TCS && bundlegen_free_tcs(pool, reaped));
    return status;
}

#endif
