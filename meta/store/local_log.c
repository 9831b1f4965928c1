#include "meta/store/local_log.h"

#include "common/files.h"
#include "common/log.h"
#include "common/map.h"
#include "common/store/folder_store.h"
#include "common/thread.h"
#include "common/vec.h"
#include "meta/store/segment.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct LogFile {
    Segment segment;
    uint64_t number;
    size_t deltas; // that have not been removed
} LogFile;

typedef VEC(LogFile *) LogFileVec;

typedef struct LoggedDelta {
    LogFile *file;
    uint64_t offset, bytes;
} LoggedDelta;

struct LocalLog {
    MetaStore meta_store;
    ObjectStore objects;
    ObjectStore *large; // all objects that are not in the log
    char *folder;
    Map records;          // of Buf; the meta store's thread only
    size_t records_bytes; // when the newest segment was begun; likewise
    bool has_new_segment; // likewise

    pthread_mutex_t lock; // guards the rest; not held during a transaction's sync
    LogFileVec files;     // oldest first; only a transaction adds one
    Map deltas;           // of LoggedDelta
    bool unsettled;       // a failed transaction may still lie behind the newest segment's end
};

/* --- The meta store's records --- */

static void encode_change(Buf *out, const MetaChange *change) {
    buf_append_byte(out, change->deletes);
    buf_put_sized(out, change->key);
    buf_put_sized(out, change->value);
}

static void apply_changes(LocalLog *log, Str changes) {
    for (Reader reader = {changes}; reader.rest.length;) {
        bool deletes = READ(uint8_t, &reader);
        Buf *value = map_put(&log->records, read_sized(&reader));
        value->length = 0;
        buf_append_str(value, read_sized(&reader));
        CHECK(!reader.overrun); // the bytes have passed their checksum
        if (!deletes) continue;
        buf_fini(value);
        map_remove(&log->records, value);
    }
}

static Error *load(MetaStore *store, MetaVisitor *visit, void *owner) {
    const Map *records = &CONTAINER_OF(store, LocalLog, meta_store)->records;
    MAP_EACH (Buf, value, records) {
        TRY(visit(owner, &(MetaChange){map_key(records, value), buf_str(value)}));
    }
    return NULL;
}

/* --- Segments --- */

static char *file_path(const LocalLog *log, uint64_t number) {
    return mem_printf("%s/%016" PRIx64 ".log", log->folder, number);
}

static void file_free(LogFile *file) {
    segment_close(&file->segment);
    mem_free(file);
}
DEFINE_AUTO(LogFile, file_free)

static Error *encode_record(void *out, const MetaChange *change) {
    encode_change(out, change);
    return NULL;
}

static Error *begin_segment(LocalLog *log) {
    AUTO(buf_fini) Buf contents = {0};
    TRY(load(&log->meta_store, encode_record, &contents));
    AUTO(file_free) LogFile *file = NEW(LogFile);
    file->number = log->files.count ? vec_last(&log->files)->number + 1 : 1;
    AUTO(mem_free) char *path = file_path(log, file->number);
    TRY(segment_create(path, buf_str(&contents), &file->segment));
    vec_push(&log->files, TAKE(file));
    log->records_bytes = contents.length;
    log->has_new_segment = true;
    return NULL;
}

static LogFile *take_spent_file(LocalLog *log) {
    LOCK(&log->lock);
    for (size_t i = 0; i + 1 < log->files.count; i++) {
        LogFile *file = log->files.items[i];
        if (file->deltas) continue;
        vec_remove(&log->files, i);
        return file;
    }
    return NULL;
}

static void delete_spent_files(LocalLog *log) {
    for (LogFile *file; (file = take_spent_file(log)); file_free(file)) {
        AUTO(error_free) Error *error = file_remove(file->segment.path);
        if (error) log_warning("%s", error->message); // the next start tries again
    }
}

static void add_delta(LocalLog *log, Str name, uint64_t offset, uint64_t bytes) {
    LoggedDelta *delta = map_put(&log->deltas, name);
    if (delta->file) delta->file->deltas--;
    *delta = (LoggedDelta){vec_last(&log->files), offset, bytes};
    delta->file->deltas++;
}

static void forget_delta(LocalLog *log, LoggedDelta *delta) {
    delta->file->deltas--;
    map_remove(&log->deltas, delta);
}

/* --- Transactions. All but `transact` and its two halves need the lock. --- */

static Error *settle(LocalLog *log) {
    if (log->unsettled) TRY(segment_settle(&vec_last(&log->files)->segment));
    log->unsettled = false;
    return NULL;
}

/* After a failed sync the kernel may hold pages for clean that never reached the disk, so a second
 * sync proves nothing. All that was written since the last good one has to go. */
