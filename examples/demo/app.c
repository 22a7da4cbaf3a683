#include <stdio.h>
#include <time.h>

#include "words_u.h"
#if __has_include("bundlegen_sim.h")
#include "bundlegen_sim.h"
#endif

#define WORDS 200000

static sgx_enclave_id_t eid;
static char words[WORDS][8];
static uint32_t counts[WORDS];

static void check(sgx_status_t status)
{
    if (status != SGX_SUCCESS) {
        fprintf(stderr, "a call failed with status %#x\n", status);
        exit(EXIT_FAILURE);
    }
}

static void ordinary(void)
{
    for (size_t i = 0; i < WORDS; i++)
        check(count_plainly(eid, &counts[i], words[i]));
}

static void marked(void)
{
    for (size_t i = 0; i < WORDS; i++)
        check(count(eid, &counts[i], words[i]));
}

static void batched(void)
{
    check(count_batch(eid, WORDS, NULL, BUNDLEGEN_EACH(counts),
                      BUNDLEGEN_STRIDE(words[0], sizeof words[0])));
}

/* Nanoseconds for each word. `*checksum` is of all the results. */
static double time_of(void (*count_all)(void), uint64_t *checksum)
{
    struct timespec start, end;
    check(reset(eid));
    memset(counts, 0, sizeof counts);
    clock_gettime(CLOCK_MONOTONIC, &start);
    count_all();
    clock_gettime(CLOCK_MONOTONIC, &end);
    for (size_t i = *checksum = 0; i < WORDS; i++)
        *checksum = *checksum * 31 + counts[i];
    return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
           WORDS;
}

static void say_where(void)
{
#ifdef BUNDLEGEN_SIM_H
    if (!bundlegen_sim_get_delay_ns())
        bundlegen_sim_set_delay_ns(4000);
    printf("On bundlegen's simulator, with a modelled delay of %llu ns a transition; not on SGX.\n",
           (unsigned long long)bundlegen_sim_get_delay_ns());
#else
    puts(strcmp(PLATFORM, "sdk-simulation") ? "On Intel's SDK, in hardware mode."
                                            : "On Intel's SDK in simulation mode; not on SGX.");
#endif
}

int main(void)
{
    for (size_t i = 0; i < WORDS; i++)
        snprintf(words[i], sizeof words[i], "w%zu", i * i % 4999);
    say_where();
    check(sgx_create_enclave(ENCLAVE_DIR "/words.signed.so", 1, NULL, NULL, &eid, NULL));

    uint64_t expected, first, second;
    double slow = time_of(ordinary, &expected);
    double quick = time_of(marked, &first), quickest = time_of(batched, &second);
    printf("Counting %d words in an enclave:\n", WORDS);
    printf("  ordinary ecalls %7.0f ns a word\n", slow);
    printf("  [bundle]        %7.0f ns a word, a speed-up of %.1f\n", quick, slow / quick);
    printf("  count_batch     %7.0f ns a word, a speed-up of %.1f\n", quickest, slow / quickest);
    check(sgx_destroy_enclave(eid));
    puts(first == expected && second == expected ? "All three agree." : "The results differ!");
    return first != expected || second != expected;
}
