/* What libraries_part.c offers. */
#include "sgx_urts.h"

typedef struct {
    void (*write_value)(sgx_enclave_id_t eid, int value);
    int (*read_value)(sgx_enclave_id_t eid);
    void (*call)(sgx_enclave_id_t eid);
    void (*await_workers)(sgx_enclave_id_t eid);
    void (*destroy)(sgx_enclave_id_t eid);
} part_functions;