static void discard_unsynced(LocalLog *log) {
    LogFile *file = vec_last(&log->files);
    AUTO(vec_fini) VEC(LoggedDelta *) lost = {0};
    MAP_EACH (LoggedDelta, delta, &log->deltas) {
        if (delta->file == file && delta->offset > file->segment.synced) vec_push(&lost, delta);
    }
    VEC_EACH (delta, &lost) forget_delta(log, *delta);
    file->segment.end = file->segment.synced;
    log->unsettled = true;
}

static Error *change_segment(LocalLog *log) {
    Error *error = segment_settle(&vec_last(&log->files)->segment);
    if (!error) return begin_segment(log);
    discard_unsynced(log);
    return error;
}

/* Gives the segment that has to be synced, and how far. */
static Error *append_changes(LocalLog *log, Str changes, Segment **segment, uint64_t *end) {
    LOCK(&log->lock);
    TRY(settle(log));
    // What is synced only grows, so once this is due no transaction gets past it: a new segment
    // that a failed attempt has left behind never hides a later commit.
    if (vec_last(&log->files)->segment.synced >= LOG_SEGMENT_BYTES + 4 * log->records_bytes)
        TRY(change_segment(log));
    *segment = &vec_last(&log->files)->segment;
    TRY(segment_append(*segment, RECORD_CHANGES, STR(""), &changes, 1));
    *end = (*segment)->end;
    return NULL;
}

static Error *sync_changes(LocalLog *log, Segment *segment, uint64_t end) {
    Error *error = file_sync(segment->file, segment->path);
    LOCK(&log->lock);
    if (!error) {
        segment_mark_synced(segment, end);
        return NULL;
    }
    discard_unsynced(log);
    AUTO(error_free) Error *undoing = settle(log);
    if (!undoing) return error;
    Error *unknown = error_new(SQLSTATE_TRANSACTION_RESOLUTION_UNKNOWN, "%s", error->message);
    error_free(error);
    return error_detail(unknown, "The commit could not be undone either, so it may be in effect "
                                 "after a restart.");
}

static Error *transact(MetaStore *store, const MetaChange *changes, size_t count) {
    LocalLog *log = CONTAINER_OF(store, LocalLog, meta_store);
    AUTO(buf_fini) Buf encoded = {0};
    for (size_t i = 0; i < count; i++) encode_change(&encoded, &changes[i]);
    Segment *segment;
    uint64_t end;
    TRY(append_changes(log, buf_str(&encoded), &segment, &end));
    TRY(sync_changes(log, segment, end));
    apply_changes(log, buf_str(&encoded));
    // No removal will come for a segment that ended without a delta.
    if (log->has_new_segment) delete_spent_files(log);
    log->has_new_segment = false;
    return NULL;
}

/* --- Objects --- */

static LocalLog *log_of(ObjectStore *store) {
    return CONTAINER_OF(store, LocalLog, objects);
}

static bool has_prefix(Str name, const char *prefix) {
    return name.length >= strlen(prefix) && memcmp(name.data, prefix, strlen(prefix)) == 0;
}

static Error *put(ObjectStore *store, const char *name, const Str *parts, size_t count) {
    LocalLog *log = log_of(store);
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) bytes += parts[i].length;
    if (bytes > LOG_DELTA_BYTES_MAX || !has_prefix(str_of(name), OBJECT_PREFIX_DELTA))
        return log->large->kind->put(log->large, name, parts, count);

    LOCK(&log->lock);
    TRY(settle(log));
    Segment *segment = &vec_last(&log->files)->segment;
    TRY(segment_append(segment, RECORD_DELTA, str_of(name), parts, count));
    add_delta(log, str_of(name), segment->end - bytes, bytes);
    return NULL;
}

static Error *get_logged(LocalLog *log, const char *name, uint64_t offset, uint64_t length,
                         Buf *out, bool *found) {
    LOCK(&log->lock);
    const LoggedDelta *delta = map_get(&log->deltas, str_of(name));
    *found = delta != NULL;
    if (!delta || offset >= delta->bytes) return NULL;
    const Segment *segment = &delta->file->segment;
    return file_read_at(segment->file, segment->path, delta->offset + offset,
                        MIN(length, delta->bytes - offset), out);
}

static Error *get(ObjectStore *store, const char *name, uint64_t offset, uint64_t length,
                  Buf *out) {
    LocalLog *log = log_of(store);
    bool found;
    TRY(get_logged(log, name, offset, length, out, &found));
    return found ? NULL : log->large->kind->get(log->large, name, offset, length, out);
}

static Error *put_file(ObjectStore *store, const char *name, const char *path) {
    ObjectStore *large = log_of(store)->large;
    return large->kind->put_file(large, name, path);
}

