/* What the simulator's host library and its part in each enclave share. */
#ifndef BUNDLEGEN_SIM_LINK_H
#define BUNDLEGEN_SIM_LINK_H

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

#include "sgx_error.h"

#define SIM_EXPORT __attribute__((visibility("default")))

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define SIM_ASAN 1
#endif
#if __has_feature(thread_sanitizer)
#define SIM_TSAN 1
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) && !defined(SIM_ASAN)
#define SIM_ASAN 1
#endif
#if defined(__SANITIZE_THREAD__) && !defined(SIM_TSAN)
#define SIM_TSAN 1
#endif

#ifdef SIM_ASAN
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

/* Flags and counters are relaxed, so that they hide no race from ThreadSanitizer. */
#define SIM_LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define SIM_STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELAXED)

enum { SIM_ROOT_CALL = -1 };

typedef struct {
    char *start;
    size_t size;
} sim_range;

/* Ways out of the enclave, for the calling thread. */
typedef struct {
    sgx_status_t (*ocall)(unsigned index, void *ms);
    void *(*ocalloc)(size_t size);
    void (*ocfree)(void);
    uintptr_t (*self)(void);
    /* Ends the thread's ecall with the enclave's fate, and prints `why` if there is one. */
    void (*throw_out)(const char *why) __attribute__((noreturn));
} sim_exits;

typedef struct {
    /* Set by the host before the image is loaded. */
    const sim_exits *exits;
    sim_range arena; /* the heap and all stacks */
    sim_range heap;

    /* Set by the enclave's first constructor. */
    const void *elf_header;
    sgx_status_t (*admit)(unsigned index, long within_ocall);
    sgx_status_t (*run)(unsigned index, void *ms);

    sgx_status_t fate; /* SGX_SUCCESS while it lives, then crashed or lost */

    _Alignas(64) uint64_t verw_bytes; /* apart from `fate`, which spinning threads read */
    uint64_t heap_used;
    uint64_t heap_peak;
    uint64_t allocations_left;
    pthread_mutex_t heap_lock; /* made by the host, for use between processes */
} sim_link;

/* A lost enclave stays lost, whatever its threads still do. */
static inline void sim_seal_fate(sim_link *link, sgx_status_t fate)
{
    sgx_status_t alive = SGX_SUCCESS;
    if (fate == SGX_ERROR_ENCLAVE_LOST)
        SIM_STORE(link->fate, fate);
    else
        __atomic_compare_exchange_n(&link->fate, &alive, fate, 0, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
}

/* The link of the enclave that this thread is loading. */
SIM_EXPORT sim_link *bundlegen_sim_attach(void);

#endif
