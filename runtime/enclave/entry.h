/* The runtime's one ecall, and what a slot can ask of the enclave (guarantee 3). */
#ifndef BUNDLEGEN_ENTRY_H
#define BUNDLEGEN_ENTRY_H

#include "enclave/batch.h"
#include "enclave/bridge.h"
#include "enclave/envelope.h"

#include "common/serve.h"

struct bundlegen_server {
    bundlegen_call call;
    unsigned until_audit;
};

BUNDLEGEN_HOT sgx_status_t bundlegen_run_frame(bundlegen_call *call, unsigned kind,
                                               const bundlegen_function *function, void *frame)
{
#if BUNDLEGEN_HAS_CACHES
    if (kind == BUNDLEGEN_REMEMBER)
        return bundlegen_remember(call, function, frame);
#endif
    (void)kind;
    return bundlegen_invoke(call, function, frame, NULL);
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_perform_far_call(bundlegen_call *call, unsigned kind,
                                                         const bundlegen_function *function,
                                                         void *remote)
{
    void *frame = NULL;
    BUNDLEGEN_TRY(bundlegen_fetch_frame(call, function, remote, &frame));
    BUNDLEGEN_TRY(bundlegen_run_frame(call, kind, function, frame));
    bundlegen_peer_write(remote, frame, function->result_size);
    return SGX_SUCCESS;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_perform_batch(bundlegen_call *call,
                                                      const bundlegen_function *function,
                                                      const bundlegen_word *words, uint64_t *done)
{
    size_t count = bundlegen_batch_words(function);
    if (count <= BUNDLEGEN_PAYLOAD_WORDS)
        return bundlegen_run_batch(call, function, words, done);
    const bundlegen_word *remote = (const bundlegen_word *)(uintptr_t)words[0];
    BUNDLEGEN_REQUIRE(bundlegen_peer_holds_words(remote, 8 * count));
    bundlegen_fence();
    bundlegen_word *request = bundlegen_take(&call->arena, 8 * count);
    if (!request)
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_peer_read_words(request, remote, count);
    return bundlegen_run_batch(call, function, request, done);
}

/* Everything but a small call. `function` is NULL for the kinds that name none. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_perform_other(bundlegen_call *call, unsigned kind,
                                                      const bundlegen_function *function,
                                                      const bundlegen_word *words,
                                                      bundlegen_slot *slot)
{
    bundlegen_arena_mark mark = call->arena.top;
    sgx_status_t status = SGX_ERROR_FEATURE_NOT_SUPPORTED;
    uint64_t answer = 0;
    if (function && kind == BUNDLEGEN_BATCH)
        status = bundlegen_perform_batch(call, function, words, &answer);
    else if (function)
        status = bundlegen_perform_far_call(call, kind, function, (void *)(uintptr_t)words[0]);
#if BUNDLEGEN_HAS_GRAPHS
    else if (kind >= BUNDLEGEN_GRAPH_ONCE && kind <= BUNDLEGEN_GRAPH_FREE)
        status = bundlegen_graph_request_of(call, kind, words, &answer);
#endif
#if BUNDLEGEN_HAS_CACHES
    else if (kind == BUNDLEGEN_AUDIT)
        status = bundlegen_audit();
#endif
    bundlegen_give_back(&call->arena, mark);
    bundlegen_peer_store(slot->payload, answer);
    return status;
}

static inline sgx_status_t bundlegen_perform(bundlegen_server *server, size_t channel,
                                             bundlegen_slot *slot, uint64_t header)
{
    bundlegen_word words[BUNDLEGEN_PAYLOAD_WORDS] __attribute__((aligned(BUNDLEGEN_LINE)));
    unsigned kind = bundlegen_kind_of(header);
    size_t id = bundlegen_subject_of(header);
    (void)channel;
    bundlegen_peer_read_words(words, slot->payload, BUNDLEGEN_PAYLOAD_WORDS);
    if (kind > BUNDLEGEN_BATCH)
        return bundlegen_perform_other(&server->call, kind, NULL, words, slot);

    BUNDLEGEN_REQUIRE(id < bundlegen_own_interface.ecalls.count);
    bundlegen_fence();
    const bundlegen_function *function = bundlegen_own_interface.ecalls.rows[id];
    if (kind == BUNDLEGEN_BATCH || function->frame_size > BUNDLEGEN_PAYLOAD)
        return bundlegen_perform_other(&server->call, kind, function, words, slot);
    BUNDLEGEN_TRY(bundlegen_run_frame(&server->call, kind, function, words));
    bundlegen_peer_write_padded(slot->payload, words, function->result_size);
    return SGX_SUCCESS;
}

static inline void bundlegen_between_rounds(bundlegen_server *server)
{
#if BUNDLEGEN_HAS_CACHES
    server->until_audit = bundlegen_audit_tick(server->until_audit);
#endif
    (void)server;
}

/* The requests that come only by an ordinary ecall. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_manage(bundlegen_server *server, unsigned kind,
                                               bundlegen_word *words)
{
    void *target = (void *)(uintptr_t)words[0];
    bundlegen_greeting greeting = {words[0], words[1], words[2], words[3], words[4]};
    switch (kind) {
    case BUNDLEGEN_HELLO:
        return bundlegen_attach(&greeting);
    case BUNDLEGEN_PING:
        return words[0] ? bundlegen_ask_host(BUNDLEGEN_PING, BUNDLEGEN_CHANNELS, words)
                        : SGX_SUCCESS;
    case BUNDLEGEN_SERVE:
        BUNDLEGEN_REQUIRE(bundlegen_peer_holds_words(target, sizeof(bundlegen_exchange)));
        BUNDLEGEN_REQUIRE(words[0] % _Alignof(bundlegen_exchange) == 0);
        BUNDLEGEN_REQUIRE(words[1] < BUNDLEGEN_MAX_WORKERS);
        bundlegen_fence();
        words[0] = bundlegen_serve(server, target, words[1]);
        return SGX_SUCCESS;
    case BUNDLEGEN_FLUSH:
        BUNDLEGEN_REQUIRE(bundlegen_peer_holds_words(target, sizeof(bundlegen_ring)));
        BUNDLEGEN_REQUIRE(words[0] % _Alignof(bundlegen_ring) == 0);
        bundlegen_fence();
        words[0] = bundlegen_flush(server, target, BUNDLEGEN_CHANNELS);
        return SGX_SUCCESS;
    default:
        return SGX_ERROR_INVALID_PARAMETER;
    }
}

/* Its own status says only whether it took the slot: SGX_ERROR_UNEXPECTED would end the enclave. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_enter(void *pointer)
{
    static unsigned until_audit;
    BUNDLEGEN_REQUIRE(bundlegen_peer_holds_words(pointer, sizeof(bundlegen_slot)));
    bundlegen_fence();
    bundlegen_slot *slot = pointer;
    uint64_t header = bundlegen_peer_load(&slot->header);
    bundlegen_server server;
    bundlegen_call_start(&server.call, bundlegen_attached()->stop);
    server.until_audit = BUNDLEGEN_LOAD(until_audit);
    sgx_status_t status;
    if (bundlegen_kind_of(header) < BUNDLEGEN_HELLO) {
        status = bundlegen_perform(&server, BUNDLEGEN_CHANNELS, slot, header);
    } else {
        bundlegen_word words[BUNDLEGEN_PAYLOAD_WORDS];
        bundlegen_peer_read_words(words, slot->payload, BUNDLEGEN_PAYLOAD_WORDS);
        status = bundlegen_manage(&server, bundlegen_kind_of(header), words);
        bundlegen_peer_store(slot->payload, words[0]);
    }
    bundlegen_between_rounds(&server);
    if (BUNDLEGEN_HAS_CACHES)
        BUNDLEGEN_STORE(until_audit, server.until_audit);
    bundlegen_arena_end(&server.call.arena);
    bundlegen_reply(slot, header, status);
    return SGX_SUCCESS;
}

#endif
