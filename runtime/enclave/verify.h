/* Copies a graph in and checks it, once. After that no step can reach outside its memory. */
#ifndef BUNDLEGEN_VERIFY_H
#define BUNDLEGEN_VERIFY_H

#include "enclave/attachment.h"

#include "common/column.h"
#include "common/graph.h"

typedef struct {
    size_t step_count;
    size_t memory_size;
    bundlegen_step *steps;
    void *memory; /* as it is at the start of a run */
} bundlegen_program;

BUNDLEGEN_STATIC sgx_status_t bundlegen_verify_call(const bundlegen_step *step, size_t memory)
{
    BUNDLEGEN_REQUIRE(step->b < bundlegen_own_interface.ecalls.count);
    bundlegen_fence();
    const bundlegen_function *function = bundlegen_own_interface.ecalls.rows[step->b];
    size_t size = step->opcode == BUNDLEGEN_DO_CALL ? function->frame_size
                                                    : 8 * bundlegen_batch_words(function);
    BUNDLEGEN_REQUIRE(step->a + size <= memory);
    BUNDLEGEN_REQUIRE(step->a % BUNDLEGEN_ALIGNMENT == 0);
    /* The pointers in a deep struct would be taken for the enclave's own. */
    uint64_t local = step->operand;
    for (size_t i = 1; local && i < function->field_count; i++)
        if (function->fields[i].flags & BUNDLEGEN_COPIED) {
            BUNDLEGEN_REQUIRE(!(local & 1 && function->fields[i].flags & BUNDLEGEN_DEEP));
            local >>= 1;
        }
    return SGX_SUCCESS;
}

BUNDLEGEN_HOT sgx_status_t bundlegen_verify_step(const bundlegen_step *step, size_t memory,
                                                 size_t step_count)
{
    size_t to_bytes = 8, a_bytes = 8, b_bytes = 0; /* an integer is read as a whole word */
    switch (step->opcode) {
    case BUNDLEGEN_DO_MOVE:
        to_bytes = a_bytes = step->b;
        break;
    case BUNDLEGEN_DO_LOAD:
    case BUNDLEGEN_DO_STORE:
        BUNDLEGEN_REQUIRE(step->operand &&
                          bundlegen_peer_holds((void *)(uintptr_t)step->operand, step->b));
        to_bytes = step->b;
        break;
    case BUNDLEGEN_DO_LOAD_AT:
    case BUNDLEGEN_DO_STORE_AT:
        to_bytes = step->b;
        break;
    case BUNDLEGEN_DO_COMPUTE:
    case BUNDLEGEN_DO_INDEX:
        b_bytes = 8;
        break;
    case BUNDLEGEN_DO_UNLESS:
        BUNDLEGEN_REQUIRE(step->operand <= step_count);
        break;
    case BUNDLEGEN_DO_CALL:
    case BUNDLEGEN_DO_BATCH:
        return bundlegen_verify_call(step, memory);
    case BUNDLEGEN_DO_FAIL:
    case BUNDLEGEN_DO_RETURN:
        break;
    default:
        return SGX_ERROR_INVALID_PARAMETER;
    }
    BUNDLEGEN_REQUIRE(step->to + to_bytes <= memory);
    BUNDLEGEN_REQUIRE(step->a + a_bytes <= memory);
    BUNDLEGEN_REQUIRE(!b_bytes || step->b + b_bytes <= memory);
    return SGX_SUCCESS;
}

/* Checks the host's claims, and gives the bytes that a copy needs. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_size_program(const bundlegen_graph_request *request,
                                                     size_t *bytes)
{
    BUNDLEGEN_REQUIRE(request->step_count <= BUNDLEGEN_GRAPH_MAX_STEPS);
    BUNDLEGEN_REQUIRE(request->memory_size <= BUNDLEGEN_GRAPH_MAX_MEMORY);
    BUNDLEGEN_REQUIRE(request->memory_size % BUNDLEGEN_ALIGNMENT == 0);
    size_t code_size = request->step_count * sizeof(bundlegen_step);
    BUNDLEGEN_REQUIRE(bundlegen_peer_holds_words((void *)(uintptr_t)request->steps, code_size));
    BUNDLEGEN_REQUIRE(
        bundlegen_peer_holds_words((void *)(uintptr_t)request->memory, request->memory_size));
    bundlegen_fence();
    *bytes = request->memory_size + code_size;
    return SGX_SUCCESS;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_load_program(bundlegen_program *program, void *space,
                                                     const bundlegen_graph_request *request)
{
    *program = (bundlegen_program){request->step_count, request->memory_size,
                                   bundlegen_at(space, request->memory_size), space};
    bundlegen_peer_read_words(program->steps, (const bundlegen_word *)(uintptr_t)request->steps,
                              program->step_count * sizeof(bundlegen_step) / 8);
    bundlegen_peer_read_words(program->memory, (const bundlegen_word *)(uintptr_t)request->memory,
                              program->memory_size / 8);
    for (size_t i = 0; i < program->step_count; i++)
        if (bundlegen_verify_step(&program->steps[i], program->memory_size, program->step_count))
            return BUNDLEGEN_ERROR_BAD_GRAPH;
    bundlegen_fence();
    return SGX_SUCCESS;
}

#endif
