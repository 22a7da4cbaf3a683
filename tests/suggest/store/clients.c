/* Calls behind wrappers. This file does not include the generated header. */
#include <stdio.h>

#include "db.h"

// expect: merge get put, fixed
void wrapped(int n)
{
    int old = db_get(n);
    db_put(old + 5, n); /* write it back */
    printf("%d\n", old);
}

// expect: merge get get add, fixed
void behind_macros(int n)
{
    int first = FETCH(n);
    int second = FETCH(n + 1);
    int total = db_add(first, second);
    printf("%d %d %d\n", first, second, total);
}

// expect: branch add add put, fixed
void chained(int n)
{
    if (db_add(n, 1) > 0 && db_add(n, -3) > 0 && db_try_put(n, 9))
        puts("stored");
    else
        puts("not stored");
}

// expect: batch get, fixed
void wrapped_loop(int n)
{
    int keys[8] = {3, 1, 4, 1, 5, 9, 2, 6}, values[8] = {0};
    for (int i = 0; i < n + 2; i++)
        values[i] = db_get(keys[i]);
    printf("%d %d %d\n", values[0], values[1], values[n + 1]);
}

// expect: batch put, fixed
void wrapped_counter(int n)
{
    for (int i = 1; i < n * 200; i++)
        db_put(i * i, i);
}

// expect: merge put put, "does I/O"
void logged(int n)
{
    db_put_logged(n, 1);
    db_put_logged(n + 1, 2);
}

// expect: merge add get, fixed
void weaker_first(int n)
{
    int total = db_add(n, 1);
    int value = db_get(total);
    printf("%d\n", value);
}

// expect: merge get get, fixed
void unordered(int n)
{
    int total = db_get(n) + db_get(n + 1);
    printf("%d\n", total);
}

// expect: nothing
void locked_wrapper(int n)
{
    db_put_locked(n, 1);
    db_put_locked(n + 1, 2);
}
