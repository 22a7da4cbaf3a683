/* Like most files of a port, this one never includes the generated header. */
#include <stdio.h>

void step(int v);

void name_of_both_sides(int n)
{
    step(1);
    if (n)
        puts("between"); // dropped merge: nothing-between
    step(2);
}

void steps_in_a_row(int n)
{
    step(n); // fixed merge
    step(2);
}
