/*
 * A cache's form in host memory. The enclave writes it, and the host reads it without a lock.
 *
 * An entry holds a record: the call's frame, in which a digest of each [in] buffer replaces its
 * pointer; the length of each buffer; the [in] contents; and for each [out] buffer the bytes
 * filled, then those bytes. All but the result and the [out] part is the key.
 */
#ifndef BUNDLEGEN_CACHE_H
#define BUNDLEGEN_CACHE_H

#include "common/buffer.h"

#define BUNDLEGEN_RECORD_WORDS 64 /* a larger call passes the cache by */
#define BUNDLEGEN_BUCKET_CELLS 8  /* one line; a cell is a hash and an entry's number from 1 */

typedef struct {
    bundlegen_word version; /* odd while the entry is valid; it never repeats */
    bundlegen_word used;    /* set by a hit, for LRU */
    bundlegen_word record[];
} bundlegen_entry;

typedef struct {
    bundlegen_word evictions;
    bundlegen_word invalidations;
    bundlegen_word failed_audits;
    bundlegen_word cells[] BUNDLEGEN_APART; /* then the entries */
} bundlegen_cache;

typedef struct {
    bundlegen_word words[BUNDLEGEN_RECORD_WORDS] __attribute__((aligned(BUNDLEGEN_LINE)));
    size_t count;
} bundlegen_cache_record;

/* At least one for each entry, so that a full one is a chance in a million. */
BUNDLEGEN_HOT size_t bundlegen_buckets_of(const bundlegen_function *function)
{
    return (size_t)2 << (63 - __builtin_clzll((function->cache.capacity - 1) | 1));
}

BUNDLEGEN_HOT size_t bundlegen_entry_size(const bundlegen_function *function)
{
    size_t most = (size_t)8 * BUNDLEGEN_RECORD_WORDS;
    size_t record = function->buffer_count ? most : bundlegen_min(function->frame_size, most);
    return sizeof(bundlegen_entry) + bundlegen_round_up(record, 16);
}

BUNDLEGEN_HOT bundlegen_entry *bundlegen_entry_at(const bundlegen_function *function,
                                                  const bundlegen_cache *cache, size_t number)
{
    const bundlegen_word *end =
        &cache->cells[bundlegen_buckets_of(function) * BUNDLEGEN_BUCKET_CELLS];
    return bundlegen_at(end, (number - 1) * bundlegen_entry_size(function));
}

/* Where a cache starts in the memory for all of them. With their count, the size of that. */
BUNDLEGEN_STATIC size_t bundlegen_cache_offset(const bundlegen_interface *interface, size_t index)
{
    size_t offset = 0;
    for (size_t i = 0; i < index; i++) {
        const bundlegen_function *function = interface->memoized.rows[i];
        size_t cells = bundlegen_buckets_of(function) * BUNDLEGEN_BUCKET_CELLS;
        size_t entries = function->cache.capacity * bundlegen_entry_size(function);
        offset += sizeof(bundlegen_cache) + bundlegen_round_up(8 * cells + entries, 128);
    }
    return offset;
}

/* The bits of a record's word that are not the result. */
BUNDLEGEN_HOT uint64_t bundlegen_key_bits(const bundlegen_function *function, size_t word)
{
    size_t result = function->result_size;
    return 8 * word >= result ? UINT64_MAX : ~bundlegen_low_bytes(result - 8 * word);
}

BUNDLEGEN_HOT uint32_t bundlegen_hash_key(const bundlegen_function *function, const void *key,
                                          size_t words)
{
    uint64_t hash = 0;
    for (size_t i = function->result_size / 8; i < words; i++)
        hash = bundlegen_mix(hash, bundlegen_get_word(bundlegen_at(key, 8 * i)) &
                                       bundlegen_key_bits(function, i));
    return (uint32_t)(hash ^ hash >> 32);
}

