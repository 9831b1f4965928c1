/* The files of a source that a job knows of, how far each has been read, and which are to be looked
 * at. Progress is kept by name, follows a file that is renamed, and goes when the file does. */
#pragma once

#include "compute/connectors/file_cutter.h"
#include "compute/connectors/folder_watch.h"
#include "compute/state/state_table.h"

typedef struct KnownFile {
    StateEntry entry;
    FileProgress progress; // all that is stored
    int64_t edition;
    uint64_t listing;      // the last one that has seen it
    uint64_t problem_hash; // of what was last reported about the whole file
    bool is_marked, was_moved_in, was_deleted, was_put_off;
} KnownFile;

typedef VEC(KnownFile *) KnownFileVec;
typedef VEC(char *) NameVec;

typedef struct KnownFiles {
    StateTable table;
    const char *root;
    FolderWatch *watch;
    KnownFileVec marked; // may have changed
    uint64_t listing;
    Buf path;
} KnownFiles;

/* The options are borrowed. */
MUST_USE Error *known_files_init(KnownFiles *files, const Operator *op,
                                 const SourceOptions *options);
/* Accepts one that is still zero. */
void known_files_fini(KnownFiles *files);

static inline Str known_file_name(const KnownFiles *files, const KnownFile *file) {
    return state_table_key(&files->table, &file->entry);
}

bool known_files_has(const KnownFiles *files, Str name);
/* Accepts a name that is not known. */
void known_files_mark(KnownFiles *files, Str name);

/* A listing marks each file that is new, changed, missing or not read to its end. */
void known_files_start_listing(KnownFiles *files);
/* Tells whether the listing is finished. */
bool known_files_list_some(KnownFiles *files);

/* Hands over the marked files, in falling order of their names. Those that have gone are forgotten
 * instead; the names of any that had unread bytes are added to `lost`, for the caller to free. */
void known_files_take_marked(KnownFiles *files, KnownFileVec *out, NameVec *lost);
