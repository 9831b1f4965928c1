#include "frontend/catalog/catalog.h"

#include "common/map.h"
#include "common/protobuf.h"

#include <stdatomic.h>

struct Catalog {
    atomic_size_t refs;
    Arena arena;
    Pb__Catalog *contents;
    Map by_name, by_id; // of Pb__Relation *
};

Catalog *catalog_new(const Pb__Catalog *proto) {
    Catalog *catalog = NEW(Catalog);
    atomic_init(&catalog->refs, 1);
    catalog->contents = pb_copy(&catalog->arena, proto);
    catalog->by_name = catalog->by_id = MAP_OF(Pb__Relation *);
    for (size_t i = 0; i < catalog->contents->n_relations; i++) {
        Pb__Relation *relation = catalog->contents->relations[i];
        *(Pb__Relation **)map_put(&catalog->by_name, str_of(relation->name)) = relation;
        *(Pb__Relation **)map_put(&catalog->by_id, KEY_OF(relation->id)) = relation;
    }
    return catalog;
}

Catalog *catalog_ref(Catalog *catalog) {
    atomic_fetch_add_explicit(&catalog->refs, 1, memory_order_relaxed);
    return catalog;
}

void catalog_unref(Catalog *catalog) {
    if (atomic_fetch_sub_explicit(&catalog->refs, 1, memory_order_acq_rel) > 1) return;
    map_fini(&catalog->by_name);
    map_fini(&catalog->by_id);
    arena_fini(&catalog->arena);
    mem_free(catalog);
}

const Pb__Catalog *catalog_contents(const Catalog *catalog) {
    return catalog->contents;
}

static const Pb__Relation *look_up(const Map *index, Str key) {
    Pb__Relation **found = map_get(index, key);
    return found ? *found : NULL;
}

const Pb__Relation *catalog_find(const Catalog *catalog, const char *name) {
    return look_up(&catalog->by_name, str_of(name));
}

const Pb__Relation *catalog_find_id(const Catalog *catalog, RelationId id) {
    return look_up(&catalog->by_id, KEY_OF(id));
}

const Pb__Parameter *catalog_find_parameter(const Catalog *catalog, const char *name) {
    for (size_t i = 0; i < catalog->contents->n_parameters; i++) {
        const Pb__Parameter *parameter = catalog->contents->parameters[i];
        if (strcmp(parameter->name, name) == 0) return parameter;
    }
    return NULL;
}

const char *relation_kind_name(Pb__Relation__Kind kind) {
    switch (kind) {
    case PB__RELATION__KIND__MATERIALIZED_VIEW:
        return "materialized view";
    case PB__RELATION__KIND__SOURCE:
        return "source";
    case PB__RELATION__KIND__SINK:
        return "sink";
    case PB__RELATION__KIND__VIEW:
        return "view";
    default:
        return "table";
    }
}

ColumnList relation_declared_key(const Pb__Relation *relation) {
    const Pb__TableSpec *table = relation->table;
    if (relation->kind != PB__RELATION__KIND__TABLE || !table || table->has_row_id)
        return (ColumnList){0};
    return PB_COLUMNS(table, key);
}

const char *relation_key_name(Arena *arena, const Pb__Relation *table) {
    return arena_printf(arena, "%s_pkey", table->name);
}

bool relation_reads(const Pb__Relation *relation, RelationId input) {
    for (size_t i = 0; i < relation->n_dependencies; i++)
        if (relation->dependencies[i] == input) return true;
    return false;
}
