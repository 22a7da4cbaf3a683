#include <stdio.h>
#include <stdlib.h>

#include "enclave_u.h"
#include "sgx_urts.h"

static void check(sgx_status_t status, const char *what)
{
    if (status != SGX_SUCCESS) {
        fprintf(stderr, "%s failed with status %#x\n", what, status);
        exit(EXIT_FAILURE);
    }
}

void print_line(const char *line)
{
    puts(line);
}

int main(void)
{
    const char *path = ENCLAVE_DIR "/enclave.signed.so";
    sgx_enclave_id_t eid;
    check(sgx_create_enclave(path, SGX_DEBUG_FLAG, NULL, NULL, &eid, NULL), "sgx_create_enclave");

    int sum;
    check(greet(eid, "world"), "greet");
    check(add(eid, &sum, 2, 3), "add");
    printf("2 + 3 = %d\n", sum);

    check(sgx_destroy_enclave(eid), "sgx_destroy_enclave");
    return EXIT_SUCCESS;
}
