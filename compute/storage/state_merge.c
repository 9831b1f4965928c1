/* A round opens as many deltas as memory allows, and goes through them side by side, one table and
 * vnode at a time. That keeps the hash table small, and gives keys in order, for one ingest. */
#include "compute/storage/state_merge.h"

#include "compute/storage/change_set.h"
#include "compute/storage/loader.h"
#include "compute/storage/stored_rows.h"

#include <stdlib.h>

enum {
    /* The memory is shared evenly by indexes, read-ahead, the changes in hand, and the loader. */
    MEMORY_SHARES = 4,
    READ_AHEAD_BYTES_MAX = 4 << 20,
    /* What a key takes in a ChangeSet, roughly. */
    CHANGE_BYTES = 128,
};

typedef struct BlockSource {
    const IndexEntry *entry;
    size_t reader;
} BlockSource;

typedef struct Round {
    const StateMerge *merge;
    VEC(DeltaReader) readers;
    VEC(BlockSource) sources;
    size_t index_bytes;
    Loader loader;

    ChangeSet changes; // of one table and vnode
    VEC(Buf) blocks;   // which it borrows from
    size_t block_bytes;
    Buf key;
} Round;

Error *error_interrupted(void) {
    return error_new(SQLSTATE_QUERY_CANCELED, "storage work was interrupted");
}

static size_t memory_share(const Round *round) {
    return round->merge->memory_bytes / MEMORY_SHARES;
}

static void forget_changes(Round *round) {
    change_set_fini(&round->changes);
    VEC_EACH (block, &round->blocks) buf_fini(block);
    round->blocks.count = round->block_bytes = 0;
}

static void round_fini(Round *round) {
    forget_changes(round);
    VEC_EACH (reader, &round->readers) delta_reader_fini(reader);
    vec_fini(&round->readers);
    vec_fini(&round->sources);
    vec_fini(&round->blocks);
    loader_fini(&round->loader);
    buf_fini(&round->key);
}
DEFINE_AUTO_VALUE(Round, round_fini)

/* `drops` has the position of the step that ends each relation. */
static Error *add_delta(Round *round, DeltaId id, size_t position, const Map *drops) {
    if (*round->merge->is_over) return error_interrupted();
    vec_push(&round->readers, (DeltaReader){0});
    DeltaReader *reader = &vec_last(&round->readers);
    TRY(delta_reader_open(reader, round->merge->objects, id));
    VEC_EACH (entry, &reader->index) {
        BlockPlace place = entry->place;
        if (place.kind != BLOCK_STATE || !vnode_set_has(round->merge->vnodes, place.vnode))
            continue;
        RelationId relation = table_relation(place.table);
        const size_t *dropped_at = map_get(drops, KEY_OF(relation));
        if (dropped_at && *dropped_at > position) continue;
        vec_push(&round->sources, (BlockSource){entry, round->readers.count - 1});
    }
    round->index_bytes += sizeof *reader + reader->window.capacity +
                          reader->index.capacity * (sizeof(IndexEntry) + sizeof(BlockSource));
    return NULL;
}

static int compare_sources(const void *left, const void *right) {
    const BlockSource *a = left, *b = right;
    int order = block_place_compare(a->entry->place, b->entry->place);
    if (!order) order = COMPARE(a->reader, b->reader);
    return order ? order : COMPARE(a->entry->offset, b->entry->offset);
}

static Error *read_block(Round *round, const BlockSource *source) {
    if (*round->merge->is_over) return error_interrupted();
    size_t read_ahead = MIN(memory_share(round) / round->readers.count, READ_AHEAD_BYTES_MAX);
    vec_push(&round->blocks, (Buf){0});
    Buf *block = &vec_last(&round->blocks);
    TRY(delta_reader_block(&round->readers.items[source->reader], source->entry, read_ahead,
                           block));
    change_set_add(&round->changes, buf_str(block));
    round->block_bytes += block->capacity;
    return NULL;
}

static Error *write_changes(Round *round, BlockPlace place) {
    change_set_sort(&round->changes);
    VEC_EACH (change, &round->changes.ordered) {
        Record record = **change;
        record.key = stored_key(&round->key, place.table, place.vnode, record.key);
        TRY(loader_add(&round->loader, record));
    }
    forget_changes(round);
    return NULL;
}

static Error *merge_sources(Round *round) {
    size_t count = round->sources.count;
    if (!count) return NULL;
    BlockSource *sources = round->sources.items;
    qsort(sources, count, sizeof *sources, compare_sources);
    for (size_t i = 0; i < count; i++) {
        BlockPlace place = sources[i].entry->place;
        TRY(read_block(round, &sources[i]));
        size_t bytes = round->block_bytes + round->changes.changes.count * CHANGE_BYTES;
        if (i + 1 == count || block_place_compare(sources[i + 1].entry->place, place) != 0) {
            TRY(write_changes(round, place));
        } else if (bytes > memory_share(round)) {
            // The rest of this vnode may have any keys, so it needs a load of its own.
            TRY(write_changes(round, place));
            TRY(loader_finish(&round->loader));
        }
    }
    return loader_finish(&round->loader);
}

Error *state_merge_run(const StateMerge *merge, const StateStep *steps, size_t count) {
    AUTO(map_fini) Map drops = MAP_OF(size_t);
    for (size_t i = 0; i < count; i++) {
        if (!steps[i].dropped) continue;
        *(size_t *)map_put(&drops, KEY_OF(steps[i].dropped)) = i;
        TRY(database_drop(merge->database, steps[i].dropped));
    }
    for (size_t next = 0; next < count;) {
        AUTO(round_fini) Round round = {merge, .changes = CHANGE_SET_EMPTY};
        round.loader = (Loader){merge->database, FAMILY_PRESENT, memory_share(&round) / 2};
        for (; next < count && round.index_bytes <= memory_share(&round); next++)
            if (!steps[next].dropped) TRY(add_delta(&round, steps[next].delta, next, &drops));
        TRY(merge_sources(&round));
    }
    return NULL;
}
