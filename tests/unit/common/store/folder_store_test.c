#include "common/store/folder_store.h"

#include "common/files.h"
#include "tests/unit/support/chunks.h"
#include "tests/unit/support/temp_folder.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static ObjectStore *store;

static void set_up(void) {
    temp_folder_make();
    REQUIRE(folder_store_open(temp_path("deep/objects"), &store));
}

static void tear_down(void) {
    store->kind->close(store);
    temp_folder_remove();
}

TestSuite(folder_store, .init = set_up, .fini = tear_down);

static void print_object(void *out, const ObjectInfo *object) {
    buf_printf(out, "%s=%d ", object->name, (int)object->bytes);
}

static void expect_listing(const char *prefix, const char *expected) {
    AUTO(buf_fini) Buf listing = {0};
    REQUIRE(store->kind->list(store, prefix, print_object, &listing));
    cr_assert_str_eq(buf_cstring(&listing), expected);
}

Test(folder_store, joins_any_number_of_parts_and_reads_ranges) {
    Str parts[1000];
    for (size_t i = 0; i < COUNT_OF(parts); i++) parts[i] = (Str){"abc", i % 4};
    REQUIRE(store->kind->put(store, "a/1/x", parts, COUNT_OF(parts)));
    AUTO(buf_fini) Buf bytes = {0};
    REQUIRE(store->kind->get(store, "a/1/x", 1494, UINT64_MAX, &bytes));
    REQUIRE(store->kind->get(store, "a/1/x", 2, 1, &bytes));
    cr_assert_str_eq(buf_cstring(&bytes), "aababcb");
    expect_error(store->kind->get(store, "a/1/y", 0, 1, &bytes), SQLSTATE_UNDEFINED_FILE);
}

Test(folder_store, lists_by_prefix_and_leaves_no_empty_folder) {
    static const char *const names[] = {"a/1/x", "a/12/y", "b/1/z"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        REQUIRE(store->kind->put(store, names[i], &STR("hi"), 1));
    expect_listing("a/1", "a/1/x=2 a/12/y=2 ");
    expect_listing("a/1/", "a/1/x=2 ");
    REQUIRE(store->kind->remove(store, "a/1/x"));
    REQUIRE(store->kind->remove(store, "a/1/x"));
    expect_listing("", "a/12/y=2 b/1/z=2 ");
    cr_assert_neq(access(temp_path("deep/objects/a/1"), F_OK), 0);
}

Test(folder_store, shares_files_instead_of_copying_them) {
    temp_write("in", STR("table"));
    REQUIRE(store->kind->put_file(store, "a/1/x", temp_path("in")));
    REQUIRE(store->kind->get_file(store, "a/1/x", temp_path("out")));
    struct stat status;
    cr_assert_eq(stat(temp_path("out"), &status), 0);
    cr_assert_eq(status.st_nlink, 3);
    expect_error(store->kind->get_file(store, "a/1/y", temp_path("none")), SQLSTATE_UNDEFINED_FILE);
}

Test(folder_store, a_failed_put_leaves_nothing) {
    signal(SIGXFSZ, SIG_IGN);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){3, RLIM_INFINITY}), 0);
    Error *error = store->kind->put(store, "a/1/x", &STR("too long"), 1);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}), 0);
    expect_error(error, SQLSTATE_DISK_FULL);
    expect_listing("", "");
}

Test(folder_store, removing_a_folder_follows_no_link) {
    REQUIRE(store->kind->put(store, "a/1/x", &STR("hi"), 1));
    REQUIRE(folder_make(temp_path("cache/inner")));
    cr_assert_eq(symlink(temp_path("deep"), temp_path("cache/inner/link")), 0);
    REQUIRE(folder_remove(temp_path("cache")));
    cr_assert_neq(access(temp_path("cache"), F_OK), 0);
    cr_assert_eq(symlink(temp_path("deep"), temp_path("cache")), 0);
    REQUIRE(folder_remove(temp_path("cache")));
    expect_listing("", "a/1/x=2 ");
}
