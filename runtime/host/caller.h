/* A caller is one thread's handle on one enclave. Only that thread changes it. */
#pragma once

#include "host/session.h"
#include "host/thread.h"
#include "transport/mailbox.h"

/* Where a thread stands towards one enclave. */
typedef enum {
    BUNDLEGEN_OUTSIDE,
    BUNDLEGEN_IN_ECALL,           /* so whatever it calls now is nested in an ocall */
    BUNDLEGEN_IN_FORWARDED_OCALL, /* the same, but a worker has the TCS */
    BUNDLEGEN_IN_POSTED_OCALL     /* one that came through a channel, and so allows no ecall */
} bundlegen_position;

/* The lazy ecalls that a thread has yet to send. See host/lazy.h. */
typedef struct {
    size_t count;
    uint64_t invalidated_caches;        /* those of all of them, as in bundlegen_function */
    bundlegen_bool is_busy;             /* they are being added to or sent */
    bundlegen_bool is_closed;           /* the process is exiting */
    struct bundlegen_lazy_queue *queue; /* NULL until it is needed */
} bundlegen_waiting_calls;

typedef struct bundlegen_caller {
    sgx_enclave_id_t eid;
    const bundlegen_interface *connected_to; /* atomic: NULL until its next call may go ahead */
    bundlegen_session *session;
    bundlegen_thread *thread;
    bundlegen_position position;
    bundlegen_bool is_sending;              /* a signal handler's call must keep off the mailbox */
    bundlegen_bool is_waiting;              /* for a worker that has claimed its call */
    bundlegen_bool has_lost_worker;         /* by a fork during that wait */
    const bundlegen_serve_request *serving; /* while it is a worker in the enclave */
    size_t channel;                         /* its mailbox, or BUNDLEGEN_NO_CHANNEL */
    bundlegen_mailbox_sender sender;
    bundlegen_trace_path last_path;
    bundlegen_waiting_calls lazy;
    bundlegen_own_queue queue;      /* for the ecalls that it runs itself */
    bundlegen_own_queue home_queue; /* for those that workers run */
    bundlegen_queue_row *queue_row; /* by which the enclave finds the first; or NULL */
    bundlegen_stack_range queue_stack;
    uintptr_t ecall_stack; /* the stack pointer as it made the ecall that it is in, or 0 */
    size_t ecall_depth;    /* how far below that the enclave finds the host's stack */
    struct bundlegen_caller *next_in_thread;
    struct bundlegen_caller *next_in_session BUNDLEGEN_GUARDED;
    bundlegen_cache_use caches[]; /* others may read the counts, atomically */
} bundlegen_caller;

/*
 * What bundlegen_caller_leave restores. Nothing points to it, so an exception or a longjmp out of
 * an ocall leaves nothing dangling. The thread then stays in that ocall, as it does for the SDK.
 */
typedef struct {
    bundlegen_position position;
    bundlegen_caller *inside;
} bundlegen_nesting;

BUNDLEGEN_INLINE bundlegen_nesting bundlegen_caller_enter(bundlegen_caller *caller,
                                                          bundlegen_position position)
{
    bundlegen_nesting outer = {caller->position, caller->thread->inside};
    caller->position = position;
    caller->thread->inside = caller;
    return outer;
}

BUNDLEGEN_INLINE void bundlegen_caller_leave(bundlegen_caller *caller, bundlegen_nesting outer)
{
    caller->position = outer.position;
    caller->thread->inside = outer.inside;
}

/* Opens its queue to the ecall that is made from there, and to no other. With 0, closes it. */
BUNDLEGEN_INLINE void bundlegen_caller_set_ecall_stack(bundlegen_caller *caller, uintptr_t stack)
{
    uintptr_t lowest = stack - caller->ecall_depth - BUNDLEGEN_QUEUE_STACK_BYTES / 2;
    caller->ecall_stack = stack;
    if (caller->queue_row)
        BUNDLEGEN_STORE(caller->queue_row->ecall_stack, stack ? lowest : 0);
}

/* Runs the deferred ocalls in one of its queues, if there are any. */
BUNDLEGEN_INLINE void bundlegen_caller_run_queue(bundlegen_caller *caller, bundlegen_own_queue *own)
{
    if (own->queue && BUNDLEGEN_LOAD(own->queue->used))
        caller->session->run_queue(caller, own);
}

/* Whether its next request must take lazy ecalls along. */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_caller_has_lazy(const bundlegen_caller *caller)
{
    return caller->lazy.count && !caller->lazy.is_busy && caller->position == BUNDLEGEN_OUTSIDE;
}

/* Sends its lazy ecalls, if there are any, where no request follows that could take them along. */
BUNDLEGEN_INLINE BUNDLEGEN_UNLOCKED sgx_status_t
bundlegen_caller_send_lazy(bundlegen_caller *caller)
{
    if (!caller || !bundlegen_caller_has_lazy(caller) || !BUNDLEGEN_LOAD(caller->connected_to))
        return SGX_SUCCESS;
    return caller->session->send_lazy(caller, NULL);
}

/* The calling thread's handle on a session, or NULL if it has none. */
BUNDLEGEN_INLINE bundlegen_caller *bundlegen_caller_find(const bundlegen_session *session)
{
    const bundlegen_thread *thread = bundlegen_thread_find();
    bundlegen_caller *caller = thread ? thread->callers : NULL;
    while (caller && caller->session != session)
        caller = caller->next_in_thread;
    return caller;
}

/* Whether the calling thread is in an ocall of this enclave. */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_caller_is_nested(const bundlegen_session *session)
{
    const bundlegen_caller *caller = bundlegen_caller_find(session);
    return caller && caller->position != BUNDLEGEN_OUTSIDE;
}

/* As bundlegen_caller_find, but it makes one if need be. NULL without memory. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED bundlegen_caller *
bundlegen_caller_get(bundlegen_session *session);

/* Frees a handle of the calling thread, or of one that is gone. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED void bundlegen_caller_free(bundlegen_caller *caller);
/* Frees the calling thread's handles on enclaves that are destroyed. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED void bundlegen_caller_free_closed(void);
