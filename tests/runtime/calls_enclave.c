#include "calls_t.h"

#include <string.h>

#include "check.h"
#include "sgx_thread.h"
#include "sgx_trts.h"

static uint64_t tickets;
static int closed_runs;
static char secret[4096] = "secret";

int add(int a, int b)
{
    return (int)((unsigned)a + (unsigned)b);
}
void nothing(void)
{
    take_ticket();
}
long double halve(long double x)
{
    return x / 2;
}
struct fixed move(struct fixed f)
{
    return (struct fixed){f.id, f.x + 1};
}
uint64_t take_ticket(void)
{
    return __atomic_add_fetch(&tickets, 1, __ATOMIC_RELAXED);
}
uintptr_t thread_of_marked(void)
{
    return thread_of_plain();
}
uintptr_t thread_of_direct(void)
{
    return thread_of_plain();
}
uintptr_t secret_address(void)
{
    return (uintptr_t)secret;
}
int unmarked(void)
{
    return ++closed_runs;
}
int private_one(void)
{
    return ++closed_runs;
}
int runs_of_the_closed(void)
{
    return closed_runs;
}

uintptr_t thread_of_plain(void)
{
    int thread = 0;
    without_allow(&thread, -1);
    return (uintptr_t)thread;
}

struct wide reverse(struct wide w)
{
    struct wide reversed;
    for (int i = 0; i < 9; i++)
        reversed.parts[i] = w.parts[8 - i];
    return reversed;
}

int scramble(uint8_t *data, size_t n)
{
    CHECK(!data || sgx_is_within_enclave(data, n));
    for (size_t i = 0; data && i < n; i++)
        data[i] ^= 0x5a;
    return data != NULL;
}

int sum(const int *values, size_t n)
{
    int total = 0;
    for (size_t i = 0; values && i < n; i++)
        total += values[i];
    return total;
}

int sum_bytes(const int *values, size_t n)
{
    return sum(values, n / sizeof(int));
}
void fill_half(uint8_t *data, size_t n)
{
    memset(data, 7, n / 2);
}

void cut(char *text, size_t at)
{
    size_t length = strlen(text);
    memset(text, 'x', length + 1);
    if (at < length)
        text[at] = 0;
}

void resize(struct blob *blob, size_t n)
{
    CHECK(sgx_is_within_enclave(blob->values, blob->n * sizeof(int)));
    for (size_t i = 0; i < blob->n; i++)
        blob->values[i]++;
    blob->n = n;
}

int spell(char *text, size_t capacity, int n)
{
    memset(text, 'a', capacity);
    return n;
}

void list(int *items, size_t *n)
{
    for (int i = 0; i < 4; i++)
        items[i] = i + 1;
    if (n)
        *n = 2;
}

int call_back(int which)
{
    int result = -1;
    CHECK_OK(which < 10 ? with_allow(&result, which) : without_allow(&result, which - 10));
    return result;
}
