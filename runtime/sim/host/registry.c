/* The live enclaves, the threads inside them, and their TCSs. */
#include "host.h"

#include <stdlib.h>

pthread_mutex_t sim_lock = PTHREAD_MUTEX_INITIALIZER;
sim_enclave *sim_enclaves;

static pthread_cond_t emptied = PTHREAD_COND_INITIALIZER;
static pthread_cond_t drained = PTHREAD_COND_INITIALIZER;
static bool draining;
static sgx_enclave_id_t last_id = 1;
static pthread_key_t thread_end;
static _Thread_local char this_thread; /* its address names the thread */

static void unbind_thread(void *thread)
{
    pthread_mutex_lock(&sim_lock);
    for (sim_enclave *enclave = sim_enclaves; enclave; enclave = enclave->next)
        for (size_t i = 0; i < enclave->config.tcs_count; i++)
            if (enclave->tcs[i].owner == thread)
                enclave->tcs[i].owner = NULL;
    pthread_mutex_unlock(&sim_lock);
}

static void before_fork(void)
{
    pthread_mutex_lock(&sim_lock);
    for (sim_enclave *enclave = sim_enclaves; enclave; enclave = enclave->next)
        enclave->is_shared = enclave->survives_fork;
}

static void in_parent(void)
{
    pthread_mutex_unlock(&sim_lock);
}

/* `inside` stays as it was: as on the SDK, destroy waits for threads that the child lacks. */
static void in_child(void)
{
    for (sim_enclave *enclave = sim_enclaves; enclave; enclave = enclave->next)
        if (!enclave->survives_fork)
            SIM_STORE(enclave->link.fate, SGX_ERROR_ENCLAVE_LOST);
    draining = false;
    pthread_cond_init(&emptied, NULL);
    pthread_cond_init(&drained, NULL);
    pthread_mutex_unlock(&sim_lock);
}

__attribute__((constructor)) static void watch_threads(void)
{
    pthread_key_create(&thread_end, unbind_thread);
    pthread_atfork(before_fork, in_parent, in_child);
}

void sim_register(sim_enclave *enclave)
{
    pthread_mutex_lock(&sim_lock);
    enclave->id = ++last_id;
    enclave->next = sim_enclaves;
    sim_enclaves = enclave;
    pthread_mutex_unlock(&sim_lock);
}

sim_enclave *sim_find(sgx_enclave_id_t eid)
{
    sim_enclave *enclave = sim_enclaves;
    while (enclave && enclave->id != eid)
        enclave = enclave->next;
    return enclave;
}

/* As on the SDK, a destroy that waits holds up the calls to every enclave. */
sim_enclave *sim_find_in_turn(sgx_enclave_id_t eid)
{
    while (draining)
        pthread_cond_wait(&drained, &sim_lock);
    return sim_find(eid);
}

void sim_unregister_and_drain(sim_enclave *enclave)
{
    sim_enclave **place = &sim_enclaves;
    while (*place != enclave)
        place = &(*place)->next;
    *place = enclave->next;
    enclave->destroyed = true;
    if (enclave->has_edmm && enclave->inside)
        sim_fault("a thread is inside an enclave whose TCSs sgx_destroy_enclave has removed");
    draining = true;
    while (enclave->inside)
        pthread_cond_wait(&emptied, &sim_lock);
    draining = false;
    pthread_cond_broadcast(&drained);
    for (size_t i = 0; i < enclave->config.tcs_count; i++)
        sem_post(&enclave->tcs[i].event); /* nobody is left to wake a sleeper */
}

void sim_step_out(sim_enclave *enclave)
{
    if (--enclave->inside == 0 && enclave->destroyed)
        pthread_cond_broadcast(&emptied);
}

sim_tcs *sim_take_tcs(sim_enclave *enclave, bool *fresh)
{
    sim_tcs *spare = NULL;
    *fresh = false;
    for (size_t i = 0; i < enclave->config.tcs_count; i++) {
        sim_tcs *tcs = &enclave->tcs[i];
        if (tcs->owner == &this_thread)
            return tcs;
        if (!tcs->owner && !spare)
            spare = tcs;
    }
    if (spare) {
        *fresh = true;
        spare->owner = &this_thread;
        pthread_setspecific(thread_end, &this_thread);
    }
    return spare;
}

void sim_release(sim_enclave *enclave)
{
    if (--enclave->references)
        return;
    for (size_t i = 0; enclave->tcs && i < enclave->config.tcs_count; i++)
        sem_destroy(&enclave->tcs[i].event);
    free(enclave->tcs);
    sim_end_sharing(enclave);
    free(enclave);
}

sgx_status_t sgx_get_target_info(sgx_enclave_id_t eid, sgx_target_info_t *info)
{
    if (!info)
        return SGX_ERROR_INVALID_PARAMETER;
    pthread_mutex_lock(&sim_lock);
    const sim_enclave *enclave = sim_find_in_turn(eid);
    if (enclave)
        *info = (sgx_target_info_t){.attributes = enclave->attributes};
    pthread_mutex_unlock(&sim_lock);
    return enclave ? SGX_SUCCESS : SGX_ERROR_INVALID_ENCLAVE_ID;
}
