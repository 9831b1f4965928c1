#include "common/map.h"

#include "common/hash.h"

enum {
    CAPACITY_MIN = 8,
    PREFETCH_DISTANCE = 16,
    CACHED_CAPACITY_MAX = 4096, // smaller tables stay in the cache, where prefetching only costs
};

ALWAYS_INLINE bool key_matches(Str a, Str b) {
    if (a.length != b.length) return false;
    if (a.length < 8 || a.length > 32) return str_equal(a, b);
    uint64_t differ = LOAD(uint64_t, a.data + a.length - 8) ^ LOAD(uint64_t, b.data + a.length - 8);
    for (size_t at = 0; at + 8 < a.length; at += 8)
        differ |= LOAD(uint64_t, a.data + at) ^ LOAD(uint64_t, b.data + at);
    return !differ;
}

/* The key's slot, or the empty one where it belongs. */
ALWAYS_INLINE MapSlot *locate(const Map *map, Str key, uint64_t hash) {
    size_t mask = map->capacity - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        MapSlot *slot = &map->slots[at];
        if (!slot->value) return slot;
        if (slot->hash == hash && LIKELY(key_matches(map_key(map, slot->value), key))) return slot;
    }
}

static void resize(Map *map, size_t capacity) {
    // Not calloc: its fresh pages would be read before they are written, and each would then fault
    // twice and interrupt every other core. A memset may be compiled back into a calloc.
    MapSlot *slots = mem_alloc(capacity * sizeof *slots);
    explicit_bzero(slots, capacity * sizeof *slots);
    for (size_t i = 0; i < map->capacity; i++) {
        if (!map->slots[i].value) continue;
        size_t at = map->slots[i].hash & (capacity - 1);
        while (slots[at].value) at = (at + 1) & (capacity - 1);
        slots[at] = map->slots[i];
    }
    mem_free(map->slots);
    map->slots = slots;
    map->capacity = capacity;
}

static void *insert(Map *map, MapSlot *slot, Str key, uint64_t hash) {
    char *value = mem_alloc(map->value_bytes + sizeof(uint32_t) + key.length);
    memset(value, 0, map->value_bytes);
    STORE(uint32_t, value + map->value_bytes, key.length);
    if (key.length) memcpy(value + map->value_bytes + sizeof(uint32_t), key.data, key.length);
    *slot = (MapSlot){hash, value};
    if (++map->count > map->capacity / 2) resize(map, map->capacity * 2);
    return value;
}

void map_fini(Map *map) {
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value) mem_free(map->slots[i].value);
    mem_free(map->slots);
    *map = (Map){.value_bytes = map->value_bytes};
}

void *map_find(const Map *map, Str key, uint64_t hash) {
    return map->count ? locate(map, key, hash)->value : NULL;
}

void *map_upsert(Map *map, Str key, uint64_t hash, bool *created) {
    if (!map->capacity) resize(map, CAPACITY_MIN);
    MapSlot *slot = locate(map, key, hash);
    if (created) *created = !slot->value;
    return slot->value ? slot->value : insert(map, slot, key, hash);
}

void map_remove(Map *map, void *value) {
    size_t mask = map->capacity - 1, gap = hash_bytes(map_key(map, value)) & mask;
    while (map->slots[gap].value != value) gap = (gap + 1) & mask;
    // Close the gap with the entries that probed past it, so that no tombstones are needed.
    for (size_t at = (gap + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        if (((at - map->slots[at].hash) & mask) < ((at - gap) & mask)) continue;
        map->slots[gap] = map->slots[at];
        gap = at;
    }
    map->slots[gap] = (MapSlot){0};
    mem_free(value);
    if (--map->count < map->capacity / 32 && map->capacity > CACHED_CAPACITY_MAX)
        resize(map, map->capacity / 4);
}

/* A lookup misses the cache twice: on the slot, then on the entry that it points to. */
ALWAYS_INLINE void prefetch(const Map *map, const uint64_t *hashes, size_t at, size_t count,
                            size_t key_bytes) {
    if (map->capacity <= CACHED_CAPACITY_MAX || at + 2 * PREFETCH_DISTANCE >= count) return;
    size_t mask = map->capacity - 1;
    __builtin_prefetch(&map->slots[hashes[at + 2 * PREFETCH_DISTANCE] & mask]);
    uint64_t hash = hashes[at + PREFETCH_DISTANCE];
    size_t slot = hash & mask;
    while (map->slots[slot].hash != hash && map->slots[slot].value) slot = (slot + 1) & mask;
    uintptr_t value = (uintptr_t)map->slots[slot].value;
    __builtin_prefetch((const void *)value);
    __builtin_prefetch((const void *)(value + map->value_bytes));
    __builtin_prefetch((const void *)(value + map->value_bytes + sizeof(uint32_t) + key_bytes - 1));
}

void map_find_all(const Map *map, size_t count, const Str *keys, const uint64_t *hashes,
                  void **values) {
    for (size_t i = 0; i < count; i++) {
        prefetch(map, hashes, i, count, keys[i].length);
        values[i] = map->count ? locate(map, keys[i], hashes[i])->value : NULL;
    }
}

void map_upsert_all(Map *map, size_t count, const Str *keys, const uint64_t *hashes,
                    void **values) {
    if (!map->capacity) resize(map, CAPACITY_MIN);
    for (size_t i = 0; i < count; i++) {
        prefetch(map, hashes, i, count, keys[i].length);
        MapSlot *slot = locate(map, keys[i], hashes[i]);
        values[i] = slot->value ? slot->value : insert(map, slot, keys[i], hashes[i]);
    }
}

void *map_get(const Map *map, Str key) {
    return map_find(map, key, hash_bytes(key));
}

void *map_put(Map *map, Str key) {
    return map_upsert(map, key, hash_bytes(key), NULL);
}

void *map_next(const Map *map, size_t *cursor) {
    while (*cursor < map->capacity) {
        void *value = map->slots[(*cursor)++].value;
        if (value) return value;
    }
    return NULL;
}
