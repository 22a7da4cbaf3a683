/* Gives threads their queues of deferred ocalls, and runs those. */
#pragma once

#include "host/caller.h"

/* After a deferred ocall that has had to cross: sees to it that the next finds a queue. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED void bundlegen_queue_offer(bundlegen_caller *caller,
                                                                 uint64_t host_stack);

/* The session's `run_queue`. */
BUNDLEGEN_INTERNAL void bundlegen_queue_run(bundlegen_caller *caller, bundlegen_own_queue *own);
