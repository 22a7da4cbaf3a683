#include "host/cache.h"

#include "host/cache_search.h"
#include "host/connect.h"
#include "host/ecall.h"
#include "host/verify.h"
#include "marshal/cache_record.h"
#include "marshal/caller.h"
#include "marshal/frame.h"

typedef struct {
    bundlegen_outgoing_call call;
    bundlegen_cache_hit hit;
    bundlegen_cache_record record;
    size_t key_words;
} bundlegen_cache_lookup;

/* Gives whether the cache has an entry for the call. */
static bundlegen_bool bundlegen_cache_find(bundlegen_cache_lookup *lookup,
                                           const bundlegen_cache *cache)
{
    const bundlegen_outgoing_call *call = &lookup->call;
    bundlegen_cache_record key;
    if (!bundlegen_cache_record_key(&key, call->function, call->frame, call->buffers))
        return 0;
    size_t words = lookup->key_words = key.count;
    for (size_t i = 0; i < call->function->buffer_count; i++)
        if (call->buffers[i].declared.flags & BUNDLEGEN_OUT)
            words += 1 + bundlegen_size_in_words(call->buffers[i].bytes);
    lookup->record.count = bundlegen_size_min(words, BUNDLEGEN_RECORD_WORDS);
    lookup->hit = bundlegen_cache_search_find(call->function, cache, key.words, key.count,
                                              lookup->record.words, lookup->record.count);
    return lookup->hit.entry != NULL;
}

BUNDLEGEN_INLINE bundlegen_bool
bundlegen_cache_walk_outputs(const bundlegen_cache_lookup *lookup,
                             bundlegen_bool (*visit)(void *output, const void *cached, size_t size))
{
    const bundlegen_outgoing_call *call = &lookup->call;
    return bundlegen_cache_record_walk(&lookup->record, lookup->key_words, call->function,
                                       call->frame, call->buffers, visit);
}

/* Runs a hit again. If the entry was stale, says so, and has the enclave replace it. */
static BUNDLEGEN_COLD sgx_status_t bundlegen_cache_verify_hit(bundlegen_caller *caller,
                                                              const bundlegen_cache_lookup *lookup,
                                                              bundlegen_arena *arena)
{
    const bundlegen_function *function = lookup->call.function;
    void *frame = lookup->call.frame;
    void *arguments = bundlegen_frame_allocate(arena, function);
    if (!arguments)
        return SGX_ERROR_OUT_OF_MEMORY;
    memcpy(arguments, frame, function->frame_size);
    BUNDLEGEN_TRY(bundlegen_ecall_send_frame(caller, BUNDLEGEN_REQUEST_CALL, function, frame));
    if (bundlegen_cache_walk_outputs(lookup, bundlegen_cache_record_equals))
        return SGX_SUCCESS;
    uint64_t deadline = bundlegen_system_now() + BUNDLEGEN_INVALIDATION_GRACE;
    while (bundlegen_system_now() < deadline) {
        if (BUNDLEGEN_LOAD(lookup->hit.entry->version) != lookup->hit.version)
            return SGX_SUCCESS;
        bundlegen_system_sleep(100 * BUNDLEGEN_MICROSECOND);
    }
    BUNDLEGEN_INCREMENT(caller->caches[function->cache.index].stale);
    bundlegen_verify_report_stale(&caller->session->ecalls, function);
    memcpy(frame, arguments, function->frame_size);
    return bundlegen_ecall_send_frame(caller, BUNDLEGEN_REQUEST_CALL_AND_CACHE, function, frame);
}

/* Whether a lazy ecall is waiting that will invalidate entries. A miss takes that call along. */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_cache_awaits_writer(const bundlegen_caller *caller,
                                                              const bundlegen_function *function)
{
#if BUNDLEGEN_HAS_LAZY_ECALLS
    return (caller->lazy.invalidated_caches >> function->cache.index % 64 & 1) != 0;
#else
    (void)caller;
    (void)function;
    return 0;
#endif
}

static sgx_status_t bundlegen_cache_consult(bundlegen_caller *caller,
                                            const bundlegen_function *function, void *frame,
                                            bundlegen_arena *arena)
{
    const bundlegen_trace_hooks *tracer = &bundlegen_process.tracer;
    bundlegen_cache_use *use = &caller->caches[function->cache.index];
    bundlegen_cache_lookup lookup;
    bundlegen_bool is_found =
        !bundlegen_cache_awaits_writer(caller, function) &&
        bundlegen_caller_measure(&lookup.call, function, frame, arena) == SGX_SUCCESS &&
        bundlegen_cache_find(&lookup, use->cache);
    if (is_found)
        bundlegen_verify_note(&caller->session->ecalls, function, BUNDLEGEN_FACT_HIT);
    if (is_found && bundlegen_process.verifies_caches) {
        BUNDLEGEN_INCREMENT(use->hits);
        return bundlegen_cache_verify_hit(caller, &lookup, arena);
    }
    if (!is_found || !bundlegen_cache_walk_outputs(&lookup, bundlegen_cache_record_copy)) {
        BUNDLEGEN_INCREMENT(use->misses);
        return bundlegen_ecall_send_frame(caller, BUNDLEGEN_REQUEST_CALL_AND_CACHE, function,
                                          frame);
    }
    BUNDLEGEN_INCREMENT(use->hits);
    if (tracer->show_frame)
        tracer->show_frame(frame);
    if (tracer->begin) {
        tracer->begin(caller->eid, BUNDLEGEN_TRACE_CALL, function->name);
        tracer->end(BUNDLEGEN_TRACE_CACHE_HIT, 1, SGX_SUCCESS);
    }
    return SGX_SUCCESS;
}

