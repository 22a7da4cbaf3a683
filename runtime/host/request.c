#include "host/request.h"

#include "host/home.h"
#include "host/pool/schedule.h"
#include "host/pool/sizes.h"
#include "host/pool/wait.h"
#include "host/transition.h"
#include "host/verify.h"

static sgx_status_t bundlegen_request_by_transition(bundlegen_caller *caller,
                                                    const bundlegen_request *request)
{
    bundlegen_slot slot = {0};
    bundlegen_request_write(&slot, request);
    sgx_status_t status = bundlegen_transition_request(caller, &slot);
    bundlegen_request_read_answer(&slot, request);
    return status;
}

static __attribute__((noinline)) sgx_status_t
bundlegen_request_fall_back(bundlegen_caller *caller, const bundlegen_request *request)
{
    bundlegen_pool *pool = &caller->session->ecalls;
    bundlegen_meter *meter = &pool->channels.meters[caller->channel];
    uint64_t started = 0;
    if (bundlegen_process.tracer.explain)
        bundlegen_schedule_explain(pool, caller->channel);
    if (caller->channel == BUNDLEGEN_NO_CHANNEL)
        BUNDLEGEN_ADD(meter->fallback, 1);
    else
        started = bundlegen_meter_start_fallback(meter, 0);
    sgx_status_t status = bundlegen_request_by_transition(caller, request);
    if (started)
        bundlegen_schedule_end_sample(pool, meter, started, pool->transition_ns);
    caller->last_path = BUNDLEGEN_TRACE_FALLBACK;
    return status;
}

/* The first spin has not ended with a reply. Gives 0 if the call was withdrawn. */
static __attribute__((noinline)) bundlegen_bool bundlegen_request_await(bundlegen_caller *caller,
                                                                        uint64_t sent,
                                                                        uint64_t *seen)
{
    if (*seen == sent &&
        !bundlegen_wait_for_claim(&caller->session->ecalls, caller->channel, &caller->sender, sent))
        return 0;
    caller->is_waiting = 1;
    *seen = bundlegen_home_serve(caller, *seen);
    caller->is_waiting = caller->has_lost_worker = 0;
    return 1;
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
    if (!BUNDLEGEN_LIKELY(bundlegen_wire_is_reply(reply)) &&
        !bundlegen_request_await(caller, sent, &reply)) {
        /* A copy, so that a stub's request stays a constant. */
        bundlegen_request withdrawn = *request;
        return bundlegen_request_fall_back(caller, &withdrawn);
    }
    bundlegen_caller_run_queue(caller, &caller->home_queue);
    bundlegen_port_read_words(request->payload, &mailbox->slot.payload, request->answer_words);
    caller->sender.backoff = 0;
    caller->last_path = BUNDLEGEN_TRACE_SWITCHLESS;
    bundlegen_meter_count_switchless(meter);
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

BUNDLEGEN_INLINE sgx_status_t bundlegen_request_try_worker(bundlegen_caller *caller,
                                                           const bundlegen_request *request)
{
    bundlegen_channel_memory *shared = caller->session->ecalls.channels.shared;
    if (bundlegen_mailbox_should_send(&caller->sender, shared, caller->channel) ||
        bundlegen_request_find_worker(caller))
        return bundlegen_request_by_worker(caller, request);
    return bundlegen_request_fall_back(caller, request);
}

static __attribute__((noinline)) sgx_status_t
bundlegen_request_by_size(bundlegen_caller *caller, const bundlegen_request *request)
{
    bundlegen_pool *pool = &caller->session->ecalls;
    if (bundlegen_sizes_is_too_large(pool, request->bytes)) {
        bundlegen_sizes_count_fallback(pool);
        if (bundlegen_process.tracer.explain)
            bundlegen_process.tracer.explain(BUNDLEGEN_REASON_TOO_LARGE);
        sgx_status_t status = bundlegen_request_by_transition(caller, request);
        caller->last_path = BUNDLEGEN_TRACE_FALLBACK;
        return status;
    }
    sgx_status_t status = bundlegen_request_try_worker(caller, request);
    if (caller->last_path == BUNDLEGEN_TRACE_SWITCHLESS) /* the worker watches the ticket */
        bundlegen_sizes_time_transfer(pool,
                                      &pool->channels.shared->mailboxes[caller->channel].ticket);
    return status;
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

/* A call made inside an ocall stays on its thread, in case it leads back to a waiting enclave. */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_request_may_leave_thread(const bundlegen_caller *caller)
{
    return !caller->thread->inside && !caller->is_sending &&
           caller->session->ecalls.channels.shared;
}

/* A signal handler sees the flag in the order of the program. */
BUNDLEGEN_INLINE void bundlegen_request_set_sending(bundlegen_caller *caller,
                                                    bundlegen_bool is_sending)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    caller->is_sending = is_sending;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_bool
bundlegen_request_can_go_straight(const bundlegen_caller *caller)
{
#if BUNDLEGEN_HAS_LAZY_ECALLS
    if (caller->lazy.count)
        return 0;
#endif
    return bundlegen_request_may_leave_thread(caller) && !bundlegen_process.tracer.begin &&
           !bundlegen_process.verify.is_on && !caller->sender.skips &&
           bundlegen_channel_has_worker(caller->session->ecalls.channels.shared, caller->channel);
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t
bundlegen_request_send_straight(bundlegen_caller *caller, const bundlegen_request *request)
{
    bundlegen_request_set_sending(caller, 1);
    sgx_status_t status = bundlegen_request_by_worker(caller, request);
    bundlegen_request_set_sending(caller, 0);
    return status;
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_request_send(bundlegen_caller *caller,
                                                              const bundlegen_request *request)
{
    if (bundlegen_caller_has_lazy(caller)) {
        /* A copy, so that a stub's request stays a constant. */
        bundlegen_request last = *request;
        return caller->session->send_lazy(caller, &last);
    }
    sgx_status_t status;
    bundlegen_verify_note(&caller->session->ecalls, request->function, BUNDLEGEN_FACT_REACHED);
    if (request->is_direct || !bundlegen_request_may_leave_thread(caller)) {
        status = bundlegen_request_by_transition(caller, request);
        bundlegen_request_count_direct(caller);
        return status;
    }
    bundlegen_request_set_sending(caller, 1);
    if (bundlegen_process.verify.is_on)
        status = bundlegen_request_as_verified(caller, request);
    else if (request->bytes > BUNDLEGEN_SMALL_CALL_BYTES)
        status = bundlegen_request_by_size(caller, request);
    else
        status = bundlegen_request_try_worker(caller, request);
    bundlegen_request_set_sending(caller, 0);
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
