/* Checks for test programs. On the host a failure prints and exits; in an enclave it aborts. */
#ifndef HARNESS_CHECK_H
#define HARNESS_CHECK_H

#include <stdio.h>
#include <stdlib.h>

#ifdef HARNESS_ENCLAVE
#include <assert.h>
#define CHECK(condition) assert(condition)
#define CHECK_EQ(actual, expected) assert((long long)(actual) == (long long)(expected))
#else
#define CHECK(condition) check_equal(!!(condition), 1, #condition, __FILE__, __LINE__)
#define CHECK_EQ(actual, expected)                                                                 \
    check_equal((long long)(actual), (long long)(expected), #actual, __FILE__, __LINE__)

static inline void check_equal(long long actual, long long expected, const char *text,
                               const char *file, int line)
{
    if (actual == expected)
        return;
    fprintf(stderr, "%s:%d: %s is %lld (%#llx), not %lld (%#llx)\n", file, line, text, actual,
            (unsigned long long)actual, expected, (unsigned long long)expected);
    fflush(NULL);
    _Exit(1);
}
#endif

#define CHECK_OK(status) CHECK_EQ(status, 0)

#endif
