/* Reads the CPU quota from the cgroup file system. Each group is a folder within its parent's, and
 * may use QUOTA microseconds of CPU time in every PERIOD. Version 2 has both numbers in one file,
 * and version 1 has a file for each. */
#include "core/base/cgroup.h"

#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/integers.h"

/* Reads as much as fits. A missing file gives "". A FILE would bypass the allocator. */
static void read_text(const char *folder, const char *name, char *text, size_t capacity) {
    char path[PATH_MAX];
    const bool fits = snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX;
    const int file = fits ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    const ssize_t length = file < 0 ? 0 : read(file, text, capacity - 1);
    text[length > 0 ? length : 0] = '\0';
    if (file >= 0)
        close(file);
}

/* No limit is spelled "max" in version 2, and -1 in version 1. */
static size_t quota_in(const char *folder, int version) {
    char text[64], *rest = NULL;
    read_text(folder, version == 2 ? "cpu.max" : "cpu.cfs_quota_us", text, sizeof text);
    const long quota = strtol(text, &rest, 10);
    if (quota <= 0)
        return SIZE_MAX;
    if (version == 1)
        read_text(folder, "cpu.cfs_period_us", rest = text, sizeof text);
    const long period = strtol(rest, NULL, 10);
    return period > 0 ? wgi_divide_up((size_t)quota, (size_t)period) : SIZE_MAX;
}

/* A container may have only its own part of the tree mounted, and yet be told its group's whole
 * path. So /docker/abc/job is looked for as that, then as /abc/job, as /job, and as the root. */
static void find_folder(const char *mount, const char *group, char folder[PATH_MAX]) {
    for (; group; group = *group ? strchr(group + 1, '/') : NULL)
        if (snprintf(folder, PATH_MAX, "%s%s", mount, group) < PATH_MAX && !access(folder, F_OK))
            return;
    (void)snprintf(folder, PATH_MAX, "%s", mount);
}

static size_t least_quota(int version, const char *group) {
    const char *mount = version == 2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
    char folder[PATH_MAX];
    find_folder(mount, strcmp(group, "/") == 0 ? NULL : group, folder);
    size_t least = quota_in(folder, version);
    for (char *slash; (slash = strrchr(folder + strlen(mount), '/'));) {
        *slash = '\0';
        least = wgi_min(least, quota_in(folder, version));
    }
    return least;
}

static bool lists_cpu(char *controllers) {
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

/* A line is NUMBER:CONTROLLERS:GROUP, such as "3:cpu,cpuacct:/a/b" in version 1 and "0::/a/b" in
 * version 2. A system may use both, but a controller belongs to only one. */
size_t wgi_cgroup_cpus(void) {
    char text[2 * PATH_MAX], *lines = text;
    const char *group = "/";
    read_text("/proc/self", "cgroup", text, sizeof text);
    for (char *line; (line = strsep(&lines, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && !*controllers)
            group = line;
        else if (line && lists_cpu(controllers))
            return least_quota(1, line);
    }
    return least_quota(2, group);
}
