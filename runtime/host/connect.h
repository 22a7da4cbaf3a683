/* Finds the calling thread's handle on an enclave. The first call makes all that is needed. */
#pragma once

#include "host/caller.h"

/* The handle, if it is the one that the thread has used last; else NULL. */
BUNDLEGEN_INLINE bundlegen_caller *bundlegen_connect_last_used(sgx_enclave_id_t eid,
                                                               const bundlegen_interface *interface)
{
    const bundlegen_thread *thread = bundlegen_thread_find();
    bundlegen_caller *caller = thread ? thread->callers : NULL;
    if (BUNDLEGEN_LIKELY(caller && caller->eid == eid &&
                         BUNDLEGEN_LOAD(caller->connected_to) == interface))
        return caller;
    return NULL;
}

/* With no `interface` any will do, and an enclave that has had no call is SGX_ERROR_INVALID_STATE.
 */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED sgx_status_t bundlegen_connect_search(
    sgx_enclave_id_t eid, const bundlegen_interface *interface, bundlegen_caller **caller);

BUNDLEGEN_INLINE BUNDLEGEN_UNLOCKED sgx_status_t bundlegen_connect_get(
    sgx_enclave_id_t eid, const bundlegen_interface *interface, bundlegen_caller **caller)
{
    *caller = bundlegen_connect_last_used(eid, interface);
    return *caller ? SGX_SUCCESS : bundlegen_connect_search(eid, interface, caller);
}
