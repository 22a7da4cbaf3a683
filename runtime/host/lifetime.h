/* The start of the runtime, and the end of a thread, of an enclave and of the process. */
#pragma once

#include "host/lock.h"

/* Before any session is made. Only the first call does anything. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED void bundlegen_lifetime_start(void);
