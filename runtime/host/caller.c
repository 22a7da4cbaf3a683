#include "host/caller.h"

#include <errno.h>
#include <stdlib.h>

#include "host/owner.h"

static BUNDLEGEN_LOCKED bundlegen_caller *bundlegen_caller_create(bundlegen_session *session)
{
    bundlegen_thread *thread = bundlegen_thread_get();
    /* The padding keeps other threads' data off its cache lines. */
    size_t size = sizeof(bundlegen_caller) + session->cache_count * sizeof(bundlegen_cache_use) +
                  (size_t)2 * BUNDLEGEN_CACHE_LINE;
    bundlegen_caller *caller = thread ? calloc(1, size) : NULL;
    if (!caller)
        return NULL;
    caller->eid = session->eid;
    caller->session = session;
    caller->thread = thread;
    caller->channel = BUNDLEGEN_NO_CHANNEL;
    for (size_t i = 0; i < session->cache_count; i++)
        caller->caches[i].cache = session->ended_threads[i].cache;
    caller->next_in_session = session->callers;
    session->callers = caller;
    session->references++;
    caller->next_in_thread = thread->callers;
    thread->callers = caller;
    return caller;
}

BUNDLEGEN_INTERNAL bundlegen_caller *bundlegen_caller_get(bundlegen_session *session)
{
    bundlegen_caller *caller = bundlegen_caller_find(session);
    if (BUNDLEGEN_LIKELY(caller))
        return caller;
    int saved_errno = errno;
    bundlegen_lock_take();
    caller = bundlegen_caller_create(session);
    bundlegen_lock_drop();
    errno = saved_errno;
    return caller;
}

static BUNDLEGEN_LOCKED void bundlegen_caller_free_queues(bundlegen_caller *caller)
{
    if (caller->queue_row) {
        bundlegen_caller_set_ecall_stack(caller, 0);
        BUNDLEGEN_STORE(caller->queue_row->stack_size, 0);
        BUNDLEGEN_STORE(caller->queue_row->stack, 0);
        BUNDLEGEN_STORE(caller->queue_row->queue, 0);
    }
    if (caller->queue.queue)
        bundlegen_system_unmap(caller->queue.queue, sizeof(bundlegen_queue));
    if (caller->home_queue.queue) {
        BUNDLEGEN_STORE(caller->session->ecalls.channels.shared->infos[caller->channel].queue, 0);
        bundlegen_system_unmap(caller->home_queue.queue, sizeof(bundlegen_queue));
    }
}

BUNDLEGEN_INTERNAL void bundlegen_caller_free(bundlegen_caller *caller)
{
    bundlegen_session *session = caller->session;
    bundlegen_caller **link = &caller->thread->callers;
    while (*link != caller)
        link = &(*link)->next_in_thread;
    *link = caller->next_in_thread;
    for (link = &session->callers; *link != caller;)
        link = &(*link)->next_in_session;
    *link = caller->next_in_session;

    for (size_t i = 0; i < session->cache_count; i++) {
        session->ended_threads[i].hits += caller->caches[i].hits;
        session->ended_threads[i].misses += caller->caches[i].misses;
        session->ended_threads[i].stale += caller->caches[i].stale;
    }
    if (caller->thread->owned.pool == &session->ocalls)
        bundlegen_owner_unregister(caller->thread);
    if (caller->serving) /* its thread has ended within an ocall */
        bundlegen_sharing_note_exit(session->users);
    bundlegen_caller_free_queues(caller);
    bundlegen_channels_return(&session->ecalls.channels, caller->channel);
    bundlegen_session_release(session);
    free(caller->lazy.queue);
    free(caller);
}

BUNDLEGEN_INTERNAL void bundlegen_caller_free_closed(void)
{
    bundlegen_thread *thread = bundlegen_thread_find();
    if (!thread || thread->inside)
        return;
    for (bundlegen_caller *caller = thread->callers, *next; caller; caller = next) {
        next = caller->next_in_thread;
        if (!caller->is_sending && bundlegen_session_find(caller->eid) != caller->session)
            bundlegen_caller_free(caller);
    }
}
