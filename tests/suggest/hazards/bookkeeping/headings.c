/* Helpers whose declarations say more than their types. */
#include "hazard.h"

static int changes;
int marks;

static void stop(void) __attribute__((destructor));
static void stop(void)
{
    changes++;
    put(eid, 1, 2);
    if (marks < 0)
        printf("stopped after %d\n", changes);
}

void runs_again_at_exit(int n)
{
    put(eid, n, 1); // fixed merge
    stop();
    marks = -1;
}

#define AT_EXIT __attribute__((destructor))
static AT_EXIT void finish(void)
{
    changes++;
    put(eid, 1, 3);
}

void at_exit_by_a_macro(int n)
{
    put(eid, n, 1);
    finish(); // refused merge: editable-helpers
}

static void audit(int key) __attribute__((noinline));
static void audit(int key)
{
    changes++;
    put(eid, key, 2);
}

void keeps_its_attribute(int n)
{
    put(eid, n, 1); // fixed merge
    audit(n);
}

static void unshared(int key);
void unshared(int key)
{
    changes++;
    put(eid, key, 3);
}

void static_by_its_prototype(int n)
{
    put(eid, n, 1);
    unshared(n); // refused merge: results-can-wait
}

inline void mark_inline(int key)
{
    marks++;
    put(eid, key, 4);
}
extern void mark_inline(int key);

void emitted_by_its_prototype(int n)
{
    put(eid, n, 1);
    mark_inline(n); // refused merge: results-can-wait
}

static void total(int key)
{
    changes++;
    put(eid, key, 5);
}

void shares_its_name(int n)
{
    put(eid, n, 1); // fixed merge
    total(n);
    int total = changes;
    printf("%d\n", total);
}
