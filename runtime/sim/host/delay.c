/* The stated cost of a transition, spent spinning. */
#include "host.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SECOND_NS 1000000000UL

static uint64_t round_trip_ns;

void bundlegen_sim_set_delay_ns(uint64_t nanoseconds)
{
    SIM_STORE(round_trip_ns, nanoseconds);
}

uint64_t bundlegen_sim_get_delay_ns(void)
{
    return SIM_LOAD(round_trip_ns);
}

__attribute__((constructor)) static void read_environment(void)
{
    const char *text = getenv("BUNDLEGEN_SIM_DELAY_NS");
    if (!text)
        return;
    char *end;
    uint64_t nanoseconds = strtoul(text, &end, 10);
    if (*end || nanoseconds > SECOND_NS)
        fprintf(stderr,
                "bundlegen simulator: ignoring BUNDLEGEN_SIM_DELAY_NS, which must be a number from "
                "0 to %lu\n",
                SECOND_NS);
    else
        SIM_STORE(round_trip_ns, nanoseconds);
}

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

void sim_delay(void)
{
    uint64_t one_way = SIM_LOAD(round_trip_ns) / 2;
    if (!one_way)
        return;
    for (uint64_t start = now_ns(); now_ns() - start < one_way;)
        continue;
}
