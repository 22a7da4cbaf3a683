/* The host's end of marked ocalls: on a worker, and by an ordinary ocall. */
#ifndef BUNDLEGEN_HOST_OCALL_H
#define BUNDLEGEN_HOST_OCALL_H

#include "host/system.h"
#include "host/waiting.h"

struct bundlegen_server {
    const bundlegen_interface *interface;
    bundlegen_session *session; /* NULL before the greeting */
    bundlegen_trace_path path;
    bundlegen_visit visit; /* a thread that the enclave created would have none */
    bundlegen_context call;
};

BUNDLEGEN_INLINE void bundlegen_server_start(bundlegen_server *server,
                                             const bundlegen_interface *interface,
                                             bundlegen_session *session, bundlegen_trace_path path,
                                             bundlegen_bool is_host_worker)
{
    server->interface = interface;
    server->session = session;
    server->path = path;
    bundlegen_context_init(&server->call, session ? &session->stop : NULL);
    if (session) {
        bundlegen_begin_visit(&server->visit, session);
        server->visit.is_host_worker = is_host_worker;
    }
}

BUNDLEGEN_INLINE void bundlegen_server_end(bundlegen_server *server)
{
    if (server->session)
        bundlegen_end_visit(&server->visit);
    bundlegen_arena_destroy(&server->call.arena);
}

