/* The object store on a real MinIO. */
#include "common/clock.h"
#include "common/files.h"
#include "common/store/cluster_store.h"
#include "common/store/s3_client.h"
#include "common/thread.h"
#include "tests/integration/s3_fixture.h"

#include <unistd.h>

enum { PART_BYTES = 16 << 20 };

TestSuite(s3_store, .init = s3_set_up, .fini = s3_tear_down, .timeout = 180);

static Str noise(size_t bytes) {
    uint64_t *words = ARENA_ARRAY(&s3.arena, uint64_t, bytes / 8 + 1);
    for (size_t i = 0; i <= bytes / 8; i++) words[i] = i * 0x9e3779b97f4a7c15;
    return (Str){(char *)words, bytes};
}

static void expect_range(ObjectStore *store, const char *name, uint64_t offset, uint64_t length,
                         Str expected) {
    AUTO(buf_fini) Buf found = {0};
    buf_printf(&found, "<"); // a get appends
    REQUIRE(store->kind->get(store, name, offset, length, &found));
    cr_assert(str_equal(str_skip(buf_str(&found), 1), expected), "%s from %zu", name, offset);
}

typedef struct Listing {
    Buf text;
    int64_t since_us;
} Listing;

static void note_object(void *owner, const ObjectInfo *object) {
    Listing *listing = owner;
    buf_printf(&listing->text, "%s=%zu ", object->name, object->bytes);
    cr_assert(object->modified_us >= listing->since_us && object->modified_us <= clock_wall_us());
}

static const char *list(ObjectStore *store, const char *prefix) {
    Listing listing = {.since_us = clock_wall_us() - 200000000};
    REQUIRE(store->kind->list(store, prefix, note_object, &listing));
    const char *text = arena_printf(&s3.arena, "%s", buf_cstring(&listing.text));
    buf_fini(&listing.text);
    return text;
}

Test(s3_store, puts_gets_and_removes) {
    AUTO(object_store_close) ObjectStore *store = s3_open("");
    REQUIRE(store->kind->put(store, "a/b", (Str[]){STR("012"), {0}, STR("3456789")}, 3));
    expect_range(store, "a/b", 0, UINT64_MAX, STR("0123456789"));
    expect_range(store, "a/b", 2, 3, STR("234"));
    expect_range(store, "a/b", 9, 5, STR("9"));
    expect_range(store, "a/b", 4, 0, STR(""));
    expect_range(store, "a/b", 10, 1, STR(""));
    expect_range(store, "a/b", 99, 1, STR(""));
    REQUIRE(store->kind->put(store, "empty", NULL, 0));
    expect_range(store, "empty", 0, 10, STR(""));
    cr_assert_str_eq(list(store, ""), "a/b=10 empty=0 ");

    for (size_t i = 0; i < 2; i++) REQUIRE(store->kind->remove(store, "a/b"));
    AUTO(buf_fini) Buf found = {0};
    expect_error(store->kind->get(store, "a/b", 0, 1, &found), SQLSTATE_UNDEFINED_FILE);
    expect_error(store->kind->get_file(store, "a/b", s3_path("none")), SQLSTATE_UNDEFINED_FILE);
    cr_assert_eq(found.length, 0);
}

Test(s3_store, large_objects_go_in_parts) {
    AUTO(object_store_close) ObjectStore *store = s3_open("/p");
    Str all = noise(2 * PART_BYTES + 5);
    Str pieces[] = {{all.data, 7}, {all.data + 7, PART_BYTES}, {0}, str_skip(all, PART_BYTES + 7)};
    REQUIRE(store->kind->put(store, "pieces", pieces, COUNT_OF(pieces)));
    expect_range(store, "pieces", 0, UINT64_MAX, all);

    static const size_t sizes[] = {0, PART_BYTES, PART_BYTES + 1, (size_t)2 * PART_BYTES};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        Str content = {all.data, sizes[i]};
        const char *name = arena_printf(&s3.arena, "file%zu", i);
        REQUIRE(file_write(s3_path("source"), &content, 1));
        REQUIRE(store->kind->put_file(store, name, s3_path("source")));
        REQUIRE(store->kind->get_file(store, name, s3_path(name)));
        AUTO(buf_fini) Buf found = {0};
        REQUIRE(file_read(s3_path(name), &found));
        cr_assert(str_equal(buf_str(&found), content), "%zu bytes", sizes[i]);
    }
}

Test(s3_store, lists_page_by_page_under_any_prefix) {
    AUTO(object_store_close) ObjectStore *store = s3_open("/a b+c&d=<é>%41?#'~/x");
    AUTO(object_store_close) ObjectStore *neighbour = s3_open("/a b+c&d=<é>%41?#'~/xy/");
    REQUIRE(s3_put(neighbour, "delta/1", "no"));
    REQUIRE(s3_put(store, "base/1", "yes"));
    AUTO(buf_fini) Buf expected = {0};
    for (size_t i = 0; i < 1003; i++) { // a page has 1,000
        ObjectName name = delta_object_name(1, 2, i);
        REQUIRE(s3_put(store, name.text, "x"));
        buf_printf(&expected, "%s=1 ", name.text);
    }
    cr_assert_str_eq(list(store, OBJECT_PREFIX_DELTA), buf_cstring(&expected));
    cr_assert_str_eq(list(store, OBJECT_PREFIX_BASE), "base/1=3 ");
    cr_assert_str_eq(list(store, "none/"), "");
    expect_range(store, "base/1", 0, 9, STR("yes"));
    REQUIRE(store->kind->put(store, "large", (Str[]){noise(PART_BYTES + 1)}, 1));
}

