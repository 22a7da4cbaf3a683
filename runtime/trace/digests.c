#include "digests.h"

#include <pthread.h>
#include <string.h>

#include "enclave/siphash.h"
#include "memory.h"

enum { PAGE = 4096, STRING_STEP = 256 };

static const trace_layout *layouts;
static size_t layout_count;

void trace_digests_open(void)
{
    layout_count = trace_shared->layout_count;
    layouts = layout_count ? trace_spool_map("layouts", layout_count * sizeof *layouts) : NULL;
}

void trace_digester_start(trace_digester *digester)
{
    int saved_errno = errno;
    pthread_attr_t attributes;
    void *start = NULL;
    size_t size = 0;
    if (layouts && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &start, &size);
        pthread_attr_destroy(&attributes);
    }
    digester->stack_start = (uintptr_t)start;
    digester->stack_end = (uintptr_t)start + size;
    errno = saved_errno;
}

static bool describes(const trace_layout *layout, const trace_entry *function)
{
    if (function->kind < TRACE_NAMED)
        return layout->kind == function->kind && layout->index == function->key;
    return strcmp(layout->name, (const char *)function->key) == 0;
}

/* The table of a program with marks has one more ocall, the runtime's own. */
static size_t likeness(const trace_layout *layout, const trace_entry *enclave)
{
    const char *file = TRACE_LOAD(enclave->file_name);
    size_t by_name = file && strcasestr(file, layout->interface) ? strlen(layout->interface) : 0;
    bool has_its_ocalls = TRACE_LOAD(enclave->ocall_count) - layout->ocalls <= 1;
    return 1 + by_name + has_its_ocalls * sizeof layout->interface;
}

__attribute__((cold, noinline)) static void choose_layout(const trace_entry *enclave,
                                                          trace_entry *function)
{
    const trace_layout *best = NULL;
    for (const trace_layout *each = layouts; each < layouts + layout_count; each++)
        if (describes(each, function) &&
            (!best || likeness(each, enclave) > likeness(best, enclave)))
            best = each;
    if (best && trace_note("layout %u %td 0 ", function->number, best - layouts))
        TRACE_STORE(function->layout, best);
    TRACE_STORE(function->has_chosen_layout, true);
}

const trace_layout *trace_layout_of(const trace_entry *enclave, trace_entry *function)
{
    if (layouts && !TRACE_LOAD(function->has_chosen_layout))
        choose_layout(enclave, function);
    return TRACE_LOAD(function->layout);
}

/* Frames and most buffers lie in the used part of the stack, which needs no system call. */
static inline bool fetch(const trace_digester *digester, void *into, uintptr_t address, size_t size)
{
    uintptr_t here = (uintptr_t)&size;
    if (here < digester->stack_start || address < here || address > digester->stack_end ||
        size > digester->stack_end - address)
        return !size || trace_read_memory(into, address, size);
    /* Not memcpy, which a sanitizer would check against the bounds of the program's variables. */
    for (size_t i = 0; i < size; i++)
        ((char *)into)[i] = ((const volatile char *)address)[i];
    return true;
}

static inline uint64_t value_of(const trace_digester *digester, trace_member member)
{
    uint64_t value = 0;
    memcpy(&value, (const char *)digester->frame + member.offset, member.size);
    return value;
}

/* These give the size of what they have copied, or SIZE_MAX if they could not. */

static size_t copy_string(const trace_digester *digester, const trace_field *field, char *into,
                          size_t room)
{
    static const char terminator[sizeof(wchar_t)];
    uintptr_t address = value_of(digester, field->member);
    for (size_t fetched = 0, size = 0;; size += field->unit) {
        while (fetched < size + field->unit) {
            size_t step = PAGE - (address + fetched) % PAGE; /* the next page may be missing */
            step = step < STRING_STEP ? step : STRING_STEP;
            if (step > room - fetched || !fetch(digester, into + fetched, address + fetched, step))
                return SIZE_MAX;
            fetched += step;
        }
        if (field->unit == 1 ? !into[size] : memcmp(into + size, terminator, field->unit) == 0)
            return size;
    }
}

static size_t copy_field(const trace_digester *digester, const trace_field *field, char *into,
                         size_t room)
{
    if (!(field->flags & TRACE_BUFFER)) {
        if (field->member.size > room)
            return SIZE_MAX;
        memcpy(into, (const char *)digester->frame + field->member.offset, field->member.size);
        return field->member.size;
    }
    uintptr_t address = value_of(digester, field->member);
    if (!address)
        return 0;
    if (field->flags & TRACE_STRING)
        return copy_string(digester, field, into, room);
    size_t size = field->unit;
    for (size_t i = 0; i < 2; i++)
        if (field->factors[i].size &&
            __builtin_mul_overflow(size, value_of(digester, field->factors[i]), &size))
            return SIZE_MAX;
    return size <= room && fetch(digester, into, address, size) ? size : SIZE_MAX;
}

uint64_t trace_digest(trace_digester *digester, const trace_layout *layout, const void *frame,
                      uint32_t direction)
{
    if (!fetch(digester, digester->frame, (uintptr_t)frame, layout->frame_size))
        return 0;
    /* Equal data in two functions, or in arguments and results, gives different digests. */
    uint64_t *words = digester->words;
    size_t count = 0;
    words[count++] = (uint64_t)(layout - layouts) << 32 | direction;
    for (size_t i = 0; i < layout->field_count; i++) {
        const trace_field *field = &layout->fields[i];
        /* Each buffer is preceded by its size, and by whether it is there at all. */
        uint64_t *header = field->flags & TRACE_BUFFER ? &words[count++] : NULL;
        if (count >= TRACE_MOST_DIGEST_BYTES / 8)
            return 0;
        size_t size = 0, room = TRACE_MOST_DIGEST_BYTES - 8 * count;
        if (field->flags & direction)
            size = copy_field(digester, field, (char *)&words[count], room);
        if (size == SIZE_MAX)
            return 0;
        if (header)
            *header = size << 1 | (value_of(digester, field->member) != 0);
        count += size / 8;
        if (size % 8)
            words[count++] &= ((uint64_t)1 << size % 8 * 8) - 1;
        if (count == TRACE_MOST_DIGEST_BYTES / 8)
            return 0;
    }
    return bundlegen_siphash_words(trace_shared->digest_key, words, count) | 1;
}
