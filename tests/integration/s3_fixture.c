#include "tests/integration/s3_fixture.h"

#include "common/files.h"

#include <stdlib.h>

static char folder[] = "/tmp/tidemark-test-XXXXXX";
S3Fixture s3 = {{.folder = folder}};

void set_variable(const char *name, const char *value) {
    CHECK(setenv(name, value, true) == 0); // NOLINT(concurrency-mt-unsafe)
}

void s3_set_up(void) {
    cr_assert_not_null(mkdtemp(folder));
    s3_service_start(&s3.server);
    set_variable("AWS_ENDPOINT_URL_S3", s3.server.url);
    set_variable("AWS_ENDPOINT_URL_STS", s3.server.url);
    set_variable("AWS_ACCESS_KEY_ID", S3_ACCESS_KEY);
    set_variable("AWS_SECRET_ACCESS_KEY", S3_SECRET_KEY);
    set_variable("AWS_REGION", "us-east-1");
    set_variable("no_proxy", "*");
    static const char *const unwanted[] = {"AWS_SESSION_TOKEN", "AWS_ROLE_ARN", "AWS_CA_BUNDLE",
                                           "AWS_ROLE_SESSION_NAME"};
    for (size_t i = 0; i < COUNT_OF(unwanted); i++) set_variable(unwanted[i], "");
}

void s3_tear_down(void) {
    service_end(&s3.server);
    arena_fini(&s3.arena);
    CHECK(!folder_remove(folder));
}

const char *s3_path(const char *name) {
    return arena_printf(&s3.arena, "%s/%s", folder, name);
}

ObjectStore *s3_open(const char *prefix) {
    ObjectStore *store = NULL;
    REQUIRE(object_store_open(arena_printf(&s3.arena, "s3://" S3_BUCKET "%s", prefix), &store));
    return store;
}

Error *s3_put(ObjectStore *store, const char *name, const char *text) {
    return store->kind->put(store, name, (Str[]){str_of(text)}, 1);
}
