#include "accessed_bits.h"

#include <errno.h>
#include <sched.h>
#include <sys/mman.h>

#ifndef MADV_COLD
#define MADV_COLD 20 /* since Linux 5.4 */
#endif

enum { PAGE = 4096 };

/*
 * Linux counts exactly only the pages that a process has to itself: not a file's, not the page of
 * zeros, and not those shared with a child. A write makes them so, and this one changes no byte.
 */
static bool make_private(trace_range range)
{
    bool is_read_only = !(range.protection & PROT_WRITE);
    if (is_read_only && mprotect(range.start, range.size, range.protection | PROT_WRITE) != 0)
        return false;
    for (size_t offset = 0; offset < range.size; offset += PAGE)
        __asm__ volatile("lock orb $0, %0" : "+m"(range.start[offset]) : : "cc");
    return !is_read_only || mprotect(range.start, range.size, range.protection) == 0;
}

/* MADV_COLD skips the new pages that wait in another CPU's list, but empties its own CPU's. */
static bool empty_lists_of_all_cpus(char *page)
{
    cpu_set_t before, one;
    if (sched_getaffinity(0, sizeof before, &before) != 0)
        return false;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        if (sched_setaffinity(0, sizeof one, &one) == 0)
            madvise(page, PAGE, MADV_COLD);
    }
    return sched_setaffinity(0, sizeof before, &before) == 0;
}

/* Not by /proc/self/clear_refs, which would clear the bits of the other enclaves too. */
int bundlegen_trace_clear_accessed(const trace_range *ranges, size_t count)
{
    for (const trace_range *range = ranges; range < ranges + count; range++)
        if (madvise(range->start, range->size, range->advice) != 0 || !make_private(*range))
            return errno;
    if (count && !empty_lists_of_all_cpus(ranges->start))
        return errno;
    for (const trace_range *range = ranges; range < ranges + count; range++)
        if (madvise(range->start, range->size, MADV_COLD) != 0)
            return errno;
    return 0;
}
