#include "ocalls.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "events.h"
#include "sgx_error.h"

#define STUBS 8192
#define STUB_SIZE 16
#define TEXT(x) #x
#define NUMBER(x) TEXT(x)

typedef sgx_status_t bridge(void *frame);

typedef struct {
    size_t count;
    bridge *bridges[];
} sdk_table;

typedef struct trace_ocalls {
    const sdk_table *original;
    sdk_table *replacement;
    size_t first_stub;
    trace_entry *latest; /* the enclave to blame on a thread that the SDK started */
    struct trace_ocalls *next;
} trace_ocalls;

static struct {
    bridge *bridge;
    trace_ocalls *table;
} targets[STUBS];
static size_t stubs_used;
static trace_ocalls *tables;

/* Stub n passes n on as a second argument. Being assembled, they need no writable code. */
extern const char trace_stubs[] __attribute__((visibility("hidden")));
/* clang-format off */
__asm__(".pushsection .text\n"
        ".balign " NUMBER(STUB_SIZE) "\n"
        "trace_stubs:\n"
        ".set .Lstub, 0\n"
        ".rept " NUMBER(STUBS) "\n"
        "    endbr64\n"
        "    movl $.Lstub, %esi\n"
        "    jmp trace_run_ocall\n"
        "    .balign " NUMBER(STUB_SIZE) "\n"
        "    .set .Lstub, .Lstub + 1\n"
        ".endr\n"
        ".popsection");
/* clang-format on */

__attribute__((used)) static sgx_status_t trace_run_ocall(void *frame, uint32_t stub)
{
    const trace_ocalls *table = targets[stub].table;
    trace_entry *enclave = trace_current_enclave();
    trace_begin(enclave ? enclave : TRACE_LOAD(table->latest), TRACE_OCALL,
                stub - table->first_stub, frame, TRACE_CALLER);
    sgx_status_t status = targets[stub].bridge(frame);
    trace_end(TRACE_ORDINARY, 1, status);
    return status;
}

/* An unloaded library's table may have given its address to another. */
static bool stands_for(const trace_ocalls *table, const sdk_table *original)
{
    bool is_same = table->original == original && table->replacement->count == original->count;
    for (size_t i = 0; is_same && i < original->count; i++)
        is_same = targets[table->first_stub + i].bridge == original->bridges[i];
    return is_same;
}

/* With the lock held. */
static trace_ocalls *replace(const sdk_table *original)
{
    for (trace_ocalls *table = tables; table; table = table->next)
        if (stands_for(table, original))
            return table;
    size_t count = original->count;
    if (count > STUBS - stubs_used)
        return NULL;
    trace_ocalls *table = calloc(1, sizeof *table + sizeof(sdk_table) + count * sizeof(bridge *));
    if (!table)
        return NULL;
    *table = (trace_ocalls){original, (sdk_table *)(table + 1), stubs_used, NULL, tables};
    table->replacement->count = count;
    for (size_t i = 0; i < count; i++, stubs_used++) {
        targets[stubs_used].bridge = original->bridges[i];
        targets[stubs_used].table = table;
        table->replacement->bridges[i] = (bridge *)(uintptr_t)&trace_stubs[stubs_used * STUB_SIZE];
    }
    tables = table;
    return table;
}

/* Where the collector finds the table in its file, and so the names of the bridges. */
static void describe(const trace_entry *enclave, const sdk_table *original)
{
    char path[PATH_MAX];
    Dl_info symbol;
    struct link_map *module = NULL;
    bool is_found = dladdr1(original, &symbol, (void **)&module, RTLD_DL_LINKMAP) && module &&
                    realpath(*module->l_name ? module->l_name : "/proc/self/exe", path);
    trace_note("ocalls %u %zu %lu %s", enclave->number, original->count,
               is_found ? (uintptr_t)original - module->l_addr : 0, is_found ? path : "");
}

__attribute__((cold, noinline)) static trace_ocalls *attach(trace_entry *enclave,
                                                            const sdk_table *original)
{
    static trace_ocalls untraced;
    int saved_errno = errno;
    describe(enclave, original); /* takes the loader's lock, so not under ours */
    TRACE_STORE(enclave->ocall_count, (uint32_t)original->count);
    trace_lock();
    trace_ocalls *table = replace(original);
    if (table) {
        TRACE_STORE(table->latest, enclave);
    } else {
        trace_note("untraced %u 0 0 ", enclave->number);
        table = &untraced;
    }
    TRACE_STORE(enclave->ocalls, table);
    trace_unlock();
    errno = saved_errno;
    return table;
}

const void *trace_ocall_table(trace_entry *enclave, const void *original)
{
    if (!enclave || !original)
        return original;
    const trace_ocalls *table = TRACE_LOAD(enclave->ocalls);
    if (!table)
        table = attach(enclave, original);
    /* The SDK keeps an enclave's first table, so a second one is never used. */
    return table->original == original ? table->replacement : original;
}
