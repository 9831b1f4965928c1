/* One RocksDB without a write-ahead log. A store has two, so that work on operators' state never
 * stalls or breaks the tables. Any thread may call, unless a function says otherwise. */
#pragma once

#include "common/error.h"
#include "common/ids.h"
#include "common/vec.h"

#include <pthread.h>
#include <rocksdb/c.h>
#include <stdatomic.h>

typedef enum DatabaseKind { DATABASE_TABLES, DATABASE_STATE, DATABASE_KINDS } DatabaseKind;
/* The names of their folders, in the cache and in bases. */
extern const char *const database_names[DATABASE_KINDS];

/* Only the tables have a history. */
typedef enum Family { FAMILY_PRESENT, FAMILY_HISTORY, FAMILY_COUNT } Family;

typedef struct Database {
    DatabaseKind kind;
    char *folder;
    rocksdb_t *db; // NULL while closed
    size_t family_count;
    rocksdb_column_family_handle_t *families[FAMILY_COUNT];
    rocksdb_options_t *options[FAMILY_COUNT];
    rocksdb_compactionfilter_t *expiry;
    rocksdb_readoptions_t *read_latest;
    rocksdb_writeoptions_t *write_unlogged;
    _Atomic Epoch horizon; // compaction drops history that ended at or before this

    pthread_mutex_t lock; // guards these, and the change of `db`
    bool is_interrupted;
    IndexVec dropped; // relations that may still take space
} Database;

/* Makes a closed database, whose folder is in `parent`. */
Database *database_new(DatabaseKind kind, const char *parent, size_t process_memory_bytes);
void database_free(Database *database);
/* Opens what is in the folder, if anything. Only database_interrupt may be called meanwhile. */
MUST_USE Error *database_open(Database *database);
/* Loses what has not been flushed. Accepts a closed database. */
void database_close(Database *database);

/* Takes a message of RocksDB's. NULL for NULL. */
MUST_USE Error *error_from_rocksdb(char *message);

/* Sets `*out` to NULL if the key is not in the present. The caller destroys it. */
MUST_USE Error *database_get(const Database *database, const rocksdb_readoptions_t *options,
                             Str key, rocksdb_pinnableslice_t **out);
DEFINE_AUTO(rocksdb_pinnableslice_t, rocksdb_pinnableslice_destroy)
DEFINE_AUTO(rocksdb_writebatch_t, rocksdb_writebatch_destroy)

static inline Str pinned_str(const rocksdb_pinnableslice_t *pinned) {
    Str value;
    value.data = rocksdb_pinnableslice_value(pinned, &value.length);
    return value;
}

MUST_USE Error *database_write(Database *database, rocksdb_writebatch_t *batch);
/* Deletes all parts of the relation, in all families. */
MUST_USE Error *database_drop(Database *database, RelationId relation);

/* Visits each relation that has keys, once for each family, with an estimate of its bytes. */
typedef void RelationVisitor(void *owner, RelationId relation, uint64_t bytes);
MUST_USE Error *database_visit_relations(Database *database, RelationVisitor *visit, void *owner);
/* In files; memtables do not count. */
uint64_t database_family_bytes(const Database *database, Family family);

/* False once a flush or a compaction has failed in the background. */
bool database_takes_writes(Database *database);
/* Whether the disk has room for the memtables and this much more. A flush that finds it full makes
 * the database refuse writes. */
bool database_has_room(const Database *database, uint64_t more_bytes);
MUST_USE Error *database_flush(Database *database);
/* Rewrites all files of the family. */
void database_compact(Database *database, Family family);
/* Compacts each family of which dropped relations take a good part. */
void database_reclaim(Database *database);
/* While interrupted, those two return early. */
void database_interrupt(Database *database, bool is_interrupted);
/* Flushes, and links the files into a new folder in `parent`. */
MUST_USE Error *database_checkpoint(Database *database, const char *parent);
