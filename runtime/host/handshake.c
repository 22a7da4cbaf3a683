#include "host/handshake.h"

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

static BUNDLEGEN_RELOCKS void bundlegen_handshake_time_transitions(bundlegen_caller *caller)
{
    bundlegen_session *session = caller->session;
    bundlegen_lock_drop();
    uint64_t ecall_ns = bundlegen_handshake_time_ping(caller, (bundlegen_ping_request){0});
    uint64_t both_ns = 0;
    if (session->ocalls.channels.shared)
        both_ns = bundlegen_handshake_time_ping(caller, (bundlegen_ping_request){.makes_ocall = 1});
    bundlegen_lock_take();
    session->ecalls.transition_ns = ecall_ns;
    session->ocalls.transition_ns = both_ns > ecall_ns ? both_ns - ecall_ns : 0;
}

static BUNDLEGEN_RELOCKS sgx_status_t bundlegen_handshake_send(bundlegen_caller *caller)
{
    bundlegen_session *session = caller->session;
    const bundlegen_interface *interface = session->interface;
    const bundlegen_trace_hooks *tracer = &bundlegen_process.tracer;
    bundlegen_slot slot = {
        .header = bundlegen_wire_header(0, BUNDLEGEN_REQUEST_HANDSHAKE, 0),
        .payload.handshake = {.fingerprint = bundlegen_descriptor_fingerprint(interface),
                              .session = (uintptr_t)session,
                              .ocall_channels = session->ocalls.channels.shared,
                              .stop = &session->stop,
                              .caches = session->caches},
    };
    bundlegen_lock_drop();
    if (tracer->hide)
        tracer->hide(session->eid, (int)interface->first_ecall, (int)interface->first_ocall);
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
    session->handshake = BUNDLEGEN_CONNECTING;
    sgx_status_t status = bundlegen_handshake_send(caller);
    if (status != SGX_SUCCESS) {
        session->handshake = BUNDLEGEN_UNCONNECTED;
        return status;
    }
    bundlegen_handshake_time_transitions(caller);
    session->handshake = BUNDLEGEN_CONNECTED;
    bundlegen_bool is_watched = bundlegen_process.tracer.begin || bundlegen_process.verifies_caches;
    BUNDLEGEN_STORE(session->may_hit, !session->terminal_status && !is_watched);
    return SGX_SUCCESS;
}