static Error *get_file(ObjectStore *store, const char *name, const char *path) {
    LocalLog *log = log_of(store);
    AUTO(buf_fini) Buf bytes = {0};
    bool found;
    TRY(get_logged(log, name, 0, UINT64_MAX, &bytes, &found));
    if (!found) return log->large->kind->get_file(log->large, name, path);
    Str contents = buf_str(&bytes);
    return file_write(path, &contents, 1);
}

static bool remove_logged(LocalLog *log, const char *name) {
    LOCK(&log->lock);
    LoggedDelta *delta = map_get(&log->deltas, str_of(name));
    if (delta) forget_delta(log, delta);
    return delta != NULL;
}

static Error *remove_object(ObjectStore *store, const char *name) {
    LocalLog *log = log_of(store);
    if (!remove_logged(log, name)) return log->large->kind->remove(log->large, name);
    delete_spent_files(log);
    return NULL;
}

static Error *list(ObjectStore *store, const char *prefix,
                   void (*visit)(void *owner, const ObjectInfo *object), void *owner) {
    LocalLog *log = log_of(store);
    AUTO(arena_fini) Arena arena = {0};
    VEC(ObjectInfo) logged = {0};
    {
        LOCK(&log->lock);
        MAP_EACH (LoggedDelta, delta, &log->deltas) {
            Str name = map_key(&log->deltas, delta);
            if (has_prefix(name, prefix))
                arena_push(&arena, &logged,
                           (ObjectInfo){arena_cstring(&arena, name), delta->bytes});
        }
    }
    VEC_EACH (object, &logged) visit(owner, object);
    return log->large->kind->list(log->large, prefix, visit, owner);
}

static void close_objects(ObjectStore *store) {
    local_log_close(log_of(store));
}

/* --- Opening --- */

typedef VEC(uint64_t) NumberVec;

static Error *note_segment(void *numbers, const char *name, UNUSED const struct stat *status) {
    char *suffix;
    uint64_t number = strtoull(name, &suffix, 16);
    if (suffix == name + 16 && strcmp(suffix, ".log") == 0) vec_push((NumberVec *)numbers, number);
    return NULL;
}

static Error *replay(void *owner, const SegmentRecord *record) {
    LocalLog *log = owner;
    if (record->kind == RECORD_DELTA)
        add_delta(log, record->name, record->offset, record->bytes);
    else
        apply_changes(log, record->payload); // empty in all but the newest segment
    return NULL;
}

static Error *open_segments(LocalLog *log, bool may_create) {
    AUTO(vec_fini) NumberVec numbers = {0};
    TRY(folder_visit(log->folder, note_segment, &numbers));
    if (!numbers.count && may_create) return begin_segment(log);
    if (!numbers.count)
        return error_new(SQLSTATE_DATA_CORRUPTED, "the log in \"%s\" is missing", log->folder);

    for (size_t i = 0; i < numbers.count; i++) {
        LogFile *file = NEW(LogFile);
        file->number = numbers.items[i];
        vec_push(&log->files, file);
        AUTO(mem_free) char *path = file_path(log, file->number);
        TRY(segment_open(path, i + 1 == numbers.count, replay, log, &file->segment));
    }
    // What a killed process wrote may be in the page cache alone, and is about to be relied on.
    TRY(segment_settle(&vec_last(&log->files)->segment));
    return folder_sync(log->folder);
}

Error *local_log_open(const char *folder, bool may_create, LocalLog **out) {
    static const MetaStoreKind meta_store_kind = {load, transact};
    static const ObjectStoreKind objects_kind = {put,           get,  put_file,     get_file,
                                                 remove_object, list, close_objects};
    AUTO(local_log_close) LocalLog *log = NEW(LocalLog);
    *log = (LocalLog){.meta_store = {&meta_store_kind},
                      .objects = {&objects_kind},
                      .folder = mem_printf("%s/log", folder),
                      .records = MAP_OF(Buf),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .deltas = MAP_OF(LoggedDelta)};
    TRY(folder_make(log->folder));
    TRY(open_segments(log, may_create));
    AUTO(mem_free) char *objects = mem_printf("%s/objects", folder);
    TRY(folder_store_open(objects, &log->large));
    delete_spent_files(log);
    *out = TAKE(log);
    return NULL;
}

void local_log_close(LocalLog *log) {
    if (log->large) log->large->kind->close(log->large);
    VEC_EACH (file, &log->files) file_free(*file);
    vec_fini(&log->files);
    MAP_EACH (Buf, value, &log->records) buf_fini(value);
    map_fini(&log->records);
    map_fini(&log->deltas);
    mem_free(log->folder);
    mem_free(log);
}

MetaStore *local_log_meta_store(LocalLog *log) {
    return &log->meta_store;
}

ObjectStore *local_log_objects(LocalLog *log) {
    return &log->objects;
}
