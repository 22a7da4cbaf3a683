/*
 * The callee's half of a call: validate the buffers, copy them in, run the function on the copies,
 * and copy the outputs back. It serves ecalls on every path, and the calls within bundles and
 * graphs.
 */
#pragma once

#include "marshal/buffer.h"
#include "marshal/context.h"

/*
 * Runs one call from a private frame, whose buffers must lie in the host's memory. Afterwards the
 * frame's pointers are our own, so only its result may leave.
 */
BUNDLEGEN_INTERNAL_INLINE BUNDLEGEN_MUST_USE sgx_status_t
bundlegen_callee_run(bundlegen_context *context, const bundlegen_function *function, void *frame);

/* The same for a function that has buffers, with bounds and room for each of them. */
BUNDLEGEN_INTERNAL_INLINE BUNDLEGEN_MUST_USE sgx_status_t
bundlegen_callee_run_within(bundlegen_context *context, const bundlegen_function *function,
                            void *frame, const bundlegen_bounds *bounds, bundlegen_buffer *buffers);

/* Points the frame at private copies of its validated buffers, which become `context->buffers`. */
BUNDLEGEN_INTERNAL_INLINE BUNDLEGEN_MUST_USE sgx_status_t bundlegen_callee_copy_in(
    bundlegen_context *context, const bundlegen_function *function, bundlegen_buffer *buffers);

/* Writes the outputs among `context->buffers` to the caller. It checks all before it writes any. */
BUNDLEGEN_INTERNAL BUNDLEGEN_MUST_USE sgx_status_t bundlegen_callee_copy_out(
    bundlegen_context *context, const bundlegen_function *function, void *frame);
