/*
 * An SDK built from source without Intel's crypto library still refers to these two functions.
 * They are linked only in simulation mode, and only where libsgx_tcrypto.a is empty.
 */
#include "sgx_error.h"

sgx_status_t sgx_init_crypto_lib(void)
{
    return SGX_SUCCESS;
}

sgx_status_t sgx_rijndael128_cmac_msg(void)
{
    return SGX_ERROR_FEATURE_NOT_SUPPORTED;
}
