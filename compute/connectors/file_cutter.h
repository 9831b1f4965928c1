/* Cuts what is new in one file into splits, and decides when its last line may be taken. */
#pragma once

#include "compute/connectors/split.h"

enum {
    /* A writer that has closed a file and not come back for so long is taken to have finished. */
    FILE_REST_US = 10000000,
};

/* What stays with a file when it is renamed. Inodes are reused at once, hence the time of birth. */
typedef struct FileIdentity {
    uint64_t inode;
    int64_t born_us; // 0 if the file system does not say
} FileIdentity;

typedef struct FileStatus {
    FileIdentity identity;
    int64_t size, modified_us, changed_us;
    bool is_regular, has_other_names;
} FileStatus;

/* Of `path` relative to a folder's descriptor or, if it is empty, of the descriptor's own file.
 * Sets errno if it fails. */
bool file_status(int descriptor, const char *path, FileStatus *out);

enum {
    PROGRESS_IS_SETTLED = BIT(0),  // nothing is to be done until the file changes
    PROGRESS_IS_SKIPPING = BIT(1), // `offset` is within a line that has been rejected
    PROGRESS_LACKS_BREAK = BIT(2), // the last record was taken without its line break
};

/* How far a file has been given out. Zero is its start. A stored format. */
typedef struct FileProgress {
    FileIdentity identity;
    int64_t size, changed_us; // when it was last opened
    int64_t offset;
    int64_t head_check, tail_check; // of the first and the last bytes before `offset`
    int64_t header_offset, header_length;
    uint64_t flags;
} FileProgress;

typedef enum CutKind {
    CUT_SPLIT,
    CUT_AGAIN, // some work has been done, without a split
    CUT_END,   // of the file as it was when it was opened
    CUT_WAITS, // the same, but a last record is left
} CutKind;

typedef struct Cut {
    CutKind kind;
    Split split;       // lasts until the next call; its `file` is left to the caller
    const char *cause; // CUT_WAITS
    int64_t retry_us;  // CUT_WAITS: after so long the answer may differ for the same bytes; or 0
} Cut;

/* The caller sets the first group and, for each file, the second. The rest starts as zero. */
typedef struct FileCutter {
    Decoder *decoder;
    bool is_final; // nobody will come back: a broken last line is given out, to be rejected

    int descriptor;
    FileStatus status;
    FileProgress *progress;
    int64_t *edition;  // set anew when reading starts from the top
    bool was_moved_in; // and not written since

    int64_t editions;
    bool has_grown;
    Buf header, problem;
    FileText window;
} FileCutter;

/* Goes on where the progress says if the file still has the bytes that were read there, and
 * otherwise starts from the top. */
MUST_USE Error *file_cutter_begin(FileCutter *cutter);
/* Moves the progress past the split. Fails only if the file cannot be read. */
MUST_USE Error *file_cutter_next(FileCutter *cutter, Cut *out);
/* The caller closes the descriptor. */
void file_cutter_fini(FileCutter *cutter);
