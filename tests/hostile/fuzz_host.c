/*
 * libFuzzer on the enclave's entry points. FUZZ_TARGET names one. Besides the sanitizers' reports,
 * a failure is an access to the secret, a marker in host memory, or a closed function that runs.
 */
#include <pthread.h>
#include <unistd.h>

#include "base/atomic.h"
#include "playground.h"

#define KINDS (BUNDLEGEN_HOME_ABANDON + 2)

static const uint8_t *input;
static size_t input_left;
static uint64_t scribbles[8];
static int is_racing, may_fork, has_forked, has_queue;

static uint8_t next_byte(void)
{
    uint8_t byte = input_left ? (input_left--, *input++) : 0;
    return byte == MARKER ? 0 : byte;
}

/* Mostly words that mean something: small numbers, and addresses on either side of the boundary. */
static uint64_t next_word(void)
{
    uint8_t kind = next_byte(), small = next_byte();
    uint64_t word = 0;
    switch (kind % 12) {
    case 0:
    case 1:
    case 2:
        return small % (kind < 128 ? 17 : 255);
    case 3:
    case 4:
        return at(small % 32);
    case 5:
        return at(0) + small;
    case 6:
        return secret + (uint64_t)(int8_t)small;
    case 7:
        return (uintptr_t)(play + 1) - small;
    case 8:
        return ((uint64_t)1 << small % 64) + kind / 12 - 8;
    case 9:
        return BUNDLEGEN_INDIRECT | small;
    case 10:
        return (uint64_t)small << 32 | next_byte();
    }
    for (int i = 0; i < 8; i++)
        word = word << 8 | next_byte();
    return word;
}

static void fill(bundlegen_word *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        words[i] = next_word();
}

static uint32_t next_function(void)
{
    return next_byte() % (uint32_t)(view->interface->ecalls.count + 2);
}

static void ask(unsigned kind, uint32_t subject)
{
    bundlegen_payload payload;
    fill(payload.words, BUNDLEGEN_PAYLOAD_WORDS);
    request(kind, subject, payload);
}

static void fill_slot(bundlegen_slot *slot, uint64_t number)
{
    slot->header =
        bundlegen_wire_header(number, (bundlegen_kind)(next_byte() % KINDS), next_function());
    fill(slot->payload.words, BUNDLEGEN_PAYLOAD_WORDS);
}

static void fuzz_mailbox(void)
{
    bundlegen_mailbox *mailbox = &play->ecalls.mailboxes[0];
    play->ecalls.worker_channels[0] = 1, play->ecalls.spin_pauses = 1;
    fill_slot(&mailbox->slot, mailbox->ticket / 2 + 1);
    ASK(SERVE, .serve = {&play->ecalls, 0});
    check_no_marker(mailbox, sizeof *mailbox);
    uint32_t id = next_function();
    if (id < ID(pick)) /* through its ordinary bridge */
        raw_ecall(view->interface->ecalls.rows[id]->sdk_id, (void *)next_word());
    /* A detach is for good, and would hide the caches and streams from all later inputs. */
    unsigned kind = next_byte() % KINDS;
    ask(kind == BUNDLEGEN_REQUEST_DETACH ? BUNDLEGEN_REQUEST_PING : kind, id);
}

static void fuzz_stream(void)
{
    bundlegen_ring *ring = &play->ecalls.rings[0];
    ring->ticket = next_word();
    for (uint64_t i = 1, count = next_byte() % 6; i <= count; i++)
        fill_slot(&ring->slots[(ring->ticket / 2 + i) % BUNDLEGEN_RING_SLOTS],
                  ring->ticket / 2 + i);
    ASK(FLUSH, .flush = {ring});
    check_no_marker(ring, sizeof *ring);
}

static void fuzz_sequence(void)
{
    bundlegen_ring *ring = &play->ecalls.rings[0];
    uint64_t count = next_byte() % 6;
    for (uint64_t i = 0; i < count; i++)
        fill_slot(&ring->slots[i], 0);
    ASK(SEQUENCE, .sequence = {ring->slots, count});
    check_no_marker(ring, sizeof *ring);
}

static void fuzz_batch(void)
{
    if (next_byte() % 2) {
        ask(BUNDLEGEN_REQUEST_BATCH, next_function());
        return;
    }
    /* Wild words seldom make three good columns. */
    bundlegen_column columns[3];
    for (size_t i = 0; i < 3; i++) {
        columns[i].start = next_byte() < 224 ? at(0) + next_byte() : next_word();
        columns[i].step = next_byte() < 224 ? next_byte() % 17U : next_word();
    }
    uint32_t id = next_function();
    request_batch(id, next_byte(), columns);
}

static void fuzz_bundle(void)
{
    ask(BUNDLEGEN_REQUEST_CALL, ID(pick) + next_byte() % 3);
}

