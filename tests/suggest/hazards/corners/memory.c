/* Writes that are easy to miss. */
#include "hazard.h"

static int shared = 10;

void refill(void)
{
    shared--;
}
void report(int value)
{
    printf("reported %d\n", value);
}
void add(int *value)
{
    printf("added %d\n", *value);
}

void ocalls_and_host_memory(int n)
{
    int failures = n;
    read_after_ocall(eid, &shared); // no hint
    puts("");
    bound_in_the_host(eid, &shared);
    puts("");
    pointer_to_the_host(eid, &failures, &shared);
    printf("%d %d\n", shared, failures);
}

void result_is_reset(int n)
{
    int result = -1;
    for (int i = 0; i < n; i++) {
        result = 0; // refused batch: no-other-work
        get(eid, &result, i);
    }
    printf("%d\n", result);
}

void branch_changes_a_condition(int n)
{
    int result;
    get(eid, &result, n);
    if (result == 0)
        sscanf("42", "%d", &result); // dropped merge: nothing-between
    if (result != 0)
        put(eid, 1, result);
}

void loop_changes_a_condition(int n)
{
    int result;
    get(eid, &result, n);
    if (result > 10)
        while (result > 10) // dropped merge: nothing-between
            result -= 7;
    if (result <= 10)
        put(eid, 1, result);
}

static void step(int *value)
{
#ifndef __clang__
    ++*value;
#endif
    (void)value;
}

void only_gcc_sees_the_write(int n)
{
    put(eid, 1, n);
    step(&n); // no hint
    put(eid, 2, n);
}

void reader_between(int n)
{
    const char *text = n ? "abc" : "";
    put(eid, 1, n); // fixed merge
    size_t length = strlen(text);
    put(eid, 2, *text);
    printf("%zu\n", length);
}

void thread_local_in_a_loop(int n)
{
    int numbers[5] = {0};
    for (int i = 0; i < n; i++)
        next_number(eid, &numbers[i]); // refused batch: no-thread-locals
    printf("%d\n", numbers[2]);
}

void errno_of_the_enclave(int n)
{
    int first, second;
    last_error(eid, &first, n); // refused merge: no-thread-locals
    last_error(eid, &second, 0);
    printf("%d %d\n", first, second);
}

static int limit(int key)
{
    int result = 0;
    get(eid, &result, key);
    return result;
}

void call_in_the_bound(int n)
{
    int i = 0;
    while (i < limit(n)) // refused batch: one-call
        i++;
    printf("%d\n", i);
}

void output_in_a_block(int n)
{
    put(eid, 1, n);
    {
        puts("between"); // dropped merge: nothing-between
        put(eid, 2, n);
    }
}
