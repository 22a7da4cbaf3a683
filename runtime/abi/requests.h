/*
 * Everything that one side can ask of the other. A request is a kind, a subject and a payload, and
 * its reply is a status and a payload. Each kind below names its member of bundlegen_payload.
 */
#pragma once

#include "abi/host_ptr.h"

#define BUNDLEGEN_PAYLOAD_WORDS 7
#define BUNDLEGEN_PAYLOAD_BYTES ((size_t)8 * BUNDLEGEN_PAYLOAD_WORDS)

typedef enum {
    BUNDLEGEN_REPLY,

    /*
     * The subject of these is a marked function's id. The payload is its frame or its batch
     * request, or `indirect` if that does not fit. The reply starts with the result, or with the
     * number of calls that succeeded.
     */
    BUNDLEGEN_REQUEST_CALL,
    BUNDLEGEN_REQUEST_CALL_AND_CACHE,
    BUNDLEGEN_REQUEST_BATCH, /* of ecalls, bundlegen_batch_request; of ocalls, `ocall_batch` */

    /* To the enclave, by a worker or by an ordinary ecall. */
    BUNDLEGEN_REQUEST_GRAPH_ONCE,    /* `graph`; the answer is its return code */
    BUNDLEGEN_REQUEST_GRAPH_PREPARE, /* `graph`; the answer is a handle */
    BUNDLEGEN_REQUEST_GRAPH_RUN,     /* `prepared`; the answer is its return code */
    BUNDLEGEN_REQUEST_GRAPH_FREE,    /* `prepared` */
    BUNDLEGEN_REQUEST_AUDIT,         /* no payload */
    BUNDLEGEN_REQUEST_SEQUENCE,      /* `sequence` */

    /* To the enclave, only by an ordinary ecall. */
    BUNDLEGEN_REQUEST_HANDSHAKE, /* `handshake`; the answer is 1 if another host has come first */
    BUNDLEGEN_REQUEST_DETACH,    /* no payload */
    BUNDLEGEN_REQUEST_PING, /* `ping`; the answer is 1 if TCSs are bound. To the host: no payload */
    BUNDLEGEN_REQUEST_SERVE, /* `serve`; the answer is 1 if the worker ran out of work */
    BUNDLEGEN_REQUEST_FLUSH, /* `flush`; the answer is the number of calls run */

    /* To the host, only by an ordinary ocall. The first three are about the message's channel. */
    BUNDLEGEN_REQUEST_AWAIT,      /* `await` */
    BUNDLEGEN_REQUEST_WORKER,     /* no payload */
    BUNDLEGEN_REQUEST_STAGING,    /* no payload; the host fills in the channel's `staging` */
    BUNDLEGEN_REQUEST_ALLOCATE,   /* `allocate`; the answer is an address, or 0 */
    BUNDLEGEN_REQUEST_FREE,       /* `free` */
    BUNDLEGEN_REQUEST_RUN_QUEUE,  /* no payload; runs the thread's deferred ocalls */
    BUNDLEGEN_REQUEST_CONSULT,    /* `consult`; the answer is a bundlegen_advice */
    BUNDLEGEN_REQUEST_AWAIT_HOME, /* no payload; sleeps until the home thread has answered */

    /* In the mailbox of a running ecall: from the worker to the home thread, which made the ecall.
     */
    BUNDLEGEN_HOME_CALL,    /* as BUNDLEGEN_REQUEST_CALL of an ocall */
    BUNDLEGEN_HOME_BATCH,   /* as BUNDLEGEN_REQUEST_BATCH of ocalls */
    BUNDLEGEN_HOME_FORWARD, /* `task`, an ocall that has left the enclave. The enclave never sees
                               it. */

    /* The other way. */
    BUNDLEGEN_HOME_RETURN, /* the ocall is done; as BUNDLEGEN_REPLY */
    BUNDLEGEN_HOME_NESTED, /* `task`, an ecall within a forwarded ocall; it gets a BUNDLEGEN_REPLY
                            */
    BUNDLEGEN_HOME_ABANDON /* the home thread has ended within the ocall */
} bundlegen_kind;

/* The values of one field for all calls of a batch: call n takes the cell at start + n * step. */
typedef struct {
    bundlegen_word start;
    bundlegen_word step; /* perhaps with BUNDLEGEN_INDIRECT */
} __attribute__((may_alias)) bundlegen_column;

typedef struct {
    bundlegen_word calls;
    bundlegen_column columns[]; /* the result's, then one for each parameter */
} __attribute__((may_alias)) bundlegen_batch_request;

typedef struct {
    uint64_t done; /* the host counts the calls that have succeeded here */
    uint64_t calls;
    bundlegen_host_ptr frames; /* each at a multiple of BUNDLEGEN_ALIGNMENT */
} bundlegen_ocall_batch_request;

typedef struct {
    bundlegen_host_ptr steps;
    uint64_t step_count;
    bundlegen_host_ptr memory; /* its first contents */
    uint64_t memory_size;
} bundlegen_graph_request;

typedef struct {
    uint64_t handle;
} bundlegen_prepared_graph_request;

#define BUNDLEGEN_SEQUENCE_SLOTS 64

