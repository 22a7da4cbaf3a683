/* Usage: program ENCLAVE FUNCTION N. The digest shows which calls the enclave got, in order. */
#define _GNU_SOURCE
#include "hazard.h"

#include <dlfcn.h>
#include <sgx_urts.h>

sgx_enclave_id_t eid;
static const char *path;

sgx_enclave_id_t open_enclave(void)
{
    sgx_enclave_id_t id = 0;
    if (sgx_create_enclave(path, 1, NULL, NULL, &id, NULL) != SGX_SUCCESS)
        exit(2);
    return id;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    path = argv[1];
    eid = open_enclave();
    void (*function)(int) = (void (*)(int))dlsym(RTLD_DEFAULT, argv[2]);
    function(atoi(argv[3]));
    unsigned seen = 0;
    sgx_status_t status = digest(eid, &seen);
    printf("status %d, digest %u\n", status, seen);
}
