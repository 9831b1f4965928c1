#include "meta/store/local_log.h"

#include "common/files.h"
#include "meta/store/data_folder.h"
#include "tests/unit/support/chunks.h"
#include "tests/unit/support/temp_folder.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SEGMENT "log/0000000000000001.log"
enum { FILE_HEADER_BYTES = 24, MARK_BYTES = 32 };

static LocalLog *local;
static int syncs, syncs_to_fail;

/* Takes the place of the C library's. */
int fdatasync(int descriptor) {
    syncs++;
    if (!syncs_to_fail) return (int)syscall(SYS_fdatasync, descriptor);
    syncs_to_fail--;
    errno = EIO;
    return -1;
}

static Error *try_reopen(void) {
    if (local) local_log_close(TAKE(local));
    return local_log_open(temp_path("."), true, &local);
}

static void set_up(void) {
    temp_folder_make();
    REQUIRE(try_reopen());
}

static void tear_down(void) {
    if (local) local_log_close(local);
    temp_folder_remove();
}

TestSuite(local_log, .init = set_up, .fini = tear_down);

/* Deletes the key if there is no value. */
static Error *commit(const char *key, const char *value) {
    MetaStore *store = local_log_meta_store(local);
    return store->kind->transact(store,
                                 &(MetaChange){str_of(key), str_of(value ? value : ""), !value}, 1);
}

static Error *note_record(void *slots, const MetaChange *change) {
    ((char *)slots)[change->key.data[0] - 'a'] = change->value.data[0];
    return NULL;
}

/* The first character of the values of "a", "b" and "c", with '-' for none. */
static void expect_records(const char *expected) {
    char found[] = "---";
    MetaStore *store = local_log_meta_store(local);
    REQUIRE(store->kind->load(store, note_record, found));
    cr_assert_str_eq(found, expected);
}

static Error *put_delta(uint64_t sequence, Str contents) {
    ObjectStore *objects = local_log_objects(local);
    Str parts[] = {{contents.data, contents.length / 2}, str_skip(contents, contents.length / 2)};
    return objects->kind->put(objects, delta_object_name(1, 2, sequence).text, parts, 2);
}

static Error *get_delta(uint64_t sequence, uint64_t offset, uint64_t length, Buf *out) {
    ObjectStore *objects = local_log_objects(local);
    return objects->kind->get(objects, delta_object_name(1, 2, sequence).text, offset, length, out);
}

static void expect_delta(uint64_t sequence, Str expected) {
    AUTO(buf_fini) Buf bytes = {0};
    REQUIRE(get_delta(sequence, 0, UINT64_MAX, &bytes));
    cr_assert(str_equal(buf_str(&bytes), expected));
}

static void expect_no_delta(uint64_t sequence) {
    AUTO(buf_fini) Buf bytes = {0};
    expect_error(get_delta(sequence, 0, 1, &bytes), SQLSTATE_UNDEFINED_FILE);
}

static void remove_delta(uint64_t sequence) {
    ObjectStore *objects = local_log_objects(local);
    REQUIRE(objects->kind->remove(objects, delta_object_name(1, 2, sequence).text));
}

static Buf segment_bytes(void) {
    Buf bytes = {0};
    REQUIRE(file_read(temp_path(SEGMENT), &bytes));
    return bytes;
}

/* Just after a commit. */
static size_t records_end(void) {
    AUTO(buf_fini) Buf bytes = segment_bytes();
    return bytes.length - MARK_BYTES;
}

static Buf filler(size_t bytes) {
    Buf out = {0};
    while (out.length < bytes) buf_printf(&out, "%zu ", out.length);
    out.length = bytes;
    return out;
}

static Error *count_entry(void *count, UNUSED const char *name, UNUSED const struct stat *status) {
    ++*(size_t *)count;
    return NULL;
}

static size_t segment_count(void) {
    size_t count = 0;
    REQUIRE(folder_visit(temp_path("log"), count_entry, &count));
    return count;
}

static void limit_file_size(rlim_t bytes) {
    signal(SIGXFSZ, SIG_IGN);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, RLIM_INFINITY}), 0);
}

Test(local_log, a_delta_and_its_commit_cost_one_sync_and_survive) {
    REQUIRE(commit("b", "1"));
    REQUIRE(commit("c", "1"));
    REQUIRE(commit("b", NULL));
    syncs = 0;
    REQUIRE(put_delta(0, STR("some changes")));
    REQUIRE(commit("a", "2"));
    cr_assert_eq(syncs, 1);

    REQUIRE(try_reopen());
    expect_records("2-1");
    AUTO(buf_fini) Buf part = {0};
    REQUIRE(get_delta(0, 5, 3, &part));
    REQUIRE(get_delta(0, 11, 100, &part));
    REQUIRE(get_delta(0, 50, 100, &part));
    cr_assert_str_eq(buf_cstring(&part), "chas");
}

