#include "host/server.h"

#include "host/home.h"
#include "host/ocall.h"
#include "host/owner.h"
#include "host/pool/schedule.h"
#include "host/pool/sizes.h"
#include "host/pool/wait.h"
#include "host/verify.h"
#include "transport/serve.h"

/* The enclave has spun for nothing if it has left a request in the mailbox. */
static void bundlegen_server_count_withdrawal(bundlegen_pool *pool, size_t channel)
{
    bundlegen_slot *slot = &pool->channels.shared->mailboxes[channel].slot;
    uint64_t header = bundlegen_slot_header(slot);
    if (bundlegen_wire_is_reply(header))
        return;
    bundlegen_slot_reply(slot, header, SGX_SUCCESS); /* so that it counts once */
    if (BUNDLEGEN_LOAD(pool->insists))
        BUNDLEGEN_ADD(pool->lost_ns, BUNDLEGEN_SPIN_NS);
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
        bundlegen_server_count_withdrawal(pool, channel);
        bundlegen_schedule_wake_if_needed(pool, channel);
        return bundlegen_meter_start_fallback(meter, pool->transition_ns);
    } else {
        bundlegen_meter_count_switchless(meter);
        return bundlegen_meter_start(meter, BUNDLEGEN_SAMPLE_SWITCHLESS, BUNDLEGEN_HAND_OVER_NS);
    }
    return 0;
}

typedef struct {
    bundlegen_context *context;
    const bundlegen_function *function;
    bundlegen_payload *payload;
    bundlegen_bool is_batch;
    bundlegen_bool is_too_large; /* for a worker */
} bundlegen_server_call;

/* Of a single call. */
BUNDLEGEN_INLINE void *bundlegen_server_frame(const bundlegen_server_call *call)
{
    return call->function->frame_size > BUNDLEGEN_PAYLOAD_BYTES ? call->payload->indirect
                                                                : call->payload;
}

/* For a single call with buffers that has come by a mailbox, or in the place of that. */
static void bundlegen_server_apply_size_limit(const bundlegen_server *server, size_t channel,
                                              bundlegen_server_call *call)
{
    bundlegen_pool *pool = &server->caller->session->ocalls;
    size_t bytes = bundlegen_sizes_measure(call->function, bundlegen_server_frame(call), 0);
    if (bytes <= BUNDLEGEN_SMALL_CALL_BYTES)
        return;
    const void *staging = bundlegen_channel_staging(pool->channels.shared, channel);
    if (!server->is_worker)
        call->is_too_large = bundlegen_sizes_is_too_large(pool, bytes);
    else if (staging)
        bundlegen_sizes_time_transfer(pool,
                                      bundlegen_bytes_at(staging, BUNDLEGEN_SMALL_CALL_BYTES));
}

static sgx_status_t bundlegen_server_run(void *argument)
{
    const bundlegen_server_call *call = argument;
    return bundlegen_ocall_run(call->context, call->function, call->payload, call->is_batch);
}

