#include "port/host_system.h"

#include <errno.h>

#include "base/bytes.h"
#include "base/size.h"

enum {
    BUNDLEGEN_SYS_READ = 0,
    BUNDLEGEN_SYS_WRITE = 1,
    BUNDLEGEN_SYS_OPEN = 2,
    BUNDLEGEN_SYS_CLOSE = 3,
    BUNDLEGEN_SYS_SIGPROCMASK = 14,
    BUNDLEGEN_SYS_YIELD = 24,
    BUNDLEGEN_SYS_MADVISE = 28,
    BUNDLEGEN_SYS_NANOSLEEP = 35,
    BUNDLEGEN_SYS_GETPID = 39,
    BUNDLEGEN_SYS_PRCTL = 157,
    BUNDLEGEN_SYS_GETTID = 186,
    BUNDLEGEN_SYS_FUTEX = 202,
    BUNDLEGEN_SYS_SETAFFINITY = 203,
    BUNDLEGEN_SYS_GETAFFINITY = 204,
    BUNDLEGEN_SYS_TGKILL = 234
};

typedef struct {
    long seconds, nanoseconds;
} bundlegen_timespec;

typedef struct {
    uint64_t words[16];
} bundlegen_cpu_set;

/* These go through the C library, so that the vDSO and sanitizers see them. */
int bundlegen_libc_clock_gettime(int, bundlegen_timespec *) __asm__("clock_gettime");
void *bundlegen_libc_mmap(void *, size_t, int, int, int, long) __asm__("mmap");
int bundlegen_libc_munmap(void *, size_t) __asm__("munmap");
int bundlegen_libc_create(unsigned long *, const void *, void *(*)(void *),
                          void *) __asm__("pthread_create");
int bundlegen_libc_join(unsigned long, void **) __asm__("pthread_join");

/* Gives the result, or the negated error number. */
static long bundlegen_system_call(long number, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d)
{
    register uintptr_t fourth __asm__("r10") = d;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth)
                     : "rcx", "r11", "memory");
    return number;
}

static uintptr_t bundlegen_system_process_id(void)
{
    return (uintptr_t)bundlegen_system_call(BUNDLEGEN_SYS_GETPID, 0, 0, 0, 0);
}

BUNDLEGEN_INTERNAL uint64_t bundlegen_system_now(void)
{
    const int monotonic = 1;
    bundlegen_timespec now = {0, 0};
    bundlegen_libc_clock_gettime(monotonic, &now);
    return (uint64_t)now.seconds * BUNDLEGEN_SECOND + (uint64_t)now.nanoseconds;
}

static bundlegen_timespec bundlegen_system_timespec(uint64_t time)
{
    return (bundlegen_timespec){(long)(time / BUNDLEGEN_SECOND), (long)(time % BUNDLEGEN_SECOND)};
}

BUNDLEGEN_INTERNAL void bundlegen_system_sleep(uint64_t time)
{
    bundlegen_timespec length = bundlegen_system_timespec(time);
    bundlegen_system_call(BUNDLEGEN_SYS_NANOSLEEP, (uintptr_t)&length, 0, 0, 0);
}

BUNDLEGEN_INTERNAL void bundlegen_system_yield(void)
{
    bundlegen_system_call(BUNDLEGEN_SYS_YIELD, 0, 0, 0, 0);
}

BUNDLEGEN_INTERNAL void bundlegen_system_futex_wait(const int *word, int value, uint64_t time)
{
    const uintptr_t wait_private = 128;
    bundlegen_timespec length = bundlegen_system_timespec(time);
    bundlegen_system_call(BUNDLEGEN_SYS_FUTEX, (uintptr_t)word, wait_private, (uintptr_t)value,
                          (uintptr_t)&length);
}

BUNDLEGEN_INTERNAL void bundlegen_system_futex_wake(const int *word)
{
    const uintptr_t wake_private = 129;
    bundlegen_system_call(BUNDLEGEN_SYS_FUTEX, (uintptr_t)word, wake_private, 1, 0);
}

BUNDLEGEN_INTERNAL void *bundlegen_system_map(size_t size)
{
    const int read_write = 3, private_anonymous_unreserved = 0x4022;
    const uintptr_t no_huge_pages = 15;
    int saved_errno = errno;
    void *pages = bundlegen_libc_mmap(NULL, size, read_write, private_anonymous_unreserved, -1, 0);
    errno = saved_errno;
    if ((intptr_t)pages == -1)
        return NULL;
    bundlegen_system_call(BUNDLEGEN_SYS_MADVISE, (uintptr_t)pages, size, no_huge_pages, 0);
    return pages;
}

BUNDLEGEN_INTERNAL void bundlegen_system_unmap(void *pages, size_t size)
{
    bundlegen_libc_munmap(pages, size);
}

