/* RisingWave's catalog: a list for each kind of relation. */
#include "frontend/system/rows.h"

static const SystemColumn columns[] = {
    {"id", OID},
    {"name", TEXT},
    {"schema_id", OID},
    {"owner", OID},
    {"definition", TEXT},
    {"append_only", BOOL},
    {"created_at", &type_timestamptz},
    {0},
};

static void add_relations(SystemRows *rows, Pb__Relation__Kind kind) {
    const Pb__Catalog *contents = catalog_contents(rows->catalog);
    for (size_t i = 0; i < contents->n_relations; i++) {
        const Pb__Relation *relation = contents->relations[i];
        if (relation->kind != kind) continue;
        ADD_ROW(rows, {"id", .number = relation->id}, {"name", relation->name},
                {"schema_id", .number = USER_SCHEMA_OID}, {"owner", .number = USER_OID},
                {"definition", relation->definition},
                {"append_only", .number = relation->append_only},
                {"created_at", .number = relation->created_epoch});
    }
}

static void fill_materialized_views(SystemRows *rows) {
    add_relations(rows, PB__RELATION__KIND__MATERIALIZED_VIEW);
}

static void fill_sinks(SystemRows *rows) {
    add_relations(rows, PB__RELATION__KIND__SINK);
}

static void fill_sources(SystemRows *rows) {
    add_relations(rows, PB__RELATION__KIND__SOURCE);
}

static void fill_tables(SystemRows *rows) {
    add_relations(rows, PB__RELATION__KIND__TABLE);
}

static void fill_views(SystemRows *rows) {
    add_relations(rows, PB__RELATION__KIND__VIEW);
}

const SystemRelation rw_catalog_relations[] = {
    {"rw_materialized_views", columns, fill_materialized_views},
    {"rw_sinks", columns, fill_sinks},
    {"rw_sources", columns, fill_sources},
    {"rw_tables", columns, fill_tables},
    {"rw_views", columns, fill_views},
    {0},
};
