/* How many CPUs the process may really use. */
#ifndef BUNDLEGEN_CPUS_H
#define BUNDLEGEN_CPUS_H

#include "host/system.h"

#define BUNDLEGEN_PATH_SIZE 512

typedef struct {
    uint64_t words[16];
} bundlegen_cpu_set;

/* Of the main thread and this one together, since callers often pin themselves. */
BUNDLEGEN_INTERNAL bundlegen_cpu_set bundlegen_affinity(void)
{
    bundlegen_cpu_set both = {{0}}, own = {{0}};
    uintptr_t process = (uintptr_t)bundlegen_syscall(BUNDLEGEN_SYS_GETPID, 0, 0, 0, 0);
    bundlegen_syscall(BUNDLEGEN_SYS_GETAFFINITY, process, sizeof both, (uintptr_t)&both, 0);
    bundlegen_syscall(BUNDLEGEN_SYS_GETAFFINITY, 0, sizeof own, (uintptr_t)&own, 0);
    for (size_t i = 0; i < sizeof both / 8; i++)
        both.words[i] |= own.words[i];
    return both;
}

/* The decimal number at `*text`, or 0 for "max" and "-1". Moves past it and one separator. */
BUNDLEGEN_INTERNAL uint64_t bundlegen_parse_number(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = 10 * number + (uint64_t)(**text - '0');
    *text += **text != 0;
    return number;
}

BUNDLEGEN_INTERNAL const char *bundlegen_read_setting(const char *folder, const char *name,
                                                      char text[64])
{
    char path[BUNDLEGEN_PATH_SIZE] = "";
    bundlegen_concatenate(path, sizeof path, folder);
    bundlegen_concatenate(path, sizeof path, name);
    bundlegen_read_file(path, text, 64);
    return text;
}

/* In whole CPUs, from a cgroup of either version. */
BUNDLEGEN_INTERNAL size_t bundlegen_quota_of(const char *folder)
{
    char buffer[64];
    const char *text = bundlegen_read_setting(folder, "/cpu.max", buffer);
    uint64_t quota = bundlegen_parse_number(&text), period = bundlegen_parse_number(&text);
    if (!buffer[0]) {
        text = bundlegen_read_setting(folder, "/cpu.cfs_quota_us", buffer);
        quota = bundlegen_parse_number(&text);
        text = bundlegen_read_setting(folder, "/cpu.cfs_period_us", buffer);
        period = bundlegen_parse_number(&text);
    }
    return quota && period ? quota / period : SIZE_MAX;
}

/* The least quota from the process's cgroup up. `groups` is the text of /proc/self/cgroup. */
BUNDLEGEN_INTERNAL size_t bundlegen_quota(const char *mount, const char *groups)
{
    static const char *const markers[] = {":cpu,cpuacct:", ":cpu:", "0::"};
    static const char *const hierarchies[] = {"/cpu", "/cpu", ""};
    for (size_t i = 0; i < sizeof markers / sizeof *markers; i++) {
        const char *found = strstr(groups, markers[i]);
        if (!found)
            continue;
        char folder[BUNDLEGEN_PATH_SIZE] = "";
        bundlegen_concatenate(folder, sizeof folder, mount);
        bundlegen_concatenate(folder, sizeof folder, hierarchies[i]);
        char *below = folder + strlen(folder);
        bundlegen_concatenate(folder, sizeof folder, found + strlen(markers[i]));
        below[strcspn(below, "\n")] = 0;
        size_t least = bundlegen_quota_of(folder);
        for (char *slash; (slash = strrchr(below, '/')) != NULL;) {
            *slash = 0;
            least = bundlegen_size_min(least, bundlegen_quota_of(folder));
        }
        return least;
    }
    return SIZE_MAX;
}

BUNDLEGEN_INTERNAL size_t bundlegen_own_quota(void)
{
    char groups[2048];
    bundlegen_read_file("/proc/self/cgroup", groups, sizeof groups);
    return bundlegen_quota("/sys/fs/cgroup", groups);
}

BUNDLEGEN_INTERNAL unsigned bundlegen_count_cpus(size_t quota)
{
    bundlegen_cpu_set set = bundlegen_affinity();
    size_t count = 0;
    for (size_t i = 0; i < sizeof set / 8; i++)
        count += (size_t)__builtin_popcountll(set.words[i]);
    count = bundlegen_size_min(count, quota);
    return count ? (unsigned)count : 1;
}

#endif
