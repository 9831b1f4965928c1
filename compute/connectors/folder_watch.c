#include "compute/connectors/folder_watch.h"

#include "common/clock.h"
#include "common/files.h"
#include "common/map.h"
#include "common/vec.h"
#include "compute/connectors/path_pattern.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>
#include <sys/inotify.h>
#include <unistd.h>

enum {
    ENTRIES_PER_SLICE = 512,
    PASSES_MAX = 3,
    /* The pause after a listing, as a multiple of the processor time that it took. */
    PAUSE_FACTOR_WITH_EVENTS = 500,
    PAUSE_FACTOR_WITHOUT = 50,
    PAUSE_US_MIN_WITH_EVENTS = 1000000,
    PAUSE_US_MIN_WITHOUT = 50000,
};

struct FolderWatch {
    const char *root, *pattern;
    FileListener *listener;
    void *owner;

    int events;     // an inotify instance, or -1
    Map watched;    // from a watch descriptor to the folder's prefix
    bool is_silent; // some folder gives no events
    int64_t due_us;

    /* The listing. A prefix is a folder's path and a slash, or empty for the root. */
    VEC(char *) prefixes; // still to be read
    char *prefix;
    DIR *folder;
    int passes;
    bool found_new;
    int64_t cost_us;
    Error *fault;
};

FolderWatch *folder_watch_new(const char *root, const char *pattern, bool wants_events,
                              FileListener *listener, void *owner) {
    FolderWatch *watch = NEW(FolderWatch);
    *watch = (FolderWatch){root, pattern, listener, owner, .watched = MAP_OF(char *)};
    watch->events = wants_events ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1;
    return watch;
}

static void stop_listing(FolderWatch *watch) {
    if (watch->folder) closedir(TAKE(watch->folder));
    mem_free(TAKE(watch->prefix));
    VEC_EACH (prefix, &watch->prefixes) mem_free(*prefix);
    vec_fini(&watch->prefixes);
    error_free(TAKE(watch->fault));
}

void folder_watch_free(FolderWatch *watch) {
    stop_listing(watch);
    MAP_EACH (char *, prefix, &watch->watched) mem_free(*prefix);
    map_fini(&watch->watched);
    file_close(watch->events);
    mem_free(watch);
}

static FileEvent event_of(uint32_t mask) {
    if (mask & IN_MODIFY) return FILE_WRITTEN;
    if (mask & IN_MOVED_TO) return FILE_MOVED_IN;
    return mask & IN_DELETE ? FILE_DELETED : FILE_TOUCHED;
}

static void take_event(FolderWatch *watch, const struct inotify_event *event) {
    char **prefix = map_get(&watch->watched, KEY_OF(event->wd));
    if (event->mask & (IN_Q_OVERFLOW | IN_IGNORED | IN_MOVE_SELF)) watch->due_us = 0;
    if (prefix && event->mask & IN_IGNORED) {
        mem_free(*prefix);
        map_remove(&watch->watched, prefix);
    } else if (prefix && event->len) {
        AUTO(mem_free) char *name = mem_printf("%s%s", *prefix, event->name);
        if (event->mask & IN_ISDIR) {
            if (path_may_hold_matches(watch->pattern, name)) watch->due_us = 0;
        } else if (path_matches(watch->pattern, name)) {
            watch->listener(watch->owner, name, event_of(event->mask));
        }
    }
}

void folder_watch_poll(FolderWatch *watch) {
    alignas(struct inotify_event) char events[16 << 10];
    for (ssize_t length = sizeof events;
         watch->events >= 0 && length > (ssize_t)sizeof events / 2;) {
        length = read(watch->events, events, sizeof events);
        for (ssize_t at = 0; at < length;) {
            const struct inotify_event *event = (const void *)(events + at);
            take_event(watch, event);
            at += (ssize_t)sizeof *event + event->len;
        }
    }
}

bool folder_watch_listing_is_due(const FolderWatch *watch) {
    return clock_steady_us() >= watch->due_us;
}

