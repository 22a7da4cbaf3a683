/* What only the simulator can tell or do. For host code in tests and benchmarks. */
#ifndef BUNDLEGEN_SIM_H
#define BUNDLEGEN_SIM_H

#include <stdint.h>

#include <sgx_eid.h>
#include <sgx_error.h>

typedef struct {
    uint64_t ecalls;     /* that entered the enclave */
    uint64_t ocalls;     /* that left it */
    uint64_t verw_bytes; /* through memcpy_verw_s and its kin */
    uint64_t heap_used;  /* bytes, with the allocator's headers */
    uint64_t heap_peak;
    uint64_t threads_inside;
} bundlegen_sim_stats;

#ifdef __cplusplus
extern "C" {
#endif

sgx_status_t bundlegen_sim_get_stats(sgx_enclave_id_t eid, bundlegen_sim_stats *stats);

/*
 * As after a power transition, ecalls give SGX_ERROR_ENCLAVE_LOST. A thread inside is thrown out
 * at its next transition or sgx_is_enclave_crashed().
 */
sgx_status_t bundlegen_sim_lose_enclave(sgx_enclave_id_t eid);

/*
 * As if another thread had called abort() in it, ecalls give SGX_ERROR_ENCLAVE_CRASHED. A thread
 * inside runs on until it returns or makes an ocall, and sees sgx_is_enclave_crashed().
 */
sgx_status_t bundlegen_sim_crash_enclave(sgx_enclave_id_t eid);

/* The enclave's heap grants `count` more allocations, and then none until the next limit. */
#define BUNDLEGEN_SIM_NO_LIMIT UINT64_MAX
sgx_status_t bundlegen_sim_limit_allocations(sgx_enclave_id_t eid, uint64_t count);

/* Time added to each ecall and ocall, there and back. BUNDLEGEN_SIM_DELAY_NS sets it at start. */
void bundlegen_sim_set_delay_ns(uint64_t nanoseconds);
uint64_t bundlegen_sim_get_delay_ns(void);

#ifdef __cplusplus
}
#endif

#endif
