/* bundlegen's C API for the enclave. */
#ifndef BUNDLEGEN_ENCLAVE_API_H
#define BUNDLEGEN_ENCLAVE_API_H

#include "include/bundlegen.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Where an ocall is marked: a stream for ocalls. */
sgx_status_t bundlegen_stream_open(bundlegen_stream **) BUNDLEGEN_SYMBOL(bundlegen_stream_open);

/* Where an ocall is deferred: has the host run the calling thread's queue now. */
sgx_status_t bundlegen_flush_deferred(void);

typedef struct {
    uint64_t spun;  /* waits that ended without an ocall */
    uint64_t slept; /* the others */
} bundlegen_wait_counters;

/* Where the SDK's thread ocalls are imported with `spin`. */
bundlegen_wait_counters bundlegen_spin_counters(void);

/* Where an ecall is memoized: checks all caches. SGX_SUCCESS or BUNDLEGEN_ERROR_CACHE_TAMPERED. */
sgx_status_t bundlegen_audit(void);
/* The handler gets the function's name, after a cache has failed an audit and was dropped. */
void bundlegen_set_audit_handler(void (*)(const char *));

#ifdef __cplusplus
}
#endif

#endif
