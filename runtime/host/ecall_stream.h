/* The host's end of streams of ecalls. */
#pragma once

#include "abi/descriptor.h"

/* Behind NAME_async. A call that is refused has not run, and its future has the same status. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ecall_stream_submit(
    bundlegen_stream *stream, bundlegen_future *future, void *result,
    const bundlegen_interface *interface, const bundlegen_function *function, void *frame);
