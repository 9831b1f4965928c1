/* Tells which files of a folder may have changed.
 *
 * A listing is the truth, and costs as much as the folder is large. Between listings the kernel's
 * events tell of changes at no cost, where there are any: they are limited in number, and a network
 * file system has none for what other machines do. So listings go on, as often as is cheap. */
#pragma once

#include "common/error.h"

typedef enum FileEvent {
    FILE_LISTED,
    FILE_WRITTEN,
    FILE_MOVED_IN,
    FILE_DELETED,
    FILE_TOUCHED, // anything else
} FileEvent;

/* The name is relative to the root, and matches the pattern. Tells whether it is a new one. */
typedef bool FileListener(void *owner, const char *name, FileEvent event);

typedef struct FolderWatch FolderWatch;

/* The strings are borrowed. A listing is due at once. */
FolderWatch *folder_watch_new(const char *root, const char *pattern, bool wants_events,
                              FileListener *listener, void *owner);
void folder_watch_free(FolderWatch *watch);

/* Passes on the events since the last call. */
void folder_watch_poll(FolderWatch *watch);
bool folder_watch_listing_is_due(const FolderWatch *watch);

/* Abandons any listing that is under way. */
void folder_watch_start_listing(FolderWatch *watch);
/* Does a slice of the listing, and tells whether it is finished. A file may be listed twice. */
bool folder_watch_list_some(FolderWatch *watch);
/* Why the last listing has missed a folder, or NULL. */
const Error *folder_watch_fault(const FolderWatch *watch);
