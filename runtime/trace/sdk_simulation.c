#include "sdk_simulation.h"

#include <string.h>

#include "memory.h"

enum { PAGE = 4096, MOST_PAGES_TO_THREAD_DATA = 256, OCALL_FLAG = 0x4f434944 };
/* In words: */
enum {
    ENTRY_FRAME_TCS = -10,
    TCS_THREAD_DATA = 6, /* as an offset from the enclave's base */
    THREAD_DATA_LAST_SP = 1,
    OCALL_CONTEXT_FLAG = 4,
    OCALL_CONTEXT_BP = 11
};

static uintptr_t word(uintptr_t address, int index)
{
    return ((const uintptr_t *)address)[index];
}

uintptr_t trace_sdk_possible_tcs(uintptr_t frame_pointer)
{
    uintptr_t tcs = word(frame_pointer, ENTRY_FRAME_TCS);
    return tcs % PAGE ? 0 : tcs;
}

/* The thread's data is on one of the next pages, and starts with its own address. */
uintptr_t trace_sdk_find_base(uintptr_t tcs)
{
    uintptr_t offset, first_word;
    char magic[SELFMAG];
    if (!trace_read_memory(&offset, tcs + sizeof offset * TCS_THREAD_DATA, sizeof offset))
        return 0;
    for (uintptr_t page = 1; page <= MOST_PAGES_TO_THREAD_DATA; page++) {
        uintptr_t data = tcs + page * PAGE;
        if (trace_read_memory(&first_word, data, sizeof first_word) && first_word == data &&
            trace_read_memory(magic, data - offset, SELFMAG) && memcmp(magic, ELFMAG, SELFMAG) == 0)
            return data - offset;
    }
    return 0;
}

trace_module trace_sdk_module(uintptr_t base)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)base;
    return (trace_module){base, "", (const Elf64_Phdr *)(base + header->e_phoff), header->e_phnum};
}

bool trace_sdk_ocall_registers(uintptr_t tcs, uintptr_t base, trace_registers *registers)
{
    uintptr_t context = word(base + word(tcs, TCS_THREAD_DATA), THREAD_DATA_LAST_SP);
    if (context <= base || context >= tcs || word(context, OCALL_CONTEXT_FLAG) != OCALL_FLAG)
        return false;
    *registers = trace_caller_of((const void *)word(context, OCALL_CONTEXT_BP));
    return true;
}
