#include "host/sharing.h"

/* Each side writes and then reads what the other writes, so all of it is sequentially consistent.
 */
static bundlegen_bool bundlegen_sharing_replace(long *place, long expected, long process)
{
    return __atomic_compare_exchange_n(place, &expected, process, 0, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_sharing_is_alone(bundlegen_users *users)
{
    for (size_t i = 0; i < BUNDLEGEN_MAX_USERS; i++) {
        long process = __atomic_load_n(&users->processes[i], __ATOMIC_SEQ_CST);
        if (!process || process == BUNDLEGEN_LOAD(bundlegen_process.id))
            continue;
        if (bundlegen_system_is_alive(process) && !bundlegen_system_is_zombie(process))
            return 0;
        bundlegen_sharing_replace(&users->processes[i], process, 0);
    }
    return !__atomic_load_n(&users->has_overflowed, __ATOMIC_SEQ_CST);
}

BUNDLEGEN_INTERNAL void bundlegen_sharing_join(bundlegen_users *users, uint64_t deadline)
{
    long self = BUNDLEGEN_LOAD(bundlegen_process.id);
    size_t place = 0;
    for (; place < BUNDLEGEN_MAX_USERS; place++) {
        long other = __atomic_load_n(&users->processes[place], __ATOMIC_SEQ_CST);
        if ((!other || other == self || !bundlegen_system_is_alive(other)) &&
            bundlegen_sharing_replace(&users->processes[place], other, self))
            break;
    }
    if (place == BUNDLEGEN_MAX_USERS)
        __atomic_store_n(&users->has_overflowed, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&users->workers_inside, __ATOMIC_SEQ_CST) &&
           !bundlegen_sharing_is_alone(users) && bundlegen_system_now() < deadline)
        bundlegen_system_sleep(50 * BUNDLEGEN_MICROSECOND);
}

BUNDLEGEN_INTERNAL void bundlegen_sharing_leave(bundlegen_users *users)
{
    for (size_t i = 0; i < BUNDLEGEN_MAX_USERS; i++)
        bundlegen_sharing_replace(&users->processes[i], BUNDLEGEN_LOAD(bundlegen_process.id), 0);
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_sharing_admit_worker(bundlegen_users *users)
{
    __atomic_fetch_add(&users->workers_inside, 1, __ATOMIC_SEQ_CST);
    if (bundlegen_sharing_is_alone(users))
        return 1;
    bundlegen_sharing_note_exit(users);
    return 0;
}

BUNDLEGEN_INTERNAL void bundlegen_sharing_note_exit(bundlegen_users *users)
{
    __atomic_fetch_sub(&users->workers_inside, 1, __ATOMIC_SEQ_CST);
}

BUNDLEGEN_INTERNAL void bundlegen_sharing_split(sgx_enclave_id_t eid)
{
    /* Acquires the mapping from bundlegen_sharing_prepare_fork. */
    uint64_t *split = BUNDLEGEN_ACQUIRE(bundlegen_process.split_enclaves);
    if (split)
        __atomic_fetch_or(split, (uint64_t)1 << eid % 64, __ATOMIC_SEQ_CST);
}

BUNDLEGEN_INTERNAL void bundlegen_sharing_prepare_fork(void)
{
    static uint64_t all = UINT64_MAX; /* without the memory, any enclave may be split */
    if (bundlegen_process.split_enclaves)
        return;
    uint64_t *split = bundlegen_system_map(sizeof *split, BUNDLEGEN_MAP_SHARED);
    /* Releases the mapping to bundlegen_sharing_is_split. */
    BUNDLEGEN_RELEASE(bundlegen_process.split_enclaves, split ? split : &all);
}
