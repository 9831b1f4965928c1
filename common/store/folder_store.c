#include "common/store/folder_store.h"

#include "common/files.h"
#include "common/thread.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* An object is written under its name and this suffix. What a crash leaves so is listed like any
 * object, and is collected as an orphan of its generation. */
#define UNFINISHED_SUFFIX ".unfinished"

typedef struct FolderStore {
    ObjectStore base;
    char *root;
    pthread_mutex_t folders_lock; // no put goes on in a folder that another has yet to make durable
} FolderStore;

static char *path_of(const ObjectStore *store, const char *name) {
    return mem_printf("%s/%s", ((const FolderStore *)store)->root, name);
}

static char *folder_of(const char *path) {
    return mem_printf("%.*s", (int)(strrchr(path, '/') - path), path);
}

static Error *make_folder(ObjectStore *store, const char *folder) {
    LOCK(&((FolderStore *)store)->folders_lock);
    return folder_make(folder);
}

static Error *link_synced(const char *from, const char *to) {
    TRY(file_remove(to));
    TRY(file_link_or_copy(from, to));
    AUTO(file_close) int file = -1;
    TRY(file_open(to, O_RDONLY, &file));
    return file_sync(file, to);
}

/* The object is the file `source` or, if that is NULL, the parts. */
static Error *try_publish(ObjectStore *store, const char *name, const char *source,
                          const Str *parts, size_t count) {
    AUTO(mem_free) char *path = path_of(store, name);
    AUTO(mem_free) char *folder = folder_of(path);
    AUTO(mem_free) char *unfinished = mem_printf("%s" UNFINISHED_SUFFIX, path);
    TRY(make_folder(store, folder));
    Error *error = source ? link_synced(source, unfinished) : file_write(unfinished, parts, count);
    if (!error && rename(unfinished, path) != 0)
        error = error_from_errno("could not rename \"%s\"", unfinished);
    unlink(unfinished); // also after a rename between two links to one file, which does nothing
    return error ? error : folder_sync(folder);
}

static Error *publish(ObjectStore *store, const char *name, const char *source, const Str *parts,
                      size_t count) {
    Error *error = try_publish(store, name, source, parts, count);
    if (!error_is(error, SQLSTATE_UNDEFINED_FILE)) return error;
    // The removal of the folder's last object took the folder away just after it was looked for.
    error_free(error);
    return try_publish(store, name, source, parts, count);
}

static Error *put(ObjectStore *store, const char *name, const Str *parts, size_t count) {
    return publish(store, name, NULL, parts, count);
}

static Error *put_file(ObjectStore *store, const char *name, const char *path) {
    return publish(store, name, path, NULL, 0);
}

static Error *get(ObjectStore *store, const char *name, uint64_t offset, uint64_t length,
                  Buf *out) {
    AUTO(mem_free) char *path = path_of(store, name);
    AUTO(file_close) int file = -1;
    TRY(file_open(path, O_RDONLY, &file));
    return file_read_at(file, path, offset, length, out);
}

static Error *get_file(ObjectStore *store, const char *name, const char *path) {
    AUTO(mem_free) char *source = path_of(store, name);
    return file_link_or_copy(source, path);
}

static Error *remove_object(ObjectStore *store, const char *name) {
    AUTO(mem_free) char *path = path_of(store, name);
    TRY(file_remove(path));
    AUTO(mem_free) char *folder = folder_of(path);
    // Each generation has folders of its own, which would pile up. Only an empty one goes.
    if (strchr(name, '/') != strrchr(name, '/')) rmdir(folder);
    return NULL;
}

typedef struct Listing {
    ObjectStore *store;
    const char *prefix;
    const char *within; // the part of the names that the folder being listed stands for
    void (*visit)(void *owner, const ObjectInfo *object);
    void *owner;
} Listing;

static Error *list_entry(void *owner, const char *entry, const struct stat *status) {
    Listing listing = *(const Listing *)owner;
    bool is_folder = S_ISDIR(status->st_mode);
    AUTO(mem_free) char *name = mem_printf("%s%s%s", listing.within, entry, is_folder ? "/" : "");
    size_t compared = strlen(listing.prefix);
    if (is_folder) compared = MIN(compared, strlen(name));
    if (strncmp(name, listing.prefix, compared) != 0) return NULL;

    if (is_folder) {
        AUTO(mem_free) char *path = path_of(listing.store, name);
        listing.within = name;
        Error *error = folder_visit(path, list_entry, &listing);
        if (!error_is(error, SQLSTATE_UNDEFINED_FILE)) return error;
        error_free(error); // its last object has just been removed
        return NULL;
    }
    int64_t modified_us = status->st_mtim.tv_sec * 1000000 + status->st_mtim.tv_nsec / 1000;
    listing.visit(listing.owner, &(ObjectInfo){name, status->st_size, modified_us});
    return NULL;
}

static Error *list(ObjectStore *store, const char *prefix,
                   void (*visit)(void *owner, const ObjectInfo *object), void *owner) {
    return folder_visit(((FolderStore *)store)->root, list_entry,
                        &(Listing){store, prefix, "", visit, owner});
}

static void close_store(ObjectStore *store) {
    mem_free(((FolderStore *)store)->root);
    mem_free(store);
}

Error *folder_store_open(const char *path, ObjectStore **out) {
    static const ObjectStoreKind kind = {put,           get,  put_file,   get_file,
                                         remove_object, list, close_store};
    TRY(folder_make(path));
    FolderStore *store = NEW(FolderStore);
    *store = (FolderStore){{&kind}, mem_strdup(path), PTHREAD_MUTEX_INITIALIZER};
    *out = &store->base;
    return NULL;
}
