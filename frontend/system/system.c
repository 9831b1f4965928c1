#include "common/types/time_zone.h"
#include "frontend/system/rows.h"

enum { SYSTEM_CHUNK_ROWS = 256, FIRST_SYSTEM_OID = 100 };

/* The binder reads these from their logs. They are here to be listed. */
static const SystemRelation log_relations[] = {
    {"rejected_rows", COLUMNS({"source", TEXT}, {"file", TEXT}, {"line", INT8}, {"reason", TEXT},
                              {"message", TEXT}, {"rejected_at", &type_timestamptz})},
    {"errors", COLUMNS({"relation", TEXT}, {"sqlstate", TEXT}, {"message", TEXT}, {"count", INT8},
                       {"failed_at", &type_timestamptz})},
    {0},
};

enum { USERS, PG_CATALOG, RW_CATALOG };

const SystemSchema system_schemas[] = {
    [USERS] = {SCHEMA_NAME, USER_SCHEMA_OID},
    [PG_CATALOG] = {"pg_catalog", PG_CATALOG_OID, pg_catalog_relations},
    [RW_CATALOG] = {"rw_catalog", 12, rw_catalog_relations},
    {"information_schema", 13, information_schema_relations},
    {"tidemark", 14, log_relations},
    {0},
};

static const SystemSchema *find_schema(const char *name) {
    for (const SystemSchema *schema = system_schemas; schema->name; schema++)
        if (schema->relations && strcmp(schema->name, name) == 0) return schema;
    return NULL;
}

bool is_system_schema(const char *schema) {
    return schema && find_schema(schema);
}

static const SystemRelation *find_in(const SystemSchema *schema, const char *name) {
    if (!schema) return NULL;
    for (const SystemRelation *relation = schema->relations; relation->name; relation++)
        if (strcmp(relation->name, name) == 0) return relation;
    return NULL;
}

const SystemRelation *system_relation_find(const Catalog *catalog, const char *schema,
                                           const char *name) {
    if (schema) return find_in(find_schema(schema), name);
    // Users come first, so that a new system relation never changes what their queries mean.
    if (catalog_find(catalog, name)) return NULL;
    const SystemRelation *relation = find_in(&system_schemas[PG_CATALOG], name);
    return relation ? relation : find_in(&system_schemas[RW_CATALOG], name);
}

Schema system_relation_schema(Arena *arena, const SystemRelation *relation) {
    size_t width = 0;
    while (relation->columns[width].name) width++;
    Schema schema = {ARENA_ARRAY(arena, const Type *, width), width};
    for (size_t i = 0; i < width; i++) schema.types[i] = relation->columns[i].type;
    return schema;
}

static const Pb__Relation *describe(Arena *arena, const SystemRelation *system, uint32_t oid) {
    Schema schema = system_relation_schema(arena, system);
    Pb__ColumnDef **columns = ARENA_ARRAY(arena, Pb__ColumnDef *, schema.width);
    for (size_t i = 0; i < schema.width; i++)
        columns[i] = ARENA_NEW(arena, Pb__ColumnDef, .name = (char *)system->columns[i].name,
                               .type = schema.types[i]->id);
    return ARENA_NEW(arena, Pb__Relation, .id = oid, .name = (char *)system->name,
                     .n_columns = schema.width, .columns = columns);
}

ClassVec system_classes(Arena *arena, const Catalog *catalog) {
    static const ClassKind kinds[] = {
        [PB__RELATION__KIND__TABLE] = CLASS_TABLE,
        [PB__RELATION__KIND__MATERIALIZED_VIEW] = CLASS_MATERIALIZED_VIEW,
        [PB__RELATION__KIND__SOURCE] = CLASS_SOURCE,
        [PB__RELATION__KIND__VIEW] = CLASS_VIEW,
    };
    ClassVec classes = {0};
    uint32_t oid = FIRST_SYSTEM_OID;
    for (const SystemSchema *schema = system_schemas; schema->name; schema++) {
        for (const SystemRelation *system = schema->relations; system && system->name; system++) {
            bool is_visible = schema->oid == PG_CATALOG_OID && !catalog_find(catalog, system->name);
            arena_push(
                arena, &classes,
                (Class){describe(arena, system, oid++), schema, CLASS_VIEW, is_visible, system});
        }
    }
    CHECK(oid <= RELATION_FIRST_USER);
    const Pb__Catalog *contents = catalog_contents(catalog);
    for (size_t i = 0; i < contents->n_relations; i++) {
        const Pb__Relation *relation = contents->relations[i];
        if (relation->kind == PB__RELATION__KIND__SINK) continue;
        arena_push(arena, &classes,
                   (Class){relation, &system_schemas[USERS], kinds[relation->kind], true});
    }
    return classes;
}

static const void *cell_value(const Cell *cell, const Type *type, Datum *room) {
    if (cell->is_null || (type == TEXT && !cell->text)) return NULL;
    CHECK(type == TEXT || type->representation == REPRESENT_INTEGER);
    if (type == TEXT)
        room->str = str_of(cell->text);
    else
        FOR_WIDTH(type->width, *(Word *)room = (Word)cell->number);
    return room;
}

void rows_add(SystemRows *rows, const Cell *cells, size_t count) {
    if (!rows->chunks->count || vec_last(rows->chunks)->rows == SYSTEM_CHUNK_ROWS)
        vec_push(rows->chunks, chunk_with_capacity(rows->schema, SYSTEM_CHUNK_ROWS));
    Chunk *chunk = vec_last(rows->chunks);
    size_t next = 0;
    for (size_t i = 0; i < chunk->width; i++) {
        Datum room;
        const void *value = rows->usual[i];
        if (next < count && strcmp(cells[next].column, rows->columns[i].name) == 0)
            value = cell_value(&cells[next++], rows->columns[i].type, &room);
        column_set(chunk->columns[i], chunk->rows, value);
    }
    CHECK(next == count);
    chunk->rows++;
}

static const void *usual_value(Arena *arena, const SystemColumn *column) {
    if (!column->usual) return NULL;
    Datum *value = ARENA_ARRAY(arena, Datum, 1);
    CHECK(!column->type->parse(str_of(column->usual), time_zone_utc(), value));
    return value;
}

void system_relation_read(const SystemRelation *relation, const Catalog *catalog,
                          const SessionView *session, ChunkVec *out) {
    if (!relation->fill) return;
    AUTO(arena_fini) Arena arena = {0};
    AUTO(chunks_fini) ChunkVec chunks = {0};
    SystemRows rows = {&arena,
                       catalog,
                       session,
                       system_classes(&arena, catalog),
                       relation->columns,
                       system_relation_schema(&arena, relation),
                       .chunks = &chunks};
    rows.usual = ARENA_ARRAY(&arena, const void *, rows.schema.width);
    for (size_t i = 0; i < rows.schema.width; i++)
        rows.usual[i] = usual_value(&arena, &relation->columns[i]);
    relation->fill(&rows);
    VEC_EACH (chunk, &chunks) vec_push(out, chunk_ref(*chunk));
}
