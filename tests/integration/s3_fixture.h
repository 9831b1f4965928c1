/* A MinIO for one Criterion test, with the AWS_* variables set to it and its keys. */
#pragma once

#include "common/arena.h"
#include "common/store/cluster_store.h"
#include "tests/integration/services.h"
#include "tests/unit/support/errors.h"

typedef struct S3Fixture {
    Service server;
    Arena arena;
} S3Fixture;

extern S3Fixture s3;

void s3_set_up(void);
void s3_tear_down(void);

/* Only while no other thread runs. An empty value counts as none. */
void set_variable(const char *name, const char *value);
/* Of a file in the test's folder. */
const char *s3_path(const char *name);
/* `prefix` is empty or starts with a slash. */
ObjectStore *s3_open(const char *prefix);
MUST_USE Error *s3_put(ObjectStore *store, const char *name, const char *text);
