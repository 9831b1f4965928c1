#include "meta/store/data_folder.h"

#include "common/files.h"
#include "common/log.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

/* The marker is made first and stays empty until the log exists, so that a crash in between is not
 * taken for a lost log. */
#define MARKER_NAME "TIDEMARK"
#define MARKER_TEXT STR("Tidemark data folder, format 1\n")

static Error *not_ours(const char *path, const char *name) {
    Error *error = error_new(SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                             "\"%s\" is not a Tidemark data folder, and holds \"%s\"", path, name);
    return error_hint(error, "Give --data-dir a folder that is new or empty.");
}

static Error *refuse_entry(void *path, const char *name, UNUSED const struct stat *status) {
    // The first is in every fresh volume. The second is another server's that is starting too.
    bool is_expected = strcmp(name, "lost+found") == 0 || strcmp(name, MARKER_NAME) == 0;
    return is_expected ? NULL : not_ours(path, name);
}

static Error *lock_marker(const char *path, const char *marker, int *descriptor) {
    TRY(folder_make(path));
    if (access(marker, F_OK) != 0) TRY(folder_visit(path, refuse_entry, (void *)path));
    TRY(file_open(marker, O_RDWR | O_CREAT, descriptor));
    if (flock(*descriptor, LOCK_EX | LOCK_NB) == 0) return NULL;
    if (errno != EWOULDBLOCK) return error_from_errno("could not lock \"%s\"", marker);
    Error *error = error_new(SQLSTATE_OBJECT_IN_USE,
                             "the data folder \"%s\" is in use by another process", path);
    return error_hint(error, "Stop that server, or give this one another --data-dir.");
}

static Error *initialize(DataFolder *folder, const char *path, const char *marker) {
    // A volume's root may belong to someone else. All that goes inside is private in any case.
    if (chmod(path, 0700) != 0) log_warning("could not make \"%s\" private to its owner", path);
    TRY(folder_sync(path));
    TRY(local_log_open(path, true, &folder->log));
    Error *error = file_write_at(folder->marker, marker, 0, &MARKER_TEXT, 1);
    return error ? error : file_sync(folder->marker, marker);
}

Error *data_folder_open(const char *path, DataFolder **out) {
    AUTO(data_folder_close) DataFolder *folder = NEW(DataFolder);
    *folder = (DataFolder){.cache = mem_printf("%s/cache", path), .marker = -1};
    AUTO(mem_free) char *marker = mem_printf("%s/" MARKER_NAME, path);
    TRY(lock_marker(path, marker, &folder->marker));

    AUTO(buf_fini) Buf text = {0};
    TRY(file_read_at(folder->marker, marker, 0, MARKER_TEXT.length + 1, &text));
    if (!text.length)
        TRY(initialize(folder, path, marker));
    else if (str_equal(buf_str(&text), MARKER_TEXT))
        TRY(local_log_open(path, false, &folder->log));
    else
        return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "\"%s\" does not mark a data folder that this release can read", marker);
    *out = TAKE(folder);
    return NULL;
}

void data_folder_close(DataFolder *folder) {
    if (folder->log) local_log_close(folder->log);
    file_close(folder->marker);
    mem_free(folder->cache);
    mem_free(folder);
}
