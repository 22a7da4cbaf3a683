/* The enclave's end of streams of ocalls. */
#ifndef BUNDLEGEN_ENCLAVE_STREAM_H
#define BUNDLEGEN_ENCLAVE_STREAM_H

#include "enclave/ocall.h"

#include "common/stream.h"

static sgx_status_t bundlegen_stream_may_run(const bundlegen_stream *stream)
{
    (void)stream;
    return SGX_SUCCESS;
}

static void bundlegen_stream_ask_for_worker(bundlegen_stream *stream)
{
    bundlegen_word words[2] = {0, 0};
    bundlegen_ask_host(BUNDLEGEN_NUDGE, stream->channel, words);
}

static sgx_status_t bundlegen_stream_push(bundlegen_stream *stream, uint64_t number,
                                          bundlegen_bool blocks)
{
    bundlegen_word words[2] = {number, blocks};
    return bundlegen_ask_host(BUNDLEGEN_AWAIT, stream->channel, words);
}

static sgx_status_t bundlegen_stream_call_now(bundlegen_stream *stream,
                                              const bundlegen_function *function, void *frame)
{
    (void)stream;
    return bundlegen_ocall(function, frame);
}

static void bundlegen_stream_release(bundlegen_stream *stream)
{
    bundlegen_outlet *outlet = &bundlegen_outlets[stream->channel];
    outlet->sender.number = stream->submitted;
    BUNDLEGEN_RELEASE(outlet->is_leased, 0);
}

sgx_status_t bundlegen_stream_open(bundlegen_stream **opened)
{
    bundlegen_exchange *exchange = bundlegen_attached()->ocalls;
    if (!opened)
        return SGX_ERROR_INVALID_PARAMETER;
    *opened = NULL;
    if (!exchange) /* in a global constructor, the host has not handed its memory in yet */
        return SGX_ERROR_INVALID_STATE;
    bundlegen_stream *stream = malloc(sizeof *stream);
    if (!stream)
        return SGX_ERROR_OUT_OF_MEMORY;
    for (size_t channel = BUNDLEGEN_MAILBOXES; channel < BUNDLEGEN_CHANNELS; channel++)
        if (bundlegen_try_lease(channel)) {
            bundlegen_stream_start(stream, exchange, channel,
                                   bundlegen_outlets[channel].sender.number);
            *opened = stream;
            return SGX_SUCCESS;
        }
    free(stream);
    return BUNDLEGEN_ERROR_TOO_MANY_STREAMS;
}

#endif
