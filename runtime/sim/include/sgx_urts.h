/* Creating and destroying enclaves. */
#ifndef BUNDLEGEN_SIM_SGX_URTS_H
#define BUNDLEGEN_SIM_SGX_URTS_H

#include <stddef.h>
#include <stdint.h>

#include "sgx_attributes.h"
#include "sgx_defs.h"
#include "sgx_eid.h"
#include "sgx_error.h"
#include "sgx_report.h"

#if defined(NDEBUG) && !defined(EDEBUG)
#define SGX_DEBUG_FLAG 0
#else
#define SGX_DEBUG_FLAG 1
#endif

#define MAX_EX_FEATURES_COUNT 32
#define SGX_CREATE_ENCLAVE_EX_SWITCHLESS_BIT_IDX 1
#define SGX_CREATE_ENCLAVE_EX_SWITCHLESS (1U << SGX_CREATE_ENCLAVE_EX_SWITCHLESS_BIT_IDX)

typedef uint8_t sgx_launch_token_t[1024];

#ifdef __cplusplus
extern "C" {
#endif

sgx_status_t sgx_create_enclave(const char *path, int debug, sgx_launch_token_t *token,
                                int *token_updated, sgx_enclave_id_t *eid,
                                sgx_misc_attribute_t *attributes);
/* Accepts the switchless feature, which changes nothing here, and refuses all others. */
sgx_status_t sgx_create_enclave_ex(const char *path, int debug, sgx_launch_token_t *token,
                                   int *token_updated, sgx_enclave_id_t *eid,
                                   sgx_misc_attribute_t *attributes, uint32_t features,
                                   const void *feature_settings[MAX_EX_FEATURES_COUNT]);
sgx_status_t sgx_destroy_enclave(sgx_enclave_id_t eid);
sgx_status_t sgx_get_target_info(sgx_enclave_id_t eid, sgx_target_info_t *info);

#ifdef __cplusplus
}
#endif

#endif
