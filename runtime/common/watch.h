/* Lets a loop notice that it should end (guarantee 7). Needs a side's boundary.h. */
#ifndef BUNDLEGEN_WATCH_H
#define BUNDLEGEN_WATCH_H

#include "common/function.h"
#include "common/wire.h"

typedef struct {
    const bundlegen_word *stop;
    uint64_t at_start;
    unsigned rounds;
} bundlegen_watch;

BUNDLEGEN_HOT bundlegen_watch bundlegen_watch_start(const bundlegen_call *call)
{
    uint64_t now = call->stop ? bundlegen_peer_load(call->stop) : 0;
    return (bundlegen_watch){call->stop, now & ~BUNDLEGEN_STOP_ALL, 0};
}

BUNDLEGEN_HOT bundlegen_bool bundlegen_should_stop(bundlegen_watch *watch)
{
    if (watch->stop && bundlegen_peer_load(watch->stop) != watch->at_start)
        return 1;
    return ++watch->rounds % 1024 == 0 && bundlegen_has_crashed();
}

#endif
