/*
 * The processor sets a page's accessed bit when it uses the page, and Linux shows the sum for each
 * mapping in /proc/PID/smaps. This clears the bits, so the program meets no fault and no signal.
 */
#ifndef BUNDLEGEN_TRACE_ACCESSED_BITS_H
#define BUNDLEGEN_TRACE_ACCESSED_BITS_H

#include "spool.h"

/* Whole, readable pages. bundlegen/profile/accessed_bits.py writes this layout. */
typedef struct {
    char *start;
    uint64_t size;
    int32_t protection; /* as it is now */
    int32_t advice;     /* for madvise; it keeps Linux from joining the range to its neighbour */
} trace_range;

/* Gives 0 or an errno. The collector calls it too, to test the kernel. */
TRACE_EXPORT int bundlegen_trace_clear_accessed(const trace_range *ranges, size_t count);

#endif
