/* One bad request for each check of the enclave's runtime. */
#include "hostile_u.c"

#include "cases.h"
#include "playground.h"

#define REFUSED(status) CHECK_EQ(status, SGX_ERROR_INVALID_PARAMETER)
#define FAILED(status) CHECK_EQ(status, BUNDLEGEN_ERROR_CHECK_FAILED)
#define HUGE ((uint64_t)1 << 63)

CASE(g3_only_marked_functions_can_be_reached)
{
    open_playground(eid);
    for (uint32_t id = (uint32_t)bundlegen_own_interface.ecalls.count; id < 40; id++)
        REFUSED(ASK(CALL, id, 0));
    REFUSED(ASK(CALL, 0xffffff, 0));
    REFUSED(ASK(CALL_AND_CACHE, ID(add), 0));
    REFUSED(request(200, 0, (uint64_t[7]){0}));
    CHECK_EQ(ASK(HANDSHAKE, 0, 1), BUNDLEGEN_ERROR_MISMATCH);
    CHECK_OK(CALL(add, 0));
}

CASE(g4_the_runtimes_own_memory)
{
    open_playground(eid);
    uint64_t ocalls = (uintptr_t)&play->ocalls, stop = (uintptr_t)&play->stop;
    REFUSED(raw_ecall(bundlegen_own_interface.first_ecall, (void *)secret));
    REFUSED(raw_ecall(bundlegen_own_interface.first_ecall, (char *)&play->slot + 4));
    REFUSED(raw_ecall(bundlegen_function_of_add.sdk_id, (void *)secret));
    REFUSED(greet(ocalls, secret, 0));
    REFUSED(greet(secret, stop, 0));
    REFUSED(greet(ocalls, stop, secret));
    REFUSED(ASK(SERVE, 0, secret, 0));
    REFUSED(ASK(SERVE, 0, ocalls + 8, 0));
    REFUSED(ASK(SERVE, 0, ocalls, BUNDLEGEN_MAX_WORKERS));
    REFUSED(ASK(FLUSH, 0, secret));
    REFUSED(ASK(FLUSH, 0, ocalls + 8));
    REFUSED(CALL(mirror, secret));
    REFUSED(ASK(BATCH, ID(copy), secret));
}

CASE(g4_buffers)
{
    open_playground(eid);
    REFUSED(CALL(ints, secret, 8));
    REFUSED(CALL(ints, at(0), 7));
    REFUSED(CALL(longs, at(0), HUGE + 1));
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
    REFUSED(ASK(BATCH, ID(add), 1, secret, 4, at(0), 4, at(0), 4));
    REFUSED(ASK(BATCH, ID(add), 5, 0, 0, at(0), HUGE / 2, at(0), 4));
    REFUSED(ASK(BATCH, ID(add), 3, 0, 0, at(0), HUGE - 1, at(0), 4));
    CHECK_EQ(play->slot.payload.words[0], 0);
}

CASE(g4_bundles)
{
    open_playground(eid);
    CHECK_OK(CALL(pick, 0, at(0), 2, 1, 1));
    FAILED(CALL(pick, 0, at(0), 2, 2, 1));
    FAILED(CALL(pick, 0, at(0), 2, 1, 0));
    FAILED(CALL(pick, 0, at(0), 2, 1, 1 | (uint64_t)64 << 32));
    FAILED(CALL(part, at(0), 2, 1, 2));
    play->words[2] = 2, play->words[3] = at(4), play->words[5] = 0x61616161;
    FAILED(CALL(member, 0, at(2), 0, KEEP, at(5)));
}

#define MEMORY 64

static sgx_status_t run_step(unsigned opcode, unsigned to, unsigned a, unsigned b, uint64_t operand)
{
    bundlegen_step step = {(uint8_t)opcode, 8, (uint16_t)to, (uint16_t)a, (uint16_t)b, operand};
    memcpy(play->words, &step, sizeof step);
    return ASK(GRAPH_ONCE, 0, at(0), 1, at(2), MEMORY);
}

#define STEP(opcode, ...) run_step(BUNDLEGEN_DO_##opcode, __VA_ARGS__)
#define BAD(status) CHECK_EQ(status, BUNDLEGEN_ERROR_BAD_GRAPH)

