#include "hazard.h"

void hidden_thread_locals(int n)
{
    int first = 0, second = 0, third = 0;
    set_user(eid, n);
    puts("set");
    by_table(eid, &first, 0); // refused merge: no-thread-locals
    by_virtual(eid, &second);
    by_constructor(eid, &third);
    printf("%d %d %d\n", first, second, third);
}

void lock_taken_again(int n)
{
    begin(eid);
    puts("begun");
    for (int i = 0; i < 100 * n; i++) // fixed batch
        put(eid, i);
    puts("done");
    end(eid);
}

void tied_to_nothing(int n)
{
    int result = 0;
    twice(eid, &result, n); // fixed merge
    twice(eid, &result, result);
    printf("%d\n", result);
}

void written_through_a_pointer(int n)
{
    int answer = 0;
    level(eid, &answer); // refused memoize: all-writers-known
    printf("%d\n", answer);
    run_hook(eid);
    puts("hooked");
    level(eid, &answer);
    printf("%d\n", answer);
}
