#include "enclave/ocall_cache.h"

#include "base/atomic.h"
#include "enclave/host_regions.h"
#include "enclave/message.h"
#include "enclave/ocall.h"
#include "marshal/cache_pattern.h"
#include "marshal/frame.h"
#include "port/enclave_sgx.h"
#include "transport/channel.h"

/* The most entries in a row that LRU gives a second chance. */
#define BUNDLEGEN_OCALL_CACHE_CHANCES 64

BUNDLEGEN_INLINE bundlegen_ocall_cache_entry *
bundlegen_ocall_cache_at(const bundlegen_function *function, uint32_t number)
{
    size_t words = BUNDLEGEN_OCALL_CACHE_ENTRY_WORDS(function->frame_size, function->buffer_count);
    return bundlegen_bytes_at(function->cache.entries, 8 * words * (number - 1));
}

BUNDLEGEN_INLINE uint32_t *bundlegen_ocall_cache_bucket(const bundlegen_function *function,
                                                        uint32_t hash)
{
    uint32_t index = (uint32_t)((uint64_t)hash * function->cache.capacity >> 32);
    return &bundlegen_ocall_cache_at(function, index + 1)->bucket_head;
}

/* Gives 0 if the enclave has crashed, since the thread that has the lock may be gone. */
static bundlegen_bool bundlegen_ocall_cache_lock(bundlegen_ocall_cache *cache)
{
    /* Acquires the entries from bundlegen_ocall_cache_unlock. */
    while (BUNDLEGEN_LOAD(cache->version) & 1 ||
           __atomic_fetch_or(&cache->version, 1, __ATOMIC_ACQUIRE) & 1) {
        BUNDLEGEN_REQUIRE_OR(!bundlegen_port_has_crashed(), 0);
        bundlegen_port_pause();
    }
    return 1;
}

static void bundlegen_ocall_cache_unlock(bundlegen_ocall_cache *cache)
{
    /* Releases the entries to bundlegen_ocall_cache_lock and bundlegen_ocall_cache_find. */
    BUNDLEGEN_RELEASE(cache->version, BUNDLEGEN_LOAD(cache->version) + 1);
}

/*
 * Copies the record whose first words match `key`, and gives its entry or NULL. Without the lock it
 * may see a change under way. It then still ends, and stays within the entries.
 */
BUNDLEGEN_INLINE bundlegen_ocall_cache_entry *
bundlegen_ocall_cache_search(const bundlegen_function *function, const bundlegen_word *key,
                             size_t key_words, bundlegen_word *record)
{
    uint32_t hash = bundlegen_cache_layout_hash(function, key, function->frame_size / 8);
    /* Each of these acquires the odd version from a store with the lock, for the last check. */
    uint32_t number = BUNDLEGEN_ACQUIRE(*bundlegen_ocall_cache_bucket(function, hash));
    for (uint32_t steps = 0; number && steps < function->cache.capacity; steps++) {
        bundlegen_ocall_cache_entry *entry = bundlegen_ocall_cache_at(function, number);
        number = BUNDLEGEN_ACQUIRE(entry->next);
        size_t words = function->buffer_count ? BUNDLEGEN_ACQUIRE(entry->words) : key_words;
        if (BUNDLEGEN_ACQUIRE(entry->hash) != hash || words < key_words)
            continue;
        uint64_t differs = 0;
        BUNDLEGEN_UNROLL(4)
        for (size_t i = 0; i < words; i++) {
            record[i] = BUNDLEGEN_ACQUIRE(entry->record[i]);
            if (i < key_words)
                differs |= (record[i] ^ key[i]) & bundlegen_cache_layout_key_bits(function, i);
        }
        if (BUNDLEGEN_LIKELY(!differs))
            return entry;
    }
    return NULL;
}

