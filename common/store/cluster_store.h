/* The object store of a cluster: named by a URL, and marked with the id of the cluster. */
#pragma once

#include "common/store/object_store.h"

/* "file:///folder" or "s3://bucket/prefix". */
MUST_USE Error *object_store_open(const char *url, ObjectStore **out);
void object_store_close(ObjectStore *store);
DEFINE_AUTO(ObjectStore, object_store_close)

/* Fails with SQLSTATE 55000 if it has another cluster's mark. Sets whether it has this one's. */
MUST_USE Error *object_store_check_mark(ObjectStore *store, const char *cluster_id,
                                        bool *is_marked);
/* The same, but one without a mark is refused too. */
MUST_USE Error *object_store_require_mark(ObjectStore *store, const char *cluster_id);
MUST_USE Error *object_store_mark(ObjectStore *store, const char *cluster_id);
