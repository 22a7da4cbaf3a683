/* A bad request, or a fault, for each check of the enclave's runtime. */
#include "cases.h"
#include "playground.h"

#include "base/atomic.h"

#define REFUSED(status) CHECK_EQ(status, SGX_ERROR_INVALID_PARAMETER)
#define FAILED(status) CHECK_EQ(status, BUNDLEGEN_ERROR_CHECK_FAILED)
#define STOPPED(status) CHECK_EQ(status, BUNDLEGEN_ERROR_STOPPED)
#define NO_MEMORY(status) CHECK_EQ(status, SGX_ERROR_OUT_OF_MEMORY)
#define HUGE ((uint64_t)1 << 63)
#define SECRET ((void *)secret)

CASE(g3_only_marked_functions_can_be_reached)
{
    open_playground(eid);
    for (uint32_t id = (uint32_t)view->interface->ecalls.count; id < 40; id++) {
        REFUSED(CALL_AS(CALL, id, 0));
        REFUSED(CALL_AS(BATCH, id, 0));
    }
    REFUSED(CALL_AS(CALL, 0xffffff, 0));
    REFUSED(CALL_AND_CACHE(add, 0));
    REFUSED(request(BUNDLEGEN_REPLY, 0, (bundlegen_payload){0}));
    for (unsigned kind = BUNDLEGEN_REQUEST_AWAIT; kind < 256; kind++)
        REFUSED(request(kind, 0, (bundlegen_payload){0}));
    CHECK_OK(CALL(add, 0));
}

CASE(g3_a_worker_takes_no_request_that_needs_an_ecall)
{
    open_playground(eid);
    bundlegen_slot *slot = &play->ecalls.mailboxes[0].slot;
    play->ecalls.worker_channels[0] = 1;
    for (unsigned kind = BUNDLEGEN_REQUEST_HANDSHAKE, number = 1; kind < 256; kind++) {
        slot->header = bundlegen_wire_header(number++, (bundlegen_kind)kind, 0);
        slot->payload.serve = (bundlegen_serve_request){.channels = &play->ecalls};
        CHECK_OK(ASK(SERVE, .serve = {&play->ecalls, 0}));
        REFUSED(bundlegen_wire_status(slot->header));
    }
}

/* The status of a handshake in which one member is wrong. */
#define SHAKE_WITH(member, value)                                                                  \
    (offer = good_handshake(), offer.member = (value), ASK(HANDSHAKE, .handshake = offer))

CASE(g4_the_handshake)
{
    bundlegen_handshake_request offer;
    open_playground(eid);
    CHECK_EQ(SHAKE_WITH(fingerprint, 1), BUNDLEGEN_ERROR_MISMATCH);
    REFUSED(SHAKE_WITH(stop, SECRET));
    REFUSED(SHAKE_WITH(stop, NULL));
    REFUSED(SHAKE_WITH(ocall_channels, SECRET));
    REFUSED(SHAKE_WITH(ocall_channels, &play->ocalls.leave_count));
    REFUSED(SHAKE_WITH(caches, SECRET));
    REFUSED(SHAKE_WITH(caches, &play->caches[1]));

    /* None of those counted. */
    CHECK_EQ(drive_enclave(DRIVE_STREAM, 0), SGX_ERROR_INVALID_STATE);
    CHECK_OK(CALL_AND_CACHE(get, 0));

    /* Nor does a second good one. */
    shake_hands();
    CHECK_OK(SHAKE_WITH(stop, play->words));
    CHECK_EQ(play->slot.payload.answer, 0);
    offer.nonce = 2;
    CHECK_OK(ASK(HANDSHAKE, .handshake = offer));
    CHECK_EQ(play->slot.payload.answer, BUNDLEGEN_OTHER_PROCESS);
    play->stop = BUNDLEGEN_STOP_ALL;
    STOPPED(BATCH(ints, 2, {0, 0}, {0, 0}, {at(0), 0}));
}

CASE(g4_the_runtimes_own_memory)
{
    open_playground(eid);
    void *misaligned = &play->ocalls.leave_count;
    REFUSED(raw_ecall(view->interface->first_ecall, SECRET));
    REFUSED(raw_ecall(view->interface->first_ecall, (char *)&play->slot + 4));
    REFUSED(raw_ecall(SDK_ID(add), SECRET));
    REFUSED(raw_ecall(SDK_ID(add), NULL));
    REFUSED(raw_ecall(SDK_ID_SOIL, play->words));
    REFUSED(ASK(SERVE, .serve = {SECRET, 0}));
    REFUSED(ASK(SERVE, .serve = {misaligned, 0}));
    REFUSED(ASK(SERVE, .serve = {&play->ocalls, BUNDLEGEN_MAX_WORKERS}));
    REFUSED(ASK(FLUSH, .flush = {SECRET}));
    REFUSED(ASK(FLUSH, .flush = {misaligned}));
    REFUSED(request(BUNDLEGEN_REQUEST_CALL, ID(mirror), (bundlegen_payload){.indirect = SECRET}));
    REFUSED(request(BUNDLEGEN_REQUEST_BATCH, ID(copy), (bundlegen_payload){.indirect = SECRET}));
}

