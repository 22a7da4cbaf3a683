#include "sgx_thread.h"
#include "work_t.h"

/* Each step is a multiplication and an addition that wait for the step before. */
#define STEPS_WITH_LOCK 50
#define STEPS_WITHOUT_LOCK 50

int write_lines(long count)
{
    sgx_status_t status = SGX_SUCCESS;
    while (count-- && !status)
        status = log_line("a short line\n");
    return (int)status;
}

long add_page_sizes(long count)
{
    long sum = 0;
    for (long size = 0; count-- && page_size(&size) == SGX_SUCCESS;)
        sum += size;
    return sum;
}

static long stored_sum;

void add_to_sum(long amount)
{
    stored_sum += amount;
}

long replace_sum(long value)
{
    long old = stored_sum;
    stored_sum = value;
    return old;
}

long get_sum(void)
{
    return stored_sum;
}

static void work(int steps)
{
    for (uint64_t state = 1; steps--;) {
        state = state * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(state));
    }
}

/* Gives the total that it saw last. */
long add_under_lock(long count)
{
    static sgx_thread_mutex_t mutex = SGX_THREAD_MUTEX_INITIALIZER;
    static long total;
    long seen = 0;
    while (count--) {
        sgx_thread_mutex_lock(&mutex);
        work(STEPS_WITH_LOCK);
        seen = ++total;
        sgx_thread_mutex_unlock(&mutex);
        work(STEPS_WITHOUT_LOCK);
    }
    return seen;
}
