/* Shared by the files of the simulator's host library. */
#ifndef BUNDLEGEN_SIM_HOST_H
#define BUNDLEGEN_SIM_HOST_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#undef _FORTIFY_SOURCE /* its longjmp distrusts a thread that has used two stacks */

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

#include "../link.h"

#pragma GCC visibility push(default)
#include "bundlegen_sim.h"
#include "sgx_edger8r.h"
#include "sgx_urts.h"
#pragma GCC visibility pop

#pragma GCC visibility push(hidden)

enum { SIM_PAGE = 4096 };

typedef struct {
    size_t tcs_count;
    size_t unbound; /* TCSPolicy: 0 keeps a TCS for its thread until the thread ends */
    size_t heap_size;
    size_t stack_size;
} sim_config;

typedef struct {
    void *handle;
    int copy; /* the descriptor that a further instance of a file was loaded from, or -1 */
} sim_image;

typedef struct sim_tcs_state sim_tcs_state;

typedef struct {
    sim_tcs_state *shared; /* with other processes, or NULL */
    const void *owner;     /* a thread, or NULL */
    sim_range stack;
    int saved_errno;
    sem_t event; /* what its thread sleeps on in sgx_thread_wait_untrusted_event_ocall */
} sim_tcs;

typedef struct sim_enclave {
    sim_link link; /* on a page of its own, which a fork may share */
    _Alignas(SIM_PAGE) sim_config config;
    bool survives_fork, has_edmm;
    sim_tcs_state *tcs_states;
    sim_image image;
    sgx_enclave_id_t id;
    sgx_attributes_t attributes;

    /* Guarded by sim_lock. */
    struct sim_enclave *next;
    sim_tcs *tcs;
    const void *ocall_table;
    size_t references; /* one while it is listed, and one for each ecall under way */
    size_t inside;
    bool destroyed;
    bool is_shared; /* it has survived a fork */
    uint64_t ecalls, ocalls;
} sim_enclave;

/* registry.c. All but sim_register need the lock held. */
extern pthread_mutex_t sim_lock;
extern sim_enclave *sim_enclaves;
void sim_register(sim_enclave *enclave);
sim_enclave *sim_find(sgx_enclave_id_t eid);
sim_enclave *sim_find_in_turn(sgx_enclave_id_t eid);
void sim_unregister_and_drain(sim_enclave *enclave);
void sim_step_out(sim_enclave *enclave);
sim_tcs *sim_take_tcs(sim_enclave *enclave, bool *fresh);
void sim_release(sim_enclave *enclave);

/* lifetime.c: prints `why`, and ends the process. */
__attribute__((noreturn)) void sim_fault(const char *why);

/* sharing.c */
bool sim_share(sim_enclave *enclave);
/* Gives this process a copy, so that its destructors leave the others' enclave alone. */
void sim_unshare(sim_enclave *enclave);
void sim_end_sharing(sim_enclave *enclave);
/* `ocall` is the number of the ocall that the thread is in on this TCS, or 0. */
sgx_status_t sim_enter_tcs(sim_tcs *tcs, uint64_t ocall);
void sim_leave_tcs(sim_tcs *tcs, uint64_t ocall);
uint64_t sim_number_ocall(sim_tcs *tcs);

/* config.c */
bool sim_is_switched_on(const char *variable);
bool sim_parse_config(const char *xml, size_t size, sim_config *config);

/* image.c */
sgx_status_t sim_read_image(const char *path, sim_range *file, sim_config *config);
sgx_status_t sim_load_image(const char *path, sim_range file, sim_enclave *enclave);
void sim_unload_image(sim_image image);
void sim_reset_thread_locals(const sim_enclave *enclave);

/* stack.c: calls `function` below `top` on `stack`, and notes in `left` where it came from. */
typedef struct {
    sim_range stack; /* only AddressSanitizer needs this */
    char *top;
} sim_position;
void sim_call_at(sim_position to, sim_position *left, void (*function)(void *), void *argument);

/* delay.c: half of the stated time, for one direction. */
void sim_delay(void);

/* transition.c */
extern const sim_exits sim_thread_exits;

#pragma GCC visibility pop

#endif
