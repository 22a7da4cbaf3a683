/* What generated bridges call. */
#ifndef BUNDLEGEN_SIM_SGX_EDGER8R_H
#define BUNDLEGEN_SIM_SGX_EDGER8R_H

#include <stddef.h>

#include "sgx_defs.h"
#include "sgx_eid.h"
#include "sgx_error.h"

#ifdef __cplusplus
#define SGX_EXTERNC extern "C"
#else
#define SGX_EXTERNC
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* On the host. The simulator runs a switchless call as an ordinary one. */
sgx_status_t sgx_ecall(sgx_enclave_id_t eid, int index, const void *ocall_table, void *ms);
sgx_status_t sgx_ecall_switchless(sgx_enclave_id_t eid, int index, const void *ocall_table,
                                  void *ms);

/* In the enclave. sgx_ocalloc takes from the host's stack, and sgx_ocfree gives it all back. */
sgx_status_t sgx_ocall(unsigned int index, void *ms);
sgx_status_t sgx_ocall_switchless(unsigned int index, void *ms);
void *sgx_ocalloc(size_t size);
void sgx_ocfree(void);

#ifdef __cplusplus
}
#endif

#endif