/* The same without the lock. A change under way makes it a miss. */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_ocall_cache_find(const bundlegen_function *function,
                                                           uint64_t process,
                                                           const bundlegen_word *key,
                                                           size_t key_words, bundlegen_word *record)
{
    bundlegen_ocall_cache *cache = function->cache.state;
    /* These two acquire the entries from bundlegen_ocall_cache_unlock. */
    uint64_t version = BUNDLEGEN_ACQUIRE(cache->version);
    bundlegen_bool is_ours = BUNDLEGEN_ACQUIRE(cache->process) == process;
    bundlegen_ocall_cache_entry *entry =
        bundlegen_ocall_cache_search(function, key, key_words, record);
    if (!BUNDLEGEN_LIKELY(entry && is_ours &&
                          BUNDLEGEN_LOAD(cache->version) == (version & ~(uint64_t)1)))
        return 0;
    if (function->cache.is_lru && !BUNDLEGEN_LOAD(entry->is_used))
        BUNDLEGEN_STORE(entry->is_used, 1);
    return 1;
}

/* The rest need the lock. Their stores release the odd version to bundlegen_ocall_cache_search. */

static void bundlegen_ocall_cache_remove(const bundlegen_function *function, uint32_t number)
{
    bundlegen_ocall_cache *cache = function->cache.state;
    bundlegen_ocall_cache_entry *entry = bundlegen_ocall_cache_at(function, number);
    uint32_t *link = bundlegen_ocall_cache_bucket(function, entry->hash);
    while (*link != number)
        link = &bundlegen_ocall_cache_at(function, *link)->next;
    BUNDLEGEN_RELEASE(*link, entry->next);
    BUNDLEGEN_RELEASE(entry->words, 0);
    BUNDLEGEN_RELEASE(entry->next, cache->first_free);
    cache->first_free = number;
}

/* Takes a free entry, or else the next in turn. */
static uint32_t bundlegen_ocall_cache_take_entry(const bundlegen_function *function)
{
    bundlegen_ocall_cache *cache = function->cache.state;
    for (int chances = BUNDLEGEN_OCALL_CACHE_CHANCES; !cache->first_free; chances--) {
        cache->hand = cache->hand % function->cache.capacity + 1;
        bundlegen_ocall_cache_entry *entry = bundlegen_ocall_cache_at(function, cache->hand);
        if (!entry->words) /* it has never been used */
            return cache->hand;
        if (!__atomic_exchange_n(&entry->is_used, 0, __ATOMIC_RELAXED) || !chances) {
            bundlegen_ocall_cache_remove(function, cache->hand);
            BUNDLEGEN_INCREMENT(cache->evictions);
        }
    }
    uint32_t number = cache->first_free;
    cache->first_free = bundlegen_ocall_cache_at(function, number)->next;
    return number;
}

static void bundlegen_ocall_cache_insert(const bundlegen_function *function,
                                         const bundlegen_cache_record *record, size_t key_words)
{
    bundlegen_word unused[BUNDLEGEN_RECORD_WORDS];
    if (bundlegen_ocall_cache_search(function, record->words, key_words, unused))
        return; /* another thread has been quicker */
    uint32_t hash = bundlegen_cache_layout_hash(function, record->words, function->frame_size / 8);
    uint32_t number = bundlegen_ocall_cache_take_entry(function);
    bundlegen_ocall_cache_entry *entry = bundlegen_ocall_cache_at(function, number);
    uint32_t *bucket = bundlegen_ocall_cache_bucket(function, hash);
    for (size_t i = 0; i < record->count; i++)
        BUNDLEGEN_RELEASE(entry->record[i], record->words[i]);
    BUNDLEGEN_RELEASE(entry->hash, hash);
    BUNDLEGEN_RELEASE(entry->words, (uint16_t)record->count);
    BUNDLEGEN_STORE(entry->is_used, 0);
    BUNDLEGEN_RELEASE(entry->next, *bucket);
    BUNDLEGEN_RELEASE(*bucket, number);
}

