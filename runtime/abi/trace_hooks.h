/* How the host runtime tells `bundlegen trace` of calls that never pass sgx_ecall. */
#ifndef BUNDLEGEN_TRACE_HOOKS_H
#define BUNDLEGEN_TRACE_HOOKS_H

#include <stdint.h>

#include "sgx_edger8r.h"

/*
 * Where this variable is set, the runtime calls sgx_ecall(sizeof hooks, BUNDLEGEN_TRACE_PROBE,
 * NULL, &hooks) once. A preloaded tracer fills the hooks in; the SDK alone refuses a negative
 * index. The first release passes a size of 0, and has the first three hooks.
 */
#define BUNDLEGEN_TRACE_VARIABLE "BUNDLEGEN_TRACE"
#define BUNDLEGEN_TRACE_PROBE (-0x6267)

typedef enum {
    BUNDLEGEN_TRACE_CALL,
    BUNDLEGEN_TRACE_BUNDLE,
    BUNDLEGEN_TRACE_BATCH,
    BUNDLEGEN_TRACE_GRAPH,
    BUNDLEGEN_TRACE_ASYNC,         /* the submission alone */
    BUNDLEGEN_TRACE_OCALL,         /* a marked ocall or an ocall bundle, as the host runs it */
    BUNDLEGEN_TRACE_DEFERRED_OCALL /* from a queue: at the start of an ocall, or after an ecall */
} bundlegen_trace_kind;

typedef enum {
    BUNDLEGEN_TRACE_SWITCHLESS,
    BUNDLEGEN_TRACE_FALLBACK,
    BUNDLEGEN_TRACE_DIRECT,
    BUNDLEGEN_TRACE_CACHE_HIT,
    BUNDLEGEN_TRACE_DEFERRED
} bundlegen_trace_path;

/* Why a call fell back. bundlegen/profile/schema.py has the same list. */
typedef enum {
    BUNDLEGEN_REASON_NOT_TUNED, /* the pool has yet to measure its load, or is ending */
    BUNDLEGEN_REASON_NO_CPU,
    BUNDLEGEN_REASON_NO_TCS,
    BUNDLEGEN_REASON_TOO_RARE,
    BUNDLEGEN_REASON_TOO_LONG,
    BUNDLEGEN_REASON_NOT_TAKEN, /* the pool wanted a worker, and none took the call */
    BUNDLEGEN_REASON_RESTING,
    BUNDLEGEN_REASON_SETTINGS,
    BUNDLEGEN_REASON_BOUND_TCS,
    BUNDLEGEN_REASON_SHARED_ENCLAVE,
    BUNDLEGEN_REASON_NO_MAILBOX,
    BUNDLEGEN_REASON_NO_THREAD,
    BUNDLEGEN_REASON_TOO_LARGE
} bundlegen_trace_reason;

typedef struct {
    /*
     * Before the enclave's first call: these ids and all above them are the runtime's own entry
     * points. A call nested in an ocall takes its own id and gets no begin or end.
     */
    void (*hide)(sgx_enclave_id_t eid, int first_ecall, int first_ocall);
    /* Each begin has one end on the same thread; they nest. `name` is a string literal. */
    void (*begin)(sgx_enclave_id_t eid, bundlegen_trace_kind kind, const char *name);
    void (*end)(bundlegen_trace_path path, uint64_t calls, sgx_status_t status);
    /* Just before the begin of a single call: its frame, which holds its result by the end. */
    void (*show_frame)(const void *frame);
    /* Between the begin and the end of a call that falls back. */
    void (*explain)(bundlegen_trace_reason reason);
    /* After the handshake: how long an empty ecall took. */
    void (*show_transition)(sgx_enclave_id_t eid, uint64_t ns);
} bundlegen_trace_hooks;

#endif
