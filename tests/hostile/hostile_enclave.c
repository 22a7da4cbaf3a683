#include "hostile_t.h"

#include <sanitizer/asan_interface.h>
#include <string.h>

#include "check.h"
#include "hostile.h"

static _Alignas(4096) uint8_t secret[SECRET_SIZE];
static uint8_t *host_memory;
static size_t host_size;

/* The fuzzers' build calls this instead: else most addresses that they try would be unmapped. */
#undef sgx_is_outside_enclave
int sgx_is_outside_enclave(const void *address, size_t size);

int is_in_playground(const void *address, size_t size)
{
    size_t offset = (uintptr_t)address - (uintptr_t)host_memory;
    return (!host_size || (offset < host_size && size <= host_size - offset)) &&
           sgx_is_outside_enclave(address, size);
}

/* Under ASan, any access to the secret is reported. */
uintptr_t set_up(void *memory, size_t size)
{
    host_memory = memory, host_size = size;
    memset(secret, MARKER, sizeof secret);
    ASAN_POISON_MEMORY_REGION(secret, sizeof secret);
    return (uintptr_t)secret;
}

__attribute__((no_sanitize("address"))) void soil(void)
{
    uint8_t stack[16384], *heap = malloc(16384);
    memset(stack, MARKER, sizeof stack);
    memset(heap, MARKER, 16384);
    __asm__ volatile("" : : "r"(stack), "r"(heap) : "memory");
    free(heap);
}

void unmarked(void)
{
    __builtin_trap();
}
void private_one(void)
{
    __builtin_trap();
}
int add(int a, int b)
{
    return a ^ b;
}
long double extend(int x)
{
    return x;
}
struct wide mirror(struct wide w)
{
    return w;
}
int get(uint32_t key)
{
    return (int)key % 3;
}
void put(uint32_t key, int value)
{
    (void)key, (void)value;
}

/* Each of these touches all that it was promised, for the sanitizer to see. */
static void touch(void *data, size_t size)
{
    if (data && size > 1)
        memmove(data, (char *)data + 1, size - 1);
}

void ints(int *values, size_t n)
{
    touch(values, n);
}
void longs(long *values, size_t n)
{
    touch(values, n * sizeof(long));
}
void text(char *s)
{
    touch(s, s ? strlen(s) : 0);
}

void wide_text(wchar_t *s)
{
    while (s && *s)
        *s++ = L'w';
}

size_t copy(uint8_t *to, size_t n, const uint8_t *source, size_t m)
{
    if (to && source)
        memcpy(to, source, (n < m ? n : m) / 2);
    return m;
}

int named(const char *name, char *to, size_t n)
{
    return (int)copy((uint8_t *)to, n, (const uint8_t *)name, name ? strlen(name) : 0);
}

void deep(struct blob *blobs, size_t k, uint64_t how)
{
    for (size_t i = 0; blobs && i < k; i++) {
        touch(blobs[i].items, blobs[i].n * 2);
        blobs[i].n = how == SHORTEN    ? blobs[i].n / 2
                     : how == OVERFLOW ? (size_t)1 << 63
                                       : blobs[i].n + (how == GROW);
        if (how == POINT_OUTSIDE)
            blobs[i].items = (uint16_t *)host_memory;
    }
}

static sgx_status_t drive_stream(uint8_t *bytes, size_t n, char *word)
{
    bundlegen_stream *stream;
    bundlegen_future future;
    struct wide w = {{0}};
    int sums[3];
    sgx_status_t status = bundlegen_stream_open(&stream);
    for (int i = 0; i < 3 && !status; i++) {
        host_add_async(stream, &future, &sums[i], i, 1);
        host_fill_async(stream, NULL, NULL, bytes, n);
        host_text_async(stream, NULL, word);
        host_mirror_async(stream, NULL, &w, w);
        bundlegen_poll(&future);
        bundlegen_wait(&future);
    }
    return status ? status : bundlegen_stream_close(stream);
}

/* Makes ocalls, and checks what the enclave may rely on whatever the host answers. */
int drive(int which, size_t n)
{
    uint8_t *bytes = calloc(1, n + !n);
    uint16_t *items = calloc(3, sizeof *items);
    struct blob blob = {3, items};
    struct wide w = {{0}};
    char word[] = "word";
    int sums[4] = {0}, one = 1;
    size_t done = 0;
    sgx_status_t status = which == DRIVE_ADD    ? host_add(sums, 1, 2)
                          : which == DRIVE_FILL ? host_fill(NULL, bytes, n)
                          : which == DRIVE_TEXT ? host_text(word)
                          : which == DRIVE_DEEP ? host_deep(&blob)
                          : which == DRIVE_WIDE ? host_mirror(&w, w)
                          : which == DRIVE_BATCH
                              ? host_add_batch(4, &done, BUNDLEGEN_EACH(sums), BUNDLEGEN_SAME(&one),
                                               BUNDLEGEN_SAME(&one))
                          : which == DRIVE_STREAM ? drive_stream(bytes, n, word)
                                                  : host_fill(NULL, host_memory, 8);
    if (blob.items != items || blob.n > 3 || word[4] || done > 4)
        __builtin_trap();
    free(bytes);
    free(items);
    return (int)status;
}
