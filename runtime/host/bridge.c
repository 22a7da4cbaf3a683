#include "host/bridge.h"

#include "host/home.h"
#include "host/owner.h"

BUNDLEGEN_INTERNAL void bundlegen_bridge_start_ocall(bundlegen_thread *thread)
{
    bundlegen_caller *caller = thread->inside;
    bundlegen_owner_leave_enclave(thread);
    if (bundlegen_home_slot(caller))
        bundlegen_home_run_queue(caller);
    else if (caller)
        bundlegen_caller_run_queue(caller, &caller->queue);
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_bridge_run_in_place(bundlegen_bridge *bridge, void *frame)
{
    bundlegen_thread *thread = bundlegen_thread_find();
    if (!thread)
        return bridge(frame);
    bundlegen_bridge_start_ocall(thread);
    sgx_status_t status = bridge(frame);
    bundlegen_owner_enter_enclave(thread);
    return status;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_bridge_run(bundlegen_bridge *bridge, void *frame)
{
    const bundlegen_thread *thread = bundlegen_thread_find();
    if (thread && bundlegen_home_slot(thread->inside))
        return bundlegen_home_forward(thread->inside, (bundlegen_task){bridge, frame});
    return bundlegen_bridge_run_in_place(bridge, frame);
}
