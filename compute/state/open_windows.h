/* Finds the state that a watermark closes, at a cost that follows what is closed. In memory only.
 *
 * A member, such as a group of an aggregate, embeds a WindowLink. All members with the same value
 * in the window column make up one window. */
#pragma once

#include "common/data/chunk.h"
#include "common/map.h"
#include "compute/state/heap.h"

typedef struct WindowLink {
    struct Window *window; // NULL if it is not a member
    size_t position;
} WindowLink;

typedef struct OpenWindows {
    Map windows;
    size_t column_count;
    Heap *heaps; // for each column, the windows by their members' least value in it
} OpenWindows;

/* A member has a value in each of some columns of integers, of which the first is its window. */
void open_windows_init(OpenWindows *open, size_t column_count);
/* Accepts one that is still zero. Does not touch the members. */
void open_windows_fini(OpenWindows *open);

/* A row whose window is NULL does not become a member. */
void open_windows_add(OpenWindows *open, WindowLink *link, Column *const *columns, size_t row);
/* Accepts a link that is not a member. */
void open_windows_remove(OpenWindows *open, WindowLink *link);

/* Removes up to `limit` members whose window is below the watermark, the earliest first. */
size_t open_windows_take_closed(OpenWindows *open, int64_t watermark, WindowLink **out,
                                size_t limit);
/* No member has a value below this in the column. */
int64_t open_windows_least(const OpenWindows *open, size_t column);
