#include "host/request.h"

#include "host/home.h"
#include "host/pool/schedule.h"
#include "host/pool/wait.h"
#include "host/transition.h"
#include "host/verify.h"

static sgx_status_t bundlegen_request_by_transition(bundlegen_caller *caller,
                                                    const bundlegen_request *request)
{
    bundlegen_slot slot = {0};
    bundlegen_slot_fill(
        &slot,
        bundlegen_wire_header(0, request->kind, request->function ? request->function->id : 0),
        request->payload, request->words);
    sgx_status_t status = bundlegen_transition_request(caller, &slot);
    if (!bundlegen_wire_is_reply(slot.header)) /* it failed on its way */
        slot.payload.answer = 0;
    bundlegen_port_read_words(request->payload, &slot.payload, request->answer_words);
    return status;
}

static sgx_status_t bundlegen_request_fall_back(bundlegen_caller *caller,
                                                const bundlegen_request *request)
{
    bundlegen_pool *pool = &caller->session->ecalls;
    bundlegen_meter *meter = &pool->channels.meters[caller->channel];
    uint64_t started = 0;
    if (bundlegen_process.tracer.explain)
        bundlegen_schedule_explain(pool, caller->channel);
    if (caller->channel == BUNDLEGEN_NO_CHANNEL) {
        BUNDLEGEN_ADD(meter->fallback, 1);
    } else {
        BUNDLEGEN_INCREMENT(meter->fallback);
        started = bundlegen_meter_start(meter, BUNDLEGEN_SAMPLE_FALLBACK, 0);
    }
    sgx_status_t status = bundlegen_request_by_transition(caller, request);
    if (started)
        bundlegen_schedule_end_sample(pool, meter, started, pool->transition_ns);
    caller->last_path = BUNDLEGEN_TRACE_FALLBACK;
    return status;
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_request_by_worker(bundlegen_caller *caller,
                                                          const bundlegen_request *request)
{
    bundlegen_pool *pool = &caller->session->ecalls;
    bundlegen_channel_memory *shared = pool->channels.shared;
    bundlegen_mailbox *mailbox = &shared->mailboxes[caller->channel];
    bundlegen_meter *meter = &pool->channels.meters[caller->channel];
    uint64_t started = bundlegen_meter_start(meter, BUNDLEGEN_SAMPLE_SWITCHLESS, 0);
    uint64_t sent = bundlegen_mailbox_send(mailbox, request->kind,
                                           request->function ? request->function->id : 0,
                                           request->payload, request->words);
    uint64_t reply =
        bundlegen_slot_spin_while(&mailbox->slot, sent, BUNDLEGEN_LOAD(shared->claim_pauses));
    if (!BUNDLEGEN_LIKELY(bundlegen_wire_is_reply(reply))) {
        if (reply == sent &&
            !bundlegen_wait_for_claim(pool, caller->channel, &caller->sender, sent))
            return bundlegen_request_fall_back(caller, request);
        caller->is_waiting = 1;
        reply = bundlegen_home_serve(caller, reply);
        caller->is_waiting = caller->has_lost_worker = 0;
    }
    bundlegen_caller_run_queue(caller, &caller->home_queue);
    bundlegen_port_read_words(request->payload, &mailbox->slot.payload, request->answer_words);
    caller->sender.backoff = 0;
    caller->last_path = BUNDLEGEN_TRACE_SWITCHLESS;
    BUNDLEGEN_INCREMENT(meter->switchless);
    if (started)
        bundlegen_schedule_end_sample(pool, meter, started, BUNDLEGEN_HAND_OVER_NS);
    return bundlegen_wire_status(reply);
}

static BUNDLEGEN_UNLOCKED BUNDLEGEN_COLD void
bundlegen_request_take_mailbox(bundlegen_caller *caller)
{
    bundlegen_channels *channels = &caller->session->ecalls.channels;
    bundlegen_lock_take();
    caller->channel = bundlegen_channels_take(channels, BUNDLEGEN_ALL_MAILBOXES, caller->thread);
    bundlegen_lock_drop();
}

/* No worker is at the mailbox. Gives whether the call should wait for one that is waking. */
static bundlegen_bool bundlegen_request_find_worker(bundlegen_caller *caller)
{
    bundlegen_pool *pool = &caller->session->ecalls;
    if (caller->channel == BUNDLEGEN_NO_CHANNEL &&
        ~BUNDLEGEN_LOAD(pool->channels.taken) & BUNDLEGEN_ALL_MAILBOXES)
        bundlegen_request_take_mailbox(caller);
    bundlegen_schedule_wake_if_needed(pool, caller->channel);
    return BUNDLEGEN_LOAD(pool->insists) &&
           bundlegen_channel_has_worker(pool->channels.shared, caller->channel);
}

/* Under `bundlegen verify`. */
static BUNDLEGEN_COLD sgx_status_t bundlegen_request_as_verified(bundlegen_caller *caller,
                                                                 const bundlegen_request *request)
{
    bundlegen_pool *pool = &caller->session->ecalls;
    if (!bundlegen_verify_wants_worker(pool, request->function))
        return bundlegen_request_fall_back(caller, request);
    /* On one CPU, the worker may be asleep again already. The wait for its claim wakes it. */
    bundlegen_bool expects_worker =
        bundlegen_request_find_worker(caller) ||
        (caller->channel != BUNDLEGEN_NO_CHANNEL && BUNDLEGEN_LOAD(pool->insists));
    sgx_status_t status = expects_worker ? bundlegen_request_by_worker(caller, request)
                                         : bundlegen_request_fall_back(caller, request);
    if (caller->last_path == BUNDLEGEN_TRACE_SWITCHLESS)
        bundlegen_verify_log(pool, request->function, BUNDLEGEN_FACT_WORKER);
    return status;
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_request_send(bundlegen_caller *caller,
                                                              const bundlegen_request *request)
{
    bundlegen_channel_memory *shared = caller->session->ecalls.channels.shared;
    sgx_status_t status;
    bundlegen_verify_note(&caller->session->ecalls, request->function, BUNDLEGEN_FACT_REACHED);
    /* A call made inside an ocall stays on its thread, in case it leads back to a waiting enclave.
     */
    if (request->is_direct || caller->thread->inside || caller->is_sending || !shared) {
        status = bundlegen_request_by_transition(caller, request);
        bundlegen_request_count_direct(caller);
        return status;
    }
    caller->is_sending = 1;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (bundlegen_process.verify.is_on)
        status = bundlegen_request_as_verified(caller, request);
    else if (bundlegen_mailbox_should_send(&caller->sender, shared, caller->channel) ||
             bundlegen_request_find_worker(caller))
        status = bundlegen_request_by_worker(caller, request);
    else
        status = bundlegen_request_fall_back(caller, request);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    caller->is_sending = 0;
    return status;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_request_send_traced(bundlegen_caller *caller,
                                                              const bundlegen_request *request,
                                                              bundlegen_trace_kind kind,
                                                              const char *name)
{
    const bundlegen_trace_hooks *tracer = &bundlegen_process.tracer;
    if (tracer->begin)
        tracer->begin(caller->eid, kind, name);
    sgx_status_t status = bundlegen_request_send(caller, request);
    if (tracer->end) {
        uint64_t calls =
            kind == BUNDLEGEN_TRACE_BATCH ? bundlegen_bytes_get_word(request->payload) : 1;
        tracer->end(caller->last_path, calls, status);
    }
    return status;
}
