#include <errno.h>

#include "sgx_thread.h"
#include "threads_t.h"

static long ended;

long relay(enum way way, long x)
{
    long results[2] = {-1, -1};
    sgx_status_t status = way == PLAIN    ? plain(results, x)
                          : way == MARKED ? marked(results, x)
                          : way == DIRECT
                              ? direct(results, x)
                              : marked_batch(2, NULL, BUNDLEGEN_EACH(results), BUNDLEGEN_SAME(&x));
    __atomic_fetch_add(&ended, 1, __ATOMIC_RELAXED);
    return status ? -(long)status : results[way == BATCH];
}

long relay_plainly(enum way way, long x)
{
    return relay(way, x);
}

long inner(enum way way, long x)
{
    return relay(way, x);
}

long relays_ended(void)
{
    return __atomic_load_n(&ended, __ATOMIC_RELAXED);
}

/* The host's errno goes from one kind of ocall to the other, and back. */
long fail_then_ask(int code)
{
    relay(MARKED, code);
    long seen = relay(PLAIN, 0);
    relay(PLAIN, code + 1);
    return seen == code && relay(MARKED, 0) == code + 1;
}

long read_until_error(int file)
{
    char byte;
    long count;
    while (!host_read(&count, file, &byte, 1) && count == 1)
        ;
    return count < 0 ? errno : 0;
}

static sgx_thread_mutex_t mutex = SGX_THREAD_MUTEX_INITIALIZER;
static sgx_thread_cond_t given = SGX_THREAD_COND_INITIALIZER;
static int items;

void take(void)
{
    sgx_thread_mutex_lock(&mutex);
    while (!items)
        sgx_thread_cond_wait(&given, &mutex);
    items--;
    sgx_thread_mutex_unlock(&mutex);
}

void give(void)
{
    sgx_thread_mutex_lock(&mutex);
    items++;
    sgx_thread_cond_signal(&given);
    sgx_thread_mutex_unlock(&mutex);
}

void set(int *place, int value)
{
    *place = value;
}

int echo(char *text, size_t n)
{
    long count = -1;
    return host_read(&count, 0, text, n) || count != 0;
}
