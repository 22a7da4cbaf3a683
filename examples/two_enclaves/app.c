/* One host with two enclaves. They share the runtime's code, and each has its own workers. */
#include <stdio.h>
#include <stdlib.h>

#include "gate_u.h"
#include "sgx_urts.h"
#include "tickets_u.h"

#define VISITORS 1000

static void check(sgx_status_t status)
{
    if (status != SGX_SUCCESS) {
        fprintf(stderr, "a call failed with status %#x\n", status);
        exit(EXIT_FAILURE);
    }
}

void host_log(const char *line)
{
    puts(line);
}

int main(void)
{
    sgx_enclave_id_t office, gate;
    check(sgx_create_enclave(ENCLAVE_DIR "/tickets.signed.so", 1, NULL, NULL, &office, NULL));
    check(sgx_create_enclave(ENCLAVE_DIR "/gate.signed.so", 1, NULL, NULL, &gate, NULL));

    static uint32_t tickets[VISITORS];
    check(tickets_issue_batch(office, VISITORS, NULL, BUNDLEGEN_EACH(tickets)));

    int inside = 0;
    for (size_t i = 0; i <= VISITORS; i++) { /* the first visitor tries again */
        int admitted;
        check(gate_admit(gate, &admitted, tickets[i % VISITORS]));
        inside += admitted;
    }

    unsigned issued, checked;
    check(tickets_calls_served(office, &issued));
    check(gate_calls_served(gate, &checked));
    printf("%u issued, %u checked, %d inside\n", issued, checked, inside);

    check(sgx_destroy_enclave(office));
    check(sgx_destroy_enclave(gate));
    return 0;
}
