/* The start of the runtime, and the end of a thread, of an enclave and of the process. */
#pragma once

#include "abi/descriptor.h"
#include "host/lock.h"

/* Before any session is made. Only the first call does anything. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED void bundlegen_lifetime_start(void);

/*
 * Sees to it that the sessions which use this generated file stop their workers before it is
 * unloaded. Gives whether they may have workers until then.
 */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED bundlegen_bool
bundlegen_lifetime_watch_file(const bundlegen_interface *interface);