static void start_pass(FolderWatch *watch) {
    stop_listing(watch);
    vec_push(&watch->prefixes, mem_strdup(""));
    watch->passes++;
    watch->found_new = watch->is_silent = false;
}

void folder_watch_start_listing(FolderWatch *watch) {
    watch->passes = 0;
    watch->cost_us = 0;
    start_pass(watch);
}

static void ask_for_events(FolderWatch *watch, const char *path) {
    uint32_t mask = IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_MOVE | IN_DELETE |
                    IN_MOVE_SELF | IN_ONLYDIR | IN_EXCL_UNLINK;
    int descriptor = watch->events < 0 ? -1 : inotify_add_watch(watch->events, path, mask);
    if (descriptor < 0) {
        watch->is_silent = true;
        return;
    }
    char **prefix = map_put(&watch->watched, KEY_OF(descriptor));
    mem_free(*prefix);
    *prefix = mem_strdup(watch->prefix);
}

static void note_fault(FolderWatch *watch) {
    bool is_gone_subfolder = *watch->prefix && (errno == ENOENT || errno == ENOTDIR);
    if (!watch->fault && !is_gone_subfolder)
        watch->fault =
            error_from_errno("could not list folder \"%s/%s\"", watch->root, watch->prefix);
}

static void open_next_folder(FolderWatch *watch) {
    mem_free(watch->prefix);
    watch->prefix = vec_pop(&watch->prefixes);
    AUTO(mem_free) char *path = mem_printf("%s/%s", watch->root, watch->prefix);
    // Events first, so that no file can slip in between the two.
    ask_for_events(watch, path);
    watch->folder = opendir(path);
    if (!watch->folder) note_fault(watch);
}

/* Links to folders are not followed: they can form a ring. */
static bool is_folder(DIR *folder, const struct dirent *entry) {
    if (entry->d_type != DT_UNKNOWN) return entry->d_type == DT_DIR;
    struct stat status;
    return fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(status.st_mode);
}

static void list_next_entry(FolderWatch *watch) {
    errno = 0;
    const struct dirent *entry =
        readdir(watch->folder); // NOLINT(concurrency-mt-unsafe): not shared
    if (!entry) {
        if (errno) note_fault(watch);
        closedir(TAKE(watch->folder));
        return;
    }
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) return;
    AUTO(mem_free) char *name = mem_printf("%s%s", watch->prefix, entry->d_name);
    if (is_folder(watch->folder, entry)) {
        if (path_may_hold_matches(watch->pattern, name))
            vec_push(&watch->prefixes, mem_printf("%s/", name));
    } else if (path_matches(watch->pattern, name)) {
        watch->found_new |= watch->listener(watch->owner, name, FILE_LISTED);
    }
}

bool folder_watch_list_some(FolderWatch *watch) {
    int64_t start_us = clock_read_us(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < ENTRIES_PER_SLICE && (watch->folder || watch->prefixes.count); i++) {
        if (watch->folder)
            list_next_entry(watch);
        else
            open_next_folder(watch);
    }
    watch->cost_us += clock_read_us(CLOCK_THREAD_CPUTIME_ID) - start_us;
    if (watch->folder || watch->prefixes.count) return false;
    // Of two files that arrive during a pass, it may see only the later; the earlier would be late.
    if (watch->found_new && watch->passes < PASSES_MAX) {
        start_pass(watch);
        return false;
    }
    int64_t pause_us =
        watch->is_silent ? MAX(watch->cost_us * PAUSE_FACTOR_WITHOUT, PAUSE_US_MIN_WITHOUT)
                         : MAX(watch->cost_us * PAUSE_FACTOR_WITH_EVENTS, PAUSE_US_MIN_WITH_EVENTS);
    watch->due_us = clock_steady_us() + pause_us;
    return true;
}

const Error *folder_watch_fault(const FolderWatch *watch) {
    return watch->fault;
}
