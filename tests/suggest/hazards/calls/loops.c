#include "hazard.h"

#include <stdint.h>

void put_aloud(int v);

void step(int v)
{
    put(eid, v);
}

void plain_loop(int n)
{
    int found[8] = {0};
    for (int i = 0; i < n; i++) // fixed batch
        next(eid, &found[i], 2 * i);
    printf("%d %d\n", found[0], found[2]);
}

void printing_wrapper(int n)
{
    for (int i = 0; i < n; i++)
        put_aloud(i); // refused batch: plain-wrappers
}

void failing_bundle(int n)
{
    int parts[3] = {2, n, 5}, shares[3] = {0};
    for (int i = 0; i < 3; i++)
        if (share(eid, &shares[i], 100, parts[i]) != SGX_SUCCESS) // refused batch: plain-functions
            return;
    printf("%d\n", shares[2]);
}

void printing_loop(int n)
{
    for (int i = 0; i < n; i++) {
        put(eid, i);
        putchar('.'); // refused batch: only-computes
    }
}

void some_rounds_call(int n)
{
    for (int i = 0; i < n; i++)
        if (i & 1)
            put(eid, i); // refused batch: one-call
}

void stops_at_a_result(int n)
{
    for (int i = 0; i < n; i++) { // refused batch: no-early-exit
        int found = 0;
        next(eid, &found, i);
        if (found > 2)
            break;
    }
}

void stops_after_counting(int n)
{
    int i = 0;
    while (i < n) { // refused batch: no-early-exit
        int found = 0;
        next(eid, &found, i);
        i++;
        if (found > 2)
            break;
    }
}

void stops_at_a_failure(int n)
{
    for (int i = 0; i < n; i++) // fixed batch
        if (put(eid, i) != SGX_SUCCESS)
            break;
}

void steps_of_two(int n)
{
    for (int i = 0; i < n; i += 2) // refused batch: counted
        put(eid, i);
}

void counter_may_wrap(int n)
{
    for (uint8_t i = 0; i < n; i++) // refused batch: counted
        put(eid, i);
}

void start_converted_by_the_bound(int n)
{
    for (int i = -2; i < (unsigned)n; i++) // fixed batch
        put(eid, i);
}

void negative_bound(int n)
{
    for (int i = 0; i < n - 2; i++) // fixed batch
        put(eid, i);
}

void sums_as_it_goes(int n)
{
    int sum = 0;
    for (int i = 0; i < n; i++) {
        put(eid, i);
        sum += i; // refused batch: no-other-work
    }
    printf("%d\n", sum);
}

void argument_from_a_library(int n)
{
    for (int i = 0; i < n; i++)
        put(eid, abs(i - 2)); // refused batch: known-arguments
}

void result_feeds_the_next(int n)
{
    int last = 1;
    for (int i = 0; i < n; i++)
        next(eid, &last, last); // refused batch: independent-rounds
    printf("%d\n", last);
}

void result_is_the_bound(int n)
{
    for (int i = 0; i < n; i++)
        next(eid, &n, -i); // refused batch: independent-rounds
}

void scattered_results(int n)
{
    int found[16] = {0};
    for (int i = 0; i < n; i++)
        next(eid, &found[2 * i], i); // refused batch: results-in-a-row
    printf("%d %d\n", found[1], found[2]);
}

void buffer_of_one_round(int n)
{
    for (int i = 0; i < n; i++) { // refused batch: names-in-scope
        static const char bytes[4] = {1, 2, 3, 4};
        take(eid, bytes, 4);
    }
}

void some_round_aborts(int n)
{
    for (int i = 0; i < n; i++)
        insist(eid, i); // refused batch: no-crash
}

void directive_in_the_loop(int n)
{
    for (int i = 0; i < n; i++) {
#ifndef QUIET // refused batch: own-source
        put(eid, i);
#endif
    }
}

#define COUNT_TO(i, n) for (int i = 0; i < (n); i++)

void macro_writes_the_header(int n)
{
    COUNT_TO(i, n) // refused batch: editable-loop
    {
        put(eid, i);
    }
}
