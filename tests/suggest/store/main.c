/* main CASE N [lost]: runs one case, then prints the enclave's state, and last the crossings. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "bundlegen_sim.h"
#include "db.h"
#include "store_u.h"

extern sgx_enclave_id_t store;

int emit(int value)
{
    printf("emit %d\n", value);
    return value;
}

void emit_text(const char *text)
{
    puts(text);
}

static unsigned long crossings(void)
{
#ifdef BUNDLEGEN_SAME
    bundlegen_counters in = bundlegen_ecall_counters(store), out = bundlegen_ocall_counters(store);
    return in.switchless + in.fallback + in.direct + out.switchless + out.fallback + out.direct;
#else
    return 0;
#endif
}

void run_report(int n)
{
    report(store, n);
}

void run_dump(int n)
{
    dump(store, n);
}

int main(int argc, char **argv)
{
    db_open();
    for (int key = 0; key < 64; key++) // bundlegen: no-suggest
        put(store, key, key * 3);
    if (argc > 3)
        bundlegen_sim_lose_enclave(store);
    unsigned long before = crossings();
    ((void (*)(int))dlsym(RTLD_DEFAULT, argv[1]))(atoi(argv[2]));
    unsigned long after = crossings();
    for (int key = 0; key < 64; key++) // bundlegen: no-suggest
        printf("%d ", db_get(key));
    printf("\n%lu\n", after - before);
    return 0;
}
