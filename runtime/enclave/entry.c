#include "enclave/entry.h"

#include "enclave/host_regions.h"
#include "port/enclave_sgx.h"
#include "transport/slot.h"
#if BUNDLEGEN_HAS_MARKED_ECALLS
#include "enclave/server.h"
#endif
#if BUNDLEGEN_HAS_MARKED_OCALLS
#include "enclave/message.h"
#endif

static sgx_status_t bundlegen_entry_handshake(bundlegen_host_ptr payload)
{
    bundlegen_handshake_request request;
    uint64_t rival = 0;
    bundlegen_port_read_words(&request, payload, sizeof request / 8);
    BUNDLEGEN_TRY(bundlegen_host_regions_attach(&request, &rival));
    bundlegen_port_store(payload, rival);
    return SGX_SUCCESS;
}

static sgx_status_t bundlegen_entry_ping(bundlegen_host_ptr payload)
{
    bundlegen_ping_request request;
    bundlegen_port_read_words(&request, payload, sizeof request / 8);
    bundlegen_port_store(payload, bundlegen_port_probe_tcs_policy(request.leaves_trace != 0));
#if BUNDLEGEN_HAS_MARKED_OCALLS
    if (request.makes_ocall)
        return bundlegen_message_request(BUNDLEGEN_REQUEST_PING, BUNDLEGEN_NO_CHANNEL, NULL, 0,
                                         NULL);
#endif
    return SGX_SUCCESS;
}

static sgx_status_t bundlegen_entry_dispatch(bundlegen_host_ptr slot, uint64_t header)
{
    switch (bundlegen_wire_kind(header)) {
    case BUNDLEGEN_REQUEST_HANDSHAKE:
        return bundlegen_entry_handshake(bundlegen_slot_payload(slot));
    case BUNDLEGEN_REQUEST_DETACH:
        bundlegen_host_regions_detach();
        return SGX_SUCCESS;
    case BUNDLEGEN_REQUEST_PING:
        return bundlegen_entry_ping(bundlegen_slot_payload(slot));
    default:
#if BUNDLEGEN_HAS_MARKED_ECALLS
        return bundlegen_server_run(slot, header);
#else
        return SGX_ERROR_FEATURE_NOT_SUPPORTED;
#endif
    }
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_entry_run(void *argument)
{
    bundlegen_host_ptr slot = bundlegen_port_host_ptr((uintptr_t)argument);
    BUNDLEGEN_REQUIRE(bundlegen_port_is_host_words(slot, sizeof(bundlegen_slot)));
    bundlegen_port_fence();
    uint64_t header = bundlegen_slot_header(slot);
    bundlegen_slot_reply(slot, header, bundlegen_entry_dispatch(slot, header));
    return SGX_SUCCESS;
}