CASE(g4_graphs)
{
    open_playground(eid);
    uint64_t zeros = (uintptr_t)play->ecalls.staging;
    REFUSED(ASK(GRAPH_ONCE, 0, zeros, BUNDLEGEN_GRAPH_MAX_STEPS + 1, zeros, 16));
    REFUSED(ASK(GRAPH_ONCE, 0, zeros, 1, zeros, BUNDLEGEN_GRAPH_MAX_MEMORY + 16));
    REFUSED(ASK(GRAPH_ONCE, 0, zeros, 1, zeros, 24));
    REFUSED(ASK(GRAPH_ONCE, 0, secret, 1, zeros, 16));
    REFUSED(ASK(GRAPH_ONCE, 0, zeros, 1, secret, 16));

    CHECK_OK(STEP(MOVE, 56, 0, 8, 0));
    BAD(STEP(MOVE, 57, 0, 8, 0));
    BAD(STEP(MOVE, 0, 57, 8, 0));
    BAD(STEP(COMPUTE, 0, 0, 57, 0));
    BAD(STEP(LOAD, 0, 0, 8, secret));
    BAD(STEP(UNLESS, 0, 0, 0, 2));
    BAD(STEP(CALL, 0, 0, (unsigned)bundlegen_own_interface.ecalls.count, 0));
    BAD(STEP(CALL, 0, MEMORY, ID(add), 0));
    BAD(STEP(CALL, 0, 8, ID(add), 0));
    BAD(STEP(CALL, 0, 0, ID(deep), 1));
    BAD(run_step(99, 0, 0, 0, 0));
    FAILED(STEP(STORE_AT, 0, 0, 8, secret));
    FAILED(STEP(COMPUTE, 0, 0, 0, BUNDLEGEN_OPERATION(BUNDLEGEN_OVER, 8, 8)));
    play->words[2] = MEMORY + 8, play->words[3] = 1;
    FAILED(STEP(COMPUTE, 0, 0, 0, BUNDLEGEN_OPERATION(BUNDLEGEN_SHIFT_LEFT, 8, 8)));
    FAILED(STEP(CALL, 0, 0, ID(longs), 1));

    REFUSED(ASK(GRAPH_RUN, 0, 0));
    REFUSED(ASK(GRAPH_RUN, 0, HUGE >> 20));
    CHECK_OK(ASK(GRAPH_PREPARE, 0, zeros, 1, zeros, 16));
    CHECK_OK(ASK(GRAPH_FREE, 0, 0));
    REFUSED(ASK(GRAPH_FREE, 0, 0));
}

static enum { HONEST, ALLOCATES_SECRET, CLAIMS_TOO_MANY, REDIRECTS } lie;

static sgx_status_t tell_lie(bundlegen_ocall_message *envelope)
{
    bundlegen_word *words = envelope->slot.payload.words;
    check_no_marker(envelope, sizeof *envelope);
    if (lie == ALLOCATES_SECRET || lie == CLAIMS_TOO_MANY)
        words[0] = lie == ALLOCATES_SECRET ? secret : 5;
    if (lie == REDIRECTS)
        ((struct blob *)words[0])->items = (uint16_t *)secret;
    envelope->slot.header = 0;
    return SGX_SUCCESS;
}

CASE(g4_answers_to_ocalls)
{
    open_playground(eid);
    greet_properly();
    answer_ocall = tell_lie;
    CHECK_OK(drive_enclave(DRIVE_DEEP, 0));
    REFUSED(drive_enclave(DRIVE_FOREIGN, 0));
    lie = ALLOCATES_SECRET;
    CHECK_EQ(drive_enclave(DRIVE_FILL, BUNDLEGEN_STAGING_BYTES + 1), SGX_ERROR_OUT_OF_MEMORY);
    lie = CLAIMS_TOO_MANY;
    REFUSED(drive_enclave(DRIVE_BATCH, 0));
    lie = REDIRECTS;
    REFUSED(drive_enclave(DRIVE_DEEP, 0));
}

CASE(g6_padding_and_unfilled_outputs)
{
    open_playground(eid);
    greet_properly();
    for (size_t size = 1; size < 3000; size = size * 3 + 1) {
        soil_enclave();
        CHECK_OK(CALL(extend, 0, 0, 7));
        check_no_marker(&play->slot, sizeof play->slot);
        soil_enclave();
        CHECK_OK(ASK(BATCH, ID(extend), 4, at(0), 16, at(100), 4));
        soil_enclave();
        CHECK_OK(CALL(copy, 0, at(8) + 1, size, at(500), size));
        soil_enclave();
        CHECK_OK(ASK(CALL_AND_CACHE, ID(named), 0, at(500), 0, at(8), size));
        check_no_marker(play, offsetof(struct playground, ecalls));
    }
}