/* The buffers are staged already. Only a bundle needs to know their sizes. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_run_staged(bundlegen_context *call,
                                                     const bundlegen_function *function,
                                                     void *staged)
{
    bundlegen_arena_mark mark = call->arena.top;
    void *frame = bundlegen_frame_allocate(&call->arena, function);
    if (!frame)
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_port_read_words(frame, staged, function->frame_size / 8);
    sgx_status_t status = SGX_SUCCESS;
    if (function->flags & BUNDLEGEN_BUNDLE && function->buffer_count) {
        call->buffers = bundlegen_buffer_allocate(&call->arena, function);
        status =
            bundlegen_buffer_validate_all(function, frame, BUNDLEGEN_IN_OWN_MEMORY, call->buffers);
    }
    if (status == SGX_SUCCESS)
        status = function->run(frame, call);
    bundlegen_port_write_words(staged, frame,
                               bundlegen_size_in_words(bundlegen_frame_answer_size(function)));
    bundlegen_arena_release(&call->arena, mark);
    return status;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_run_load(bundlegen_context *call,
                                                   const bundlegen_function *function,
                                                   bundlegen_word *words)
{
    size_t stride = bundlegen_size_round_up(function->frame_size, BUNDLEGEN_ALIGNMENT);
    for (words[0] = 0; words[0] < words[1]; words[0]++)
        BUNDLEGEN_TRY(bundlegen_run_staged(call, function,
                                           (void *)(uintptr_t)(words[2] + words[0] * stride)));
    return SGX_SUCCESS;
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_run_ocall(bundlegen_server *server,
                                                  const bundlegen_function *function,
                                                  bundlegen_slot *slot, unsigned kind)
{
    const bundlegen_trace_hooks *tracer = &bundlegen_process.tracer;
    bundlegen_bool is_traced = tracer->begin && server->session;
    if (is_traced)
        tracer->begin(server->session->eid, BUNDLEGEN_TRACE_OCALL, function->name);
    void *frame = function->frame_size > BUNDLEGEN_PAYLOAD_BYTES
                      ? (void *)(uintptr_t)slot->payload.words[0]
                      : slot->payload.words;
    sgx_status_t status = kind == BUNDLEGEN_REQUEST_BATCH
                              ? bundlegen_run_load(&server->call, function, slot->payload.words)
                              : bundlegen_run_staged(&server->call, function, frame);
    if (is_traced)
        tracer->end(server->path, kind == BUNDLEGEN_REQUEST_BATCH ? slot->payload.words[0] : 1,
                    status);
    return status;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_handle_request(bundlegen_server *server,
                                                              size_t channel, void *slot,
                                                              uint64_t header)
{
    size_t id = bundlegen_wire_subject(header);
    if (id >= server->interface->ocalls.count)
        return BUNDLEGEN_ERROR_MISMATCH;
    const bundlegen_function *function = server->interface->ocalls.rows[id];
    bundlegen_pool *pool = server->session ? &server->session->ocalls : NULL;
    bundlegen_meter *meter = pool ? &pool->meters[channel] : NULL;
    uint64_t started = 0;
    if (meter && function->flags & BUNDLEGEN_DIRECT) {
        server->path = BUNDLEGEN_TRACE_DIRECT;
        BUNDLEGEN_ADD(meter->direct, 1);
    } else if (meter && channel == BUNDLEGEN_CHANNELS) {
        BUNDLEGEN_ADD(meter->fallback, 1);
    } else if (meter && channel < BUNDLEGEN_MAILBOXES && server->path == BUNDLEGEN_TRACE_FALLBACK) {
        BUNDLEGEN_INCREMENT(meter->fallback);
        bundlegen_attend(pool, channel);
        started = bundlegen_sample_start(meter, BUNDLEGEN_SAMPLE_SLOW, pool->transition_ns);
    } else if (meter && channel < BUNDLEGEN_MAILBOXES) {
        BUNDLEGEN_INCREMENT(meter->switchless);
        started = bundlegen_sample_start(meter, BUNDLEGEN_SAMPLE_QUICK, BUNDLEGEN_HAND_OVER_NS);
    }
    sgx_status_t status = bundlegen_run_ocall(server, function, slot, bundlegen_wire_kind(header));
    if (started)
        bundlegen_sample_end(pool, meter, started, 0);
    return status;
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_between_rounds(bundlegen_server *server)
{
    (void)server;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_stay_outside(bundlegen_pool *pool, size_t worker,
                                                       bundlegen_bool *is_idle)
{
    bundlegen_server server;
    bundlegen_server_start(&server, pool->session->interface, pool->session,
                           BUNDLEGEN_TRACE_SWITCHLESS, 1);
    *is_idle = bundlegen_serve_channels(&server, pool->exchange, worker);
    bundlegen_server_end(&server);
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_flush_outside(bundlegen_pool *pool, size_t channel,
                                                        uint64_t *calls)
{
    bundlegen_server server;
    bundlegen_server_start(&server, pool->session->interface, pool->session,
                           BUNDLEGEN_TRACE_FALLBACK, 1);
    *calls =
        bundlegen_serve_flush(&server, &pool->exchange->rings[channel % BUNDLEGEN_RINGS], channel);
    bundlegen_server_end(&server);
    return SGX_SUCCESS;
}

/* The runtime's own requests. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_assist(bundlegen_session *session, size_t channel,
                                                 unsigned kind, bundlegen_word *words)
{
    bundlegen_pool *pool = session && channel < BUNDLEGEN_CHANNELS ? &session->ocalls : NULL;
    if (kind == BUNDLEGEN_REQUEST_ALLOCATE)
        words[0] = (uintptr_t)malloc(words[0]);
    else if (kind == BUNDLEGEN_REQUEST_FREE)
        free((void *)(uintptr_t)words[0]);
    else if (kind == BUNDLEGEN_REQUEST_WORKER && pool)
        bundlegen_find_worker(pool, channel);
    else if (kind == BUNDLEGEN_REQUEST_AWAIT && pool && channel < BUNDLEGEN_MAILBOXES)
        return bundlegen_await_reply(pool, &pool->exchange->mailboxes[channel].slot);
    else if (kind == BUNDLEGEN_REQUEST_AWAIT && pool)
        return bundlegen_settle(pool, channel, words[0], words[1] != 0);
    return SGX_SUCCESS;
}

/* The bridge of every marked ocall, and of the runtime's own. */
BUNDLEGEN_INTERNAL sgx_status_t
bundlegen_server_handle_message(const bundlegen_interface *interface, void *pointer)
{
    bundlegen_ocall_message *envelope = pointer;
    bundlegen_session *session = (bundlegen_session *)(uintptr_t)envelope->session;
    uint64_t header = envelope->slot.header;
    size_t channel = bundlegen_size_min(envelope->channel, BUNDLEGEN_CHANNELS);
    bundlegen_server server;
    bundlegen_server_start(&server, interface, session, BUNDLEGEN_TRACE_FALLBACK, 0);
    sgx_status_t status =
        bundlegen_wire_kind(header) < BUNDLEGEN_REQUEST_HANDSHAKE
            ? bundlegen_port_handle_request(&server, channel, &envelope->slot, header)
            : bundlegen_assist(session, channel, bundlegen_wire_kind(header),
                               envelope->slot.payload.words);
    bundlegen_server_end(&server);
    bundlegen_slot_reply(&envelope->slot, header, status);
    return SGX_SUCCESS;
}

#endif
