#include "host/session.h"

#include <stdlib.h>

#include "abi/cache_layout.h"
#include "host/pool/schedule.h"
#include "host/pool/workers.h"
#include "host/verify.h"

BUNDLEGEN_INTERNAL bundlegen_session *bundlegen_session_find(sgx_enclave_id_t eid)
{
    bundlegen_session *session = bundlegen_process.sessions;
    while (session && session->eid != eid)
        session = session->next;
    return session;
}

static BUNDLEGEN_LOCKED void bundlegen_session_init_pool(bundlegen_session *session,
                                                         bundlegen_pool *pool,
                                                         bundlegen_bool has_marks)
{
    pool->session = session;
    pool->tuned_at = bundlegen_system_now();
    pool->tune_at = pool->tuned_at + BUNDLEGEN_TUNING_PERIOD;
    for (size_t i = 0; i < BUNDLEGEN_MAX_WORKERS; i++)
        pool->workers[i].pool = pool;
    if (has_marks)
        bundlegen_channels_map(&pool->channels);
}

static BUNDLEGEN_LOCKED void bundlegen_session_map_shared(bundlegen_session *session,
                                                          const bundlegen_interface *interface)
{
    size_t count = interface->memoized.count;
    session->shared_bytes =
        sizeof(bundlegen_users) + bundlegen_cache_layout_offset(interface, count);
    session->users = bundlegen_system_map(session->shared_bytes, BUNDLEGEN_MAP_SHARED);
    if (!session->users || !count)
        return;
    session->caches = session->users + 1;
    session->cache_count = count;
    for (size_t i = 0; i < count; i++)
        session->ended_threads[i].cache =
            bundlegen_bytes_at(session->caches, bundlegen_cache_layout_offset(interface, i));
}

/* Whatever cannot be mapped is done without, and calls then take ordinary transitions. */
BUNDLEGEN_INTERNAL bundlegen_session *bundlegen_session_create(sgx_enclave_id_t eid,
                                                               const bundlegen_interface *interface)
{
    size_t size =
        sizeof(bundlegen_session) + interface->memoized.count * sizeof(bundlegen_cache_use);
    void *memory = NULL;
    if (bundlegen_libc_memalign(&memory, __alignof__(bundlegen_session), size) != 0)
        return NULL;
    bundlegen_session *session = memset(memory, 0, size);
    if (bundlegen_process.verify.is_on) {
        session->verify_states = bundlegen_verify_start(interface);
        if (!session->verify_states) {
            free(session);
            return NULL;
        }
    }
    session->eid = eid;
    session->hash = interface->hash;
    session->first_ecall = interface->first_ecall;
    session->references = 1;
    session->is_orphaned = 1;
    bundlegen_session_map_shared(session, interface);
    bundlegen_session_init_pool(session, &session->ecalls, interface->ecalls.count != 0);
    bundlegen_session_init_pool(session, &session->ocalls, interface->ocalls.count != 0);
    session->next = bundlegen_process.sessions;
    bundlegen_process.sessions = session;
    return session;
}

BUNDLEGEN_INTERNAL void bundlegen_session_release(bundlegen_session *session)
{
    if (--session->references)
        return;
    bundlegen_channels_unmap(&session->ecalls.channels);
    bundlegen_channels_unmap(&session->ocalls.channels);
    if (session->users)
        bundlegen_system_unmap(session->users, session->shared_bytes);
    free(session->verify_states);
    free(session);
}

/* It goes by ids, since the list may have changed. */
BUNDLEGEN_INTERNAL bundlegen_session *bundlegen_session_next(bundlegen_session *previous)
{
    sgx_enclave_id_t after = previous ? previous->eid : 0;
    if (previous)
        bundlegen_session_release(previous);
    bundlegen_session *found = NULL;
    for (bundlegen_session *session = bundlegen_process.sessions; session; session = session->next)
        if (session->eid > after && (!found || session->eid < found->eid))
            found = session;
    if (found)
        found->references++;
    return found;
}

BUNDLEGEN_INTERNAL void bundlegen_session_mark_dead(bundlegen_session *session, sgx_status_t status)
{
    if (!session->terminal_status)
        BUNDLEGEN_STORE(session->terminal_status, status);
    BUNDLEGEN_STORE(session->may_hit, 0);
    session->is_ending = 1;
    bundlegen_workers_retire(&session->ecalls);
    bundlegen_workers_retire(&session->ocalls);
}

BUNDLEGEN_INTERNAL void bundlegen_session_stop_workers(bundlegen_session *session)
{
    uint64_t deadline = bundlegen_system_now() + BUNDLEGEN_GRACE_TIME;
    session->is_ending = 1;
    bundlegen_workers_stop(&session->ecalls, deadline);
    bundlegen_workers_stop(&session->ocalls, deadline);
}

BUNDLEGEN_INTERNAL void bundlegen_session_close(bundlegen_session *session)
{
    bundlegen_session **link = &bundlegen_process.sessions;
    while (*link && *link != session)
        link = &(*link)->next;
    if (!*link)
        return;
    *link = session->next;
    bundlegen_session_mark_dead(session, SGX_ERROR_INVALID_ENCLAVE_ID);
    bundlegen_session_stop_workers(session);
    if (session->users)
        bundlegen_sharing_leave(session->users);
    session->references--; /* the list's */
}
