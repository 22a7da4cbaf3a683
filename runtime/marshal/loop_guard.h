/* Lets a loop in a bundle, a batch or a graph notice that it should end. */
#pragma once

#include "abi/wire.h"
#include "marshal/context.h"

typedef struct {
    bundlegen_host_ptr stop;
    uint64_t at_start;
    unsigned rounds;
} bundlegen_loop_guard;

BUNDLEGEN_INLINE bundlegen_loop_guard bundlegen_loop_guard_start(const bundlegen_context *context)
{
    uint64_t now = bundlegen_port_address(context->stop) ? bundlegen_port_load(context->stop) : 0;
    return (bundlegen_loop_guard){context->stop, now & ~BUNDLEGEN_STOP_ALL, 0};
}

/* After bundlegen_interrupt, a destroy, an exit or a crash. Ask once in each round. */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_loop_guard_should_stop(bundlegen_loop_guard *guard)
{
    if (bundlegen_port_address(guard->stop) && bundlegen_port_load(guard->stop) != guard->at_start)
        return 1;
    return ++guard->rounds % 1024 == 0 && bundlegen_port_has_crashed();
}
