/* Random epochs against a model that keeps a whole copy of the data for each. */
#include "common/bytes.h"
#include "common/data/keys.h"
#include "common/data/rows.h"
#include "tests/unit/compute/storage/store_rig.h"
#include "tests/unit/support/random.h"

#include <inttypes.h>

TestSuite(store_model, .timeout = 300);

/* Key number n is (n / 3 % 3, names[n % 3]) in vnodes[n / 9], so numbers are in scan order. */
enum { RELATIONS = 2, PLACES = 4, KEYS = PLACES * 9, EPOCH_STEP = 10, PINS = 3 };
enum { PART_COUNTED = 2 };
static const Vnode vnodes[PLACES] = {0, 1, 77, 255};
static const char *const names[] = {"a", "ab", "b"};

static Pb__TypeId type_ids[3];
static const Type *types[] = {&type_integer, &type_varchar, &type_bigint};
static const Schema schema = {types, COUNT_OF(types)};

/* Zero is an absent key. */
typedef struct Contents {
    RelationId id;
    int64_t keyed[KEYS], copies[KEYS], state[KEYS];
    size_t appended[PLACES];
} Contents;

typedef struct World {
    Contents relations[RELATIONS];
} World;

typedef struct Model {
    StoreRig *rig;
    Random random;
    Arena arena;
    RowLayout layout;
    VEC(World) worlds; // one for each epoch, from 0
    Epoch horizon, pins[PINS];
    RelationId next_id;
} Model;

static size_t draw(Model *model, size_t bound) {
    return random_below(&model->random, bound);
}

static void put_row_text(Buf *text, Weight weight, size_t key, int64_t value) {
    buf_printf(text, "%s%+" PRId64 " %zu %s %" PRId64, text->length ? "; " : "", weight,
               key / 3 % 3, names[key % 3], value);
}

static Chunk *make_row(size_t key, int64_t value) {
    AUTO(buf_fini) Buf text = {0};
    put_row_text(&text, 1, key, value);
    return chunk_from_text(schema, buf_cstring(&text));
}

static Str key_bytes(Model *model, size_t key, size_t columns) {
    AUTO(chunk_unref) Chunk *row = make_row(key, 0);
    AUTO(keys_fini) Keys keys = {0};
    keys_encode(&keys, row, columns_all(columns));
    return (Str){arena_cstring(&model->arena, keys.items[0]), keys.items[0].length};
}

static void write_row(Model *model, DeltaWriter *delta, TableId table, size_t key, int64_t value,
                      Weight copies, bool was_absent) {
    AUTO(chunk_unref) Chunk *row = make_row(key, value);
    AUTO(packed_rows_fini) PackedRows packed = {0};
    rows_pack(&packed, &model->layout, row);
    delta_write_row(delta, table, 0,
                    &(RowWrite){vnodes[key / 9], key_bytes(model, key, 2), packed.rows.items[0],
                                copies, was_absent && draw(model, 2)});
}

static void append_rows(Model *model, DeltaWriter *delta, Contents *contents, size_t place) {
    size_t count = 1 + draw(model, draw(model, 60) ? 2 : 700);
    AUTO(buf_fini) Buf text = {0};
    for (size_t *next = &contents->appended[place]; count--; ++*next)
        put_row_text(&text, 1, *next, *next);
    AUTO(chunk_unref) Chunk *rows = chunk_from_text(schema, buf_cstring(&text));
    delta_append_block(delta, table_id(contents->id, PART_LATE_ROWS), 0, vnodes[place], rows);
}

/* Some values are large, and some of those do not compress. */
static Blob *state_value(int64_t value) {
    Blob *blob = blob_new(value % 7 ? value % 40 : 5000);
    Random random = {value};
    for (size_t i = 0; i < blob->capacity; i++)
        blob->data[i] = (char)(value % 2 ? random_below(&random, 256) : (size_t)value);
    return blob;
}

static void write_state(Model *model, DeltaWriter *delta, TableId table, size_t key,
                        int64_t value) {
    Str name = key_bytes(model, key, 2);
    AUTO(blob_unref) Blob *blob = state_value(value);
    Str bytes = {blob->data, blob->capacity};
    if (!value) {
        delta_delete_state(delta, table, vnodes[key / 9], name);
    } else if (draw(model, 2)) {
        delta_put_state(delta, table, vnodes[key / 9], name, bytes);
    } else {
        delta_put_state_shared(delta, table, vnodes[key / 9], name, blob, bytes);
    }
}

