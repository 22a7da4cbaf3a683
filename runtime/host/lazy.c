#include "host/lazy.h"

#include <errno.h>
#include <stdlib.h>

#include "host/connect.h"
#include "host/ecall.h"
#include "host/verify.h"
#include "marshal/caller.h"

/* Buffers up to this size are copied to the enclave's stack, which cannot fail. */
#define BUNDLEGEN_LAZY_BUFFER_BYTES 512

struct bundlegen_lazy_queue {
    bundlegen_slot slots[BUNDLEGEN_SEQUENCE_SLOTS]; /* one is kept for the request that follows */
    uint32_t ids[BUNDLEGEN_SEQUENCE_SLOTS];         /* a reply overwrites the one in the header */
    bundlegen_word buffers[BUNDLEGEN_SEQUENCE_SLOTS][BUNDLEGEN_LAZY_BUFFER_BYTES / 8];
};

/* A signal handler sees the flag in the order of the program. */
BUNDLEGEN_INLINE void bundlegen_lazy_set_busy(bundlegen_caller *caller, bundlegen_bool is_busy)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    caller->lazy.is_busy = is_busy;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static bundlegen_bool bundlegen_lazy_may_wait(const bundlegen_caller *caller,
                                              const bundlegen_function *function)
{
    const bundlegen_session *session = caller->session;
    /* Waiting would hide a refusal by allow(), or that the enclave is gone. */
    if (caller->position != BUNDLEGEN_OUTSIDE || BUNDLEGEN_LOAD(session->terminal_status))
        return 0;
    /* A worker may never call again, and after the runtime's exit handler nothing would send it. */
    if (caller->thread->inside || caller->thread->worker || caller->lazy.is_closed)
        return 0;
    /* Another process could not see the call's effect. */
    if (BUNDLEGEN_LOAD(session->is_forked) || bundlegen_sharing_is_split(session->eid))
        return 0;
    return !caller->lazy.is_busy && function->frame_size <= BUNDLEGEN_PAYLOAD_BYTES &&
           (!bundlegen_process.verify.is_on ||
            bundlegen_verify_allows_hits(&session->ecalls, function));
}

/* Copies the call into the next slot. Gives 0, and changes nothing, if it does not fit. */
static bundlegen_bool bundlegen_lazy_append(bundlegen_waiting_calls *lazy,
                                            const bundlegen_function *function, void *frame)
{
    bundlegen_outgoing_call call;
    bundlegen_arena arena;
    bundlegen_arena_init(&arena);
    bundlegen_bool fits = bundlegen_caller_measure(&call, function, frame, &arena) == SGX_SUCCESS &&
                          call.bytes <= BUNDLEGEN_LAZY_BUFFER_BYTES &&
                          lazy->count + 1 < BUNDLEGEN_SEQUENCE_SLOTS;
    if (fits) {
        bundlegen_caller_pack(&call, lazy->queue->buffers[lazy->count]);
        bundlegen_slot_fill(&lazy->queue->slots[lazy->count],
                            bundlegen_wire_header(0, BUNDLEGEN_REQUEST_CALL, function->id), frame,
                            function->frame_size / 8);
        lazy->queue->ids[lazy->count++] = function->id;
        lazy->invalidated_caches |= function->invalidated_caches;
    }
    bundlegen_arena_destroy(&arena);
    return fits;
}

