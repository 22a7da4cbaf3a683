#include "enclave/ecall_bridge.h"

#include "marshal/callee.h"
#include "marshal/frame.h"

BUNDLEGEN_INTERNAL sgx_status_t
bundlegen_ecall_bridge_read_frame(bundlegen_context *context, const bundlegen_function *function,
                                  bundlegen_host_ptr in_host, void **frame)
{
    BUNDLEGEN_REQUIRE(bundlegen_port_address(in_host) != 0);
    BUNDLEGEN_REQUIRE(bundlegen_port_is_host_range(in_host, function->frame_size));
    bundlegen_port_fence();
    *frame = bundlegen_frame_allocate(&context->arena, function);
    if (!*frame)
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_port_read(*frame, in_host, function->frame_size);
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ecall_bridge_run(const bundlegen_function *function,
                                                           void *argument)
{
    bundlegen_host_ptr in_host = bundlegen_port_host_ptr((uintptr_t)argument);
    if (!function->frame_size) {
        BUNDLEGEN_REQUIRE(bundlegen_port_address(in_host) == 0);
        return function->run(NULL, NULL);
    }
    bundlegen_context context;
    void *frame = NULL;
    bundlegen_context_init(&context, BUNDLEGEN_HOST_NULL);
    sgx_status_t status = bundlegen_ecall_bridge_read_frame(&context, function, in_host, &frame);
    if (status == SGX_SUCCESS)
        status = bundlegen_callee_run(&context, function, frame);
    if (status == SGX_SUCCESS)
        bundlegen_port_write(in_host, frame, function->result_size);
    bundlegen_arena_destroy(&context.arena);
    return status;
}