static void change(Model *model, Contents *contents, DeltaWriter **parts) {
    size_t key = draw(model, 2) ? draw(model, KEYS) : 10; // one key has a long history
    int64_t value = draw(model, 4) ? 1 + draw(model, 1000) : 0;
    DeltaWriter *delta = parts[key / 9 % 2];
    switch (draw(model, 4)) {
    case 0:
        write_row(model, delta, table_id(contents->id, PART_ROWS), key, value, value != 0,
                  !contents->keyed[key]);
        contents->keyed[key] = value;
        break;
    case 1:
        write_row(model, delta, table_id(contents->id, PART_COUNTED), key, 0, value,
                  !contents->copies[key]);
        contents->copies[key] = value;
        break;
    case 2:
        append_rows(model, delta, contents, key / 9);
        break;
    default:
        write_state(model, delta, table_id(contents->id, PART_FIRST_STATE), key, value);
        contents->state[key] = value;
    }
}

static Epoch submit(Model *model, bool is_held) {
    vec_push(&model->worlds, vec_last(&model->worlds));
    Epoch epoch = (model->worlds.count - 1) * EPOCH_STEP;
    DeltaWriter *parts[] = {delta_writer_new(), delta_writer_new()};
    for (size_t n = draw(model, 8) ? draw(model, 40) : 0; n; n--)
        change(model, &vec_last(&model->worlds).relations[draw(model, RELATIONS)], parts);
    if (is_held) store_hold_epoch(model->rig->store, epoch);
    store_submit(model->rig->store, epoch, true, parts, COUNT_OF(parts));
    return epoch;
}

/* A relation that did not exist yet, or does not any more, is empty. */
static const Contents *contents_at(const Model *model, RelationId id, Epoch time) {
    static const Contents empty;
    const World *world = &model->worlds.items[time / EPOCH_STEP];
    for (size_t i = 0; i < RELATIONS; i++)
        if (world->relations[i].id == id) return &world->relations[i];
    return &empty;
}

static void expected_rows(const Contents *contents, const TableRead *read, size_t wanted,
                          size_t prefix_columns, Buf *text) {
    for (size_t key = 0; key < KEYS; key++) {
        if (!vnode_set_has(&read->vnodes, vnodes[key / 9])) continue;
        if (prefix_columns >= 1 && key / 3 % 3 != wanted / 3 % 3) continue;
        if (prefix_columns == 2 && key % 3 != wanted % 3) continue;
        if (read->table->part == PART_ROWS && contents->keyed[key])
            put_row_text(text, 1, key, contents->keyed[key]);
        if (read->table->part == PART_COUNTED && contents->copies[key])
            put_row_text(text, contents->copies[key], key, 0);
        if (read->table->part == PART_LATE_ROWS && key % 9 == 0)
            for (size_t i = 0; i < contents->appended[key / 9]; i++) put_row_text(text, 1, i, i);
    }
}

static void check_read(Model *model, RelationId id, uint32_t part, Epoch epoch, Epoch as_of,
                       bool is_whole) {
    static const Pb__TableSpec__Layout layouts[] = {
        [PART_ROWS] = PB__TABLE_SPEC__LAYOUT__KEYED,
        [PART_LATE_ROWS] = PB__TABLE_SPEC__LAYOUT__BLOCKS,
        [PART_COUNTED] = PB__TABLE_SPEC__LAYOUT__COUNTED,
    };
    Pb__TableSpec table = {.relation = id,
                           .part = part,
                           .layout = layouts[part],
                           .types = type_ids,
                           .n_types = schema.width,
                           .key = (uint32_t[]){0, 1},
                           .n_key = part == PART_ROWS ? 2 : 0};
    TableRead read = {&table, columns_all(schema.width), .as_of = as_of};
    for (size_t i = 0; i < PLACES; i++)
        if (is_whole || draw(model, 3)) vnode_set_add(&read.vnodes, vnodes[i]);
    size_t wanted = draw(model, KEYS);
    size_t prefix_columns = part == PART_ROWS && !is_whole ? draw(model, 3) : 0;
    if (prefix_columns) read.key_prefix = key_bytes(model, wanted, prefix_columns);

    AUTO(buf_fini) Buf expected = {0};
    AUTO(buf_fini) Buf found = {0};
    expected_rows(contents_at(model, id, as_of ? MIN(as_of, epoch) : epoch), &read, wanted,
                  prefix_columns, &expected);
    REQUIRE(rig_read(model->rig, epoch, &read, &found));
    cr_assert(str_equal(buf_str(&found), buf_str(&expected)),
              "seed %" PRIu64 ", part %u at %" PRId64 " as of %" PRId64 ":\n%.600s\nnot\n%.600s",
              model->random.seed, part, epoch, as_of, buf_cstring(&found), buf_cstring(&expected));
}

