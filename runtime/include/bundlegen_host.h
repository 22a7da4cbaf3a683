/* bundlegen's C API for the host. */
#ifndef BUNDLEGEN_HOST_API_H
#define BUNDLEGEN_HOST_API_H

#include "include/bundlegen.h"
#include "sgx_urts.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    BUNDLEGEN_MODE_AUTO,       /* workers where they pay */
    BUNDLEGEN_MODE_SWITCHLESS, /* workers wherever one can run */
    BUNDLEGEN_MODE_DIRECT      /* no workers */
} bundlegen_mode;

/* The first three add up to the crossings of marked calls. A batch, bundle or graph is one. */
typedef struct {
    uint64_t switchless; /* run by a worker */
    uint64_t fallback;   /* could have been, but took an ordinary transition */
    uint64_t direct;     /* had to run on the caller's thread */
    uint64_t woken;      /* times that a worker was started or woken */
    uint64_t workers;    /* awake now */
    uint64_t deferred;   /* calls that ran from a queue, with no crossing of their own */
} bundlegen_counters;

/* Settings hold for the whole process. The variable BUNDLEGEN_MODE overrides the first. */
void bundlegen_set_mode(bundlegen_mode) BUNDLEGEN_SYMBOL(bundlegen_set_mode);
/* For each enclave and direction. */
void bundlegen_set_max_workers(unsigned) BUNDLEGEN_SYMBOL(bundlegen_set_max_workers);

/* All zero for an enclave that has had no call, or is destroyed. */
bundlegen_counters bundlegen_ecall_counters(sgx_enclave_id_t)
    BUNDLEGEN_SYMBOL(bundlegen_ecall_counters);
bundlegen_counters bundlegen_ocall_counters(sgx_enclave_id_t)
    BUNDLEGEN_SYMBOL(bundlegen_ocall_counters);

/* Ends the loops of bundles, batches and graphs that are running now. */
void bundlegen_interrupt(sgx_enclave_id_t) BUNDLEGEN_SYMBOL(bundlegen_interrupt);

/* Has the enclave check all of its caches: SGX_SUCCESS or BUNDLEGEN_ERROR_CACHE_TAMPERED. */
sgx_status_t bundlegen_request_audit(sgx_enclave_id_t) BUNDLEGEN_SYMBOL(bundlegen_request_audit);

sgx_status_t bundlegen_stream_open(sgx_enclave_id_t, bundlegen_stream **)
    BUNDLEGEN_SYMBOL(bundlegen_stream_open);

/* Also finishes the enclave's streams, and ends its workers and caches at once. */
sgx_status_t bundlegen_destroy_enclave(sgx_enclave_id_t)
    BUNDLEGEN_SYMBOL(bundlegen_destroy_enclave);
#define sgx_destroy_enclave(...) bundlegen_destroy_enclave(__VA_ARGS__)

#ifdef __cplusplus
}
#endif

#endif