/* Runs the call on the thread that it belongs to, or in that thread's place. */
BUNDLEGEN_INLINE sgx_status_t bundlegen_server_place(bundlegen_server *server, size_t channel,
                                                     bundlegen_server_call *call)
{
    bundlegen_caller *caller = server->caller;
    if (!server->is_worker) {
        if (caller->position == BUNDLEGEN_IN_ECALL && bundlegen_home_slot(caller))
            return bundlegen_home_forward(caller, (bundlegen_task){bundlegen_server_run, call});
        return bundlegen_server_run(call);
    }
    bundlegen_thread *owner = NULL;
    if (channel < BUNDLEGEN_MAILBOXES)
        owner = BUNDLEGEN_LOAD(caller->session->ocalls.channels.owners[channel]);
    bundlegen_owner_start_call(caller->thread, owner);
    sgx_status_t status = bundlegen_server_run(call);
    bundlegen_owner_end_call(caller->thread);
    return status;
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_server_find_call(bundlegen_server *server,
                                                         bundlegen_slot *slot, uint64_t header,
                                                         bundlegen_server_call *call)
{
    size_t id = bundlegen_wire_subject(header);
    unsigned kind = bundlegen_wire_kind(header);
    BUNDLEGEN_REQUIRE_OR(id < server->interface->ocalls.count, BUNDLEGEN_ERROR_MISMATCH);
    *call = (bundlegen_server_call){
        &server->context, server->interface->ocalls.rows[id], &slot->payload,
        kind == BUNDLEGEN_REQUEST_BATCH || kind == BUNDLEGEN_HOME_BATCH, 0};
    return SGX_SUCCESS;
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_server_trace(bundlegen_server *server, size_t channel,
                                                     bundlegen_server_call *call,
                                                     bundlegen_trace_path path)
{
    const bundlegen_trace_hooks *tracer = &bundlegen_process.tracer;
    bundlegen_verify_note(&server->caller->session->ocalls, call->function, BUNDLEGEN_FACT_REACHED);
    if (tracer->show_frame && !call->is_batch)
        tracer->show_frame(bundlegen_server_frame(call));
    if (tracer->begin) {
        tracer->begin(server->caller->eid, BUNDLEGEN_TRACE_OCALL, call->function->name);
        if (call->is_too_large && tracer->explain)
            tracer->explain(BUNDLEGEN_REASON_TOO_LARGE);
        else if (path == BUNDLEGEN_TRACE_FALLBACK && tracer->explain)
            bundlegen_schedule_explain(&server->caller->session->ocalls, channel);
    }
    sgx_status_t status = bundlegen_server_place(server, channel, call);
    if (tracer->end)
        tracer->end(path, call->is_batch ? call->payload->ocall_batch.done : 1, status);
    return status;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_handle_request(bundlegen_server *server,
                                                              size_t channel,
                                                              bundlegen_host_ptr slot,
                                                              uint64_t header)
{
    bundlegen_server_call call;
    BUNDLEGEN_TRY(bundlegen_server_find_call(server, slot, header, &call));
    if (!server->caller)
        return bundlegen_server_run(&call);
    bundlegen_pool *pool = &server->caller->session->ocalls;
    if (bundlegen_process.verify.is_on && bundlegen_wire_channel_bit(channel) & BUNDLEGEN_ALL_RINGS)
        bundlegen_verify_note_stream(pool, channel, call.function);
    bundlegen_trace_path path =
        call.function->flags & BUNDLEGEN_DIRECT ? BUNDLEGEN_TRACE_DIRECT : server->path;
    if (call.function->buffer_count && !call.is_batch && channel < BUNDLEGEN_MAILBOXES &&
        path != BUNDLEGEN_TRACE_DIRECT)
        bundlegen_server_apply_size_limit(server, channel, &call);
    uint64_t started = 0;
    if (call.is_too_large)
        bundlegen_sizes_count_fallback(pool);
    else
        started = bundlegen_server_count(pool, channel, path);
    /* The answer goes into the slot just before the reply, or the spinning caller would take the
     * cache line back in between. */
    bundlegen_payload *in_slot = call.payload, copy = *in_slot;
    call.payload = &copy;
    sgx_status_t status = bundlegen_server_trace(server, channel, &call, path);
    if (started)
        bundlegen_schedule_end_sample(pool, &pool->channels.meters[channel], started, 0);
    *in_slot = copy;
    return status;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_server_run_at_home(bundlegen_caller *caller,
                                                             bundlegen_slot *slot, uint64_t header)
{
    bundlegen_server server;
    bundlegen_server_call call;
    BUNDLEGEN_INCREMENT(caller->session->ecalls.channels.meters[caller->channel].home_calls);
    bundlegen_server_start(&server, caller->session->interface, caller, BUNDLEGEN_TRACE_SWITCHLESS,
                           BUNDLEGEN_IN_POSTED_OCALL);
    sgx_status_t status = bundlegen_server_find_call(&server, slot, header, &call);
    if (status == SGX_SUCCESS)
        status = bundlegen_server_trace(&server, BUNDLEGEN_NO_CHANNEL, &call, server.path);
    bundlegen_server_end(&server);
    return status;
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_between_rounds(bundlegen_server *server)
{
    bundlegen_thread *self = server->caller->thread;
    if (self->acts_for && BUNDLEGEN_LOAD(self->acts_for->lent.is_recalled))
        bundlegen_owner_switch(self, NULL);
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_server_serve(bundlegen_pool *pool, size_t worker,
                                                       bundlegen_bool *is_idle)
{
    bundlegen_caller *caller = bundlegen_caller_get(pool->session);
    if (!caller)
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_server server;
    bundlegen_server_start(&server, pool->session->interface, caller, BUNDLEGEN_TRACE_SWITCHLESS,
                           BUNDLEGEN_IN_POSTED_OCALL);
    server.is_worker = 1;
    *is_idle = bundlegen_serve_channels(&server, pool->channels.shared, worker);
    bundlegen_owner_switch(caller->thread, NULL);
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
    bundlegen_server_start(&server, pool->session->interface, caller, BUNDLEGEN_TRACE_FALLBACK,
                           BUNDLEGEN_IN_POSTED_OCALL);
    *calls =
        bundlegen_serve_flush(&server, bundlegen_channels_ring(&pool->channels, channel), channel);
    bundlegen_server_end(&server);
    return SGX_SUCCESS;
}
