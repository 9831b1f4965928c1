/* The hash table: byte keys, and values of one size that never move.
 *
 * Every `hash` is hash_bytes(key). Callers pass it so that a chunk is hashed once, in one pass. */
#pragma once

#include "common/bytes.h"

typedef struct MapSlot {
    uint64_t hash;
    char *value; // followed by the key's length and bytes; NULL in an empty slot
} MapSlot;

typedef struct Map {
    MapSlot *slots;
    size_t capacity, count;
    size_t value_bytes;
} Map;

#define MAP_OF(Value) ((Map){.value_bytes = sizeof(Value)})
/* Frees the values' own bytes, not what they point to. The map can be used again. */
void map_fini(Map *map);
DEFINE_AUTO_VALUE(Map, map_fini)

/* The value, or NULL. */
void *map_find(const Map *map, Str key, uint64_t hash);
/* The value; a zeroed one if the key is new. `created` may be NULL. */
ALLOCATES void *map_upsert(Map *map, Str key, uint64_t hash, bool *created);
void map_remove(Map *map, void *value);

/* The same for many keys, with their cache misses overlapped. */
void map_find_all(const Map *map, size_t count, const Str *keys, const uint64_t *hashes,
                  void **values);
void map_upsert_all(Map *map, size_t count, const Str *keys, const uint64_t *hashes, void **values);

/* The same where speed matters less, for a key that is hashed here. */
void *map_get(const Map *map, Str key);
ALLOCATES void *map_put(Map *map, Str key);
/* An integer, or a struct without padding, as a key. */
#define KEY_OF(variable) ((Str){(const char *)&(variable), sizeof(variable)})

static inline Str map_key(const Map *map, const void *value) {
    const char *length_at = (const char *)value + map->value_bytes;
    return (Str){length_at + sizeof(uint32_t), LOAD(uint32_t, length_at)};
}

/* The reverse, for bytes that map_key has given. */
static inline void *map_value_of_key(const char *key, size_t value_bytes) {
    return (char *)key - sizeof(uint32_t) - value_bytes;
}

/* The next value in no particular order, or NULL. `*cursor` starts at 0. */
void *map_next(const Map *map, size_t *cursor);

/* Visits every value. Nothing may be added or removed meanwhile. */
#define MAP_EACH(Value, value, map)                                                                \
    for (size_t value##_cursor = 0, value##_once = 1; value##_once; value##_once = 0)              \
        for (Value *value = map_next(map, &value##_cursor); value;                                 \
             value = map_next(map, &value##_cursor))
