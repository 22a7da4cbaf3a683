/*
 * Prints each access of the enclave to host memory, for test_object_code.py. The memory is
 * unreadable while the enclave runs; a fault opens it for one instruction.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <ucontext.h>

#include "host.h"
#include "sgx_edger8r.h"

static sgx_status_t watched_ecall(sgx_enclave_id_t, int, const void *, void *);
#define ENTER watched_ecall
#include "playground.h"

#define TRAP_FLAG 0x100

static struct {
    void *code, *address;
    int writes, turn;
} accesses[20000];
static size_t access_count;
static int turn; /* counts ocalls, in each of which the host writes new data */

static void protect(int is_closed)
{
    CHECK_OK(mprotect(play, sizeof *play, is_closed ? PROT_NONE : PROT_READ | PROT_WRITE));
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    protect(number == SIGTRAP);
    registers[REG_EFL] ^= TRAP_FLAG;
    if (number == SIGTRAP)
        return;
    CHECK((size_t)((char *)info->si_addr - (char *)play) < sizeof *play && access_count < 20000);
    accesses[access_count].code = (void *)registers[REG_RIP];
    accesses[access_count].address = info->si_addr;
    accesses[access_count].turn = turn;
    accesses[access_count++].writes = registers[REG_ERR] >> 1 & 1;
}

static sgx_status_t watched_ecall(sgx_enclave_id_t id, int index, const void *table, void *pointer)
{
    protect(1);
    sgx_status_t status = sgx_ecall(id, index, table, pointer);
    protect(0);
    return status;
}

#define IS_IN(address, part) ((size_t)((char *)(address) - (char *)&(part)) < sizeof(part))

/* The other words are headers, tickets and hints, which the runtime polls. */
static int is_data(const void *address)
{
    for (size_t channel = 0; channel < BUNDLEGEN_CHANNELS; channel++)
        if (IS_IN(address, play->ocalls.infos[channel].staging))
            return 1;
    return IS_IN(address, play->words) || IS_IN(address, play->slot) ||
           IS_IN(address, HOME->payload) || IS_IN(address, play->staging);
}

/* `once` says that no word of the data may be read twice in one turn. */
static void show(const char *what, int once, sgx_status_t status)
{
    Dl_info object, enclave;
    CHECK_OK(status);
    CHECK(access_count && dladdr((void *)secret, &enclave));
    for (size_t i = 0; i < access_count; i++) {
        CHECK(dladdr(accesses[i].code, &object) && object.dli_fbase == enclave.dli_fbase);
        printf("%s/%d %d %lx %lu %d\n", what, accesses[i].turn,
               once && is_data(accesses[i].address),
               (char *)accesses[i].code - (char *)object.dli_fbase,
               (char *)accesses[i].address - (char *)play, accesses[i].writes);
    }
    access_count = 0;
    turn++;
}

static sgx_status_t answer_all(bundlegen_ocall_message *message)
{
    protect(0);
    turn++;
    sgx_status_t status = answer_plainly(message);
    protect(1);
    return status;
}

static void watch_graph_and_worker(void)
{
    const bundlegen_step steps[] = {{BUNDLEGEN_DO_LOAD, 0, 0, 0, 5, at(20) + 3},
                                    {BUNDLEGEN_DO_CALL, 0, 0, 16, (uint16_t)ID(add), 0},
                                    {BUNDLEGEN_DO_STORE_AT, 0, 16, 8, 2, at(22) + 7}};
    memset(play->words, 0, sizeof play->words);
    memcpy(play->words, steps, sizeof steps);
    show("graph", 0, ASK(GRAPH_ONCE, .graph = {play->words, 3, &play->words[10], 48}));
    play->ecalls.worker_channels[0] = 1 | bundlegen_wire_channel_bit(BUNDLEGEN_MAILBOXES);
    play->ecalls.mailboxes[0].slot.header =
        bundlegen_wire_header(1, BUNDLEGEN_REQUEST_CALL, ID(add));
    play->ecalls.rings[0].slots[1].header =
        bundlegen_wire_header(1, BUNDLEGEN_REQUEST_CALL, ID(extend));
    show("worker", 0, ASK(SERVE, .serve = {&play->ecalls, 0}));
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    CHECK(!sigaction(SIGSEGV, &action, NULL) && !sigaction(SIGTRAP, &action, NULL));
    open_playground(create_enclave(ENCLAVE_PATH));
    shake_hands();
    show("handshake", 0, SGX_SUCCESS);
    answer_ocall = answer_all;

    show("scalars", 1, CALL(add, 1, 2));
    show("far-frame", 1, CALL(mirror, at(0)));
    show("aligned", 1, CALL(longs, at(0), 100));
    show("odd-input", 1, CALL(copy, 0, 0, 0, at(0) + 3, 70));
    show("odd-output", 0, CALL(copy, 0, at(20) + 5, 29, at(0), 29));
    show("bridge", 0, raw_ecall(SDK_ID(add), (char *)play->words + 4));
    strcpy((char *)play->words + 5, "some words of text");
    show("string", 0, CALL(text, at(0) + 5, 0));
    show("cache", 0, CALL_AND_CACHE(named, 0, at(0) + 5, 0, at(30) + 1, 11));
    show("invalidation", 0, CALL(put, 1));
    show("audit", 0, ASK(AUDIT, .answer = 0));
    play->words[0] = 8, play->words[1] = at(4);
    show("deep", 1, CALL(deep, at(0), 1, KEEP));
    show("bundle", 1, CALL(pick, 0, at(0), 3, 1, 1));
    show("dense-batch", 1, BATCH(add, 40, {at(100), 4}, {at(0), 4}, {at(50), 4}));
    show("strided-batch", 0, BATCH(add, 9, {at(100) + 4, 12}, {at(0) + 2, 6}, {at(50), 0}));
    watch_graph_and_worker();
    show("ping", 1, ASK(PING, .ping = {1, 1}));
    for (int which = 0; which < DRIVE_FOREIGN; which++)
        show("home", which <= DRIVE_BATCH, drive_worker(which, 13));
    offer_queue((uintptr_t)&play->queue);
    show("deferred-on-a-worker", 1, drive_worker(DRIVE_DEFERRED, 13));
    show("deferred", 1, drive_enclave(DRIVE_DEFERRED, 13));
    CHECK(play->queue.used);
    play->queue.used = 0;
    show("cached", 1, drive_enclave(DRIVE_CACHED, 13));
    show("writer", 1, drive_enclave(DRIVE_WRITER, 13));
    show("waits", 0, drive_enclave(DRIVE_WAITS, 1));
    offer_host_workers();
    for (int which = 0; which < DRIVE_FOREIGN; which++)
        show("ocall", which <= DRIVE_BATCH, drive_enclave(which, 13));
    show("detach", 1, ASK(DETACH, .answer = 0));
    return 0;
}
