#include "test_t.h"

#include <sgx_thread.h>

static int sessions, committed, ids, most, ready, uses;
static uint64_t address_watched;
static sgx_thread_mutex_t guard = SGX_THREAD_MUTEX_INITIALIZER;

struct Session {
    Session()
    {
        sessions++;
    }
    ~Session()
    {
        sessions--;
    }
};

struct Money {
    int cents;
    void operator+=(int more)
    {
        cents += more;
    }
};

struct Transaction {
    ~Transaction()
    {
        committed++;
    }
};

static Session *session;
static Money money;
static __thread int own_user;

static int fresh()
{
    return ++ids;
}
static void make(int = fresh())
{
}

unsigned digest(void)
{
    return unsigned(uses);
}
int live(void)
{
    return sessions;
}
void open_session(void)
{
    session = new Session;
}
void close_session(void)
{
    delete session;
}
int balance(void)
{
    return money.cents;
}
void deposit(int v)
{
    money += v;
}
int commits(void)
{
    return committed;
}
void commit(void)
{
    Transaction{};
}
int last_id(void)
{
    return ids;
}
void create(void)
{
    make();
}
int limit(void)
{
    return most;
}
void set_limit(int v)
{
    most = v;
}
int user(void)
{
    return own_user;
}
void set_user(int v)
{
    own_user = v;
}

int locked(void)
{
    sgx_thread_mutex_lock(&guard);
    int count = ++uses;
    sgx_thread_mutex_unlock(&guard);
    return count;
}

void watch(uint64_t address)
{
    address_watched = address;
}
int watched(void)
{
    return *reinterpret_cast<int *>(address_watched);
}
int is_ready(void)
{
    return ready;
}
void become_ready(void)
{
    ready = 1;
}