static bundlegen_bool bundlegen_cache_is_usable(const bundlegen_caller *caller,
                                                const bundlegen_function *function)
{
    const bundlegen_session *session = caller->session;
    /* A hit would hide a refusal by allow(), or that the enclave is gone. */
    if (caller->position != BUNDLEGEN_OUTSIDE || BUNDLEGEN_LOAD(session->terminal_status))
        return 0;
    return session->caches && !BUNDLEGEN_LOAD(session->is_detached) &&
           !bundlegen_sharing_is_split(session->eid) &&
           (!bundlegen_process.verify.is_on ||
            bundlegen_verify_allows_hits(&session->ecalls, function));
}

static __attribute__((noinline)) sgx_status_t
bundlegen_cache_call_general(sgx_enclave_id_t eid, const bundlegen_interface *interface,
                             const bundlegen_function *function, void *frame)
{
    bundlegen_caller *caller = NULL;
    sgx_status_t status = bundlegen_connect_get(eid, interface, &caller);
    if (status != SGX_ERROR_OUT_OF_MEMORY)
        BUNDLEGEN_TRY(status);
    if (status != SGX_SUCCESS || !bundlegen_cache_is_usable(caller, function))
        return bundlegen_ecall_send(eid, interface, function, frame);
    bundlegen_arena arena;
    bundlegen_arena_init(&arena);
    status = bundlegen_cache_consult(caller, function, frame, &arena);
    bundlegen_arena_destroy(&arena);
    return status;
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_cache_call(sgx_enclave_id_t eid,
                                                            const bundlegen_interface *interface,
                                                            const bundlegen_function *function,
                                                            void *frame)
{
    if (function->buffer_count || function->frame_size > BUNDLEGEN_PAYLOAD_BYTES)
        return bundlegen_cache_call_general(eid, interface, function, frame);
    /* A small frame is its own key. Only a copy escapes, so that it can stay in registers. */
    bundlegen_word key[BUNDLEGEN_PAYLOAD_WORDS], record[BUNDLEGEN_PAYLOAD_WORDS];
    bundlegen_word copy[BUNDLEGEN_PAYLOAD_WORDS];
    size_t words = function->frame_size / 8;
    BUNDLEGEN_UNROLL(7)
    for (size_t i = 0; i < words; i++)
        key[i] = bundlegen_bytes_get_halves(bundlegen_bytes_at(frame, 8 * i));

    bundlegen_caller *caller = bundlegen_connect_last_used(eid, interface);
    sgx_status_t status;
    if (caller && caller->position == BUNDLEGEN_OUTSIDE &&
        BUNDLEGEN_LOAD(caller->session->may_hit) && !bundlegen_sharing_is_split(eid) &&
        !bundlegen_cache_awaits_writer(caller, function)) {
        bundlegen_cache_use *use = &caller->caches[function->cache.index];
        if (BUNDLEGEN_LIKELY(
                bundlegen_cache_search_find(function, use->cache, key, words, record, words)
                    .entry)) {
            BUNDLEGEN_INCREMENT(use->hits);
            __builtin_memcpy(frame, record, function->result_size);
            return SGX_SUCCESS;
        }
        BUNDLEGEN_INCREMENT(use->misses);
        __builtin_memcpy(copy, key, function->frame_size);
        status =
            bundlegen_ecall_send_frame(caller, BUNDLEGEN_REQUEST_CALL_AND_CACHE, function, copy);
    } else {
        __builtin_memcpy(copy, key, function->frame_size);
        status = bundlegen_cache_call_general(eid, interface, function, copy);
    }
    __builtin_memcpy(frame, copy, function->result_size);
    return status;
}

static BUNDLEGEN_LOCKED bundlegen_cache_counters
bundlegen_cache_sum(const bundlegen_session *session, size_t index)
{
    const bundlegen_cache *cache = session->ended_threads[index].cache;
    bundlegen_cache_counters sum = {.hits = session->ended_threads[index].hits,
                                    .misses = session->ended_threads[index].misses,
                                    .stale = session->ended_threads[index].stale,
                                    .evictions = BUNDLEGEN_LOAD(cache->evictions),
                                    .invalidations = BUNDLEGEN_LOAD(cache->invalidations),
                                    .failed_audits = BUNDLEGEN_LOAD(cache->failed_audits)};
    for (const bundlegen_caller *each = session->callers; each; each = each->next_in_session) {
        sum.hits += BUNDLEGEN_LOAD(each->caches[index].hits);
        sum.misses += BUNDLEGEN_LOAD(each->caches[index].misses);
        sum.stale += BUNDLEGEN_LOAD(each->caches[index].stale);
    }
    return sum;
}

BUNDLEGEN_INTERNAL bundlegen_cache_counters bundlegen_cache_count(
    sgx_enclave_id_t eid, const bundlegen_interface *interface, const bundlegen_function *function)
{
    bundlegen_cache_counters sum = {0};
    bundlegen_lock_take();
    const bundlegen_session *session = bundlegen_session_find(eid);
    if (session && session->caches && session->hash == interface->hash)
        sum = bundlegen_cache_sum(session, function->cache.index);
    bundlegen_lock_drop();
    return sum;
}
