/* A base in the object store: each SST file of both databases as an object, and a manifest that
 * lists them and holds RocksDB's other, small files. A stored format. */
#pragma once

#include "common/map.h"
#include "common/store/object_store.h"
#include "compute/storage/delta_object.h"

#include <stdatomic.h>

/* The local SST files that are objects of the latest base, so that none is uploaded twice. */
typedef struct BaseFiles {
    ObjectStore *objects;
    Map files; // by path within the cache
} BaseFiles;

void base_files_init(BaseFiles *base, ObjectStore *objects);
/* Forgets all files. It can be used again. */
void base_files_fini(BaseFiles *base);
uint64_t base_files_bytes(const BaseFiles *base);

/* Puts the base's databases into an empty folder. */
MUST_USE Error *base_files_fetch(BaseFiles *base, const Pb__Base *stored, const char *folder);
/* Forgets the files that this base, which may be NULL, does not name. Meta may delete the objects
 * of a base that it has not committed, so no later one may rely on them. */
void base_files_keep_only(BaseFiles *base, const Pb__Base *committed);

typedef struct BaseUpload {
    const char *folder; // holds a checkpoint of each database
    uint64_t generation, node;
    const atomic_bool *is_over; // if it turns true, the upload soon fails
} BaseUpload;

/* Sets the manifest and the objects of `out`, in the arena. A failed upload removes what it added,
 * as far as it can. */
MUST_USE Error *base_files_upload(BaseFiles *base, const BaseUpload *upload, Arena *arena,
                                  Pb__Base *out);
