#include "compute/state/open_windows.h"

typedef struct Window {
    VEC(WindowLink *) members;
    HeapNode nodes[]; // one for each column
} Window;

void open_windows_init(OpenWindows *open, size_t column_count) {
    *open = (OpenWindows){
        .windows = {.value_bytes = sizeof(Window) + column_count * sizeof(HeapNode)},
        .column_count = column_count,
        .heaps = NEW_ARRAY(Heap, column_count),
    };
}

void open_windows_fini(OpenWindows *open) {
    MAP_EACH (Window, window, &open->windows) vec_fini(&window->members);
    map_fini(&open->windows);
    for (size_t c = 0; c < open->column_count; c++) vec_fini(&open->heaps[c]);
    mem_free(open->heaps);
}

static void lower_rank(Heap *heap, HeapNode *node, int64_t value) {
    if (node->position && heap_rank(heap, node) <= value) return;
    if (node->position) heap_remove(heap, NULL, node);
    heap_push(heap, NULL, node, value);
}

void open_windows_add(OpenWindows *open, WindowLink *link, Column *const *columns, size_t row) {
    if (column_is_null(columns[0], row)) return;
    int64_t time = integer_load(columns[0]->type, column_at(columns[0], row));
    Window *window = map_put(&open->windows, KEY_OF(time));
    *link = (WindowLink){window, window->members.count};
    vec_push(&window->members, link);
    for (size_t c = 0; c < open->column_count; c++) {
        const void *value = column_get(columns[c], row);
        lower_rank(&open->heaps[c], &window->nodes[c],
                   value ? integer_load(columns[c]->type, value) : INT64_MAX);
    }
}

static void drop_if_empty(OpenWindows *open, Window *window) {
    if (window->members.count) return;
    for (size_t c = 0; c < open->column_count; c++)
        heap_remove(&open->heaps[c], NULL, &window->nodes[c]);
    vec_fini(&window->members);
    map_remove(&open->windows, window);
}

void open_windows_remove(OpenWindows *open, WindowLink *link) {
    Window *window = TAKE(link->window);
    if (!window) return;
    vec_last(&window->members)->position = link->position;
    vec_swap_remove(&window->members, link->position);
    drop_if_empty(open, window);
}

size_t open_windows_take_closed(OpenWindows *open, int64_t watermark, WindowLink **out,
                                size_t limit) {
    size_t count = 0;
    while (count < limit && open_windows_least(open, 0) < watermark) {
        Window *window = CONTAINER_OF(open->heaps[0].items[0].node, Window, nodes);
        for (; count < limit && window->members.count; count++) {
            out[count] = vec_pop(&window->members);
            out[count]->window = NULL;
        }
        drop_if_empty(open, window);
    }
    return count;
}

int64_t open_windows_least(const OpenWindows *open, size_t column) {
    return open->heaps[column].count ? open->heaps[column].items[0].rank : INT64_MAX;
}
