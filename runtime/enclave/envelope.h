/* The runtime's ordinary ocalls. */
#ifndef BUNDLEGEN_ENVELOPE_H
#define BUNDLEGEN_ENVELOPE_H

#include "enclave/attachment.h"

#include "common/post.h"

/* Sends `count` words, and takes what the host answers, whatever that is. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_send(unsigned sdk_id, size_t channel, uint64_t header,
                                             const void *words, size_t count, void *answer,
                                             size_t answer_count)
{
    bundlegen_envelope *envelope = sgx_ocalloc(sizeof *envelope);
    sgx_status_t status = SGX_ERROR_UNEXPECTED;
    if (envelope) {
        bundlegen_peer_store(&envelope->session, bundlegen_attached()->session);
        bundlegen_peer_store(&envelope->channel, channel);
        bundlegen_fill(&envelope->slot, header, words, count);
        status = sgx_ocall(sdk_id, envelope);
    }
    if (status == SGX_SUCCESS) {
        status = bundlegen_status_of(bundlegen_peer_load(&envelope->slot.header));
        bundlegen_peer_read_words(answer, envelope->slot.payload, answer_count);
    }
    sgx_ocfree();
    return status;
}

/* One of the runtime's own requests. The answer replaces the first word. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_ask_host(bundlegen_kind kind, size_t channel,
                                                 bundlegen_word words[2])
{
    return bundlegen_send(bundlegen_own_interface.first_ocall, channel,
                          bundlegen_header(0, kind, 0), words, 2, words, 1);
}

/* From the host's heap. */
BUNDLEGEN_STATIC void *bundlegen_allocate_staging(size_t size)
{
    bundlegen_word words[2] = {size, 0};
    if (bundlegen_ask_host(BUNDLEGEN_ALLOCATE, BUNDLEGEN_CHANNELS, words) != SGX_SUCCESS)
        return NULL;
    void *staging = (void *)(uintptr_t)words[0];
    bundlegen_bool is_usable = BUNDLEGEN_SOUND(bundlegen_peer_holds_words(staging, size));
    bundlegen_fence();
    return is_usable ? staging : NULL;
}

BUNDLEGEN_STATIC void bundlegen_free_staging(void *staging)
{
    bundlegen_word words[2] = {(uintptr_t)staging, 0};
    bundlegen_ask_host(BUNDLEGEN_FREE, BUNDLEGEN_CHANNELS, words);
}

#endif
