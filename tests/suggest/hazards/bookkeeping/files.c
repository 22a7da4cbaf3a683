/* The ocalls: a file that is interrupted at every second read. */
#include "hazard.h"

#include <errno.h>
#include <unistd.h>

static long position;

long host_seek(long offset)
{
    printf("seek %ld\n", offset);
    errno = offset < 0 ? EINVAL : 0;
    return offset < 0 ? -1 : (position = offset);
}
long host_read(void *data, size_t n)
{
    static int reads;
    printf("read %zu\n", n);
    errno = reads++ % 2 ? 0 : EINTR;
    if (data)
        memset(data, 'a' + (int)position, n);
    return errno ? -1 : (long)n;
}
long host_write(const void *data, size_t n)
{
    printf("write %.*s\n", (int)n, (const char *)data);
    errno = 0;
    return (long)n;
}
long host_change(void *data, size_t n)
{
    return host_read(data, n);
}
long host_tell(int file)
{
    return lseek(file, 0, file < 0 ? SEEK_CUR : -1);
}
int host_draw(void)
{
    return rand() % 100;
}

void in_the_enclave(int n)
{
    for (int which = 0; which < 9; which++) {
        enter(eid, which, n);
        puts("left");
    }
}
