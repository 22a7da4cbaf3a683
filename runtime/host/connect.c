#include "host/connect.h"

#include <errno.h>

#include "host/handshake.h"
#include "host/lifetime.h"
#include "host/transition.h"
#if BUNDLEGEN_HAS_MARKED_OCALLS
#include "host/server.h"
#endif
#if BUNDLEGEN_HAS_DEFERRED_OCALLS
#include "host/queue.h"
#endif
#if BUNDLEGEN_HAS_LAZY_ECALLS
#include "host/lazy.h"
#endif

/* Finds destroys that passed the runtime by. One may still be going on, so it takes two looks. */
static BUNDLEGEN_RELOCKS void bundlegen_connect_close_destroyed(void)
{
    BUNDLEGEN_FOR_EACH_SESSION (session) {
        sgx_target_info_t unused;
        bundlegen_lock_drop();
        sgx_status_t status = sgx_get_target_info(session->eid, &unused);
        bundlegen_lock_take();
        if (status == SGX_ERROR_INVALID_ENCLAVE_ID && session->seems_destroyed)
            bundlegen_session_close(session);
        session->seems_destroyed = status == SGX_ERROR_INVALID_ENCLAVE_ID;
    }
}

/* Has the session use this generated file's code. */
static BUNDLEGEN_LOCKED void bundlegen_connect_adopt(bundlegen_session *session,
                                                     const bundlegen_interface *interface)
{
    session->is_orphaned = 0;
    session->is_ending = !bundlegen_lifetime_watch_file(interface) || session->terminal_status;
    if (session->interface == interface) /* other threads may be reading the rest */
        return;
    session->interface = interface;
    session->sdk_ocalls = interface->sdk_ocalls;
#if BUNDLEGEN_HAS_MARKED_ECALLS
    session->ecalls.direction =
        (bundlegen_direction){bundlegen_transition_serve, bundlegen_transition_flush};
#endif
#if BUNDLEGEN_HAS_MARKED_OCALLS
    session->ocalls.direction =
        (bundlegen_direction){bundlegen_server_serve, bundlegen_server_flush};
    session->run_at_home = bundlegen_server_run_at_home;
#endif
#if BUNDLEGEN_HAS_DEFERRED_OCALLS
    session->run_queue = bundlegen_queue_run;
#endif
#if BUNDLEGEN_HAS_LAZY_ECALLS
    session->send_lazy = bundlegen_lazy_send;
#endif
}

static BUNDLEGEN_RELOCKS bundlegen_session *
bundlegen_connect_get_session(sgx_enclave_id_t eid, const bundlegen_interface *interface)
{
    if (!bundlegen_session_find(eid))
        bundlegen_connect_close_destroyed();
    bundlegen_caller_free_closed();
    bundlegen_session *session = bundlegen_session_find(eid);
    if (!session && interface)
        session = bundlegen_session_create(eid, interface);
    if (session && interface && session->is_orphaned && session->hash == interface->hash)
        bundlegen_connect_adopt(session, interface);
    return session;
}

/* The handle comes first, since the handshake runs global constructors, whose ocalls may call back.
 */
static BUNDLEGEN_RELOCKS sgx_status_t bundlegen_connect_join(bundlegen_session *session,
                                                             const bundlegen_interface *interface)
{
    if (interface && session->hash != interface->hash)
        return BUNDLEGEN_ERROR_MISMATCH;
    bundlegen_lock_drop();
    bundlegen_caller *caller = bundlegen_caller_get(session);
    bundlegen_lock_take();
    if (!caller)
        return SGX_ERROR_OUT_OF_MEMORY;
    caller->lazy.is_closed = session->is_ending;
    bundlegen_bool is_nested = caller->position != BUNDLEGEN_OUTSIDE;
    sgx_status_t status = is_nested ? SGX_SUCCESS : bundlegen_handshake_ensure(caller);
    if (status == SGX_SUCCESS && session->handshake == BUNDLEGEN_CONNECTED)
        BUNDLEGEN_STORE(caller->connected_to, interface);
    if (status == SGX_ERROR_INVALID_ENCLAVE_ID || status == BUNDLEGEN_ERROR_MISMATCH) {
        bundlegen_caller_free(caller);
        bundlegen_session_close(session);
    }
    return status;
}

/* Most programs print no more than the status, or abort. */
static void bundlegen_connect_explain_mismatch(void)
{
    static bundlegen_bool has_explained;
    if (!__atomic_exchange_n(&has_explained, 1, __ATOMIC_RELAXED))
        bundlegen_system_warn("the host and the enclave were not built from the same interface",
                              " (EDL, headers and version of bundlegen)",
                              "; rebuild both from clean, as by `make clean && make`");
}

static BUNDLEGEN_UNLOCKED sgx_status_t bundlegen_connect_first(sgx_enclave_id_t eid,
                                                               const bundlegen_interface *interface)
{
    sgx_status_t status = interface ? SGX_ERROR_OUT_OF_MEMORY : SGX_ERROR_INVALID_STATE;
    bundlegen_lifetime_start();
    bundlegen_lock_take();
    bundlegen_session *session = bundlegen_connect_get_session(eid, interface);
    if (session) {
        session->references++;
        status = bundlegen_connect_join(session, interface);
        bundlegen_session_release(session);
    }
    bundlegen_lock_drop();
    if (status == BUNDLEGEN_ERROR_MISMATCH)
        bundlegen_connect_explain_mismatch();
    return status;
}

/* Makes the thread's handle on this enclave its first, and gives it; or NULL. */
static bundlegen_caller *bundlegen_connect_move_to_front(sgx_enclave_id_t eid)
{
    bundlegen_thread *thread = bundlegen_thread_find();
    if (!thread)
        return NULL;
    bundlegen_caller **link = &thread->callers;
    while (*link && (*link)->eid != eid)
        link = &(*link)->next_in_thread;
    bundlegen_caller *caller = *link;
    if (caller) {
        *link = caller->next_in_thread;
        caller->next_in_thread = thread->callers;
        thread->callers = caller;
    }
    return caller;
}

BUNDLEGEN_INTERNAL __attribute__((noinline)) sgx_status_t bundlegen_connect_search(
    sgx_enclave_id_t eid, const bundlegen_interface *interface, bundlegen_caller **caller)
{
    *caller = bundlegen_connect_move_to_front(eid);
    const bundlegen_interface *known = *caller ? BUNDLEGEN_LOAD((*caller)->connected_to) : NULL;
    if (known && (!interface || (*caller)->session->hash == interface->hash))
        return SGX_SUCCESS;
    int saved_errno = errno;
    sgx_status_t status = bundlegen_connect_first(eid, interface);
    errno = saved_errno;
    *caller = bundlegen_connect_move_to_front(eid);
    return status;
}
