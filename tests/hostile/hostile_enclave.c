#include "hostile_t.h"

#include <sanitizer/asan_interface.h>
#include <string.h>

#include "abi/wire.h"
#include "base/atomic.h"
#include "check.h"
#include "enclave/cache/index.h"
#include "enclave/interface.h"
#include "hostile.h"

static _Alignas(4096) uint8_t secret[SECRET_SIZE];
static uint8_t *host_memory;
static size_t host_size;
static struct enclave_view view;

int heap_has_room(size_t size)
{
    /* A size this large has probably wrapped, or soon would. */
    CHECK(size <= PTRDIFF_MAX);
    return !view.faults.limits_heap || --view.faults.allocations_left >= 0;
}

int host_stack_has_room(void)
{
    return !view.faults.host_stack_is_full;
}

int enclave_is_vast(void)
{
    return view.faults.enclave_is_vast;
}

int enclave_has_crashed(void)
{
    BUNDLEGEN_ADD(view.crash_checks, 1);
    /* A loop that keeps hearing of the crash would never end. */
    CHECK(!view.faults.has_crashed || ++view.faults.has_crashed < 1000);
    return view.faults.has_crashed;
}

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
    view.secret = (uintptr_t)secret;
    view.interface = &bundlegen_own_interface;
    view.first_cache_lock = &bundlegen_cache_indexes[0].lock;
    return (uintptr_t)&view;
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
int first(struct vast v)
{
    return (int)v.parts[0];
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
        status = host_add_async(stream, &future, &sums[i], i, 1);
        status = status ? status : host_fill_async(stream, NULL, NULL, bytes, n);
        status = status ? status : host_text_async(stream, NULL, word);
        status = status ? status : host_mirror_async(stream, NULL, &w, w);
        bundlegen_poll(&future);
        bundlegen_wait(&future);
    }
    sgx_status_t failure = bundlegen_stream_close(stream);
    return status ? status : failure;
}

/* The host gets a marked ocall while a stream's call is under way. Gives that call's status. */
static sgx_status_t interrupt_stream(size_t polls)
{
    bundlegen_stream *stream;
    bundlegen_future future;
    int sum = 0;
    sgx_status_t status = bundlegen_stream_open(&stream);
    status = status ? status : host_add_async(stream, &future, &sum, 1, 2);
    status = status ? status : host_add(NULL, 3, 4);
    if (!status && polls)
        bundlegen_poll(&future);
    status = status ? status : bundlegen_wait(&future);
    CHECK(!status || !sum);
    bundlegen_stream_close(stream);
    return status;
}

/* Closes a stream while its call is under way. Gives that call's status. */
static sgx_status_t close_early(void)
{
    bundlegen_stream *stream;
    bundlegen_future future;
    CHECK_OK(host_add(NULL, 1, 2)); /* shows the host where the stack is */
    CHECK_OK(bundlegen_stream_open(&stream));
    CHECK_OK(host_add_async(stream, &future, NULL, 1, 2));
    bundlegen_stream_close(stream);
    return bundlegen_poll(&future);
}

/* Sends a long double whose six bytes of padding are markers, by each path. */
static sgx_status_t send_reals(void)
{
    long double reals[2] = {1, 2};
    bundlegen_stream *stream = NULL;
    for (size_t i = 0; i < 2; i++)
        memset((char *)&reals[i] + 10, MARKER, 6);
    sgx_status_t status = host_real(reals[0]);
    status = status ? status : host_real_batch(2, NULL, BUNDLEGEN_EACH(reals));
    status = status ? status : bundlegen_stream_open(&stream);
    status = status ? status : host_real_async(stream, NULL, reals[1]);
    sgx_status_t failure = bundlegen_stream_close(stream);
    return status ? status : failure;
}

static sgx_status_t misuse_streams(void)
{
    CHECK_EQ(bundlegen_stream_open(NULL), SGX_ERROR_INVALID_PARAMETER);
    CHECK_EQ(bundlegen_stream_drain(NULL), SGX_ERROR_INVALID_PARAMETER);
    CHECK_EQ(bundlegen_poll(NULL), SGX_ERROR_INVALID_PARAMETER);
    CHECK_EQ(bundlegen_wait(NULL), SGX_ERROR_INVALID_PARAMETER);
    return host_add_async(NULL, NULL, NULL, 1, 2);
}

/* Gives the status of opening one more stream than there are rings. */
static sgx_status_t open_all_streams(void)
{
    bundlegen_stream *streams[BUNDLEGEN_RINGS + 1];
    sgx_status_t status = SGX_SUCCESS;
    size_t count = 0;
    while (!status && count <= BUNDLEGEN_RINGS)
        status = bundlegen_stream_open(&streams[count++]);
    CHECK(status != BUNDLEGEN_ERROR_TOO_MANY_STREAMS || count == BUNDLEGEN_RINGS + 1);
    while (count)
        CHECK_OK(bundlegen_stream_close(streams[--count]));
    return status;
}

