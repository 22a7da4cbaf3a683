/* A host that ignores its runtime, and writes slots and answers ocalls by hand. */
#ifndef PLAYGROUND_H
#define PLAYGROUND_H

#include <sys/mman.h>

#include "host.h"
#include "hostile.h"

/* The generated file has wrapped it. */
#undef sgx_ecall
#ifndef ENTER
#define ENTER sgx_ecall
#endif

#define ID(name) bundlegen_function_of_##name.id
#define SDK_ID_OF_SET_UP 12 /* then soil and drive */
#define WORDS 1024

static struct playground {
    bundlegen_word words[WORDS];
    bundlegen_slot slot;
    bundlegen_word stop;
    _Alignas(4096) bundlegen_word caches[512];
    bundlegen_channel_memory ecalls, ocalls;
} *play;

static sgx_enclave_id_t target;
static uint64_t secret;
static sgx_status_t (*answer_ocall)(bundlegen_ocall_message *);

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

static sgx_status_t on_ocall(void *envelope)
{
    return answer_ocall(envelope);
}

static sgx_status_t raw_ecall(unsigned index, void *pointer)
{
    static const struct {
        size_t count;
        sgx_status_t (*bridges[6])(void *);
    } table = {6, {on_ocall, on_ocall, on_ocall, on_ocall, on_ocall, on_ocall}};
    return ENTER(target, (int)index, &table, pointer);
}

static uint64_t at(size_t word)
{
    return (uintptr_t)&play->words[word];
}

/* The status in the reply. The answer is in `play->slot`. */
static sgx_status_t request(unsigned kind, uint32_t subject, const uint64_t words[7])
{
    play->slot.header = bundlegen_wire_header(0, (bundlegen_kind)kind, subject);
    memcpy(play->slot.payload.words, words, sizeof play->slot.payload.words);
    CHECK_OK(raw_ecall(bundlegen_own_interface.first_ecall, &play->slot));
    return bundlegen_wire_status(play->slot.header);
}

#define ASK(kind, subject, ...) request(BUNDLEGEN_REQUEST_##kind, subject, (uint64_t[7]){__VA_ARGS__})
#define CALL(name, ...) ASK(CALL, ID(name), __VA_ARGS__)

static sgx_status_t greet(uint64_t ocalls, uint64_t stop, uint64_t caches)
{
    return ASK(HANDSHAKE, 0, bundlegen_descriptor_fingerprint(&bundlegen_own_interface), 1, ocalls, stop, caches);
}

static void greet_properly(void)
{
    CHECK_OK(greet((uintptr_t)&play->ocalls, (uintptr_t)&play->stop, (uintptr_t)play->caches));
}

static void open_playground(sgx_enclave_id_t id)
{
    target = id;
    play = mmap(NULL, sizeof *play, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(bundlegen_cache_layout_offset(&bundlegen_own_interface, 2) <= sizeof play->caches);
    play->words[1] = (uintptr_t)play, play->words[2] = sizeof *play;
    CHECK_OK(raw_ecall(SDK_ID_OF_SET_UP, play->words));
    secret = play->words[0];
    memset(play->words, 0, sizeof play->words);
}

static inline void soil_enclave(void)
{
    CHECK_OK(raw_ecall(SDK_ID_OF_SET_UP + 1, NULL));
}

/* The status of the ocalls that the enclave then makes. */
static sgx_status_t drive_enclave(int which, size_t n)
{
    bundlegen_word *frame = play->slot.payload.words;
    frame[0] = (uint64_t)which << 32, frame[1] = n;
    CHECK_OK(raw_ecall(SDK_ID_OF_SET_UP + 2, frame));
    return (sgx_status_t)(uint32_t)frame[0];
}

/* Guarantee 6. No input has these bytes, and a run of five is no accident. */
static inline void check_no_marker(const void *memory, size_t size)
{
    /* Unlike memmem, this does not tell the fuzzer what is sought. */
    const uint8_t *next = memory, *last = next + size - 5;
    for (; next <= last && (next = memchr(next, MARKER, (size_t)(last - next) + 1)); next++)
        if (!((next[0] ^ next[1]) | (next[0] ^ next[2]) | (next[0] ^ next[3]) |
              (next[0] ^ next[4])))
            __builtin_trap();
}

#endif