static bundlegen_bool bundlegen_lazy_enqueue(bundlegen_caller *caller,
                                             const bundlegen_function *function, void *frame)
{
    bundlegen_lazy_set_busy(caller, 1);
    if (!caller->lazy.queue) {
        int saved_errno = errno;
        caller->lazy.queue = calloc(1, sizeof *caller->lazy.queue);
        errno = saved_errno;
    }
    bundlegen_bool waits =
        caller->lazy.queue && bundlegen_lazy_append(&caller->lazy, function, frame);
    bundlegen_lazy_set_busy(caller, 0);
    return waits;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_lazy_call(sgx_enclave_id_t eid,
                                                    const bundlegen_interface *interface,
                                                    const bundlegen_function *function, void *frame)
{
    bundlegen_caller *caller = NULL;
    if (bundlegen_connect_get(eid, interface, &caller) != SGX_SUCCESS ||
        !bundlegen_lazy_may_wait(caller, function) ||
        !bundlegen_lazy_enqueue(caller, function, frame))
        return bundlegen_ecall_send(eid, interface, function, frame);

    const bundlegen_trace_hooks *tracer = &bundlegen_process.tracer;
    bundlegen_verify_note(&caller->session->ecalls, function, BUNDLEGEN_FACT_REACHED);
    bundlegen_verify_note(&caller->session->ecalls, function, BUNDLEGEN_FACT_HIT);
    if (tracer->begin) {
        tracer->begin(eid, BUNDLEGEN_TRACE_CALL, function->name);
        tracer->end(BUNDLEGEN_TRACE_DEFERRED, 1, SGX_SUCCESS);
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_INLINE const bundlegen_function *bundlegen_lazy_function(const bundlegen_caller *caller,
                                                                   size_t position)
{
    return caller->session->interface->ecalls.rows[caller->lazy.queue->ids[position]];
}

/* Empties the queue. Its callers were told of success and of 0, so anything else is reported. */
static void bundlegen_lazy_finish(bundlegen_caller *caller)
{
    static const bundlegen_payload zero;
    for (size_t i = 0; i < caller->lazy.count; i++) {
        const bundlegen_slot *slot = &caller->lazy.queue->slots[i];
        const bundlegen_function *function = bundlegen_lazy_function(caller, i);
        if (!bundlegen_wire_is_reply(slot->header)) /* the enclave is gone, as the status says */
            break;
        if (bundlegen_wire_status(slot->header) != SGX_SUCCESS)
            bundlegen_system_warn("a lazy call of `", function->name, "` was refused");
        else if (memcmp(&slot->payload, &zero, function->result_size) != 0)
            bundlegen_system_warn("a lazy call of `", function->name,
                                  "` gave a result other than 0: remove `lazy`");
    }
    BUNDLEGEN_ADD(caller->session->ecalls.deferred, caller->lazy.count);
    caller->lazy.count = 0;
    caller->lazy.invalidated_caches = 0;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_lazy_send(bundlegen_caller *caller,
                                                    const bundlegen_request *last)
{
    bundlegen_lazy_set_busy(caller, 1);
    size_t count = caller->lazy.count;
    bundlegen_slot *slots = caller->lazy.queue->slots;
    bundlegen_sequence_request sequence = {.slots = slots, .count = last ? count + 1 : count};
    bundlegen_request request = {
        .kind = BUNDLEGEN_REQUEST_SEQUENCE,
        .function = last ? last->function : bundlegen_lazy_function(caller, 0),
        .payload = &sequence,
        .words = sizeof sequence / 8,
        .bytes = last ? last->bytes : 0,
        /* `bundlegen verify` sends a function to a worker only where it can tell which one. */
        .is_direct = bundlegen_process.verify.is_on || (last && last->is_direct)};
    for (size_t i = 0; i < count; i++)
        if (bundlegen_lazy_function(caller, i)->flags & BUNDLEGEN_DIRECT)
            request.is_direct = 1;

    sgx_status_t status;
    if (last) {
        bundlegen_request_write(&slots[count], last);
        status = bundlegen_request_send(caller, &request);
        if (status == SGX_SUCCESS)
            status = bundlegen_wire_status(slots[count].header);
        bundlegen_request_read_answer(&slots[count], last);
    } else {
        status =
            bundlegen_request_send_traced(caller, &request, BUNDLEGEN_TRACE_BUNDLE, "lazy_calls");
    }
    /* If the enclave could not be entered, as for want of a TCS, they go on waiting. */
    if (bundlegen_wire_is_reply(slots[0].header) ||
        BUNDLEGEN_LOAD(caller->session->terminal_status))
        bundlegen_lazy_finish(caller);
    bundlegen_lazy_set_busy(caller, 0);
    return status;
}
