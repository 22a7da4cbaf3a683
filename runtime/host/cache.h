/* Memoized ecalls: a hit reads the cache without a lock, and a miss asks the enclave to fill it. */
#ifndef BUNDLEGEN_HOST_CACHE_H
#define BUNDLEGEN_HOST_CACHE_H

#include "host/system.h"
#include "host/ecall.h"

/* In the checking mode, how long a writer that is under way gets to invalidate. */
#define BUNDLEGEN_VERIFY_GRACE (100 * BUNDLEGEN_MILLISECOND)

typedef struct {
    bundlegen_cache_entry *entry;
    uint64_t version;
} bundlegen_hit;

/* Copies the first `count` words of the record whose first `key_count` words match `key`. */
BUNDLEGEN_INLINE bundlegen_hit bundlegen_search(const bundlegen_function *function,
                                                const bundlegen_cache *cache,
                                                const bundlegen_word *key, size_t key_count,
                                                bundlegen_word *record, size_t count)
{
    uint32_t hash = bundlegen_cache_layout_hash(function, key, function->frame_size / 8);
    for (size_t step = 0; step < BUNDLEGEN_BUCKET_CELLS; step++) {
        uint64_t cell =
            BUNDLEGEN_LOAD(cache->cells[bundlegen_cache_layout_cell(function, hash, step)]);
        uint32_t number = (uint32_t)cell;
        if (!BUNDLEGEN_LIKELY(cell >> 32 == hash && number - 1 < function->cache.capacity)) {
            if (!cell)
                break;
            continue;
        }
        /* Each load acquires, so the version is read again only after all of the record. */
        bundlegen_cache_entry *entry =
            bundlegen_bytes_at(cache, bundlegen_cache_layout_entry_offset(function, number));
        uint64_t version = BUNDLEGEN_ACQUIRE(entry->version);
        uint64_t differs = ~version & 1;
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) {
            record[i] = BUNDLEGEN_ACQUIRE(entry->record[i]);
            if (i < key_count)
                differs |= (record[i] ^ key[i]) & bundlegen_cache_layout_key_bits(function, i);
        }
        if (BUNDLEGEN_LIKELY(!differs && BUNDLEGEN_LOAD(entry->version) == version)) {
            if (function->cache.is_lru && !BUNDLEGEN_LOAD(entry->used))
                BUNDLEGEN_STORE(entry->used, 1);
            return (bundlegen_hit){entry, version};
        }
    }
    return (bundlegen_hit){NULL, 0};
}

/* The words of a record if every [out] buffer were filled, or the limit. */
BUNDLEGEN_INTERNAL size_t bundlegen_record_bound(const bundlegen_outgoing_call *call,
                                                 size_t key_count)
{
    size_t count = key_count;
    for (size_t i = 0; i < call->function->buffer_count; i++)
        if (call->buffers[i].declared.flags & BUNDLEGEN_OUT)
            count += 1 + bundlegen_size_in_words(call->buffers[i].bytes);
    return bundlegen_size_min(count, BUNDLEGEN_RECORD_WORDS);
}

/* Visits the outputs in a record: delivers them, or with `compares` gives whether they are there.
 */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_unfold(const bundlegen_outgoing_call *call,
                                                   const bundlegen_cache_record *record, size_t at,
                                                   bundlegen_bool compares)
{
    for (size_t i = 0; i < call->function->buffer_count; i++) {
        const bundlegen_buffer *buffer = &call->buffers[i];
        if (!(buffer->declared.flags & BUNDLEGEN_OUT))
            continue;
        if (at == record->count)
            return 0;
        size_t filled = record->words[at++];
        if (filled > buffer->bytes || filled > 8 * (record->count - at))
            return 0;
        if (!compares)
            bundlegen_bytes_move(buffer->origin, &record->words[at], filled);
        else if (filled && memcmp(buffer->origin, &record->words[at], filled) != 0)
            return 0;
        at += bundlegen_size_in_words(filled);
    }
    if (!compares)
        bundlegen_bytes_move(call->frame, record->words, call->function->result_size);
    return memcmp(call->frame, record->words, call->function->result_size) == 0;
}

