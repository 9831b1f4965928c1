#include "common/vec.h"

void *vec_grow(Arena *arena, void *items, size_t *capacity, size_t needed, size_t item_bytes) {
    size_t old_bytes = *capacity * item_bytes;
    *capacity = MAX(MAX(needed, 4), *capacity * 2);
    if (!arena) return mem_resize(items, *capacity * item_bytes);
    void *grown = arena_alloc(arena, *capacity * item_bytes);
    return old_bytes ? memcpy(grown, items, old_bytes) : grown;
}