/* Requests of the kinds before this one. They run in order, and each gets its reply in its slot. */
typedef struct {
    bundlegen_host_ptr slots;
    uint64_t count;
} bundlegen_sequence_request;

/* The first request to an enclave. It hands in the host memory that the enclave keeps using. */
typedef struct {
    uint64_t fingerprint; /* of the interface, as the host was compiled */
    uint64_t nonce;   /* differs between two hosts of one enclave, such as a parent and its child */
    uint64_t session; /* means nothing to the enclave, which repeats it in each ocall message */
    bundlegen_host_ptr ocall_channels; /* a bundlegen_channel_memory, or none */
    bundlegen_host_ptr stop;           /* a word that changes when loops are to end */
    bundlegen_host_ptr caches;         /* or none */
    uint64_t lock_pauses;              /* the longest that a thread spins for a lock */
} bundlegen_handshake_request;

/* An answer to a handshake: see bundlegen_host_regions_attach. */
#define BUNDLEGEN_OTHER_PROCESS 1

/* Lets the host time a transition, and learn the TCS policy. */
typedef struct {
    uint64_t makes_ocall;
    uint64_t leaves_trace; /* in the thread's state, which the next ping finds if TCSs are bound */
} bundlegen_ping_request;

/* Makes the calling thread a worker for a while. */
typedef struct {
    bundlegen_host_ptr channels; /* a bundlegen_channel_memory */
    uint64_t worker;
    bundlegen_host_ptr
        home; /* the enclave keeps the slot of the mailbox that it serves here, or none */
} bundlegen_serve_request;

/* Runs the calls that a stream holds. */
typedef struct {
    bundlegen_host_ptr ring;
} bundlegen_flush_request;

/* Has the host run a stream's calls up to that number, or wait for a worker to finish it. */
typedef struct {
    uint64_t number;
    uint64_t blocks;
} bundlegen_await_request;

typedef struct {
    uint64_t size;
} bundlegen_allocate_request;

typedef struct {
    bundlegen_host_ptr memory;
} bundlegen_free_request;

/* Where the host is checking marks, the enclave asks before it defers a call or takes a hit. */
typedef struct {
    uint64_t id; /* of the ocall */
    uint64_t question;
} bundlegen_consult_request;

typedef enum {
    BUNDLEGEN_MAY_DEFER,
    BUNDLEGEN_MAY_HIT,
    BUNDLEGEN_SEEMS_STALE,
    BUNDLEGEN_IS_STALE
} bundlegen_question;
typedef enum { BUNDLEGEN_GO_AHEAD, BUNDLEGEN_DO_WITHOUT, BUNDLEGEN_CHECK_IT } bundlegen_advice;

/* Work that one host thread does for another. */
typedef struct {
    sgx_status_t (*run)(void *argument);
    void *argument;
} bundlegen_task;

typedef union {
    bundlegen_word words[BUNDLEGEN_PAYLOAD_WORDS];
    uint64_t answer;
    bundlegen_host_ptr indirect;
    bundlegen_ocall_batch_request ocall_batch;
    bundlegen_graph_request graph;
    bundlegen_prepared_graph_request prepared;
    bundlegen_sequence_request sequence;
    bundlegen_handshake_request handshake;
    bundlegen_ping_request ping;
    bundlegen_serve_request serve;
    bundlegen_flush_request flush;
    bundlegen_await_request await;
    bundlegen_allocate_request allocate;
    bundlegen_free_request free;
    bundlegen_consult_request consult;
    bundlegen_task task;
} __attribute__((may_alias)) bundlegen_payload;

/* No request has padding, which would show the host old bytes of the enclave's stack. */
#define BUNDLEGEN_ASSERT_WORDS(type, count)                                                        \
    _Static_assert(sizeof(type) == (size_t)8 * (count), #type " is " #count " words")

BUNDLEGEN_ASSERT_WORDS(bundlegen_column, 2);
BUNDLEGEN_ASSERT_WORDS(bundlegen_batch_request, 1);
BUNDLEGEN_ASSERT_WORDS(bundlegen_ocall_batch_request, 3);
BUNDLEGEN_ASSERT_WORDS(bundlegen_graph_request, 4);
BUNDLEGEN_ASSERT_WORDS(bundlegen_prepared_graph_request, 1);
BUNDLEGEN_ASSERT_WORDS(bundlegen_sequence_request, 2);
BUNDLEGEN_ASSERT_WORDS(bundlegen_handshake_request, 7);
BUNDLEGEN_ASSERT_WORDS(bundlegen_ping_request, 2);
BUNDLEGEN_ASSERT_WORDS(bundlegen_serve_request, 3);
BUNDLEGEN_ASSERT_WORDS(bundlegen_flush_request, 1);
BUNDLEGEN_ASSERT_WORDS(bundlegen_await_request, 2);
BUNDLEGEN_ASSERT_WORDS(bundlegen_allocate_request, 1);
BUNDLEGEN_ASSERT_WORDS(bundlegen_free_request, 1);
BUNDLEGEN_ASSERT_WORDS(bundlegen_consult_request, 2);
BUNDLEGEN_ASSERT_WORDS(bundlegen_payload, BUNDLEGEN_PAYLOAD_WORDS);
_Static_assert(offsetof(bundlegen_ocall_batch_request, done) == 0, "`done` is the answer");
