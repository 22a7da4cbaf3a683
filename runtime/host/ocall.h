/* The host's end of marked ocalls: on a worker, and by an ordinary ocall. */
#ifndef BUNDLEGEN_HOST_OCALL_H
#define BUNDLEGEN_HOST_OCALL_H

#include "common/invoke.h"
#include "common/serve.h"
#include "host/waiting.h"

struct bundlegen_server {
    const bundlegen_interface *interface;
    bundlegen_session *session; /* NULL before the greeting */
    bundlegen_trace_path path;
    bundlegen_visit visit; /* a thread that the enclave created would have none */
    bundlegen_call call;
};

BUNDLEGEN_HOT void bundlegen_server_start(bundlegen_server *server,
                                          const bundlegen_interface *interface,
                                          bundlegen_session *session, bundlegen_trace_path path,
                                          bundlegen_bool is_host_worker)
{
    server->interface = interface;
    server->session = session;
    server->path = path;
    bundlegen_call_start(&server->call, session ? &session->stop : NULL);
    if (session) {
        bundlegen_begin_visit(&server->visit, session);
        server->visit.is_host_worker = is_host_worker;
    }
}

BUNDLEGEN_HOT void bundlegen_server_end(bundlegen_server *server)
{
    if (server->session)
        bundlegen_end_visit(&server->visit);
    bundlegen_arena_end(&server->call.arena);
}

