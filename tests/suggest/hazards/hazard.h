#include "test_u.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

extern sgx_enclave_id_t eid;
sgx_enclave_id_t open_enclave(void);

#ifdef __cplusplus
}
#endif
