/* Many allocations with one lifetime, such as a statement's syntax tree and plan. */
#pragma once

#include "common/str.h"

/* Zero is the empty arena. */
typedef struct Arena {
    struct ArenaBlock *newest;
    char *next;
    size_t room;
} Arena;

/* Zeroed, and aligned for any type. */
ALLOCATES void *arena_alloc(Arena *arena, size_t bytes);
ALLOCATES void *arena_copy(Arena *arena, const void *memory, size_t bytes);
/* A copy with a NUL behind it. */
ALLOCATES char *arena_cstring(Arena *arena, Str text);
ALLOCATES PRINTF(2, 3) char *arena_printf(Arena *arena, const char *format, ...);
/* Frees everything. The arena can be used again. */
void arena_fini(Arena *arena);
DEFINE_AUTO_VALUE(Arena, arena_fini)

#define ARENA_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, sizeof(Type) * (size_t)(count)))
/* `ARENA_NEW(arena, Point, .x = 1)` */
#define ARENA_NEW(arena, Type, ...) ((Type *)arena_copy(arena, &(Type){__VA_ARGS__}, sizeof(Type)))
