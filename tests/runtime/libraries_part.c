/* Host code for one interface, whose names start with PART. It goes into a library or the program.
 */
#include "check.h"
#include "libraries.h"

#define JOIN(a, b) a##_##b
#define EXPAND(a, b) JOIN(a, b)
#define OWN(name) EXPAND(PART, name)

int OWN(host_add)(int a, int b)
{
    return a + b;
}

static void write_value(sgx_enclave_id_t eid, int value)
{
    CHECK_OK(OWN(set)(eid, value));
}

static int read_value(sgx_enclave_id_t eid)
{
    int value = -1;
    CHECK_OK(OWN(get)(eid, &value));
    return value;
}

static void call(sgx_enclave_id_t eid)
{
    for (int i = 0, sum = -1; i < 10; i++) {
        CHECK_OK(OWN(add)(eid, &sum, i, 1));
        CHECK_EQ(sum, i + 1);
        CHECK_OK(OWN(add_plainly)(eid, &sum, i, 2));
        CHECK_EQ(sum, i + 2);
    }
}

static void await_workers(sgx_enclave_id_t eid)
{
    uint64_t before = bundlegen_ecall_counters(eid).switchless;
    while (bundlegen_ecall_counters(eid).switchless == before)
        call(eid);
}

static void destroy(sgx_enclave_id_t eid)
{
    CHECK_OK(sgx_destroy_enclave(eid));
}

const part_functions OWN(functions) = {write_value, read_value, call, await_workers, destroy};