static void fuzz_graph(void)
{
    bundlegen_step *steps = (bundlegen_step *)&play->words[64];
    uint64_t count = next_byte() % 8, memory = 16 * (next_byte() % 17U);
    for (size_t i = 0; i < count; i++)
        steps[i] = (bundlegen_step){next_byte() % 13, next_byte(), next_byte(),
                                    next_byte(),      next_byte(), next_word()};
    bundlegen_graph_request graph = {steps, count, play->words, memory};
    if (next_byte() % 2) {
        ASK(GRAPH_ONCE, .graph = graph);
    } else if (ASK(GRAPH_PREPARE, .graph = graph) == SGX_SUCCESS) {
        uint64_t handle = play->slot.payload.answer;
        ASK(GRAPH_RUN, .prepared = {handle});
        ASK(GRAPH_FREE, .prepared = {handle});
    }
    ask(BUNDLEGEN_REQUEST_GRAPH_RUN + next_byte() % 2U, 0);
}

static void fuzz_cache(void)
{
    while (input_left) {
        uint8_t choice = next_byte();
        if (choice % 5 == 0)
            fill(&play->caches[next_byte() * 2U + choice / 128], 1);
        else if (choice % 5 == 1)
            ask(choice < 200 ? BUNDLEGEN_REQUEST_CALL : BUNDLEGEN_REQUEST_AUDIT, ID(put));
        else
            ask(BUNDLEGEN_REQUEST_CALL_AND_CACHE, ID(get) + choice % 2U);
    }
}

static void fill_channel_info(size_t channel)
{
    bundlegen_word *staging = &play->ocalls.infos[channel].staging;
    /* Any other address in the playground would put calls on top of its channels. */
    const uint64_t choices[] = {0, secret, (uintptr_t)play->staging + 4, (uintptr_t)(play + 1) - 8};
    uint8_t choice = next_byte();
    *staging = choice < 200 ? (uintptr_t)play->staging : choices[choice % 4];
}

/* Claims a fork. Only then may a ring hold a call that the stream has not put there. */
static void fork_wildly(void)
{
    bundlegen_ring *ring = &play->ocalls.rings[0];
    play->ocalls.process++;
    ring->stamp += next_byte() % 2U;
    ring->ticket = next_word();
    uint64_t number = ring->ticket / 2 + next_byte() % 2;
    fill_slot(&ring->slots[number % BUNDLEGEN_RING_SLOTS], number);
    has_forked = 1;
}

/* Any other address in the playground would put calls on top of its channels. */
static void offer_wild_queue(void)
{
    const uint64_t choices[] = {0, secret, (uintptr_t)&play->queue + 4, (uintptr_t)(play + 1) - 8};
    uint8_t choice = next_byte();
    offer_queue(choice < 200 ? (uintptr_t)&play->queue : choices[choice % 4]);
    play->ocalls.queue_rows = choice % 8 < 7 ? 1 : next_word();
    play->queue.used = next_byte() % 2 ? BUNDLEGEN_QUEUE_BYTES - 4U * next_byte() : next_word();
}

static sgx_status_t answer_wildly(bundlegen_ocall_message *message)
{
    size_t channel = message->channel % BUNDLEGEN_CHANNELS;
    unsigned kind = bundlegen_wire_kind(message->slot.header);
    bundlegen_word *staging = play->staging;
    check_no_marker(message->slot.payload.words, 8);
    check_no_marker(staging, 1024);
    check_no_marker(HOME, sizeof *HOME);
    if (has_queue && next_byte() >= 224)
        offer_wild_queue();
    play->ocalls.queues[0].ecall_stack = message->host_stack;
    /* A stream that cannot follow a fork cannot be closed, and later inputs need its ring. */
    if (!input_left)
        return has_forked ? answer_plainly(message) : SGX_ERROR_OCALL_NOT_ALLOWED;
    if (kind == BUNDLEGEN_REQUEST_STAGING || next_byte() >= 240)
        fill_channel_info(channel);
    if (may_fork && next_byte() >= 128)
        fork_wildly();
    for (int i = next_byte() % 4; i; i--)
        fill(&staging[next_byte() % 32], 1);
    bundlegen_slot *slot = &message->slot;
    if (kind == BUNDLEGEN_REQUEST_AWAIT_HOME)
        slot = HOME;
    else if (kind == BUNDLEGEN_REQUEST_AWAIT && channel < BUNDLEGEN_MAILBOXES)
        slot = &play->ocalls.mailboxes[channel].slot;
    else if (kind == BUNDLEGEN_REQUEST_AWAIT)
        slot = &play->ocalls.rings[channel % BUNDLEGEN_RINGS]
                    .slots[(slot->payload.await.number - next_byte() % 4) % BUNDLEGEN_RING_SLOTS];
    message->slot.header = 0;
    if (next_byte() >= 200)
        slot->header = next_word();
    else if (slot == HOME)
        return_from_home(HOME, SGX_SUCCESS);
    else
        slot->header =
            bundlegen_wire_header(bundlegen_wire_number(slot->header), BUNDLEGEN_REPLY, 0);
    fill(slot->payload.words, next_byte() % 3);
    return SGX_SUCCESS;
}

