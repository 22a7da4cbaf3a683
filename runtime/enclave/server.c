#include "enclave/server.h"

#include "base/atomic.h"
#include "enclave/ecall_batch.h"
#include "enclave/ecall_bridge.h"
#include "enclave/host_regions.h"
#include "enclave/interface.h"
#include "marshal/callee.h"
#include "marshal/column.h"
#include "transport/channel.h"
#include "transport/serve.h"
#include "transport/slot.h"
#if BUNDLEGEN_HAS_CACHES
#include "enclave/cache/audit.h"
#include "enclave/cache/store.h"
#endif
#if BUNDLEGEN_HAS_MARKED_OCALLS
#include "enclave/home.h"
#endif
#if BUNDLEGEN_HAS_GRAPHS
#include "enclave/graph/table.h"
#endif

struct bundlegen_server {
    bundlegen_context context;
    unsigned until_audit;
    bundlegen_host_ptr told_home; /* of a worker: `home` in its checked bundlegen_serve_request */
#if BUNDLEGEN_HAS_MARKED_OCALLS
    bundlegen_home *home;        /* of a worker, or NULL */
    bundlegen_host_ptr channels; /* of a worker: checked */
#endif
};

/* Notes where the ocalls of the next call go. A stream's owner is not waiting, so it has no home.
 */
