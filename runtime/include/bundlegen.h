/* The part of bundlegen's C API that the host and the enclave share. */
#ifndef BUNDLEGEN_H
#define BUNDLEGEN_H

#include <stddef.h>
#include <stdint.h>

#include "sgx_edger8r.h"

/* The generator sets this to a digest of the runtime, so that two versions never share symbols. */
#ifndef BUNDLEGEN_RUNTIME
#define BUNDLEGEN_RUNTIME 0
#endif
#define BUNDLEGEN_QUOTE(text) #text
#define BUNDLEGEN_TAGGED(name, tag) __asm__(#name "_" BUNDLEGEN_QUOTE(tag))
#define BUNDLEGEN_SYMBOL(name) BUNDLEGEN_TAGGED(name, BUNDLEGEN_RUNTIME)

/* A check in a bundle or a graph failed midway. Earlier effects stay. */
#define BUNDLEGEN_ERROR_CHECK_FAILED ((sgx_status_t)0xb001)
/* A loop was ended by bundlegen_interrupt, a destroy or an exit. Earlier effects stay. */
#define BUNDLEGEN_ERROR_STOPPED ((sgx_status_t)0xb002)
/* The two sides come from different interfaces, or were compiled with different types. */
#define BUNDLEGEN_ERROR_MISMATCH ((sgx_status_t)0xb003)
#define BUNDLEGEN_ERROR_BAD_GRAPH ((sgx_status_t)0xb004)
#define BUNDLEGEN_ERROR_GRAPH_TOO_LARGE ((sgx_status_t)0xb005)
#define BUNDLEGEN_ERROR_GRAPH_TOO_DEEP ((sgx_status_t)0xb006)
#define BUNDLEGEN_ERROR_TOO_MANY_GRAPHS ((sgx_status_t)0xb007)
#define BUNDLEGEN_ERROR_TOO_MANY_STREAMS ((sgx_status_t)0xb008)
#define BUNDLEGEN_ERROR_CACHE_TAMPERED ((sgx_status_t)0xb009)
/* No error: the call has not finished yet. */
#define BUNDLEGEN_PENDING ((sgx_status_t)0xb00a)

/*
 * The columns of NAME_batch: one for the result, and one for each parameter. A value is read from
 * the address that its column gives; a pointer parameter gets that address itself.
 */
#define BUNDLEGEN_SAME(address) (address), 0
#define BUNDLEGEN_EACH(array) (array), sizeof *(array)
#define BUNDLEGEN_MEMBER(array, member) &(array)->member, sizeof *(array)
#define BUNDLEGEN_STRIDE(address, bytes) (address), (bytes)
#define BUNDLEGEN_DISCARD NULL, 0

/* Columns for a pointer parameter that take each pointer from an array. */
#define BUNDLEGEN_POINTERS(array) BUNDLEGEN_FROM((array)[0], sizeof *(array))
#define BUNDLEGEN_MEMBER_POINTERS(array, member) BUNDLEGEN_FROM((array)->member, sizeof *(array))

#define BUNDLEGEN_INDIRECT ((size_t)1 << 63)
#define BUNDLEGEN_FROM(pointer, step)                                                              \
    ((__typeof__(&*(pointer)))(uintptr_t)(&(pointer))), ((step) | BUNDLEGEN_INDIRECT)

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    uint64_t hits;
    uint64_t misses;
    uint64_t evictions;
    uint64_t invalidations; /* entries dropped by `invalidates` */
    uint64_t failed_audits;
    uint64_t stale; /* hits that BUNDLEGEN_VERIFY_CACHE found wrong */
} bundlegen_cache_counters;

/* Calls that run in the order of their submission. One thread uses it at a time. */
typedef struct bundlegen_stream bundlegen_stream;

/* Follows one call of NAME_async. It stays in place until that call is delivered. */
typedef struct {
    bundlegen_stream *stream;
    uint64_t number;
    sgx_status_t status;
    int error_number;
} bundlegen_future;

/* The call's status, or BUNDLEGEN_PENDING. Delivers the outputs of all finished calls. */
sgx_status_t bundlegen_poll(bundlegen_future *) BUNDLEGEN_SYMBOL(bundlegen_poll);
sgx_status_t bundlegen_wait(bundlegen_future *) BUNDLEGEN_SYMBOL(bundlegen_wait);

/* Waits for every call. Gives the first failure since the last drain. */
sgx_status_t bundlegen_stream_drain(bundlegen_stream *) BUNDLEGEN_SYMBOL(bundlegen_stream_drain);
/* Drains the stream and frees it. */
sgx_status_t bundlegen_stream_close(bundlegen_stream *) BUNDLEGEN_SYMBOL(bundlegen_stream_close);

#ifdef __cplusplus
}
#endif

#endif
