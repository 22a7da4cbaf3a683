#include <errno.h>
#include <mbusafecrt.h>
#include <string.h>
#if ON_SIMULATOR
#include <malloc.h>
#endif

#include "check.h"
#include "rules_t.h"
#include "sgx_thread.h"
#include "sgx_trts.h"

static sgx_thread_mutex_t mutex = SGX_THREAD_MUTEX_INITIALIZER;
static sgx_thread_cond_t grown = SGX_THREAD_COND_INITIALIZER;
static int total;

int count_up(void)
{
    static int count;
    return ++count;
}

int count_up_thread_local(void)
{
#if ON_SIMULATOR /* in the SDK's simulation mode it would alias one of the host's */
    static _Thread_local int count = 10;
    return ++count;
#else
    return 0;
#endif
}

int private_one(void)
{
    return 1;
}

void visit_host(int allowing)
{
    volatile int survives = 77;
    CHECK_OK(allowing ? host_allowing() : host_plain());
    CHECK_EQ(survives, 77);
}

static void check_within(const void *address, size_t size)
{
    CHECK(sgx_is_within_enclave(address, size) && !sgx_is_outside_enclave(address, size));
}

static void check_neither(const void *address, size_t size)
{
    CHECK(!sgx_is_within_enclave(address, size) && !sgx_is_outside_enclave(address, size));
}

void check_ranges(void *host, size_t size)
{
    char local[32] = "";
    char *heap = calloc(1, 100);
    check_within(local, sizeof local);
    check_within(heap, 100);
    check_within(heap, 0);
    check_within(&total, sizeof total);
    check_within("constant", 9);
    CHECK(sgx_is_outside_enclave(host, size) && !sgx_is_within_enclave(host, size));
    check_neither(host, SIZE_MAX);
    check_neither(heap, SIZE_MAX);
    check_neither(heap, (size_t)1 << 40);
    check_neither((void *)4096, (uintptr_t)&total);
    free(heap);
}

size_t allocate_all(size_t each)
{
    size_t count = 0;
    void **last = NULL;
    for (void **block; (block = malloc(each)); count++) {
        *block = (void *)last;
        last = block;
    }
    while (last) {
        void **before = *last;
        free((void *)last);
        last = before;
    }
    return count;
}

void shuffle_heap(unsigned rounds)
{
    enum { SLOTS = 64 };
    unsigned char *blocks[SLOTS] = {0};
    size_t sizes[SLOTS] = {0};
    for (unsigned round = 0, seed = 1; round < rounds; round++) {
        seed = seed * 1103515245 + 12345;
        size_t slot = (seed >> 8) % SLOTS, size = 1 + (seed >> 16) % 3000;
        size_t kept = sizes[slot] < size ? sizes[slot] : size;
        if (round % 3) {
            blocks[slot] = realloc(blocks[slot], size);
        } else {
            size_t alignment = (size_t)16 << round % 7;
            free(blocks[slot]);
            blocks[slot] = memalign(alignment, size);
            CHECK_EQ((uintptr_t)blocks[slot] % alignment, 0);
            kept = 0;
        }
        check_within(blocks[slot], size);
        for (size_t i = 0; i < kept; i++)
            CHECK_EQ(blocks[slot][i], slot);
        memset(blocks[slot], (int)slot, sizes[slot] = size);
    }
    for (size_t slot = 0; slot < SLOTS; slot++)
        free(blocks[slot]);
}

int errno_after_ocall(int propagate)
{
    errno = EDOM;
    CHECK_OK(propagate ? fail_loudly() : fail_quietly());
    return errno;
}

void echo(void *bytes, size_t size)
{
    CHECK_OK(host_reverse(bytes, size));
}

void copy_out(void *host, size_t size)
{
    CHECK_OK(memcpy_verw_s(host, size, "abcdefg", size));
}

void take_string(const char *text)
{
    (void)text;
}

void stay(int *flag)
{
    __atomic_store_n(flag, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(flag, __ATOMIC_SEQ_CST) == 1 && !sgx_is_enclave_crashed())
        __builtin_ia32_pause();
    __atomic_store_n(flag, 3, __ATOMIC_SEQ_CST);
}

void give_up(void)
{
    abort();
}

void overrun_heap(size_t size)
{
    volatile char *bytes = malloc(size);
    bytes[size] = 1;
}

int lock(void)
{
    return sgx_thread_mutex_lock(&mutex);
}

int unlock(void)
{
    return sgx_thread_mutex_unlock(&mutex);
}

void add_under_lock(int times)
{
    for (int i = 0; i < times; i++) {
        CHECK_OK(lock());
        int before = total;
        CHECK_OK(host_plain());
        total = before + 1;
        CHECK_OK(i % 2 ? sgx_thread_cond_signal(&grown) : sgx_thread_cond_broadcast(&grown));
        CHECK_OK(unlock());
    }
}

int wait_for_total(int least)
{
    CHECK_OK(lock());
    while (total < least)
        CHECK_OK(sgx_thread_cond_wait(&grown, &mutex));
    int seen = total;
    CHECK_OK(unlock());
    return seen;
}
