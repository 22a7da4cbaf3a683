/* The ocalls, and the callers whose state they reach. */
#include "hazard.h"

#include <errno.h>

struct context {
    int section, fetched;
};
static struct context *current;

void on_emit(int v)
{
    printf("section %d: %d\n", current->section, v);
}
void on_fetched(int v)
{
    current->fetched = v;
}
void say(int v)
{
    printf("said %d\n", v);
}
int ask(int v)
{
    return v + 1;
}
int fail(int v)
{
    errno = v;
    return -1;
}
int fail_again(int v)
{
    errno = 2 * v;
    return -1;
}
void lend(int v)
{
    printf("lent: %d\n", put_nested(eid, v));
}
void lend_again(int v)
{
    printf("lent again: %d\n", put_nested(eid, v));
}

static void supply(void)
{
    sgx_status_t first = put_nested(eid, 10); // refused merge: outside-ocalls
    sgx_status_t second = put_nested(eid, 20);
    printf("statuses %d %d\n", first, second);
}

void need_data(void)
{
    supply();
}

void inside_an_ocall(int n)
{
    ask_for_data(eid); // no hint
}

void context_written(int n)
{
    struct context *context = current = calloc(1, sizeof *context);
    emit(eid, 10);
    context->section = n; // refused merge: no-shared-state
    emit(eid, 20);
}

void context_read(int n)
{
    struct context context = {n, 0};
    current = &context;
    fetch(eid);
    put(eid, context.fetched); // refused merge: no-shared-state
    current = NULL;
}

void context_apart(int n)
{
    current = calloc(1, sizeof *current);
    int own = n;
    emit(eid, own); // fixed merge
    own += 2;
    emit(eid, own);
}

void context_is_the_bound(int n)
{
    current = calloc(1, sizeof *current);
    current->fetched = n;
    for (int i = 0; i < current->fetched; i++) // refused batch: no-shared-state
        fetch(eid);
}

void address_as_an_integer(int n)
{
    int cell = 1;
    keep_address(eid, (uint64_t)&cell);
    puts("kept");
    poke(eid, n);
    put(eid, cell); // refused merge: no-shared-state
}

void unchecked_pointer(int n)
{
    int cell = 1;
    peek(eid, &cell);
    cell = n; // refused merge: no-shared-state
    peek(eid, &cell);
}

void in_the_enclave(int n)
{
    for (int which = 0; which < 8; which++) {
        enter(eid, which, n);
        puts("left"); // refused batch: only-computes
    }
}