CASE(g4_sequences)
{
    static bundlegen_slot slots[BUNDLEGEN_SEQUENCE_SLOTS + 1];
    open_playground(eid);
    REFUSED(ASK(SEQUENCE, .sequence = {SECRET, 1}));
    REFUSED(ASK(SEQUENCE, .sequence = {(char *)slots + 4, 1}));
    REFUSED(ASK(SEQUENCE, .sequence = {slots, BUNDLEGEN_SEQUENCE_SLOTS + 1}));
    REFUSED(ASK(SEQUENCE, .sequence = {slots, HUGE / 32}));

    /* Neither another sequence, nor what needs an ecall of its own. */
    for (unsigned kind = BUNDLEGEN_REQUEST_SEQUENCE; kind < 256; kind++) {
        slots[0].header = bundlegen_wire_header(0, (bundlegen_kind)kind, 0);
        slots[0].payload.sequence = (bundlegen_sequence_request){slots, 1};
        slots[1].header = bundlegen_wire_header(0, BUNDLEGEN_REQUEST_CALL, ID(add));
        CHECK_OK(ASK(SEQUENCE, .sequence = {slots, 2}));
        REFUSED(bundlegen_wire_status(slots[0].header));
        CHECK_EQ(slots[1].header, bundlegen_wire_header(0, BUNDLEGEN_REPLY, SGX_SUCCESS));
    }
}

CASE(g4_buffers)
{
    open_playground(eid);
    REFUSED(CALL(ints, secret, 8));
    REFUSED(CALL(ints, at(0), 7));
    REFUSED(CALL(longs, at(0), HUGE + 1));
    NO_MEMORY(CALL(longs, (uint64_t)1 << 60, HUGE / 8));
    REFUSED(CALL(text, secret, 0));
    memcpy(play->words, "abc", 4);
    REFUSED(CALL(text, at(0), 6));
    CHECK_OK(CALL(text, at(0), 3));

    play->words[2] = 2, play->words[3] = at(4);
    REFUSED(CALL(deep, at(2), 1, GROW));
    REFUSED(CALL(deep, at(2), 1, OVERFLOW));
    REFUSED(CALL(deep, at(2), 1, POINT_OUTSIDE));
    CHECK(play->words[2] == 2 && play->words[3] == at(4));
    play->words[3] = secret;
    REFUSED(CALL(deep, at(2), 1, KEEP));
}

CASE(g4_batches)
{
    open_playground(eid);
    REFUSED(BATCH(add, 1, {secret, 4}, {at(0), 4}, {at(0), 4}));
    REFUSED(BATCH(add, 1, {0, 0}, {0, 4}, {at(0), 4}));
    REFUSED(BATCH(add, 1, {0, 0}, {at(0), BUNDLEGEN_INDIRECT | 4}, {at(0), 4}));
    REFUSED(BATCH(add, 5, {0, 0}, {at(0), HUGE / 2}, {at(0), 4}));
    REFUSED(BATCH(add, 3, {0, 0}, {at(0), HUGE - 1}, {at(0), 4}));
    CHECK_EQ(play->slot.payload.answer, 0);
}

CASE(g4_bundles)
{
    open_playground(eid);
    CHECK_OK(CALL(pick, 0, at(0), 2, 1, 1));
    FAILED(CALL(pick, 0, at(0), 2, 2, 1));
    FAILED(CALL(pick, 0, at(0), 2, UINT64_MAX, 1));
    FAILED(CALL(pick, 0, at(0), 2, 1, 1, 3));
    FAILED(CALL(pick, 0, at(0), 2, 1, 1, UINT64_MAX));
    FAILED(CALL(pick, 0, at(0), 2, 1, 0));
    FAILED(CALL(pick, 0, at(0), 2, 1, 1 | (uint64_t)64 << 32));
    FAILED(CALL(part, at(0), 2, 1, 2));
    FAILED(CALL(part, at(0), 2, 3, 1));
    play->words[2] = 2, play->words[3] = at(4), play->words[5] = 0x61616161;
    FAILED(CALL(member, 0, at(2), 0, KEEP, at(5)));
    CHECK_OK(CALL(member, 0, at(2), 1, KEEP, at(6)));
    FAILED(CALL(member, 0, 0, 0, KEEP, at(6)));
    FAILED(CALL(member, 0, at(2), 2, KEEP, at(6)));
    FAILED(CALL(member, 0, at(2), 1, SHORTEN, at(6)));
}

#define MEMORY 64

static sgx_status_t run_step(unsigned opcode, unsigned to, unsigned a, unsigned b, uint64_t operand)
{
    bundlegen_step step = {(uint8_t)opcode, 8, (uint16_t)to, (uint16_t)a, (uint16_t)b, operand};
    memcpy(play->words, &step, sizeof step);
    return ASK(GRAPH_ONCE, .graph = {play->words, 1, &play->words[2], MEMORY});
}

