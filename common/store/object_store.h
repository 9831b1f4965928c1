/* Named, immutable objects: deltas, and the files of bases. Any thread may call, and calls block.
 *
 * A name is never used twice. Once the meta store has committed a version that names an object
 * whose put has returned, the object is durable. */
#pragma once

#include "common/error.h"
#include "common/str.h"

typedef struct ObjectStore ObjectStore;

typedef struct ObjectInfo {
    const char *name;
    uint64_t bytes;
    int64_t modified_us;
} ObjectInfo;

typedef struct ObjectStoreKind {
    /* The object is the parts, joined. */
    Error *(*put)(ObjectStore *store, const char *name, const Str *parts, size_t count);
    /* Appends up to `length` bytes from `offset` on; fewer only at the object's end. A missing
     * object is SQLSTATE_UNDEFINED_FILE. */
    Error *(*get)(ObjectStore *store, const char *name, uint64_t offset, uint64_t length, Buf *out);
    /* The same for a local file that never changes, so that both may be one file on disk. */
    Error *(*put_file)(ObjectStore *store, const char *name, const char *path);
    Error *(*get_file)(ObjectStore *store, const char *name, const char *path);
    /* Removing what is not there is no error. */
    Error *(*remove)(ObjectStore *store, const char *name);
    Error *(*list)(ObjectStore *store, const char *prefix,
                   void (*visit)(void *owner, const ObjectInfo *object), void *owner);
    void (*close)(ObjectStore *store);
} ObjectStoreKind;

struct ObjectStore {
    const ObjectStoreKind *kind;
};

/* Names are "delta/<generation>/<node>-<sequence>" and "base/<generation>/<node>-<anything>". The
 * generation lets meta tell an orphan from an upload that is still to be reported. */
#define OBJECT_PREFIX_DELTA "delta/"
#define OBJECT_PREFIX_BASE "base/"

typedef struct ObjectName {
    char text[128];
} ObjectName;

ObjectName delta_object_name(uint64_t generation, uint64_t node, uint64_t sequence);
ObjectName base_object_name(uint64_t generation, uint64_t node, const char *file);
/* False if the name is not one of Tidemark's. */
bool object_name_generation(const char *name, uint64_t *generation);
