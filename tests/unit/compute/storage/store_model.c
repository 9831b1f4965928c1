#include "tests/unit/compute/storage/store_model.h"

#include "common/bytes.h"
#include "common/data/keys.h"

#include <inttypes.h>

enum { PART_COUNTED = 2 };
const Vnode place_vnodes[PLACES] = {0, 1, 77, 255};
static const char *const names[] = {"a", "ab", "b"};

static Pb__TypeId type_ids[3];
static const Type *types[] = {&type_integer, &type_varchar, &type_bigint};
static const Schema schema = {types, COUNT_OF(types)};

size_t draw(Model *model, size_t bound) {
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
                    &(RowWrite){place_vnodes[key / 9], key_bytes(model, key, 2),
                                packed.rows.items[0], copies, was_absent && draw(model, 2)});
}

static void append_rows(Model *model, DeltaWriter *delta, Contents *contents, size_t place) {
    size_t count = 1 + draw(model, draw(model, 60) ? 2 : 700);
    AUTO(buf_fini) Buf text = {0};
    for (size_t *next = &contents->appended[place]; count--; ++*next)
        put_row_text(&text, 1, *next, *next);
    AUTO(chunk_unref) Chunk *rows = chunk_from_text(schema, buf_cstring(&text));
    delta_append_block(delta, table_id(contents->id, PART_LATE_ROWS), 0, place_vnodes[place], rows);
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
        delta_delete_state(delta, table, place_vnodes[key / 9], name);
    } else if (draw(model, 2)) {
        delta_put_state(delta, table, place_vnodes[key / 9], name, bytes);
    } else {
        delta_put_state_shared(delta, table, place_vnodes[key / 9], name, blob, bytes);
    }
}

static void change(Model *model, Contents *contents, DeltaWriter *const *writers) {
    size_t key = draw(model, 2) ? draw(model, KEYS) : 10; // one key has a long history
    int64_t value = draw(model, 4) ? 1 + draw(model, 1000) : 0;
    DeltaWriter *delta = writers[key / 9];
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

Epoch model_add_epoch(Model *model, DeltaWriter *const writers[PLACES]) {
    vec_push(&model->worlds, vec_last(&model->worlds));
    for (size_t n = draw(model, 8) ? draw(model, 40) : 0; n; n--)
        change(model, &vec_last(&model->worlds).relations[draw(model, RELATIONS)], writers);
    return (model->worlds.count - 1) * EPOCH_STEP;
}

/* A relation that did not exist yet, or does not any more, is empty. */
static const Contents *contents_at(const Model *model, RelationId id, Epoch time) {
    static const Contents empty;
    const World *world = &model->worlds.items[time / EPOCH_STEP];
    for (size_t i = 0; i < RELATIONS; i++)
        if (world->relations[i].id == id) return &world->relations[i];
    return &empty;
}

static bool is_owned(const Model *model, size_t key) {
    return vnode_set_has(&model->rig->vnodes, place_vnodes[key / 9]);
}

static void expected_rows(const Model *model, const Contents *contents, const TableRead *read,
                          size_t wanted, size_t prefix_columns, Buf *text) {
    for (size_t key = 0; key < KEYS; key++) {
        if (!is_owned(model, key) || !vnode_set_has(&read->vnodes, place_vnodes[key / 9])) continue;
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
        if (is_whole || draw(model, 3)) vnode_set_add(&read.vnodes, place_vnodes[i]);
    size_t wanted = draw(model, KEYS);
    size_t prefix_columns = part == PART_ROWS && !is_whole ? draw(model, 3) : 0;
    if (prefix_columns) read.key_prefix = key_bytes(model, wanted, prefix_columns);

    AUTO(buf_fini) Buf expected = {0};
    AUTO(buf_fini) Buf found = {0};
    expected_rows(model, contents_at(model, id, as_of ? MIN(as_of, epoch) : epoch), &read, wanted,
                  prefix_columns, &expected);
    REQUIRE(rig_read(model->rig, epoch, &read, &found));
    cr_assert(str_equal(buf_str(&found), buf_str(&expected)),
              "seed %" PRIu64 ", part %u at %" PRId64 " as of %" PRId64 ":\n%.600s\nnot\n%.600s",
              model->random.seed, part, epoch, as_of, buf_cstring(&found), buf_cstring(&expected));
}

void check_snapshot(Model *model, Epoch epoch) {
    RelationId id = vec_last(&model->worlds).relations[draw(model, RELATIONS)].id;
    Epoch as_of = model->horizon + draw(model, model->rig->epoch + EPOCH_STEP - model->horizon);
    check_read(model, id, draw(model, 3), epoch, draw(model, 3) ? as_of : 0, false);
}

void check_row(Model *model) {
    const Contents *contents = &vec_last(&model->worlds).relations[draw(model, RELATIONS)];
    size_t key = draw(model, KEYS);
    AUTO(buf_fini) Buf scratch = {0};
    StoredRow row;
    REQUIRE(store_get_row(model->rig->store, table_id(contents->id, PART_COUNTED),
                          place_vnodes[key / 9], key_bytes(model, key, 2), &scratch, &row));
    cr_assert_eq(row.copies, is_owned(model, key) ? contents->copies[key] : 0);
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
        if (!contents->state[key] || !is_owned(model, key)) continue;
        AUTO(blob_unref) Blob *blob = state_value(contents->state[key]);
        REQUIRE(list_state(&expected, place_vnodes[key / 9], key_bytes(model, key, 2),
                           (Str){blob->data, blob->capacity}));
    }
    VnodeSet all;
    memset(&all, 0xff, sizeof all);
    REQUIRE(store_visit_state(model->rig->store, table_id(id, PART_FIRST_STATE), &all, list_state,
                              &found));
    cr_assert(str_equal(buf_str(&found), buf_str(&expected)), "seed %" PRIu64 ", relation %u",
              model->random.seed, id);
}

void check_recovered(Model *model) {
    StoreRig *rig = model->rig;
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

RelationId replace_relation(Model *model) {
    size_t slot = draw(model, RELATIONS);
    Contents *contents = &vec_last(&model->worlds).relations[slot];
    RelationId dropped = contents->id;
    *contents = (Contents){model->next_id++};
    return dropped;
}

void list_relations(Model *model) {
    const World *world = &model->worlds.items[model->rig->epoch / EPOCH_STEP];
    model->rig->relations.count = 0;
    for (size_t i = 0; i < RELATIONS; i++) vec_push(&model->rig->relations, world->relations[i].id);
}

void model_init(Model *model, uint64_t seed) {
    for (size_t i = 0; i < schema.width; i++) type_ids[i] = types[i]->id;
    *model = (Model){.random = {seed}, .next_id = RELATION_FIRST_USER};
    model->layout = row_layout(&model->arena, schema);
    vec_push(&model->worlds, (World){0});
    for (size_t i = 0; i < RELATIONS; i++)
        model->worlds.items[0].relations[i].id = model->next_id++;
}

void model_fini(Model *model) {
    vec_fini(&model->worlds);
    arena_fini(&model->arena);
}
