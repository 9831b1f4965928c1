#include "tests/unit/support/temp_folder.h"

#include "common/arena.h"
#include "common/files.h"
#include "tests/unit/support/chunks.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

static char folder[] = "/tmp/tidemark-test-XXXXXX";
static Arena paths;

void temp_folder_make(void) {
    cr_assert_not_null(mkdtemp(folder));
}

void temp_folder_remove(void) {
    error_free(folder_remove(folder));
    arena_fini(&paths);
}

const char *temp_path(const char *format, ...) {
    char name[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments); // NOLINT(clang-analyzer-valist.Uninitialized)
    va_end(arguments);
    return arena_printf(&paths, "%s/%s", folder, name);
}

void temp_write(const char *name, Str contents) {
    REQUIRE(file_write(temp_path("%s", name), &contents, 1));
}
