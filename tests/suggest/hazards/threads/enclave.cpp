#include "test_t.h"

#include <sgx_thread.h>

static __thread int user;
static sgx_thread_mutex_t guard = SGX_THREAD_RECURSIVE_MUTEX_INITIALIZER;
static unsigned seen;
static int current_level;

struct Base {
    virtual int id()
    {
        return 0;
    }
};

struct Derived : Base {
    int id() override
    {
        return user;
    }
};

struct Context {
    int id = user;
};

static int current()
{
    return user;
}
static int nobody()
{
    return -1;
}
static void raise_level()
{
    current_level++;
}

static int (*const table[])() = {current, nobody};
static Derived derived;
Base *base = &derived;
uintptr_t hook = reinterpret_cast<uintptr_t>(raise_level);

unsigned digest(void)
{
    return seen;
}
void set_user(int v)
{
    user = v;
}
int by_table(int which)
{
    return table[which]();
}
int by_virtual(void)
{
    return base->id();
}
int by_constructor(void)
{
    return Context().id;
}
void begin(void)
{
    sgx_thread_mutex_lock(&guard);
}
void end(void)
{
    sgx_thread_mutex_unlock(&guard);
}

void put(int v)
{
    sgx_thread_mutex_lock(&guard);
    seen = seen * 31 + unsigned(v);
    sgx_thread_mutex_unlock(&guard);
}

int twice(int v)
{
    return 2 * v;
}
int level(void)
{
    return current_level;
}
void run_hook(void)
{
    reinterpret_cast<void (*)()>(hook)();
}
