#include "host/ocall.h"

#include "base/size.h"
#include "marshal/buffer.h"
#include "marshal/frame.h"

/* It works on a copy of the frame, since the enclave may be spinning on the frame's cache line. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ocall_run_frame(bundlegen_context *context,
                                                          const bundlegen_function *function,
                                                          void *staged)
{
    bundlegen_arena_mark mark = context->arena.top;
    void *frame = bundlegen_frame_allocate(&context->arena, function);
    if (!frame)
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_port_read_words(frame, staged, function->frame_size / 8);
    sgx_status_t status = SGX_SUCCESS;
#if BUNDLEGEN_HAS_BUNDLES
    /* Only a bundle needs to know the sizes of its buffers. */
    if (function->flags & BUNDLEGEN_BUNDLE && function->buffer_count) {
        context->buffers = bundlegen_buffer_allocate(&context->arena, function);
        status = bundlegen_buffer_validate_all(function, frame, BUNDLEGEN_IN_OWN_MEMORY,
                                               context->buffers);
    }
#endif
    if (status == SGX_SUCCESS)
        status = function->run(frame, context);
    bundlegen_port_write_words(staged, frame,
                               bundlegen_size_in_words(bundlegen_frame_answer_size(function)));
    bundlegen_arena_release(&context->arena, mark);
    return status;
}

static sgx_status_t bundlegen_ocall_run_batch(bundlegen_context *context,
                                              const bundlegen_function *function,
                                              bundlegen_ocall_batch_request *batch)
{
    size_t stride = bundlegen_size_round_up(function->frame_size, BUNDLEGEN_ALIGNMENT);
    for (batch->done = 0; batch->done < batch->calls; batch->done++)
        BUNDLEGEN_TRY(bundlegen_ocall_run_frame(
            context, function, bundlegen_bytes_at(batch->frames, batch->done * stride)));
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_ocall_run(bundlegen_context *context,
                                                           const bundlegen_function *function,
                                                           bundlegen_payload *payload,
                                                           bundlegen_bool is_batch)
{
    if (is_batch)
        return bundlegen_ocall_run_batch(context, function, &payload->ocall_batch);
    if (function->frame_size > BUNDLEGEN_PAYLOAD_BYTES)
        return bundlegen_ocall_run_frame(context, function, payload->indirect);
    return bundlegen_ocall_run_frame(context, function, payload);
}
