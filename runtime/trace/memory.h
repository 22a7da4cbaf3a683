/* Reads the program's memory at addresses that may be wrong. */
#ifndef BUNDLEGEN_TRACE_MEMORY_H
#define BUNDLEGEN_TRACE_MEMORY_H

#include "spool.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

/* False, and no fault, unless all of it is readable. It costs two system calls. */
static inline bool trace_read_memory(void *into, uintptr_t address, size_t size)
{
    int saved_errno = errno;
    struct iovec local = {into, size}, remote = {(void *)address, size};
    bool is_read = process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == (ssize_t)size;
    errno = saved_errno;
    return is_read;
}

#endif
