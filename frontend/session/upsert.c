#include "frontend/session/upsert.h"

#include "common/expr/eval.h"

/* What is known of one proposed key. */
typedef struct Slot {
    const Chunk *existing; // NULL if the table has no such row
    RowIndex row;
    bool is_stored;  // the snapshot has a row, which need not be `existing`
    bool is_written; // by this statement
} Slot;

Upsert upsert_new(const BoundWrite *bound) {
    return (Upsert){.bound = bound, .slots = MAP_OF(Slot)};
}

void upsert_fini(Upsert *upsert) {
    chunks_fini(&upsert->proposed);
    chunks_fini(&upsert->keys);
    chunks_fini(&upsert->existing);
    map_fini(&upsert->slots);
    keys_fini(&upsert->scratch);
}

static void encode_keys(Upsert *upsert, const Chunk *rows) {
    keys_encode(&upsert->scratch, rows, relation_declared_key(upsert->bound->table));
}

/* For a row whose key has just been encoded. */
static Slot *slot_of(Upsert *upsert, size_t row, bool *is_new) {
    return map_upsert(&upsert->slots, upsert->scratch.items[row], upsert->scratch.hashes[row],
                      is_new);
}

void upsert_propose(Upsert *upsert, Chunk *rows) {
    vec_push(&upsert->proposed, chunk_ref(rows));
    encode_keys(upsert, rows);
    RowIndex firsts[CHUNK_ROWS_MAX];
    size_t count = 0;
    for (size_t row = 0; row < rows->rows; row++) {
        bool is_new = false;
        slot_of(upsert, row, &is_new);
        if (is_new) firsts[count++] = row;
    }
    if (!count) return;
    AUTO(chunk_unref)
    Chunk *keys = chunk_project(rows, relation_declared_key(upsert->bound->table));
    vec_push(&upsert->keys, chunk_select(keys, firsts, count));
}

void upsert_note_existing(Upsert *upsert, Chunk *rows) {
    vec_push(&upsert->existing, chunk_ref(rows));
    encode_keys(upsert, rows);
    for (size_t row = 0; row < rows->rows; row++)
        *slot_of(upsert, row, NULL) = (Slot){rows, row, .is_stored = true};
}

void upserted_rows_fini(UpsertedRows *written) {
    map_fini(&written->slots);
    chunks_fini(&written->chunks);
    *written = (UpsertedRows){0};
}

static Str table_and_key(const Upsert *upsert, Str key, Buf *room) {
    room->length = 0;
    buf_append_str(room, KEY_OF(upsert->bound->table->id));
    buf_append_str(room, key);
    return buf_str(room);
}

void upsert_recall(Upsert *upsert, const UpsertedRows *written) {
    if (!written->chunks.count) return;
    AUTO(buf_fini) Buf room = {0};
    MAP_EACH (Slot, slot, &upsert->slots) {
        const Slot *own =
            map_get(&written->slots, table_and_key(upsert, map_key(&upsert->slots, slot), &room));
        if (own) *slot = (Slot){own->existing, own->row, slot->is_stored};
    }
}

void upsert_remember(Upsert *upsert, Chunk *rows, UpsertedRows *written) {
    if (!written->chunks.count) written->slots = MAP_OF(Slot);
    vec_push(&written->chunks, chunk_ref(rows));
    encode_keys(upsert, rows);
    AUTO(buf_fini) Buf room = {0};
    for (size_t row = 0; row < rows->rows; row++) {
        Slot *slot =
            map_put(&written->slots, table_and_key(upsert, upsert->scratch.items[row], &room));
        *slot = (Slot){rows, row};
    }
}

static Chunk *room_like(const Chunk *model, size_t copies) {
    Chunk *chunk = chunk_new(copies * model->width, 0);
    for (size_t i = 0; i < chunk->width; i++)
        chunk->columns[i] = column_new(model->columns[i % model->width]->type, model->rows);
    return chunk;
}

/* Into the first unused row, from column `first` on. */
static void copy_row(Chunk *to, size_t first, const Chunk *from, size_t row) {
    for (size_t i = 0; i < from->width; i++)
        column_set(to->columns[first + i], to->rows, column_get(from->columns[i], row));
}

/* Works DO UPDATE out. Gives the new rows, and marks the proposed ones that they come from. */
static Error *update_rows(Upsert *upsert, const Chunk *proposed, bool *updates, Chunk **out) {
    const BoundConflict *conflict = upsert->bound->conflict;
    AUTO(chunk_unref) Chunk *pairs = room_like(proposed, 2);
    RowIndex origins[CHUNK_ROWS_MAX], chosen[CHUNK_ROWS_MAX];
    for (size_t row = 0; row < proposed->rows; row++) {
        const Slot *slot = slot_of(upsert, row, NULL);
        if (!slot->existing) continue;
        copy_row(pairs, 0, slot->existing, slot->row);
        copy_row(pairs, proposed->width, proposed, row);
        chosen[pairs->rows] = pairs->rows;
        origins[pairs->rows++] = row;
    }
    size_t count = pairs->rows;
    if (count && conflict->condition)
        TRY(expr_select(conflict->condition, &conflict->update.eval, pairs, chosen, &count));
    if (!count) return NULL;
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): `count` rows are set
    for (size_t i = 0; i < count; i++) updates[origins[chosen[i]]] = true;
    *out = chunk_select(pairs, chosen, count);
    return project_chunk(&conflict->update.eval, conflict->update.row, out);
}

static Error *affected_twice(void) {
    return error_hint(error_new(SQLSTATE_CARDINALITY_VIOLATION,
                                "ON CONFLICT DO UPDATE command cannot affect row a second time"),
                      "Ensure that no two rows proposed for insertion have the same key.");
}

Error *upsert_resolve(Upsert *upsert, const Chunk *proposed, Resolution *out) {
    encode_keys(upsert, proposed);
    bool does_update = upsert->bound->conflict->update.row.count;
    bool updates[CHUNK_ROWS_MAX] = {0};
    AUTO(chunk_unref) Chunk *updated = NULL;
    if (does_update) TRY(update_rows(upsert, proposed, updates, &updated));

    AUTO(chunk_unref) Chunk *rows = room_like(proposed, 1);
    out->added_count = out->updated_count = 0;
    for (size_t row = 0, next_update = 0; row < proposed->rows; row++) {
        Slot *slot = slot_of(upsert, row, NULL);
        if (slot->is_written && does_update) return affected_twice();
        if (updated && updates[row])
            copy_row(rows, 0, updated, next_update++);
        else if (!slot->existing && !slot->is_written)
            copy_row(rows, 0, proposed, row);
        else
            continue;
        slot->is_written = true;
        if (slot->is_stored)
            out->updated[out->updated_count++] = rows->rows++;
        else
            out->added[out->added_count++] = rows->rows++;
    }
    out->rows = TAKE(rows);
    return NULL;
}
