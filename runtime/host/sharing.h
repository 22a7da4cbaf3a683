/*
 * On hardware, parent and child share an enclave after a fork. This keeps track of who uses it.
 *
 * Each process takes all TCSs for its own, so a worker of one could hold a TCS that another tries
 * to enter. Workers therefore stay out while two living processes use the enclave.
 */
#pragma once

#include "host/process.h"

#define BUNDLEGEN_MAX_USERS 62

/* For one enclave, in memory that forks share. All of it is atomic. */
typedef struct {
    long processes[BUNDLEGEN_MAX_USERS]; /* 0 where free */
    int has_overflowed;
    int workers_inside;
} BUNDLEGEN_CACHE_ALIGNED bundlegen_users;

/* Before this process's first ecall. Returns once the others' workers are out, or at `deadline`. */
BUNDLEGEN_INTERNAL void bundlegen_sharing_join(bundlegen_users *users, uint64_t deadline);
/* After its last. */
BUNDLEGEN_INTERNAL void bundlegen_sharing_leave(bundlegen_users *users);
/* Whether no other living process has joined. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_sharing_is_alone(bundlegen_users *users);

/* Gives whether a worker may enter. If so, it calls bundlegen_sharing_note_exit afterwards. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_sharing_admit_worker(bundlegen_users *users);
BUNDLEGEN_INTERNAL void bundlegen_sharing_note_exit(bundlegen_users *users);

/*
 * If the fork came before the first call, the two have no bundlegen_users in common. The enclave
 * then tells the second that it is taken. From then on it is split: neither has caches or workers.
 */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_sharing_is_split(sgx_enclave_id_t eid)
{
    /* Acquires the mapping from bundlegen_sharing_prepare_fork. */
    const uint64_t *split = BUNDLEGEN_ACQUIRE(bundlegen_process.split_enclaves);
    return !BUNDLEGEN_LIKELY(!split) && __atomic_load_n(split, __ATOMIC_SEQ_CST) >> eid % 64 & 1;
}

BUNDLEGEN_INTERNAL void bundlegen_sharing_split(sgx_enclave_id_t eid);
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED void bundlegen_sharing_prepare_fork(void);
