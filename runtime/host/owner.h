/*
 * Lets a host worker run a marked ocall as the calling thread would: with its errno and its signal
 * mask, interrupted by its signals, and cancelled with it. That thread is the mailbox's owner.
 *
 * Changing masks takes system calls, so a worker keeps the owner's mask from one call to the next.
 * It gives the mask back before the owner runs any of the user's host code.
 */
#pragma once

#include "host/pool/pool.h"
#include "host/thread.h"

/* The owner's side. */

/* Makes the thread the owner of the mailbox that the enclave holds for it now. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED void bundlegen_owner_register(bundlegen_thread *thread,
                                                                    bundlegen_pool *pool,
                                                                    size_t channel,
                                                                    uint64_t host_stack);
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED void bundlegen_owner_unregister(bundlegen_thread *thread);

BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED void bundlegen_owner_save(bundlegen_thread *thread);
BUNDLEGEN_INTERNAL void bundlegen_owner_restore(bundlegen_thread *thread);

/* Whenever the thread goes from the user's host code into an enclave. */
BUNDLEGEN_INLINE BUNDLEGEN_UNLOCKED void bundlegen_owner_enter_enclave(bundlegen_thread *thread)
{
    if (thread->owned.pool)
        bundlegen_owner_save(thread);
}

/* Whenever it comes from an enclave to the user's host code. */
BUNDLEGEN_INLINE void bundlegen_owner_leave_enclave(bundlegen_thread *thread)
{
    if (thread->owned.pool)
        bundlegen_owner_restore(thread);
}

/* Waits for a call that a worker has claimed. It fails only if no reply can come any more. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED sgx_status_t bundlegen_owner_await(bundlegen_thread *thread,
                                                                         bundlegen_pool *pool,
                                                                         bundlegen_slot *slot);
/* The thread is ending. If that is in the middle of a call, its worker or owner ends too. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED void bundlegen_owner_end(bundlegen_thread *thread);

/* The worker's side. `self` is its own thread, and `owner` may be NULL. */

BUNDLEGEN_INTERNAL_INLINE void bundlegen_owner_start_call(bundlegen_thread *self,
                                                          bundlegen_thread *owner);
BUNDLEGEN_INTERNAL_INLINE void bundlegen_owner_end_call(bundlegen_thread *self);
/* Gives back the mask that it has, if any, and takes that of `owner`. */
BUNDLEGEN_INTERNAL void bundlegen_owner_switch(bundlegen_thread *self, bundlegen_thread *owner);
