#include "compute/connectors/path_pattern.h"

#include "common/str.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

/* Copies the first name of a path, and gives the rest. */
static const char *take_name(const char *path, char name[static PATH_MAX]) {
    size_t length = strcspn(path, "/");
    snprintf(name, PATH_MAX, "%.*s", (int)length, path);
    return path + length + strspn(path + length, "/");
}

static bool matches(const char *pattern, const char *path, bool is_folder) {
    char wanted[PATH_MAX], name[PATH_MAX];
    while (*pattern && *path) {
        const char *later = take_name(pattern, wanted);
        const char *deeper = take_name(path, name);
        if (strcmp(wanted, "**") == 0) {
            if (*later && matches(later, path, is_folder)) return true;
            if (*name == '.') return false;
            if (!*later && !*deeper) return true;
        } else if (fnmatch(wanted, name, FNM_PERIOD) == 0) {
            pattern = later;
        } else {
            return false;
        }
        path = deeper;
    }
    return !*path && is_folder == (*pattern != 0);
}

bool path_matches(const char *pattern, const char *file) {
    return matches(pattern, file, false);
}

bool path_may_hold_matches(const char *pattern, const char *folder) {
    return matches(pattern, folder, true);
}
