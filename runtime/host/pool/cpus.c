#include "host/pool/cpus.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

#define BUNDLEGEN_PATH_SIZE 1024
#define BUNDLEGEN_MOST_GROUP_BYTES ((size_t)1 << 20)
#define BUNDLEGEN_SETTING_SIZE 64

static const char *bundlegen_cpus_read_setting(const char *folder, const char *name,
                                               char text[BUNDLEGEN_SETTING_SIZE])
{
    char path[BUNDLEGEN_PATH_SIZE] = "";
    bundlegen_system_append(path, sizeof path, folder);
    bundlegen_system_append(path, sizeof path, name);
    bundlegen_system_read_file(path, text, BUNDLEGEN_SETTING_SIZE);
    return text;
}

/* From a cgroup of either version. Their words for no quota, "max" and "-1", read as 0. */
static size_t bundlegen_cpus_quota_in(const char *folder)
{
    char buffer[BUNDLEGEN_SETTING_SIZE];
    const char *text = bundlegen_cpus_read_setting(folder, "/cpu.max", buffer);
    uint64_t quota = bundlegen_system_parse_number(&text);
    uint64_t period = bundlegen_system_parse_number(&text);
    if (!buffer[0]) {
        text = bundlegen_cpus_read_setting(folder, "/cpu.cfs_quota_us", buffer);
        quota = bundlegen_system_parse_number(&text);
        text = bundlegen_cpus_read_setting(folder, "/cpu.cfs_period_us", buffer);
        period = bundlegen_system_parse_number(&text);
    }
    return quota && period ? quota / period : SIZE_MAX;
}

/* From the group up to the root of its mount, which is where a container finds its own group. */
static size_t bundlegen_cpus_quota_above(const char *mount, const char *hierarchy,
                                         const char *group)
{
    char folder[BUNDLEGEN_PATH_SIZE] = "";
    bundlegen_system_append(folder, sizeof folder, mount);
    bundlegen_system_append(folder, sizeof folder, "/");
    bundlegen_system_append(folder, sizeof folder, hierarchy);
    char *below = folder + strlen(folder);
    bundlegen_system_append(folder, sizeof folder, group);
    size_t least = bundlegen_cpus_quota_in(folder);
    for (char *slash; (slash = strrchr(below, '/')) != NULL;) {
        *slash = 0;
        least = bundlegen_size_min(least, bundlegen_cpus_quota_in(folder));
    }
    return least;
}

/* Ends the text at its first separator. Gives what follows, which is empty if there is none. */
static char *bundlegen_cpus_split(char *text, char separator)
{
    char *end = strchr(text, separator);
    if (!end)
        return text + strlen(text);
    *end = 0;
    return end + 1;
}

static bundlegen_bool bundlegen_cpus_is_listed(const char *controllers)
{
    for (const char *at = controllers; (at = strstr(at, "cpu")) != NULL; at++)
        if ((at == controllers || at[-1] == ',') && (!at[3] || at[3] == ','))
            return 1;
    return 0;
}

/* Its folder is named after all its controllers, or one of them, or the usual pair. */
static size_t bundlegen_cpus_quota_v1(const char *mount, char *controllers, const char *group)
{
    size_t least = bundlegen_cpus_quota_above(mount, controllers, group);
    least = bundlegen_size_min(least, bundlegen_cpus_quota_above(mount, "cpu,cpuacct", group));
    least = bundlegen_size_min(least, bundlegen_cpus_quota_above(mount, "cpuacct,cpu", group));
    for (char *name = controllers, *rest; *name; name = rest) {
        rest = bundlegen_cpus_split(name, ',');
        least = bundlegen_size_min(least, bundlegen_cpus_quota_above(mount, name, group));
    }
    return least;
}

/* Each line is ID:CONTROLLERS:GROUP. That of version 2 names no controllers. */
static size_t bundlegen_cpus_quota_in_groups(const char *mount, char *groups)
{
    const char *unified = NULL;
    for (char *line = groups, *rest; *line; line = rest) {
        rest = bundlegen_cpus_split(line, '\n');
        char *controllers = bundlegen_cpus_split(line, ':');
        const char *group = bundlegen_cpus_split(controllers, ':');
        if (bundlegen_cpus_is_listed(controllers))
            return bundlegen_cpus_quota_v1(mount, controllers, group);
        if (strcmp(line, "0") == 0 && !*controllers)
            unified = group;
    }
    if (!unified)
        return SIZE_MAX;
    return bundlegen_size_min(bundlegen_cpus_quota_above(mount, ".", unified),
                              bundlegen_cpus_quota_above(mount, "unified", unified));
}

/* The whole file, to be freed; or NULL. */
static char *bundlegen_cpus_read_groups(const char *path)
{
    for (size_t size = 4096; size <= BUNDLEGEN_MOST_GROUP_BYTES; size *= 4) {
        char *text = malloc(size);
        if (!text)
            break;
        bundlegen_system_read_file(path, text, size);
        if (strlen(text) < size - 1)
            return text;
        free(text);
    }
    return NULL;
}

BUNDLEGEN_INTERNAL size_t bundlegen_cpus_quota(const char *mount, const char *groups_path)
{
    int saved_errno = errno;
    char *groups = bundlegen_cpus_read_groups(groups_path);
    size_t quota = groups ? bundlegen_cpus_quota_in_groups(mount, groups) : SIZE_MAX;
    free(groups);
    errno = saved_errno;
    return quota;
}

BUNDLEGEN_INTERNAL unsigned bundlegen_cpus_count(uint64_t now)
{
    static size_t quota, count;
    static uint64_t read_quota_at, count_at;
    if (now >= read_quota_at) {
        quota = bundlegen_cpus_quota("/sys/fs/cgroup", "/proc/self/cgroup");
        read_quota_at = now + 2 * BUNDLEGEN_SECOND;
    }
    if (now >= count_at) {
        count = bundlegen_size_min(bundlegen_system_count_cpus(), quota);
        count_at = now + 30 * BUNDLEGEN_MILLISECOND;
    }
    return count ? (unsigned)count : 1;
}
