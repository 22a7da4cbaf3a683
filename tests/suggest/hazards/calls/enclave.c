#include "test_t.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static unsigned seen;
static int calls;
static uint64_t kept;

static void note(int v)
{
    seen = seen * 31 + (unsigned)v + 1;
}

/* The enclave's own, which must not be taken for the host's. */
int puts(const char *text)
{
    return text != NULL;
}

unsigned digest(void)
{
    return seen;
}
void put(int v)
{
    note(v);
}
int next(int v)
{
    note(v);
    return v + ++calls;
}
void put_real(double v)
{
    note((int)(v * 8));
}
void get_id(struct id *id)
{
    id->a = id->b = ++calls;
}
void fill(char *bytes, size_t n)
{
    memset(bytes, ++calls, n);
}
void take(const char *bytes, size_t n)
{
    for (size_t i = 0; i < n; i++)
        note(bytes[i]);
}
void both(int *first, int *second)
{
    *first = ++calls;
    *second = ++calls;
}
size_t some(char *bytes, size_t n)
{
    memset(bytes, ++calls, n);
    return n / 2;
}
void emit(int v)
{
    on_emit(v);
}
void fetch(void)
{
    on_fetched(42);
}
void keep_address(uint64_t address)
{
    kept = address;
}
void poke(int v)
{
    *(int *)kept += v;
}
void peek(const int *p)
{
    note(*p);
}
void insist(int v)
{
    if (v == 3)
        abort();
    note(v);
}
void ask_for_data(void)
{
    need_data();
}
void put_nested(int v)
{
    note(v);
}
void charge(int amount)
{
    note(amount);
}

void secret_in_a_branch(int n)
{
    int wanted = 0;
    ask(&wanted, 1);
    if (wanted > 5)
        say(n); // refused merge: nothing-leaks
}

void secret_operand(int n)
{
    int answer = 0;
    ask(&answer, 1);
    say(answer & n); // refused merge: nothing-leaks
}

void shown_already(int n)
{
    int wanted = 0;
    ask(&wanted, n); // fixed merge
    if (wanted > 2)
        say(n);
}

void errno_of_one(int n)
{
    int result = 0;
    fail(&result, n);
    say(1); // refused merge: same-ocall-attributes
    note(errno);
}

void errno_of_both(int n)
{
    int result = 0;
    fail(&result, n); // fixed merge
    fail_again(&result, n + 1);
    note(errno);
}

void allowed_in_one(int n)
{
    say(n);
    lend(2); // refused merge: same-ocall-attributes
}

void allowed_in_both(int n)
{
    lend(n); // fixed merge
    lend_again(2);
}

void changed_by_a_nested_ecall(int n)
{
    lend(n);
    lend_again((int)(seen % 100)); // refused merge: no-shared-state
}

void enter(int which, int n)
{
    void (*const cases[])(int) = {
        secret_in_a_branch, secret_operand, shown_already,   errno_of_one,
        errno_of_both,      allowed_in_one, allowed_in_both, changed_by_a_nested_ecall};
    cases[which](n);
}
