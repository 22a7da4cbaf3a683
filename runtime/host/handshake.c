#include "host/handshake.h"

#include "host/pool/cpus.h"
#include "host/pool/schedule.h"
#include "host/transition.h"

static BUNDLEGEN_UNLOCKED uint64_t bundlegen_handshake_time_ping(bundlegen_caller *caller,
                                                                 bundlegen_ping_request ping)
{
    uint64_t quickest = UINT64_MAX;
    for (int round = 0; round < 3; round++) {
        bundlegen_slot slot = {.header = bundlegen_wire_header(0, BUNDLEGEN_REQUEST_PING, 0),
                               .payload.ping = ping};
        uint64_t start = bundlegen_system_now();
        bundlegen_transition_request(caller, &slot);
        quickest = bundlegen_size_min(quickest, bundlegen_system_now() - start);
    }
    return quickest;
}

static BUNDLEGEN_UNLOCKED bundlegen_bool bundlegen_handshake_binds_tcs(bundlegen_caller *caller)
{
    uint64_t header = bundlegen_wire_header(0, BUNDLEGEN_REQUEST_PING, 0);
    bundlegen_slot first = {.header = header, .payload.ping.leaves_trace = 1};
    bundlegen_slot second = {.header = header};
    return bundlegen_transition_request(caller, &first) != SGX_SUCCESS ||
           bundlegen_transition_request(caller, &second) != SGX_SUCCESS || second.payload.answer;
}

static BUNDLEGEN_RELOCKS void bundlegen_handshake_measure(bundlegen_caller *caller)
{
    bundlegen_session *session = caller->session;
    bundlegen_lock_drop();
    bundlegen_bool binds_tcs = bundlegen_handshake_binds_tcs(caller);
    uint64_t ecall_ns = bundlegen_handshake_time_ping(caller, (bundlegen_ping_request){0});
    uint64_t both_ns = 0;
    if (session->ocalls.channels.shared)
        both_ns = bundlegen_handshake_time_ping(caller, (bundlegen_ping_request){.makes_ocall = 1});
    if (bundlegen_process.tracer.show_transition)
        bundlegen_process.tracer.show_transition(session->eid, ecall_ns);
    bundlegen_lock_take();
    session->binds_tcs = binds_tcs;
    session->ecalls.transition_ns = ecall_ns;
    session->ocalls.transition_ns = both_ns > ecall_ns ? both_ns - ecall_ns : 0;
}

/*
 * The session that came first must stop believing its caches before the enclave stops writing them.
 * Within one process, it is that of a library with its own copy of the runtime, which may have been
 * unloaded since. Only a destroy frees a session.
 */
static void bundlegen_handshake_warn_rival(bundlegen_session *session, uint64_t answer)
{
    if (answer == BUNDLEGEN_OTHER_PROCESS) {
        bundlegen_sharing_split(session->eid);
        return;
    }
    bundlegen_session *rival = (bundlegen_session *)(uintptr_t)answer;
    BUNDLEGEN_STORE(rival->is_detached, 1);
    BUNDLEGEN_STORE(rival->may_hit, 0);
    /* The SDK keeps the first table of ocalls, and that copy knows nothing of our workers. */
    BUNDLEGEN_STORE(session->has_foreign_bridges, rival->sdk_ocalls != session->sdk_ocalls);
}

/* A spin has to outlast the waking of a thread, or two that take turns would never stop sleeping.
 */
static BUNDLEGEN_LOCKED uint64_t bundlegen_handshake_lock_pauses(void)
{
#if BUNDLEGEN_HAS_SPIN
    bundlegen_bool may_read_files = bundlegen_process_mode() != BUNDLEGEN_MODE_DIRECT;
    size_t cpus = may_read_files ? bundlegen_cpus_count(bundlegen_system_now())
                                 : bundlegen_system_count_cpus();
    return cpus > 1 ? bundlegen_process_pauses_in(BUNDLEGEN_SPIN_NS) : 0;
#else
    return 0;
#endif
}

static BUNDLEGEN_RELOCKS sgx_status_t bundlegen_handshake_send(bundlegen_caller *caller)
{
    bundlegen_session *session = caller->session;
    const bundlegen_interface *interface = session->interface;
    const bundlegen_trace_hooks *tracer = &bundlegen_process.tracer;
    bundlegen_slot slot = {
        .header = bundlegen_wire_header(0, BUNDLEGEN_REQUEST_HANDSHAKE, 0),
        .payload.handshake = {.fingerprint = bundlegen_descriptor_fingerprint(interface),
                              .nonce = 2 * (uint64_t)BUNDLEGEN_LOAD(bundlegen_process.id),
                              .session = (uintptr_t)session,
                              .ocall_channels = session->ocalls.channels.shared,
                              .stop = &session->stop,
                              .caches = session->caches,
                              .lock_pauses = bundlegen_handshake_lock_pauses()},
    };
    bundlegen_lock_drop();
    if (tracer->hide)
        tracer->hide(session->eid, (int)interface->first_ecall, (int)interface->first_ocall);
    sgx_status_t status = bundlegen_transition_request(caller, &slot);
    if (status == SGX_SUCCESS && slot.payload.answer) {
        bundlegen_handshake_warn_rival(session, slot.payload.answer);
        slot.header = bundlegen_wire_header(0, BUNDLEGEN_REQUEST_DETACH, 0);
        status = bundlegen_transition_request(caller, &slot);
    }
    bundlegen_lock_take();
    return status;
}

/* The enclave has this process's addresses already. The ping shows whether it can be reached. */
static BUNDLEGEN_RELOCKS sgx_status_t bundlegen_handshake_rejoin(bundlegen_caller *caller)
{
    bundlegen_slot slot = {.header = bundlegen_wire_header(0, BUNDLEGEN_REQUEST_PING, 0)};
    bundlegen_lock_drop();
    sgx_status_t status = bundlegen_transition_request(caller, &slot);
    bundlegen_lock_take();
    return status;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_handshake_ensure(bundlegen_caller *caller)
{
    bundlegen_session *session = caller->session;
    while (session->handshake == BUNDLEGEN_CONNECTING)
        bundlegen_lock_pause();
    if (session->handshake == BUNDLEGEN_CONNECTED)
        return SGX_SUCCESS;
    bundlegen_bool is_inherited = session->handshake == BUNDLEGEN_INHERITED;
    session->handshake = BUNDLEGEN_CONNECTING;
    if (session->users)
        bundlegen_sharing_join(session->users, bundlegen_system_now() + BUNDLEGEN_GRACE_TIME);
    sgx_status_t status =
        is_inherited ? bundlegen_handshake_rejoin(caller) : bundlegen_handshake_send(caller);
    if (status != SGX_SUCCESS) {
        session->handshake = is_inherited ? BUNDLEGEN_INHERITED : BUNDLEGEN_UNCONNECTED;
        return status;
    }
    if (!is_inherited)
        bundlegen_handshake_measure(caller);
    session->handshake = BUNDLEGEN_CONNECTED;
    BUNDLEGEN_STORE(session->ecalls.insists, bundlegen_schedule_should_insist());
    BUNDLEGEN_STORE(session->ocalls.insists, bundlegen_schedule_should_insist());
    bundlegen_bool is_watched = bundlegen_process.tracer.begin ||
                                bundlegen_process.verifies_caches || bundlegen_process.verify.is_on;
    BUNDLEGEN_STORE(session->may_hit, session->caches && !session->terminal_status &&
                                          !BUNDLEGEN_LOAD(session->is_detached) && !is_watched);
    return SGX_SUCCESS;
}
