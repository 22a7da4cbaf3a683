#include "host/pool/cpus.h"

#include <string.h>

#include "base/size.h"

#define BUNDLEGEN_PATH_SIZE 512
#define BUNDLEGEN_SETTING_SIZE 64

/* The decimal number at `*text`, or 0 for "max" and "-1". Moves past it and one separator. */
static uint64_t bundlegen_cpus_parse_number(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = 10 * number + (uint64_t)(**text - '0');
    if (**text)
        ++*text;
    return number;
}

static const char *bundlegen_cpus_read_setting(const char *folder, const char *name,
                                               char text[BUNDLEGEN_SETTING_SIZE])
{
    char path[BUNDLEGEN_PATH_SIZE] = "";
    bundlegen_system_append(path, sizeof path, folder);
    bundlegen_system_append(path, sizeof path, name);
    bundlegen_system_read_file(path, text, BUNDLEGEN_SETTING_SIZE);
    return text;
}

/* From a cgroup of either version. */
static size_t bundlegen_cpus_quota_in(const char *folder)
{
    char buffer[BUNDLEGEN_SETTING_SIZE];
    const char *text = bundlegen_cpus_read_setting(folder, "/cpu.max", buffer);
    uint64_t quota = bundlegen_cpus_parse_number(&text);
    uint64_t period = bundlegen_cpus_parse_number(&text);
    if (!buffer[0]) {
        text = bundlegen_cpus_read_setting(folder, "/cpu.cfs_quota_us", buffer);
        quota = bundlegen_cpus_parse_number(&text);
        text = bundlegen_cpus_read_setting(folder, "/cpu.cfs_period_us", buffer);
        period = bundlegen_cpus_parse_number(&text);
    }
    return quota && period ? quota / period : SIZE_MAX;
}

BUNDLEGEN_INTERNAL size_t bundlegen_cpus_quota(const char *mount, const char *groups)
{
    static const char *const markers[] = {":cpu,cpuacct:", ":cpu:", "0::"};
    static const char *const hierarchies[] = {"/cpu", "/cpu", ""};
    for (size_t i = 0; i < sizeof markers / sizeof *markers; i++) {
        const char *found = strstr(groups, markers[i]);
        if (!found)
            continue;
        char folder[BUNDLEGEN_PATH_SIZE] = "";
        bundlegen_system_append(folder, sizeof folder, mount);
        bundlegen_system_append(folder, sizeof folder, hierarchies[i]);
        char *below = folder + strlen(folder);
        bundlegen_system_append(folder, sizeof folder, found + strlen(markers[i]));
        below[strcspn(below, "\n")] = 0;
        size_t least = bundlegen_cpus_quota_in(folder);
        for (char *slash; (slash = strrchr(below, '/')) != NULL;) {
            *slash = 0;
            least = bundlegen_size_min(least, bundlegen_cpus_quota_in(folder));
        }
        return least;
    }
    return SIZE_MAX;
}

BUNDLEGEN_INTERNAL unsigned bundlegen_cpus_count(uint64_t now)
{
    static size_t quota, count;
    static uint64_t read_quota_at, count_at;
    if (now >= read_quota_at) {
        char groups[2048];
        bundlegen_system_read_file("/proc/self/cgroup", groups, sizeof groups);
        quota = bundlegen_cpus_quota("/sys/fs/cgroup", groups);
        read_quota_at = now + 2 * BUNDLEGEN_SECOND;
    }
    if (now >= count_at) {
        count = bundlegen_size_min(bundlegen_system_count_cpus(), quota);
        count_at = now + 30 * BUNDLEGEN_MILLISECOND;
    }
    return count ? (unsigned)count : 1;
}
