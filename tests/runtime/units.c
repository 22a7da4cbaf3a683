/* The runtime's pure functions, for test_units.py. */
#include <stdio.h>

#include "enclave/siphash.c"
#include "host/cpus.h"
#include "host/policy.h"

unsigned plan_workers(const bundlegen_load *load)
{
    return bundlegen_plan_workers(load);
}

int64_t settle_credit(int64_t credit, uint64_t served, uint64_t wakes)
{
    return bundlegen_settle_credit(credit, served, wakes, 4000);
}

uint64_t siphash(const void *key, const void *message, size_t words)
{
    return bundlegen_siphash_words(key, message, words);
}

size_t quota(const char *mount, const char *groups)
{
    return bundlegen_quota(mount, groups);
}