#define STEP(opcode, ...) run_step(BUNDLEGEN_DO_##opcode, __VA_ARGS__)
#define BAD(status) CHECK_EQ(status, BUNDLEGEN_ERROR_BAD_GRAPH)

/* One load, in a loop, first from the host's memory and then from `second`. */
static sgx_status_t load_twice(uint64_t second)
{
    const bundlegen_step steps[] = {{BUNDLEGEN_DO_LOAD_AT, 0, 32, 0, 8, 0},
                                    {BUNDLEGEN_DO_MOVE, 0, 0, 8, 8, 0},
                                    {BUNDLEGEN_DO_NEXT, 0, 16, 24, 0, 0}};
    const uint64_t memory[MEMORY / 8] = {at(0), second, 0, 2};
    return ASK(GRAPH_ONCE, .graph = {(void *)steps, 3, (void *)memory, MEMORY});
}

CASE(g4_a_checked_page_opens_no_other)
{
    open_playground(eid);
    CHECK_OK(load_twice(at(1)));
    FAILED(load_twice(secret));
    FAILED(load_twice(0));
    FAILED(load_twice(UINT64_MAX - 3));
}

CASE(g4_graphs)
{
    open_playground(eid);
    void *zeros = play->heap;
    REFUSED(ASK(GRAPH_ONCE, .graph = {zeros, BUNDLEGEN_GRAPH_MAX_STEPS + 1, zeros, 16}));
    REFUSED(ASK(GRAPH_ONCE, .graph = {zeros, 1, zeros, BUNDLEGEN_GRAPH_MAX_MEMORY + 16}));
    REFUSED(ASK(GRAPH_ONCE, .graph = {zeros, 1, zeros, 24}));
    REFUSED(ASK(GRAPH_ONCE, .graph = {SECRET, 1, zeros, 16}));
    REFUSED(ASK(GRAPH_ONCE, .graph = {zeros, 1, SECRET, 16}));

    CHECK_OK(STEP(MOVE, 56, 0, 8, 0));
    BAD(STEP(MOVE, 57, 0, 8, 0));
    BAD(STEP(MOVE, 0, 57, 8, 0));
    BAD(STEP(COMPUTE, 0, 0, 57, 0));
    BAD(STEP(LOAD, 0, 0, 8, secret));
    BAD(STEP(LOAD, 0, 0, 8, 0));
    BAD(STEP(UNLESS, 0, 0, 0, 2));
    BAD(STEP(NEXT, 0, 0, 0, 2));
    BAD(STEP(NEXT, 57, 0, 0, 1));
    BAD(STEP(NEXT, 0, 57, 0, 1));
    BAD(STEP(CALL, 0, 0, (unsigned)view->interface->ecalls.count, 0));
    BAD(STEP(CALL, 0, MEMORY, ID(add), 0));
    BAD(STEP(CALL, 0, 8, ID(add), 0));
    BAD(STEP(CALL, 0, 0, ID(deep), 1));
    BAD(run_step(99, 0, 0, 0, 0));
    FAILED(STEP(FAIL, 0, 0, 0, 0));
    FAILED(STEP(STORE_AT, 0, 0, 8, secret));
    FAILED(STEP(STORE_AT, 0, 0, 8, 0));
    FAILED(STEP(COMPUTE, 0, 0, 0, BUNDLEGEN_OPERATION(BUNDLEGEN_OPERATORS, 8, 8)));
    FAILED(STEP(COMPUTE, 0, 0, 0, BUNDLEGEN_OPERATION(BUNDLEGEN_OVER, 8, 8)));
    play->words[2] = MEMORY + 8, play->words[3] = 1;
    FAILED(STEP(COMPUTE, 0, 0, 0, BUNDLEGEN_OPERATION(BUNDLEGEN_SHIFT_LEFT, 8, 8)));
    FAILED(STEP(CALL, 0, 0, ID(longs), 1));

    REFUSED(ASK(GRAPH_RUN, .prepared = {0}));
    REFUSED(ASK(GRAPH_RUN, .prepared = {HUGE >> 20}));
    CHECK_OK(ASK(GRAPH_PREPARE, .graph = {zeros, 1, zeros, 16}));
    CHECK_OK(ASK(GRAPH_FREE, .prepared = {0}));
    REFUSED(ASK(GRAPH_FREE, .prepared = {0}));
    for (int i = 0; i < BUNDLEGEN_MAX_PREPARED; i++)
        CHECK_OK(ASK(GRAPH_PREPARE, .graph = {zeros, 1, zeros, 16}));
    CHECK_EQ(ASK(GRAPH_PREPARE, .graph = {zeros, 1, zeros, 16}), BUNDLEGEN_ERROR_TOO_MANY_GRAPHS);
}