Test(local_log, a_cut_at_any_byte_loses_only_what_was_cut) {
    REQUIRE(put_delta(0, STR("first")));
    REQUIRE(commit("a", "1"));
    size_t first_end = records_end();
    REQUIRE(put_delta(1, STR("second")));
    REQUIRE(commit("a", "2"));
    size_t second_end = records_end();
    AUTO(buf_fini) Buf whole = segment_bytes();

    for (size_t length = first_end; length <= whole.length; length++) {
        temp_write(SEGMENT, (Str){whole.data, length});
        REQUIRE(try_reopen());
        REQUIRE(commit("b", "1"));
        REQUIRE(try_reopen());
        expect_records(length < second_end ? "11-" : "21-");
        expect_delta(0, STR("first"));
    }
}

Test(local_log, a_commit_that_reached_the_disk_without_its_delta_is_cut_off) {
    REQUIRE(commit("a", "1"));
    size_t synced = records_end();
    REQUIRE(put_delta(0, STR("lost in a power cut")));
    REQUIRE(commit("a", "2"));
    AUTO(buf_fini) Buf bytes = segment_bytes();
    memset(bytes.data + synced, 0, 16);
    temp_write(SEGMENT, (Str){bytes.data, records_end()});
    REQUIRE(try_reopen());
    expect_records("1--");
    expect_no_delta(0);
}

Test(local_log, damage_to_any_acknowledged_byte_is_refused_and_left_as_it_is) {
    REQUIRE(put_delta(0, STR("first")));
    REQUIRE(commit("a", "1"));
    REQUIRE(commit("a", "2"));
    AUTO(buf_fini) Buf bytes = segment_bytes();
    for (size_t i = 0; i < bytes.length - MARK_BYTES; i++) {
        bytes.data[i] ^= 2;
        temp_write(SEGMENT, buf_str(&bytes));
        Error *error = try_reopen();
        cr_assert(error && strstr(error->message, SEGMENT), "byte %zu", i);
        bool is_format = i >= 8 && i < 16;
        expect_error(error, is_format ? SQLSTATE_FEATURE_NOT_SUPPORTED : SQLSTATE_DATA_CORRUPTED);
        AUTO(buf_fini) Buf after = segment_bytes();
        cr_assert(str_equal(buf_str(&after), buf_str(&bytes)));
        bytes.data[i] ^= 2;
    }
}

Test(local_log, a_copy_of_the_log_inside_a_torn_delta_is_not_taken_for_records) {
    REQUIRE(commit("a", "1"));
    AUTO(buf_fini) Buf copy = segment_bytes();
    REQUIRE(put_delta(0, str_skip(buf_str(&copy), FILE_HEADER_BYTES)));
    AUTO(buf_fini) Buf bytes = segment_bytes();
    temp_write(SEGMENT, (Str){bytes.data, bytes.length - 1});
    REQUIRE(try_reopen());
    expect_records("1--");
    expect_no_delta(0);
}

Test(local_log, a_disk_that_fills_at_any_byte_fails_the_write_and_nothing_else) {
    bool has_fitted = false;
    for (size_t room = 0; !has_fitted; room++) {
        REQUIRE(commit("a", "1"));
        limit_file_size(records_end() + room);
        Error *error = put_delta(room, STR("changes"));
        if (!error) error = commit("a", "2");
        limit_file_size(RLIM_INFINITY);
        has_fitted = !error;
        if (error) expect_error(error, SQLSTATE_DISK_FULL);
        if (room % 2) REQUIRE(commit("b", "1")); // with and without a write before the restart
        REQUIRE(try_reopen());
        REQUIRE(commit("b", NULL));
        expect_records(has_fitted ? "2--" : "1--");
    }
}

Test(local_log, a_commit_whose_sync_fails_never_comes_back) {
    REQUIRE(put_delta(0, STR("kept")));
    REQUIRE(commit("a", "1"));
    REQUIRE(put_delta(1, STR("not synced")));
    syncs_to_fail = 1;
    expect_error(commit("a", "2"), SQLSTATE_IO_ERROR);
    expect_records("1--");
    expect_no_delta(1);
    REQUIRE(try_reopen());
    expect_records("1--");
    expect_delta(0, STR("kept"));
}

Test(local_log, a_commit_that_cannot_be_undone_is_in_doubt_until_the_disk_works) {
    REQUIRE(commit("a", "1"));
    syncs_to_fail = INT32_MAX;
    expect_error(commit("a", "2"), SQLSTATE_TRANSACTION_RESOLUTION_UNKNOWN);
    expect_error(put_delta(0, STR("refused")), SQLSTATE_IO_ERROR);
    expect_error(commit("c", "1"), SQLSTATE_IO_ERROR);
    syncs_to_fail = 0;
    REQUIRE(commit("b", "1"));
    REQUIRE(try_reopen());
    expect_records("11-");
}

