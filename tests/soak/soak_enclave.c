#include "soak_t.h"

#include "sgx_edger8r.h"
#include "soak.h"

static struct {
    _Alignas(64) uint64_t tally, note, ocalls;
} threads[8];

uint64_t bump(int thread)
{
    return ++threads[thread].tally;
}
uint64_t bump_plainly(int thread)
{
    return bump(thread);
}
uint64_t note_of(int thread)
{
    return threads[thread].note;
}
void set_note(int thread, uint64_t note)
{
    threads[thread].note = note;
}

uint64_t bump_by(const uint8_t *amounts, size_t n, int thread)
{
    return threads[thread].tally += amounts[n - 1];
}

uint64_t bump_outside(int thread)
{
    uint64_t one = 0;
    host_one(&one);
    return threads[thread].tally += one;
}

/* An address on the stack of the host thread that runs this ecall. */
static uintptr_t find_host_stack(void)
{
    uintptr_t address = (uintptr_t)sgx_ocalloc(8);
    sgx_ocfree();
    return address;
}

static sgx_status_t make_batch(int thread, uintptr_t host_stack)
{
    uint64_t serials[BATCH_CALLS], results[BATCH_CALLS];
    for (int i = 0; i < BATCH_CALLS; i++)
        serials[i] = ++threads[thread].ocalls;
    sgx_status_t status =
        host_marked_batch(BATCH_CALLS, NULL, BUNDLEGEN_EACH(results), BUNDLEGEN_SAME(&thread),
                          BUNDLEGEN_EACH(serials), BUNDLEGEN_SAME(&host_stack));
    for (int i = 0; i < BATCH_CALLS && !status; i++)
        status = results[i] == serials[i] ? SGX_SUCCESS : SGX_ERROR_MAC_MISMATCH;
    return status;
}

/* A wrong result gives a status that no fault does. */
static sgx_status_t make_ocall(int thread, int kind, unsigned nested_kinds)
{
    if (kind == BATCHED)
        return make_batch(thread, find_host_stack());
    uint64_t serial = ++threads[thread].ocalls, result = 0, buffer = serial;
    sgx_status_t status;
    if (kind == MARKED)
        status = host_marked(&result, thread, serial, find_host_stack());
    else if (kind == STAGED)
        status = host_staged(&result, thread, &buffer, find_host_stack());
    else if (kind == DIRECT)
        status = host_direct(&result, thread, serial);
    else if (kind == UNMARKED)
        status = host_unmarked(&result, thread, serial);
    else
        status = host_nesting(&result, thread, serial, nested_kinds);
    int is_right = result == serial && buffer == (kind == STAGED ? ~serial : serial);
    return status || is_right ? status : SGX_ERROR_MAC_MISMATCH;
}

int call_host(int thread, unsigned kinds)
{
    sgx_status_t status = SGX_SUCCESS;
    for (int kind = 0; kind < OCALL_KINDS && !status; kind++)
        if (kinds >> kind & 1)
            status = make_ocall(thread, kind, kinds >> OCALL_KINDS);
    return (int)status;
}

int call_host_nested(int thread, unsigned kinds)
{
    return call_host(thread, kinds);
}
