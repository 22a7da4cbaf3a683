/* What the enclave and the hosts of these tests share. */
#pragma once

#include "abi/descriptor.h"

/* Bytes of this value fill the enclave's secret, and what its stack and heap held before. */
#define MARKER 0xa5
#define SECRET_SIZE 65536

enum {
    DRIVE_ADD,
    DRIVE_FILL,
    DRIVE_TEXT,
    DRIVE_DEEP,
    DRIVE_WIDE,
    DRIVE_BATCH,
    DRIVE_STREAM,
    DRIVE_INTERRUPTED_STREAM,
    DRIVE_REALS,
    DRIVE_UNMARKED,
    DRIVE_FOREIGN,
    DRIVE_VAST,
    DRIVE_MISUSE,
    DRIVE_ALL_STREAMS,
    DRIVE_DEFERRED,
    DRIVE_CACHED,
    DRIVE_WRITER,
    DRIVE_WAITS,
    DRIVES,
    DRIVE_CLOSE /* which needs a host that lets it close, and so is not fuzzed */
};
enum { KEEP, SHORTEN, GROW, OVERFLOW, POINT_OUTSIDE };

/* What the platform does to the runtime, in a build that has faults.h. */
struct faults {
    int limits_heap;
    long allocations_left; /* below zero once one has failed */
    int host_stack_is_full;
    int enclave_is_vast; /* every range is said to lie inside it */
    int has_crashed;
};

/* set_up gives its address. On the simulator, a host can follow that. */
struct enclave_view {
    uint64_t secret;
    const bundlegen_interface *interface;
    int *first_cache_lock;
    long crash_checks; /* a thread that waits for a lock keeps making them */
    int may_be_consulting;
    struct faults faults;
};
