#include "lazy_t.h"

#include <string.h>

static uint64_t number; /* the digits so far, in base 11 */
static int values[256];

void append(int digit)
{
    number = number * 11 + (uint64_t)digit;
}

int append_checked(int digit)
{
    if (digit > 9)
        return -1;
    append(digit);
    return 0;
}

void append_text(const char *digits)
{
    while (digits && *digits)
        append(*digits++ - '0');
}

void append_wide(struct wide digits)
{
    append((int)digits.parts[8]);
}

void append_directly(int digit)
{
    append(digit);
}

uint64_t digest(void)
{
    return number;
}

uint64_t digest_around_ocall(void)
{
    return call_back() == SGX_SUCCESS ? number : 0;
}

uint64_t unmarked_digest(void)
{
    return number;
}

void keep_tcs(void)
{
    call_back();
}

int get(int key)
{
    return values[key];
}

int total(void)
{
    int sum = 0;
    for (int key = 0; key < 256; key++)
        sum += values[key];
    return sum;
}

int constant(void)
{
    return 42;
}

void set(uint8_t key, int value)
{
    values[key] = value;
}

void clear(void)
{
    memset(values, 0, sizeof values);
}

int largest(void)
{
    int best = 0;
    for (int key = 0; key < 256; key++)
        best = values[key] > values[best] ? key : best;
    return best;
}