Test(local_log, a_segment_goes_with_its_last_delta) {
    AUTO(buf_fini) Buf delta = filler(LOG_DELTA_BYTES_MAX);
    enum { PER_SEGMENT = LOG_SEGMENT_BYTES / LOG_DELTA_BYTES_MAX + 1, DELTAS = 3 * PER_SEGMENT };
    REQUIRE(commit("a", "1"));
    for (size_t i = 0; i < DELTAS; i++) {
        REQUIRE(put_delta(i, buf_str(&delta)));
        REQUIRE(commit("b", "1"));
    }
    REQUIRE(try_reopen());
    cr_assert_eq(segment_count(), 4);
    for (size_t i = 1; i < DELTAS; i++) remove_delta(i);
    cr_assert_eq(segment_count(), 2);
    expect_delta(0, buf_str(&delta));
    remove_delta(0);
    cr_assert_eq(segment_count(), 1);
    REQUIRE(try_reopen());
    expect_records("11-");
}

Test(local_log, a_failed_change_of_segments_loses_nothing) {
    AUTO(buf_fini) Buf delta = filler(LOG_DELTA_BYTES_MAX);
    for (size_t i = 0; i < LOG_SEGMENT_BYTES / LOG_DELTA_BYTES_MAX; i++)
        REQUIRE(put_delta(i, buf_str(&delta)));
    REQUIRE(commit("a", "1"));
    syncs_to_fail = 1;
    expect_error(commit("a", "2"), SQLSTATE_IO_ERROR);
    limit_file_size(FILE_HEADER_BYTES);
    expect_error(commit("a", "3"), SQLSTATE_DISK_FULL);
    limit_file_size(RLIM_INFINITY);
    cr_assert_eq(segment_count(), 1);
    REQUIRE(commit("b", "1"));
    cr_assert_eq(segment_count(), 2);
    REQUIRE(try_reopen());
    expect_records("11-");
    expect_delta(3, buf_str(&delta));
}

static void add_bytes(void *sum, const ObjectInfo *object) {
    *(uint64_t *)sum += object->bytes;
}

Test(local_log, a_large_delta_stays_out_of_the_log) {
    AUTO(buf_fini) Buf large = filler(10 << 20);
    REQUIRE(put_delta(0, buf_str(&large)));
    REQUIRE(put_delta(1, STR("small")));
    REQUIRE(commit("a", "1"));
    cr_assert_lt(records_end(), 1000);
    REQUIRE(try_reopen());
    expect_delta(0, buf_str(&large));
    uint64_t listed = 0;
    ObjectStore *objects = local_log_objects(local);
    REQUIRE(objects->kind->list(objects, OBJECT_PREFIX_DELTA, add_bytes, &listed));
    cr_assert_eq(listed, large.length + 5);
    remove_delta(0);
    expect_no_delta(0);
}

TestSuite(data_folder, .init = temp_folder_make, .fini = temp_folder_remove);

Test(data_folder, is_private_and_has_one_user_at_a_time) {
    cr_assert_eq(mkdir(temp_path("data"), 0755), 0);
    DataFolder *first = NULL, *second = NULL;
    REQUIRE(data_folder_open(temp_path("data"), &first));
    struct stat status;
    cr_assert_eq(stat(temp_path("data"), &status), 0);
    cr_assert_eq(status.st_mode & 0777, 0700);
    expect_error(data_folder_open(temp_path("data"), &second), SQLSTATE_OBJECT_IN_USE);
    data_folder_close(first);
    REQUIRE(data_folder_open(temp_path("data"), &second));
    data_folder_close(second);
}

Test(data_folder, of_someone_else_is_left_alone) {
    cr_assert_eq(chmod(temp_path("."), 0755), 0);
    temp_write("thesis.txt", STR("draft"));
    DataFolder *folder = NULL;
    expect_error(data_folder_open(temp_path("."), &folder),
                 SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE);
    size_t entries = 0;
    REQUIRE(folder_visit(temp_path("."), count_entry, &entries));
    cr_assert_eq(entries, 1);
    struct stat status;
    cr_assert_eq(stat(temp_path("."), &status), 0);
    cr_assert_eq(status.st_mode & 0777, 0755);
}

Test(data_folder, that_has_lost_its_log_is_not_taken_for_new) {
    DataFolder *folder = NULL;
    REQUIRE(data_folder_open(temp_path("data"), &folder));
    data_folder_close(folder);
    REQUIRE(folder_remove(temp_path("data/log")));
    expect_error(data_folder_open(temp_path("data"), &folder), SQLSTATE_DATA_CORRUPTED);
}
