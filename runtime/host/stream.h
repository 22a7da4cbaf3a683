/* The host's end of streams of ecalls. */
#ifndef BUNDLEGEN_HOST_STREAM_H
#define BUNDLEGEN_HOST_STREAM_H

#include "host/system.h"
#include "host/ecall.h"

/* A stream joins its enclave at its first call, which names the interface. */
typedef struct {
    sgx_enclave_id_t eid;
    bundlegen_session *session;
} bundlegen_stream_owner;

BUNDLEGEN_INLINE bundlegen_session *bundlegen_session_of(const bundlegen_stream *stream)
{
    return ((const bundlegen_stream_owner *)stream->owner)->session;
}

/* Inside an ocall, the thread may be the very one that the stream waits for. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_stream_may_run(const bundlegen_stream *stream)
{
    return bundlegen_self.visit && bundlegen_visit_to(bundlegen_session_of(stream))
               ? SGX_ERROR_ECALL_NOT_ALLOWED
               : SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL void bundlegen_port_stream_request_worker(bundlegen_stream *stream)
{
    bundlegen_find_worker(&bundlegen_session_of(stream)->ecalls, stream->channel);
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_stream_flush(bundlegen_stream *stream,
                                                            uint64_t number, bundlegen_bool blocks)
{
    return bundlegen_settle(&bundlegen_session_of(stream)->ecalls, stream->channel, number, blocks);
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_stream_call_now(bundlegen_stream *stream,
                                                               const bundlegen_function *function,
                                                               void *frame)
{
    const bundlegen_session *session = bundlegen_session_of(stream);
    return bundlegen_ecall_send(session->eid, session->interface, function, frame);
}

BUNDLEGEN_INTERNAL void bundlegen_port_stream_release(bundlegen_stream *stream)
{
    bundlegen_session *session = bundlegen_session_of(stream);
    if (!session)
        return;
    bundlegen_lock_all();
    BUNDLEGEN_STORE(session->ecalls.taken,
                    session->ecalls.taken & ~bundlegen_wire_channel_bit(stream->channel));
    bundlegen_release(session);
    bundlegen_unlock_all();
}

BUNDLEGEN_INTERNAL void *bundlegen_port_allocate_staging(size_t size)
{
    return malloc(size);
}

BUNDLEGEN_INTERNAL void bundlegen_port_free_staging(void *staging)
{
    free(staging);
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_stream_open(sgx_enclave_id_t eid, bundlegen_stream **opened)
{
    if (!opened)
        return SGX_ERROR_INVALID_PARAMETER;
    bundlegen_stream *stream = *opened = calloc(1, sizeof *stream + sizeof(bundlegen_stream_owner));
    if (!stream)
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_stream_owner *owner = stream->owner = stream + 1;
    owner->eid = eid;
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL BUNDLEGEN_COLD sgx_status_t
bundlegen_stream_join(bundlegen_stream *stream, const bundlegen_interface *interface)
{
    bundlegen_stream_owner *owner = stream->owner;
    bundlegen_caller *caller = NULL;
    if (owner->session)
        return owner->session->interface->hash == interface->hash ? SGX_SUCCESS
                                                                  : BUNDLEGEN_ERROR_MISMATCH;
    BUNDLEGEN_TRY(bundlegen_caller_for(owner->eid, interface, &caller));
    bundlegen_pool *pool = &caller->session->ecalls;
    bundlegen_lock_all();
    uint64_t free_rings = ~pool->taken >> BUNDLEGEN_MAILBOXES;
    if (free_rings) {
        size_t ring = (size_t)__builtin_ctzll(free_rings);
        bundlegen_stream_init(stream, pool->exchange, BUNDLEGEN_MAILBOXES + ring,
                              BUNDLEGEN_ACQUIRE(pool->exchange->rings[ring].ticket) / 2);
        BUNDLEGEN_STORE(pool->taken, pool->taken | bundlegen_wire_channel_bit(stream->channel));
        stream->owner = owner;
        owner->session = caller->session;
        owner->session->references++;
    }
    bundlegen_unlock_all();
    return free_rings ? SGX_SUCCESS : BUNDLEGEN_ERROR_TOO_MANY_STREAMS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ecall_stream_submit(
    bundlegen_stream *stream, bundlegen_future *future, void *result,
    const bundlegen_interface *interface, const bundlegen_function *function, void *frame)
{
    const bundlegen_session *session = stream ? bundlegen_session_of(stream) : NULL;
    sgx_status_t status = stream ? SGX_SUCCESS : SGX_ERROR_INVALID_PARAMETER;
    if (stream && (!session || session->interface != interface))
        status = bundlegen_stream_join(stream, interface);
    if (status != SGX_SUCCESS) {
        if (future)
            *future = (bundlegen_future){stream, 0, status, BUNDLEGEN_NO_ERRNO};
        return status;
    }
    const bundlegen_trace_hooks *tracer = &bundlegen_process.tracer;
    if (BUNDLEGEN_LIKELY(!tracer->begin) || function->flags & BUNDLEGEN_DIRECT)
        return bundlegen_stream_submit(stream, future, result, function, frame);
    tracer->begin(bundlegen_session_of(stream)->eid, BUNDLEGEN_TRACE_ASYNC, function->name);
    status = bundlegen_stream_submit(stream, future, result, function, frame);
    tracer->end(BUNDLEGEN_TRACE_SWITCHLESS, 1, status);
    return status;
}

#endif
