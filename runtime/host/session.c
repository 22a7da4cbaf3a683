#include "host/session.h"

#include "abi/cache_layout.h"
#include "host/pool/schedule.h"
#include "host/pool/workers.h"

#define BUNDLEGEN_PAGE 4096

BUNDLEGEN_INTERNAL bundlegen_session *bundlegen_session_find(sgx_enclave_id_t eid)
{
    bundlegen_session *session = bundlegen_process.sessions;
    while (session && session->eid != eid)
        session = session->next;
    return session;
}

static BUNDLEGEN_LOCKED void bundlegen_session_init_pool(bundlegen_session *session,
                                                         bundlegen_pool *pool, void *shared)
{
    pool->session = session;
    pool->channels.shared = shared;
    pool->tuned_at = bundlegen_system_now();
    pool->tune_at = pool->tuned_at + BUNDLEGEN_TUNING_PERIOD;
    for (size_t i = 0; i < BUNDLEGEN_MAX_WORKERS; i++)
        pool->workers[i].pool = pool;
}

BUNDLEGEN_INTERNAL bundlegen_session *bundlegen_session_create(sgx_enclave_id_t eid,
                                                               const bundlegen_interface *interface)
{
    size_t cache_count = interface->memoized.count;
    size_t channel_bytes =
        bundlegen_size_round_up(sizeof(bundlegen_channel_memory), BUNDLEGEN_PAGE);
    size_t ecalls_at = bundlegen_size_round_up(
        sizeof(bundlegen_session) + cache_count * sizeof(bundlegen_cache_use), BUNDLEGEN_PAGE);
    size_t ocalls_at = ecalls_at + (interface->ecalls.count ? channel_bytes : 0);
    size_t caches_at = ocalls_at + (interface->ocalls.count ? channel_bytes : 0);
    size_t bytes = caches_at + bundlegen_cache_layout_offset(interface, cache_count);
    bundlegen_session *session = bundlegen_system_map(bytes);
    if (!session)
        return NULL;
    session->eid = eid;
    session->interface = interface;
    session->caches = cache_count ? bundlegen_bytes_at(session, caches_at) : NULL;
    session->cache_count = cache_count;
    session->mapped_bytes = bytes;
    session->references = 1;
    session->is_ending = bundlegen_process.is_exiting;
    bundlegen_session_init_pool(session, &session->ecalls,
                                interface->ecalls.count ? bundlegen_bytes_at(session, ecalls_at)
                                                        : NULL);
    bundlegen_session_init_pool(session, &session->ocalls,
                                interface->ocalls.count ? bundlegen_bytes_at(session, ocalls_at)
                                                        : NULL);
    session->next = bundlegen_process.sessions;
    bundlegen_process.sessions = session;
    return session;
}

BUNDLEGEN_INTERNAL void bundlegen_session_release(bundlegen_session *session)
{
    if (--session->references == 0)
        bundlegen_system_unmap(session, session->mapped_bytes);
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
    session->references--; /* the list's */
}
