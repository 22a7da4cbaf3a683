#include "test_t.h"

#include <errno.h>

static unsigned seen;
static __thread int number;

unsigned digest(void)
{
    return seen;
}
void put(int key, int value)
{
    seen = (seen * 31 + (unsigned)key) * 31 + (unsigned)value;
}
int get(int key)
{
    seen++;
    return 10 * key;
}
int next_number(void)
{
    return ++number;
}
int last_error(int fails)
{
    if (fails)
        errno = EINVAL;
    return errno;
}

void read_after_ocall(int *shared)
{
    refill();
    report(*shared); // refused merge: no-shared-state
}

void bound_in_the_host(int *left)
{
    for (int i = 0; i < *left; i++) // refused batch: no-shared-state
        refill();
}

int pointer_to_the_host(int *shared)
{
    int own = 1;
    sgx_status_t first = add(&own); // fixed merge
    sgx_status_t second = add(&shared[0]);
    return 10 * (first != SGX_SUCCESS) + (second != SGX_SUCCESS);
}
