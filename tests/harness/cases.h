/* A host program made of cases. Each runs in a process of its own, with an enclave in `eid`. */
#ifndef HARNESS_CASES_H
#define HARNESS_CASES_H

#include <pthread.h>
#include <time.h>

#include "host.h"

static sgx_enclave_id_t eid;
static const char *case_names[100];
static void (*case_bodies[100])(void);
static int case_count;

#define CASE(name)                                                                                 \
    static void case_##name(void);                                                                 \
    __attribute__((constructor)) static void list_##name(void)                                     \
    {                                                                                              \
        case_names[case_count] = #name;                                                            \
        case_bodies[case_count++] = case_##name;                                                   \
    }                                                                                              \
    static void case_##name(void)

static inline void sleep_ms(long milliseconds)
{
    struct timespec time = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    while (nanosleep(&time, &time))
        ;
}

/* The test's own time limit ends a wait for what never comes. */
#define AWAIT(condition)                                                                           \
    while (!(condition))                                                                           \
    sleep_ms(1)

static inline pthread_t start_thread(void *(*run)(void *), uintptr_t argument)
{
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, run, (void *)argument));
    return thread;
}

static inline void on_threads(uintptr_t count, void *(*run)(void *))
{
    pthread_t threads[64];
    for (uintptr_t i = 0; i < count; i++)
        threads[i] = start_thread(run, i);
    for (uintptr_t i = 0; i < count; i++)
        CHECK_OK(pthread_join(threads[i], NULL));
}

static inline int has_mode(const char *mode)
{
    return getenv("BUNDLEGEN_MODE") && strcmp(getenv("BUNDLEGEN_MODE"), mode) == 0;
}

static inline uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

int main(int argc, char **argv)
{
    for (int i = 0; argc > 1 && i < case_count; i++)
        if (strcmp(argv[1], case_names[i]) == 0) {
            eid = create_enclave(ENCLAVE_PATH);
            case_bodies[i]();
            sgx_destroy_enclave(eid);
            return 0;
        }
    return 2;
}

#endif