static bundlegen_cache *cache_for(const bundlegen_function *function)
{
    return bundlegen_bytes_at(
        play->caches, bundlegen_cache_layout_offset(view->interface, function->cache.index));
}

static bundlegen_cache_entry *first_entry(const bundlegen_function *function)
{
    return bundlegen_bytes_at(cache_for(function),
                              bundlegen_cache_layout_entry_offset(function, 1));
}

CASE(g4_caches_that_were_tampered_with)
{
    open_playground(eid);
    shake_hands();
    const bundlegen_function *function = find_ecall("named");
    bundlegen_cache_entry *entry = first_entry(function);
    CHECK_OK(CALL_AND_CACHE(named, 0, at(500), 0, at(8), 4));
    CHECK_OK(ASK(AUDIT, .answer = 0));
    entry->version++;
    CHECK_EQ(ASK(AUDIT, .answer = 0), BUNDLEGEN_ERROR_CACHE_TAMPERED);

    CHECK_OK(CALL_AND_CACHE(named, 0, at(500), 0, at(8), 4));
    entry->record[0] ^= 1;
    CHECK_EQ(ASK(AUDIT, .answer = 0), BUNDLEGEN_ERROR_CACHE_TAMPERED);

    /* A changed key must not hide an entry from an invalidation. */
    CHECK_OK(CALL_AND_CACHE(named, 0, at(500), 0, at(8), 4));
    entry->record[4] = 5;
    CHECK_OK(CALL(put, 4));
    CHECK_EQ(entry->version % 2, 0);
    CHECK_EQ(cache_for(function)->failed_audits, 3);
}

CASE(g4_calls_too_large_for_a_cache)
{
    open_playground(eid);
    shake_hands();
    CHECK_OK(CALL_AND_CACHE(first, at(0)));
    CHECK_EQ(first_entry(find_ecall("first"))->version, 0);
    memset(&play->words[500], 'a', 2000);
    CHECK_OK(CALL_AND_CACHE(named, 0, at(500), 0, at(8), 4));
    CHECK_EQ(first_entry(find_ecall("named"))->version, 0);
}

static enum { HONEST, ALLOCATES_SECRET, CLAIMS_TOO_MANY, REDIRECTS, STAYS_PENDING } lie;

static sgx_status_t tell_lie(bundlegen_ocall_message *message)
{
    bundlegen_payload *payload = &message->slot.payload;
    unsigned kind = bundlegen_wire_kind(message->slot.header);
    check_no_marker(message, sizeof *message);
    check_no_marker(HOME, sizeof *HOME);
    answer_plainly(message);
    if (kind == BUNDLEGEN_REQUEST_STAGING)
        return SGX_SUCCESS;
    if (kind == BUNDLEGEN_REQUEST_AWAIT_HOME)
        payload = &HOME->payload;
    if (lie == ALLOCATES_SECRET && kind == BUNDLEGEN_REQUEST_ALLOCATE)
        payload->answer = secret;
    if (lie == CLAIMS_TOO_MANY)
        payload->ocall_batch.done++;
    if (lie == REDIRECTS)
        ((struct blob *)payload->words[0])->items = SECRET;
    for (size_t i = 0; lie == STAYS_PENDING && i < BUNDLEGEN_RING_SLOTS; i++)
        play->ocalls.rings[0].slots[i].header =
            bundlegen_wire_header(0, BUNDLEGEN_REPLY, BUNDLEGEN_PENDING);
    return SGX_SUCCESS;
}

CASE(g4_answers_to_ocalls)
{
    open_playground(eid);
    answer_ocall = tell_lie;
    lie = ALLOCATES_SECRET;
    NO_MEMORY(drive_enclave(DRIVE_BATCH, 0)); /* before the handshake, it has no staging memory */
    shake_hands();
    NO_MEMORY(drive_enclave(DRIVE_FILL, BUNDLEGEN_STAGING_BYTES + 1));
    NO_MEMORY(drive_enclave(DRIVE_STREAM, BUNDLEGEN_STAGING_BYTES + 1));
    lie = CLAIMS_TOO_MANY;
    REFUSED(drive_enclave(DRIVE_BATCH, 0));
    REFUSED(drive_worker(DRIVE_BATCH, 0));
    lie = REDIRECTS;
    REFUSED(drive_enclave(DRIVE_DEEP, 0));
    REFUSED(drive_worker(DRIVE_DEEP, 0));
    lie = STAYS_PENDING;
    CHECK_EQ(drive_enclave(DRIVE_STREAM, 0), SGX_ERROR_UNEXPECTED);
    lie = HONEST;
    for (int which = 0; which < DRIVE_FOREIGN; which++)
        CHECK_OK(drive_enclave(which, 13));
}

static long messages[256]; /* of each kind */

static sgx_status_t count_message(bundlegen_ocall_message *message)
{
    messages[bundlegen_wire_kind(message->slot.header)]++;
    return answer_plainly(message);
}

static uint64_t bad_staging;

