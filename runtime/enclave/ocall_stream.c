/* The enclave's end of streams of ocalls. */
#include <stdlib.h>

#include "enclave/host_regions.h"
#include "enclave/ocall.h"
#include "enclave/ocall_channel.h"
#include "include/bundlegen_enclave.h"
#include "transport/stream.h"

/* After a fork, each process has its own ring at the same address, and its own count of calls. */
typedef struct {
    bundlegen_stream stream;
    uint64_t process; /* whose ring it follows */
    bundlegen_bool has_moved;
} bundlegen_ocall_stream;

/* Has the stream go on from the last call in this process's ring, once all of them have run. */
static sgx_status_t bundlegen_ocall_stream_follow_ring(bundlegen_ocall_stream *own)
{
    bundlegen_stream *stream = &own->stream;
    for (;;) {
        uint64_t ticket = bundlegen_port_load(BUNDLEGEN_HOST_MEMBER(stream->ring, bundlegen_ring, ticket));
        uint64_t next = (ticket + 2) / 2 - ticket % 2;
        uint64_t header = bundlegen_slot_header(bundlegen_channel_ring_slot(stream->ring, next));
        if (!bundlegen_wire_is_request(header, next)) {
            
            stream->submitted = stream->delivered = ticket / 2;
            own->process = BUNDLEGEN_CHANNEL_SETTING(stream->shared, process);
            return SGX_SUCCESS;
        }
        BUNDLEGEN_TRY(bundlegen_port_stream_flush(stream, next, 1));
    }
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_stream_may_run(bundlegen_stream *stream)
{
    bundlegen_ocall_stream *own = (bundlegen_ocall_stream *)stream;
    bundlegen_host_ptr shared = bundlegen_host_regions_get()->ocall_channels;
    BUNDLEGEN_REQUIRE_OR(bundlegen_port_address(shared) != 0, SGX_ERROR_ENCLAVE_LOST);
    if (BUNDLEGEN_LIKELY(BUNDLEGEN_CHANNEL_SETTING(stream->shared, process) == own->process))
        return SGX_SUCCESS;
    bundlegen_bool is_child = BUNDLEGEN_CHANNEL_SETTING(stream->shared, parent) == own->process;
    bundlegen_stream_deliver_or_lose(stream, is_child && !own->has_moved);
    own->has_moved = 1;
    return bundlegen_ocall_stream_follow_ring(own);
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
    bundlegen_ocall_channel_return(stream->channel);
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_stream_open(bundlegen_stream **opened)
{
    bundlegen_host_ptr shared = bundlegen_host_regions_get()->ocall_channels;
    BUNDLEGEN_REQUIRE(opened != NULL);
    *opened = NULL;
    /* In a global constructor, the host has not handed its memory in yet. */
    BUNDLEGEN_REQUIRE_OR(bundlegen_port_address(shared) != 0, SGX_ERROR_INVALID_STATE);
    size_t channel = BUNDLEGEN_MAILBOXES;
    while (channel < BUNDLEGEN_CHANNELS && !bundlegen_ocall_channel_try_take(channel))
        channel++;
    BUNDLEGEN_REQUIRE_OR(channel < BUNDLEGEN_CHANNELS, BUNDLEGEN_ERROR_TOO_MANY_STREAMS);
    bundlegen_ocall_stream *own = malloc(sizeof *own);
    sgx_status_t status = SGX_ERROR_OUT_OF_MEMORY;
    if (own) {
        bundlegen_stream_init(&own->stream, shared, channel, 0);
        own->has_moved = 0;
        status = bundlegen_ocall_stream_follow_ring(own);
    }
    if (status == SGX_SUCCESS) {
        *opened = &own->stream;
    } else {
        free(own);
        bundlegen_ocall_channel_return(channel);
    }
    return status;
}
