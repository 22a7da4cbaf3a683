#include <string.h>

#include "patterns_t.h"
#include "sgx_thread.h"

static sgx_thread_mutex_t mutex = SGX_THREAD_MUTEX_INITIALIZER;
static sgx_thread_cond_t condition = SGX_THREAD_COND_INITIALIZER;
static volatile int is_waiting;

int add(int a, int b)
{
    return a + b;
}

size_t measure(const char *text)
{
    return strlen(text);
}

void store(const void *data, size_t length)
{
}

/* Far longer than any threshold, on any processor. */
void work(void)
{
    for (volatile int i = 0; i < 500000; i++)
        continue;
}

void allocate_then_work(void)
{
    host_allocate(64);
    work();
}

void work_then_call_back(void)
{
    work();
    host_reenter(0);
}

void callback(int depth)
{
    if (depth)
        host_reenter(depth - 1);
}

void never_called(char *buffer)
{
}

/* The wake comes first, so each sleep is over at once. */
void nap(int times)
{
    const void *self = (const void *)sgx_thread_self();
    int status;
    for (int i = 0; i < times; i++) {
        sgx_thread_set_untrusted_event_ocall(&status, self);
        sgx_thread_wait_untrusted_event_ocall(&status, self);
    }
}

void await_signal(void)
{
    sgx_thread_mutex_lock(&mutex);
    is_waiting = 1;
    sgx_thread_cond_wait(&condition, &mutex);
    sgx_thread_mutex_unlock(&mutex);
}

int signal_waiter(void)
{
    if (!is_waiting)
        return 0;
    sgx_thread_mutex_lock(&mutex);
    sgx_thread_mutex_unlock(&mutex);
    sgx_thread_cond_broadcast(&condition);
    return 1;
}

void leave(int how)
{
    host_leave(how);
}
