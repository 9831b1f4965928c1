#include "common/bytes.h"
#include "common/data/rows.h"
#include "common/files.h"
#include "common/map.h"
#include "compute/storage/delta_object.h"
#include "compute/storage/range_scan.h"
#include "compute/storage/snapshot.h"
#include "tests/unit/compute/storage/store_rig.h"
#include "tests/unit/support/random.h"

#include <signal.h>
#include <sys/resource.h>

TestSuite(store, .timeout = 300);

#define ROWS table_id(RELATION_FIRST_USER, PART_ROWS)
#define STATE table_id(RELATION_FIRST_USER, PART_FIRST_STATE)
#define RIG(memory_bytes, base_floor_bytes)                                                        \
    AUTO(rig_free) StoreRig *rig = rig_new(memory_bytes, base_floor_bytes);                        \
    REQUIRE(rig_recover(rig))

enum { MEMORY = 128 << 20, NO_BASES = 1 << 30, EAGER_BASES = 1, PADDING_BYTES = 200 };

/* A bigint, and bytes that do not compress. */
static void make_value(uint64_t key, int64_t number, Buf *out) {
    out->length = 0;
    BUF_PUT(uint8_t, out, 0);
    BUF_PUT(int64_t, out, number);
    BUF_PUT(uint32_t, out, 1 + sizeof(int64_t) + sizeof(uint32_t) + PADDING_BYTES);
    Random random = {key << 20 ^ number};
    for (size_t i = 0; i < PADDING_BYTES / 8; i++)
        BUF_PUT(uint64_t, out, random_below(&random, UINT64_MAX));
}

/* Sets `count` keys from `first` on to a number, as rows or as state. */
static DeltaWriter *fill(TableId table, size_t first, size_t count, int64_t number) {
    DeltaWriter *delta = delta_writer_new();
    AUTO(buf_fini) Buf value = {0};
    for (uint64_t key = first; key < first + count; key++) {
        make_value(key, number, &value);
        if (table == STATE) {
            delta_put_state(delta, table, key % 3, KEY_OF(key), buf_str(&value));
        } else {
            delta_write_row(delta, table, 0, &(RowWrite){key % 3, KEY_OF(key), buf_str(&value), 1});
        }
    }
    return delta;
}

typedef struct Totals {
    size_t rows, chunks;
    int64_t sum;
} Totals;

static Error *scan(StoreRig *rig, Pb__TableSpec__Layout layout, Epoch as_of, Totals *out) {
    Pb__TableSpec table = {.relation = RELATION_FIRST_USER,
                           .layout = layout,
                           .types = (Pb__TypeId[]){type_bigint.id, type_bytea.id},
                           .n_types = 2};
    TableRead read = {&table, columns_all(1), rig->vnodes, .as_of = as_of};
    memset(&read.vnodes, 0xff, sizeof read.vnodes);
    AUTO(store_snapshot_unref) Snapshot *snapshot = NULL;
    TRY(store_snapshot(rig->store, rig->epoch, &snapshot));
    AUTO(table_cursor_free) TableCursor *cursor = NULL;
    TRY(table_cursor_open(snapshot, &read, &cursor));
    for (*out = (Totals){0};; out->chunks++) {
        AUTO(chunk_unref) Chunk *chunk = NULL;
        TRY(table_cursor_next(cursor, &chunk));
        if (!chunk) return NULL;
        out->rows += chunk->rows;
        for (size_t i = 0; i < chunk->rows; i++)
            out->sum += COLUMN_VALUES(int64_t, chunk->columns[0])[i];
    }
}

static void expect_rows(StoreRig *rig, Epoch as_of, size_t rows, int64_t sum) {
    Totals totals;
    REQUIRE(scan(rig, PB__TABLE_SPEC__LAYOUT__KEYED, as_of, &totals));
    cr_expect_eq(totals.rows, rows, "%zu rows", totals.rows);
    cr_expect_eq(totals.sum, sum);
}

static Error *add_state(void *owner, UNUSED Vnode vnode, UNUSED Str key, Str value) {
    Totals *totals = owner;
    totals->rows++;
    totals->sum += LOAD(int64_t, value.data + 1);
    return NULL;
}

static void expect_state(StoreRig *rig, size_t rows, int64_t sum) {
    Totals totals = {0};
    REQUIRE(store_visit_state(rig->store, STATE, &rig->vnodes, add_state, &totals));
    cr_expect_eq(totals.rows, rows);
    cr_expect_eq(totals.sum, sum);
}