static void fuzz_ocall(void)
{
    offer_host_workers();
    /* With a ticket of 2, the next call seems claimed, and cannot be withdrawn. */
    uint64_t ticket = next_byte() % 2 * 2U;
    for (size_t channel = 0; channel < BUNDLEGEN_MAILBOXES; channel++)
        play->ocalls.mailboxes[channel] = (bundlegen_mailbox){.ticket = ticket};
    play->ocalls.served_channels = next_byte() % 2 ? UINT64_MAX : 0;
    play->ocalls.claim_pauses = play->ocalls.spin_pauses = 1;
    size_t n = next_byte();
    drive_enclave(next_byte() % DRIVES, n < 250 ? n : BUNDLEGEN_STAGING_BYTES + n);
}

static void fuzz_home(void)
{
    size_t n = next_byte();
    drive_worker(next_byte() % DRIVES, n < 250 ? n : BUNDLEGEN_STAGING_BYTES + n);
    CHECK(bundlegen_wire_is_reply(HOME->header) && !play->slot.payload.serve.home);
    check_no_marker(HOME, sizeof *HOME);
}

static void fuzz_fork(void)
{
    may_fork = 1;
    play->ocalls.rings[0].ticket = next_word();
    uint8_t choice = next_byte();
    drive_enclave(choice % 2 ? DRIVE_STREAM : DRIVE_INTERRUPTED_STREAM, choice / 2);
}

static void fuzz_queue(void)
{
    BUNDLEGEN_STORE(has_queue, 1);
    offer_wild_queue();
    play->ocalls.wants_consulting = next_byte() >= 224;
    size_t n = next_byte();
    n = n < 240 ? n : BUNDLEGEN_QUEUE_BYTES - 16 * (n - 240);
    (next_byte() % 2 ? drive_worker : drive_enclave)(DRIVE_DEFERRED, n);
    check_no_marker(&play->queue, sizeof play->queue);
    check_nothing_is_past_the_queue();
}

static void fuzz_ocall_cache(void)
{
    play->ocalls.process++; /* so that no input finds the entries of another */
    while (input_left) {
        uint8_t choice = next_byte();
        play->ocalls.wants_consulting = view->may_be_consulting = choice >= 192;
        play->ocalls.process += choice % 32 == 31;
        drive_enclave(choice % 4 ? DRIVE_CACHED : DRIVE_WRITER, next_byte() * (choice % 3 + 1U));
    }
}

/* Ends endless loops, and for some inputs changes shared memory during the call. */
__attribute__((no_sanitize("address", "undefined", "coverage"))) static void *meddle(void *unused)
{
    for (;; usleep(200)) {
        BUNDLEGEN_ADD(play->stop, 1);
        for (uint64_t i = 0; i < 20000 && BUNDLEGEN_LOAD(is_racing); i++) {
            uint64_t word = BUNDLEGEN_LOAD(scribbles[i % 8]);
            BUNDLEGEN_STORE(play->words[i * 7 % 96], word);
            /* That would pick other drives, whose streams stay open if the queue is refused. */
            if (!BUNDLEGEN_LOAD(has_queue))
                BUNDLEGEN_STORE(play->ecalls.mailboxes[0].slot.payload.words[i % 7], word);
            BUNDLEGEN_STORE(play->ecalls.rings[0].slots[i / 8 % 8].payload.words[i % 7], word);
            BUNDLEGEN_STORE(play->staging[i % 11], word);
            BUNDLEGEN_STORE(play->queue.used, word);
        }
    }
    return unused;
}

static void (*fuzz)(void);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
#define TARGET(name) fuzz = strcmp(getenv("FUZZ_TARGET"), #name) == 0 ? fuzz_##name : fuzz
    pthread_t thread;
    CHECK(getenv("FUZZ_TARGET"));
    TARGET(mailbox), TARGET(stream), TARGET(batch), TARGET(bundle), TARGET(graph), TARGET(cache);
    TARGET(ocall), TARGET(home), TARGET(fork), TARGET(queue), TARGET(ocall_cache), TARGET(sequence);
    CHECK(fuzz);
    open_playground(create_enclave(ENCLAVE_PATH));
    shake_hands();
    answer_ocall = answer_wildly;
    CHECK_OK(pthread_create(&thread, NULL, meddle, NULL));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input = data, input_left = size;
    memset(play->words, 0, sizeof play->words);
    memset(play->ocalls.infos, 0, sizeof play->ocalls.infos);
    has_forked = 0;
    uint8_t style = next_byte();
    fill(play->words, style % 32);
    if (style >= 224)
        fill(scribbles, 8);
    soil_enclave();
    BUNDLEGEN_STORE(is_racing, style >= 224);
    fuzz();
    BUNDLEGEN_STORE(is_racing, 0);
    check_no_marker(play, offsetof(struct playground, ecalls));
    return 0;
}
