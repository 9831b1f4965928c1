#include "common/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PARTS_PER_WRITE = 256, WRITE_STEP_BYTES = 4 << 20, READ_STEP_BYTES = 64 << 10 };

Error *file_open(const char *path, int flags, int *descriptor) {
    *descriptor = TEMP_FAILURE_RETRY(open(path, flags | O_CLOEXEC, 0600));
    return *descriptor < 0 ? error_from_errno("could not open \"%s\"", path) : NULL;
}

void file_close(int descriptor) {
    if (descriptor >= 0) close(descriptor);
}

/* Fills `vectors` with the next bytes to write, which start `done` bytes into the first part. */
static int next_vectors(const Str *parts, size_t count, size_t done, struct iovec *vectors) {
    size_t taken = 0;
    for (size_t room = WRITE_STEP_BYTES; room && taken < MIN(count, (size_t)PARTS_PER_WRITE);
         taken++) {
        Str part = taken ? parts[taken] : str_skip(parts[0], done);
        vectors[taken] = (struct iovec){(void *)part.data, MIN(part.length, room)};
        room -= vectors[taken].iov_len;
    }
    return (int)taken;
}

/* With `writes_back`, the disk works while the rest is written, and a sync finds little to do. */
static Error *write_parts(int descriptor, const char *path, uint64_t offset, const Str *parts,
                          size_t count, bool writes_back) {
    size_t done = 0;
    for (uint64_t written_back = offset;;) {
        for (; count && done >= parts->length; parts++, count--) done -= parts->length;
        if (!count) return NULL;

        struct iovec vectors[PARTS_PER_WRITE];
        int taken = next_vectors(parts, count, done, vectors);
        ssize_t written = TEMP_FAILURE_RETRY(pwritev(descriptor, vectors, taken, offset));
        if (written < 0) return error_from_errno("could not write to \"%s\"", path);
        offset += written;
        done += written;
        if (writes_back && offset - written_back >= WRITE_STEP_BYTES) {
            sync_file_range(descriptor, written_back, offset - written_back, SYNC_FILE_RANGE_WRITE);
            written_back = offset;
        }
    }
}

Error *file_write_at(int descriptor, const char *path, uint64_t offset, const Str *parts,
                     size_t count) {
    return write_parts(descriptor, path, offset, parts, count, false);
}

Error *file_size(int descriptor, const char *path, uint64_t *bytes) {
    struct stat status;
    if (fstat(descriptor, &status) != 0) return error_from_errno("could not examine \"%s\"", path);
    *bytes = status.st_size;
    return NULL;
}

Error *file_read_at(int descriptor, const char *path, uint64_t offset, uint64_t length, Buf *out) {
    if (length > READ_STEP_BYTES) { // it may stand for "all", so find out what to make room for
        uint64_t size = 0;
        TRY(file_size(descriptor, path, &size));
        length = MIN(length, size - MIN(size, offset));
    }
    while (length) {
        char *room = buf_extend(out, length);
        ssize_t got = TEMP_FAILURE_RETRY(pread(descriptor, room, length, offset));
        out->length -= length - MAX(got, 0);
        if (got < 0) return error_from_errno("could not read \"%s\"", path);
        if (got == 0) break;
        offset += got;
        length -= got;
    }
    return NULL;
}

Error *file_sync(int descriptor, const char *path) {
    return fdatasync(descriptor) != 0 ? error_from_errno("could not sync \"%s\"", path) : NULL;
}

Error *file_read(const char *path, Buf *out) {
    AUTO(file_close) int file = -1;
    TRY(file_open(path, O_RDONLY, &file));
    for (;;) {
        char *room = buf_extend(out, READ_STEP_BYTES);
        ssize_t got = TEMP_FAILURE_RETRY(read(file, room, READ_STEP_BYTES));
        out->length -= READ_STEP_BYTES - MAX(got, 0);
        if (got < 0) return error_from_errno("could not read \"%s\"", path);
        if (got == 0) return NULL;
    }
}

Error *file_write(const char *path, const Str *parts, size_t count) {
    AUTO(file_close) int file = -1;
    TRY(file_open(path, O_WRONLY | O_CREAT | O_TRUNC, &file));
    TRY(write_parts(file, path, 0, parts, count, true));
    return file_sync(file, path);
}

Error *file_link_or_copy(const char *from, const char *to) {
    if (link(from, to) == 0) return NULL;
    if (errno != EXDEV && errno != EPERM && errno != EMLINK && errno != EOPNOTSUPP)
        return error_from_errno("could not link \"%s\" to \"%s\"", from, to);

    AUTO(file_close) int source = -1;
    AUTO(file_close) int target = -1;
    TRY(file_open(from, O_RDONLY, &source));
    TRY(file_open(to, O_WRONLY | O_CREAT | O_EXCL, &target));
    ssize_t copied;
    do copied = TEMP_FAILURE_RETRY(sendfile(target, source, NULL, WRITE_STEP_BYTES));
    while (copied > 0);
    if (copied == 0) return NULL;
    Error *error = error_from_errno("could not copy \"%s\" to \"%s\"", from, to);
    unlink(to);
    return error;
}

Error *file_remove(const char *path) {
    if (unlink(path) == 0 || errno == ENOENT) return NULL;
    return error_from_errno("could not remove \"%s\"", path);
}

Error *folder_make(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0) {
        if (S_ISDIR(status.st_mode)) return NULL;
        errno = ENOTDIR;
    }
    if (errno != ENOENT || !*path) return error_from_errno("could not make folder \"%s\"", path);

    AUTO(mem_free) char *scratch = mem_strdup(path);
    const char *parent = dirname(scratch); // NOLINT(concurrency-mt-unsafe): glibc's is safe
    TRY(folder_make(parent));
    if (mkdir(path, 0700) != 0 && errno != EEXIST)
        return error_from_errno("could not make folder \"%s\"", path);
    return folder_sync(parent);
}

static Error *remove_entry(void *folder, const char *name, UNUSED const struct stat *status) {
    AUTO(mem_free) char *path = mem_printf("%s/%s", (const char *)folder, name);
    return folder_remove(path);
}

Error *folder_remove(const char *path) {
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode)) return file_remove(path);
    TRY(folder_visit(path, remove_entry, (void *)path));
    return rmdir(path) != 0 ? error_from_errno("could not remove folder \"%s\"", path) : NULL;
}

Error *folder_sync(const char *path) {
    AUTO(file_close) int folder = -1;
    TRY(file_open(path, O_RDONLY | O_DIRECTORY, &folder));
    return fsync(folder) != 0 ? error_from_errno("could not sync \"%s\"", path) : NULL;
}

static int is_entry(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static Error *visit_entry(const char *folder, const char *name, FolderVisitor *visit, void *owner) {
    AUTO(mem_free) char *path = mem_printf("%s/%s", folder, name);
    struct stat status;
    if (lstat(path, &status) == 0) return visit(owner, name, &status);
    return errno == ENOENT ? NULL : error_from_errno("could not examine \"%s\"", path);
}

Error *folder_visit(const char *path, FolderVisitor *visit, void *owner) {
    struct dirent **entries;
    int count = scandir(path, &entries, is_entry, by_name);
    if (count < 0) return error_from_errno("could not list folder \"%s\"", path);
    Error *error = NULL;
    for (int i = 0; i < count; i++) {
        if (!error) error = visit_entry(path, entries[i]->d_name, visit, owner);
        free(entries[i]);
    }
    free(entries);
    return error;
}
