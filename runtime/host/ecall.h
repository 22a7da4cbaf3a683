/* The paths of an ecall: a worker, the runtime's own ecall, or the function's ordinary bridge. */
#ifndef BUNDLEGEN_ECALL_H
#define BUNDLEGEN_ECALL_H

#include "host/system.h"
#include "host/session.h"

typedef struct {
    bundlegen_kind kind;
    uint32_t subject;
    void *words; /* the answer replaces the first of them */
    size_t count;
    size_t answer_count;
    bundlegen_bool is_direct;
} bundlegen_request;

BUNDLEGEN_INTERNAL BUNDLEGEN_COLD void bundlegen_take_mailbox(bundlegen_caller *caller)
{
    bundlegen_pool *pool = &caller->session->ecalls;
    bundlegen_lock_all();
    size_t channel =
        (size_t)__builtin_ctzll(~pool->taken | bundlegen_wire_channel_bit(BUNDLEGEN_MAILBOXES));
    if (channel < BUNDLEGEN_MAILBOXES) {
        BUNDLEGEN_STORE(pool->taken, pool->taken | bundlegen_wire_channel_bit(channel));
        pool->meters[channel].thread = &bundlegen_self;
        caller->sender.number = BUNDLEGEN_ACQUIRE(pool->exchange->mailboxes[channel].ticket) / 2;
        caller->channel = channel;
    }
    bundlegen_unlock_all();
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_cross_plainly(bundlegen_caller *caller,
                                                        const bundlegen_request *request)
{
    bundlegen_slot slot = {0, {{0}}};
    bundlegen_slot_fill(&slot, bundlegen_wire_header(0, request->kind, request->subject),
                        request->words, request->count);
    sgx_status_t status = bundlegen_dispatch(caller->session, &slot);
    /* An ecall that failed on its way has no answer. */
    if (!bundlegen_wire_is_reply(slot.header))
        slot.payload.words[0] = 0;
    bundlegen_port_read_words(request->words, slot.payload.words, request->answer_count);
    return status;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_fall_back(bundlegen_caller *caller,
                                                    const bundlegen_request *request)
{
    bundlegen_pool *pool = &caller->session->ecalls;
    bundlegen_meter *meter = &pool->meters[caller->channel];
    uint64_t started = 0;
    if (caller->channel < BUNDLEGEN_MAILBOXES) {
        BUNDLEGEN_INCREMENT(meter->fallback);
        started = bundlegen_sample_start(meter, BUNDLEGEN_SAMPLE_SLOW, 0);
    } else {
        BUNDLEGEN_ADD(meter->fallback, 1);
    }
    sgx_status_t status = bundlegen_cross_plainly(caller, request);
    if (started)
        bundlegen_sample_end(pool, meter, started, pool->transition_ns);
    caller->last_path = BUNDLEGEN_TRACE_FALLBACK;
    return status;
}

/* After the first spin. Gives 1 if the call was withdrawn; else it is answered, or `*fate` is set.
 */
BUNDLEGEN_INTERNAL BUNDLEGEN_COLD bundlegen_bool bundlegen_give_up(bundlegen_caller *caller,
                                                                   bundlegen_mailbox *mailbox,
                                                                   sgx_status_t *fate)
{
    bundlegen_pool *pool = &caller->session->ecalls;
    bundlegen_bool insists = bundlegen_mode_now() == BUNDLEGEN_MODE_SWITCHLESS;
    uint64_t since = bundlegen_now();
    while (!bundlegen_mailbox_is_claimed(&caller->sender, mailbox) &&
           bundlegen_channel_has_worker(pool->exchange, caller->channel)) {
        /* The worker may be waiting for this very CPU. */
        if (insists || BUNDLEGEN_LOAD(pool->is_crowded))
            bundlegen_yield();
        if (!insists || bundlegen_now() - since > BUNDLEGEN_LONG_PATIENCE)
            break;
    }
    if (!bundlegen_mailbox_is_claimed(&caller->sender, mailbox) &&
        bundlegen_mailbox_withdraw(&caller->sender, mailbox))
        return 1;
    *fate = bundlegen_await_reply(pool, &mailbox->slot);
    return 0;
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_post(bundlegen_caller *caller,
                                             const bundlegen_request *request)
{
    bundlegen_pool *pool = &caller->session->ecalls;
    bundlegen_mailbox *mailbox = &pool->exchange->mailboxes[caller->channel];
    bundlegen_meter *meter = &pool->meters[caller->channel];
    uint64_t started = bundlegen_sample_start(meter, BUNDLEGEN_SAMPLE_QUICK, 0);
    bundlegen_slot_fill(
        &mailbox->slot,
        bundlegen_wire_header(++caller->sender.number, request->kind, request->subject),
        request->words, request->count);
    uint64_t reply =
        bundlegen_slot_spin(&mailbox->slot, BUNDLEGEN_LOAD(pool->exchange->claim_pauses));
    sgx_status_t fate = SGX_SUCCESS;
    if (!BUNDLEGEN_LIKELY(bundlegen_wire_is_reply(reply))) {
        if (bundlegen_give_up(caller, mailbox, &fate))
            return bundlegen_fall_back(caller, request);
        reply = fate ? bundlegen_wire_header(0, BUNDLEGEN_REPLY, fate)
                     : BUNDLEGEN_ACQUIRE(mailbox->slot.header);
        if (fate)
            mailbox->slot.payload.words[0] = 0;
    }
    bundlegen_port_read_words(request->words, mailbox->slot.payload.words, request->answer_count);
    caller->sender.backoff = 0;
    caller->last_path = BUNDLEGEN_TRACE_SWITCHLESS;
    BUNDLEGEN_INCREMENT(meter->switchless);
    if (started)
        bundlegen_sample_end(pool, meter, started, BUNDLEGEN_HAND_OVER_NS);
    return bundlegen_wire_status(reply);
}

/* Nobody is at the mailbox. Gives whether the call should wait for the worker that is waking. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_summon(bundlegen_caller *caller)
{
    bundlegen_pool *pool = &caller->session->ecalls;
    uint64_t all = bundlegen_wire_channel_bit(BUNDLEGEN_MAILBOXES) - 1;
    if (caller->channel == BUNDLEGEN_CHANNELS && (BUNDLEGEN_LOAD(pool->taken) & all) != all)
        bundlegen_take_mailbox(caller);
    bundlegen_attend(pool, caller->channel);
    return bundlegen_mode_now() == BUNDLEGEN_MODE_SWITCHLESS &&
           bundlegen_channel_has_worker(pool->exchange, caller->channel);
}

BUNDLEGEN_INLINE void bundlegen_count_direct(bundlegen_caller *caller)
{
    BUNDLEGEN_ADD(caller->session->ecalls.meters[caller->channel].direct, 1);
    caller->last_path = BUNDLEGEN_TRACE_DIRECT;
}

/* A call made inside an ocall stays on its thread, in case it leads back to an enclave that waits.
 */
BUNDLEGEN_INLINE sgx_status_t bundlegen_cross(bundlegen_caller *caller,
                                              const bundlegen_request *request)
{
    sgx_status_t status;
    if (request->is_direct || bundlegen_self.visit || caller->is_busy) {
        status = bundlegen_cross_plainly(caller, request);
        bundlegen_count_direct(caller);
        return status;
    }
    caller->is_busy = 1;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (bundlegen_mailbox_should_send(&caller->sender, caller->session->ecalls.exchange,
                                      caller->channel) ||
        bundlegen_summon(caller))
        status = bundlegen_post(caller, request);
    else
        status = bundlegen_fall_back(caller, request);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    caller->is_busy = 0;
    return status;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_cross_traced(bundlegen_caller *caller,
                                                       const bundlegen_request *request,
                                                       bundlegen_trace_kind kind, const char *name)
{
    const bundlegen_trace_hooks *tracer = &bundlegen_process.tracer;
    if (tracer->begin)
        tracer->begin(caller->eid, kind, name);
    sgx_status_t status = bundlegen_cross(caller, request);
    if (tracer->end)
        tracer->end(caller->last_path,
                    kind == BUNDLEGEN_TRACE_BATCH ? bundlegen_bytes_get_word(request->words) : 1,
                    status);
    return status;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_send_frame(bundlegen_caller *caller, bundlegen_kind kind,
                                                     const bundlegen_function *function,
                                                     void *frame)
{
    if (bundlegen_visit_to(caller->session) && !(function->flags & BUNDLEGEN_BUNDLE)) {
        bundlegen_count_direct(caller);
        return bundlegen_transition(caller->session, sgx_ecall, function->sdk_id,
                                    function->frame_size ? frame : NULL);
    }
    bundlegen_word address = (uintptr_t)frame;
    bundlegen_request request = {kind,
                                 function->id,
                                 frame,
                                 function->frame_size / 8,
                                 bundlegen_size_in_words(function->result_size),
                                 function->flags & BUNDLEGEN_DIRECT};
    if (request.count > BUNDLEGEN_PAYLOAD_WORDS) {
        request.words = &address;
        request.count = 1;
        request.answer_count = 0;
    }
    if (BUNDLEGEN_LIKELY(!bundlegen_process.tracer.begin))
        return bundlegen_cross(caller, &request);
    bundlegen_trace_kind what =
        function->flags & BUNDLEGEN_BUNDLE ? BUNDLEGEN_TRACE_BUNDLE : BUNDLEGEN_TRACE_CALL;
    return bundlegen_cross_traced(caller, &request, what, function->name);
}

/* A marked ecall or a bundle. The answer may overwrite the first arguments in the frame. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ecall_send(sgx_enclave_id_t eid,
                                                     const bundlegen_interface *interface,
                                                     const bundlegen_function *function,
                                                     void *frame)
{
    bundlegen_caller *caller = NULL;
    BUNDLEGEN_TRY(bundlegen_caller_for(eid, interface, &caller));
    return bundlegen_send_frame(caller, BUNDLEGEN_REQUEST_CALL, function, frame);
}

/* An unmarked ecall, in an interface that has marks. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ecall_send_unmarked(sgx_enclave_id_t eid,
                                                              const bundlegen_interface *interface,
                                                              bundlegen_way_in *enter,
                                                              uint32_t index, void *frame)
{
    bundlegen_caller *caller = NULL;
    BUNDLEGEN_TRY(bundlegen_caller_for(eid, interface, &caller));
    return bundlegen_transition(caller->session, enter, index, frame);
}

/* Inside an ocall only ordinary bridges are open, so the calls go one by one. */
BUNDLEGEN_INTERNAL BUNDLEGEN_COLD sgx_status_t
bundlegen_nested_batch(bundlegen_caller *caller, const bundlegen_function *function,
                       const bundlegen_word *request, size_t *done)
{
    const bundlegen_column *columns = (const bundlegen_column *)(request + 1);
    BUNDLEGEN_TRY(
        bundlegen_column_validate(function, (const void *)request, BUNDLEGEN_IN_OWN_MEMORY));
    void *frame = malloc(function->frame_size + 1);
    sgx_status_t status = frame ? SGX_SUCCESS : SGX_ERROR_OUT_OF_MEMORY;
    while (status == SGX_SUCCESS && *done < request[0]) {
        bundlegen_column_gather(frame, function, columns, *done, BUNDLEGEN_IN_OWN_MEMORY);
        status = bundlegen_send_frame(caller, BUNDLEGEN_REQUEST_CALL, function, frame);
        if (status == SGX_SUCCESS && bundlegen_column_keeps_results(function, columns))
            bundlegen_bytes_move(bundlegen_column_cell(columns[0], *done), frame,
                                 function->result_size);
        *done += status == SGX_SUCCESS;
    }
    free(frame);
    return status;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ecall_batch_send(sgx_enclave_id_t eid,
                                                           const bundlegen_interface *interface,
                                                           const bundlegen_function *function,
                                                           void *words, size_t *done)
{
    size_t unwanted;
    bundlegen_caller *caller = NULL;
    done = done ? done : &unwanted;
    *done = 0;
    BUNDLEGEN_TRY(bundlegen_caller_for(eid, interface, &caller));
    if (bundlegen_visit_to(caller->session))
        return bundlegen_nested_batch(caller, function, words, done);
    bundlegen_word address = (uintptr_t)words;
    bundlegen_request request = {BUNDLEGEN_REQUEST_BATCH,
                                 function->id,
                                 words,
                                 bundlegen_column_request_words(function),
                                 1,
                                 function->flags & BUNDLEGEN_DIRECT};
    if (request.count > BUNDLEGEN_PAYLOAD_WORDS) {
        request.words = &address;
        request.count = 1;
    }
    sgx_status_t status =
        bundlegen_cross_traced(caller, &request, BUNDLEGEN_TRACE_BATCH, function->name);
    *done = bundlegen_bytes_get_word(request.words);
    return status;
}

#endif
