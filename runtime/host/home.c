#include "host/home.h"

#include "host/pool/wait.h"

BUNDLEGEN_INLINE bundlegen_slot *bundlegen_home_own_slot(const bundlegen_caller *caller)
{
    return &caller->session->ecalls.channels.shared->mailboxes[caller->channel].slot;
}

/* Writes the next header of the slot's call, and gives it. `task` may be NULL. */
BUNDLEGEN_INLINE uint64_t bundlegen_home_post(bundlegen_slot *slot, bundlegen_kind kind,
                                              uint32_t subject, const bundlegen_task *task)
{
    uint64_t header =
        bundlegen_wire_header(bundlegen_wire_number(bundlegen_slot_header(slot)), kind, subject);
    bundlegen_slot_fill(slot, header, task, task ? sizeof *task / 8 : 0);
    return header;
}

static sgx_status_t bundlegen_home_run_task(bundlegen_caller *caller, bundlegen_slot *slot)
{
    bundlegen_task task = slot->payload.task;
    bundlegen_nesting outer = bundlegen_caller_enter(caller, BUNDLEGEN_IN_FORWARDED_OCALL);
    sgx_status_t status = task.run(task.argument);
    bundlegen_caller_leave(caller, outer);
    return status;
}

BUNDLEGEN_INTERNAL uint64_t bundlegen_home_serve(bundlegen_caller *caller, uint64_t seen)
{
    bundlegen_session *session = caller->session;
    bundlegen_slot *slot = bundlegen_home_own_slot(caller);
    for (;;) {
        sgx_status_t status;
        switch (bundlegen_wire_kind(seen)) {
        case BUNDLEGEN_REPLY:
            return seen;
        case BUNDLEGEN_HOME_CALL:
        case BUNDLEGEN_HOME_BATCH:
            bundlegen_caller_run_queue(caller, &caller->home_queue);
            status = session->run_at_home(caller, slot, seen);
            break;
        case BUNDLEGEN_HOME_FORWARD:
            bundlegen_caller_run_queue(caller, &caller->home_queue);
            status = bundlegen_home_run_task(caller, slot);
            break;
        default:
            seen = bundlegen_wait_for_turn(&session->ecalls, slot, seen);
            continue;
        }
        /* A child that the ocall has forked has no worker to return to. */
        if (caller->has_lost_worker) {
            slot->payload.answer = 0;
            return bundlegen_wire_header(0, BUNDLEGEN_REPLY, SGX_ERROR_ENCLAVE_LOST);
        }
        seen = bundlegen_home_post(slot, BUNDLEGEN_HOME_RETURN, status, NULL);
    }
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_home_nest(bundlegen_caller *caller, bundlegen_task task)
{
    if (caller->has_lost_worker)
        return SGX_ERROR_ENCLAVE_LOST;
    bundlegen_slot *slot = bundlegen_home_own_slot(caller);
    /* A signal handler that calls meanwhile must keep off the mailbox. */
    bundlegen_nesting outer = bundlegen_caller_enter(caller, BUNDLEGEN_IN_ECALL);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    uint64_t reply =
        bundlegen_home_serve(caller, bundlegen_home_post(slot, BUNDLEGEN_HOME_NESTED, 0, &task));
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    bundlegen_caller_leave(caller, outer);
    return bundlegen_wire_status(reply);
}

BUNDLEGEN_INTERNAL void bundlegen_home_abandon(bundlegen_caller *caller)
{
    if (!caller->is_waiting || caller->has_lost_worker)
        return;
    bundlegen_slot *slot = bundlegen_home_own_slot(caller);
    uint64_t seen = bundlegen_slot_header(slot);
    bundlegen_bool is_in_ocall = caller->position == BUNDLEGEN_IN_FORWARDED_OCALL;
    /* The next owner of the mailbox must find it at rest. */
    while (is_in_ocall || !bundlegen_wire_is_reply(seen)) {
        unsigned kind = bundlegen_wire_kind(seen);
        if (is_in_ocall || kind == BUNDLEGEN_HOME_CALL || kind == BUNDLEGEN_HOME_BATCH ||
            kind == BUNDLEGEN_HOME_FORWARD)
            seen = bundlegen_home_post(slot, BUNDLEGEN_HOME_ABANDON, 0, NULL);
        is_in_ocall = 0;
        seen = bundlegen_wait_for_turn(&caller->session->ecalls, slot, seen);
    }
}

/* It never gives up, since the ocall's arguments lie on this thread's stack. */
static BUNDLEGEN_UNLOCKED uint64_t bundlegen_home_await_turn(bundlegen_caller *caller,
                                                             bundlegen_slot *slot, uint64_t written)
{
    bundlegen_pool *pool = &caller->session->ecalls;
    uint64_t seen = bundlegen_slot_spin_while(slot, written,
                                              BUNDLEGEN_LOAD(pool->channels.shared->claim_pauses));
    if (BUNDLEGEN_LIKELY(seen != written))
        return seen;
    bundlegen_worker *worker = caller->thread->worker;
    uint64_t since = bundlegen_system_now();
    BUNDLEGEN_STORE(worker->awaited, slot);
    while ((seen = bundlegen_slot_header(slot)) == written)
        bundlegen_wait_back_off(pool, since);
    BUNDLEGEN_STORE(worker->awaited, NULL);
    return seen;
}

static BUNDLEGEN_UNLOCKED sgx_status_t bundlegen_home_follow(bundlegen_caller *caller,
                                                             bundlegen_slot *slot, uint64_t seen)
{
    for (;;) {
        switch (bundlegen_wire_kind(seen)) {
        case BUNDLEGEN_HOME_RETURN:
            return bundlegen_wire_status(seen);
        case BUNDLEGEN_HOME_NESTED: {
            bundlegen_task task = slot->payload.task;
            sgx_status_t status = task.run(task.argument);
            /* A lost enclave may have left an ocall running at home, which has the next turn. */
            unsigned last = bundlegen_wire_kind(bundlegen_slot_header(slot));
            if (last == BUNDLEGEN_HOME_CALL || last == BUNDLEGEN_HOME_BATCH)
                bundlegen_home_await(caller);
            bundlegen_home_run_queue(caller);
            seen = bundlegen_home_post(slot, BUNDLEGEN_REPLY, status, NULL);
            break;
        }
        case BUNDLEGEN_HOME_ABANDON:
            /* The rest of the ecall must not run, as it would not have on its own thread. */
            bundlegen_home_post(slot, BUNDLEGEN_REPLY, SGX_ERROR_UNEXPECTED, NULL);
            bundlegen_libc_exit_thread(NULL);
        default:
            seen = bundlegen_home_await_turn(caller, slot, seen);
        }
    }
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_home_forward(bundlegen_caller *caller,
                                                       bundlegen_task task)
{
    bundlegen_slot *slot = bundlegen_home_slot(caller);
    return bundlegen_home_follow(caller, slot,
                                 bundlegen_home_post(slot, BUNDLEGEN_HOME_FORWARD, 0, &task));
}

BUNDLEGEN_INTERNAL void bundlegen_home_await(bundlegen_caller *caller)
{
    bundlegen_slot *slot = bundlegen_home_slot(caller);
    bundlegen_home_follow(caller, slot, bundlegen_slot_header(slot));
}

static sgx_status_t bundlegen_home_do_nothing(void *unused)
{
    (void)unused;
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL void bundlegen_home_run_queue(bundlegen_caller *caller)
{
    const bundlegen_channels *channels = &caller->session->ecalls.channels;
    size_t channel = bundlegen_channels_find_mailbox(channels, bundlegen_home_slot(caller));
    bundlegen_queue *queue =
        bundlegen_port_host_ptr(BUNDLEGEN_LOAD(channels->shared->infos[channel].queue));
    if (queue && BUNDLEGEN_LOAD(queue->used))
        bundlegen_home_forward(caller, (bundlegen_task){bundlegen_home_do_nothing, NULL});
}
