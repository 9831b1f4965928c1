/* Keys: some columns of a row as bytes that are equal when the values are equal (NULL to NULL too)
 * and sort as the values do. Hash tables, sorts, vnodes and stored rows all use them, so the
 * encoding is a stored format.
 *
 * Each column is a marker byte and then its value: big-endian with the sign flipped for integers,
 * escaped and terminated for strings, the type's own key form otherwise. The keys of a list of
 * columns are the keys of each, joined, and none is a prefix of another. */
#pragma once

#include "common/data/chunk.h"
#include "common/ids.h"

/* Zero is ascending with NULLs last. */
typedef struct SortOrder {
    bool descending, nulls_first;
} SortOrder;

/* The keys of one chunk. Zero is ready for use; encoding again reuses the memory. */
typedef struct Keys {
    size_t count, capacity;
    Str *items;
    uint64_t *hashes; // hash_bytes of each; not set by keys_encode_ordered
    Buf bytes;
} Keys;

void keys_encode(Keys *keys, const Chunk *chunk, ColumnList columns);
/* `orders` has one entry for each listed column. */
void keys_encode_ordered(Keys *keys, const Chunk *chunk, ColumnList columns,
                         const SortOrder *orders);
void keys_fini(Keys *keys);
DEFINE_AUTO_VALUE(Keys, keys_fini)

/* Makes a column of each type from the leading parts of keys made by keys_encode. */
void keys_decode(const Str *keys, size_t count, Schema schema, Column **out);

/* The vnode of a key with at least one column. Maps use the other end of the hash. */
static inline Vnode vnode_of_hash(uint64_t hash) {
    return hash >> 56;
}

/* Each row's vnode when rows are distributed by these columns. With none, that is vnode 0. */
void chunk_vnodes(const Chunk *chunk, ColumnList columns, Keys *scratch, Vnode *out);