/* Runs a hit again. If the entry was stale, says so, and has the enclave replace it. */
BUNDLEGEN_INTERNAL BUNDLEGEN_COLD sgx_status_t bundlegen_verify_hit(
    bundlegen_caller *caller, const bundlegen_outgoing_call *call, bundlegen_arena *arena,
    bundlegen_hit hit, const bundlegen_cache_record *record, size_t key_count)
{
    const bundlegen_function *function = call->function;
    void *arguments = bundlegen_frame_allocate(arena, function);
    if (!arguments)
        return SGX_ERROR_OUT_OF_MEMORY;
    memcpy(arguments, call->frame, function->frame_size);
    BUNDLEGEN_TRY(bundlegen_send_frame(caller, BUNDLEGEN_REQUEST_CALL, function, call->frame));
    if (bundlegen_unfold(call, record, key_count, 1))
        return SGX_SUCCESS;
    for (uint64_t since = bundlegen_now(); bundlegen_now() - since < BUNDLEGEN_VERIFY_GRACE;) {
        if (BUNDLEGEN_LOAD(hit.entry->version) != hit.version)
            return SGX_SUCCESS;
        bundlegen_sleep(100 * BUNDLEGEN_MICROSECOND);
    }
    BUNDLEGEN_INCREMENT(caller->caches[function->cache.index].stale);
    bundlegen_warn("the cache of `", function->name,
                   "` held a stale entry: a function that changes its result lacks `invalidates`");
    return bundlegen_send_frame(caller, BUNDLEGEN_REQUEST_CALL_AND_CACHE, function,
                                memcpy(call->frame, arguments, function->frame_size));
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_consult(bundlegen_caller *caller,
                                                  const bundlegen_function *function, void *frame,
                                                  bundlegen_arena *arena)
{
    const bundlegen_trace_hooks *tracer = &bundlegen_process.tracer;
    bundlegen_cache_use *use = &caller->caches[function->cache.index];
    bundlegen_cache_record key, record;
    bundlegen_outgoing_call call;
    bundlegen_hit hit = {NULL, 0};
    if (bundlegen_caller_measure(&call, function, frame, arena) == SGX_SUCCESS &&
        bundlegen_cache_record_key(&key, function, frame, call.buffers)) {
        record.count = bundlegen_record_bound(&call, key.count);
        hit = bundlegen_search(function, use->cache, key.words, key.count, record.words,
                               record.count);
    }
    if (hit.entry && bundlegen_process.verifies_caches) {
        BUNDLEGEN_INCREMENT(use->hits);
        return bundlegen_verify_hit(caller, &call, arena, hit, &record, key.count);
    }
    if (!hit.entry || !bundlegen_unfold(&call, &record, key.count, 0)) {
        BUNDLEGEN_INCREMENT(use->misses);
        return bundlegen_send_frame(caller, BUNDLEGEN_REQUEST_CALL_AND_CACHE, function, frame);
    }
    BUNDLEGEN_INCREMENT(use->hits);
    if (tracer->begin) {
        tracer->begin(caller->eid, BUNDLEGEN_TRACE_CALL, function->name);
        tracer->end(BUNDLEGEN_TRACE_CACHE_HIT, 1, SGX_SUCCESS);
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL __attribute__((noinline)) sgx_status_t
bundlegen_look_up(sgx_enclave_id_t eid, const bundlegen_interface *interface,
                  const bundlegen_function *function, void *frame)
{
    bundlegen_caller *caller = NULL;
    BUNDLEGEN_TRY(bundlegen_caller_for(eid, interface, &caller));
    if (bundlegen_visit_to(caller->session) || BUNDLEGEN_LOAD(caller->session->fate))
        return bundlegen_send_frame(caller, BUNDLEGEN_REQUEST_CALL, function, frame);
    bundlegen_arena arena;
    bundlegen_arena_init(&arena);
    sgx_status_t status = bundlegen_consult(caller, function, frame, &arena);
    bundlegen_arena_destroy(&arena);
    return status;
}

/* Inlined into each stub, where the function's sizes are constants. A small frame is its own key.
 */
BUNDLEGEN_INLINE sgx_status_t bundlegen_cache_call(sgx_enclave_id_t eid,
                                                   const bundlegen_interface *interface,
                                                   const bundlegen_function *function, void *frame)
{
    if (function->buffer_count || function->frame_size > BUNDLEGEN_PAYLOAD_BYTES)
        return bundlegen_look_up(eid, interface, function, frame);
    /* Only a copy escapes, so that the frame can stay in registers. */
    bundlegen_word key[BUNDLEGEN_PAYLOAD_WORDS], record[BUNDLEGEN_PAYLOAD_WORDS];
    bundlegen_word copy[BUNDLEGEN_PAYLOAD_WORDS];
    bundlegen_caller *caller = bundlegen_self.callers;
    size_t count = function->frame_size / 8;
    sgx_status_t status;
#pragma GCC unroll 7
    for (size_t i = 0; i < count; i++)
        key[i] = bundlegen_bytes_get_halves(bundlegen_bytes_at(frame, 8 * i));
    if (bundlegen_is_handle(caller, eid, interface) && !bundlegen_self.visit &&
        BUNDLEGEN_LOAD(caller->session->may_hit)) {
        bundlegen_cache_use *use = &caller->caches[function->cache.index];
        if (BUNDLEGEN_LIKELY(
                bundlegen_search(function, use->cache, key, count, record, count).entry)) {
            BUNDLEGEN_INCREMENT(use->hits);
            __builtin_memcpy(frame, record, function->result_size);
            return SGX_SUCCESS;
        }
        BUNDLEGEN_INCREMENT(use->misses);
        status = bundlegen_send_frame(caller, BUNDLEGEN_REQUEST_CALL_AND_CACHE, function,
                                      __builtin_memcpy(copy, key, function->frame_size));
    } else {
        status = bundlegen_look_up(eid, interface, function,
                                   __builtin_memcpy(copy, key, function->frame_size));
    }
    __builtin_memcpy(frame, copy, function->result_size);
    return status;
}

BUNDLEGEN_INTERNAL bundlegen_cache_counters bundlegen_cache_count(
    sgx_enclave_id_t eid, const bundlegen_interface *interface, const bundlegen_function *function)
{
    bundlegen_cache_counters sum = {0, 0, 0, 0, 0, 0};
    size_t index = function->cache.index;
    bundlegen_lock_all();
    const bundlegen_session *session = bundlegen_find_session(eid);
    if (session && session->interface->hash == interface->hash) {
        const bundlegen_cache *cache =
            bundlegen_bytes_at(session->caches, bundlegen_cache_layout_offset(interface, index));
        const bundlegen_cache_use *departed = &session->departed[index];
        sum = (bundlegen_cache_counters){departed->hits,
                                         departed->misses,
                                         BUNDLEGEN_LOAD(cache->evictions),
                                         BUNDLEGEN_LOAD(cache->invalidations),
                                         BUNDLEGEN_LOAD(cache->failed_audits),
                                         departed->stale};
        for (const bundlegen_caller *caller = session->callers; caller;
             caller = caller->next_of_session) {
            sum.hits += BUNDLEGEN_LOAD(caller->caches[index].hits);
            sum.misses += BUNDLEGEN_LOAD(caller->caches[index].misses);
            sum.stale += BUNDLEGEN_LOAD(caller->caches[index].stale);
        }
    }
    bundlegen_unlock_all();
    return sum;
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_request_audit(sgx_enclave_id_t eid)
{
    sgx_status_t status = bundlegen_turn_to(eid, NULL);
    if (status == SGX_ERROR_INVALID_STATE || (!status && !bundlegen_self.callers->session->caches))
        return SGX_SUCCESS; /* there is no cache, or none yet */
    BUNDLEGEN_TRY(status);
    bundlegen_slot slot = {bundlegen_wire_header(0, BUNDLEGEN_REQUEST_AUDIT, 0), {{0}}};
    return bundlegen_dispatch(bundlegen_self.callers->session, &slot);
}

#endif
