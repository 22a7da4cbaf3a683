#include "faults_t.h"
#include "sgx_thread.h"

static __thread int local;
static sgx_thread_t thread;
static sgx_thread_mutex_t mutex = SGX_THREAD_MUTEX_INITIALIZER;
static int stored, calls;

int add(int a, int b)
{
    return a + b;
}
int negate(int a)
{
    return -a;
}
void add_to_count(int amount)
{
    calls += amount;
}
void fill_lazily(int *cell)
{
    *cell = 1;
}
void never_called(void)
{
}
int stays(void)
{
    return is_same_thread();
}

void set_local(int value)
{
    local = value;
}
int get_local(void)
{
    return local;
}
int count_local(void)
{
    return ++local;
}
void remember_thread(void)
{
    thread = sgx_thread_self();
}
int is_same_thread(void)
{
    return thread == sgx_thread_self();
}
int is_still_same_thread(void)
{
    return is_same_thread();
}
int cached_same_thread(void)
{
    return is_same_thread();
}
int lock(void)
{
    return sgx_thread_mutex_lock(&mutex);
}
int unlock(void)
{
    return sgx_thread_mutex_unlock(&mutex);
}

int square(int a)
{
    return a * a;
}
int get_value(void)
{
    return stored;
}
void set_value(int value)
{
    stored = value;
}
int count(void)
{
    return calls;
}

int counted(int a)
{
    calls++;
    return a;
}

int ask_tenant(void)
{
    int result = -1;
    tenant(&result);
    return result;
}

void call_host(int what)
{
    if (what)
        throws();
    else
        harmless();
}

int ask_host(int what, int *cell)
{
    int answer = 0;
    for (int i = 0; i < 3; i++) {
        if (what == 0) {
            page_size(&answer);
            say(answer + i);
        } else if (what == 1) {
            fill_cell(cell);
            answer = *(volatile int *)cell;
        } else if (what == 2) {
            ticket(&answer);
        } else {
            greet(&answer);
        }
    }
    return answer;
}
