#include "host/transition.h"

#include "host/home.h"
#include "host/owner.h"
#include "host/pool/workers.h"

static BUNDLEGEN_UNLOCKED BUNDLEGEN_COLD void
bundlegen_transition_note_failure(bundlegen_session *session, sgx_status_t status)
{
    if (status == SGX_ERROR_ENCLAVE_CRASHED || status == SGX_ERROR_ENCLAVE_LOST ||
        status == SGX_ERROR_INVALID_ENCLAVE_ID || status == SGX_ERROR_STACK_OVERRUN) {
        bundlegen_lock_take();
        bundlegen_session_mark_dead(session, status);
        bundlegen_lock_drop();
    }
}

/* Its own frame lies just below that of its caller, however large that is. */
static __attribute__((noinline)) uintptr_t bundlegen_transition_stack_pointer(void)
{
    return (uintptr_t)__builtin_frame_address(0);
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_transition_try(bundlegen_caller *caller,
                                                       bundlegen_sdk_ecall *ecall, uint32_t index,
                                                       void *frame)
{
    bundlegen_nesting outer = bundlegen_caller_enter(caller, BUNDLEGEN_IN_ECALL);
    uintptr_t outer_stack = caller->ecall_stack;
    bundlegen_caller_set_ecall_stack(caller, bundlegen_transition_stack_pointer());
    bundlegen_owner_enter_enclave(caller->thread);
    sgx_status_t status = ecall(caller->eid, (int)index, caller->session->sdk_ocalls, frame);
    bundlegen_owner_leave_enclave(caller->thread);
    bundlegen_caller_set_ecall_stack(caller, outer_stack);
    bundlegen_caller_leave(caller, outer);
    /* A signal handler's refused call must not touch the queue of the one that it interrupts. */
    if (status != SGX_ERROR_ECALL_NOT_ALLOWED)
        bundlegen_caller_run_queue(caller, &caller->queue);
    return status;
}

typedef struct {
    bundlegen_sdk_ecall *ecall;
    uint32_t index;
    void *frame;
} bundlegen_nested_ecall;

/* On the worker, which is in the ocall. */
static sgx_status_t bundlegen_transition_enter_nested(void *argument)
{
    const bundlegen_nested_ecall *call = argument;
    return bundlegen_transition_enter(bundlegen_thread_find()->inside, call->ecall, call->index,
                                      call->frame);
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_transition_enter(bundlegen_caller *caller,
                                                           bundlegen_sdk_ecall *ecall,
                                                           uint32_t index, void *frame)
{
    /* The SDK would not see this as nested in an ocall, and so would not hold it to allow(). */
    if (caller->position == BUNDLEGEN_IN_POSTED_OCALL)
        return SGX_ERROR_ECALL_NOT_ALLOWED;
    if (caller->position == BUNDLEGEN_IN_FORWARDED_OCALL) {
        bundlegen_nested_ecall call = {ecall, index, frame};
        return bundlegen_home_nest(caller,
                                   (bundlegen_task){bundlegen_transition_enter_nested, &call});
    }
    bundlegen_pool *pool = &caller->session->ecalls;
    sgx_status_t status;
    uint64_t joined;
    do {
        /* Acquires the TCS of each worker that bundlegen_workers_join_ended has counted. */
        joined = BUNDLEGEN_ACQUIRE(pool->joined);
        status = bundlegen_transition_try(caller, ecall, index, frame);
    } while (status == SGX_ERROR_OUT_OF_TCS && bundlegen_workers_free_tcs(pool, joined));
    if (status != SGX_SUCCESS)
        bundlegen_transition_note_failure(caller->session, status);
    return status;
}

/* An enclave with another interface has no such ecall, or one that leaves no reply. */
BUNDLEGEN_INLINE sgx_status_t bundlegen_transition_outcome(sgx_status_t status,
                                                           const bundlegen_slot *slot)
{
    if (status == SGX_ERROR_INVALID_FUNCTION)
        return BUNDLEGEN_ERROR_MISMATCH;
    BUNDLEGEN_TRY(status);
    return bundlegen_wire_is_reply(slot->header) ? bundlegen_wire_status(slot->header)
                                                 : BUNDLEGEN_ERROR_MISMATCH;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_transition_request(bundlegen_caller *caller,
                                                             bundlegen_slot *slot)
{
    sgx_status_t status =
        bundlegen_transition_enter(caller, sgx_ecall, caller->session->first_ecall, slot);
    return bundlegen_transition_outcome(status, slot);
}

BUNDLEGEN_INTERNAL int bundlegen_transition_create_thread(int (*create)(unsigned long long),
                                                          unsigned long long self)
{
    const bundlegen_thread *thread = bundlegen_thread_find();
    if (!thread || !thread->inside)
        return create(self);
    bundlegen_pool *pool = &thread->inside->session->ecalls;
    uint64_t joined;
    int status;
    do {
        /* Acquires the TCS of each worker that bundlegen_workers_join_ended has counted. */
        joined = BUNDLEGEN_ACQUIRE(pool->joined);
        status = create(self);
    } while (status == SGX_ERROR_OUT_OF_TCS && bundlegen_workers_free_tcs(pool, joined));
    return status;
}

#if BUNDLEGEN_HAS_MARKED_ECALLS
/* It tries only once, since a worker takes no TCS from the others. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_transition_serve(bundlegen_pool *pool, size_t worker,
                                                           bundlegen_bool *is_idle)
{
    bundlegen_caller *caller = bundlegen_caller_get(pool->session);
    if (!caller)
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_slot slot = {.header = bundlegen_wire_header(0, BUNDLEGEN_REQUEST_SERVE, 0),
                           .payload.serve = {.channels = pool->channels.shared, .worker = worker}};
    *is_idle = 1;
    if (!bundlegen_sharing_admit_worker(pool->session->users))
        return SGX_SUCCESS;
    caller->serving = &slot.payload.serve;
    sgx_status_t status =
        bundlegen_transition_try(caller, sgx_ecall, pool->session->first_ecall, &slot);
    caller->serving = NULL;
    bundlegen_sharing_note_exit(pool->session->users);
    *is_idle = slot.payload.answer == 1;
    return bundlegen_transition_outcome(status, &slot);
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_transition_flush(bundlegen_pool *pool, size_t channel,
                                                           uint64_t *calls)
{
    bundlegen_caller *caller = bundlegen_caller_get(pool->session);
    if (!caller)
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_slot slot = {.header = bundlegen_wire_header(0, BUNDLEGEN_REQUEST_FLUSH, 0),
                           .payload.flush.ring = bundlegen_channels_ring(&pool->channels, channel)};
    BUNDLEGEN_TRY(bundlegen_transition_request(caller, &slot));
    *calls = slot.payload.answer;
    return SGX_SUCCESS;
}
#endif
