/* Ecalls and ocalls. Each side runs on its own stack, with its own errno. */
#include "host.h"

#include <errno.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    size_t count;
    sgx_status_t (*bridges[])(void *ms);
} ocall_table_layout;

/* One ecall under way. It lives on the host's stack. */
typedef struct ecall {
    struct ecall *outer; /* of this thread, into any enclave */
    sim_enclave *enclave;
    sim_tcs *tcs;
    const ocall_table_layout *ocalls;
    unsigned index;
    void *ms;
    sgx_status_t status;

    bool inside;
    int host_errno;
    sim_position host;    /* where the host's stack was left */
    size_t ocalloc_bytes; /* taken below that */
    sim_position trusted; /* in an ocall, where the enclave's stack was left */
    long ocall_index;
    uint64_t ocall_number, outer_ocall_number; /* see sim_enter_tcs */
    jmp_buf way_out;
} ecall;

static _Thread_local ecall *innermost;

static ecall *running(void)
{
    return innermost && innermost->inside ? innermost : NULL;
}

/* With the lock held. */
static sgx_status_t fate_of(const sim_enclave *enclave)
{
    return enclave->destroyed ? SGX_ERROR_ENCLAVE_LOST : SIM_LOAD(enclave->link.fate);
}

static const ecall *call_into(const sim_enclave *enclave, const ecall *call)
{
    while (call && call->enclave != enclave)
        call = call->outer;
    return call;
}

/* With the lock held: makes the SDK's checks, in its order, and finds the call a stack. */
static sgx_status_t admit(ecall *call, const void *ocall_table, bool *fresh_tcs)
{
    sim_enclave *enclave = call->enclave;
    const ecall *parent = call_into(enclave, call->outer);
    if (SIM_LOAD(enclave->link.fate) == SGX_ERROR_ENCLAVE_LOST)
        return SGX_ERROR_ENCLAVE_LOST;
    if (running()) /* a signal handler that interrupted an enclave */
        return SGX_ERROR_ECALL_NOT_ALLOWED;
    call->tcs = sim_take_tcs(enclave, fresh_tcs);
    if (!call->tcs)
        return SGX_ERROR_OUT_OF_TCS;
    if (!enclave->ocall_table)
        enclave->ocall_table = ocall_table;
    call->ocalls = enclave->ocall_table;
    sim_range stack = call->tcs->stack;
    call->trusted = (sim_position){stack, parent ? parent->trusted.top : stack.start + stack.size};
    sgx_status_t fate = fate_of(enclave);
    if (fate)
        return fate;
    call->outer_ocall_number = parent ? parent->ocall_number : 0;
    sgx_status_t refusal =
        enclave->link.admit(call->index, parent ? parent->ocall_index : SIM_ROOT_CALL);
    return refusal ? refusal : sim_enter_tcs(call->tcs, call->outer_ocall_number);
}

/* With the lock held. */
static void give_tcs_back(const ecall *call)
{
    if (call->tcs && call->enclave->config.unbound && !call_into(call->enclave, call->outer))
        call->tcs->owner = NULL;
}

static void run_in_enclave(void *argument)
{
    ecall *call = argument;
    errno = call->tcs->saved_errno;
    call->status = call->enclave->link.run(call->index, call->ms);
    call->tcs->saved_errno = errno;
}

/* Apart from sgx_ecall, so that `call` is no local of the function that calls setjmp. */
__attribute__((noinline)) static void enter(ecall *call)
{
    sim_delay();
    call->inside = true;
    innermost = call;
    if (_setjmp(call->way_out) == 0)
        sim_call_at(call->trusted, &call->host, run_in_enclave, call);
    innermost = call->outer;
    sim_delay();
}

static sgx_status_t make_ecall(sgx_enclave_id_t eid, int index, const void *ocall_table, void *ms)
{
    if (index < 0)
        return SGX_ERROR_INVALID_FUNCTION;
    ecall call = {.outer = innermost, .index = (unsigned)index, .ms = ms, .host_errno = errno};
    bool fresh_tcs = false;

    pthread_mutex_lock(&sim_lock);
    sim_enclave *enclave = call.enclave = sim_find_in_turn(eid);
    sgx_status_t refusal =
        enclave ? admit(&call, ocall_table, &fresh_tcs) : SGX_ERROR_INVALID_ENCLAVE_ID;
    if (refusal) {
        give_tcs_back(&call);
        pthread_mutex_unlock(&sim_lock);
        return refusal;
    }
    enclave->references++;
    enclave->inside++;
    enclave->ecalls++;
    pthread_mutex_unlock(&sim_lock);

    if (fresh_tcs) {
        call.tcs->saved_errno = 0;
        sim_reset_thread_locals(enclave);
    }
    enter(&call);

    pthread_mutex_lock(&sim_lock);
    if (SIM_LOAD(enclave->link.fate) == SGX_ERROR_ENCLAVE_LOST)
        call.status = SGX_ERROR_ENCLAVE_LOST;
    if (call.inside) {
        sim_leave_tcs(call.tcs, call.outer_ocall_number);
        sim_step_out(enclave);
    }
    give_tcs_back(&call);
    sim_release(enclave);
    pthread_mutex_unlock(&sim_lock);
    errno = call.host_errno;
    return call.status;
}