static Error *commit_idle(StoreRig *rig, Pb__EpochCommitted committed) {
    committed.epoch = rig->epoch + 1;
    store_submit(rig->store, committed.epoch, true, NULL, 0);
    return rig_commit(rig, &committed);
}

Test(store, an_idle_epoch_writes_nothing_and_one_row_little) {
    RIG(MEMORY, 0);
    REQUIRE(rig_write(rig, delta_writer_new()));
    cr_expect_eq(rig->calls, 0);
    REQUIRE(rig_write(rig, fill(ROWS, 0, 1, 5)));
    cr_expect_eq(rig->calls, 1);
    cr_expect_lt(rig_object_bytes(rig, OBJECT_PREFIX_DELTA), PADDING_BYTES + 80);
}

Test(store, only_the_latest_pinned_and_held_snapshots_are_kept) {
    RIG(MEMORY, 0);
    store_hold_epoch(rig->store, 2);
    for (int i = 0; i < 4; i++)
        REQUIRE(commit_idle(
            rig, (Pb__EpochCommitted){.pinned_epochs = &(Epoch){1}, .n_pinned_epochs = 1}));
    Snapshot *snapshot;
    for (Epoch epoch = 1; epoch <= 5; epoch++) {
        Error *error = store_snapshot(rig->store, epoch, &snapshot);
        cr_expect_eq(error_is(error, SQLSTATE_SNAPSHOT_TOO_OLD), epoch == 3);
        cr_expect_eq(snapshot == NULL, epoch == 3 || epoch == 5);
        error_free(error);
        if (snapshot) store_snapshot_unref(snapshot);
    }
    store_release_epoch(rig->store, 2);
    REQUIRE(commit_idle(rig, (Pb__EpochCommitted){0}));
    expect_error(store_snapshot(rig->store, 1, &snapshot), SQLSTATE_SNAPSHOT_TOO_OLD);
    expect_error(store_snapshot(rig->store, 2, &snapshot), SQLSTATE_SNAPSHOT_TOO_OLD);
}

Test(store, large_epochs_are_ingested_in_order_with_small_ones) {
    RIG(MEMORY, NO_BASES);
    REQUIRE(rig_write(rig, fill(ROWS, 0, 10, 1)));
    REQUIRE(rig_write(rig, fill(ROWS, 0, 20000, 2)));
    REQUIRE(rig_write(rig, fill(ROWS, 5000, 20000, 3)));
    REQUIRE(rig_write(rig, fill(ROWS, 0, 10, 4)));
    for (int round = 0; round < 2; round++) {
        expect_rows(rig, 1, 10, 10);
        expect_rows(rig, 2, 20000, 40000);
        expect_rows(rig, 3, 25000, 70000);
        expect_rows(rig, 0, 25000, 70020);
        if (!round) REQUIRE(rig_restart(rig));
    }
}

Test(store, state_larger_than_memory_is_merged_in_order) {
    RIG(1 << 20, NO_BASES);
    for (int epoch = 1; epoch <= 3; epoch++) REQUIRE(rig_write(rig, fill(STATE, 0, 9000, epoch)));
    for (int epoch = 0; epoch < 150; epoch++) REQUIRE(rig_write(rig, fill(STATE, 0, 3, epoch)));
    REQUIRE(rig_recover(rig));
    expect_state(rig, 9000, 8997 * 3 + 3 * 149);
}

Test(store, replay_skips_the_vnodes_of_others) {
    RIG(MEMORY, NO_BASES);
    REQUIRE(rig_write(rig, fill(ROWS, 0, 30, 1)));
    rig->vnodes = (VnodeSet){{1}};
    REQUIRE(rig_recover(rig));
    expect_rows(rig, 0, 10, 10);
}

Test(store, a_commit_that_was_never_heard_of_is_replayed) {
    RIG(MEMORY, NO_BASES);
    REQUIRE(rig_write(rig, fill(ROWS, 0, 3, 1)));
    Pb__DeltaRange missed = *queue_first(&rig->deltas);
    missed.first_sequence++;
    store_submit(rig->store, 2, true, (DeltaWriter *[]){fill(ROWS, 0, 4, 2)}, 1);
    store_submit(rig->store, 3, true, (DeltaWriter *[]){fill(ROWS, 0, 5, 3)}, 1);
    pthread_mutex_lock(&rig->lock);
    while (queue_length(&rig->stored) < 2) pthread_cond_wait(&rig->changed, &rig->lock);
    pthread_mutex_unlock(&rig->lock);
    vec_push(&rig->deltas, &missed);
    rig->epoch = 2;
    size_t calls = rig->calls;
    REQUIRE(rig_recover(rig));
    cr_expect_eq(rig->calls, calls + 1, "what had been applied is kept");
    expect_rows(rig, 0, 4, 8);
    expect_rows(rig, 1, 3, 3);
}

