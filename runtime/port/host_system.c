#include "port/host_system.h"

#include <errno.h>

#include "base/bytes.h"
#include "base/size.h"

/* These go through the C library, so that the vDSO and sanitizers see them. */
int bundlegen_libc_clock_gettime(int, bundlegen_timespec *) __asm__("clock_gettime");
void *bundlegen_libc_mmap(void *, size_t, int, int, int, long) __asm__("mmap");
int bundlegen_libc_munmap(void *, size_t) __asm__("munmap");
int bundlegen_libc_attr_init(void *) __asm__("pthread_attr_init");
int bundlegen_libc_attr_set_stack(void *, size_t) __asm__("pthread_attr_setstacksize");
int bundlegen_libc_attr_destroy(void *) __asm__("pthread_attr_destroy");
int bundlegen_libc_create(unsigned long *, const void *, void *(*)(void *),
                          void *) __asm__("pthread_create");
int bundlegen_libc_join(unsigned long, void **) __asm__("pthread_join");

BUNDLEGEN_INTERNAL long bundlegen_system_call(long number, uintptr_t a, uintptr_t b, uintptr_t c,
                                              uintptr_t d)
{
    register uintptr_t fourth __asm__("r10") = d;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth)
                     : "rcx", "r11", "memory");
    return number;
}

