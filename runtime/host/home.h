/*
 * Brings the ocalls of an ecall that a worker runs to its home: the thread that made the ecall.
 *
 * The two threads take turns at the ecall's mailbox. So an ocall has its own thread's stack, locals
 * and signals, and an ecall nested in it enters on the worker's TCS, where allow() holds.
 */
#pragma once

#include "host/caller.h"

/* The home thread's side. */

/*
 * Runs the ocalls that come until the ecall has its reply, and gives that header. `seen` is the
 * last header that the thread has written, or one that it has yet to act on.
 */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED uint64_t bundlegen_home_serve(bundlegen_caller *caller,
                                                                    uint64_t seen);
/* From within a forwarded ocall: has the worker run the task, which makes an ecall. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED sgx_status_t bundlegen_home_nest(bundlegen_caller *caller,
                                                                       bundlegen_task task);
/* The thread is ending. If that is within an ocall, the worker ends there too. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED void bundlegen_home_abandon(bundlegen_caller *caller);

/* The worker's side. */

/* The slot of the ecall that this thread runs for another, or NULL. */
BUNDLEGEN_INLINE bundlegen_slot *bundlegen_home_slot(const bundlegen_caller *caller)
{
    return caller && caller->serving ? caller->serving->home : NULL;
}

/* Has the home thread run the task, which is an ocall. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED sgx_status_t bundlegen_home_forward(bundlegen_caller *caller,
                                                                          bundlegen_task task);
/* Waits until the home thread has finished the ocall that the slot holds. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED void bundlegen_home_await(bundlegen_caller *caller);
/* Has the home thread run its deferred ocalls, if there are any. Any other ocall does that too. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED void bundlegen_home_run_queue(bundlegen_caller *caller);
