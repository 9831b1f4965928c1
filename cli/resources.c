#include "cli/resources.h"

#include "common/files.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

/* The limit in a file that holds "max", a number, or a quota and its period. */
static double read_limit(const char *group, const char *file) {
    AUTO(mem_free) char *path = mem_printf("/sys/fs/cgroup%s/%s", group, file);
    AUTO(buf_fini) Buf text = {0};
    error_free(file_read(path, &text)); // no file, no limit
    char *rest;
    double limit = strtod(buf_cstring(&text), &rest);
    double period = strtod(rest, NULL);
    if (limit <= 0) return INFINITY;
    return period > 0 ? limit / period : limit;
}

/* The least of `limit` and those of the process's group and the groups above it. */
static double within_groups(double limit, const char *file) {
    AUTO(buf_fini) Buf groups = {0};
    error_free(file_read("/proc/self/cgroup", &groups));
    char *group = strstr(buf_cstring(&groups), "0::");
    if (!group) return limit;
    group += strlen("0::");
    for (char *end = strchrnul(group, '\n'); end; end = strrchr(group, '/')) {
        *end = '\0';
        limit = fmin(limit, read_limit(group, file));
    }
    return limit;
}

size_t resources_cores(void) {
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return (size_t)ceil(within_groups((double)cores, "cpu.max"));
}

size_t resources_memory_bytes(void) {
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return (size_t)within_groups(bytes, "memory.max");
}
