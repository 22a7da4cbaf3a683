/* A session is all that the runtime knows of one enclave. */
#pragma once

#include "abi/descriptor.h"
#include "host/pool/pool.h"
#include "host/sharing.h"

/* How long a worker may stay in the user's code before an exit, a fork or a destroy goes ahead. */
#define BUNDLEGEN_GRACE_TIME (200 * BUNDLEGEN_MILLISECOND)

/* One thread's use of one cache. */
typedef struct {
    void *cache;
    uint64_t hits, misses, stale;
} bundlegen_cache_use;

/* A thread's queue of deferred ocalls. */
typedef struct {
    bundlegen_queue *queue; /* NULL until it is needed */
    size_t done;            /* the bytes of it that have been run */
    bundlegen_bool is_running;
} bundlegen_own_queue;

struct bundlegen_caller;
struct bundlegen_request;

struct bundlegen_session {
    /* Set when it is made. */
    sgx_enclave_id_t eid;
    uint64_t hash; /* these two of the interface, which may be unloaded */
    uint32_t first_ecall;
    bundlegen_users *users; /* one mapping that forks share, with the caches; or NULL */
    size_t shared_bytes;
    void *caches; /* or NULL */
    size_t cache_count;
    uint64_t *verify_states; /* see host/verify.h */

    /* From the generated file that it goes through. They change only after that is unloaded. */
    const bundlegen_interface *interface;
    const void *sdk_ocalls;
    sgx_status_t (*run_at_home)(struct bundlegen_caller *caller, bundlegen_slot *slot,
                                uint64_t header);

    void (*run_queue)(struct bundlegen_caller *caller, bundlegen_own_queue *own);
    sgx_status_t (*send_lazy)(struct bundlegen_caller *caller,
                              const struct bundlegen_request *last);

    /* Atomic */
    sgx_status_t terminal_status; /* once set, every call takes an ordinary transition */
    bundlegen_bool may_hit;       /* caches can be used, with nothing to check or trace */
    bundlegen_bool is_forked;     /* since its first call, so another process may use it too */
    bundlegen_bool is_detached;   /* the enclave no longer writes its caches */
    bundlegen_bool has_foreign_bridges; /* its ocalls go to another copy of the runtime */
    uint64_t abandoned_graphs;          /* a bit for each handle that the enclave has yet to free */

    enum {
        BUNDLEGEN_UNCONNECTED,
        BUNDLEGEN_INHERITED, /* connected, but by the parent of a fork */
        BUNDLEGEN_CONNECTING,
        BUNDLEGEN_CONNECTED
    } handshake BUNDLEGEN_GUARDED;
    bundlegen_bool is_ending BUNDLEGEN_GUARDED;   /* it starts no more workers */
    bundlegen_bool is_orphaned BUNDLEGEN_GUARDED; /* its generated file may be gone */
    bundlegen_bool binds_tcs BUNDLEGEN_GUARDED;   /* to threads, by the enclave's TCS policy */
    bundlegen_bool seems_destroyed BUNDLEGEN_GUARDED;
    size_t references BUNDLEGEN_GUARDED;
    bundlegen_session *next BUNDLEGEN_GUARDED;
    struct bundlegen_caller *callers BUNDLEGEN_GUARDED;

    bundlegen_word stop BUNDLEGEN_CACHE_ALIGNED; /* atomic; it changes when loops are to end */
    bundlegen_pool ecalls, ocalls;
    bundlegen_cache_use ended_threads[] BUNDLEGEN_GUARDED; /* each cache, with their counts */
};

/* NULL if the enclave has had no call, or is destroyed. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED bundlegen_session *bundlegen_session_find(sgx_enclave_id_t eid);

/* The process's list holds its one reference. NULL without memory. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED bundlegen_session *
bundlegen_session_create(sgx_enclave_id_t eid, const bundlegen_interface *interface);
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED void bundlegen_session_release(bundlegen_session *session);

/*
 * For a walk that lets go of the lock: releases `previous`, unless it is NULL, and gives the next
 * session with a reference to it.
 */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED bundlegen_session *
bundlegen_session_next(bundlegen_session *previous);

#define BUNDLEGEN_FOR_EACH_SESSION(session)                                                        \
    for (bundlegen_session * (session) = NULL; ((session) = bundlegen_session_next(session));)

/* The enclave has crashed, is lost, or is gone. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED void bundlegen_session_mark_dead(bundlegen_session *session,
                                                                     sgx_status_t status);
BUNDLEGEN_INTERNAL BUNDLEGEN_RELOCKS void
bundlegen_session_stop_workers(bundlegen_session *session);
/* Once the enclave is gone: takes it off the list. The caller holds a reference. */
BUNDLEGEN_INTERNAL BUNDLEGEN_RELOCKS void bundlegen_session_close(bundlegen_session *session);
