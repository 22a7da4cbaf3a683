/* Ordinary bridges, with the ABI of Intel's. */
#ifndef BUNDLEGEN_BRIDGE_H
#define BUNDLEGEN_BRIDGE_H

#include "enclave/boundary.h"

#include "common/invoke.h"
#include "common/parcel.h"

/* Makes a private copy of a frame that lies in host memory. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_fetch_frame(bundlegen_call *call,
                                                    const bundlegen_function *function,
                                                    const void *remote, void **frame)
{
    BUNDLEGEN_REQUIRE(remote && bundlegen_peer_holds(remote, function->frame_size));
    bundlegen_fence();
    *frame = bundlegen_take_frame(&call->arena, function);
    if (!*frame)
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_peer_read(*frame, remote, function->frame_size);
    return SGX_SUCCESS;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_bridge_in(const bundlegen_function *function, void *remote)
{
    if (!function->frame_size)
        return remote ? SGX_ERROR_INVALID_PARAMETER : function->run(NULL, NULL);
    bundlegen_call call;
    void *frame = NULL;
    bundlegen_call_start(&call, NULL);
    sgx_status_t status = bundlegen_fetch_frame(&call, function, remote, &frame);
    if (status == SGX_SUCCESS)
        status = bundlegen_invoke(&call, function, frame, NULL);
    if (status == SGX_SUCCESS)
        bundlegen_peer_write(remote, frame, function->result_size);
    bundlegen_arena_end(&call.arena);
    return status;
}

typedef sgx_status_t bundlegen_way_out(unsigned int index, void *frame);

/* Takes the callee's answer from `remote`, and delivers all outputs. */
BUNDLEGEN_HOT sgx_status_t bundlegen_accept(const bundlegen_parcel *parcel, bundlegen_arena *arena,
                                            const void *remote)
{
    if (remote)
        bundlegen_peer_read(parcel->frame, remote, bundlegen_answer_size(parcel->function));
    if (parcel->buffers)
        BUNDLEGEN_TRY(bundlegen_unpack(parcel, arena));
    bundlegen_adopt_errno(bundlegen_errno_in(parcel->function, parcel->frame));
    return SGX_SUCCESS;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_bridge_out(const bundlegen_function *function, void *frame,
                                                   bundlegen_way_out *leave)
{
    if (!function->frame_size)
        return leave(function->sdk_id, NULL);
    bundlegen_arena arena;
    bundlegen_parcel parcel;
    bundlegen_arena_start(&arena);
    sgx_status_t status = bundlegen_parcel_start(&parcel, function, frame, &arena);
    if (status == SGX_SUCCESS) {
        size_t frame_bytes = bundlegen_staged_size(function->frame_size);
        void *remote = sgx_ocalloc(frame_bytes + parcel.bytes);
        status = SGX_ERROR_UNEXPECTED;
        if (remote) {
            bundlegen_pack(&parcel, bundlegen_at(remote, frame_bytes));
            bundlegen_peer_write_padded(remote, frame, function->frame_size);
            status = leave(function->sdk_id, remote);
        }
        if (status == SGX_SUCCESS)
            status = bundlegen_accept(&parcel, &arena, remote);
        sgx_ocfree();
    }
    bundlegen_arena_end(&arena);
    return status;
}

#endif
