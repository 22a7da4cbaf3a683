/* Callers that cannot see the stubs. */
#include <stdio.h>
#include <stdlib.h>

#include "pupils.h"

void through_a_wrapper(int n)
{
    for (struct pupil *p = enrol(n); p; p = p->next) // fixed ahead
        printf("%s %d\n", p->name, school_grade(p->id));
}

void filled_through_wrappers(int n)
{
    enrol(0);
    size_t late = school_count(n); // fixed ahead
    int *ids = calloc(late + 1, sizeof *ids);
    school_list(n, ids, late);
    printf("%zu %d %d\n", late, ids[0], ids[late / 2]);
    free(ids);
}
