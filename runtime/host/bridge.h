/* Stands before the ordinary bridge of each unmarked ocall, and runs it on the right thread. */
#pragma once

#include "host/thread.h"

typedef sgx_status_t bundlegen_bridge(void *frame);

/* Before any ocall: takes the thread's state back from host workers, and runs its deferred ocalls.
 */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED void bundlegen_bridge_start_ocall(bundlegen_thread *thread);

/* Runs it on the thread that made the ecall. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED sgx_status_t bundlegen_bridge_run(bundlegen_bridge *bridge,
                                                                        void *frame);
/* For the SDK's ocalls that put a TCS to sleep or wake one, which need no particular thread. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED sgx_status_t
bundlegen_bridge_run_in_place(bundlegen_bridge *bridge, void *frame);