BUNDLEGEN_INTERNAL long bundlegen_system_process_id(void)
{
    return bundlegen_system_call(BUNDLEGEN_SYS_GETPID, 0, 0, 0, 0);
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_system_is_alive(long process)
{
    return bundlegen_system_call(BUNDLEGEN_SYS_KILL, (uintptr_t)process, 0, 0, 0) != -ESRCH;
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_system_is_zombie(long process)
{
    const short readable = 1;
    long file = bundlegen_system_call(BUNDLEGEN_SYS_PIDFD_OPEN, (uintptr_t)process, 0, 0, 0);
    if (file < 0)
        return 0;
    struct {
        int file;
        short wanted, found;
    } question = {(int)file, readable, 0};
    long ready = bundlegen_system_call(BUNDLEGEN_SYS_POLL, (uintptr_t)&question, 1, 0, 0);
    bundlegen_system_call(BUNDLEGEN_SYS_CLOSE, (uintptr_t)file, 0, 0, 0);
    return ready == 1;
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_system_signal_thread(long thread_id, int number)
{
    return bundlegen_system_call(BUNDLEGEN_SYS_TGKILL, (uintptr_t)bundlegen_system_process_id(),
                                 (uintptr_t)thread_id, (uintptr_t)number, 0) == 0;
}

BUNDLEGEN_INTERNAL uint64_t bundlegen_system_now(void)
{
    const int monotonic = 1;
    bundlegen_timespec now = {0, 0};
    bundlegen_libc_clock_gettime(monotonic, &now);
    return (uint64_t)now.seconds * BUNDLEGEN_SECOND + (uint64_t)now.nanoseconds;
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

BUNDLEGEN_INTERNAL void *bundlegen_system_map(size_t size, bundlegen_map_kind kind)
{
    const int read_write = 3, anonymous_unreserved = 0x4020;
    const uintptr_t no_huge_pages = 15;
    int saved_errno = errno;
    void *pages =
        bundlegen_libc_mmap(NULL, size, read_write, anonymous_unreserved | (int)kind, -1, 0);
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

/* What the main thread's stack may grow to, within reason. */
static size_t bundlegen_system_stack_limit(void)
{
    const uintptr_t stack = 3;
    const size_t least = (size_t)1 << 20, most = (size_t)1 << 30;
    size_t soft_and_hard[2] = {most, most};
    bundlegen_system_call(BUNDLEGEN_SYS_GETRLIMIT, stack, (uintptr_t)soft_and_hard, 0, 0);
    return soft_and_hard[0] < least ? least : bundlegen_size_min(soft_and_hard[0], most);
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_system_start_thread(bundlegen_system_thread *thread,
                                                                void *(*run)(void *),
                                                                void *argument)
{
    uint64_t attributes[8];
    int saved_errno = errno;
    bundlegen_libc_attr_init(attributes);
    int failure = bundlegen_libc_attr_set_stack(attributes, bundlegen_system_stack_limit()) ||
                  bundlegen_libc_create(&thread->handle, attributes, run, argument);
    bundlegen_libc_attr_destroy(attributes);
    errno = saved_errno;
    return !failure;
}

BUNDLEGEN_INTERNAL bundlegen_cpu bundlegen_system_cpu(void)
{
    bundlegen_cpu cpu = {0, 0};
    bundlegen_system_call(BUNDLEGEN_SYS_GETCPU, (uintptr_t)&cpu.number, (uintptr_t)&cpu.node, 0, 0);
    return cpu;
}

BUNDLEGEN_INTERNAL bundlegen_cpu_set bundlegen_system_get_affinity(long thread_id)
{
    bundlegen_cpu_set cpus = {{0}};
    bundlegen_system_call(BUNDLEGEN_SYS_GETAFFINITY, (uintptr_t)thread_id, sizeof cpus,
                          (uintptr_t)&cpus, 0);
    return cpus;
}

BUNDLEGEN_INTERNAL void bundlegen_system_set_affinity(const bundlegen_cpu_set *cpus)
{
    bundlegen_system_call(BUNDLEGEN_SYS_SETAFFINITY, 0, sizeof *cpus, (uintptr_t)cpus, 0);
}

/* Of the main thread and this one together, since callers often pin themselves. */
static bundlegen_cpu_set bundlegen_system_affinity(void)
{
    bundlegen_cpu_set both = bundlegen_system_get_affinity(bundlegen_system_process_id());
    bundlegen_cpu_set own = bundlegen_system_get_affinity(0);
    for (size_t i = 0; i < sizeof both / 8; i++)
        both.words[i] |= own.words[i];
    return both;
}

BUNDLEGEN_INTERNAL void bundlegen_system_become_worker(void)
{
    const uintptr_t set_name = 15;
    bundlegen_cpu_set cpus = bundlegen_system_affinity();
    bundlegen_system_set_affinity(&cpus);
    bundlegen_system_call(BUNDLEGEN_SYS_PRCTL, set_name, (uintptr_t)"bundlegen", 0, 0);
}

BUNDLEGEN_INTERNAL void bundlegen_system_join(bundlegen_system_thread thread)
{
    bundlegen_libc_join(thread.handle, NULL);
    /* The SDK gives a bound TCS back only when its thread has left /proc, a little later. */
    for (int tries = 0; tries < 1000; tries++) {
        if (!bundlegen_system_signal_thread(thread.id, 0))
            return;
        bundlegen_system_sleep(20 * BUNDLEGEN_MICROSECOND);
    }
}

BUNDLEGEN_INTERNAL size_t bundlegen_system_count_cpus(void)
{
    bundlegen_cpu_set set = bundlegen_system_affinity();
    return bundlegen_cpu_set_count(&set);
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

BUNDLEGEN_INTERNAL uint64_t bundlegen_system_parse_number(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = 10 * number + (uint64_t)(**text - '0');
    if (**text)
        ++*text;
    return number;
}

BUNDLEGEN_INTERNAL void bundlegen_system_append(char *text, size_t size, const char *more)
{
    size_t used = strlen(text);
    size_t count = bundlegen_size_min(strlen(more), size - used - 1);
    memcpy(text + used, more, count);
    text[used + count] = 0;
}

static void bundlegen_system_write_line(long file, const char *const *parts, size_t count)
{
    char line[1024] = "";
    for (size_t i = 0; i < count; i++)
        bundlegen_system_append(line, sizeof line - 1, parts[i]);
    bundlegen_system_append(line, sizeof line, "\n");
    bundlegen_system_call(BUNDLEGEN_SYS_WRITE, (uintptr_t)file, (uintptr_t)line, strlen(line), 0);
}

BUNDLEGEN_INTERNAL void bundlegen_system_log(const char *path, const char *const *parts,
                                             size_t count)
{
    const uintptr_t append_close_on_exec = 0x80401;
    long file =
        bundlegen_system_call(BUNDLEGEN_SYS_OPEN, (uintptr_t)path, append_close_on_exec, 0, 0);
    if (file < 0)
        return;
    bundlegen_system_write_line(file, parts, count);
    bundlegen_system_call(BUNDLEGEN_SYS_CLOSE, (uintptr_t)file, 0, 0, 0);
}

BUNDLEGEN_INTERNAL void bundlegen_system_warn(const char *before, const char *subject,
                                              const char *after)
{
    const long standard_error = 2;
    const char *parts[] = {"bundlegen: ", before, subject, after};
    bundlegen_system_write_line(standard_error, parts, sizeof parts / sizeof *parts);
}
