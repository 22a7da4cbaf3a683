/* What tests may see of an enclave, and the faults that they may inject. */
#include "host.h"

sgx_status_t bundlegen_sim_get_stats(sgx_enclave_id_t eid, bundlegen_sim_stats *stats)
{
    if (!stats)
        return SGX_ERROR_INVALID_PARAMETER;
    pthread_mutex_lock(&sim_lock);
    const sim_enclave *enclave = sim_find(eid);
    if (enclave)
        *stats = (bundlegen_sim_stats){
            .ecalls = enclave->ecalls,
            .ocalls = enclave->ocalls,
            .verw_bytes = SIM_LOAD(enclave->link.verw_bytes),
            .heap_used = SIM_LOAD(enclave->link.heap_used),
            .heap_peak = SIM_LOAD(enclave->link.heap_peak),
            .threads_inside = enclave->inside,
        };
    pthread_mutex_unlock(&sim_lock);
    return enclave ? SGX_SUCCESS : SGX_ERROR_INVALID_ENCLAVE_ID;
}

static sgx_status_t seal_fate(sgx_enclave_id_t eid, sgx_status_t fate)
{
    pthread_mutex_lock(&sim_lock);
    sim_enclave *enclave = sim_find(eid);
    if (enclave)
        sim_seal_fate(&enclave->link, fate);
    pthread_mutex_unlock(&sim_lock);
    return enclave ? SGX_SUCCESS : SGX_ERROR_INVALID_ENCLAVE_ID;
}

sgx_status_t bundlegen_sim_lose_enclave(sgx_enclave_id_t eid)
{
    return seal_fate(eid, SGX_ERROR_ENCLAVE_LOST);
}

sgx_status_t bundlegen_sim_crash_enclave(sgx_enclave_id_t eid)
{
    return seal_fate(eid, SGX_ERROR_ENCLAVE_CRASHED);
}

sgx_status_t bundlegen_sim_limit_allocations(sgx_enclave_id_t eid, uint64_t count)
{
    pthread_mutex_lock(&sim_lock);
    sim_enclave *enclave = sim_find(eid);
    if (enclave)
        SIM_STORE(enclave->link.allocations_left, count);
    pthread_mutex_unlock(&sim_lock);
    return enclave ? SGX_SUCCESS : SGX_ERROR_INVALID_ENCLAVE_ID;
}