/* The cell that a search for `hash` looks at in its given step. */
BUNDLEGEN_HOT size_t bundlegen_cell_for(const bundlegen_function *function, uint32_t hash,
                                        size_t step)
{
    size_t bucket = hash & (bundlegen_buckets_of(function) - 1);
    return bucket * BUNDLEGEN_BUCKET_CELLS + ((hash >> 29) + step) % BUNDLEGEN_BUCKET_CELLS;
}

/* What stands for an [in] buffer in a record's frame, and in an invalidation. */
BUNDLEGEN_STATIC uint64_t bundlegen_digest(const bundlegen_buffer *buffer)
{
    uint64_t digest = buffer->bytes;
    if (buffer->bytes > (size_t)8 * BUNDLEGEN_RECORD_WORDS)
        return digest;
    for (size_t at = 0; at < buffer->bytes; at += 8) {
        uint64_t word = 0;
        bundlegen_move(&word, bundlegen_at(bundlegen_pointer_of(buffer), at),
                       bundlegen_min(buffer->bytes - at, 8));
        digest = bundlegen_mix(digest, word);
    }
    return digest;
}

BUNDLEGEN_HOT bundlegen_bool bundlegen_append(bundlegen_cache_record *record, const void *bytes,
                                              size_t size)
{
    if (size > 8 * (BUNDLEGEN_RECORD_WORDS - record->count))
        return 0;
    if (size % 8)
        record->words[record->count + size / 8] = 0;
    bundlegen_move(&record->words[record->count], bytes, size);
    record->count += bundlegen_words_in(size);
    return 1;
}

/* Starts a record with the call's frame, field by field, so that its padding is zero. */
BUNDLEGEN_STATIC bundlegen_bool bundlegen_record_frame(bundlegen_cache_record *record,
                                                       const bundlegen_function *function,
                                                       const void *frame,
                                                       const bundlegen_buffer *buffers)
{
    record->count = function->frame_size / 8;
    if (record->count > BUNDLEGEN_RECORD_WORDS)
        return 0;
    for (size_t i = 0; i < record->count; i++)
        ((volatile bundlegen_word *)record->words)[i] = 0; /* too short for memset to pay */
    for (size_t i = 1; i < function->field_count; i++) {
        const bundlegen_field *field = &function->fields[i];
        void *place = bundlegen_at(record->words, field->offset);
        if (field->flags & BUNDLEGEN_IN)
            bundlegen_put_word(place, bundlegen_digest(buffers));
        if (field->flags & BUNDLEGEN_COPIED)
            buffers++;
        else
            bundlegen_move(place, bundlegen_at(frame, field->offset), field->size);
    }
    return 1;
}

/* The whole key, or 0 if it is too large. The frame's pointers lead to our own memory. */
BUNDLEGEN_STATIC bundlegen_bool bundlegen_record_key(bundlegen_cache_record *record,
                                                     const bundlegen_function *function,
                                                     const void *frame,
                                                     const bundlegen_buffer *buffers)
{
    bundlegen_bool fits = bundlegen_record_frame(record, function, frame, buffers);
    for (size_t i = 0; fits && i < function->buffer_count; i++)
        fits = bundlegen_append(record, &buffers[i].bytes, sizeof buffers[i].bytes);
    for (size_t i = 0; fits && i < function->buffer_count; i++)
        if (buffers[i].flags & BUNDLEGEN_IN)
            fits = bundlegen_append(record, bundlegen_pointer_of(&buffers[i]), buffers[i].bytes);
    return fits;
}

/* Completes a key with what the call gave. */
BUNDLEGEN_STATIC bundlegen_bool bundlegen_record_value(bundlegen_cache_record *record,
                                                       const bundlegen_function *function,
                                                       const void *frame,
                                                       const bundlegen_buffer *buffers)
{
    bundlegen_bool fits = 1;
    bundlegen_move(record->words, frame, function->result_size);
    for (size_t i = 0; fits && i < function->buffer_count; i++)
        if (buffers[i].flags & BUNDLEGEN_OUT)
            fits = bundlegen_append(record, &buffers[i].filled, sizeof buffers[i].filled) &&
                   bundlegen_append(record, bundlegen_pointer_of(&buffers[i]), buffers[i].filled);
    return fits;
}

#endif
