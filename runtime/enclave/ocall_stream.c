/* The enclave's end of streams of ocalls. */
#include <stdlib.h>

#include "enclave/host_regions.h"
#include "enclave/ocall.h"
#include "enclave/ocall_channel.h"
#include "include/bundlegen_enclave.h"
#include "transport/stream.h"

/*
 * After a fork, each process has its own ring at the same address, and its own count of calls. A
 * stream stamps the ring that it follows. A fork copies the stamp with the replies, so a ring with
 * the stream's latest stamp holds replies to its calls, however many forks lie in between.
 */
typedef struct {
    bundlegen_stream stream;
    uint64_t process; /* whose ring it follows */
    uint64_t stamp;
} bundlegen_ocall_stream;

BUNDLEGEN_INLINE uint64_t bundlegen_ocall_stream_last_claimed(const bundlegen_stream *stream)
{
    return bundlegen_port_load(BUNDLEGEN_HOST_MEMBER(stream->ring, bundlegen_ring, ticket)) / 2;
}

BUNDLEGEN_INLINE bundlegen_bool bundlegen_ocall_stream_is_pending(const bundlegen_stream *stream,
                                                                  uint64_t number)
{
    uint64_t header = bundlegen_slot_header(bundlegen_channel_ring_slot(stream->ring, number));
    return bundlegen_wire_is_request(header, number);
}

/* Has the stream go on from the last call in this process's ring, once all of them have run. */
static sgx_status_t bundlegen_ocall_stream_follow_ring(bundlegen_ocall_stream *own)
{
    static uint64_t stamps;
    bundlegen_stream *stream = &own->stream;
    uint64_t last;
    for (;;) {
        last = bundlegen_ocall_stream_last_claimed(stream);
        if (bundlegen_ocall_stream_is_pending(stream, last + 1))
            BUNDLEGEN_TRY(bundlegen_port_stream_flush(stream, last + 1, 1));
        else if (bundlegen_ocall_stream_is_pending(stream, last))
            BUNDLEGEN_TRY(bundlegen_port_stream_flush(stream, last, 1));
        else if (bundlegen_ocall_stream_last_claimed(stream) == last)
            break;
    }
    stream->submitted = stream->delivered = last;
    stream->has_requested_worker = 0;
    own->process = BUNDLEGEN_CHANNEL_SETTING(stream->shared, process);
    own->stamp = __atomic_add_fetch(&stamps, 1, __ATOMIC_RELAXED);
    bundlegen_port_store(BUNDLEGEN_HOST_MEMBER(stream->ring, bundlegen_ring, stamp), own->stamp);
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_stream_may_run(bundlegen_stream *stream)
{
    bundlegen_ocall_stream *own = (bundlegen_ocall_stream *)stream;
    if (!bundlegen_port_address(bundlegen_host_regions_get()->ocall_channels)) {
        bundlegen_stream_deliver_or_lose(stream, 0);
        stream->shared = BUNDLEGEN_HOST_NULL;
        return SGX_SUCCESS;
    }
#if BUNDLEGEN_HAS_DEFERRED_OCALLS
    BUNDLEGEN_TRY(bundlegen_flush_deferred());
#endif
    if (BUNDLEGEN_LIKELY(BUNDLEGEN_CHANNEL_SETTING(stream->shared, process) == own->process))
        return SGX_SUCCESS;
    uint64_t stamp =
        bundlegen_port_load(BUNDLEGEN_HOST_MEMBER(stream->ring, bundlegen_ring, stamp));
    bundlegen_stream_deliver_or_lose(stream, stamp == own->stamp);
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
    BUNDLEGEN_REQUIRE(opened != NULL);
    *opened = NULL;
    /* In a global constructor, the host has not handed its memory in yet. */
    BUNDLEGEN_REQUIRE_OR(bundlegen_host_regions_have_arrived(), SGX_ERROR_INVALID_STATE);
    bundlegen_host_ptr shared = bundlegen_host_regions_get()->ocall_channels;
    size_t channel = BUNDLEGEN_MAILBOXES;
    while (channel < BUNDLEGEN_CHANNELS && !bundlegen_ocall_channel_try_take(channel))
        channel++;
    BUNDLEGEN_REQUIRE_OR(channel < BUNDLEGEN_CHANNELS, BUNDLEGEN_ERROR_TOO_MANY_STREAMS);
    bundlegen_ocall_stream *own = malloc(sizeof *own);
    sgx_status_t status = SGX_ERROR_OUT_OF_MEMORY;
    if (own) {
        bundlegen_stream_init(&own->stream, shared, channel, 0);
        status =
            bundlegen_port_address(shared) ? bundlegen_ocall_stream_follow_ring(own) : SGX_SUCCESS;
    }
    if (status == SGX_SUCCESS) {
        *opened = &own->stream;
    } else {
        free(own);
        bundlegen_ocall_channel_return(channel);
    }
    return status;
}
