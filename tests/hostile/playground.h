/*
 * A host that writes requests and answers ocalls by hand. It knows runtime/abi, and uses nothing of
 * the host's runtime.
 */
#pragma once

/* First, since its copy of bundlegen.h must be the one that counts. */
#include "hostile_u.h"

#include <sys/mman.h>

#include "abi/cache_layout.h"
#include "abi/graph_code.h"
#include "abi/wire.h"
#include "host.h"
#include "hostile.h"

#ifndef ENTER
#define ENTER sgx_ecall
#endif

enum { SDK_ID_SET_UP, SDK_ID_SOIL, SDK_ID_DRIVE };
#define WORDS 1024

static struct playground {
    bundlegen_word words[WORDS];
    bundlegen_slot slot;
    bundlegen_word stop;
    _Alignas(4096) bundlegen_word caches[1024];
    bundlegen_channel_memory ecalls, ocalls;
    bundlegen_queue queue;
    bundlegen_word past_the_queue[64];                   /* stays zero */
    bundlegen_word staging[BUNDLEGEN_STAGING_BYTES / 8]; /* of every channel */
    bundlegen_word heap[3 * BUNDLEGEN_STAGING_BYTES / 8];
} *play;

/* The slot through which drive_worker calls, and to which that call's ocalls come home. */
#define HOME (&play->ecalls.mailboxes[0].slot)

static sgx_enclave_id_t target;
static struct enclave_view *view;
static uint64_t secret;
static sgx_status_t (*answer_ocall)(bundlegen_ocall_message *);

void host_unmarked(char *s)
{
    abort();
}
void host_real(long double x)
{
    abort();
}
int host_add(int a, int b)
{
    abort();
}
long host_fill(uint8_t *to, size_t n)
{
    abort();
}
void host_text(char *s)
{
    abort();
}
void host_deep(struct blob *blob)
{
    abort();
}
struct wide host_mirror(struct wide w)
{
    abort();
}
void host_note(const uint8_t *data, size_t n, char c, long double x)
{
    abort();
}
void host_note_deep(struct blob *blob)
{
    abort();
}
int host_get(int key)
{
    abort();
}
long host_look_up(const char *name, uint8_t *to, size_t n)
{
    abort();
}
void host_put(int key, const char *name)
{
    abort();
}

static inline const bundlegen_function *find_function(const bundlegen_table *table,
                                                      const char *name)
{
    for (size_t id = 0; id < table->count; id++)
        if (strcmp(table->rows[id]->name, name) == 0)
            return table->rows[id];
    abort();
}

static inline const bundlegen_function *find_ecall(const char *name)
{
    return find_function(&view->interface->ecalls, name);
}

#define ID(name) find_ecall(#name)->id
#define SDK_ID(name) find_ecall(#name)->sdk_id

static long unmarked_ocalls;

static sgx_status_t on_unmarked_ocall(void *frame)
{
    __atomic_fetch_add(&unmarked_ocalls, 1, __ATOMIC_RELAXED);
    return SGX_SUCCESS;
}

static sgx_status_t on_message(void *message)
{
    return answer_ocall(message);
}

static struct {
    size_t count;
    sgx_status_t (*bridges[32])(void *);
} ocall_table;

static void fill_ocall_table(const bundlegen_interface *interface)
{
    ocall_table.count = interface->first_ocall + 1;
    CHECK(ocall_table.count <= 32);
    for (size_t i = 0; i < interface->first_ocall; i++)
        ocall_table.bridges[i] = on_unmarked_ocall;
    for (size_t id = 0; id < interface->ocalls.count; id++)
        ocall_table.bridges[interface->ocalls.rows[id]->sdk_id] = on_message;
    ocall_table.bridges[interface->first_ocall] = on_message;
}

static sgx_status_t raw_ecall(unsigned index, void *pointer)
{
    return ENTER(target, (int)index, &ocall_table, pointer);
}

/* An address as a word of a frame. */
static inline uint64_t at(size_t word)
{
    return (uintptr_t)&play->words[word];
}

/* Gives the status in the reply. The answer is in `play->slot`. */
static sgx_status_t request(unsigned kind, uint32_t subject, bundlegen_payload payload)
{
    play->slot.header = bundlegen_wire_header(0, (bundlegen_kind)kind, subject);
    play->slot.payload = payload;
    CHECK_OK(raw_ecall(view->interface->first_ecall, &play->slot));
    return bundlegen_wire_status(play->slot.header);
}

