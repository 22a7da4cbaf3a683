/* The names and numbers are those of DWARF 5, section 6.4, and of the x86-64 psABI. */
#include "frames.h"

#include <string.h>

enum { RBP = 6, RSP = 7, RETURN_ADDRESS = 16, MOST_REMEMBERED = 8 };
enum { UDATA4 = 0x03, PCREL_SDATA4 = 0x1b, DATAREL_SDATA4 = 0x3b }; /* what linkers write */
enum {
    NOP = 0x00,
    ADVANCE_LOC1 = 0x02,
    ADVANCE_LOC2 = 0x03,
    ADVANCE_LOC4 = 0x04,
    UNDEFINED = 0x07,
    REMEMBER_STATE = 0x0a,
    RESTORE_STATE = 0x0b,
    DEF_CFA = 0x0c,
    DEF_CFA_REGISTER = 0x0d,
    DEF_CFA_OFFSET = 0x0e,
    GNU_ARGS_SIZE = 0x2e,
    /* These have an operand in their low six bits. */
    ADVANCE_LOC = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0
};

bool trace_module_holds(const trace_module *module, uintptr_t address)
{
    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        if (segment->p_type == PT_LOAD &&
            address - module->base - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

typedef struct {
    uintptr_t address;
    trace_module *module;
} module_search;

static int visit_module(struct dl_phdr_info *info, size_t size, void *argument)
{
    const module_search *search = argument;
    (void)size;
    *search->module =
        (trace_module){info->dlpi_addr, info->dlpi_name, info->dlpi_phdr, info->dlpi_phnum};
    return trace_module_holds(search->module, search->address);
}

bool trace_find_module(uintptr_t address, trace_module *module)
{
    return dl_iterate_phdr(visit_module, &(module_search){address, module});
}

static uint32_t read_fixed(const uint8_t **at, size_t size)
{
    uint32_t value = 0;
    memcpy(&value, *at, size);
    *at += size;
    return value;
}

static uint64_t read_uleb128(const uint8_t **at)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift % 64;
        if (!(byte & 0x80))
            return value;
    }
}

/* The FDE of the last function that starts at or before the address, or NULL. */
static const uint8_t *find_fde(const trace_module *module, uintptr_t address)
{
    const uint8_t *header = NULL;
    for (size_t i = 0; i < module->segment_count; i++)
        if (module->segments[i].p_type == PT_GNU_EH_FRAME)
            header = (const uint8_t *)(module->base + module->segments[i].p_vaddr);
    if (!header || memcmp(header, (uint8_t[]){1, PCREL_SDATA4, UDATA4, DATAREL_SDATA4}, 4) != 0)
        return NULL;
    const struct {
        int32_t function, fde;
    } *table = (const void *)(header + 12);
    uint32_t low = 0, high = *(const uint32_t *)(header + 8);
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if ((uintptr_t)(header + table[middle].function) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? header + table[low - 1].fde : NULL;
}

typedef struct {
    uint64_t cfa_register, cfa_offset;
    uint64_t bp_slot, return_slot; /* in words below the CFA, or 0 */
} frame_row;

static void set_slot(frame_row *row, uint64_t number, uint64_t slot)
{
    if (number == RBP)
        row->bp_slot = slot;
    else if (number == RETURN_ADDRESS)
        row->return_slot = slot;
}

/* Runs them for the first `distance` bytes of the function. False if one is not understood. */
static bool run_instructions(const uint8_t *at, const uint8_t *end, uint64_t distance,
                             frame_row *row)
{
    frame_row remembered[MOST_REMEMBERED];
    size_t depth = 0;
    for (uint64_t location = 0; at < end && location <= distance;) {
        uint8_t byte = *at++, operand = byte & 0x3f;
        switch (byte & 0xc0 ? byte & 0xc0 : byte) {
        case NOP:
            break;
        case ADVANCE_LOC:
            location += operand;
            break;
        case ADVANCE_LOC1:
        case ADVANCE_LOC2:
        case ADVANCE_LOC4:
            location += read_fixed(&at, (size_t)1 << (byte - ADVANCE_LOC1));
            break;
        case OFFSET:
            set_slot(row, operand, read_uleb128(&at));
            break;
        case RESTORE:
            set_slot(row, operand, 0);
            break;
        case UNDEFINED:
            set_slot(row, read_uleb128(&at), 0);
            break;
        case REMEMBER_STATE:
            if (depth == MOST_REMEMBERED)
                return false;
            remembered[depth++] = *row;
            break;
        case RESTORE_STATE:
            if (!depth)
                return false;
            *row = remembered[--depth];
            break;
        case DEF_CFA:
            row->cfa_register = read_uleb128(&at);
            row->cfa_offset = read_uleb128(&at);
            break;
        case DEF_CFA_REGISTER:
            row->cfa_register = read_uleb128(&at);
            break;
        case DEF_CFA_OFFSET:
            row->cfa_offset = read_uleb128(&at);
            break;
        case GNU_ARGS_SIZE:
            read_uleb128(&at);
            break;
        default:
            return false;
        }
    }
    return true;
}

static bool run_cie(const uint8_t *at, frame_row *row)
{
    /* Instructions count in bytes, slots in steps of -8, and column 16 is the return address. */
    static const uint8_t usual_factors[] = {1, 0x78, RETURN_ADDRESS};
    uint32_t length = read_fixed(&at, 4);
    const uint8_t *end = at + length;
    const char *augmentation = (const char *)at + 5; /* past the id and the version */
    at = (const uint8_t *)augmentation + strlen(augmentation) + 1;
    if ((strcmp(augmentation, "zR") != 0 && strcmp(augmentation, "zPLR") != 0) ||
        memcmp(at, usual_factors, sizeof usual_factors) != 0)
        return false;
    at += sizeof usual_factors;
    uint64_t augmentation_size = read_uleb128(&at);
    at += augmentation_size;
    return at[-1] == PCREL_SDATA4 && run_instructions(at, end, 0, row);
}

bool trace_find_rule(const trace_module *module, uintptr_t pc, trace_unwind_rule *rule)
{
    uintptr_t call = pc - 1; /* a call that never returns may be its function's last instruction */
    const uint8_t *at = find_fde(module, call);
    if (!at)
        return false;
    uint32_t length = read_fixed(&at, 4);
    const uint8_t *end = at + length, *cie = at;
    cie -= read_fixed(&at, 4);
    const uint8_t *function = at;
    function += (int32_t)read_fixed(&at, 4);
    uint64_t distance = call - (uintptr_t)function;
    frame_row row = {0};
    if (!run_cie(cie, &row) || distance >= read_fixed(&at, 4))
        return false;
    uint64_t augmentation_size = read_uleb128(&at);
    if (!run_instructions(at + augmentation_size, end, distance, &row) || row.return_slot != 1 ||
        (row.cfa_register != RSP && row.cfa_register != RBP) || row.cfa_offset > INT32_MAX ||
        row.bp_slot > INT16_MAX / 8)
        return false;
    *rule = (trace_unwind_rule){.cfa_offset = (int32_t)row.cfa_offset,
                                .bp_offset = (int16_t)(-8 * (int)row.bp_slot),
                                .is_from_bp = row.cfa_register == RBP};
    return true;
}
