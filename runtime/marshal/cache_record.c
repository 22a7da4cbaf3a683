#include "marshal/cache_record.h"

BUNDLEGEN_INTERNAL uint64_t bundlegen_cache_record_digest(const bundlegen_buffer *buffer)
{
    uint64_t digest = buffer->bytes;
    if (buffer->bytes > (size_t)8 * BUNDLEGEN_RECORD_WORDS)
        return digest; /* no entry holds so much */
    for (size_t at = 0; at < buffer->bytes; at += 8) {
        uint64_t word = 0;
        bundlegen_bytes_move(&word, bundlegen_bytes_at(bundlegen_buffer_get_pointer(buffer), at),
                             bundlegen_size_min(buffer->bytes - at, 8));
        digest = bundlegen_bytes_mix(digest, word);
    }
    return digest;
}

BUNDLEGEN_INLINE bundlegen_bool bundlegen_cache_record_append(bundlegen_cache_record *record,
                                                              const void *bytes, size_t size)
{
    BUNDLEGEN_REQUIRE_OR(size <= 8 * (BUNDLEGEN_RECORD_WORDS - record->count), 0);
    if (size % 8)
        record->words[record->count + size / 8] = 0;
    bundlegen_bytes_move(&record->words[record->count], bytes, size);
    record->count += bundlegen_size_in_words(size);
    return 1;
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_cache_record_frame(bundlegen_cache_record *record,
                                                               const bundlegen_function *function,
                                                               const void *frame,
                                                               const bundlegen_buffer *buffers)
{
    record->count = function->frame_size / 8;
    BUNDLEGEN_REQUIRE_OR(record->count <= BUNDLEGEN_RECORD_WORDS, 0);
    for (size_t i = 0; i < record->count; i++)
        ((volatile bundlegen_word *)record->words)[i] = 0; /* too short for memset to pay */
    for (size_t i = 1; i < function->field_count; i++) {
        const bundlegen_field *field = &function->fields[i];
        void *place = bundlegen_bytes_at(record->words, field->offset);
        if (field->flags & BUNDLEGEN_IN)
            bundlegen_bytes_put_word(place, bundlegen_cache_record_digest(buffers));
        if (field->flags & BUNDLEGEN_COPIED)
            buffers++;
        else
            bundlegen_bytes_move(place, bundlegen_bytes_at(frame, field->offset), field->size);
    }
    return 1;
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_cache_record_key(bundlegen_cache_record *record,
                                                             const bundlegen_function *function,
                                                             const void *frame,
                                                             const bundlegen_buffer *buffers)
{
    bundlegen_bool fits = bundlegen_cache_record_frame(record, function, frame, buffers);
    for (size_t i = 0; fits && i < function->buffer_count; i++)
        fits = bundlegen_cache_record_append(record, &buffers[i].bytes, sizeof buffers[i].bytes);
    for (size_t i = 0; fits && i < function->buffer_count; i++)
        if (buffers[i].declared.flags & BUNDLEGEN_IN)
            fits = bundlegen_cache_record_append(record, bundlegen_buffer_get_pointer(&buffers[i]),
                                                 buffers[i].bytes);
    return fits;
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_cache_record_value(bundlegen_cache_record *record,
                                                               const bundlegen_function *function,
                                                               const void *frame,
                                                               const bundlegen_buffer *buffers)
{
    bundlegen_bool fits = 1;
    bundlegen_bytes_move(record->words, frame, bundlegen_frame_answer_size(function));
    for (size_t i = 0; fits && i < function->buffer_count; i++) {
        const bundlegen_buffer *buffer = &buffers[i];
        if (buffer->declared.flags & BUNDLEGEN_OUT)
            fits = bundlegen_cache_record_append(record, &buffer->filled, sizeof buffer->filled) &&
                   bundlegen_cache_record_append(record, bundlegen_buffer_get_pointer(buffer),
                                                 buffer->filled);
    }
    return fits;
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_cache_record_walk(
    const bundlegen_cache_record *record, size_t key_words, const bundlegen_function *function,
    void *frame, const bundlegen_buffer *buffers,
    bundlegen_bool (*visit)(void *output, const void *cached, size_t size))
{
    size_t at = key_words;
    for (size_t i = 0; i < function->buffer_count; i++) {
        const bundlegen_buffer *buffer = &buffers[i];
        if (!(buffer->declared.flags & BUNDLEGEN_OUT))
            continue;
        if (at == record->count)
            return 0;
        size_t filled = record->words[at++];
        if (filled > buffer->bytes || filled > 8 * (record->count - at) ||
            !visit(buffer->origin, &record->words[at], filled))
            return 0;
        at += bundlegen_size_in_words(filled);
    }
    return visit(frame, record->words, function->result_size);
}
