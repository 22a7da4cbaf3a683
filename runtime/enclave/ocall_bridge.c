#include "enclave/ocall_bridge.h"

#include "marshal/caller.h"

static sgx_status_t bundlegen_ocall_bridge_cross(const bundlegen_outgoing_call *call,
                                                 bundlegen_arena *arena, bundlegen_sdk_ocall *ocall)
{
    size_t frame_bytes = bundlegen_caller_staged_size(call->function->frame_size);
    bundlegen_host_ptr staged = bundlegen_port_allocate_on_host_stack(frame_bytes + call->bytes);
    if (!bundlegen_port_address(staged))
        return SGX_ERROR_UNEXPECTED;
    bundlegen_caller_pack(call, bundlegen_port_offset(staged, frame_bytes));
    bundlegen_port_write_padded(staged, call->frame, call->function->frame_size);
    BUNDLEGEN_TRY(bundlegen_port_ocall(ocall, call->function->sdk_id, staged));
    return bundlegen_caller_take_reply(call, arena, staged);
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ocall_bridge_send(const bundlegen_function *function,
                                                            void *frame, bundlegen_sdk_ocall *ocall)
{
    if (!function->frame_size)
        return bundlegen_port_ocall(ocall, function->sdk_id, BUNDLEGEN_HOST_NULL);
    bundlegen_arena arena;
    bundlegen_outgoing_call call;
    bundlegen_arena_init(&arena);
    sgx_status_t status = bundlegen_caller_measure(&call, function, frame, &arena);
    if (status == SGX_SUCCESS) {
        status = bundlegen_ocall_bridge_cross(&call, &arena, ocall);
        bundlegen_port_free_host_stack();
    }
    bundlegen_arena_destroy(&arena);
    return status;
}
