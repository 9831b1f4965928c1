/* Writes keys that come in rising order to one family: a few through the memtable, many as a file
 * that is ingested, which is several times as fast but costs syncs. Nothing is visible before
 * loader_finish, and only one loader at a time may write to a family. */
#pragma once

#include "compute/storage/database.h"
#include "compute/storage/record.h"

typedef struct Loader {
    Database *database;
    Family family;
    size_t batch_bytes_max; // more than this becomes a file
    Buf held;               // records, until it is known which way they go
    rocksdb_sstfilewriter_t *file;
    char *path;
} Loader;

MUST_USE Error *loader_add(Loader *loader, Record record);
/* The loader can then be used again, from any key on. */
MUST_USE Error *loader_finish(Loader *loader);
void loader_fini(Loader *loader);
DEFINE_AUTO_VALUE(Loader, loader_fini)