static void expect_refusal(const char *url, const char *sqlstate, const char *words) {
    AUTO(object_store_close) ObjectStore *store = NULL;
    bool is_marked;
    AUTO(error_free)
    Error *error =
        object_store_open(url, &store) ?: object_store_check_mark(store, "id", &is_marked);
    cr_assert_not_null(error, "%s", words);
    cr_expect_str_eq(error->sqlstate, sqlstate);
    cr_expect_not_null(strstr(error->message, words), "%s", error->message);
    cr_expect_null(strstr(error->message, S3_SECRET_KEY));
}

Test(s3_store, names_what_is_wrong_with_the_settings) {
    expect_refusal("s3://", SQLSTATE_INVALID_PARAMETER_VALUE, "names no bucket");
    expect_refusal("s3://other/p", SQLSTATE_IO_ERROR, "NoSuchBucket");
    set_variable("AWS_SECRET_ACCESS_KEY", S3_SECRET_KEY "-wrong");
    expect_refusal("s3://" S3_BUCKET, SQLSTATE_INSUFFICIENT_PRIVILEGE, "SignatureDoesNotMatch");
    set_variable("AWS_ACCESS_KEY_ID", "nobody");
    expect_refusal("s3://" S3_BUCKET, SQLSTATE_INSUFFICIENT_PRIVILEGE, "InvalidAccessKeyId");
    set_variable("AWS_ACCESS_KEY_ID", "");
    expect_refusal("s3://" S3_BUCKET, SQLSTATE_INVALID_AUTHORIZATION, "no credentials");
}

Test(s3_store, the_mark_tells_clusters_apart) {
    AUTO(object_store_close) ObjectStore *store = s3_open("/one");
    AUTO(object_store_close) ObjectStore *other = s3_open("/two");
    bool is_marked = true;
    REQUIRE(object_store_check_mark(store, "first", &is_marked));
    cr_assert_not(is_marked);
    REQUIRE(object_store_mark(store, "first"));
    REQUIRE(object_store_require_mark(store, "first"));
    expect_error(object_store_check_mark(store, "second", &is_marked),
                 SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE);
    expect_error(object_store_require_mark(other, "first"),
                 SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE);
}

typedef struct LatePut {
    ObjectStore *store;
    Error *error;
} LatePut;

static void put_late(void *owner) {
    LatePut *put = owner;
    put->error = s3_put(put->store, "late", "after");
}

Test(s3_store, outlasts_a_restart_but_not_an_outage) {
    AUTO(object_store_close) ObjectStore *store = s3_open("");
    REQUIRE(s3_put(store, "early", "before"));
    service_end(&s3.server);
    expect_error(s3_put(store, "lost", "never"), SQLSTATE_CONNECTION_FAILURE);

    LatePut put = {store};
    int64_t start_us = clock_steady_us();
    pthread_t thread = thread_start("put", put_late, &put);
    usleep(1500000);
    s3_service_start(&s3.server);
    thread_join(thread);
    if (put.error) { // the machine is so busy that this was an outage too
        cr_assert_geq(clock_steady_us() - start_us, S3_RETRY_US);
        error_free(put.error);
        REQUIRE(s3_put(store, "late", "after"));
    }
    cr_assert_str_eq(list(store, ""), "early=6 late=5 ");
}

Test(s3_store, trusts_the_certificates_that_it_is_given) {
    service_end(&s3.server);
    REQUIRE(folder_make(s3_path("certs")));
    const char *settings = "[req]\nprompt=no\ndistinguished_name=name\nx509_extensions=more\n"
                           "[name]\nCN=test\n[more]\nsubjectAltName=IP:127.0.0.1\n";
    REQUIRE(file_write(s3_path("openssl.cnf"), (Str[]){str_of(settings)}, 1));
    Child openssl = s3.server.child;
    child_start(&openssl, "openssl req -x509 -nodes -newkey rsa:2048 -config %s -keyout %s -out %s",
                s3_path("openssl.cnf"), s3_path("certs/private.key"), s3_path("certs/public.crt"));
    cr_assert_eq(child_end(&openssl, 0), 0);
    s3_service_start(&s3.server);
    set_variable("AWS_ENDPOINT_URL_S3",
                 arena_printf(&s3.arena, "https://127.0.0.1:%d/", s3.server.port));
    expect_refusal("s3://" S3_BUCKET, SQLSTATE_CONNECTION_FAILURE, "certificate");

    set_variable("AWS_CA_BUNDLE", s3_path("certs/public.crt"));
    AUTO(object_store_close) ObjectStore *store = s3_open("");
    Str content = noise(PART_BYTES + 9);
    REQUIRE(store->kind->put(store, "large", &content, 1));
    expect_range(store, "large", 0, UINT64_MAX, content);
}
