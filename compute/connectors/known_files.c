#include "compute/connectors/known_files.h"

#include "common/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

enum { PROGRESS_FORMAT = 1 };

/* A file that is no longer under the name by which it was read. */
typedef struct Departure {
    FileProgress progress;
    char *lost_name; // if nothing has taken that name, and bytes were left to read
} Departure;

static void save_progress(UNUSED void *owner, const StateEntry *entry, Buf *out) {
    buf_append_byte(out, PROGRESS_FORMAT);
    buf_append(out, &((const KnownFile *)entry)->progress, sizeof(FileProgress));
}

static Error *load_progress(UNUSED void *owner, StateEntry *entry, Str saved) {
    if (saved.length != 1 + sizeof(FileProgress) || *saved.data != PROGRESS_FORMAT)
        return error_new(SQLSTATE_DATA_CORRUPTED,
                         "the stored offsets of a source are damaged, or from a newer version");
    memcpy(&((KnownFile *)entry)->progress, saved.data + 1, sizeof(FileProgress));
    return NULL;
}

static KnownFile *find(const KnownFiles *files, Str name) {
    return (KnownFile *)state_table_find(&files->table, name, hash_bytes(name));
}

bool known_files_has(const KnownFiles *files, Str name) {
    return find(files, name);
}

static void mark(KnownFiles *files, KnownFile *file) {
    if (!file->is_marked) vec_push(&files->marked, file);
    file->is_marked = true;
}

void known_files_mark(KnownFiles *files, Str name) {
    KnownFile *file = find(files, name);
    if (file) mark(files, file);
}

static bool status_of(KnownFiles *files, Str name, FileStatus *out) {
    files->path.length = 0;
    buf_printf(&files->path, "%s/%.*s", files->root, STR_ARG(name));
    return file_status(AT_FDCWD, buf_cstring(&files->path), out);
}

static bool is_unchanged(KnownFiles *files, const KnownFile *file) {
    const FileProgress *progress = &file->progress;
    FileStatus status;
    return progress->flags & PROGRESS_IS_SETTLED &&
           status_of(files, known_file_name(files, file), &status) &&
           status.identity.inode == progress->identity.inode && status.size == progress->size &&
           status.changed_us == progress->changed_us;
}

static bool on_event(void *owner, const char *path, FileEvent event) {
    KnownFiles *files = owner;
    Str name = str_of(path);
    KnownFile *file = find(files, name);
    bool is_new = !file;
    if (is_new && event == FILE_DELETED) return false;
    if (is_new) file = (KnownFile *)state_table_write(&files->table, name, hash_bytes(name), 0);
    if (event == FILE_LISTED) {
        bool is_repeat = file->listing == files->listing;
        file->listing = files->listing;
        if (is_repeat || file->is_marked || is_unchanged(files, file)) return false;
    }
    if (event == FILE_WRITTEN || event == FILE_MOVED_IN)
        file->was_moved_in = event == FILE_MOVED_IN;
    file->was_deleted = event == FILE_DELETED;
    mark(files, file);
    return is_new;
}

Error *known_files_init(KnownFiles *files, const Operator *op, const SourceOptions *options) {
    files->root = options->root;
    files->watch =
        folder_watch_new(options->root, options->match_pattern, op->flow->is_job, on_event, files);
    state_table_init(&files->table, op, 0, sizeof(KnownFile),
                     (StateCodec){save_progress, load_progress}, NULL);
    return state_table_load(&files->table);
}

void known_files_fini(KnownFiles *files) {
    if (files->watch) folder_watch_free(files->watch);
    state_table_fini(&files->table);
    vec_fini(&files->marked);
    buf_fini(&files->path);
}

void known_files_start_listing(KnownFiles *files) {
    files->listing++;
    folder_watch_start_listing(files->watch);
}

bool known_files_list_some(KnownFiles *files) {
    if (!folder_watch_list_some(files->watch)) return false;
    size_t cursor = 0;
    for (StateEntry *entry; (entry = state_table_next(&files->table, &cursor));)
        if (((KnownFile *)entry)->listing != files->listing) mark(files, (KnownFile *)entry);
    return true;
}

static bool same_identity(FileIdentity a, FileIdentity b) {
    return a.inode == b.inode && a.born_us == b.born_us;
}

/* Notes it if the file has left its name, and tells whether the name is free now. */
static bool check_departure(KnownFiles *files, KnownFile *file, Map *departures, NameVec *lost) {
    FileProgress *progress = &file->progress;
    Str name = known_file_name(files, file);
    FileStatus status;
    bool is_there = status_of(files, name, &status);
    if (is_there && same_identity(status.identity, progress->identity)) return false;
    // While the whole folder is away, forgetting its files would have them read twice.
    if (!is_there && ((errno != ENOENT && errno != ENOTDIR) || !status_of(files, STR(""), &status)))
        return false;
    if (!progress->identity.inode) {
        if (!is_there && file->was_deleted) vec_push(lost, mem_printf("%.*s", STR_ARG(name)));
        return !is_there;
    }
    Departure *departure = map_put(departures, KEY_OF(progress->identity));
    departure->progress = *progress;
    if (!is_there && !departure->lost_name && !(progress->flags & PROGRESS_IS_SETTLED))
        departure->lost_name = mem_printf("%.*s", STR_ARG(name));
    // What has taken the name keeps the offset if it turns out to be a longer copy.
    progress->identity = (FileIdentity){0};
    state_table_touch(&files->table, &file->entry);
    return !is_there;
}

static void check_arrival(KnownFiles *files, KnownFile *file, Map *departures) {
    FileStatus status;
    if (file->progress.identity.inode || !status_of(files, known_file_name(files, file), &status))
        return;
    Departure *departure = map_get(departures, KEY_OF(status.identity));
    if (!departure || !status.identity.born_us) return;
    file->progress = departure->progress;
    file->progress.flags &= ~(uint64_t)PROGRESS_IS_SETTLED;
    file->edition = 0;
    state_table_touch(&files->table, &file->entry);
    mem_free(TAKE(departure->lost_name));
}

static int compare_names_falling(const void *a, const void *b, void *files) {
    return str_compare(known_file_name(files, *(KnownFile *const *)b),
                       known_file_name(files, *(KnownFile *const *)a));
}

void known_files_take_marked(KnownFiles *files, KnownFileVec *out, NameVec *lost) {
    AUTO(map_fini) Map departures = MAP_OF(Departure);
    folder_watch_poll(files->watch);
    while (files->marked.count) {
        size_t departed = departures.count;
        while (files->marked.count) {
            KnownFile *file = vec_pop(&files->marked);
            if (check_departure(files, file, &departures, lost))
                state_table_remove(&files->table, &file->entry);
            else
                vec_push(out, file);
        }
        // A file may have been renamed since the last look at the events.
        if (departures.count > departed) folder_watch_poll(files->watch);
    }
    VEC_EACH (file, out) {
        (*file)->is_marked = false;
        if (departures.count) check_arrival(files, *file, &departures);
    }
    MAP_EACH (Departure, departure, &departures)
        if (departure->lost_name) vec_push(lost, departure->lost_name);
    if (out->count)
        qsort_r(out->items, out->count, sizeof *out->items, compare_names_falling, files);
}
