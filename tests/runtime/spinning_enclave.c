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

void count_waits(uint64_t *spun, uint64_t *slept)
{
    *spun = bundlegen_spin_counters().spun;
    *slept = bundlegen_spin_counters().slept;
}