BUNDLEGEN_INTERNAL long bundlegen_system_thread_id(void)
{
    return bundlegen_system_call(BUNDLEGEN_SYS_GETTID, 0, 0, 0, 0);
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_system_start_thread(bundlegen_system_thread *thread,
                                                                void *(*run)(void *),
                                                                void *argument)
{
    /*
     * In simulation a handler would run on the enclave's stack. Faults and SIGPIPE belong to the
     * thread, and 32 and 33 to the C library.
     */
    static const int left_open[] = {4, 5, 7, 8, 11, 13, 31, 32, 33};
    const uintptr_t block = 0, set = 2;
    uint64_t blocked = UINT64_MAX, before = 0;
    for (size_t i = 0; i < sizeof left_open / sizeof *left_open; i++)
        blocked &= ~((uint64_t)1 << (left_open[i] - 1));
    int saved_errno = errno;
    bundlegen_system_call(BUNDLEGEN_SYS_SIGPROCMASK, block, (uintptr_t)&blocked, (uintptr_t)&before,
                          sizeof blocked);
    int failure = bundlegen_libc_create(&thread->handle, NULL, run, argument);
    bundlegen_system_call(BUNDLEGEN_SYS_SIGPROCMASK, set, (uintptr_t)&before, 0, sizeof before);
    errno = saved_errno;
    return !failure;
}

/* Of the main thread and this one together, since callers often pin themselves. */
static bundlegen_cpu_set bundlegen_system_affinity(void)
{
    bundlegen_cpu_set both = {{0}}, own = {{0}};
    bundlegen_system_call(BUNDLEGEN_SYS_GETAFFINITY, bundlegen_system_process_id(), sizeof both,
                          (uintptr_t)&both, 0);
    bundlegen_system_call(BUNDLEGEN_SYS_GETAFFINITY, 0, sizeof own, (uintptr_t)&own, 0);
    for (size_t i = 0; i < sizeof both / 8; i++)
        both.words[i] |= own.words[i];
    return both;
}

BUNDLEGEN_INTERNAL void bundlegen_system_become_worker(void)
{
    const uintptr_t set_name = 15;
    bundlegen_cpu_set cpus = bundlegen_system_affinity();
    bundlegen_system_call(BUNDLEGEN_SYS_SETAFFINITY, 0, sizeof cpus, (uintptr_t)&cpus, 0);
    bundlegen_system_call(BUNDLEGEN_SYS_PRCTL, set_name, (uintptr_t)"bundlegen", 0, 0);
}

BUNDLEGEN_INTERNAL void bundlegen_system_join(bundlegen_system_thread thread)
{
    bundlegen_libc_join(thread.handle, NULL);
    /* The SDK gives a bound TCS back only when its thread has left /proc, a little later. */
    uintptr_t process = bundlegen_system_process_id();
    for (int tries = 0; tries < 1000; tries++) {
        if (bundlegen_system_call(BUNDLEGEN_SYS_TGKILL, process, (uintptr_t)thread.id, 0, 0) != 0)
            return;
        bundlegen_system_sleep(20 * BUNDLEGEN_MICROSECOND);
    }
}

BUNDLEGEN_INTERNAL size_t bundlegen_system_count_cpus(void)
{
    bundlegen_cpu_set set = bundlegen_system_affinity();
    size_t count = 0;
    for (size_t i = 0; i < sizeof set / 8; i++)
        count += (size_t)__builtin_popcountll(set.words[i]);
    return count;
}

BUNDLEGEN_INTERNAL void bundlegen_system_read_file(const char *path, char *text, size_t size)
{
    const uintptr_t read_only_close_on_exec = 0x80000;
    long file =
        bundlegen_system_call(BUNDLEGEN_SYS_OPEN, (uintptr_t)path, read_only_close_on_exec, 0, 0);
    memset(text, 0, size);
    if (file < 0)
        return;
    bundlegen_system_call(BUNDLEGEN_SYS_READ, (uintptr_t)file, (uintptr_t)text, size - 1, 0);
    bundlegen_system_call(BUNDLEGEN_SYS_CLOSE, (uintptr_t)file, 0, 0, 0);
}

BUNDLEGEN_INTERNAL void bundlegen_system_append(char *text, size_t size, const char *more)
{
    size_t used = strlen(text);
    size_t count = bundlegen_size_min(strlen(more), size - used - 1);
    memcpy(text + used, more, count);
    text[used + count] = 0;
}

BUNDLEGEN_INTERNAL void bundlegen_system_warn(const char *before, const char *subject,
                                              const char *after)
{
    const uintptr_t standard_error = 2;
    char line[400] = "bundlegen: ";
    const char *parts[] = {before, subject, after, "\n"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        bundlegen_system_append(line, sizeof line, parts[i]);
    bundlegen_system_call(BUNDLEGEN_SYS_WRITE, standard_error, (uintptr_t)line, strlen(line), 0);
}