static void check_snapshot(Model *model, Epoch epoch) {
    RelationId id = vec_last(&model->worlds).relations[draw(model, RELATIONS)].id;
    Epoch as_of = model->horizon + draw(model, model->rig->epoch + EPOCH_STEP - model->horizon);
    check_read(model, id, draw(model, 3), epoch, draw(model, 3) ? as_of : 0, false);
}

static void check_row(Model *model) {
    const Contents *contents = &vec_last(&model->worlds).relations[draw(model, RELATIONS)];
    size_t key = draw(model, KEYS);
    AUTO(buf_fini) Buf scratch = {0};
    StoredRow row;
    REQUIRE(store_get_row(model->rig->store, table_id(contents->id, PART_COUNTED), vnodes[key / 9],
                          key_bytes(model, key, 2), &scratch, &row));
    cr_assert_eq(row.copies, contents->copies[key]);
    if (!row.copies) return;
    cr_assert_eq(row.row.length, row_bytes(&model->layout, row.row.data));
    for (Epoch epoch = row.written; epoch <= model->rig->epoch; epoch += EPOCH_STEP)
        cr_assert_eq(contents_at(model, contents->id, epoch)->copies[key], row.copies);
}

static Error *list_state(void *list, Vnode vnode, Str key, Str value) {
    BUF_PUT(Vnode, list, vnode);
    buf_put_sized(list, key);
    buf_put_sized(list, value);
    return NULL;
}

static void check_state(Model *model, RelationId id) {
    const Contents *contents = contents_at(model, id, model->rig->epoch);
    AUTO(buf_fini) Buf expected = {0};
    AUTO(buf_fini) Buf found = {0};
    for (size_t key = 0; key < KEYS; key++) {
        if (!contents->state[key]) continue;
        AUTO(blob_unref) Blob *blob = state_value(contents->state[key]);
        REQUIRE(list_state(&expected, vnodes[key / 9], key_bytes(model, key, 2),
                           (Str){blob->data, blob->capacity}));
    }
    REQUIRE(store_visit_state(model->rig->store, table_id(id, PART_FIRST_STATE),
                              &model->rig->vnodes, list_state, &found));
    cr_assert(str_equal(buf_str(&found), buf_str(&expected)), "seed %" PRIu64 ", relation %u",
              model->random.seed, id);
}

/* Each call of the object store fails at most once, so the second attempt must succeed. */
static void recover(Model *model, bool is_crash) {
    StoreRig *rig = model->rig;
    model->worlds.count = rig->epoch / EPOCH_STEP + 1;
    memset(model->pins, 0, sizeof model->pins);
    Error *error = is_crash ? rig_restart(rig) : rig_recover(rig);
    if (error) {
        cr_assert_gt(rig->failing_call, 0, "%s", error->message);
        expect_error(error, SQLSTATE_IO_ERROR);
        REQUIRE(rig_recover(rig));
    }
    for (RelationId id = RELATION_FIRST_USER; id < model->next_id; id++) {
        check_state(model, id);
        for (uint32_t part = 0; part < 3; part++) check_read(model, id, part, rig->epoch, 0, true);
        // A dropped relation has lost its history too.
        if (!contents_at(model, id, rig->epoch)->id)
            for (Epoch as_of = 1; as_of < rig->epoch; as_of += rig->epoch / 3 + 1) {
                Pb__TableSpec table = {.relation = id, .types = type_ids, .n_types = schema.width};
                AUTO(buf_fini) Buf found = {0};
                REQUIRE(rig_read(rig, rig->epoch,
                                 &(TableRead){&table, {0}, rig->vnodes, .as_of = as_of}, &found));
                cr_assert_eq(found.length, 0);
            }
    }
}

