#include "meta/records.h"

#include "common/limits.h"

#include <inttypes.h>

enum { RECORDS_FORMAT = 1 };

#define KEY_STATE "state"
#define KEY_RELATION "relation/"
#define KEY_PARAMETER "parameter/"
#define KEY_WATERMARK "watermark/"
#define KEY_BASE "base/"

typedef struct Record {
    Arena arena;
    ProtobufCMessage *message;
} Record;

static const ProtobufCMessageDescriptor *descriptor_of(Str key) {
    static const struct {
        const char *prefix;
        const ProtobufCMessageDescriptor *descriptor;
    } kinds[] = {
        {KEY_STATE, &pb__meta_state__descriptor},
        {KEY_WATERMARK, &pb__shared_watermark__descriptor},
        {KEY_RELATION, &pb__relation__descriptor},
        {KEY_PARAMETER, &pb__parameter__descriptor},
        {KEY_BASE, &pb__base__descriptor},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        Str prefix = str_of(kinds[i].prefix);
        if (str_equal((Str){key.data, MIN(key.length, prefix.length)}, prefix))
            return kinds[i].descriptor;
    }
    return NULL;
}

/* Where the relation is, or would be. */
static size_t relation_position(const Records *records, RelationId id) {
    size_t low = 0;
    for (size_t high = records->relations.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (records->relations.items[middle]->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const Pb__Relation *records_relation(const Records *records, RelationId id) {
    size_t at = relation_position(records, id);
    bool found = at < records->relations.count && records->relations.items[at]->id == id;
    return found ? records->relations.items[at] : NULL;
}

static void index_relation(Records *records, Pb__Relation *relation, bool is_present) {
    size_t at = relation_position(records, relation->id);
    if (!is_present) {
        vec_remove(&records->relations, at);
        return;
    }
    vec_push(&records->relations, relation);
    Pb__Relation **items = records->relations.items;
    memmove(items + at + 1, items + at, (records->relations.count - 1 - at) * sizeof *items);
    items[at] = relation;
}

static void index_parameter(Records *records, const Pb__Parameter *parameter, bool is_present) {
    for (ParamId id = 0; id < PARAM_COUNT; id++)
        if (strcmp(params[id].name, parameter->name) == 0)
            records->parameters[id] = is_present ? parameter->value : params[id].initial;
}

static void index_message(Records *records, ProtobufCMessage *message, bool is_present) {
    if (message->descriptor == &pb__meta_state__descriptor)
        records->state = (Pb__MetaState *)message;
    else if (message->descriptor == &pb__relation__descriptor)
        index_relation(records, (Pb__Relation *)message, is_present);
    else if (message->descriptor == &pb__parameter__descriptor)
        index_parameter(records, (Pb__Parameter *)message, is_present);
}

Error *records_apply(Records *records, const MetaChange *change) {
    Record *record = map_put(&records->by_key, change->key);
    if (record->message) index_message(records, record->message, false);
    arena_fini(&record->arena);
    if (change->deletes) {
        map_remove(&records->by_key, record);
        return NULL;
    }
    const ProtobufCMessageDescriptor *descriptor = descriptor_of(change->key);
    record->message = descriptor ? pb_unpack(&record->arena, descriptor, change->value) : NULL;
    if (!record->message)
        return error_new(SQLSTATE_DATA_CORRUPTED,
                         "the meta record \"%.*s\" is damaged, or from a later release",
                         STR_ARG(change->key));
    index_message(records, record->message, true);
    if (records->state->format == RECORDS_FORMAT) return NULL;
    return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                     "the meta store has format %u, and this release reads format %d",
                     records->state->format, RECORDS_FORMAT);
}

void records_init(Records *records) {
    *records = (Records){.by_key = MAP_OF(Record)};
    for (ParamId id = 0; id < PARAM_COUNT; id++) records->parameters[id] = params[id].initial;

    Record *record = map_put(&records->by_key, STR(KEY_STATE));
    Pb__Shard *shard = PB_NEW(&record->arena, shard);
    shard->vnodes = (ProtobufCBinaryData){VNODE_COUNT, arena_alloc(&record->arena, VNODE_COUNT)};
    for (size_t i = 0; i < VNODE_COUNT; i++) shard->vnodes.data[i] = i;
    Pb__MetaState *state = PB_NEW(&record->arena, meta_state);
    state->format = RECORDS_FORMAT;
    state->next_relation = RELATION_FIRST_USER;
    state->catalog_version = 1;
    state->n_shards = 1;
    state->shards = arena_copy(&record->arena, &shard, sizeof shard);
    record->message = &state->base;
    records->state = state;
}

void records_fini(Records *records) {
    MAP_EACH (Record, record, &records->by_key) arena_fini(&record->arena);
    map_fini(&records->by_key);
    vec_fini(&records->relations);
}

Pb__Catalog *records_catalog(const Records *records, Arena *arena) {
    Pb__Catalog *catalog = PB_NEW(arena, catalog);
    catalog->version = records->state->catalog_version;
    catalog->relations = ARENA_ARRAY(arena, Pb__Relation *, records->relations.count);
    VEC_EACH (relation, &records->relations) {
        Pb__Relation *copy = arena_copy(arena, *relation, sizeof *copy);
        copy->job = NULL;
        catalog->relations[catalog->n_relations++] = copy;
    }
    catalog->parameters = ARENA_ARRAY(arena, Pb__Parameter *, PARAM_COUNT);
    for (ParamId id = 0; id < PARAM_COUNT; id++) {
        Pb__Parameter *parameter = PB_NEW(arena, parameter);
        parameter->name = (char *)params[id].name;
        parameter->value = records->parameters[id];
        catalog->parameters[catalog->n_parameters++] = parameter;
    }
    return catalog;
}

Pb__Version *records_version(const Records *records, Epoch epoch, Arena *arena) {
    Pb__Version *version = PB_NEW(arena, version);
    version->epoch = epoch;
    version->n_shards = records->state->n_shards;
    version->shards = ARENA_ARRAY(arena, Pb__Shard *, version->n_shards);
    for (size_t i = 0; i < version->n_shards; i++) {
        Pb__Shard *shard = arena_copy(arena, records->state->shards[i], sizeof *shard);
        version->shards[i] = shard;
        if (!shard->checkpoint) continue;
        const char *key = arena_printf(arena, KEY_BASE "%s", shard->checkpoint->manifest);
        const Record *base = map_get(&records->by_key, str_of(key));
        CHECK(base); // it was stored in the same transaction as the shard
        shard->checkpoint = (Pb__Base *)base->message;
    }
    version->watermarks = ARENA_ARRAY(arena, Pb__SharedWatermark *, records->by_key.count);
    MAP_EACH (Record, record, &records->by_key) {
        if (record->message->descriptor == &pb__shared_watermark__descriptor)
            version->watermarks[version->n_watermarks++] = (Pb__SharedWatermark *)record->message;
    }
    return version;
}

/* --- Changes --- */

void changes_fini(MetaChanges *changes) {
    arena_fini(&changes->arena);
    map_fini(&changes->positions);
    *changes = (MetaChanges){0};
}

/* Deletes the key if there is no message. */
static void change(MetaChanges *changes, const char *key, const void *message) {
    MetaChange made = {str_of(key), .deletes = !message};
    if (message) {
        uint8_t *bytes = arena_alloc(&changes->arena, protobuf_c_message_get_packed_size(message));
        made.value = (Str){(char *)bytes, protobuf_c_message_pack(message, bytes)};
    }
    if (!changes->list.count) changes->positions = MAP_OF(size_t);
    size_t *position = map_put(&changes->positions, made.key); // from 1
    if (!*position) {
        arena_push(&changes->arena, &changes->list, made);
        *position = changes->list.count;
    }
    changes->list.items[*position - 1] = made;
}

static const char *id_key(MetaChanges *changes, const char *prefix, uint64_t id) {
    return arena_printf(&changes->arena, "%s%" PRIu64, prefix, id);
}

static const char *name_key(MetaChanges *changes, const char *prefix, const char *name) {
    return arena_printf(&changes->arena, "%s%s", prefix, name);
}

void changes_put_state(MetaChanges *changes, const Pb__MetaState *state) {
    change(changes, KEY_STATE, state);
}

void changes_put_relation(MetaChanges *changes, const Pb__Relation *relation) {
    change(changes, id_key(changes, KEY_RELATION, relation->id), relation);
}

void changes_delete_relation(MetaChanges *changes, RelationId id) {
    change(changes, id_key(changes, KEY_RELATION, id), NULL);
}

void changes_put_parameter(MetaChanges *changes, ParamId id, int64_t value) {
    Pb__Parameter parameter = PB__PARAMETER__INIT;
    parameter.name = (char *)params[id].name;
    parameter.value = value;
    change(changes, name_key(changes, KEY_PARAMETER, parameter.name), &parameter);
}

void changes_delete_parameter(MetaChanges *changes, ParamId id) {
    change(changes, name_key(changes, KEY_PARAMETER, params[id].name), NULL);
}

void changes_put_watermark(MetaChanges *changes, const Pb__SharedWatermark *watermark) {
    change(changes, id_key(changes, KEY_WATERMARK, watermark->id), watermark);
}

void changes_delete_watermark(MetaChanges *changes, TableId id) {
    change(changes, id_key(changes, KEY_WATERMARK, id), NULL);
}

void changes_put_base(MetaChanges *changes, const Pb__Base *base) {
    change(changes, name_key(changes, KEY_BASE, base->manifest), base);
}

void changes_delete_base(MetaChanges *changes, const char *manifest) {
    change(changes, name_key(changes, KEY_BASE, manifest), NULL);
}
