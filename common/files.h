/* Files and folders. Calls block and resume after a signal. Errors name the path. */
#pragma once

#include "common/error.h"
#include "common/str.h"

#include <sys/stat.h>

/* Opens with these flags of open(2). A file that is created is private to its owner. */
MUST_USE Error *file_open(const char *path, int flags, int *descriptor);
/* Accepts -1: `AUTO(file_close) int file = -1;`. */
void file_close(int descriptor);
static inline void file_close_auto(const int *descriptor) {
    file_close(*descriptor);
}

/* Where a function takes a descriptor, the path is only for messages. */

/* Writes all of the parts, joined. After a failure some of them may have been written. */
MUST_USE Error *file_write_at(int descriptor, const char *path, uint64_t offset, const Str *parts,
                              size_t count);
/* Appends up to `length` bytes from `offset` on; fewer only at the file's end. */
MUST_USE Error *file_read_at(int descriptor, const char *path, uint64_t offset, uint64_t length,
                             Buf *out);
MUST_USE Error *file_size(int descriptor, const char *path, uint64_t *bytes);
/* Makes the contents durable. The name needs a folder_sync. */
MUST_USE Error *file_sync(int descriptor, const char *path);

/* Appends the whole file, also one that states no size, such as those under /proc. */
MUST_USE Error *file_read(const char *path, Buf *out);
/* Creates or replaces the file, and syncs its contents. */
MUST_USE Error *file_write(const char *path, const Str *parts, size_t count);
/* Gives a file that never changes a second name, which must be free: by a hard link or, where the
 * file system has none to offer, by a copy. Nothing is synced. */
MUST_USE Error *file_link_or_copy(const char *from, const char *to);
/* Removing what is not there is no error. */
MUST_USE Error *file_remove(const char *path);

/* Makes the folder and any that are missing above it, durably, and private to their owner. */
MUST_USE Error *folder_make(const char *path);
/* Removes the folder with all that is in it, without following links. It need not exist. */
MUST_USE Error *folder_remove(const char *path);
/* Makes the names in the folder durable. */
MUST_USE Error *folder_sync(const char *path);

/* Visits the folder's entries in the order of their names' bytes, without following links. An entry
 * that goes away meanwhile is skipped. */
typedef Error *FolderVisitor(void *owner, const char *name, const struct stat *status);
MUST_USE Error *folder_visit(const char *path, FolderVisitor *visit, void *owner);
