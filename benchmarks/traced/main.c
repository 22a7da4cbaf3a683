/* `cost CASE ROUNDS` prints the nanoseconds of a call in each round: as it is, and past a tracer.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cost_u.h"
#include "sgx_urts.h"

enum { CALLS = 4096 }; /* so that each round pays for one flush of the tracer's buffer */

typedef sgx_status_t way_in(sgx_enclave_id_t eid, int index, const void *ocalls, void *frame);

way_in __real_sgx_ecall;
static way_in *sdks_own;
static sgx_enclave_id_t bypassed;

/* An SDK transition varies from run to run by more than tracing costs, so one run times both. */
sgx_status_t __wrap_sgx_ecall(sgx_enclave_id_t eid, int index, const void *ocalls, void *frame)
{
    return (eid == bypassed ? sdks_own : __real_sgx_ecall)(eid, index, ocalls, frame);
}

void outside(void)
{
}

static void check(sgx_status_t status)
{
    if (status) {
        fprintf(stderr, "a call failed with status %#x\n", status);
        exit(1);
    }
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double time_round(const char *name, sgx_enclave_id_t eid)
{
    int value;
    double start = now_ns();
    if (strcmp(name, "ocall") == 0)
        check(call_out(eid, CALLS));
    else if (strcmp(name, "ecall") == 0)
        for (int i = 0; i < CALLS; i++)
            check(plain(eid));
    else if (strcmp(name, "marked") == 0)
        for (int i = 0; i < CALLS; i++)
            check(marked(eid));
    else
        for (int i = 0; i < CALLS; i++)
            check(cached(eid, &value, 1));
    return (now_ns() - start) / CALLS;
}

int main(int argc, char **argv)
{
    Dl_info sdk;
    sgx_enclave_id_t eid;
    if (argc != 3 || !dladdr((void *)sgx_get_target_info, &sdk))
        return 2;
    sdks_own = (way_in *)dlsym(dlopen(sdk.dli_fname, RTLD_LAZY | RTLD_NOLOAD), "sgx_ecall");
    check(sgx_create_enclave(ENCLAVE_DIR "/cost.signed.so", 1, NULL, NULL, &eid, NULL));
    check(sgx_create_enclave(ENCLAVE_DIR "/cost.signed.so", 1, NULL, NULL, &bypassed, NULL));
    /* The runtime itself reports marked calls to a tracer, so there is no way past for them. */
    int has_bypass = strcmp(argv[1], "ecall") == 0 || strcmp(argv[1], "ocall") == 0;
    for (int round = atoi(argv[2]); round > 0; round--) {
        printf("%f", time_round(argv[1], eid));
        if (has_bypass)
            printf(" %f", time_round(argv[1], bypassed));
        putchar('\n');
    }
    return 0;
}