sgx_status_t sgx_ecall(sgx_enclave_id_t eid, int index, const void *ocall_table, void *ms)
{
    return make_ecall(eid, index, ocall_table, ms);
}

/* Does not call sgx_ecall, which a tracer may have replaced. */
sgx_status_t sgx_ecall_switchless(sgx_enclave_id_t eid, int index, const void *ocall_table,
                                  void *ms)
{
    return make_ecall(eid, index, ocall_table, ms);
}

static void call_on_host_stack(ecall *call, void (*function)(void *))
{
    sim_position below = {call->host.stack, call->host.top - call->ocalloc_bytes};
    sim_call_at(below, &call->trusted, function, call);
}

/* On the host's stack: gives up the ecall, and never touches the enclave's memory again. */
__attribute__((noreturn)) static void abandon(void *argument)
{
    ecall *call = argument;
    _longjmp(call->way_out, 1);
}

static void run_on_host(void *argument)
{
    ecall *call = argument;
    sim_enclave *enclave = call->enclave;
    call->tcs->saved_errno = errno;
    call->inside = false;
    call->ocall_number = sim_number_ocall(call->tcs);
    sim_leave_tcs(call->tcs, call->ocall_number);
    pthread_mutex_lock(&sim_lock);
    enclave->ocalls++;
    sim_step_out(enclave);
    pthread_mutex_unlock(&sim_lock);
    sim_delay();

    if (SIM_LOAD(enclave->link.fate) != SGX_ERROR_ENCLAVE_LOST) {
        errno = call->host_errno;
        call->status = call->ocalls->bridges[call->ocall_index](call->ms);
        call->host_errno = errno;
    }

    sim_delay();
    pthread_mutex_lock(&sim_lock);
    sgx_status_t fate = fate_of(enclave);
    /* After a fork within the ocall, only the first process to return finds it waiting. */
    sgx_status_t refusal = sim_enter_tcs(call->tcs, call->ocall_number);
    if (fate && !refusal)
        sim_leave_tcs(call->tcs, call->outer_ocall_number);
    if (!fate)
        fate = refusal;
    if (!fate)
        enclave->inside++;
    pthread_mutex_unlock(&sim_lock);
    if (fate) {
        call->status = fate;
        abandon(call);
    }
    call->inside = true;
    errno = call->tcs->saved_errno;
}

static sgx_status_t ocall(unsigned index, void *ms)
{
    ecall *call = running();
    if (!call)
        return SGX_ERROR_OCALL_NOT_ALLOWED;
    if (!call->ocalls || index >= call->ocalls->count)
        return SGX_ERROR_INVALID_FUNCTION;
    call->ocall_index = index;
    call->ms = ms;
    call_on_host_stack(call, run_on_host);
    return call->status;
}

/* As on the SDK, more than the host's stack holds ends at its guard page. */
__attribute__((no_sanitize_address)) static void *ocalloc(size_t size)
{
    ecall *call = running();
    if (!call || size > PTRDIFF_MAX / 2)
        return NULL;
    size = (size + 15) / 16 * 16;
    char *top = call->host.top - call->ocalloc_bytes;
    for (size_t depth = SIM_PAGE; depth <= size; depth += SIM_PAGE)
        *(volatile char *)(top - depth) = 0;
    call->ocalloc_bytes += size;
    return top - size;
}

static void ocfree(void)
{
    ecall *call = running();
    if (call)
        call->ocalloc_bytes = 0;
}

static uintptr_t self(void)
{
    const ecall *call = running();
    return call ? (uintptr_t)call->tcs : 0;
}

__attribute__((noreturn)) static void throw_out(const char *why)
{
    ecall *call = running();
    if (why)
        fprintf(stderr, "bundlegen simulator: the enclave crashed: %s\n", why);
    if (call) {
        call->status = SIM_LOAD(call->enclave->link.fate);
        call_on_host_stack(call, abandon);
    }
    abort(); /* in a constructor or destructor there is no ecall to end */
}

const sim_exits sim_thread_exits = {ocall, ocalloc, ocfree, self, throw_out};