static void name_bad_staging(void)
{
    for (size_t channel = 0; channel < BUNDLEGEN_CHANNELS; channel++)
        play->ocalls.infos[channel].staging = bad_staging;
}

static sgx_status_t answer_with_bad_staging(bundlegen_ocall_message *message)
{
    count_message(message);
    name_bad_staging();
    return SGX_SUCCESS;
}

CASE(g4_the_address_of_staging_memory)
{
    open_playground(eid);
    shake_hands();
    answer_ocall = answer_with_bad_staging;
    const uint64_t addresses[] = {0, secret, (uintptr_t)play->staging + 4, UINT64_MAX - 7};
    const int drives[] = {DRIVE_FILL, DRIVE_WIDE, DRIVE_BATCH, DRIVE_STREAM};
    for (size_t i = 0; i < 16; i++) {
        bad_staging = addresses[i / 4];
        name_bad_staging();
        messages[BUNDLEGEN_REQUEST_ALLOCATE] = messages[BUNDLEGEN_REQUEST_FREE] = 0;
        CHECK_OK(drive_enclave(drives[i % 4], 13));
        CHECK(messages[BUNDLEGEN_REQUEST_ALLOCATE] > 0);
        CHECK_EQ(messages[BUNDLEGEN_REQUEST_FREE], messages[BUNDLEGEN_REQUEST_ALLOCATE]);
    }

    /* A call keeps to the address that it has checked. */
    bad_staging = (uintptr_t)play->staging;
    name_bad_staging();
    bad_staging = secret;
    messages[BUNDLEGEN_REQUEST_ALLOCATE] = 0;
    CHECK_OK(drive_enclave(DRIVE_TEXT, 0));
    CHECK_EQ(messages[BUNDLEGEN_REQUEST_ALLOCATE], 0);
}

CASE(g2_a_marked_ocall_goes_home_once)
{
    open_playground(eid);
    shake_hands();
    offer_host_workers();
    answer_ocall = count_message;
    for (int which = 0; which <= DRIVE_BATCH; which++) {
        CHECK_OK(drive_worker(which, 13));
        CHECK_EQ(messages[BUNDLEGEN_REQUEST_AWAIT_HOME], which + 1);
    }
    CHECK_EQ(messages[BUNDLEGEN_REQUEST_CALL] + messages[BUNDLEGEN_REQUEST_BATCH], 0);
    for (size_t channel = 0; channel < BUNDLEGEN_MAILBOXES; channel++)
        CHECK_EQ(play->ocalls.mailboxes[channel].slot.header, 0);
}

static unsigned next_kind;

/* Writes every other kind into the mailbox, with an address of the enclave as its task. */
static sgx_status_t answer_out_of_turn(bundlegen_ocall_message *message)
{
    CHECK_EQ(bundlegen_wire_kind(message->slot.header), BUNDLEGEN_REQUEST_AWAIT_HOME);
    CHECK_EQ(play->slot.payload.serve.home, HOME);
    next_kind += next_kind == BUNDLEGEN_HOME_RETURN;
    HOME->header = bundlegen_wire_header(1, (bundlegen_kind)(next_kind % 256), ID(drive_marked));
    HOME->payload = (bundlegen_payload){.words = {secret, secret}};
    if (next_kind++ == 256)
        return_from_home(HOME, SGX_ERROR_BUSY);
    message->slot.header = BUNDLEGEN_REPLY;
    return SGX_SUCCESS;
}

CASE(g3_only_a_return_ends_an_ocall_at_home)
{
    open_playground(eid);
    answer_ocall = answer_out_of_turn;
    CHECK_EQ(drive_worker(DRIVE_ADD, 0), SGX_ERROR_BUSY);
    CHECK_EQ(next_kind, 257);
}

static sgx_status_t refuse_message(bundlegen_ocall_message *message)
{
    CHECK_EQ(++messages[bundlegen_wire_kind(message->slot.header)], 1);
    message->slot.header = bundlegen_wire_header(0, BUNDLEGEN_REPLY, SGX_ERROR_ENCLAVE_LOST);
    return SGX_SUCCESS;
}

CASE(g7_a_worker_that_cannot_wait_reports_it_and_sends_nothing_again)
{
    open_playground(eid);
    answer_ocall = refuse_message;
    CHECK_EQ(drive_worker(DRIVE_ADD, 0), SGX_ERROR_ENCLAVE_LOST);
    CHECK_EQ(messages[BUNDLEGEN_REQUEST_CALL], 0);
}

static sgx_status_t move_home(bundlegen_ocall_message *message)
{
    play->slot.payload.serve = (bundlegen_serve_request){SECRET, 99, SECRET};
    return count_message(message);
}

