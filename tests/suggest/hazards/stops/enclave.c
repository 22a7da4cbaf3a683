#include "test_t.h"

#include <stdlib.h>

static int bonus;

unsigned digest(void)
{
    return (unsigned)bonus;
}

void curve(int points)
{
    bonus = points;
}

/* It crashes on 0, which shows a call that the program would not have made. */
int ratio(int id)
{
    return 1000 / id + bonus;
}

/* It is safe for any argument. */
int grade(int id)
{
    return id % 7 + bonus;
}

/* With a stop, the length of each batch would tell the host where the secret's next bit is. */
int sum_squares(unsigned secret)
{
    int sum = 0;
    for (int i = 0; i < 32; i++) {
        int square = 0;
        host_square(&square, i); // refused ahead: nothing-leaks
        if ((secret & 1) && square < 0)
            abort();
        secret /= 2;
        sum += square;
    }
    return sum;
}