/* The first call is not deferred, and so shows the host where its stack is. */
static sgx_status_t defer_calls(const uint8_t *bytes, size_t n, struct blob *blob)
{
    long double real = 1;
    memset((char *)&real + 10, MARKER, 6);
    sgx_status_t status = host_add(NULL, 1, 2);
    status = status ? status : host_note(bytes, n, 'c', real);
    status = status ? status : host_note_deep(blob);
    return status ? status : bundlegen_flush_deferred();
}

static uint64_t count_hits(void)
{
    return host_get_cache_counters().hits + host_look_up_cache_counters().hits;
}

/* Asks each question twice. A hit repeats the answer before it. */
static sgx_status_t ask_twice(uint8_t *bytes, size_t n)
{
    int values[2] = {0};
    long lengths[2] = {0};
    uint8_t *again = calloc(1, n + !n);
    sgx_status_t status = host_get(&values[0], (int)(n % 5));
    status = status ? status : host_look_up(&lengths[0], "name", bytes, n);
    uint64_t hits = count_hits();
    status = status ? status : host_get(&values[1], (int)(n % 5));
    status = status ? status : host_look_up(&lengths[1], "name", again, n);
    /* A host that is consulted may have a hit run again, and answer otherwise. */
    if (!status && count_hits() == hits + 2 && !view.may_be_consulting)
        CHECK(values[0] == values[1] && lengths[0] == lengths[1] && !memcmp(bytes, again, n));
    free(again);
    return status;
}

/* Waits n times with nobody to wake it. Then it wakes itself in each way, and takes those. */
static sgx_status_t wait_and_wake(size_t n)
{
    const void *self = &view, *waiters[] = {self, self};
    sgx_status_t status = SGX_SUCCESS;
    int result;
    for (size_t i = 0; i < n % 8 && !status; i++)
        status = sgx_thread_wait_untrusted_event_ocall(&result, self);
    uint64_t spun = bundlegen_spin_counters().spun;
    CHECK_OK(sgx_thread_set_untrusted_event_ocall(&result, self) || result);
    CHECK_OK(sgx_thread_set_multiple_untrusted_events_ocall(&result, waiters, 2) || result);
    CHECK_OK(sgx_thread_setwait_untrusted_events_ocall(&result, self, self) || result);
    for (int i = 0; i < 3; i++)
        CHECK_OK(sgx_thread_wait_untrusted_event_ocall(&result, self) || result);
    CHECK_EQ(bundlegen_spin_counters().spun, spun + 4);
    return status;
}

struct arguments {
    uint8_t *bytes;
    size_t n;
    struct blob blob;
    char word[5];
    size_t done;
};

static sgx_status_t make_ocalls(int which, struct arguments *given)
{
    struct wide w = {{0}};
    int sums[4] = {0}, one = 1;
    switch (which) {
    case DRIVE_ADD:
        return host_add(sums, 1, 2);
    case DRIVE_FILL:
        return host_fill(NULL, given->bytes, given->n);
    case DRIVE_TEXT:
        return host_text(given->word);
    case DRIVE_DEEP:
        return host_deep(&given->blob);
    case DRIVE_WIDE:
        return host_mirror(&w, w);
    case DRIVE_BATCH:
        return host_add_batch(4, &given->done, BUNDLEGEN_EACH(sums), BUNDLEGEN_SAME(&one),
                              BUNDLEGEN_SAME(&one));
    case DRIVE_STREAM:
        return drive_stream(given->bytes, given->n, given->word);
    case DRIVE_INTERRUPTED_STREAM:
        return interrupt_stream(given->n % 2);
    case DRIVE_CLOSE:
        return close_early();
    case DRIVE_REALS:
        return send_reals();
    case DRIVE_UNMARKED:
        return host_unmarked(given->word);
    case DRIVE_FOREIGN:
        return host_fill(NULL, host_memory, 8);
    case DRIVE_VAST: /* rounded up, the size wraps to zero */
        return host_fill(NULL, given->bytes, SIZE_MAX - 7);
    case DRIVE_MISUSE:
        return misuse_streams();
    case DRIVE_DEFERRED:
        return defer_calls(given->bytes, given->n, &given->blob);
    case DRIVE_CACHED:
        return ask_twice(given->bytes, given->n);
    case DRIVE_WRITER:
        return host_put((int)(given->n % 5), "name");
    case DRIVE_WAITS:
        return wait_and_wake(given->n);
    default:
        return open_all_streams();
    }
}

/* Makes ocalls, and checks what the enclave may rely on whatever the host answers. */
int drive(int which, size_t n)
{
    uint16_t *items = calloc(3, sizeof *items);
    struct arguments given = {calloc(1, n + !n), n, {3, items}, "word", 0};
    sgx_status_t status = make_ocalls(which, &given);
    CHECK(given.blob.items == items && given.blob.n <= 3 && !given.word[4] && given.done <= 4);
    free(given.bytes);
    free(items);
    return (int)status;
}

/* The fuzzers call this with any arguments. */
int drive_marked(unsigned which, size_t n)
{
    return drive((int)(which % DRIVES), n % (2 * BUNDLEGEN_STAGING_BYTES));
}
