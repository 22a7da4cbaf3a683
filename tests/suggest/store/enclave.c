#include <string.h>

#include "sgx_spinlock.h"
#include "store_t.h"

static int table[64];
static int puts_made;
static sgx_spinlock_t lock;
static __thread int visits;

static void record(int *slot, int value)
{
    *slot = value;
}

void put(int key, int value)
{
    sgx_spin_lock(&lock);
    record(&table[key & 63], value);
    puts_made++;
    sgx_spin_unlock(&lock);
}

int get(int key)
{
    return table[key & 63];
}

int add(int a, int b)
{
    return a + b;
}

int count(void)
{
    return puts_made;
}

void clear(void)
{
    memset(table, 0, sizeof table);
}

void fill(int *values, size_t n)
{
    for (size_t i = 0; i < n; i++)
        values[i] = (int)i + 1;
}

int sum(const int *values, size_t n)
{
    int total = 0;
    while (n--)
        total += values[n];
    return total;
}

void bump(int *x)
{
    ++*x;
}

int length(const char *text)
{
    return (int)strlen(text);
}

void peek(int *x)
{
    *x = table[1] + 7;
}

int hold(void)
{
    sgx_spin_lock(&lock);
    return 0;
}

void release(void)
{
    sgx_spin_unlock(&lock);
}

int mine(void)
{
    return ++visits;
}

// expect: merge emit_text emit, fixed
void report(int secret)
{
    emit_text("report");
    emit(NULL, secret);
}

// expect: branch emit emit, "not taken"
void audit(int secret)
{
    int allowed = 0;
    emit(&allowed, 0);
    if (allowed)
        emit(NULL, secret);
}

// expect: batch emit, fixed
void dump(int n)
{
    for (int i = 0; i < n; i++)
        emit(NULL, table[i]);
}
