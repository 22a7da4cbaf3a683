#include "host/verify.h"

#include <stdlib.h>
#include <string.h>

#include "transport/channel.h"

/* A function's state has a bit for each bundlegen_fact that is logged, and these. */
enum { BUNDLEGEN_VERIFY_ON_WORKER = 0x40, BUNDLEGEN_VERIFY_WITH_HITS = 0x80 };

/* The program may change its environment later. */
static const char *bundlegen_verify_copy_variable(const char *name)
{
    const char *value = getenv(name);
    char *copy = value ? malloc(strlen(value) + 1) : NULL;
    return copy ? memcpy(copy, value, strlen(value) + 1) : "";
}

BUNDLEGEN_INTERNAL void bundlegen_verify_configure(void)
{
    const char *log = bundlegen_verify_copy_variable("BUNDLEGEN_VERIFY_LOG");
    if (!*log)
        return;
    bundlegen_process.verify = (bundlegen_verify_settings){
        .is_on = 1,
        .is_mixed = getenv("BUNDLEGEN_VERIFY_MIXED") != NULL,
        .workers = bundlegen_verify_copy_variable("BUNDLEGEN_VERIFY_WORKERS"),
        .hits = bundlegen_verify_copy_variable("BUNDLEGEN_VERIFY_HITS"),
        .log = log,
    };
}

static bundlegen_bool bundlegen_verify_is_listed(const char *list, const char *name)
{
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(name) && memcmp(list, name, length) == 0)
            return 1;
    }
    return 0;
}

static unsigned char bundlegen_verify_first_state(const char *name)
{
    const bundlegen_verify_settings *settings = &bundlegen_process.verify;
    int state = bundlegen_verify_is_listed(settings->workers, name) * BUNDLEGEN_VERIFY_ON_WORKER |
                bundlegen_verify_is_listed(settings->hits, name) * BUNDLEGEN_VERIFY_WITH_HITS;
    return (unsigned char)state;
}

static unsigned char bundlegen_verify_introduce(const char *kind,
                                                const bundlegen_function *function)
{
    const char *words[] = {kind, function->name,
                           function->flags & BUNDLEGEN_DIRECT ? " direct" : "",
                           function->flags & BUNDLEGEN_BUNDLE ? " bundle" : "",
                           function->cache.capacity ? " memoize" : ""};
    bundlegen_system_log(bundlegen_process.verify.log, words, sizeof words / sizeof *words);
    return bundlegen_verify_first_state(function->name);
}

BUNDLEGEN_INTERNAL unsigned char *bundlegen_verify_start(const bundlegen_interface *interface)
{
    unsigned char *states = malloc(1 + interface->ecalls.count + interface->ocalls.count);
    if (!states)
        return NULL;
    unsigned char *next = states;
    *next++ = bundlegen_verify_first_state(BUNDLEGEN_VERIFY_GRAPHS);
    for (size_t i = 0; i < interface->ecalls.count; i++)
        *next++ = bundlegen_verify_introduce("ecall ", interface->ecalls.rows[i]);
    for (size_t i = 0; i < interface->ocalls.count; i++)
        *next++ = bundlegen_verify_introduce("ocall ", interface->ocalls.rows[i]);
    return states;
}

static unsigned char *bundlegen_verify_state(const bundlegen_pool *pool,
                                             const bundlegen_function *function)
{
    const bundlegen_session *session = pool->session;
    size_t before = pool == &session->ocalls ? session->interface->ecalls.count : 0;
    return &session->verify_states[function ? 1 + before + function->id : 0];
}

BUNDLEGEN_INTERNAL void bundlegen_verify_log(const bundlegen_pool *pool,
                                             const bundlegen_function *function,
                                             bundlegen_fact fact)
{
    static const char *const names[] = {"reached ", "worker ", "hit ", "stale "};
    unsigned char *state = bundlegen_verify_state(pool, function);
    unsigned char bit = (unsigned char)(1 << fact);
    if (BUNDLEGEN_LOAD(*state) & bit || __atomic_fetch_or(state, bit, __ATOMIC_RELAXED) & bit)
        return;
    const char *words[] = {names[fact], function ? function->name : BUNDLEGEN_VERIFY_GRAPHS};
    bundlegen_system_log(bundlegen_process.verify.log, words, sizeof words / sizeof *words);
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_verify_wants_worker(const bundlegen_pool *pool,
                                                                const bundlegen_function *function)
{
    static uint64_t calls;
    if (!(BUNDLEGEN_LOAD(*bundlegen_verify_state(pool, function)) & BUNDLEGEN_VERIFY_ON_WORKER))
        return 0;
    if (!bundlegen_process.verify.is_mixed)
        return 1;
    /* Taking turns could keep step with a loop of the program. This has no period, yet repeats. */
    return __builtin_parityll(BUNDLEGEN_ADD(calls, 1)) == 0;
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_verify_allows_hits(const bundlegen_pool *pool,
                                                               const bundlegen_function *function)
{
    return BUNDLEGEN_LOAD(*bundlegen_verify_state(pool, function)) & BUNDLEGEN_VERIFY_WITH_HITS;
}

BUNDLEGEN_INTERNAL void bundlegen_verify_note_stream(bundlegen_pool *pool, size_t channel,
                                                     const bundlegen_function *function)
{
    bundlegen_verify_log(pool, function, BUNDLEGEN_FACT_REACHED);
    if (!bundlegen_verify_wants_worker(pool, function))
        return;
    __atomic_fetch_and(&pool->channels.barred, ~bundlegen_wire_channel_bit(channel),
                       __ATOMIC_RELAXED);
    if (bundlegen_channel_has_worker(pool->channels.shared, channel))
        bundlegen_verify_log(pool, function, BUNDLEGEN_FACT_WORKER);
}