static void bundlegen_ocall_cache_drop_if_agrees(const bundlegen_function *function,
                                                 uint32_t number, const void *pattern,
                                                 uint64_t fields)
{
    const bundlegen_ocall_cache_entry *entry = bundlegen_ocall_cache_at(function, number);
    if (entry->words && bundlegen_cache_pattern_agrees(function, entry->record, pattern, fields)) {
        bundlegen_ocall_cache_remove(function, number);
        BUNDLEGEN_INCREMENT(function->cache.state->invalidations);
    }
}

static void bundlegen_ocall_cache_drop(const bundlegen_function *function, const void *pattern,
                                       uint64_t fields)
{
    bundlegen_ocall_cache *cache = function->cache.state;
    BUNDLEGEN_RELEASE(cache->epoch, cache->epoch + 1);
    if (bundlegen_cache_pattern_is_whole_key(function, fields)) {
        uint32_t hash = bundlegen_cache_layout_hash(function, pattern, function->frame_size / 8);
        for (uint32_t at = *bundlegen_ocall_cache_bucket(function, hash), next; at; at = next) {
            next = bundlegen_ocall_cache_at(function, at)->next;
            bundlegen_ocall_cache_drop_if_agrees(function, at, pattern, fields);
        }
        return;
    }
    /* Until the hand has been round once, no entry lies past it. */
    uint32_t last = cache->evictions ? function->cache.capacity : cache->hand;
    for (uint32_t number = 1; number <= last; number++)
        bundlegen_ocall_cache_drop_if_agrees(function, number, pattern, fields);
}

BUNDLEGEN_INTERNAL void
bundlegen_ocall_cache_invalidate_matching(const bundlegen_function *function, const void *pattern,
                                          uint64_t fields)
{
    if (!bundlegen_ocall_cache_lock(function->cache.state))
        return;
    /* The frame of such a function fits no entry. */
    if (function->frame_size <= (size_t)8 * BUNDLEGEN_RECORD_WORDS)
        bundlegen_ocall_cache_drop(function, pattern, fields);
    bundlegen_ocall_cache_unlock(function->cache.state);
}

BUNDLEGEN_INTERNAL void
bundlegen_ocall_cache_invalidate_arguments(const bundlegen_function *function, void *frame,
                                           uint64_t fields)
{
    bundlegen_cache_record pattern;
    bundlegen_bool is_key = bundlegen_cache_pattern_from_arguments(&pattern, function, frame);
    bundlegen_ocall_cache_invalidate_matching(function, pattern.words, is_key ? fields : 0);
}

/* Gives the frame's checked buffers, or NULL if it has none or they are refused. */
static bundlegen_buffer *bundlegen_ocall_cache_get_buffers(const bundlegen_function *function,
                                                           void *frame, bundlegen_arena *arena)
{
    bundlegen_buffer *buffers = NULL;
    sgx_status_t status = SGX_SUCCESS;
    if (function->buffer_count) {
        buffers = bundlegen_buffer_allocate(arena, function);
        status = bundlegen_buffer_validate_all(function, frame, BUNDLEGEN_IN_OWN_MEMORY, buffers);
    }
    return status == SGX_SUCCESS ? buffers : NULL;
}

BUNDLEGEN_INTERNAL void bundlegen_ocall_cache_note_write(const bundlegen_function *writer,
                                                         void *frame)
{
    bundlegen_arena arena;
    bundlegen_arena_init(&arena);
    bundlegen_buffer *buffers =
        frame ? bundlegen_ocall_cache_get_buffers(writer, frame, &arena) : NULL;
    writer->invalidate(buffers || !writer->buffer_count ? frame : NULL, buffers);
    bundlegen_arena_destroy(&arena);
}

