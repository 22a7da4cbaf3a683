/* First contact with an enclave: compares the two sides, hands host memory in, and times a call. */
#pragma once

#include "host/caller.h"

/* Returns once some thread has done that. After a failure, the next call tries again. */
BUNDLEGEN_INTERNAL BUNDLEGEN_RELOCKS sgx_status_t
bundlegen_handshake_ensure(bundlegen_caller *caller);
