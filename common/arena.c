#include "common/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>

enum { FIRST_BLOCK_BYTES = 1 << 10, BLOCK_BYTES_MAX = 1 << 20 };

typedef struct ArenaBlock {
    struct ArenaBlock *older;
    size_t bytes;
    alignas(max_align_t) char data[];
} ArenaBlock;

static void *take(Arena *arena, size_t bytes) {
    bytes = (MAX(bytes, 1) + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (bytes > arena->room) {
        size_t usual =
            arena->newest ? MIN(arena->newest->bytes * 2, BLOCK_BYTES_MAX) : FIRST_BLOCK_BYTES;
        ArenaBlock *block = mem_alloc(sizeof *block + MAX(usual, bytes));
        *block = (ArenaBlock){arena->newest, MAX(usual, bytes)};
        *arena = (Arena){block, block->data, block->bytes};
    }
    arena->next += bytes;
    arena->room -= bytes;
    return arena->next - bytes;
}

void *arena_alloc(Arena *arena, size_t bytes) {
    return memset(take(arena, bytes), 0, bytes);
}

void *arena_copy(Arena *arena, const void *memory, size_t bytes) {
    void *copy = take(arena, bytes);
    return bytes ? memcpy(copy, memory, bytes) : copy;
}

char *arena_cstring(Arena *arena, Str text) {
    char *copy = take(arena, text.length + 1);
    if (text.length) memcpy(copy, text.data, text.length);
    copy[text.length] = 0;
    return copy;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = take(arena, bytes);
    va_start(arguments, format);
    vsnprintf(text, bytes, format, arguments);
    va_end(arguments);
    return text;
}

void arena_fini(Arena *arena) {
    while (arena->newest) {
        ArenaBlock *block = arena->newest;
        arena->newest = block->older;
        mem_free(block);
    }
    *arena = (Arena){0};
}
