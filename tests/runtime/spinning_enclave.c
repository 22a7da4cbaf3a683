#include "check.h"
#include "sgx_thread.h"
#include "spinning_t.h"

static sgx_thread_mutex_t mutex = SGX_THREAD_MUTEX_INITIALIZER;
static sgx_thread_cond_t changed = SGX_THREAD_COND_INITIALIZER;
static long total, turn;

long add_under_lock(int rounds)
{
    long seen = 0;
    for (int i = 0; i < rounds; i++) {
        sgx_thread_mutex_lock(&mutex);
        seen = total + 1;
        if (i % 1000 == 999) /* outlasts any spin */
            nap();
        total = seen;
        sgx_thread_mutex_unlock(&mutex);
    }
    return seen;
}

void take_turns(int self, int threads, int rounds)
{
    sgx_thread_mutex_lock(&mutex);
    for (int i = 0; i < rounds; i++) {
        while (turn % threads != self)
            sgx_thread_cond_wait(&changed, &mutex);
        turn++;
        if (threads == 2)
            sgx_thread_cond_signal(&changed);
        else
            sgx_thread_cond_broadcast(&changed);
    }
    sgx_thread_mutex_unlock(&mutex);
}

/* Gives the last value that it wrote. */
long write_and_read(int rounds)
{
#ifdef SGX_THREAD_LOCK_INITIALIZER
    static sgx_thread_rwlock_t lock = SGX_THREAD_LOCK_INITIALIZER;
    static volatile long first, second;
    long written = 0;
    for (int i = 0; i < rounds; i++) {
        CHECK_OK(sgx_thread_rwlock_wrlock(&lock));
        written = ++first;
        if (i % 500 == 499)
            nap();
        second = written;
        CHECK_OK(sgx_thread_rwlock_wrunlock(&lock));
        CHECK_OK(sgx_thread_rwlock_rdlock(&lock));
        CHECK_EQ(first, second);
        if (i % 500 == 250)
            nap();
        CHECK_OK(sgx_thread_rwlock_rdunlock(&lock));
    }
    return written;
#else
    abort();
#endif
}

void count_waits(uint64_t *spun, uint64_t *slept)
{
    *spun = bundlegen_spin_counters().spun;
    *slept = bundlegen_spin_counters().slept;
}
