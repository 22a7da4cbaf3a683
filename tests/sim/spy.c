/* Prints the index of each ecall, as a tracer would see it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

typedef int ecall(uint64_t eid, int index, const void *ocall_table, void *ms);

int sgx_ecall(uint64_t eid, int index, const void *ocall_table, void *ms)
{
    printf("%d ", index);
    return ((ecall *)dlsym(RTLD_NEXT, "sgx_ecall"))(eid, index, ocall_table, ms);
}