Test(store, single_rows_are_merged_into_few_blocks) {
    enum { COUNT = 1500 };
    RIG(MEMORY, NO_BASES);
    AUTO(chunk_unref) Chunk *row = chunk_from_text(SCHEMA(&type_bigint, &type_bytea), "+1 2 NULL");
    for (Epoch epoch = 1; epoch <= COUNT; epoch++) {
        DeltaWriter *delta = delta_writer_new();
        delta_append_block(delta, ROWS, 0, 9, row);
        store_submit(rig->store, epoch, false, &delta, 1);
    }
    REQUIRE(rig_commit(rig, &(Pb__EpochCommitted){.epoch = COUNT}));
    Totals totals;
    REQUIRE(scan(rig, PB__TABLE_SPEC__LAYOUT__BLOCKS, 0, &totals));
    cr_expect(totals.rows == COUNT && totals.sum == 2 * COUNT && totals.chunks == 1);
    REQUIRE(scan(rig, PB__TABLE_SPEC__LAYOUT__BLOCKS, 700, &totals));
    cr_expect_eq(totals.rows, 700);

    AUTO(store_snapshot_unref) Snapshot *snapshot = NULL;
    REQUIRE(store_snapshot(rig->store, COUNT, &snapshot));
    AUTO(range_scan_fini) RangeScan keys;
    range_scan_init(&keys, snapshot->database, FAMILY_PRESENT, NULL,
                    (KeyRange){ROWS, &rig->vnodes});
    size_t blocks = 0;
    for (; keys.is_valid; range_scan_next(&keys)) blocks++;
    cr_expect_lt(blocks, 40);
}

Test(store, a_file_is_uploaded_once_even_across_restarts) {
    RIG(MEMORY, EAGER_BASES);
    REQUIRE(rig_write(rig, fill(ROWS, 0, 100, 1)));
    cr_assert(rig_await_base(rig));
    cr_expect_eq(rig->file_puts, 1);
    REQUIRE(rig_restart(rig));
    REQUIRE(rig_write(rig, fill(STATE, 0, 100, 2)));
    cr_assert(rig_await_base(rig));
    cr_expect_eq(rig->file_puts, 2);
    cr_expect_eq(rig_object_bytes(rig, OBJECT_PREFIX_DELTA), 0);
    REQUIRE(rig_restart(rig));
    expect_rows(rig, 0, 100, 100);
    expect_state(rig, 100, 200);
}

Test(store, a_failed_base_is_tried_again_and_fails_nothing) {
    RIG(MEMORY, EAGER_BASES);
    rig->failing_call = 3;
    REQUIRE(rig_write(rig, fill(STATE, 0, 10, 1)));
    cr_assert_not(rig_await_base(rig));
    rig->failing_call = 0;
    cr_assert(rig_await_base(rig));
    cr_expect_null(rig->failure);
    REQUIRE(rig_restart(rig));
    expect_state(rig, 10, 10);
}

Test(store, space_comes_back_from_expired_history_and_dropped_relations) {
    enum { COUNT = 8000, TABLE_BYTES = COUNT * PADDING_BYTES };
    RIG(MEMORY, EAGER_BASES);
    for (int number = 1; number <= 2; number++) {
        REQUIRE(rig_write(rig, fill(ROWS, 0, COUNT, number)));
        cr_assert(rig_await_base(rig));
    }
    uint64_t before = rig_object_bytes(rig, OBJECT_PREFIX_BASE);
    REQUIRE(commit_idle(rig, (Pb__EpochCommitted){.history_horizon = 2}));
    cr_assert(rig_await_base(rig));
    cr_expect_lt(rig_object_bytes(rig, OBJECT_PREFIX_BASE), before - TABLE_BYTES);
    expect_rows(rig, 2, COUNT, 2 * COUNT);

    REQUIRE(rig_write(rig, fill(STATE, 0, 2 * COUNT, 1)));
    cr_assert(rig_await_base(rig));
    REQUIRE(commit_idle(rig, (Pb__EpochCommitted){.dropped_relations = rig->relations.items,
                                                  .n_dropped_relations = 1}));
    cr_assert(rig_await_base(rig));
    cr_expect_lt(rig_object_bytes(rig, OBJECT_PREFIX_BASE), 20000);
}

