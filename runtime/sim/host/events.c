/* The host's half of sgx_tstdc.edl. An enclave's sgx_thread_t is the address of a sim_tcs. */
#include "host.h"

#include <cpuid.h>
#include <errno.h>

SIM_EXPORT void sgx_oc_cpuidex(int cpuinfo[4], int leaf, int subleaf)
{
    __cpuid_count(leaf, subleaf, cpuinfo[0], cpuinfo[1], cpuinfo[2], cpuinfo[3]);
}

SIM_EXPORT int sgx_thread_wait_untrusted_event_ocall(const void *self)
{
    if (!self)
        return SGX_ERROR_INVALID_PARAMETER;
    while (sem_wait(&((sim_tcs *)self)->event) != 0 && errno == EINTR)
        continue;
    return SGX_SUCCESS;
}

SIM_EXPORT int sgx_thread_set_untrusted_event_ocall(const void *waiter)
{
    if (!waiter)
        return SGX_ERROR_INVALID_PARAMETER;
    sem_post(&((sim_tcs *)waiter)->event);
    return SGX_SUCCESS;
}

SIM_EXPORT int sgx_thread_setwait_untrusted_events_ocall(const void *waiter, const void *self)
{
    int status = sgx_thread_set_untrusted_event_ocall(waiter);
    return status ? status : sgx_thread_wait_untrusted_event_ocall(self);
}

SIM_EXPORT int sgx_thread_set_multiple_untrusted_events_ocall(const void **waiters, size_t total)
{
    int status = waiters ? SGX_SUCCESS : SGX_ERROR_INVALID_PARAMETER;
    for (size_t i = 0; i < total && !status; i++)
        status = sgx_thread_set_untrusted_event_ocall(waiters[i]);
    return status;
}
