/* Puts results into caches, and takes them out. */
#ifndef BUNDLEGEN_MEMOIZE_H
#define BUNDLEGEN_MEMOIZE_H

#include "enclave/audit.h"

#include "common/invoke.h"
#include "common/parcel.h"

/* Whether equal values of this type have equal bytes: integers and pointers. */
#define BUNDLEGEN_IS_EXACT(type)                                                                   \
    (__builtin_classify_type(*(type *)0) <= 5 &&                                                   \
     __builtin_types_compatible_p(type, __typeof__((void)0, *(type *)0)))

/* A field that an invalidation compares. One that cannot be compared exactly matches anything. */
#define BUNDLEGEN_COMPARE(field, is_exact) ((uint64_t)((is_exact) && (field) < 64) << (field) % 64)

BUNDLEGEN_STATIC sgx_status_t bundlegen_run_and_store(bundlegen_call *call,
                                                      const bundlegen_function *function,
                                                      void *frame)
{
    bundlegen_cache_record record;
    if (function->buffer_count)
        BUNDLEGEN_TRY(bundlegen_copy_in(call, function, frame, NULL,
                                        bundlegen_take_buffers(&call->arena, function)));
    /* The key is taken first, since the callee may write to its copies. */
    bundlegen_bool fits = bundlegen_record_key(&record, function, frame, call->buffers);
    uint32_t hash = fits ? bundlegen_hash_key(function, record.words, function->frame_size / 8) : 0;
    uint32_t whole_hash = fits && function->buffer_count
                              ? bundlegen_hash_key(function, record.words, record.count)
                              : 0;
    uint64_t epoch = BUNDLEGEN_ACQUIRE(bundlegen_ledgers[function->cache.index].epoch);

    BUNDLEGEN_TRY(function->run(frame, call));
    if (function->flags & BUNDLEGEN_WRITES_BACK)
        BUNDLEGEN_TRY(bundlegen_copy_out(call, function, frame, NULL));

    fits = fits && bundlegen_record_value(&record, function, frame, call->buffers);
    bundlegen_ledger *ledger = fits ? bundlegen_open_ledger(function) : NULL;
    if (ledger) {
        /* After an invalidation in between, the result may be old. */
        if (ledger->epoch == epoch && bundlegen_have_accounts(ledger))
            bundlegen_insert(ledger, &record, hash, (uint16_t)(whole_hash >> 16));
        bundlegen_close_ledger(ledger);
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_remember(bundlegen_call *call,
                                                 const bundlegen_function *function, void *frame)
{
    BUNDLEGEN_REQUIRE(function->cache.capacity);
    bundlegen_fence();
    bundlegen_arena_mark mark = call->arena.top;
    sgx_status_t status = bundlegen_run_and_store(call, function, frame);
    bundlegen_give_back(&call->arena, mark);
    return status;
}

BUNDLEGEN_HOT bundlegen_bool bundlegen_is_whole_key(const bundlegen_function *function,
                                                    uint64_t fields)
{
    uint64_t inputs = 0;
    for (size_t i = 1; i < function->field_count && i < 64; i++)
        if ((function->fields[i].flags & BUNDLEGEN_COPIED) != BUNDLEGEN_OUT)
            inputs |= (uint64_t)1 << i;
    return fields && fields == inputs && function->field_count <= 64;
}

BUNDLEGEN_STATIC bundlegen_bool bundlegen_matches(const bundlegen_function *function,
                                                  const void *record, const void *pattern,
                                                  uint64_t fields)
{
    for (; fields; fields &= fields - 1) {
        const bundlegen_field *field = &function->fields[__builtin_ctzll(fields)];
        if (memcmp(bundlegen_at(record, field->offset), bundlegen_at(pattern, field->offset),
                   field->size) != 0)
            return 0;
    }
    return 1;
}

/* Looks at every entry. Gives 0 at one that was tampered with, which may be hiding a match. */
BUNDLEGEN_STATIC bundlegen_bool bundlegen_sweep(bundlegen_ledger *ledger, const void *pattern,
                                                uint64_t fields)
{
    bundlegen_cache_record record;
    for (uint32_t at = ledger->accounts[0].newer, next; at; at = next) {
        next = ledger->accounts[at].newer;
        if (fields && !bundlegen_inspect(ledger, at, &record))
            return 0;
        if (bundlegen_matches(ledger->function, record.words, pattern, fields)) {
            bundlegen_strike(ledger, at);
            ledger->invalidations++;
        }
    }
    return 1;
}

/* Drops the entries that agree with `pattern`, a frame, in the given fields. */
BUNDLEGEN_STATIC void bundlegen_forget(const bundlegen_function *function, const void *pattern,
                                       uint64_t fields)
{
    bundlegen_ledger *ledger = bundlegen_open_ledger(function);
    if (!ledger)
        return;
    uint64_t before = ledger->invalidations;
    BUNDLEGEN_RELEASE(ledger->epoch, ledger->epoch + 1);
    if (ledger->accounts && bundlegen_is_whole_key(function, fields)) {
        uint32_t hash = bundlegen_hash_key(function, pattern, function->frame_size / 8);
        for (uint32_t at = *bundlegen_bucket_of(ledger, hash), next; at; at = next) {
            next = ledger->accounts[at].next;
            if (ledger->accounts[at].hash == hash) {
                bundlegen_strike(ledger, at);
                ledger->invalidations++;
            }
        }
    } else if (ledger->accounts && !bundlegen_sweep(ledger, pattern, fields)) {
        bundlegen_condemn(ledger);
        return;
    }
    if (ledger->invalidations != before)
        bundlegen_peer_store(&ledger->cache->invalidations, ledger->invalidations);
    bundlegen_close_ledger(ledger);
}

/* The same for the arguments of NAME_invalidate. If they make no key, all is dropped. */
BUNDLEGEN_STATIC void bundlegen_forget_arguments(const bundlegen_function *function, void *frame,
                                                 uint64_t fields)
{
    bundlegen_arena arena;
    bundlegen_parcel parcel;
    bundlegen_cache_record pattern;
    bundlegen_arena_start(&arena);
    bundlegen_bool is_key =
        bundlegen_parcel_start(&parcel, function, frame, &arena) == SGX_SUCCESS &&
        bundlegen_record_frame(&pattern, function, frame, parcel.buffers);
    bundlegen_arena_end(&arena);
    bundlegen_forget(function, pattern.words, is_key ? fields : 0);
}

#endif
