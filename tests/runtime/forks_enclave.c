#include "forks_t.h"

#include "check.h"

static int counter, *values, is_destructed;

__attribute__((destructor)) static void destruct(void)
{
    is_destructed = 1;
    free(values);
}

int is_whole(void)
{
    return !is_destructed;
}

int count(void)
{
    return __atomic_add_fetch(&counter, 1, __ATOMIC_RELAXED);
}

int count_plainly(void)
{
    return count();
}

int twice(int x)
{
    return 2 * x;
}

int get(uint32_t key)
{
    return values ? values[key] : 0;
}

void set(uint32_t key, int value)
{
    if (!values)
        values = calloc(16, sizeof *values);
    values[key] = value;
}

int audit(void)
{
    return (int)bundlegen_audit();
}

/* Gives 2 * x, by way of the host. */
int echo(int x)
{
    int buffer[100] = {[99] = x}, first = -1;
    CHECK_OK(host_double(&first, buffer, 100));
    CHECK_EQ(first, 0);
    return buffer[99];
}

int echo_plainly(int x)
{
    return echo(x);
}

static bundlegen_stream *stream;
static int streamed[100], results[100], submitted;

/* Leaves the calls in flight. */
void submit(int calls)
{
    if (!stream)
        CHECK_OK(bundlegen_stream_open(&stream));
    for (; calls--; submitted++) {
        streamed[submitted] = submitted + 1;
        CHECK_OK(host_double_async(stream, NULL, &results[submitted], &streamed[submitted], 1));
    }
}

/* Gives the number of right results, or the status of a failure below zero. */
int collect(void)
{
    int status = (int)bundlegen_stream_drain(stream), right = 0;
    for (int i = 0; i < submitted; i++)
        right += results[i] == i + 1 && streamed[i] == 2 * (i + 1);
    submitted = 0;
    return status ? -status : right;
}

int leave(int what)
{
    int result = -1;
    CHECK_OK(outside(&result, what));
    count();
    return result;
}

int leave_plainly(int what)
{
    return leave(what);
}

/* Says that it runs by making the flag odd, and ends once it is more than 1. */
void spin(int *flag)
{
    while (__atomic_or_fetch(flag, 1, __ATOMIC_RELAXED) < 2)
        ;
}