BUNDLEGEN_INLINE void bundlegen_ocall_cache_count_hit(bundlegen_ocall_cache *cache)
{
    /* The address of a local tells threads apart well enough, and costs nothing. */
    uint64_t stack = (uintptr_t)__builtin_frame_address(0) >> 14;
    BUNDLEGEN_INCREMENT(
        cache->hits[bundlegen_bytes_mix(0, stack) % BUNDLEGEN_OCALL_CACHE_STRIPES].count);
}

/* Makes the ocall, and keeps its answer. `record` holds its key. */
static sgx_status_t bundlegen_ocall_cache_fill(const bundlegen_function *function, void *frame,
                                               bundlegen_buffer *buffers,
                                               bundlegen_cache_record *record, uint64_t process)
{
    bundlegen_ocall_cache *cache = function->cache.state;
    size_t key_words = record->count;
    /* Acquires the effects of each writer that bundlegen_ocall_cache_drop has counted. */
    uint64_t epoch = BUNDLEGEN_ACQUIRE(cache->epoch);
    BUNDLEGEN_ADD(cache->misses, 1);
    BUNDLEGEN_TRY(bundlegen_ocall_send(function, frame));
    if (function->apply_lengths) {
        function->apply_lengths(frame, buffers);
        bundlegen_port_fence();
    }
    if (!bundlegen_cache_record_value(record, function, frame, buffers) ||
        !bundlegen_ocall_cache_lock(cache))
        return SGX_SUCCESS;
    /* After an invalidation in between, the answer may be old. */
    bundlegen_bool is_fresh = cache->epoch == epoch;
    if (cache->process != process) { /* a fork's answers, such as its id, may be others */
        bundlegen_ocall_cache_drop(function, NULL, 0);
        BUNDLEGEN_RELEASE(cache->process, process);
    }
    if (is_fresh)
        bundlegen_ocall_cache_insert(function, record, key_words);
    bundlegen_ocall_cache_unlock(cache);
    return SGX_SUCCESS;
}

/* Runs a hit again. If the entry was stale, tells the host and drops the cache. */
static BUNDLEGEN_COLD sgx_status_t bundlegen_ocall_cache_check_hit(
    const bundlegen_function *function, void *frame, const bundlegen_buffer *buffers,
    const bundlegen_cache_record *found, size_t key_words, uint64_t epoch)
{
    bundlegen_ocall_cache *cache = function->cache.state;
    BUNDLEGEN_TRY(bundlegen_ocall_send(function, frame));
    if (bundlegen_cache_record_walk(found, key_words, function, frame, buffers,
                                    bundlegen_cache_record_equals))
        return SGX_SUCCESS;
    /* The host takes a moment, in which a writer that is under way can invalidate. */
    bundlegen_message_consult(function, BUNDLEGEN_SEEMS_STALE);
    if (BUNDLEGEN_LOAD(cache->epoch) == epoch) {
        BUNDLEGEN_ADD(cache->stale, 1);
        bundlegen_message_consult(function, BUNDLEGEN_IS_STALE);
        bundlegen_ocall_cache_invalidate_matching(function, NULL, 0);
    }
    return SGX_SUCCESS;
}

/* A record cannot tell an empty buffer from NULL, though the host can. */
static bundlegen_bool bundlegen_ocall_cache_get_key(bundlegen_cache_record *key,
                                                    const bundlegen_function *function,
                                                    const void *frame,
                                                    const bundlegen_buffer *buffers)
{
    for (size_t i = 0; i < function->buffer_count; i++)
        if (!buffers || (buffers[i].origin && !buffers[i].bytes))
            return 0;
    return bundlegen_cache_record_key(key, function, frame, buffers);
}