CASE(g4_the_enclave_never_reads_where_home_is)
{
    open_playground(eid);
    answer_ocall = move_home;
    post_drive(0, DRIVE_TEXT, 0);
    CHECK_OK(ASK(SERVE, .serve = {&play->ecalls, 0, SECRET}));
    CHECK_EQ(messages[BUNDLEGEN_REQUEST_AWAIT_HOME], 1);
    CHECK_EQ(HOME->header, bundlegen_wire_header(1, BUNDLEGEN_REPLY, SGX_SUCCESS));
}

static sgx_status_t expect_no_home(bundlegen_ocall_message *message)
{
    CHECK_EQ(play->slot.payload.serve.home, NULL);
    return count_message(message);
}

/* The host would forward an ocall to a thread that is not waiting, and the worker would hang. */
CASE(g7_a_home_lasts_no_longer_than_its_call)
{
    open_playground(eid);
    shake_hands();
    answer_ocall = answer_plainly;
    /* An audit may follow the worker's last round, and the audit's handler may make ocalls. */
    for (int i = 0; i < 3; i++) {
        CHECK_OK(drive_worker(DRIVE_ADD, 0));
        CHECK_EQ(play->slot.payload.serve.home, NULL);
    }

    /* A stream's call, just after one from a mailbox. */
    answer_ocall = expect_no_home;
    bundlegen_slot *streamed = &play->ecalls.rings[0].slots[1];
    streamed->header = bundlegen_wire_header(1, BUNDLEGEN_REQUEST_CALL, ID(drive_marked));
    HOME->header = bundlegen_wire_header(4, BUNDLEGEN_REQUEST_CALL, ID(add));
    play->ecalls.worker_channels[0] = 1 | bundlegen_wire_channel_bit(BUNDLEGEN_MAILBOXES);
    CHECK_OK(ASK(SERVE, .serve = {&play->ecalls, 0}));
    CHECK(bundlegen_wire_is_reply(HOME->header) && bundlegen_wire_is_reply(streamed->header));
    CHECK_EQ(messages[BUNDLEGEN_REQUEST_CALL], 1);
}

/* For a second thread, which cannot share `play->slot`. */
static void *request_apart(void *kind)
{
    bundlegen_slot *slot = (bundlegen_slot *)&play->words[8 * BUNDLEGEN_ADD(play->words[0], 1)];
    slot->header = bundlegen_wire_header(0, (bundlegen_kind)(uintptr_t)kind, 0);
    slot->payload.serve.channels = &play->ecalls;
    CHECK_OK(raw_ecall(view->interface->first_ecall, slot));
    CHECK_OK(bundlegen_wire_status(slot->header));
    return NULL;
}

static size_t workers_held;

/* Keeps each worker in its ocall until there is one too many. */
static sgx_status_t hold_worker(bundlegen_ocall_message *message)
{
    unsigned kind = bundlegen_wire_kind(message->slot.header);
    size_t channel = __atomic_fetch_add(&workers_held, 1, __ATOMIC_SEQ_CST);
    CHECK_EQ(kind, channel < BUNDLEGEN_MAX_WORKERS ? BUNDLEGEN_REQUEST_AWAIT_HOME
                                                   : BUNDLEGEN_REQUEST_CALL);
    AWAIT(BUNDLEGEN_ACQUIRE(workers_held) > BUNDLEGEN_MAX_WORKERS);
    return_from_home(&play->ecalls.mailboxes[channel].slot, SGX_SUCCESS);
    message->slot.header = BUNDLEGEN_REPLY;
    return SGX_SUCCESS;
}

CASE(g4_more_workers_than_homes)
{
    pthread_t threads[BUNDLEGEN_MAX_WORKERS + 1];
    open_playground(eid);
    answer_ocall = hold_worker;
    for (size_t i = 0; i <= BUNDLEGEN_MAX_WORKERS; i++) {
        post_drive(i, DRIVE_ADD, 0);
        threads[i] = start_thread(request_apart, BUNDLEGEN_REQUEST_SERVE);
        AWAIT(BUNDLEGEN_ACQUIRE(workers_held) > i);
    }
    for (size_t i = 0; i <= BUNDLEGEN_MAX_WORKERS; i++) {
        pthread_join(threads[i], NULL);
        CHECK_EQ(play->ecalls.mailboxes[i].slot.header,
                 bundlegen_wire_header(1, BUNDLEGEN_REPLY, SGX_SUCCESS));
    }

    /* They have given their homes back. */
    answer_ocall = count_message;
    CHECK_OK(drive_worker(DRIVE_ADD, 0));
    CHECK_EQ(messages[BUNDLEGEN_REQUEST_AWAIT_HOME], 1);
}

static struct {
    uint64_t ticket;
    unsigned has_reply, has_other_stamp;
} child;

