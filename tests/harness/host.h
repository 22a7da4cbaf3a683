/* What most host programs of tests need. */
#ifndef HARNESS_HOST_H
#define HARNESS_HOST_H

#include <string.h>

#include "check.h"
#include "sgx_urts.h"
#if ON_SIMULATOR
#include "bundlegen_sim.h"
#endif

static inline sgx_enclave_id_t create_enclave(const char *path)
{
    sgx_enclave_id_t eid = 0;
    CHECK_OK(sgx_create_enclave(path, 1, NULL, NULL, &eid, NULL));
    return eid;
}

/* In main(argc, argv): if argv[1] names this function, calls it and returns 0. */
#define RUN_CASE(name)                                                                             \
    do {                                                                                           \
        if (argc > 1 && strcmp(argv[1], #name) == 0) {                                             \
            name();                                                                                \
            return 0;                                                                              \
        }                                                                                          \
    } while (0)

#endif