/* After the kind comes a member of bundlegen_payload, such as `.flush = {ring}`. */
#define ASK(kind, ...) request(BUNDLEGEN_REQUEST_##kind, 0, (bundlegen_payload){__VA_ARGS__})
/* These take the words of a frame, in which the result comes first. */
#define CALL_AS(kind, id, ...)                                                                     \
    request(BUNDLEGEN_REQUEST_##kind, id, (bundlegen_payload){.words = {__VA_ARGS__}})
#define CALL(name, ...) CALL_AS(CALL, ID(name), __VA_ARGS__)
#define CALL_AND_CACHE(name, ...) CALL_AS(CALL_AND_CACHE, ID(name), __VA_ARGS__)

/* For a request that fits the slot. */
static inline sgx_status_t request_batch(uint32_t id, uint64_t calls,
                                         const bundlegen_column columns[3])
{
    bundlegen_payload payload;
    bundlegen_batch_request *batch = (bundlegen_batch_request *)&payload;
    batch->calls = calls;
    memcpy(batch->columns, columns, 3 * sizeof *columns);
    return request(BUNDLEGEN_REQUEST_BATCH, id, payload);
}

#define BATCH(name, calls, ...) request_batch(ID(name), calls, (bundlegen_column[3]){__VA_ARGS__})

static bundlegen_handshake_request good_handshake(void)
{
    return (bundlegen_handshake_request){
        .fingerprint = bundlegen_descriptor_fingerprint(view->interface),
        .session = 1,
        .ocall_channels = &play->ocalls,
        .stop = &play->stop,
        .caches = play->caches,
        .lock_pauses = 4,
    };
}

static void shake_hands(void)
{
    CHECK_OK(ASK(HANDSHAKE, .handshake = good_handshake()));
}

static void open_playground(sgx_enclave_id_t id)
{
    target = id;
    play = mmap(NULL, sizeof *play, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    play->words[1] = (uintptr_t)play, play->words[2] = sizeof *play;
    CHECK_OK(raw_ecall(SDK_ID_SET_UP, play->words));
    view = (struct enclave_view *)play->words[0];
    secret = view->secret;
    fill_ocall_table(view->interface);
    memset(play->words, 0, sizeof play->words);
    CHECK(bundlegen_cache_layout_offset(view->interface, view->interface->memoized.count) <=
          sizeof play->caches);
}

static inline void soil_enclave(void)
{
    CHECK_OK(raw_ecall(SDK_ID_SOIL, NULL));
}

/* Gives the status of the ocalls that the enclave then makes. */
static sgx_status_t drive_enclave(int which, size_t n)
{
    bundlegen_word *frame = play->slot.payload.words;
    frame[0] = (uint64_t)which << 32, frame[1] = n;
    sgx_status_t status = raw_ecall(SDK_ID_DRIVE, frame);
    return status ? status : (sgx_status_t)(uint32_t)frame[0];
}

static inline void post_drive(size_t channel, int which, size_t n)
{
    bundlegen_mailbox *mailbox = &play->ecalls.mailboxes[channel];
    mailbox->slot.payload = (bundlegen_payload){.words = {(uint64_t)which << 32, n}};
    mailbox->slot.header =
        bundlegen_wire_header(mailbox->ticket / 2 + 1, BUNDLEGEN_REQUEST_CALL, ID(drive_marked));
    play->ecalls.worker_channels[0] = bundlegen_wire_channel_bit(channel);
}

/* As drive_enclave, but as a worker. It hardly spins, so each ocall at home brings a message. */
static inline sgx_status_t drive_worker(int which, size_t n)
{
    post_drive(0, which, n);
    CHECK_OK(ASK(SERVE, .serve = {&play->ecalls, 0}));
    sgx_status_t status = bundlegen_wire_status(HOME->header);
    return status ? status : (sgx_status_t)(uint32_t)HOME->payload.answer;
}

static inline void return_from_home(bundlegen_slot *slot, sgx_status_t status)
{
    slot->header =
        bundlegen_wire_header(bundlegen_wire_number(slot->header), BUNDLEGEN_HOME_RETURN, status);
}

/* Has the enclave believe that a worker watches each channel, and acts for any thread. */
static inline void offer_host_workers(void)
{
    play->ocalls.served_channels = UINT64_MAX;
    for (size_t channel = 0; channel < BUNDLEGEN_MAILBOXES; channel++)
        play->ocalls.infos[channel].owner_stack_size = UINT64_MAX;
}

/* Gives that address as the queue of any thread, and of drive_worker's calls. */
static inline void offer_queue(uint64_t address)
{
    play->ocalls.queue_rows = 1;
    play->ocalls.queues[0] = (bundlegen_queue_row){.stack_size = UINT64_MAX, .queue = address};
    play->ecalls.infos[0].queue = address;
}

static inline void check_nothing_is_past_the_queue(void)
{
    for (size_t i = 0; i < sizeof play->past_the_queue / 8; i++)
        CHECK_EQ(play->past_the_queue[i], 0);
}

/* Answers as if every call had succeeded. */
static inline sgx_status_t answer_plainly(bundlegen_ocall_message *message)
{
    bundlegen_payload *payload = &message->slot.payload;
    unsigned kind = bundlegen_wire_kind(message->slot.header);
    play->ocalls.queues[0].ecall_stack = message->host_stack;
    for (size_t i = 0; i < BUNDLEGEN_RING_SLOTS; i++)
        play->ocalls.rings[0].slots[i].header = BUNDLEGEN_REPLY;
    if (kind == BUNDLEGEN_REQUEST_BATCH)
        payload->ocall_batch.done = payload->ocall_batch.calls;
    if (kind == BUNDLEGEN_REQUEST_ALLOCATE)
        payload->answer = (uintptr_t)play->heap;
    if (kind == BUNDLEGEN_REQUEST_STAGING)
        play->ocalls.infos[message->channel].staging = (uintptr_t)play->staging;
    if (kind == BUNDLEGEN_REQUEST_AWAIT_HOME) {
        if (bundlegen_wire_kind(HOME->header) == BUNDLEGEN_HOME_BATCH)
            HOME->payload.ocall_batch.done = HOME->payload.ocall_batch.calls;
        return_from_home(HOME, SGX_SUCCESS);
    }
    message->slot.header = BUNDLEGEN_REPLY;
    return SGX_SUCCESS;
}

/* Guarantee 6. No input has these bytes, and a run of five is no accident. */
static inline void check_no_marker(const void *memory, size_t size)
{
    /* Unlike memmem, this does not tell the fuzzer what is sought. */
    const uint8_t *next = memory, *last = next + size - 5;
    for (; next <= last && (next = memchr(next, MARKER, (size_t)(last - next) + 1)); next++) {
        int differences = 0;
        for (int i = 0; i < 5; i++) /* another thread may have changed the first byte since */
            differences |= next[i] ^ MARKER;
        if (!differences)
            __builtin_trap();
    }
}