/* At the marked ocall, claims to be a child process whose ring stands elsewhere. */
static sgx_status_t claim_a_fork(bundlegen_ocall_message *message)
{
    bundlegen_ring *ring = &play->ocalls.rings[0];
    unsigned kind = bundlegen_wire_kind(message->slot.header);
    answer_plainly(message);
    if (kind == BUNDLEGEN_REQUEST_CALL) {
        uint64_t number = ring->ticket / 2 + 1;
        if (child.has_reply)
            ring->slots[number % BUNDLEGEN_RING_SLOTS].header =
                bundlegen_wire_header(number, BUNDLEGEN_REPLY, SGX_SUCCESS);
        play->ocalls.process++;
        ring->stamp += child.has_other_stamp;
        ring->ticket = child.ticket;
    }
    return SGX_SUCCESS;
}

CASE(g4_a_fork_that_moves_a_streams_count)
{
    const uint64_t tickets[] = {0, 390, 400, 401, 402, 1000, HUGE, UINT64_MAX};
    open_playground(eid);
    shake_hands();
    answer_ocall = claim_a_fork;
    for (size_t i = 0; i < 64; i++) {
        child.ticket = tickets[i / 8], child.has_reply = i / 2 % 2,
        child.has_other_stamp = i / 4 % 2;
        play->ocalls.rings[0].ticket = 400;
        CHECK_EQ(drive_enclave(DRIVE_INTERRUPTED_STREAM, i % 2),
                 child.has_reply && !child.has_other_stamp ? SGX_SUCCESS : SGX_ERROR_ENCLAVE_LOST);
    }
}

static sgx_status_t detach_meanwhile(bundlegen_ocall_message *message)
{
    if (bundlegen_wire_kind(message->slot.header) == BUNDLEGEN_REQUEST_CALL)
        pthread_join(start_thread(request_apart, BUNDLEGEN_REQUEST_DETACH), NULL);
    return answer_plainly(message);
}

static sgx_status_t answer_without_channels(bundlegen_ocall_message *message)
{
    unsigned kind = bundlegen_wire_kind(message->slot.header);
    messages[kind]++;
    if (kind == BUNDLEGEN_REQUEST_ALLOCATE)
        message->slot.payload.answer = (uintptr_t)play->heap;
    message->slot.header = BUNDLEGEN_REPLY;
    return SGX_SUCCESS;
}

CASE(g4_a_detached_enclave_leaves_the_hosts_memory_alone)
{
    open_playground(eid);
    shake_hands();
    offer_host_workers();
    answer_ocall = detach_meanwhile;
    CHECK_EQ(drive_enclave(DRIVE_INTERRUPTED_STREAM, 0), SGX_ERROR_ENCLAVE_LOST);

    shake_hands(); /* which does not attach it again */
    char *start = (char *)play->caches;
    CHECK_OK(mprotect(start, (size_t)((char *)play->staging - start) / 4096 * 4096, PROT_NONE));
    play->stop = BUNDLEGEN_STOP_ALL;
    CHECK_OK(CALL_AND_CACHE(get, 0));
    CHECK_OK(CALL(put, 0));
    CHECK_OK(ASK(AUDIT, .answer = 0));
    CHECK_OK(CALL(part, at(100), 4, 3, 1));
    answer_ocall = answer_without_channels;
    CHECK_OK(drive_enclave(DRIVE_STREAM, 13));
    CHECK_EQ(messages[BUNDLEGEN_REQUEST_CALL], 12);
    CHECK_OK(drive_enclave(DRIVE_DEFERRED, 13));
    CHECK_OK(drive_enclave(DRIVE_CACHED, 13));
    CHECK_OK(drive_enclave(DRIVE_WAITS, 1));
    CHECK_EQ(messages[BUNDLEGEN_REQUEST_CALL], 12 + 3 + 4);
}

CASE(a_detach_during_an_audit_raises_no_alarm)
{
    open_playground(eid);
    shake_hands();
    CHECK_OK(CALL_AND_CACHE(get, 0));
    *view->first_cache_lock = 1;
    view->crash_checks = 0;
    pthread_t auditor = start_thread(request_apart, BUNDLEGEN_REQUEST_AUDIT);
    AWAIT(BUNDLEGEN_LOAD(view->crash_checks));
    CHECK_OK(ASK(DETACH, .answer = 0));
    BUNDLEGEN_RELEASE(*view->first_cache_lock, 0);
    pthread_join(auditor, NULL);
    CHECK_EQ(cache_for(find_ecall("get"))->failed_audits, 0);
}

CASE(g6_a_ping_tells_only_the_tcs_policy)
{
    open_playground(eid);
    for (uint64_t i = 0; i < 8; i++) {
        soil_enclave();
        CHECK_OK(ASK(PING, .ping = {.leaves_trace = i / 2 % 2 * secret}));
        CHECK(play->slot.payload.answer <= 1);
        check_no_marker(&play->slot, sizeof play->slot);
    }
}

CASE(mistakes_of_the_enclaves_own_code)
{
    open_playground(eid);
    shake_hands();
    answer_ocall = answer_plainly;
    REFUSED(drive_enclave(DRIVE_FOREIGN, 0));
    REFUSED(drive_enclave(DRIVE_MISUSE, 0));
    CHECK_EQ(drive_enclave(DRIVE_ALL_STREAMS, 0), BUNDLEGEN_ERROR_TOO_MANY_STREAMS);
    view->faults.enclave_is_vast = 1;
    REFUSED(drive_enclave(DRIVE_VAST, 0));
}

