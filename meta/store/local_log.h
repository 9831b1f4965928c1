/* The meta store and the object store of a standalone server, joined so that a commit costs one
 * sync: a small delta is an append to a log, and a transaction is an append and a sync.
 *
 * Bases and large deltas are files of their own in a folder store. So a commit never syncs much
 * more than its own bytes, and opening reads little, however large the deltas are.
 *
 * The log is a row of segments. Each starts with all of the meta store's records, so an older one
 * is deleted when the last of its deltas is removed. Until then, a removed delta is listed again
 * after a restart. Deltas in the log have no age: they are listed as modified at time 0. */
#pragma once

#include "common/store/object_store.h"
#include "meta/store/meta_store.h"

enum {
    /* Above this, the syncs of a file of its own are a small part of a delta's cost. */
    LOG_DELTA_BYTES_MAX = 1 << 20,
    /* Changing segments takes three more syncs. */
    LOG_SEGMENT_BYTES = 4 << 20,
};

typedef struct LocalLog LocalLog;

/* Uses `log` and `objects` inside the folder, which no other process may be using. A folder without
 * a log is refused as damaged unless `may_create` is set. */
MUST_USE Error *local_log_open(const char *folder, bool may_create, LocalLog **out);
void local_log_close(LocalLog *log);
DEFINE_AUTO(LocalLog, local_log_close)

/* Both live as long as the log. Closing the object store closes the log. */
MetaStore *local_log_meta_store(LocalLog *log);
ObjectStore *local_log_objects(LocalLog *log);
