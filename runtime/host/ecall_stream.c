#include "host/ecall_stream.h"

#include <stdlib.h>

#include "host/connect.h"
#include "host/ecall.h"
#include "host/pool/schedule.h"
#include "host/pool/wait.h"
#include "host/verify.h"
#include "marshal/frame.h"
#include "transport/stream.h"

typedef struct {
    bundlegen_stream stream;
    sgx_enclave_id_t eid;
    long process;               /* in which it has connected */
    bundlegen_session *session; /* NULL until its first call, which names the interface */
} bundlegen_ecall_stream;

BUNDLEGEN_INLINE bundlegen_session *bundlegen_ecall_stream_session(const bundlegen_stream *stream)
{
    return ((const bundlegen_ecall_stream *)stream)->session;
}

/* Inside an ocall, the thread may be the very one that the stream waits for. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_stream_may_run(bundlegen_stream *stream)
{
    if (bundlegen_caller_is_nested(bundlegen_ecall_stream_session(stream)))
        return SGX_ERROR_ECALL_NOT_ALLOWED;
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL void bundlegen_port_stream_request_worker(bundlegen_stream *stream)
{
    bundlegen_schedule_request_worker(&bundlegen_ecall_stream_session(stream)->ecalls,
                                      stream->channel);
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_stream_flush(bundlegen_stream *stream,
                                                            uint64_t number, bundlegen_bool blocks)
{
    return bundlegen_wait_for_stream(&bundlegen_ecall_stream_session(stream)->ecalls,
                                     stream->channel, number, blocks);
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_stream_call_now(bundlegen_stream *stream,
                                                               const bundlegen_function *function,
                                                               void *frame)
{
    const bundlegen_session *session = bundlegen_ecall_stream_session(stream);
    return bundlegen_ecall_send(session->eid, session->interface, function, frame);
}

BUNDLEGEN_INTERNAL void bundlegen_port_stream_release(bundlegen_stream *stream)
{
    bundlegen_session *session = bundlegen_ecall_stream_session(stream);
    if (!session)
        return;
    bundlegen_lock_take();
    bundlegen_channels_return(&session->ecalls.channels, stream->channel);
    bundlegen_session_release(session);
    bundlegen_lock_drop();
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_host_ptr bundlegen_port_get_staging(bundlegen_host_ptr shared,
                                                                        size_t channel)
{
    return bundlegen_channels_get_staging(shared, channel);
}

BUNDLEGEN_INTERNAL bundlegen_host_ptr bundlegen_port_allocate_staging(size_t size)
{
    return malloc(size);
}

BUNDLEGEN_INTERNAL void bundlegen_port_free_staging(bundlegen_host_ptr staging)
{
    free(staging);
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_stream_open(sgx_enclave_id_t eid, bundlegen_stream **opened)
{
    BUNDLEGEN_REQUIRE(opened != NULL);
    bundlegen_ecall_stream *made = calloc(1, sizeof *made);
    *opened = (bundlegen_stream *)made;
    if (!made)
        return SGX_ERROR_OUT_OF_MEMORY;
    made->eid = eid;
    return SGX_SUCCESS;
}

/* At its first call, gives the stream a ring. After a fork, has the child join the enclave. */
static BUNDLEGEN_UNLOCKED BUNDLEGEN_COLD sgx_status_t
bundlegen_ecall_stream_connect(bundlegen_ecall_stream *own, const bundlegen_interface *interface)
{
    bundlegen_caller *caller = NULL;
    BUNDLEGEN_REQUIRE(own != NULL);
    if (own->session && own->session->hash != interface->hash)
        return BUNDLEGEN_ERROR_MISMATCH;
    BUNDLEGEN_TRY(bundlegen_connect_get(own->eid, interface, &caller));
    own->process = BUNDLEGEN_LOAD(bundlegen_process.id);
    if (own->session)
        return SGX_SUCCESS;
    bundlegen_channels *channels = &caller->session->ecalls.channels;
    bundlegen_lock_take();
    size_t channel = BUNDLEGEN_NO_CHANNEL;
    uint64_t last = 0;
    if (channels->shared)
        channel = bundlegen_channels_take(channels, BUNDLEGEN_ALL_RINGS, NULL);
    if (channel != BUNDLEGEN_NO_CHANNEL)
        last = bundlegen_channels_last_submitted(bundlegen_channels_ring(channels, channel));
    if (channel != BUNDLEGEN_NO_CHANNEL || !channels->shared) {
        bundlegen_stream_init(&own->stream, channels->shared, channel, last);
        own->session = caller->session;
        own->session->references++;
    }
    bundlegen_lock_drop();
    return own->session ? SGX_SUCCESS : BUNDLEGEN_ERROR_TOO_MANY_STREAMS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ecall_stream_submit(
    bundlegen_stream *stream, bundlegen_future *future, void *result,
    const bundlegen_interface *interface, const bundlegen_function *function, void *frame)
{
    bundlegen_ecall_stream *own = (bundlegen_ecall_stream *)stream;
    sgx_status_t status = SGX_SUCCESS;
    if (!own || !own->session || own->session->interface != interface ||
        own->process != BUNDLEGEN_LOAD(bundlegen_process.id))
        status = bundlegen_ecall_stream_connect(own, interface);
#if BUNDLEGEN_HAS_LAZY_ECALLS
    if (status == SGX_SUCCESS)
        status = bundlegen_caller_send_lazy(bundlegen_caller_find(own->session));
#endif
    if (status != SGX_SUCCESS) {
        if (future)
            *future = (bundlegen_future){stream, 0, status, BUNDLEGEN_NO_ERRNO};
        return status;
    }
    if (bundlegen_process.verify.is_on && stream->shared && !(function->flags & BUNDLEGEN_DIRECT))
        bundlegen_verify_note_stream(&own->session->ecalls, stream->channel, function);
    const bundlegen_trace_hooks *tracer = &bundlegen_process.tracer;
    if (BUNDLEGEN_LIKELY(!tracer->begin) || function->flags & BUNDLEGEN_DIRECT || !stream->shared)
        return bundlegen_stream_submit(stream, future, result, function, frame);
    tracer->begin(own->eid, BUNDLEGEN_TRACE_ASYNC, function->name);
    status = bundlegen_stream_submit(stream, future, result, function, frame);
    tracer->end(BUNDLEGEN_TRACE_SWITCHLESS, 1, status);
    return status;
}
