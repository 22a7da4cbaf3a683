/* The enclave's end of streams of ocalls. */
#include <stdlib.h>

#include "enclave/host_regions.h"
#include "enclave/ocall.h"
#include "enclave/ocall_channel.h"
#include "include/bundlegen_enclave.h"
#include "transport/stream.h"

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_stream_may_run(const bundlegen_stream *stream)
{
    (void)stream;
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL void bundlegen_port_stream_request_worker(bundlegen_stream *stream)
{
    bundlegen_message_request(BUNDLEGEN_REQUEST_WORKER, stream->channel, NULL, 0, NULL);
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_stream_flush(bundlegen_stream *stream,
                                                            uint64_t number, bundlegen_bool blocks)
{
    bundlegen_await_request request = {.number = number, .blocks = blocks};
    return bundlegen_message_request(BUNDLEGEN_REQUEST_AWAIT, stream->channel, &request,
                                     sizeof request, NULL);
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_stream_call_now(bundlegen_stream *stream,
                                                               const bundlegen_function *function,
                                                               void *frame)
{
    (void)stream;
    return bundlegen_ocall_send(function, frame);
}

BUNDLEGEN_INTERNAL void bundlegen_port_stream_release(bundlegen_stream *stream)
{
    bundlegen_ocall_channel_return_ring(stream->channel, stream->submitted);
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_stream_open(bundlegen_stream **opened)
{
    bundlegen_host_ptr shared = bundlegen_host_regions_get()->ocall_channels;
    BUNDLEGEN_REQUIRE(opened != NULL);
    *opened = NULL;
    /* In a global constructor, the host has not handed its memory in yet. */
    BUNDLEGEN_REQUIRE_OR(bundlegen_port_address(shared) != 0, SGX_ERROR_INVALID_STATE);
    bundlegen_stream *stream = malloc(sizeof *stream);
    if (!stream)
        return SGX_ERROR_OUT_OF_MEMORY;
    for (size_t channel = BUNDLEGEN_MAILBOXES; channel < BUNDLEGEN_CHANNELS; channel++) {
        const bundlegen_mailbox_sender *sender = bundlegen_ocall_channel_try_take(channel);
        if (sender) {
            bundlegen_stream_init(stream, shared, channel, sender->number);
            *opened = stream;
            return SGX_SUCCESS;
        }
    }
    free(stream);
    return BUNDLEGEN_ERROR_TOO_MANY_STREAMS;
}