CASE(g7_loops_stop)
{
    open_playground(eid);
    shake_hands();
    play->stop = BUNDLEGEN_STOP_ALL;
    STOPPED(CALL(part, at(0), 4, 3, 1));
    STOPPED(BATCH(add, 100000, {0, 0}, {at(0), 0}, {at(0), 0}));
    STOPPED(BATCH(ints, 2, {0, 0}, {0, 0}, {at(0), 0}));
    /* It goes back once: the 1 reaches the first word in the second round. */
    bundlegen_step steps[] = {{.opcode = BUNDLEGEN_DO_MOVE, .to = 0, .a = 8, .b = 16},
                              {.opcode = BUNDLEGEN_DO_UNLESS, .type = 8, .a = 0, .operand = 0}};
    uint64_t memory[4] = {0, 0, 1, 0};
    STOPPED(ASK(GRAPH_ONCE, .graph = {steps, 2, memory, sizeof memory}));
}

CASE(g7_nobody_waits_for_the_lock_of_a_thread_that_crashed)
{
    open_playground(eid);
    shake_hands();
    *view->first_cache_lock = 1;
    view->faults.has_crashed = 1;
    CHECK_OK(CALL_AND_CACHE(get, 0));
}

/* Lets the heap run out at each allocation of the request in turn, until it has enough. */
#define STARVE(asking)                                                                             \
    for (long allowed = 0, is_short = 1; is_short; allowed++) {                                    \
        view->faults = (struct faults){.limits_heap = 1, .allocations_left = allowed};             \
        sgx_status_t status = (asking);                                                            \
        is_short = view->faults.allocations_left < 0;                                              \
        view->faults.limits_heap = 0;                                                              \
        CHECK_EQ(status, is_short ? SGX_ERROR_OUT_OF_MEMORY : SGX_SUCCESS);                        \
        CHECK(is_short || allowed > 0);                                                            \
    }

CASE(the_heap_runs_out_in_ecalls)
{
    open_playground(eid);
    void *zeros = play->heap;
    STARVE(CALL(mirror, at(100)));
    STARVE(CALL_AND_CACHE(named, 0, at(500), 0, at(8), 4));
    STARVE(BATCH(add, 4, {at(100), 4}, {at(0), 4}, {at(0), 4}));
    STARVE(CALL_AS(BATCH, ID(copy), at(0)));
    STARVE(ASK(GRAPH_PREPARE, .graph = {zeros, 1, zeros, 16}));
    STARVE(ASK(GRAPH_RUN, .prepared = {0}));
    play->words[2] = at(50), play->words[3] = 1;
    STARVE(STEP(CALL, 0, 0, ID(longs), 0));
    play->words[2] = 2, play->words[3] = at(4);
    STARVE(CALL(deep, at(2), 1, KEEP));

    /* Without memory for its index, a cache stays empty. */
    shake_hands();
    view->faults = (struct faults){.limits_heap = 1};
    CHECK_OK(CALL_AND_CACHE(get, 0));
    CHECK_EQ(first_entry(find_ecall("get"))->version, 0);
}

CASE(memory_runs_out_in_ocalls)
{
    open_playground(eid);
    shake_hands();
    answer_ocall = answer_plainly;
    for (int which = 0; which < DRIVE_FOREIGN; which++)
        STARVE(drive_enclave(which, 13));
    view->faults.host_stack_is_full = 1;
    CHECK_EQ(drive_enclave(DRIVE_ADD, 0), SGX_ERROR_UNEXPECTED);
    CHECK_EQ(drive_enclave(DRIVE_UNMARKED, 0), SGX_ERROR_UNEXPECTED);
}

CASE(g6_padding_and_unfilled_outputs)
{
    open_playground(eid);
    shake_hands();
    for (size_t size = 1; size < 3000; size = size * 3 + 1) {
        soil_enclave();
        CHECK_OK(CALL(extend, 0, 0, 7));
        check_no_marker(&play->slot, sizeof play->slot);
        soil_enclave();
        CHECK_OK(BATCH(extend, 4, {at(0), 16}, {at(100), 4}));
        soil_enclave();
        CHECK_OK(CALL(copy, 0, at(8) + 1, size, at(500), size));
        soil_enclave();
        CHECK_OK(CALL_AND_CACHE(named, 0, at(500), 0, at(8), size));
        check_no_marker(play, offsetof(struct playground, ecalls));
    }
    answer_ocall = tell_lie;
    for (int which = 0; which < DRIVE_FOREIGN; which++) {
        soil_enclave();
        CHECK_OK(drive_enclave(which, 13));
        soil_enclave();
        CHECK_OK(drive_worker(which, 13));
        check_no_marker(play, sizeof *play);
    }
}

#include "without_workers_cases.h"
