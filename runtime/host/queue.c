#include "host/queue.h"

#include "host/home.h"
#include "host/ocall.h"
#include "host/verify.h"

static bundlegen_bool bundlegen_queue_map(bundlegen_own_queue *own)
{
    if (!own->queue)
        own->queue = bundlegen_system_map(sizeof *own->queue, BUNDLEGEN_MAP_PRIVATE);
    return own->queue != NULL;
}

/* On the thread that is waiting for the ecall. */
static sgx_status_t bundlegen_queue_offer_at_home(void *unused)
{
    bundlegen_caller *caller = bundlegen_thread_find()->inside;
    bundlegen_channel_info *info = &caller->session->ecalls.channels.shared->infos[caller->channel];
    (void)unused;
    if (bundlegen_queue_map(&caller->home_queue))
        bundlegen_channels_set(&info->queue, (uintptr_t)caller->home_queue.queue);
    return SGX_SUCCESS;
}

static BUNDLEGEN_LOCKED bundlegen_queue_row *
bundlegen_queue_take_row(bundlegen_channel_memory *shared)
{
    size_t row = 0;
    while (row < BUNDLEGEN_QUEUES && shared->queues[row].queue)
        row++;
    if (row == BUNDLEGEN_QUEUES)
        return NULL;
    if (row >= shared->queue_rows)
        bundlegen_channels_set(&shared->queue_rows, row + 1);
    return &shared->queues[row];
}

static BUNDLEGEN_UNLOCKED void bundlegen_queue_fill_row(bundlegen_caller *caller)
{
    bundlegen_lock_take();
    if (!caller->queue_row)
        caller->queue_row = bundlegen_queue_take_row(caller->session->ocalls.channels.shared);
    bundlegen_queue_row *row = caller->queue_row;
    if (row) {
        bundlegen_channels_set(&row->queue, (uintptr_t)caller->queue.queue);
        bundlegen_channels_set(&row->stack, caller->queue_stack.start);
        bundlegen_channels_set(&row->stack_size, caller->queue_stack.size);
    }
    bundlegen_lock_drop();
}

BUNDLEGEN_INTERNAL void bundlegen_queue_offer(bundlegen_caller *caller, uint64_t host_stack)
{
    if (bundlegen_home_slot(caller)) {
        bundlegen_home_forward(caller, (bundlegen_task){bundlegen_queue_offer_at_home, NULL});
        return;
    }
    /* A worker stays in the enclave between two calls of a stream, and so could not run it. */
    if (!caller->session->ocalls.channels.shared || caller->thread->worker ||
        !bundlegen_queue_map(&caller->queue))
        return;
    if (bundlegen_thread_widen_range(&caller->queue_stack, host_stack) || !caller->queue_row)
        bundlegen_queue_fill_row(caller);
    caller->ecall_depth = caller->ecall_stack - host_stack;
    bundlegen_caller_set_ecall_stack(caller, caller->ecall_stack);
}

BUNDLEGEN_INTERNAL void bundlegen_queue_run(bundlegen_caller *caller, bundlegen_own_queue *own)
{
    bundlegen_session *session = caller->session;
    const bundlegen_trace_hooks *tracer = &bundlegen_process.tracer;
    /* A deferred call may create or destroy another enclave, whose ocalls lead here too. */
    if (own->is_running)
        return;
    own->is_running = 1;
    bundlegen_context context;
    bundlegen_context_init(&context, &session->stop);
    bundlegen_nesting outer = bundlegen_caller_enter(caller, BUNDLEGEN_IN_POSTED_OCALL);
    uint64_t calls = 0;
    /* Acquires the records from the enclave's bundlegen_defer_append. */
    for (size_t used = BUNDLEGEN_ACQUIRE(own->queue->used); own->done < used; calls++) {
        bundlegen_queued_call *call = bundlegen_bytes_at(own->queue->records, own->done);
        const bundlegen_function *function = session->interface->ocalls.rows[call->id];
        own->done += call->size; /* first, since the call may never return */
        bundlegen_verify_note(&session->ocalls, function, BUNDLEGEN_FACT_WORKER);
        if (tracer->begin)
            tracer->begin(caller->eid, BUNDLEGEN_TRACE_DEFERRED_OCALL, function->name);
        sgx_status_t status = bundlegen_ocall_run_frame(&context, function, call + 1);
        if (tracer->end)
            tracer->end(BUNDLEGEN_TRACE_DEFERRED, 1, status);
    }
    own->done = 0;
    BUNDLEGEN_STORE(own->queue->used, 0);
    own->is_running = 0;
    BUNDLEGEN_ADD(session->ocalls.deferred, calls);
    bundlegen_caller_leave(caller, outer);
    bundlegen_arena_destroy(&context.arena);
}
