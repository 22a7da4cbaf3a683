/*
 * The stacks of a function form a tree, whose root is the innermost frame. Each node keeps the rule
 * that leads to its caller, so a step costs one look-up. A stack's number is that of its leaf.
 */
#include "stacks.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "registry.h"
#include "sdk_simulation.h"

enum { BITS = 17, SIZE = 1 << BITS, MOST = SIZE / 4 * 3 };
/* The collector drops those of the runtime, and keeps eight of the rest. */
enum { MOST_FRAMES = 16, MOST_FRAMES_TO_ENCLAVE = 32 };

/* Whose code a frame runs. The bridge is the host's code between an ocall and the simulator. */
typedef enum { HOST, BRIDGE, SIMULATOR, SDK_SIMULATION, ENCLAVE, BEYOND } frame_place;

typedef struct {
    uint32_t number; /* stored last; 0 in a free node */
    uint32_t parent; /* a node or a function */
    uintptr_t key;   /* a return address, or a TCS */
    union {
        trace_unwind_rule rule;
        uintptr_t enclave_base; /* of a TCS */
    };
    uint8_t place, depth; /* the depth starts again in the enclave */
    bool is_leaf;
} stack_node;

static stack_node nodes[SIZE];
static size_t used;

/* The node, or else the free one where it belongs. */
static inline stack_node *probe(uint32_t parent, uintptr_t key, bool *is_found)
{
    const uint64_t golden = 0x9e3779b97f4a7c15;
    for (size_t i = (((uint64_t)parent << 32) ^ key) * golden >> (64 - BITS);; i = (i + 1) % SIZE) {
        *is_found = TRACE_LOAD(nodes[i].number);
        if (!*is_found || (nodes[i].parent == parent && nodes[i].key == key))
            return &nodes[i];
    }
}

/* `file` is NULL for a node that the collector need not know. */
static const stack_node *add(stack_node wanted, uintptr_t offset, const char *file)
{
    bool is_found;
    trace_lock();
    stack_node *node = probe(wanted.parent, wanted.key, &is_found);
    if (!is_found && used < MOST) {
        uint32_t number = trace_new_number();
        is_found = !file || trace_note("%s %u %u %lu %s", wanted.is_leaf ? "leaf" : "frame", number,
                                       wanted.parent, offset, file);
        if (is_found) {
            memcpy(&node->parent, &wanted.parent, sizeof wanted - offsetof(stack_node, parent));
            TRACE_STORE(node->number, number);
            TRACE_STORE(used, used + 1);
            if (used == MOST)
                trace_note("crowded 0 0 0 ");
        }
    }
    trace_unlock();
    return is_found ? node : NULL;
}

static frame_place place_after(frame_place callee, const trace_module *module)
{
    bool is_simulator = strstr(module->name, "libbundlegen_sim");
    bool is_sdk = strstr(module->name, "libsgx_urts");
    if (callee == HOST || callee == ENCLAVE)
        return is_simulator || is_sdk ? BEYOND : callee;
    if (is_simulator)
        return SIMULATOR;
    if (is_sdk) /* on hardware, the enclave's stack cannot be read */
        return strstr(module->name, "libsgx_urts_sim") ? SDK_SIMULATION : BEYOND;
    return callee == BRIDGE ? BRIDGE : callee == SIMULATOR ? ENCLAVE : BEYOND;
}

/* `sdk_base` is 0 until the walk is in an enclave of the SDK. */
__attribute__((cold, noinline)) static const stack_node *add_frame(const stack_node *callee,
                                                                   uintptr_t pc, uintptr_t sdk_base)
{
    if (TRACE_LOAD(used) == MOST)
        return NULL;
    int saved_errno = errno;
    stack_node node = {.parent = callee->number, .key = pc, .place = BEYOND};
    trace_module module = {0};
    if (sdk_base) {
        module = trace_sdk_module(sdk_base);
        node.place = trace_module_holds(&module, pc) ? ENCLAVE : BEYOND;
    } else if (trace_find_module(pc, &module)) {
        node.place = (uint8_t)place_after(callee->place, &module);
    }
    node.depth = node.place == ENCLAVE && callee->place != ENCLAVE ? 1 : callee->depth + 1;
    bool is_kept = node.place == HOST || node.place == ENCLAVE;
    node.is_leaf = node.place == BEYOND ||
                   node.depth == (is_kept ? MOST_FRAMES : MOST_FRAMES_TO_ENCLAVE) ||
                   !trace_find_rule(&module, pc, &node.rule);
    /* The collector knows the enclave's file, and skips a frame that has none. */
    char path[PATH_MAX];
    const char *file = node.place == ENCLAVE ? "enclave" : "";
    if (node.place == HOST)
        file = realpath(*module.name ? module.name : "/proc/self/exe", path) ? path : "unknown";
    const stack_node *added = add(node, pc - module.base, file);
    errno = saved_errno;
    return added;
}

/* Moves to the enclave's stack if this is the frame that entered it. Gives its base, or 0. */
static uintptr_t enter_sdk_enclave(const stack_node *frame, trace_registers *registers)
{
    uintptr_t tcs = frame->rule.is_from_bp ? trace_sdk_possible_tcs(registers->bp) : 0;
    if (!tcs)
        return 0;
    bool is_found;
    const stack_node *known = probe(frame->number, tcs, &is_found);
    if (!is_found) {
        uintptr_t base = TRACE_LOAD(used) < MOST ? trace_sdk_find_base(tcs) : 0;
        known =
            add((stack_node){.parent = frame->number, .key = tcs, .enclave_base = base}, 0, NULL);
    }
    uintptr_t base = known ? known->enclave_base : 0;
    return base && trace_sdk_ocall_registers(tcs, base, registers) ? base : 0;
}

uint32_t trace_stack(uint32_t function, bool is_ocall, trace_registers caller)
{
    const stack_node root = {.number = function, .place = is_ocall ? BRIDGE : HOST};
    const stack_node *callee = &root;
    trace_registers registers = caller;
    uintptr_t sdk_base = 0;
    for (;;) {
        bool is_found;
        const stack_node *frame = probe(callee->number, registers.pc, &is_found);
        if (!is_found)
            frame = add_frame(callee, registers.pc, sdk_base);
        if (!frame || frame->is_leaf)
            return frame ? frame->number : 0;
        callee = frame;
        if (frame->place == SDK_SIMULATION) {
            sdk_base = enter_sdk_enclave(frame, &registers);
            if (sdk_base)
                continue;
        }
        registers = trace_unwind(registers, frame->rule);
    }
}
