#include "enclave/entry.h"

#include "enclave/host_regions.h"
#include "transport/slot.h"
#if BUNDLEGEN_HAS_MARKED_ECALLS
#include "enclave/server.h"
#endif
#if BUNDLEGEN_HAS_MARKED_OCALLS
#include "enclave/message.h"
#endif

static sgx_status_t bundlegen_entry_ping(const bundlegen_ping_request *request)
{
#if BUNDLEGEN_HAS_MARKED_OCALLS
    if (request->makes_ocall)
        return bundlegen_message_request(BUNDLEGEN_REQUEST_PING, BUNDLEGEN_NO_CHANNEL, NULL, 0,
                                         NULL);
#endif
    (void)request;
    return SGX_SUCCESS;
}

static sgx_status_t bundlegen_entry_dispatch(bundlegen_host_ptr slot, uint64_t header)
{
    bundlegen_payload request;
    switch (bundlegen_wire_kind(header)) {
    case BUNDLEGEN_REQUEST_HANDSHAKE:
        bundlegen_port_read_words(&request, bundlegen_slot_payload(slot), BUNDLEGEN_PAYLOAD_WORDS);
        return bundlegen_host_regions_attach(&request.handshake);
    case BUNDLEGEN_REQUEST_PING:
        bundlegen_port_read_words(&request, bundlegen_slot_payload(slot), 1);
        return bundlegen_entry_ping(&request.ping);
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
