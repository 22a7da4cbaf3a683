/* Checked copies. The _verw forms need no fence here; they count their bytes instead. */
#include <errno.h>
#include <mbusafecrt.h>

#include "enclave.h"

static void count_verw(size_t size)
{
    __atomic_fetch_add(&bundlegen_sim_link->verw_bytes, size, __ATOMIC_RELAXED);
}

static errno_t fail(errno_t error)
{
    errno = error;
    return error;
}

errno_t memmove_s(void *to, size_t room, const void *from, size_t size)
{
    if (!size)
        return 0;
    if (!to || !from)
        return fail(EINVAL);
    if (size > room)
        return fail(ERANGE);
    memmove(to, from, size);
    return 0;
}

errno_t memcpy_s(void *to, size_t room, const void *from, size_t size)
{
    errno_t error = memmove_s(to, room, from, size);
    if (error && to)
        memset(to, 0, room);
    return error;
}

errno_t memset_s(void *to, size_t room, int byte, size_t size)
{
    if (!to)
        return fail(EINVAL);
    memset(to, byte, size < room ? size : room);
    return size > room ? fail(EOVERFLOW) : 0;
}

errno_t memcpy_verw_s(void *to, size_t room, const void *from, size_t size)
{
    count_verw(size);
    return memcpy_s(to, room, from, size);
}

errno_t memmove_verw_s(void *to, size_t room, const void *from, size_t size)
{
    count_verw(size);
    return memmove_s(to, room, from, size);
}

errno_t memset_verw_s(void *to, size_t room, int byte, size_t size)
{
    count_verw(size);
    return memset_s(to, room, byte, size);
}

void *memcpy_verw(void *to, const void *from, size_t size)
{
    count_verw(size);
    return memcpy(to, from, size);
}

void *memmove_verw(void *to, const void *from, size_t size)
{
    count_verw(size);
    return memmove(to, from, size);
}

void *memset_verw(void *to, int byte, size_t size)
{
    count_verw(size);
    return memset(to, byte, size);
}

int consttime_memequal(const void *a, const void *b, size_t size)
{
    int differences = 0;
    for (size_t i = 0; i < size; i++)
        differences |= ((const unsigned char *)a)[i] ^ ((const unsigned char *)b)[i];
    return differences == 0;
}
