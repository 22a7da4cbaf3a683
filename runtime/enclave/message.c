#include "enclave/message.h"

#include "enclave/host_regions.h"
#include "enclave/interface.h"
#include "port/enclave_sgx.h"
#include "sgx_edger8r.h"
#include "transport/channel.h"
#include "transport/slot.h"

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_message_send(const bundlegen_message *message,
                                                       unsigned sdk_id, size_t channel)
{
    uint64_t host_stack = bundlegen_port_host_stack();
    bundlegen_host_ptr sent =
        bundlegen_port_allocate_on_host_stack(sizeof(bundlegen_ocall_message));
    bundlegen_host_ptr slot = BUNDLEGEN_HOST_MEMBER(sent, bundlegen_ocall_message, slot);
    sgx_status_t status = SGX_ERROR_UNEXPECTED;
    if (bundlegen_port_address(sent)) {
        bundlegen_port_store(BUNDLEGEN_HOST_MEMBER(sent, bundlegen_ocall_message, session),
                             bundlegen_host_regions_get()->session);
        bundlegen_port_store(BUNDLEGEN_HOST_MEMBER(sent, bundlegen_ocall_message, channel),
                             channel);
        bundlegen_port_store(BUNDLEGEN_HOST_MEMBER(sent, bundlegen_ocall_message, host_stack),
                             host_stack);
        bundlegen_slot_fill(slot, bundlegen_wire_header(0, message->kind, message->subject),
                            message->payload, message->words);
        status = bundlegen_port_ocall(sgx_ocall, sdk_id, sent);
    }
    if (status == SGX_SUCCESS) {
        status = bundlegen_wire_status(bundlegen_slot_header(slot));
        bundlegen_port_read_words(message->answer, bundlegen_slot_payload(slot),
                                  message->answer_words);
    }
    bundlegen_port_free_host_stack();
    return status;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_message_request(bundlegen_kind kind, size_t channel,
                                                          const void *payload, size_t size,
                                                          uint64_t *answer)
{
    bundlegen_message message = {.kind = kind,
                                 .payload = payload,
                                 .words = size / 8,
                                 .answer = answer,
                                 .answer_words = answer ? 1 : 0};
    return bundlegen_message_send(&message, bundlegen_own_interface.first_ocall, channel);
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_host_ptr bundlegen_port_get_staging(bundlegen_host_ptr shared,
                                                                        size_t channel)
{
    bundlegen_host_ptr staging = bundlegen_channel_staging(shared, channel);
    if (BUNDLEGEN_LIKELY(bundlegen_port_address(staging)))
        return staging;
    bundlegen_message_request(BUNDLEGEN_REQUEST_STAGING, channel, NULL, 0, NULL);
    return bundlegen_channel_staging(shared, channel);
}

BUNDLEGEN_INTERNAL bundlegen_host_ptr bundlegen_port_allocate_staging(size_t size)
{
    bundlegen_allocate_request request = {size};
    uint64_t address = 0;
    sgx_status_t status = bundlegen_message_request(
        BUNDLEGEN_REQUEST_ALLOCATE, BUNDLEGEN_NO_CHANNEL, &request, sizeof request, &address);
    bundlegen_host_ptr staging = bundlegen_port_host_ptr(status == SGX_SUCCESS ? address : 0);
    BUNDLEGEN_REQUIRE_OR(bundlegen_port_is_host_words(staging, size), BUNDLEGEN_HOST_NULL);
    bundlegen_port_fence();
    return staging;
}

BUNDLEGEN_INTERNAL void bundlegen_port_free_staging(bundlegen_host_ptr staging)
{
    bundlegen_free_request request = {staging};
    bundlegen_message_request(BUNDLEGEN_REQUEST_FREE, BUNDLEGEN_NO_CHANNEL, &request,
                              sizeof request, NULL);
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_advice
bundlegen_message_consult(const bundlegen_function *function, bundlegen_question question)
{
    bundlegen_host_ptr shared = bundlegen_host_regions_get()->ocall_channels;
    if (!bundlegen_port_address(shared) ||
        BUNDLEGEN_LIKELY(!BUNDLEGEN_CHANNEL_SETTING(shared, wants_consulting)))
        return BUNDLEGEN_GO_AHEAD;
    bundlegen_consult_request request = {.id = function->id, .question = question};
    uint64_t advice = BUNDLEGEN_DO_WITHOUT;
    bundlegen_message_request(BUNDLEGEN_REQUEST_CONSULT, BUNDLEGEN_NO_CHANNEL, &request,
                              sizeof request, &advice);
    return advice <= BUNDLEGEN_CHECK_IT ? (bundlegen_advice)advice : BUNDLEGEN_DO_WITHOUT;
}
