#include <stdlib.h>

#include "paths_t.h"

static int calls_so_far;

void nothing(void)
{
    calls_so_far++;
}

int count_calls(void)
{
    return calls_so_far;
}

char narrow(char a, long b, short c)
{
    return (char)(a + (b >> 40) + c);
}

double scale(double x, float by)
{
    return x * by;
}

struct seven reverse(struct seven s)
{
    struct seven reversed;
    for (int i = 0; i < 7; i++)
        reversed.bytes[i] = s.bytes[6 - i];
    return reversed;
}

struct full rotate(struct full f, int by)
{
    return (struct full){{f.parts[by % 3], f.parts[(by + 1) % 3], f.parts[(by + 2) % 3]}};
}

int ask_host(int x)
{
    return host_double(&x, x) == SGX_SUCCESS ? x + 1 : -1;
}

int last_byte(const uint8_t *data, size_t n)
{
    return data[n - 1];
}

/* Gives the number of right answers. */
int send_to_host(size_t n, int calls)
{
    uint8_t *data = calloc(1, n);
    int right = 0;
    for (int i = 0, last = -1; data && i < calls; i++) {
        data[n - 1] = (uint8_t)i;
        right += host_last_byte(&last, data, n) == SGX_SUCCESS && last == (uint8_t)i;
    }
    free(data);
    return right;
}

/* These two give 1 if the buffer came as a bridge would give it. */
int fill_odd(int *values, size_t n)
{
    int is_right = (uintptr_t)values % 16 == 0 && !values == !n;
    for (size_t i = 0; i < n; i++) {
        is_right &= values[i] == 0;
        values[i] |= i % 2 ? 10 : 0;
    }
    return is_right;
}

int bump(int *values, size_t n)
{
    for (size_t i = 0; i < n; i++)
        values[i]++;
    return (uintptr_t)values % 16 == 0;
}

void copy_bumped(const int *source, int *target)
{
    for (int i = 0; i < 4; i++)
        target[i] = source[3 - i] + 1;
}
