#include "host/verify.h"

#include <stdlib.h>
#include <string.h>

#include "transport/channel.h"

/* A function's state has a bit for each bundlegen_fact that is logged, and these. */
enum {
    BUNDLEGEN_VERIFY_ON_WORKER = 0x40,
    BUNDLEGEN_VERIFY_WITH_HITS = 0x80,
    BUNDLEGEN_VERIFY_ONE_CALL = 0x100 /* the bits from here on count calls */
};

/* The program may change its environment later. */
static const char *bundlegen_verify_copy_variable(const char *name)
{
    const char *value = getenv(name);
    char *copy = value && *value ? malloc(strlen(value) + 1) : NULL;
    return copy ? memcpy(copy, value, strlen(value) + 1) : "";
}

BUNDLEGEN_INTERNAL void bundlegen_verify_configure(void)
{
    const char *log = bundlegen_verify_copy_variable("BUNDLEGEN_VERIFY_LOG");
    if (!*log)
        return; /* NOLINT(clang-analyzer-unix.Malloc): an empty text is no copy */
    bundlegen_process.verify = (bundlegen_verify_settings){
        .is_on = 1,
        .is_mixed = getenv("BUNDLEGEN_VERIFY_MIXED") != NULL,
        .is_delayed = getenv("BUNDLEGEN_VERIFY_DELAYED") != NULL,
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

static uint64_t bundlegen_verify_first_state(const char *name)
{
    const bundlegen_verify_settings *settings = &bundlegen_process.verify;
    int state = bundlegen_verify_is_listed(settings->workers, name) * BUNDLEGEN_VERIFY_ON_WORKER |
                bundlegen_verify_is_listed(settings->hits, name) * BUNDLEGEN_VERIFY_WITH_HITS;
    return (uint64_t)state;
}

static uint64_t bundlegen_verify_introduce(const char *kind, const bundlegen_function *function)
{
    const char *words[] = {kind,
                           function->name,
                           function->flags & BUNDLEGEN_DIRECT ? " direct" : "",
                           function->flags & BUNDLEGEN_BUNDLE ? " bundle" : "",
                           function->cache.capacity ? " memoize" : "",
                           function->flags & BUNDLEGEN_DEFERRED ? " defer" : "",
                           function->flags & BUNDLEGEN_LAZY ? " lazy" : ""};
    bundlegen_system_log(bundlegen_process.verify.log, words, sizeof words / sizeof *words);
    return bundlegen_verify_first_state(function->name);
}

BUNDLEGEN_INTERNAL uint64_t *bundlegen_verify_start(const bundlegen_interface *interface)
{
    uint64_t *states =
        calloc(1 + interface->ecalls.count + interface->ocalls.count, sizeof *states);
    if (!states)
        return NULL;
    uint64_t *next = states;
    *next++ = bundlegen_verify_first_state(BUNDLEGEN_VERIFY_GRAPHS);
    for (size_t i = 0; i < interface->ecalls.count; i++)
        *next++ = bundlegen_verify_introduce("ecall ", interface->ecalls.rows[i]);
    for (size_t i = 0; i < interface->ocalls.count; i++)
        *next++ = bundlegen_verify_introduce("ocall ", interface->ocalls.rows[i]);
    return states;
}

static uint64_t *bundlegen_verify_state(const bundlegen_pool *pool,
                                        const bundlegen_function *function)
{
    const bundlegen_session *session = pool->session;
    size_t before = pool == &session->ocalls ? session->interface->ecalls.count : 0;
    return &session->verify_states[function ? 1 + before + function->id : 0];
}

/* By these lines, `bundlegen verify` tells a slow run from one that hangs. */
static void bundlegen_verify_count_call(void)
{
    static uint64_t calls;
    const char *words[] = {"progress"};
    if (__atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED) % 128 == 0)
        bundlegen_system_log(bundlegen_process.verify.log, words, 1);
}

BUNDLEGEN_INTERNAL void bundlegen_verify_log(const bundlegen_pool *pool,
                                             const bundlegen_function *function,
                                             bundlegen_fact fact)
{
    static const char *const names[] = {"reached ", "worker ", "hit ", "stale "};
    uint64_t *state = bundlegen_verify_state(pool, function);
    uint64_t bit = (uint64_t)1 << fact;
    if (fact == BUNDLEGEN_FACT_REACHED)
        bundlegen_verify_count_call();
    if (BUNDLEGEN_LOAD(*state) & bit || __atomic_fetch_or(state, bit, __ATOMIC_RELAXED) & bit)
        return;
    const char *words[] = {names[fact], function ? function->name : BUNDLEGEN_VERIFY_GRAPHS};
    bundlegen_system_log(bundlegen_process.verify.log, words, sizeof words / sizeof *words);
}

/* Early calls wait longest, so that a few calls show on a coarse clock and many still end soon. */
static void bundlegen_verify_delay(uint64_t earlier_calls)
{
    uint64_t end = bundlegen_system_now() + 5 * BUNDLEGEN_MICROSECOND;
    if (earlier_calls < 1000 || earlier_calls % 1000 == 0)
        bundlegen_system_sleep(20 * BUNDLEGEN_MILLISECOND / (earlier_calls + 1));
    while (bundlegen_system_now() < end)
        bundlegen_port_pause();
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_verify_wants_worker(const bundlegen_pool *pool,
                                                                const bundlegen_function *function)
{
    uint64_t *state = bundlegen_verify_state(pool, function);
    if (!(BUNDLEGEN_LOAD(*state) & BUNDLEGEN_VERIFY_ON_WORKER))
        return 0;
    /* Each function counts its own, so that its calls go the same way whatever else is listed. */
    uint64_t earlier_calls =
        __atomic_fetch_add(state, BUNDLEGEN_VERIFY_ONE_CALL, __ATOMIC_RELAXED) /
        BUNDLEGEN_VERIFY_ONE_CALL;
    if (bundlegen_process.verify.is_delayed) {
        bundlegen_verify_delay(earlier_calls);
        return 0;
    }
    /* Taking turns could keep step with a loop of the program. This has no period, yet repeats. */
    return !bundlegen_process.verify.is_mixed || __builtin_parityll(earlier_calls) == 0;
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_verify_allows_hits(const bundlegen_pool *pool,
                                                               const bundlegen_function *function)
{
    /* One stale entry is proof enough, and each further one would cost a wait. */
    uint64_t state = BUNDLEGEN_LOAD(*bundlegen_verify_state(pool, function));
    return state & BUNDLEGEN_VERIFY_WITH_HITS && !(state & 1 << BUNDLEGEN_FACT_STALE);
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

BUNDLEGEN_INTERNAL void bundlegen_verify_report_stale(const bundlegen_pool *pool,
                                                      const bundlegen_function *function)
{
    bundlegen_verify_note(pool, function, BUNDLEGEN_FACT_STALE);
    bundlegen_system_warn(
        "the cache of `", function->name,
        "` held a stale entry: a function that changes its result lacks `invalidates`");
}

BUNDLEGEN_INTERNAL bundlegen_advice bundlegen_verify_advise(const bundlegen_pool *pool,
                                                            bundlegen_consult_request request)
{
    const bundlegen_function *function = pool->session->interface->ocalls.rows[request.id];
    bundlegen_bool is_on = bundlegen_process.verify.is_on;
    switch (request.question) {
    case BUNDLEGEN_MAY_DEFER:
        return !is_on || bundlegen_verify_wants_worker(pool, function) ? BUNDLEGEN_GO_AHEAD
                                                                       : BUNDLEGEN_DO_WITHOUT;
    case BUNDLEGEN_MAY_HIT:
        if (is_on && !bundlegen_verify_allows_hits(pool, function))
            return BUNDLEGEN_DO_WITHOUT;
        bundlegen_verify_note(pool, function, BUNDLEGEN_FACT_HIT);
        return bundlegen_process.verifies_caches ? BUNDLEGEN_CHECK_IT : BUNDLEGEN_GO_AHEAD;
    case BUNDLEGEN_SEEMS_STALE:
        bundlegen_system_sleep(BUNDLEGEN_INVALIDATION_GRACE);
        return BUNDLEGEN_GO_AHEAD;
    default:
        bundlegen_verify_report_stale(pool, function);
        return BUNDLEGEN_GO_AHEAD;
    }
}
