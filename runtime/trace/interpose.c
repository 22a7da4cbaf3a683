/* The SDK's functions that the preloaded tracer stands in for, and the hooks of our runtime. */
#include "events.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "abi/trace_hooks.h"
#include "ocalls.h"
#include "working_set.h"

__attribute__((cold, noinline)) static void *look_up(const char *name)
{
    /* RTLD_NEXT does not see a library that came with a plug-in. */
    static const char *const libraries[] = {"libsgx_urts.so.2", "libsgx_urts.so",
                                            "libsgx_urts_sim.so", "libbundlegen_sim.so"};
    int saved_errno = errno;
    void *function = dlsym(RTLD_NEXT, name);
    for (size_t i = 0; !function && i < sizeof libraries / sizeof *libraries; i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
        function = library ? dlsym(library, name) : NULL;
    }
    if (!function) {
        fprintf(stderr, "bundlegen trace: no loaded library has %s\n", name);
        abort();
    }
    errno = saved_errno;
    return function;
}

static inline void *remembered(void **place, const char *name)
{
    if (!TRACE_LOAD(*place))
        TRACE_STORE(*place, look_up(name));
    return TRACE_LOAD(*place);
}

/* The SDK's own function of this name. */
#define REAL(name)                                                                                 \
    __extension__({                                                                                \
        static void *real;                                                                         \
        (__typeof__(name) *)remembered(&real, #name);                                              \
    })

static void hide(sgx_enclave_id_t eid, int first_ecall, int first_ocall)
{
    trace_entry *enclave = trace_enclave(eid);
    if (!enclave)
        return;
    enclave->first_hidden[TRACE_ECALL] = (uint32_t)first_ecall;
    enclave->first_hidden[TRACE_OCALL] = (uint32_t)first_ocall;
    trace_note("hide %u %d %d ", enclave->number, first_ecall, first_ocall);
}

static void begin_marked(sgx_enclave_id_t eid, bundlegen_trace_kind kind, const char *name)
{
    trace_begin(trace_enclave(eid), TRACE_NAMED + kind, (uintptr_t)name, NULL, TRACE_CALLER);
}

static void end_marked(bundlegen_trace_path path, uint64_t calls, sgx_status_t status)
{
    trace_end(TRACE_MARKED + path, calls, status);
}

static void explain(bundlegen_trace_reason reason)
{
    trace_explain(reason);
}

static void show_transition(sgx_enclave_id_t eid, uint64_t ns)
{
    const trace_entry *enclave = trace_enclave(eid);
    if (enclave)
        trace_note("transition %u %llu 0 ", enclave->number, (unsigned long long)ns);
}

/* Inlined, so that the first frame of a stack is the caller of the SDK's function. */
__attribute__((always_inline)) static inline sgx_status_t run_ecall(__typeof__(sgx_ecall) *enter,
                                                                    trace_path path,
                                                                    sgx_enclave_id_t eid, int index,
                                                                    const void *ocalls, void *ms)
{
    if (index < 0 || !trace_is_on()) /* the SDK's own commands are negative */
        return enter(eid, index, ocalls, ms);
    trace_entry *enclave = trace_enclave(eid);
    ocalls = trace_ocall_table(enclave, ocalls);
    trace_begin(enclave, TRACE_ECALL, (uintptr_t)index, ms, TRACE_CALLER);
    sgx_status_t status = enter(eid, index, ocalls, ms);
    trace_end(path, 1, status);
    return status;
}

TRACE_EXPORT sgx_status_t sgx_ecall(sgx_enclave_id_t eid, int index, const void *ocall_table,
                                    void *ms)
{
    if (index == BUNDLEGEN_TRACE_PROBE && trace_is_on()) {
        const bundlegen_trace_hooks hooks = {hide,    begin_marked,   end_marked, trace_show_frame,
                                             explain, show_transition};
        memcpy(ms, &hooks,
               eid < sizeof hooks ? offsetof(bundlegen_trace_hooks, show_frame) : sizeof hooks);
        return SGX_SUCCESS;
    }
    return run_ecall(REAL(sgx_ecall), TRACE_ORDINARY, eid, index, ocall_table, ms);
}

TRACE_EXPORT sgx_status_t sgx_ecall_switchless(sgx_enclave_id_t eid, int index,
                                               const void *ocall_table, void *ms)
{
    return run_ecall(REAL(sgx_ecall_switchless), TRACE_INTEL_SWITCHLESS, eid, index, ocall_table,
                     ms);
}

static void creating(void)
{
    if (trace_is_on())
        trace_working_set_creating();
}

/* The enclave's file has the names of its ecalls. */
static sgx_status_t created(sgx_status_t status, const char *file, const sgx_enclave_id_t *eid)
{
    char path[PATH_MAX];
    int saved_errno = errno;
    trace_entry *enclave = !status && trace_is_on() ? trace_enclave(*eid) : NULL;
    /* One of the two functions below may call the other. */
    bool is_new = enclave && !enclave->file_name && realpath(file, path);
    if (is_new) {
        trace_note("image %u 0 0 %s", enclave->number, path);
        TRACE_STORE(enclave->file_name, strdup(strrchr(path, '/') + 1));
    }
    trace_working_set_created(is_new ? *eid : 0, is_new ? path : NULL);
    errno = saved_errno;
    return status;
}

TRACE_EXPORT sgx_status_t sgx_create_enclave(const char *file, int debug, void *token, int *updated,
                                             sgx_enclave_id_t *eid, void *attributes)
{
    creating();
    return created(REAL(sgx_create_enclave)(file, debug, token, updated, eid, attributes), file,
                   eid);
}

TRACE_EXPORT sgx_status_t sgx_create_enclave_ex(const char *file, int debug, void *token,
                                                int *updated, sgx_enclave_id_t *eid,
                                                void *attributes, uint32_t features,
                                                const void **settings)
{
    creating();
    sgx_status_t status = REAL(sgx_create_enclave_ex)(file, debug, token, updated, eid, attributes,
                                                      features, settings);
    return created(status, file, eid);
}

TRACE_EXPORT sgx_status_t sgx_destroy_enclave(sgx_enclave_id_t eid)
{
    trace_working_set_destroying(eid);
    return REAL(sgx_destroy_enclave)(eid);
}

/* An enclave of our simulator calls this while it is loaded, to learn where its memory is. */
sim_link *bundlegen_sim_attach(void)
{
    sim_link *link = REAL(bundlegen_sim_attach)();
    trace_working_set_simulated(link);
    return link;
}

static void synchronise(trace_path what, const void *token)
{
    if (trace_is_on())
        trace_synchronise(what, token);
}

TRACE_EXPORT int sgx_thread_wait_untrusted_event_ocall(const void *self)
{
    synchronise(TRACE_SLEEP, self);
    return REAL(sgx_thread_wait_untrusted_event_ocall)(self);
}

TRACE_EXPORT int sgx_thread_set_untrusted_event_ocall(const void *waiter)
{
    synchronise(TRACE_WAKE, waiter);
    return REAL(sgx_thread_set_untrusted_event_ocall)(waiter);
}

/* The SDK may build these two on the two above. The collector drops what is recorded twice. */
TRACE_EXPORT int sgx_thread_setwait_untrusted_events_ocall(const void *waiter, const void *self)
{
    synchronise(TRACE_WAKE, waiter);
    synchronise(TRACE_SLEEP, self);
    return REAL(sgx_thread_setwait_untrusted_events_ocall)(waiter, self);
}

TRACE_EXPORT int sgx_thread_set_multiple_untrusted_events_ocall(const void **waiters, size_t total)
{
    for (size_t i = 0; waiters && i < total; i++)
        synchronise(TRACE_WAKE, waiters[i]);
    return REAL(sgx_thread_set_multiple_untrusted_events_ocall)(waiters, total);
}