static sgx_status_t bundlegen_ocall_cache_consult(const bundlegen_function *function, void *frame,
                                                  bundlegen_buffer *buffers, uint64_t process)
{
    bundlegen_cache_record key, found = {.count = BUNDLEGEN_RECORD_WORDS};
    if (!bundlegen_ocall_cache_get_key(&key, function, frame, buffers))
        return bundlegen_ocall_send(function, frame);
    uint64_t epoch = BUNDLEGEN_LOAD(function->cache.state->epoch);
    if (!bundlegen_ocall_cache_find(function, process, key.words, key.count, found.words))
        return bundlegen_ocall_cache_fill(function, frame, buffers, &key, process);
    bundlegen_advice advice = bundlegen_message_consult(function, BUNDLEGEN_MAY_HIT);
    if (advice == BUNDLEGEN_DO_WITHOUT)
        return bundlegen_ocall_send(function, frame);
    bundlegen_ocall_cache_count_hit(function->cache.state);
    if (advice == BUNDLEGEN_CHECK_IT)
        return bundlegen_ocall_cache_check_hit(function, frame, buffers, &found, key.count, epoch);
    bundlegen_cache_record_walk(&found, key.count, function, frame, buffers,
                                bundlegen_cache_record_copy);
    bundlegen_bytes_move(frame, found.words, bundlegen_frame_answer_size(function));
    bundlegen_frame_adopt_errno(bundlegen_frame_errno(function, frame));
    return SGX_SUCCESS;
}

static __attribute__((noinline)) sgx_status_t
bundlegen_ocall_cache_call_general(const bundlegen_function *function, void *frame)
{
    bundlegen_host_ptr shared = bundlegen_host_regions_get()->ocall_channels;
    if (!bundlegen_port_address(shared))
        return bundlegen_ocall_send(function, frame);
    bundlegen_arena arena;
    bundlegen_arena_init(&arena);
    bundlegen_buffer *buffers = bundlegen_ocall_cache_get_buffers(function, frame, &arena);
    sgx_status_t status = bundlegen_ocall_cache_consult(function, frame, buffers,
                                                        BUNDLEGEN_CHANNEL_SETTING(shared, process));
    bundlegen_arena_destroy(&arena);
    return status;
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t
bundlegen_ocall_cache_call(const bundlegen_function *function, void *frame)
{
    bundlegen_host_ptr shared = bundlegen_host_regions_get()->ocall_channels;
    if (function->buffer_count || function->frame_size > BUNDLEGEN_PAYLOAD_BYTES ||
        !bundlegen_port_address(shared) || BUNDLEGEN_CHANNEL_SETTING(shared, wants_consulting))
        return bundlegen_ocall_cache_call_general(function, frame);
    /* A small frame is its own key. */
    bundlegen_word key[BUNDLEGEN_PAYLOAD_WORDS], record[BUNDLEGEN_PAYLOAD_WORDS];
    size_t words = function->frame_size / 8;
    BUNDLEGEN_UNROLL(7)
    for (size_t i = 0; i < words; i++)
        key[i] = bundlegen_bytes_get_halves(bundlegen_bytes_at(frame, 8 * i));
    if (!bundlegen_ocall_cache_find(function, BUNDLEGEN_CHANNEL_SETTING(shared, process), key,
                                    words, record))
        return bundlegen_ocall_cache_call_general(function, frame);
    bundlegen_ocall_cache_count_hit(function->cache.state);
    __builtin_memcpy(frame, record, bundlegen_frame_answer_size(function));
    bundlegen_frame_adopt_errno(bundlegen_frame_errno(function, frame));
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL bundlegen_cache_counters
bundlegen_ocall_cache_count(const bundlegen_function *function)
{
    const bundlegen_ocall_cache *cache = function->cache.state;
    bundlegen_cache_counters sum = {.misses = BUNDLEGEN_LOAD(cache->misses),
                                    .evictions = BUNDLEGEN_LOAD(cache->evictions),
                                    .invalidations = BUNDLEGEN_LOAD(cache->invalidations),
                                    .stale = BUNDLEGEN_LOAD(cache->stale)};
    for (size_t i = 0; i < BUNDLEGEN_OCALL_CACHE_STRIPES; i++)
        sum.hits += BUNDLEGEN_LOAD(cache->hits[i].count);
    return sum;
}