BUNDLEGEN_INLINE void bundlegen_server_set_home(bundlegen_server *server, size_t channel,
                                                bundlegen_host_ptr slot, uint64_t header)
{
    if (channel == BUNDLEGEN_NO_CHANNEL)
        return;
    bundlegen_host_ptr home = channel < BUNDLEGEN_MAILBOXES ? slot : BUNDLEGEN_HOST_NULL;
    bundlegen_port_store(server->told_home, bundlegen_port_address(home));
#if BUNDLEGEN_HAS_MARKED_OCALLS
    if (server->home) {
        server->home->slot = home;
        server->home->queue_address =
            BUNDLEGEN_HOST_MEMBER(server->channels, bundlegen_channel_memory, infos[channel].queue);
        server->home->number = bundlegen_wire_number(header);
    }
#endif
    (void)header;
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_server_find_function(uint64_t header,
                                                             const bundlegen_function **function)
{
    size_t id = bundlegen_wire_subject(header);
    size_t count = bundlegen_own_interface.ecalls.count;
    BUNDLEGEN_REQUIRE(id < count);
    *function = bundlegen_own_interface.ecalls.rows[bundlegen_port_mask_index(id, count)];
#if BUNDLEGEN_HAS_CACHES
    BUNDLEGEN_REQUIRE(bundlegen_wire_kind(header) != BUNDLEGEN_REQUEST_CALL_AND_CACHE ||
                      (*function)->cache.capacity != 0);
#endif
    bundlegen_port_fence();
    return SGX_SUCCESS;
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_server_run_frame(bundlegen_context *context,
                                                         uint64_t header,
                                                         const bundlegen_function *function,
                                                         void *frame)
{
#if BUNDLEGEN_HAS_CACHES
    if (bundlegen_wire_kind(header) == BUNDLEGEN_REQUEST_CALL_AND_CACHE)
        return bundlegen_cache_store_run(context, function, frame);
#endif
    (void)header;
    return bundlegen_callee_run(context, function, frame);
}

/* For a frame that does not fit the slot. */
static sgx_status_t bundlegen_server_call_indirect(bundlegen_context *context, uint64_t header,
                                                   const bundlegen_function *function,
                                                   bundlegen_host_ptr in_host)
{
    bundlegen_arena_mark mark = context->arena.top;
    void *frame = NULL;
    sgx_status_t status = bundlegen_ecall_bridge_read_frame(context, function, in_host, &frame);
    if (status == SGX_SUCCESS)
        status = bundlegen_server_run_frame(context, header, function, frame);
    if (status == SGX_SUCCESS)
        bundlegen_port_write(in_host, frame, function->result_size);
    bundlegen_arena_release(&context->arena, mark);
    return status;
}

static sgx_status_t bundlegen_server_batch(bundlegen_context *context, uint64_t header,
                                           const bundlegen_payload *payload, uint64_t *done)
{
    const bundlegen_function *function = NULL;
    BUNDLEGEN_TRY(bundlegen_server_find_function(header, &function));
    size_t words = bundlegen_column_request_words(function);
    if (words <= BUNDLEGEN_PAYLOAD_WORDS)
        return bundlegen_ecall_batch_run(context, function, (const void *)payload, done);
    BUNDLEGEN_REQUIRE(bundlegen_port_is_host_words(payload->indirect, 8 * words));
    bundlegen_port_fence();
    bundlegen_batch_request *request = bundlegen_arena_allocate(&context->arena, 8 * words);
    if (!request)
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_port_read_words(request, payload->indirect, words);
    return bundlegen_ecall_batch_run(context, function, request, done);
}

/* The requests other than single calls. */
static sgx_status_t bundlegen_server_answer(bundlegen_context *context, uint64_t header,
                                            const bundlegen_payload *request, uint64_t *answer)
{
    switch (bundlegen_wire_kind(header)) {
    case BUNDLEGEN_REQUEST_BATCH:
        return bundlegen_server_batch(context, header, request, answer);
#if BUNDLEGEN_HAS_GRAPHS
    case BUNDLEGEN_REQUEST_GRAPH_ONCE:
        return bundlegen_graph_table_run_once(context, &request->graph, answer);
    case BUNDLEGEN_REQUEST_GRAPH_PREPARE:
        return bundlegen_graph_table_prepare(&request->graph, answer);
    case BUNDLEGEN_REQUEST_GRAPH_RUN:
        return bundlegen_graph_table_run(context, request->prepared.handle, answer);
    case BUNDLEGEN_REQUEST_GRAPH_FREE:
        return bundlegen_graph_table_free(request->prepared.handle);
#else
    case BUNDLEGEN_REQUEST_GRAPH_ONCE:
    case BUNDLEGEN_REQUEST_GRAPH_PREPARE:
    case BUNDLEGEN_REQUEST_GRAPH_RUN:
    case BUNDLEGEN_REQUEST_GRAPH_FREE:
        return SGX_ERROR_FEATURE_NOT_SUPPORTED;
#endif
#if BUNDLEGEN_HAS_CACHES
    case BUNDLEGEN_REQUEST_AUDIT:
        return bundlegen_audit();
#endif
    default:
        return SGX_ERROR_INVALID_PARAMETER;
    }
}

/* Not inlined, so that the path of a single call stays short. */
static __attribute__((noinline)) sgx_status_t
bundlegen_server_handle_other(bundlegen_context *context, bundlegen_host_ptr slot, uint64_t header,
                              const bundlegen_payload *request)
{
    bundlegen_arena_mark mark = context->arena.top;
    uint64_t answer = 0;
    sgx_status_t status = bundlegen_server_answer(context, header, request, &answer);
    bundlegen_arena_release(&context->arena, mark);
    bundlegen_port_store(bundlegen_slot_payload(slot), answer);
    return status;
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_server_handle_one(bundlegen_server *server,
                                                          bundlegen_host_ptr slot, uint64_t header)
{
    /* The private copy of the payload. For a small call it is the frame. */
    bundlegen_payload request __attribute__((aligned(BUNDLEGEN_CACHE_LINE)));
    unsigned kind = bundlegen_wire_kind(header);
    bundlegen_port_read_words(&request, bundlegen_slot_payload(slot), BUNDLEGEN_PAYLOAD_WORDS);
    if (!BUNDLEGEN_LIKELY(kind == BUNDLEGEN_REQUEST_CALL ||
                          kind == BUNDLEGEN_REQUEST_CALL_AND_CACHE))
        return bundlegen_server_handle_other(&server->context, slot, header, &request);

    const bundlegen_function *function = NULL;
    BUNDLEGEN_TRY(bundlegen_server_find_function(header, &function));
    if (function->frame_size > BUNDLEGEN_PAYLOAD_BYTES)
        return bundlegen_server_call_indirect(&server->context, header, function, request.indirect);
    BUNDLEGEN_TRY(bundlegen_server_run_frame(&server->context, header, function, &request));
    bundlegen_port_write_padded(bundlegen_slot_payload(slot), &request, function->result_size);
    return SGX_SUCCESS;
}

#if BUNDLEGEN_HAS_LAZY_ECALLS
static __attribute__((noinline)) sgx_status_t
bundlegen_server_handle_sequence(bundlegen_server *server, bundlegen_host_ptr payload)
{
    bundlegen_sequence_request request;
    bundlegen_port_read_words(&request, payload, sizeof request / 8);
    BUNDLEGEN_REQUIRE(request.count <= BUNDLEGEN_SEQUENCE_SLOTS);
    BUNDLEGEN_REQUIRE(
        bundlegen_port_is_host_words(request.slots, request.count * sizeof(bundlegen_slot)));
    bundlegen_port_fence();
    for (size_t i = 0; i < request.count; i++) {
        size_t position = bundlegen_port_mask_index(i, request.count);
        bundlegen_host_ptr slot =
            bundlegen_port_offset(request.slots, position * sizeof(bundlegen_slot));
        uint64_t header = bundlegen_slot_header(slot);
        bundlegen_slot_reply(slot, header, bundlegen_server_handle_one(server, slot, header));
    }
    return SGX_SUCCESS;
}
#endif

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_handle_request(bundlegen_server *server,
                                                              size_t channel,
                                                              bundlegen_host_ptr slot,
                                                              uint64_t header)
{
    bundlegen_server_set_home(server, channel, slot, header);
#if BUNDLEGEN_HAS_LAZY_ECALLS
    if (bundlegen_wire_kind(header) == BUNDLEGEN_REQUEST_SEQUENCE)
        return bundlegen_server_handle_sequence(server, bundlegen_slot_payload(slot));
#endif
    return bundlegen_server_handle_one(server, slot, header);
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_between_rounds(bundlegen_server *server)
{
#if BUNDLEGEN_HAS_CACHES
    if (server->until_audit--)
        return;
    /* The user's audit handler may make ocalls, and the last caller is waiting no more. */
    if (bundlegen_port_address(server->told_home))
        bundlegen_server_set_home(server, BUNDLEGEN_MAILBOXES, BUNDLEGEN_HOST_NULL, 0);
    server->until_audit = bundlegen_cache_audit_next_slice();
#endif
    (void)server;
}

static sgx_status_t bundlegen_server_serve(bundlegen_server *server, bundlegen_host_ptr payload)
{
    bundlegen_serve_request request;
    bundlegen_port_read_words(&request, payload, offsetof(bundlegen_serve_request, home) / 8);
    BUNDLEGEN_REQUIRE(
        bundlegen_port_is_host_words(request.channels, sizeof(bundlegen_channel_memory)));
    BUNDLEGEN_REQUIRE(
        bundlegen_port_address(request.channels) % __alignof__(bundlegen_channel_memory) == 0);
    BUNDLEGEN_REQUIRE(request.worker < BUNDLEGEN_MAX_WORKERS);
    bundlegen_port_fence();
    server->told_home = BUNDLEGEN_HOST_MEMBER(payload, bundlegen_serve_request, home);
#if BUNDLEGEN_HAS_MARKED_OCALLS
    server->channels = request.channels;
    server->home =
        bundlegen_home_register(BUNDLEGEN_CHANNEL_SETTING(request.channels, spin_pauses));
#endif
    bundlegen_bool is_idle = bundlegen_serve_channels(server, request.channels, request.worker);
    /* An audit may still make ocalls, and the last caller is waiting no more. */
    bundlegen_server_set_home(server, BUNDLEGEN_MAILBOXES, BUNDLEGEN_HOST_NULL, 0);
#if BUNDLEGEN_HAS_MARKED_OCALLS
    if (server->home)
        bundlegen_home_unregister(server->home);
    server->home = NULL;
#endif
    server->told_home = BUNDLEGEN_HOST_NULL;
    bundlegen_port_store(payload, is_idle);
    return SGX_SUCCESS;
}

static sgx_status_t bundlegen_server_flush(bundlegen_server *server, bundlegen_host_ptr payload)
{
    bundlegen_flush_request request;
    bundlegen_port_read_words(&request, payload, sizeof request / 8);
    BUNDLEGEN_REQUIRE(bundlegen_port_is_host_words(request.ring, sizeof(bundlegen_ring)));
    BUNDLEGEN_REQUIRE(bundlegen_port_address(request.ring) % __alignof__(bundlegen_ring) == 0);
    bundlegen_port_fence();
    bundlegen_port_store(payload,
                         bundlegen_serve_flush(server, request.ring, BUNDLEGEN_NO_CHANNEL));
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_server_run(bundlegen_host_ptr slot, uint64_t header)
{
    bundlegen_server server;
    server.told_home = BUNDLEGEN_HOST_NULL;
    bundlegen_context_init(&server.context, bundlegen_host_regions_get()->stop);
#if BUNDLEGEN_HAS_CACHES
    static unsigned until_audit; /* goes on from one ecall to the next */
    server.until_audit = BUNDLEGEN_LOAD(until_audit);
#endif
    sgx_status_t status;
    switch (bundlegen_wire_kind(header)) {
    case BUNDLEGEN_REQUEST_SERVE:
        status = bundlegen_server_serve(&server, bundlegen_slot_payload(slot));
        break;
    case BUNDLEGEN_REQUEST_FLUSH:
        status = bundlegen_server_flush(&server, bundlegen_slot_payload(slot));
        break;
    default:
        status = bundlegen_port_handle_request(&server, BUNDLEGEN_NO_CHANNEL, slot, header);
    }
#if BUNDLEGEN_HAS_CACHES
    bundlegen_port_between_rounds(&server);
    BUNDLEGEN_STORE(until_audit, server.until_audit);
#endif
    bundlegen_arena_destroy(&server.context.arena);
    return status;
}
