#include "host/bridge.h"

#include "host/home.h"
#include "host/owner.h"

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_bridge_run(bundlegen_bridge *bridge, void *frame)
{
    bundlegen_thread *thread = bundlegen_thread_find();
    if (!thread)
        return bridge(frame);
    if (bundlegen_home_slot(thread->inside))
        return bundlegen_home_forward(thread->inside, (bundlegen_task){bridge, frame});
    bundlegen_owner_leave_enclave(thread);
    sgx_status_t status = bridge(frame);
    bundlegen_owner_enter_enclave(thread);
    return status;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_bridge_run_in_place(bundlegen_bridge *bridge, void *frame)
{
    return bridge(frame);
}
