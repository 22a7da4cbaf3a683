/* Mutexes and conditions that sleep and wake through the same ocalls as the SDK's. */
#include <errno.h>
#include <stdbool.h>

#include "enclave.h"
#include "sgx_thread.h"

/* Weak: NAME_t.c has them only if the EDL imports sgx_tstdc.edl. */
__attribute__((weak)) sgx_status_t sgx_thread_wait_untrusted_event_ocall(int *result,
                                                                         const void *self);
__attribute__((weak)) sgx_status_t sgx_thread_set_untrusted_event_ocall(int *result,
                                                                        const void *waiter);

/* Lives on the stack of its thread, which sleeps until `woken`. */
typedef struct bundlegen_sim_waiter {
    sgx_thread_t thread;
    bool woken;
    struct bundlegen_sim_waiter *next;
} waiter;

uint32_t sgx_spin_lock(sgx_spinlock_t *lock)
{
    while (__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE))
        while (SIM_LOAD(*lock))
            __builtin_ia32_pause();
    return 0;
}

uint32_t sgx_spin_unlock(sgx_spinlock_t *lock)
{
    __atomic_store_n(lock, 0, __ATOMIC_RELEASE);
    return 0;
}

sgx_thread_t sgx_thread_self(void)
{
    return bundlegen_sim_link->exits->self();
}

int sgx_thread_equal(sgx_thread_t a, sgx_thread_t b)
{
    return a == b;
}

/* Joins the locked queue, and unlocks it. */
static void join(sgx_thread_cond_t *queue, waiter *self)
{
    waiter **end = &queue->first;
    while (*end)
        end = &(*end)->next;
    *self = (waiter){.thread = sgx_thread_self()};
    *end = self;
    sgx_spin_unlock(&queue->lock);
}

static void sleep_until_woken(waiter *self)
{
    if (!sgx_thread_wait_untrusted_event_ocall || !sgx_thread_set_untrusted_event_ocall)
        bundlegen_sim_crash("to wait for a lock, the EDL needs: from \"sgx_tstdc.edl\" import *;");
    do
        sgx_thread_wait_untrusted_event_ocall(NULL, (const void *)self->thread);
    while (!__atomic_load_n(&self->woken, __ATOMIC_ACQUIRE));
}

static void wake(waiter *sleeper)
{
    const void *thread = (const void *)sleeper->thread;
    __atomic_store_n(&sleeper->woken, true, __ATOMIC_RELEASE); /* it may be gone after this */
    if (sgx_thread_set_untrusted_event_ocall)
        sgx_thread_set_untrusted_event_ocall(NULL, thread);
}

/* Unlocks the locked queue, and wakes its first thread. */
static void wake_first(sgx_thread_cond_t *queue)
{
    waiter *first = queue->first;
    if (first)
        queue->first = first->next;
    sgx_spin_unlock(&queue->lock);
    if (first)
        wake(first);
}

int sgx_thread_mutex_init(sgx_thread_mutex_t *mutex, const sgx_thread_mutexattr_t *unused)
{
    (void)unused;
    *mutex = (sgx_thread_mutex_t)SGX_THREAD_MUTEX_INITIALIZER;
    return 0;
}

int sgx_thread_mutex_destroy(sgx_thread_mutex_t *mutex)
{
    sgx_spin_lock(&mutex->waiters.lock);
    bool busy = mutex->depth || mutex->waiters.first;
    sgx_spin_unlock(&mutex->waiters.lock);
    return busy ? EBUSY : 0;
}

static bool take(sgx_thread_mutex_t *mutex)
{
    sgx_thread_t self = sgx_thread_self();
    if (mutex->depth && !(mutex->recursive && mutex->owner == self))
        return false;
    mutex->owner = self;
    mutex->depth++;
    return true;
}

int sgx_thread_mutex_trylock(sgx_thread_mutex_t *mutex)
{
    sgx_spin_lock(&mutex->waiters.lock);
    bool taken = take(mutex);
    sgx_spin_unlock(&mutex->waiters.lock);
    return taken ? 0 : EBUSY;
}

int sgx_thread_mutex_lock(sgx_thread_mutex_t *mutex)
{
    sgx_spin_lock(&mutex->waiters.lock);
    while (!take(mutex)) {
        waiter self;
        join(&mutex->waiters, &self);
        sleep_until_woken(&self);
        sgx_spin_lock(&mutex->waiters.lock);
    }
    sgx_spin_unlock(&mutex->waiters.lock);
    return 0;
}

int sgx_thread_mutex_unlock(sgx_thread_mutex_t *mutex)
{
    sgx_spin_lock(&mutex->waiters.lock);
    bool mine = mutex->depth && mutex->owner == sgx_thread_self();
    if (mine && --mutex->depth == 0)
        wake_first(&mutex->waiters);
    else
        sgx_spin_unlock(&mutex->waiters.lock);
    return mine ? 0 : EPERM;
}

int sgx_thread_cond_init(sgx_thread_cond_t *cond, const sgx_thread_condattr_t *unused)
{
    (void)unused;
    *cond = (sgx_thread_cond_t)SGX_THREAD_COND_INITIALIZER;
    return 0;
}

int sgx_thread_cond_destroy(sgx_thread_cond_t *cond)
{
    sgx_spin_lock(&cond->lock);
    bool busy = cond->first;
    sgx_spin_unlock(&cond->lock);
    return busy ? EBUSY : 0;
}

int sgx_thread_cond_wait(sgx_thread_cond_t *cond, sgx_thread_mutex_t *mutex)
{
    sgx_spin_lock(&mutex->waiters.lock);
    bool mine = mutex->depth && mutex->owner == sgx_thread_self();
    sgx_spin_unlock(&mutex->waiters.lock);
    if (!mine)
        return EPERM;
    waiter self;
    sgx_spin_lock(&cond->lock);
    join(cond, &self);
    sgx_thread_mutex_unlock(mutex);
    sleep_until_woken(&self);
    return sgx_thread_mutex_lock(mutex);
}

int sgx_thread_cond_signal(sgx_thread_cond_t *cond)
{
    sgx_spin_lock(&cond->lock);
    wake_first(cond);
    return 0;
}

int sgx_thread_cond_broadcast(sgx_thread_cond_t *cond)
{
    sgx_spin_lock(&cond->lock);
    waiter *next = cond->first;
    cond->first = NULL;
    sgx_spin_unlock(&cond->lock);
    while (next) {
        waiter *sleeper = next;
        next = sleeper->next;
        wake(sleeper);
    }
    return 0;
}
