/* Where meta keeps its records: a few keys with small values. Calls block, and come from one thread
 * at a time. */
#pragma once

#include "common/error.h"
#include "common/str.h"

typedef struct MetaStore MetaStore;

typedef struct MetaChange {
    Str key;
    Str value;
    bool deletes;
} MetaChange;

typedef Error *MetaVisitor(void *owner, const MetaChange *change);

typedef struct MetaStoreKind {
    /* Visits every record as a put, in no particular order. */
    Error *(*load)(MetaStore *store, MetaVisitor *visit, void *owner);
    /* Makes all of the changes durable, or none. No key occurs twice.
     *
     * After a failure they have had no effect, with one exception: if the error is
     * SQLSTATE_TRANSACTION_RESOLUTION_UNKNOWN, the next start may find them, unless a later
     * transaction succeeds first. A failure may also lose objects that were put since the last
     * success, so no later transaction may name them. */
    Error *(*transact)(MetaStore *store, const MetaChange *changes, size_t count);
} MetaStoreKind;

struct MetaStore {
    const MetaStoreKind *kind;
};
