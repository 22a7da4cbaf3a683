#include "host/ecall.h"

#include "host/connect.h"
#if BUNDLEGEN_HAS_MARKED_ECALLS
#include "host/pool/sizes.h"
#include "host/request.h"
#include "host/verify.h"
#endif

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ecall_send_unmarked(sgx_enclave_id_t eid,
                                                              const bundlegen_interface *interface,
                                                              bundlegen_sdk_ecall *ecall,
                                                              uint32_t index, void *frame)
{
    bundlegen_caller *caller = NULL;
    sgx_status_t status = bundlegen_connect_get(eid, interface, &caller);
    if (status == SGX_ERROR_OUT_OF_MEMORY) /* the call itself needs none */
        return ecall(eid, (int)index, interface->sdk_ocalls, frame);
    BUNDLEGEN_TRY(status);
    BUNDLEGEN_TRY(bundlegen_caller_send_lazy(caller));
    return bundlegen_transition_enter(caller, ecall, index, frame);
}

#if BUNDLEGEN_HAS_MARKED_ECALLS
BUNDLEGEN_INLINE bundlegen_request bundlegen_ecall_request(bundlegen_kind kind,
                                                           const bundlegen_function *function,
                                                           void *frame)
{
    return (bundlegen_request){.kind = kind,
                               .function = function,
                               .payload = frame,
                               .words = function->frame_size / 8,
                               .answer_words = bundlegen_size_in_words(function->result_size),
                               .is_direct = function->flags & BUNDLEGEN_DIRECT};
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ecall_send_frame(bundlegen_caller *caller,
                                                           bundlegen_kind kind,
                                                           const bundlegen_function *function,
                                                           void *frame)
{
    bundlegen_bool is_bundle = function->flags & BUNDLEGEN_BUNDLE;
    /* Inside an ocall it takes its own bridge, which is what allow() names. */
    if (caller->position != BUNDLEGEN_OUTSIDE && !is_bundle) {
        bundlegen_verify_note(&caller->session->ecalls, function, BUNDLEGEN_FACT_REACHED);
        bundlegen_request_count_direct(caller);
        return bundlegen_transition_enter(caller, sgx_ecall, function->sdk_id, frame);
    }
    bundlegen_host_ptr indirect = frame;
    bundlegen_request request = bundlegen_ecall_request(kind, function, frame);
    if (function->buffer_count) /* with `length=`, little of a buffer may come back */
        request.bytes = bundlegen_sizes_measure(function, frame, BUNDLEGEN_WITH_LENGTH);
    if (request.words > BUNDLEGEN_PAYLOAD_WORDS) {
        request.payload = (void *)&indirect;
        request.words = 1;
        request.answer_words = 0;
    }
    if (BUNDLEGEN_LIKELY(!bundlegen_process.tracer.begin))
        return bundlegen_request_send(caller, &request);
    if (bundlegen_process.tracer.show_frame)
        bundlegen_process.tracer.show_frame(frame);
    return bundlegen_request_send_traced(caller, &request,
                                         is_bundle ? BUNDLEGEN_TRACE_BUNDLE : BUNDLEGEN_TRACE_CALL,
                                         function->name);
}

static __attribute__((noinline, unused)) sgx_status_t
bundlegen_ecall_send_general(sgx_enclave_id_t eid, const bundlegen_interface *interface,
                             const bundlegen_function *function, void *frame)
{
    bundlegen_caller *caller = NULL;
    sgx_status_t status = bundlegen_connect_get(eid, interface, &caller);
    if (status == SGX_ERROR_OUT_OF_MEMORY && !(function->flags & BUNDLEGEN_BUNDLE))
        return sgx_ecall(eid, (int)function->sdk_id, interface->sdk_ocalls, frame);
    BUNDLEGEN_TRY(status);
    return bundlegen_ecall_send_frame(caller, BUNDLEGEN_REQUEST_CALL, function, frame);
}

/* In a stub the function is a constant, so the compiler keeps only the steps that it needs. */
BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_ecall_send(sgx_enclave_id_t eid,
                                                            const bundlegen_interface *interface,
                                                            const bundlegen_function *function,
                                                            void *frame)
{
    bundlegen_bool is_plain = !function->buffer_count && !(function->flags & BUNDLEGEN_DIRECT) &&
                              function->frame_size <= BUNDLEGEN_PAYLOAD_BYTES;
    bundlegen_caller *caller = is_plain ? bundlegen_connect_last_used(eid, interface) : NULL;
    if (!caller || !BUNDLEGEN_LIKELY(bundlegen_request_can_go_straight(caller)))
        return bundlegen_ecall_send_general(eid, interface, function, frame);
    bundlegen_request request = bundlegen_ecall_request(BUNDLEGEN_REQUEST_CALL, function, frame);
    return bundlegen_request_send_straight(caller, &request);
}
#endif
