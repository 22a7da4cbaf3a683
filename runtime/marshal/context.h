/* What a thread needs, besides a frame, to run calls. One context serves many calls in turn. */
#pragma once

#include "marshal/arena.h"
#include "port/port.h"

struct bundlegen_context {
    bundlegen_buffer *buffers; /* of the function that is running */
    bundlegen_host_ptr stop;   /* a checked word that changes when loops are to end, or none */
    bundlegen_bool has_errno;  /* a callee of the running bundle has propagated errno */
    bundlegen_arena arena;
};

/* Destroy its arena afterwards. */
BUNDLEGEN_INLINE void bundlegen_context_init(bundlegen_context *context, bundlegen_host_ptr stop)
{
    context->buffers = NULL;
    context->stop = stop;
    context->has_errno = 0;
    bundlegen_arena_init(&context->arena);
}
