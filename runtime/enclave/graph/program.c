#include "enclave/graph/program.h"

#include "enclave/interface.h"
#include "marshal/column.h"

static sgx_status_t bundlegen_graph_program_verify_call(const bundlegen_step *step,
                                                        size_t memory_size)
{
    BUNDLEGEN_REQUIRE(step->b < bundlegen_own_interface.ecalls.count);
    size_t id = bundlegen_port_mask_index(step->b, bundlegen_own_interface.ecalls.count);
    const bundlegen_function *function = bundlegen_own_interface.ecalls.rows[id];
    size_t size = step->opcode == BUNDLEGEN_DO_CALL ? function->frame_size
                                                    : 8 * bundlegen_column_request_words(function);
    BUNDLEGEN_REQUIRE(step->a + size <= memory_size);
    BUNDLEGEN_REQUIRE(step->a % BUNDLEGEN_ALIGNMENT == 0);
    /* In the graph's memory, the pointers of a deep struct would be taken for the enclave's own. */
    uint64_t local_buffers = step->operand;
    for (size_t i = 1; local_buffers && i < function->field_count; i++)
        if (function->fields[i].flags & BUNDLEGEN_COPIED) {
            BUNDLEGEN_REQUIRE(!(local_buffers & 1 && function->fields[i].flags & BUNDLEGEN_DEEP));
            local_buffers >>= 1;
        }
    return SGX_SUCCESS;
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_graph_program_verify_step(
    const bundlegen_graph_program *program, const bundlegen_step *step)
{
    size_t to_bytes = 8, a_bytes = 8, b_bytes = 0; /* an integer is read as a whole word */
    BUNDLEGEN_REQUIRE(step->opcode <= BUNDLEGEN_DO_RETURN);
    switch (step->opcode) {
    case BUNDLEGEN_DO_MOVE:
        to_bytes = a_bytes = step->b;
        break;
    case BUNDLEGEN_DO_LOAD:
    case BUNDLEGEN_DO_STORE:
        BUNDLEGEN_REQUIRE(step->operand != 0);
        BUNDLEGEN_REQUIRE(
            bundlegen_port_is_host_range(bundlegen_port_host_ptr(step->operand), step->b));
        to_bytes = step->b;
        break;
    case BUNDLEGEN_DO_LOAD_AT: /* their addresses are checked as they run */
    case BUNDLEGEN_DO_STORE_AT:
        to_bytes = step->b;
        break;
    case BUNDLEGEN_DO_COMPUTE:
    case BUNDLEGEN_DO_INDEX:
        b_bytes = 8;
        break;
    case BUNDLEGEN_DO_UNLESS:
    case BUNDLEGEN_DO_NEXT:
        BUNDLEGEN_REQUIRE(step->operand <= program->step_count);
        break;
    case BUNDLEGEN_DO_CALL:
    case BUNDLEGEN_DO_BATCH:
        return bundlegen_graph_program_verify_call(step, program->memory_size);
    default:
        break;
    }
    BUNDLEGEN_REQUIRE(step->to + to_bytes <= program->memory_size);
    BUNDLEGEN_REQUIRE(step->a + a_bytes <= program->memory_size);
    BUNDLEGEN_REQUIRE(!b_bytes || step->b + b_bytes <= program->memory_size);
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t
bundlegen_graph_program_measure(const bundlegen_graph_request *request, size_t *bytes)
{
    BUNDLEGEN_REQUIRE(request->step_count <= BUNDLEGEN_GRAPH_MAX_STEPS);
    BUNDLEGEN_REQUIRE(request->memory_size <= BUNDLEGEN_GRAPH_MAX_MEMORY);
    BUNDLEGEN_REQUIRE(request->memory_size % BUNDLEGEN_ALIGNMENT == 0);
    size_t code_size = request->step_count * sizeof(bundlegen_step);
    BUNDLEGEN_REQUIRE(bundlegen_port_is_host_words(request->steps, code_size));
    BUNDLEGEN_REQUIRE(bundlegen_port_is_host_words(request->memory, request->memory_size));
    bundlegen_port_fence();
    *bytes = request->memory_size + code_size;
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_graph_program_read(bundlegen_graph_program *program,
                                                             void *space,
                                                             const bundlegen_graph_request *request)
{
    *program = (bundlegen_graph_program){
        .step_count = request->step_count,
        .memory_size = request->memory_size,
        .steps = bundlegen_bytes_at(space, request->memory_size),
        .memory = space,
    };
    bundlegen_port_read_words(program->steps, request->steps,
                              program->step_count * sizeof(bundlegen_step) / 8);
    bundlegen_port_read_words(program->memory, request->memory, program->memory_size / 8);
    for (size_t i = 0; i < program->step_count; i++) {
        sgx_status_t status = bundlegen_graph_program_verify_step(program, &program->steps[i]);
        BUNDLEGEN_REQUIRE_OR(status == SGX_SUCCESS, BUNDLEGEN_ERROR_BAD_GRAPH);
    }
    bundlegen_port_fence();
    return SGX_SUCCESS;
}
