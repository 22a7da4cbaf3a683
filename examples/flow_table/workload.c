/* usage: app [RULES [ROUNDS]]. A seeded workload: prints quartiles, and a digest of all answers. */
#include <stdio.h>
#include <time.h>

#include "calls.h"
#include "switch.h"
#ifndef IN_PLACE
#include "sgx_urts.h"
#endif
#ifdef INTELS
#include "sgx_uswitchless.h"
#endif

#define RULES_PER_COOKIE 4

enum { ADD, DELETE, MODIFY, EVICT, OPERATIONS };

static uint64_t seed = 1, digest, serial;
static size_t population;
static double *times[OPERATIONS];
static size_t counts[OPERATIONS];

#ifndef IN_PLACE
sgx_enclave_id_t eid;
#endif

static void start_enclave(void)
{
#if defined INTELS
    static sgx_uswitchless_config_t config = SGX_USWITCHLESS_CONFIG_INITIALIZER;
    const void *features[32] = {[SGX_CREATE_ENCLAVE_EX_SWITCHLESS_BIT_IDX] = &config};
    config.num_uworkers = 0;
    CHECKED(sgx_create_enclave_ex(ENCLAVE_DIR "/table.signed.so", 1, NULL, NULL, &eid, NULL,
                                  SGX_CREATE_ENCLAVE_EX_SWITCHLESS, features));
#elif !defined IN_PLACE
    CHECKED(sgx_create_enclave(ENCLAVE_DIR "/table.signed.so", 1, NULL, NULL, &eid, NULL));
#endif
}

static uint64_t draw(void)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return seed >> 32;
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* The flow with this serial number. Neighbours share a cookie. */
static struct flow flow_of(uint64_t number)
{
    static const uint64_t masks[][2] = {
        {UINT64_MAX, UINT64_MAX}, {UINT64_MAX, 0xff}, {0xffffff00ffffffff, 0}};
    const uint64_t *mask = masks[number % 3], bits = number * 0x9e3779b97f4a7c15U;
    return (struct flow){{{bits & mask[0], bits >> 24 & mask[1]}, {mask[0], mask[1]}},
                         .cookie = 1 + number / RULES_PER_COOKIE,
                         .actions = draw(),
                         .priority = (uint32_t)(number % 7),
                         .idle_timeout = number % 100 ? (uint32_t)(1000000 + draw() % 1000) : 0,
                         .hard_timeout = number % 2 ? 5000000 : 0,
                         .now = (uint32_t)serial};
}

static void perform(int operation, int is_timed)
{
    struct removal removals[MAX_RULES_AT_ONCE];
    struct flow flow = flow_of(operation == ADD ? serial++ : serial - 1 - draw() % population);
    if (operation != ADD) /* about half of the cookie's rules */
        flow.match = (struct match){{flow.match.value[0] & 1, 0}, {1, 0}};
    double start = now_ns();
    size_t count = operation == ADD      ? (size_t)add_flow(&flow)
                   : operation == DELETE ? delete_flows(&flow, removals)
                   : operation == MODIFY ? modify_flows(&flow)
                                         : evict_flows(2, removals);
    if (is_timed)
        times[operation][counts[operation]++] = now_ns() - start;
    digest = digest * 31 + count;
    population += operation == ADD ? count : operation == MODIFY ? 0 : -count;
    for (size_t i = 0; (operation == DELETE || operation == EVICT) && i < count; i++)
        digest = digest * 31 + removals[i].cookie + removals[i].actions + removals[i].packets +
                 removals[i].priority;
}

static void send_packets(size_t count)
{
    while (count--) {
        struct flow flow = flow_of(draw() % serial);
        uint64_t actions;
        ASK(actions, ecall_classify, flow.match.value[0], flow.match.value[1], flow.now);
        digest = digest * 31 + actions;
    }
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"add", "delete", "modify", "evict"};
    size_t rules = argc > 1 ? strtoul(argv[1], NULL, 10) : 1000;
    size_t rounds = argc > 2 ? strtoul(argv[2], NULL, 10) : 3000;
    int failure = -1;
    start_enclave();
    if (rules >= 100 && rounds)
        ASK(failure, ecall_open, (uint32_t)rules);
    for (int i = 0; i < OPERATIONS && !failure; i++)
        failure = !(times[i] = malloc(rounds * (MAX_RULES_AT_ONCE + 2) * sizeof(double)));
    if (failure)
        return fputs("usage: app [RULES from 100 to 200000 [ROUNDS]]\n", stderr), EXIT_FAILURE;

    while (population < rules)
        perform(ADD, 0);
    send_packets(1000);
    /* The first half warms up. Each round fills the table again. */
    for (size_t round = 0; round < 2 * rounds; round++) {
        for (int operation = DELETE; operation <= EVICT; operation++)
            perform(operation, round >= rounds);
        while (population < rules)
            perform(ADD, round >= rounds);
    }
    send_packets(1000);
    for (int i = 0; i < OPERATIONS; i++) {
        qsort(times[i], counts[i], sizeof(double), ascending);
        printf("%-10s %-7s quartiles %6.0f %6.0f %6.0f ns\n", VARIANT, names[i],
               times[i][counts[i] / 4], times[i][counts[i] / 2], times[i][counts[i] * 3 / 4]);
    }
    printf("%-10s answers %016llx\n", VARIANT, (unsigned long long)digest);
#ifndef IN_PLACE
    CHECKED(sgx_destroy_enclave(eid));
#endif
    return EXIT_SUCCESS;
}
