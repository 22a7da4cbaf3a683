/* With BUNDLEGEN_SIM_FORK=1, parent and child share an enclave's memory and its TCSs. */
#include "host.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* A TCS's state is one of these, or else the number of the ocall that it waits in. */
enum { TCS_FREE = 0, TCS_BUSY = 1 };

struct sim_tcs_state {
    uint64_t state;
    uint64_t ocalls;
};

static sim_range pages_between(uintptr_t start, uintptr_t end)
{
    start = start / SIM_PAGE * SIM_PAGE;
    end = (end + SIM_PAGE - 1) / SIM_PAGE * SIM_PAGE;
    return (sim_range){(char *)start, end - start};
}

/* What stays writable once the loader has relocated the image. */
static sim_range writable_image(const sim_enclave *enclave)
{
    const Elf64_Ehdr *header = enclave->link.elf_header;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)((const char *)header + header->e_phoff);
    uintptr_t start = 0, end = 0, relocated_end = 0;
    for (const Elf64_Phdr *each = segments; each < segments + header->e_phnum; each++) {
        if (each->p_type == PT_GNU_RELRO)
            relocated_end = each->p_vaddr + each->p_memsz;
        if (each->p_type == PT_LOAD && each->p_flags & PF_W) {
            start = each->p_vaddr;
            end = start + each->p_memsz;
        }
    }
    if (relocated_end > start)
        start = relocated_end;
    return pages_between((uintptr_t)header + start, (uintptr_t)header + end);
}

static sim_range link_pages(sim_enclave *enclave)
{
    return pages_between((uintptr_t)&enclave->link, (uintptr_t)(&enclave->link + 1));
}

/* `kind` is MAP_SHARED or MAP_PRIVATE. Gives MAP_FAILED without memory. */
static void *copy_pages(sim_range pages, int kind)
{
    void *copy = mmap(NULL, pages.size, PROT_READ | PROT_WRITE, kind | MAP_ANONYMOUS, -1, 0);
    return copy == MAP_FAILED ? copy : memcpy(copy, pages.start, pages.size);
}

static bool replace_pages(sim_range pages, void *copy)
{
    const int flags = MREMAP_MAYMOVE | MREMAP_FIXED;
    return !pages.size || (copy != MAP_FAILED &&
                           mremap(copy, pages.size, pages.size, flags, pages.start) != MAP_FAILED);
}

/* Exit runs the destructors of the images that are still loaded. */
static void unshare_all(void)
{
    pthread_mutex_lock(&sim_lock);
    for (sim_enclave *enclave = sim_enclaves; enclave; enclave = enclave->next)
        sim_unshare(enclave);
    pthread_mutex_unlock(&sim_lock);
}

bool sim_share(sim_enclave *enclave)
{
    void *states = mmap(NULL, enclave->config.tcs_count * sizeof(sim_tcs_state),
                        PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (states == MAP_FAILED)
        return false;
    enclave->tcs_states = states;
    for (size_t i = 0; i < enclave->config.tcs_count; i++)
        enclave->tcs[i].shared = &enclave->tcs_states[i];
    sim_range image = writable_image(enclave), link = link_pages(enclave);
    return replace_pages(image, copy_pages(image, MAP_SHARED)) &&
           replace_pages(link, copy_pages(link, MAP_SHARED)) && atexit(unshare_all) == 0;
}

void sim_unshare(sim_enclave *enclave)
{
    if (!enclave->is_shared)
        return;
    enclave->is_shared = false;
    sim_range parts[] = {writable_image(enclave), enclave->link.heap, link_pages(enclave)};
    enum { PARTS = sizeof parts / sizeof *parts };
    void *copies[PARTS];
    pthread_mutex_lock(&enclave->link.heap_lock);
    for (size_t i = 0; i < PARTS; i++)
        copies[i] = copy_pages(parts[i], MAP_PRIVATE);
    pthread_mutex_unlock(&enclave->link.heap_lock);
    for (size_t i = 0; i < PARTS; i++)
        if (!replace_pages(parts[i], copies[i]))
            sim_fault("no memory is left to part from an enclave that a fork has shared");
    pthread_mutex_init(&enclave->link.heap_lock, NULL); /* it was copied while held */
}

void sim_end_sharing(sim_enclave *enclave)
{
    if (!enclave->tcs_states)
        return;
    munmap(enclave->tcs_states, enclave->config.tcs_count * sizeof(sim_tcs_state));
    sim_range link = link_pages(enclave); /* it goes back to malloc */
    if (!replace_pages(link, copy_pages(link, MAP_PRIVATE)))
        sim_fault("no memory is left to destroy an enclave");
}

sgx_status_t sim_enter_tcs(sim_tcs *tcs, uint64_t ocall)
{
    uint64_t seen = ocall;
    if (!tcs->shared || __atomic_compare_exchange_n(&tcs->shared->state, &seen, TCS_BUSY, false,
                                                    __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return SGX_SUCCESS;
    /* The enclave would take a root call for one that is nested in the other process's ocall. */
    return ocall == TCS_FREE && seen != TCS_BUSY ? SGX_ERROR_ECALL_NOT_ALLOWED
                                                 : SGX_ERROR_UNEXPECTED;
}

void sim_leave_tcs(sim_tcs *tcs, uint64_t ocall)
{
    if (tcs->shared)
        __atomic_store_n(&tcs->shared->state, ocall, __ATOMIC_RELEASE);
}

uint64_t sim_number_ocall(sim_tcs *tcs)
{
    return tcs->shared ? TCS_BUSY + ++tcs->shared->ocalls : TCS_FREE;
}
