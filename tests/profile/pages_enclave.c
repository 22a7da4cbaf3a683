/* Touches as many pages of each kind as it is told to. */
#include <stdint.h>
#include <stdlib.h>

#include "pages_t.h"

enum { PAGE = 4096, MOST = 64, HEAP_PAGES = 2048 };

/* MOST pages of code, each of which only returns. */
extern const char returns[] __attribute__((visibility("hidden")));
__asm__(".pushsection .text.returns, \"ax\"\n"
        ".balign 4096\n"
        "returns:\n"
        ".rept 64\n"
        "    ret\n"
        "    .balign 4096\n"
        ".endr\n"
        ".popsection");

static _Alignas(PAGE) const char constants[MOST * PAGE] = {1};
static _Alignas(PAGE) char zeros[MOST * PAGE];
static volatile char *block;

void allocate(void)
{
    block = (char *)malloc((HEAP_PAGES + 2) * PAGE) + PAGE;
}

/* Every second page, and by reading, which is the harder to see. */
static void read_pages(const volatile char *start, int pages)
{
    for (int i = 0; i < pages; i++)
        (void)start[2 * i * PAGE];
}

__attribute__((noinline)) static void use_stack(int pages)
{
    volatile char area[MOST * PAGE];
    for (int i = 0; i < pages; i++)
        area[(i + 4) * PAGE] = 1;
    (void)area;
}

void touch(int code, int data, int heap, int stack)
{
    for (int i = 0; i < code; i++)
        ((void (*)(void))(uintptr_t)&returns[2 * i * PAGE])();
    read_pages(constants, data / 2);
    read_pages(zeros, data - data / 2);
    read_pages(block, heap);
    use_stack(stack);
}

void last(void)
{
}

void touch_between_ocalls(int heap)
{
    read_pages(block, 100);
    before();
    read_pages(block, heap);
    after();
    read_pages(block, 200);
}

void hold_stack(int stack)
{
    use_stack(stack);
    meet();
}

void marked(int heap)
{
    read_pages(block, heap);
}

void crash(void)
{
    *(volatile char *)(uintptr_t)constants = 0;
}
