#include "host/server.h"

#include <stdlib.h>

#include "host/caller.h"
#include "host/ocall.h"
#include "host/pool/schedule.h"
#include "host/pool/wait.h"
#include "transport/serve.h"

struct bundlegen_server {
    const bundlegen_interface *interface;
    bundlegen_caller *caller; /* this thread's, or NULL before the handshake */
    bundlegen_nesting outer;
    bundlegen_trace_path path;
    bundlegen_context context;
};

BUNDLEGEN_INLINE void bundlegen_server_start(bundlegen_server *server,
                                             const bundlegen_interface *interface,
                                             bundlegen_caller *caller, bundlegen_trace_path path,
                                             bundlegen_position position)
{
    server->interface = interface;
    server->caller = caller;
    server->path = path;
    bundlegen_context_init(&server->context, caller ? &caller->session->stop : NULL);
    if (caller)
        server->outer = bundlegen_caller_enter(caller, position);
}

BUNDLEGEN_INLINE void bundlegen_server_end(bundlegen_server *server)
{
    if (server->caller)
        bundlegen_caller_leave(server->caller, server->outer);
    bundlegen_arena_destroy(&server->context.arena);
}

/* Counts a call. Gives the time if it is to be timed, or 0. */
BUNDLEGEN_INLINE uint64_t bundlegen_server_count(bundlegen_pool *pool, size_t channel,
                                                 bundlegen_trace_path path)
{
    bundlegen_meter *meter = &pool->channels.meters[channel];
    if (path == BUNDLEGEN_TRACE_DIRECT) {
        BUNDLEGEN_ADD(meter->direct, 1);
    } else if (channel == BUNDLEGEN_NO_CHANNEL) {
        BUNDLEGEN_ADD(meter->fallback, 1);
    } else if (channel >= BUNDLEGEN_MAILBOXES) {
        return 0; /* a ring's ticket counts its calls */
    } else if (path == BUNDLEGEN_TRACE_FALLBACK) {
        BUNDLEGEN_INCREMENT(meter->fallback);
        bundlegen_schedule_wake_if_needed(pool, channel);
        return bundlegen_meter_start(meter, BUNDLEGEN_SAMPLE_FALLBACK, pool->transition_ns);
    } else {
        BUNDLEGEN_INCREMENT(meter->switchless);
        return bundlegen_meter_start(meter, BUNDLEGEN_SAMPLE_SWITCHLESS, BUNDLEGEN_HAND_OVER_NS);
    }
    return 0;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_handle_request(bundlegen_server *server,
                                                              size_t channel,
                                                              bundlegen_host_ptr slot,
                                                              uint64_t header)
{
    size_t id = bundlegen_wire_subject(header);
    BUNDLEGEN_REQUIRE_OR(id < server->interface->ocalls.count, BUNDLEGEN_ERROR_MISMATCH);
    const bundlegen_function *function = server->interface->ocalls.rows[id];
    bundlegen_payload *payload = bundlegen_slot_payload(slot);
    bundlegen_bool is_batch = bundlegen_wire_kind(header) == BUNDLEGEN_REQUEST_BATCH;
    if (!server->caller)
        return bundlegen_ocall_run(&server->context, function, payload, is_batch);

    const bundlegen_trace_hooks *tracer = &bundlegen_process.tracer;
    bundlegen_pool *pool = &server->caller->session->ocalls;
    bundlegen_trace_path path =
        function->flags & BUNDLEGEN_DIRECT ? BUNDLEGEN_TRACE_DIRECT : server->path;
    uint64_t started = bundlegen_server_count(pool, channel, path);
    if (tracer->begin)
        tracer->begin(server->caller->eid, BUNDLEGEN_TRACE_OCALL, function->name);
    sgx_status_t status = bundlegen_ocall_run(&server->context, function, payload, is_batch);
    if (tracer->end)
        tracer->end(path, is_batch ? payload->ocall_batch.done : 1, status);
    if (started)
        bundlegen_schedule_end_sample(pool, &pool->channels.meters[channel], started, 0);
    return status;
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_between_rounds(bundlegen_server *server)
{
    (void)server;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_server_serve(bundlegen_pool *pool, size_t worker,
                                                       bundlegen_bool *is_idle)
{
    bundlegen_caller *caller = bundlegen_caller_get(pool->session);
    if (!caller)
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_server server;
    bundlegen_server_start(&server, caller->interface, caller, BUNDLEGEN_TRACE_SWITCHLESS,
                           BUNDLEGEN_IN_HOST_WORKER);
    *is_idle = bundlegen_serve_channels(&server, pool->channels.shared, worker);
    bundlegen_server_end(&server);
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_server_flush(bundlegen_pool *pool, size_t channel,
                                                       uint64_t *calls)
{
    bundlegen_caller *caller = bundlegen_caller_get(pool->session);
    if (!caller)
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_server server;
    bundlegen_server_start(&server, caller->interface, caller, BUNDLEGEN_TRACE_FALLBACK,
                           BUNDLEGEN_IN_HOST_WORKER);
    *calls =
        bundlegen_serve_flush(&server, bundlegen_channels_ring(&pool->channels, channel), channel);
    bundlegen_server_end(&server);
    return SGX_SUCCESS;
}

static sgx_status_t bundlegen_server_await(bundlegen_pool *pool, size_t channel,
                                           const bundlegen_await_request *request)
{
    if (channel < BUNDLEGEN_MAILBOXES)
        return bundlegen_wait_for_reply(pool, &pool->channels.shared->mailboxes[channel].slot);
    return bundlegen_wait_for_stream(pool, channel, request->number, request->blocks != 0);
}

static sgx_status_t bundlegen_server_answer(bundlegen_server *server,
                                            bundlegen_ocall_message *message)
{
    bundlegen_session *session = (bundlegen_session *)(uintptr_t)message->session;
    bundlegen_payload *payload = &message->slot.payload;
    switch (bundlegen_wire_kind(message->slot.header)) {
    case BUNDLEGEN_REQUEST_CALL:
    case BUNDLEGEN_REQUEST_BATCH:
        return bundlegen_port_handle_request(server, message->channel, &message->slot,
                                             message->slot.header);
    case BUNDLEGEN_REQUEST_AWAIT:
        return bundlegen_server_await(&session->ocalls, message->channel, &payload->await);
    case BUNDLEGEN_REQUEST_WORKER:
        bundlegen_schedule_request_worker(&session->ocalls, message->channel);
        return SGX_SUCCESS;
    case BUNDLEGEN_REQUEST_ALLOCATE:
        payload->answer = (uintptr_t)malloc(payload->allocate.size);
        return SGX_SUCCESS;
    case BUNDLEGEN_REQUEST_FREE:
        free(payload->free.memory);
        return SGX_SUCCESS;
    default: /* a ping */
        return SGX_SUCCESS;
    }
}

BUNDLEGEN_INTERNAL sgx_status_t
bundlegen_server_handle_message(const bundlegen_interface *interface, void *argument)
{
    bundlegen_ocall_message *message = argument;
    bundlegen_session *session = (bundlegen_session *)(uintptr_t)message->session;
    /* A thread that the enclave has created gets its handle here. */
    bundlegen_caller *caller = session ? bundlegen_caller_get(session) : NULL;
    bundlegen_server server;
    bundlegen_server_start(&server, interface, caller, BUNDLEGEN_TRACE_FALLBACK,
                           BUNDLEGEN_IN_ECALL);
    sgx_status_t status = bundlegen_server_answer(&server, message);
    bundlegen_server_end(&server);
    bundlegen_slot_reply(&message->slot, message->slot.header, status);
    return SGX_SUCCESS;
}
