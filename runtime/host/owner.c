#include "host/owner.h"

#include <errno.h>

#include "host/pool/wait.h"
#include "port/host_signals.h"
#include "transport/slot.h"

#define BUNDLEGEN_SIGPIPE 13

enum {
    BUNDLEGEN_CALL_NONE,
    BUNDLEGEN_CALL_RUNNING,
    BUNDLEGEN_CALL_INTERRUPTED, /* the worker must not go on to another call yet */
    BUNDLEGEN_CALL_CANCELLED,
    BUNDLEGEN_CALL_EXITED /* it has called pthread_exit */
};

static bundlegen_bool bundlegen_owner_change_call(bundlegen_thread *owner, int from, int to)
{
    /* Acquires the `worker` from bundlegen_owner_start_call. */
    return __atomic_compare_exchange_n(&owner->lent.call, &from, to, 0, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

static bundlegen_channel_info *bundlegen_owner_info(const bundlegen_thread *thread)
{
    return &thread->owned.pool->channels.shared->infos[thread->owned.channel];
}

/* Another thread may have taken the mailbox over. */
static bundlegen_bool bundlegen_owner_is_current(const bundlegen_thread *thread)
{
    const bundlegen_pool *pool = thread->owned.pool;
    return pool && BUNDLEGEN_LOAD(pool->channels.owners[thread->owned.channel]) == thread;
}

BUNDLEGEN_INTERNAL void bundlegen_owner_unregister(bundlegen_thread *thread)
{
    if (bundlegen_owner_is_current(thread)) {
        BUNDLEGEN_STORE(bundlegen_owner_info(thread)->owner_stack_size, 0);
        BUNDLEGEN_STORE(thread->owned.pool->channels.owners[thread->owned.channel], NULL);
    }
    thread->owned.pool = NULL;
}

BUNDLEGEN_INTERNAL void bundlegen_owner_register(bundlegen_thread *thread, bundlegen_pool *pool,
                                                 size_t channel, uint64_t host_stack)
{
    bundlegen_stack_range stack = thread->owned.stack;
    bundlegen_channel_info *info = &pool->channels.shared->infos[channel];
    if (!bundlegen_thread_widen_range(&stack, host_stack) && thread->owned.pool == pool &&
        thread->owned.channel == channel && bundlegen_owner_is_current(thread))
        return;
    bundlegen_lock_take();
    bundlegen_owner_unregister(thread);
    thread->owned = (bundlegen_owned_mailbox){pool, channel, stack};
    BUNDLEGEN_STORE(info->owner_stack_size, 0);
    BUNDLEGEN_STORE(info->owner_stack, stack.start);
    BUNDLEGEN_STORE(pool->channels.owners[channel], thread);
    bundlegen_lock_drop();
}

/* Reading the mask takes a system call. While no worker is there, it closes the mailbox instead.
 */
BUNDLEGEN_INTERNAL void bundlegen_owner_save(bundlegen_thread *thread)
{
    bundlegen_bool is_open =
        bundlegen_channel_has_worker(thread->owned.pool->channels.shared, thread->owned.channel);
    BUNDLEGEN_STORE(thread->lent.error_number, errno);
    if (is_open || bundlegen_process.verify.is_on)
        BUNDLEGEN_STORE(thread->lent.signal_mask, bundlegen_signals_get_mask());
    uint64_t size = 0;
    if (is_open && !bundlegen_process.verify.is_on)
        size = thread->owned.stack.size;
    if (BUNDLEGEN_LOAD(bundlegen_owner_info(thread)->owner_stack_size) == size)
        return;
    bundlegen_lock_take();
    if (bundlegen_owner_is_current(thread))
        BUNDLEGEN_STORE(bundlegen_owner_info(thread)->owner_stack_size, size);
    else
        thread->owned.pool = NULL;
    bundlegen_lock_drop();
}

static void bundlegen_owner_recall_mask(bundlegen_thread *thread)
{
    BUNDLEGEN_STORE(thread->lent.is_recalled, 1);
    /* Acquires the mask from bundlegen_owner_switch. A call runs only if we are in a handler. */
    for (unsigned round = 0; BUNDLEGEN_ACQUIRE(thread->lent.holders) &&
                             BUNDLEGEN_LOAD(thread->lent.call) != BUNDLEGEN_CALL_RUNNING;
         round++) {
        if (round < 200)
            bundlegen_port_pause();
        else if (round < 1000)
            bundlegen_system_yield();
        else
            bundlegen_system_sleep(100 * BUNDLEGEN_MICROSECOND);
    }
    BUNDLEGEN_STORE(thread->lent.is_recalled, 0);
}

BUNDLEGEN_INTERNAL void bundlegen_owner_restore(bundlegen_thread *thread)
{
    /* Acquires the mask from bundlegen_owner_switch. */
    if (BUNDLEGEN_ACQUIRE(thread->lent.holders))
        bundlegen_owner_recall_mask(thread);
    if (BUNDLEGEN_LOAD(thread->lent.has_new_mask)) {
        BUNDLEGEN_STORE(thread->lent.has_new_mask, 0);
        bundlegen_signals_set_mask(BUNDLEGEN_LOAD(thread->lent.signal_mask));
    }
    if (BUNDLEGEN_LOAD(thread->lent.has_sigpipe)) {
        BUNDLEGEN_STORE(thread->lent.has_sigpipe, 0);
        bundlegen_system_signal_thread(bundlegen_system_thread_id(), BUNDLEGEN_SIGPIPE);
    }
    errno = BUNDLEGEN_LOAD(thread->lent.error_number);
}

/* The handler runs here first, so that the interrupted call sees what it did. */
static BUNDLEGEN_UNLOCKED void
bundlegen_owner_pass_signal(bundlegen_thread *thread, const bundlegen_signal *taken, uint64_t mask)
{
    bundlegen_signal_effect effect = bundlegen_signals_effect(taken->number);
    bundlegen_bool runs_here = !effect || bundlegen_signals_find_unused(mask);
    if (runs_here)
        bundlegen_signals_deliver(taken, mask);
    if (!effect)
        return;
    bundlegen_lock_take();
    bundlegen_bool is_running =
        bundlegen_owner_change_call(thread, BUNDLEGEN_CALL_RUNNING, BUNDLEGEN_CALL_INTERRUPTED);
    if (is_running) {
        long worker = BUNDLEGEN_LOAD(thread->lent.worker)->thread.id;
        int unused = bundlegen_signals_find_unused(mask);
        if (!runs_here)
            bundlegen_system_signal_thread(worker, taken->number);
        else if (unused)
            bundlegen_signals_interrupt(worker, unused, effect);
        bundlegen_owner_change_call(thread, BUNDLEGEN_CALL_INTERRUPTED, BUNDLEGEN_CALL_RUNNING);
    }
    bundlegen_lock_drop();
    if (!is_running && !runs_here)
        bundlegen_signals_deliver(taken, mask);
}

static BUNDLEGEN_UNLOCKED void bundlegen_owner_cancel_call(bundlegen_thread *thread)
{
    /* The lock keeps the worker's thread from being joined meanwhile. */
    bundlegen_lock_take();
    if (bundlegen_owner_change_call(thread, BUNDLEGEN_CALL_RUNNING, BUNDLEGEN_CALL_CANCELLED))
        bundlegen_libc_cancel(BUNDLEGEN_LOAD(thread->lent.worker)->thread.handle);
    bundlegen_owner_unregister(thread);
    bundlegen_lock_drop();
}

/* A cancellation or a handler's longjmp is leaving the wait. The call must end before its frame. */
static BUNDLEGEN_UNLOCKED void bundlegen_owner_leave_wait(void *argument)
{
    bundlegen_thread *thread = argument;
    bundlegen_owner_cancel_call(thread);
    /* The call may never reach a cancellation point. */
    uint64_t deadline = bundlegen_system_now() + BUNDLEGEN_SECOND;
    BUNDLEGEN_STORE(thread->lent.is_recalled, 1);
    /* Acquires the call's writes from bundlegen_owner_switch. */
    while (BUNDLEGEN_ACQUIRE(thread->lent.holders) && bundlegen_system_now() < deadline)
        bundlegen_system_sleep(100 * BUNDLEGEN_MICROSECOND);
    BUNDLEGEN_STORE(thread->lent.is_recalled, 0);
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_owner_await(bundlegen_thread *thread,
                                                      bundlegen_pool *pool, bundlegen_slot *slot)
{
    uint64_t since = bundlegen_system_now();
    while (bundlegen_system_now() - since < BUNDLEGEN_SPIN_NS) {
        if (bundlegen_wire_is_reply(bundlegen_slot_header(slot)))
            return SGX_SUCCESS;
        bundlegen_wait_spin_once(pool);
    }
    uint64_t mask = bundlegen_signals_block(BUNDLEGEN_SIGNALS_FROM_OUTSIDE);
    sgx_status_t status = SGX_SUCCESS;
    bundlegen_libc_cleanup cleanup;
    bundlegen_libc_cleanup_push(&cleanup, bundlegen_owner_leave_wait, thread);
    while (!bundlegen_wire_is_reply(bundlegen_slot_header(slot)) && status == SGX_SUCCESS) {
        status = bundlegen_wait_check(pool);
        bundlegen_libc_test_cancel();
        if (BUNDLEGEN_LOAD(thread->lent.call) == BUNDLEGEN_CALL_EXITED)
            bundlegen_libc_exit_thread(NULL);
        bundlegen_signal taken = bundlegen_signals_take(BUNDLEGEN_SIGNALS_FROM_OUTSIDE & ~mask,
                                                        bundlegen_wait_sleep_time(pool, since));
        if (taken.number)
            bundlegen_owner_pass_signal(thread, &taken, mask);
    }
    bundlegen_libc_cleanup_pop(&cleanup, 0);
    bundlegen_signals_set_mask(mask);
    return bundlegen_wire_is_reply(bundlegen_slot_header(slot)) ? SGX_SUCCESS : status;
}

BUNDLEGEN_INTERNAL void bundlegen_owner_end(bundlegen_thread *thread)
{
    if (thread->acts_for) /* a worker, in the middle of a call */
        while (!bundlegen_owner_change_call(thread->acts_for, BUNDLEGEN_CALL_RUNNING,
                                            BUNDLEGEN_CALL_EXITED) &&
               BUNDLEGEN_LOAD(thread->acts_for->lent.call) == BUNDLEGEN_CALL_INTERRUPTED)
            bundlegen_system_yield();
    bundlegen_owner_cancel_call(thread);
    bundlegen_owner_recall_mask(thread);
}

/* A write has left it pending here if it was blocked. The next mask would let it through. */
static void bundlegen_owner_return_sigpipe(const bundlegen_thread *self, bundlegen_thread *owner)
{
    const uint64_t bit = BUNDLEGEN_SIGNAL_BIT(BUNDLEGEN_SIGPIPE);
    if ((self->borrowed_mask & bit || BUNDLEGEN_LOAD(owner->lent.error_number) == EPIPE) &&
        bundlegen_signals_take(bit, 0).number)
        BUNDLEGEN_STORE(owner->lent.has_sigpipe, 1);
}

BUNDLEGEN_INTERNAL void bundlegen_owner_switch(bundlegen_thread *self, bundlegen_thread *owner)
{
    bundlegen_thread *former = self->acts_for;
    if (former == owner)
        return;
    uint64_t next = BUNDLEGEN_SIGNALS_FROM_OUTSIDE;
    if (owner) {
        BUNDLEGEN_ADD(owner->lent.holders, 1);
        next = BUNDLEGEN_LOAD(owner->lent.signal_mask);
    }
    if (former)
        bundlegen_owner_return_sigpipe(self, former);
    uint64_t left = bundlegen_signals_set_mask(next);
    if (former && left != self->borrowed_mask) { /* a call has changed it */
        BUNDLEGEN_STORE(former->lent.signal_mask, left);
        BUNDLEGEN_STORE(former->lent.has_new_mask, 1);
    }
    /* Releases the mask to bundlegen_owner_restore. */
    if (former)
        __atomic_fetch_sub(&former->lent.holders, 1, __ATOMIC_RELEASE);
    self->acts_for = owner;
    self->borrowed_mask = next;
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_owner_start_call(bundlegen_thread *self,
                                                          bundlegen_thread *owner)
{
    if (!BUNDLEGEN_LIKELY(self->acts_for == owner))
        bundlegen_owner_switch(self, owner);
    if (!owner)
        return;
    BUNDLEGEN_STORE(owner->lent.worker, self->worker);
    /* Releases the `worker` to bundlegen_owner_change_call. */
    BUNDLEGEN_RELEASE(owner->lent.call, BUNDLEGEN_CALL_RUNNING);
    errno = BUNDLEGEN_LOAD(owner->lent.error_number);
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_owner_end_call(bundlegen_thread *self)
{
    bundlegen_thread *owner = self->acts_for;
    if (!owner)
        return;
    BUNDLEGEN_STORE(owner->lent.error_number, errno);
    while (!bundlegen_owner_change_call(owner, BUNDLEGEN_CALL_RUNNING, BUNDLEGEN_CALL_NONE)) {
        /* The request to cancel must not hit a call of another thread. */
        if (BUNDLEGEN_LOAD(owner->lent.call) == BUNDLEGEN_CALL_CANCELLED)
            bundlegen_libc_exit_thread(NULL);
        bundlegen_system_yield();
    }
}