/* Ends a relation as of the last epoch, and gives its place to a new one. */
static RelationId replace_relation(Model *model) {
    size_t slot = draw(model, RELATIONS);
    Contents *contents = &vec_last(&model->worlds).relations[slot];
    RelationId dropped = contents->id;
    *contents = (Contents){model->next_id++};
    return dropped;
}

static void list_relations(Model *model) {
    const World *world = &model->worlds.items[model->rig->epoch / EPOCH_STEP];
    model->rig->relations.count = 0;
    for (size_t i = 0; i < RELATIONS; i++) vec_push(&model->rig->relations, world->relations[i].id);
}

static void commit_some(Model *model) {
    StoreRig *rig = model->rig;
    if (!draw(model, 3)) model->pins[draw(model, PINS)] = rig->epoch;
    Epoch held = draw(model, 4) ? 0 : submit(model, true);
    Pb__EpochCommitted committed = {
        .epoch = submit(model, false), .pinned_epochs = model->pins, .n_pinned_epochs = PINS};
    RelationId dropped = draw(model, 50) ? 0 : replace_relation(model);
    committed.dropped_relations = &dropped;
    committed.n_dropped_relations = dropped != 0;
    if (!draw(model, 10)) model->horizon += draw(model, (rig->epoch - model->horizon) / 2 + 1);
    committed.history_horizon = model->horizon;

    Error *error = rig_commit(rig, &committed);
    list_relations(model);
    if (error) {
        cr_assert_gt(rig->failing_call, 0, "%s", error->message);
        expect_error(error, SQLSTATE_IO_ERROR);
        recover(model, false);
        return;
    }
    check_snapshot(model, rig->epoch);
    check_row(model);
    Epoch pin = model->pins[draw(model, PINS)];
    if (pin) check_snapshot(model, pin);
    if (held) {
        check_snapshot(model, held);
        store_release_epoch(rig->store, held);
    }
}

static void model_init(Model *model, uint64_t seed, size_t base_floor_bytes) {
    for (size_t i = 0; i < schema.width; i++) type_ids[i] = types[i]->id;
    *model = (Model){rig_new(16 << 20, base_floor_bytes), {seed}, .next_id = RELATION_FIRST_USER};
    model->layout = row_layout(&model->arena, schema);
    vec_push(&model->worlds, (World){0});
    for (size_t i = 0; i < RELATIONS; i++)
        model->worlds.items[0].relations[i].id = model->next_id++;
    list_relations(model);
    recover(model, false);
}

static void model_fini(Model *model) {
    rig_free(model->rig);
    vec_fini(&model->worlds);
    arena_fini(&model->arena);
}

Test(store_model, reads_and_recoveries_agree_with_the_model) {
    for (uint64_t seed = 1; seed <= 3; seed++) {
        Model model;
        model_init(&model, seed, 64 << 10);
        for (size_t step = 0; step < 250 || model.rig->bases < 3; step++) {
            commit_some(&model);
            if (!draw(&model, 3)) rig_commit_bases(model.rig);
            if (draw(&model, 40)) continue;
            // Meta may have dropped a relation without the node's hearing of it.
            if (!draw(&model, 4)) replace_relation(&model);
            list_relations(&model);
            if (draw(&model, 2)) submit(&model, false); // is abandoned
            recover(&model, draw(&model, 2));
        }
        recover(&model, true);
        model_fini(&model);
    }
}

Test(store_model, any_one_call_of_the_object_store_may_fail) {
    bool has_failed = true;
    size_t call = 1;
    for (; has_failed; call++) {
        Model model;
        model_init(&model, 4, 1);
        model.rig->failing_call = call;
        commit_some(&model);
        bool has_base = rig_await_base(model.rig);
        commit_some(&model);
        recover(&model, false);
        commit_some(&model);
        recover(&model, true);
        has_failed = model.rig->calls >= call;
        cr_assert(has_base || has_failed);
        model_fini(&model);
    }
    cr_expect_gt(call, 10);
}