Test(store, a_disk_that_refuses_writes_loses_nothing) {
    RIG(MEMORY, NO_BASES);
    cr_assert_neq(signal(SIGXFSZ, SIG_IGN), SIG_ERR);
    struct rlimit limit;
    cr_assert_eq(getrlimit(RLIMIT_FSIZE, &limit), 0);
    // Deltas fit, and flushed memtables do not.
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){400 << 10, limit.rlim_max}), 0);
    Error *error = NULL;
    while (!error) error = rig_write(rig, fill(ROWS, rig->epoch * 1000, 1000, 1));
    cr_expect_not_null(strstr(error->message, "local storage"), "%s", error->message);
    error_free(error);
    error_free(rig_recover(rig));
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
    REQUIRE(rig_recover(rig));
    REQUIRE(rig_write(rig, fill(ROWS, rig->epoch * 1000, 1000, 1)));
    expect_rows(rig, 0, rig->epoch * 1000, rig->epoch * 1000);
}

/* Flips a bit of an object, or flips it back. */
static void flip(StoreRig *rig, const char *object, size_t at) {
    AUTO(mem_free) char *path = mem_printf("%s/objects/%s", rig->folder, object);
    AUTO(buf_fini) Buf bytes = {0};
    REQUIRE(file_read(path, &bytes));
    cr_assert_lt(at, bytes.length);
    bytes.data[at] ^= 2;
    REQUIRE(file_write(path, (Str[]){buf_str(&bytes)}, 1));
}

static void expect_refusal(Error *error, const char *object, size_t at) {
    cr_assert_not_null(error, "byte %zu", at);
    cr_expect_not_null(strstr(error->message, object), "%s", error->message);
    bool is_version = at == 4 || at == 5;
    expect_error(error, is_version ? SQLSTATE_FEATURE_NOT_SUPPORTED : SQLSTATE_DATA_CORRUPTED);
}

static Error *read_whole_delta(StoreRig *rig, DeltaId id) {
    AUTO(delta_reader_fini) DeltaReader reader;
    TRY(delta_reader_open(&reader, rig->objects, id));
    AUTO(buf_fini) Buf records = {0};
    VEC_EACH (entry, &reader.index) TRY(delta_reader_block(&reader, entry, 0, &records));
    return NULL;
}

Test(store, any_flipped_byte_of_a_delta_is_refused_by_name) {
    RIG(MEMORY, NO_BASES);
    DeltaWriter *delta = fill(ROWS, 0, 1, 1);
    static const char zeros[5000];
    delta_put_state(delta, STATE, 0, STR("k"), (Str){zeros, sizeof zeros});
    REQUIRE(rig_write(rig, delta));
    DeltaId id = {rig->generation, rig->config.node, 0};
    ObjectName name = delta_object_name(id.generation, id.node, id.sequence);
    size_t bytes = rig_object_bytes(rig, OBJECT_PREFIX_DELTA);
    cr_assert_lt(bytes, 500, "zeros are compressed");
    for (size_t at = 0; at < bytes; at++) {
        flip(rig, name.text, at);
        expect_refusal(read_whole_delta(rig, id), name.text, at);
        if (at % 100 == 4 || at == bytes - 1) expect_refusal(rig_restart(rig), name.text, at);
        flip(rig, name.text, at);
    }
    REQUIRE(rig_recover(rig));
    expect_rows(rig, 0, 1, 1);
}

Test(store, damage_to_a_base_is_refused) {
    RIG(MEMORY, EAGER_BASES);
    REQUIRE(rig_write(rig, fill(ROWS, 0, 100, 1)));
    cr_assert(rig_await_base(rig));
    for (size_t at = 0; at < 200; at += 4) {
        flip(rig, rig->base->manifest, at);
        expect_refusal(rig_restart(rig), rig->base->manifest, at);
        flip(rig, rig->base->manifest, at);
    }
    flip(rig, rig->base->objects[0], 10000);
    REQUIRE(rig_restart(rig));
    Totals totals;
    expect_error(scan(rig, PB__TABLE_SPEC__LAYOUT__KEYED, 0, &totals), SQLSTATE_DATA_CORRUPTED);
}
