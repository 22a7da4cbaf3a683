/* The enclave's way in, its ways out, and its boundary. */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/random.h>

#include "enclave.h"
#include "sgx_edger8r.h"
#include "sgx_trts.h"

/* The two tables that NAME_t.c defines. */
extern const struct {
    size_t count;
    struct {
        sgx_status_t (*bridge)(void *ms);
        uint8_t is_private;
        uint8_t is_switchless;
    } rows[];
} g_ecall_table;

extern const struct {
    size_t count;
    uint8_t allows[]; /* a row of ecalls for each ocall */
} g_dyn_entry_table;

/* The linker's names for the two ends of the image. */
extern char image_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern char image_end[] __asm__("_end") __attribute__((visibility("hidden")));

/* Weak, so that an enclave links with --no-undefined and without the host's library. */
#pragma weak bundlegen_sim_attach

sim_link *bundlegen_sim_link;

typedef struct {
    uintptr_t first, last;
} span;

/* On a cache line of its own: every thread reads it on every call. */
static struct {
    _Alignas(64) span image;
    span arena;
} boundary;

static sgx_status_t admit(unsigned index, long within_ocall)
{
    if (index >= g_ecall_table.count)
        return SGX_ERROR_INVALID_FUNCTION;
    if (within_ocall == SIM_ROOT_CALL)
        return g_ecall_table.rows[index].is_private ? SGX_ERROR_ECALL_NOT_ALLOWED : SGX_SUCCESS;
    if ((size_t)within_ocall >= g_dyn_entry_table.count)
        return SGX_ERROR_INVALID_FUNCTION;
    bool allowed = g_dyn_entry_table.allows[(size_t)within_ocall * g_ecall_table.count + index];
    return allowed ? SGX_SUCCESS : SGX_ERROR_ECALL_NOT_ALLOWED;
}

static sgx_status_t run(unsigned index, void *ms)
{
    sgx_status_t status = g_ecall_table.rows[index].bridge(ms);
    if (status == SGX_ERROR_UNEXPECTED)
        sim_seal_fate(bundlegen_sim_link, SGX_ERROR_ENCLAVE_CRASHED);
    return status;
}

/* Runs before the user's constructors, which may need the heap. */
__attribute__((constructor(101))) static void attach(void)
{
    sim_link *link = bundlegen_sim_attach ? bundlegen_sim_attach() : NULL;
    if (!link)
        return;
    uintptr_t arena = (uintptr_t)link->arena.start;
    boundary.image = (span){(uintptr_t)image_start, (uintptr_t)image_end - 1};
    boundary.arena = (span){arena, arena + link->arena.size - 1};
    link->elf_header = image_start;
    link->admit = admit;
    link->run = run;
    bundlegen_sim_link = link;
    bundlegen_sim_start_heap();
}

static span span_of(const void *address, size_t size)
{
    return (span){(uintptr_t)address, (uintptr_t)address + (size ? size - 1 : 0)};
}

static bool contains(span outer, span inner)
{
    return outer.first <= inner.first && inner.last <= outer.last;
}

static bool apart(span a, span b)
{
    return a.last < b.first || b.last < a.first;
}

int sgx_is_within_enclave(const void *address, size_t size)
{
    span range = span_of(address, size);
    return range.first <= range.last &&
           (contains(boundary.arena, range) || contains(boundary.image, range));
}

int sgx_is_outside_enclave(const void *address, size_t size)
{
    span range = span_of(address, size);
    return range.first <= range.last && apart(boundary.arena, range) &&
           apart(boundary.image, range);
}

int sgx_is_enclave_crashed(void)
{
    sgx_status_t fate = SIM_LOAD(bundlegen_sim_link->fate);
    /* Hardware interrupts the threads of a lost enclave; here a spinning one leaves as it polls. */
    if (fate == SGX_ERROR_ENCLAVE_LOST && bundlegen_sim_link->exits->self())
        bundlegen_sim_link->exits->throw_out(NULL);
    return fate == SGX_ERROR_ENCLAVE_CRASHED;
}

void bundlegen_sim_crash(const char *why)
{
    sim_seal_fate(bundlegen_sim_link, SGX_ERROR_ENCLAVE_CRASHED);
    bundlegen_sim_link->exits->throw_out(why);
}

void abort(void)
{
    bundlegen_sim_crash(NULL);
}

/* Takes the place of the C library's handler for assert(), which would end the process. */
__attribute__((noreturn)) void fail_assertion(const char *text) __asm__("__assert_fail");

void fail_assertion(const char *text)
{
    bundlegen_sim_crash(text);
}

sgx_status_t sgx_ocall(unsigned int index, void *ms)
{
    return bundlegen_sim_link->exits->ocall(index, ms);
}

sgx_status_t sgx_ocall_switchless(unsigned int index, void *ms)
{
    return bundlegen_sim_link->exits->ocall(index, ms);
}

void *sgx_ocalloc(size_t size)
{
    return bundlegen_sim_link->exits->ocalloc(size);
}

void sgx_ocfree(void)
{
    bundlegen_sim_link->exits->ocfree();
}

sgx_status_t sgx_read_rand(unsigned char *bytes, size_t size)
{
    if (!bytes || !size || size > UINT32_MAX)
        return SGX_ERROR_INVALID_PARAMETER;
    if (!sgx_is_within_enclave(bytes, size) && !sgx_is_outside_enclave(bytes, size))
        return SGX_ERROR_INVALID_PARAMETER;
    for (size_t done = 0; done < size;) {
        ssize_t got = getrandom(bytes + done, size - done, 0);
        if (got < 0 && errno != EINTR)
            return SGX_ERROR_UNEXPECTED;
        done += got < 0 ? 0 : (size_t)got;
    }
    return SGX_SUCCESS;
}

/* The ecalls of sgx_tswitchless.edl. */
sgx_status_t sl_init_switchless(void *sl_data)
{
    (void)sl_data;
    return SGX_ERROR_FEATURE_NOT_SUPPORTED;
}

sgx_status_t sl_run_switchless_tworker(void)
{
    return SGX_ERROR_FEATURE_NOT_SUPPORTED;
}
