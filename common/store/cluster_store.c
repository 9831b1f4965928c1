#include "common/store/cluster_store.h"

#include "common/store/folder_store.h"
#include "common/store/s3_store.h"

#define MARK_NAME "tidemark-cluster"

enum { MARK_BYTES_MAX = 64 };

Error *object_store_open(const char *url, ObjectStore **out) {
    if (strncmp(url, "file:///", strlen("file:///")) == 0)
        return folder_store_open(url + strlen("file://"), out);
    if (strncmp(url, "s3://", strlen("s3://")) == 0)
        return s3_store_open(url + strlen("s3://"), out);
    return error_hint(error_new(SQLSTATE_INVALID_PARAMETER_VALUE,
                                "\"%s\" is not the URL of an object store", url),
                      "Write file:///folder or s3://bucket/prefix.");
}

void object_store_close(ObjectStore *store) {
    store->kind->close(store);
}

Error *object_store_check_mark(ObjectStore *store, const char *cluster_id, bool *is_marked) {
    AUTO(buf_fini) Buf mark = {0};
    AUTO(error_free) Error *error = store->kind->get(store, MARK_NAME, 0, MARK_BYTES_MAX, &mark);
    *is_marked = !error;
    if (error) return error_is(error, SQLSTATE_UNDEFINED_FILE) ? NULL : TAKE(error);
    if (str_equal(buf_str(&mark), str_of(cluster_id))) return NULL;
    return error_hint(
        error_new(SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  "the object store belongs to another cluster, %s", buf_cstring(&mark)),
        "Each cluster needs a folder or prefix of its own, and the etcd that it was made with.");
}

Error *object_store_require_mark(ObjectStore *store, const char *cluster_id) {
    bool is_marked;
    TRY(object_store_check_mark(store, cluster_id, &is_marked));
    if (is_marked) return NULL;
    return error_hint(error_new(SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                                "the object store is not that of cluster %s", cluster_id),
                      "Every node must reach the same folder or bucket.");
}

Error *object_store_mark(ObjectStore *store, const char *cluster_id) {
    return store->kind->put(store, MARK_NAME, (Str[]){str_of(cluster_id)}, 1);
}
