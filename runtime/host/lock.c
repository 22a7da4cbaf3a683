#include "host/lock.h"

#define BUNDLEGEN_IMPLEMENTS_LOCK BUNDLEGEN_LOCK_RULE(no_thread_safety_analysis)

BUNDLEGEN_PUBLIC bundlegen_mutex bundlegen_lock;

BUNDLEGEN_INTERNAL BUNDLEGEN_IMPLEMENTS_LOCK bundlegen_bool bundlegen_lock_try(void)
{
    int expected = 0;
    /* Acquires the guarded data from bundlegen_lock_drop. */
    return __atomic_compare_exchange_n(&bundlegen_lock.state, &expected, 1, 0, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

BUNDLEGEN_INTERNAL BUNDLEGEN_IMPLEMENTS_LOCK void bundlegen_lock_take(void)
{
    if (bundlegen_lock_try())
        return;
    /* Acquires the guarded data from bundlegen_lock_drop. */
    while (__atomic_exchange_n(&bundlegen_lock.state, 2, __ATOMIC_ACQUIRE))
        bundlegen_system_futex_wait(&bundlegen_lock.state, 2, BUNDLEGEN_SECOND);
}

BUNDLEGEN_INTERNAL BUNDLEGEN_IMPLEMENTS_LOCK void bundlegen_lock_drop(void)
{
    /* Releases the guarded data to bundlegen_lock_try and bundlegen_lock_take. */
    if (__atomic_exchange_n(&bundlegen_lock.state, 0, __ATOMIC_RELEASE) == 2)
        bundlegen_system_futex_wake(&bundlegen_lock.state);
}

BUNDLEGEN_INTERNAL void bundlegen_lock_pause(void)
{
    bundlegen_lock_drop();
    bundlegen_system_sleep(20 * BUNDLEGEN_MICROSECOND);
    bundlegen_lock_take();
}
