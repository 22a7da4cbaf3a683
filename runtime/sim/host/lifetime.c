/* Creating and destroying an enclave. */
#include "host.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Instrumented frames are larger, and a sanitizer prints its report on the faulting stack. */
#if defined(SIM_ASAN) || defined(SIM_TSAN)
enum { STACK_ALLOWANCE = 256 * 1024, IS_SANITIZED = true };
#else
enum { STACK_ALLOWANCE = 0, IS_SANITIZED = false };
#endif

#ifdef SIM_ASAN
extern int asan_moves_locals __asm__("__asan_option_detect_stack_use_after_return");
#endif

void sim_fault(const char *why)
{
    fprintf(stderr, "bundlegen simulator: %s\n", why);
    abort();
}

static size_t whole_pages(size_t size)
{
    return (size + SIM_PAGE - 1) / SIM_PAGE * SIM_PAGE;
}

/* The arena is a guard page and a stack for each TCS, then the heap, then a last guard page. */
static bool map_arena(sim_enclave *enclave)
{
    const sim_config *config = &enclave->config;
    size_t stack = whole_pages(config->stack_size) + STACK_ALLOWANCE;
    size_t heap = whole_pages(config->heap_size);
    size_t size = config->tcs_count * (SIM_PAGE + stack) + heap + SIM_PAGE;
    int kind = enclave->survives_fork ? MAP_SHARED : MAP_PRIVATE;
    char *next = mmap(NULL, size, PROT_NONE, kind | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (next == MAP_FAILED)
        return false;
    enclave->link.arena = (sim_range){next, size};
    for (size_t i = 0; i < config->tcs_count; i++, next += SIM_PAGE + stack) {
        enclave->tcs[i].stack = (sim_range){next + SIM_PAGE, stack};
        if (mprotect(next + SIM_PAGE, stack, PROT_READ | PROT_WRITE) != 0)
            return false;
    }
    enclave->link.heap = (sim_range){next, heap};
    return mprotect(next, heap, PROT_READ | PROT_WRITE) == 0;
}

static void dismantle(sim_enclave *enclave)
{
    sim_range arena = enclave->link.arena;
    sim_unshare(enclave);
    if (enclave->image.handle)
        sim_unload_image(enclave->image);
    if (arena.start) {
        ASAN_UNPOISON_MEMORY_REGION(arena.start, arena.size);
        munmap(arena.start, arena.size);
    }
    pthread_mutex_lock(&sim_lock);
    sim_release(enclave);
    pthread_mutex_unlock(&sim_lock);
}

static sgx_status_t assemble(const char *path, sim_range file, sim_enclave *enclave)
{
    enclave->tcs = calloc(enclave->config.tcs_count, sizeof *enclave->tcs);
    if (!enclave->tcs)
        return SGX_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < enclave->config.tcs_count; i++)
        sem_init(&enclave->tcs[i].event, 0, 0);
    pthread_mutexattr_t between_processes;
    pthread_mutexattr_init(&between_processes);
    pthread_mutexattr_setpshared(&between_processes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&enclave->link.heap_lock, &between_processes);
    pthread_mutexattr_destroy(&between_processes);
    if (!map_arena(enclave))
        return SGX_ERROR_OUT_OF_MEMORY;
    sgx_status_t status = sim_load_image(path, file, enclave);
    if (status == SGX_SUCCESS && enclave->survives_fork && !sim_share(enclave))
        return SGX_ERROR_OUT_OF_MEMORY;
    return status;
}

sgx_status_t sgx_create_enclave_ex(const char *path, int debug, sgx_launch_token_t *token,
                                   int *token_updated, sgx_enclave_id_t *eid,
                                   sgx_misc_attribute_t *attributes, uint32_t features,
                                   const void *feature_settings[MAX_EX_FEATURES_COUNT])
{
    (void)token;
    (void)feature_settings;
    if (!path || !eid)
        return SGX_ERROR_INVALID_PARAMETER;
    if (features & ~SGX_CREATE_ENCLAVE_EX_SWITCHLESS)
        return SGX_ERROR_FEATURE_NOT_SUPPORTED;
#ifdef SIM_ASAN
    if (asan_moves_locals)
        asan_moves_locals = 0; /* it would move an enclave's locals to host memory */
#endif
    bool survives_fork = sim_is_switched_on("BUNDLEGEN_SIM_FORK");
    if (survives_fork && IS_SANITIZED) /* each process would have its own shadow memory */
        return SGX_ERROR_FEATURE_NOT_SUPPORTED;
    sim_enclave *enclave = aligned_alloc(_Alignof(sim_enclave), sizeof *enclave);
    if (!enclave)
        return SGX_ERROR_OUT_OF_MEMORY;
    *enclave = (sim_enclave){
        .link.exits = &sim_thread_exits,
        .link.allocations_left = BUNDLEGEN_SIM_NO_LIMIT,
        .attributes.flags = SGX_FLAGS_INITTED | SGX_FLAGS_MODE64BIT | (debug ? SGX_FLAGS_DEBUG : 0),
        .survives_fork = survives_fork,
        .has_edmm = sim_is_switched_on("BUNDLEGEN_SIM_EDMM"),
        .references = 1,
    };
    sim_range file;
    sgx_status_t status = sim_read_image(path, &file, &enclave->config);
    if (status == SGX_SUCCESS) {
        status = assemble(path, file, enclave);
        munmap(file.start, file.size);
    }
    if (status != SGX_SUCCESS) {
        dismantle(enclave);
        return status;
    }
    if (token_updated)
        *token_updated = 0;
    if (attributes)
        *attributes = (sgx_misc_attribute_t){.secs_attr = enclave->attributes};
    sim_register(enclave);
    *eid = enclave->id;
    return SGX_SUCCESS;
}

sgx_status_t sgx_create_enclave(const char *path, int debug, sgx_launch_token_t *token,
                                int *token_updated, sgx_enclave_id_t *eid,
                                sgx_misc_attribute_t *attributes)
{
    return sgx_create_enclave_ex(path, debug, token, token_updated, eid, attributes, 0, NULL);
}

sgx_status_t sgx_destroy_enclave(sgx_enclave_id_t eid)
{
    pthread_mutex_lock(&sim_lock);
    sim_enclave *enclave = sim_find_in_turn(eid);
    if (enclave)
        sim_unregister_and_drain(enclave);
    pthread_mutex_unlock(&sim_lock);
    if (!enclave)
        return SGX_ERROR_INVALID_ENCLAVE_ID;
    dismantle(enclave);
    return SGX_SUCCESS;
}
