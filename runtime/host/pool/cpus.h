/* How many CPUs the process may really use, by its affinity and its cgroup's quota. */
#pragma once

#include "host/lock.h"

/* At least 1. The answer may be a little old. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED unsigned bundlegen_cpus_count(uint64_t now);

/*
 * The least quota from the process's cgroup up, in whole CPUs, or SIZE_MAX. `groups_path` names a
 * file like /proc/self/cgroup, of less than 1 MB.
 */
BUNDLEGEN_INTERNAL size_t bundlegen_cpus_quota(const char *mount, const char *groups_path);
