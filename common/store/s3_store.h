/* An object store in an S3 bucket. */
#pragma once

#include "common/store/object_store.h"

/* `location` is "bucket" or "bucket/prefix". */
MUST_USE Error *s3_store_open(const char *location, ObjectStore **out);