/* The buffers are staged already. Only a bundle needs to know their sizes. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_run_staged(bundlegen_call *call,
                                                   const bundlegen_function *function, void *staged)
{
    bundlegen_arena_mark mark = call->arena.top;
    void *frame = bundlegen_take_frame(&call->arena, function);
    if (!frame)
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_peer_read_words(frame, staged, function->frame_size / 8);
    sgx_status_t status = SGX_SUCCESS;
    if (function->flags & BUNDLEGEN_BUNDLE && function->buffer_count) {
        call->buffers = bundlegen_take_buffers(&call->arena, function);
        status = bundlegen_locate_all(function, frame, NULL, BUNDLEGEN_IN_SELF, call->buffers);
    }
    if (status == SGX_SUCCESS)
        status = function->run(frame, call);
    bundlegen_peer_write_words(staged, frame, bundlegen_words_in(bundlegen_answer_size(function)));
    bundlegen_give_back(&call->arena, mark);
    return status;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_run_load(bundlegen_call *call,
                                                 const bundlegen_function *function,
                                                 bundlegen_word *words)
{
    size_t stride = bundlegen_round_up(function->frame_size, BUNDLEGEN_ALIGNMENT);
    for (words[0] = 0; words[0] < words[1]; words[0]++)
        BUNDLEGEN_TRY(bundlegen_run_staged(call, function,
                                           (void *)(uintptr_t)(words[2] + words[0] * stride)));
    return SGX_SUCCESS;
}

BUNDLEGEN_HOT sgx_status_t bundlegen_run_ocall(bundlegen_server *server,
                                               const bundlegen_function *function,
                                               bundlegen_slot *slot, unsigned kind)
{
    const bundlegen_trace_hooks *tracer = &bundlegen_process.tracer;
    bundlegen_bool is_traced = tracer->begin && server->session;
    if (is_traced)
        tracer->begin(server->session->eid, BUNDLEGEN_TRACE_OCALL, function->name);
    void *frame = function->frame_size > BUNDLEGEN_PAYLOAD ? (void *)(uintptr_t)slot->payload[0]
                                                           : slot->payload;
    sgx_status_t status = kind == BUNDLEGEN_BATCH
                              ? bundlegen_run_load(&server->call, function, slot->payload)
                              : bundlegen_run_staged(&server->call, function, frame);
    if (is_traced)
        tracer->end(server->path, kind == BUNDLEGEN_BATCH ? slot->payload[0] : 1, status);
    return status;
}

static inline sgx_status_t bundlegen_perform(bundlegen_server *server, size_t channel,
                                             bundlegen_slot *slot, uint64_t header)
{
    size_t id = bundlegen_subject_of(header);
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
        BUNDLEGEN_COUNT(meter->fallback);
        bundlegen_attend(pool, channel);
        started = bundlegen_sample_start(meter, BUNDLEGEN_SAMPLE_SLOW, pool->transition_ns);
    } else if (meter && channel < BUNDLEGEN_MAILBOXES) {
        BUNDLEGEN_COUNT(meter->switchless);
        started = bundlegen_sample_start(meter, BUNDLEGEN_SAMPLE_QUICK, BUNDLEGEN_HAND_OVER_NS);
    }
    sgx_status_t status = bundlegen_run_ocall(server, function, slot, bundlegen_kind_of(header));
    if (started)
        bundlegen_sample_end(pool, meter, started, 0);
    return status;
}

static inline void bundlegen_between_rounds(bundlegen_server *server)
{
    (void)server;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_stay_outside(bundlegen_pool *pool, size_t worker,
                                                     bundlegen_bool *is_idle)
{
    bundlegen_server server;
    bundlegen_server_start(&server, pool->session->interface, pool->session,
                           BUNDLEGEN_TRACE_SWITCHLESS, 1);
    *is_idle = bundlegen_serve(&server, pool->exchange, worker);
    bundlegen_server_end(&server);
    return SGX_SUCCESS;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_flush_outside(bundlegen_pool *pool, size_t channel,
                                                      uint64_t *calls)
{
    bundlegen_server server;
    bundlegen_server_start(&server, pool->session->interface, pool->session,
                           BUNDLEGEN_TRACE_FALLBACK, 1);
    *calls = bundlegen_flush(&server, &pool->exchange->rings[channel % BUNDLEGEN_RINGS], channel);
    bundlegen_server_end(&server);
    return SGX_SUCCESS;
}

/* The runtime's own requests. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_assist(bundlegen_session *session, size_t channel,
                                               unsigned kind, bundlegen_word *words)
{
    bundlegen_pool *pool = session && channel < BUNDLEGEN_CHANNELS ? &session->ocalls : NULL;
    if (kind == BUNDLEGEN_ALLOCATE)
        words[0] = (uintptr_t)malloc(words[0]);
    else if (kind == BUNDLEGEN_FREE)
        free((void *)(uintptr_t)words[0]);
    else if (kind == BUNDLEGEN_NUDGE && pool)
        bundlegen_find_worker(pool, channel);
    else if (kind == BUNDLEGEN_AWAIT && pool && channel < BUNDLEGEN_MAILBOXES)
        return bundlegen_await_reply(pool, &pool->exchange->mailboxes[channel].slot);
    else if (kind == BUNDLEGEN_AWAIT && pool)
        return bundlegen_settle(pool, channel, words[0], words[1] != 0);
    return SGX_SUCCESS;
}

/* The bridge of every marked ocall, and of the runtime's own. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_open_envelope(const bundlegen_interface *interface,
                                                      void *pointer)
{
    bundlegen_envelope *envelope = pointer;
    bundlegen_session *session = (bundlegen_session *)(uintptr_t)envelope->session;
    uint64_t header = envelope->slot.header;
    size_t channel = bundlegen_min(envelope->channel, BUNDLEGEN_CHANNELS);
    bundlegen_server server;
    bundlegen_server_start(&server, interface, session, BUNDLEGEN_TRACE_FALLBACK, 0);
    sgx_status_t status =
        bundlegen_kind_of(header) < BUNDLEGEN_HELLO
            ? bundlegen_perform(&server, channel, &envelope->slot, header)
            : bundlegen_assist(session, channel, bundlegen_kind_of(header), envelope->slot.payload);
    bundlegen_server_end(&server);
    bundlegen_reply(&envelope->slot, header, status);
    return SGX_SUCCESS;
}

#endif
