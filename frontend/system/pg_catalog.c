/* PostgreSQL's catalog, in the shape of the version that the server reports. */
#include "common/functions/type_name.h"
#include "common/types/array.h"
#include "frontend/system/rows.h"

/* PostgreSQL's numbers for UTF8 and for the default tablespace. */
#define UTF8_ENCODING "6"
#define DEFAULT_TABLESPACE "1663"

static const SystemColumn pg_namespace[] = {
    {"oid", OID}, {"nspname", TEXT}, {"nspowner", OID}, {0}};

static void fill_namespace(SystemRows *rows) {
    for (const SystemSchema *schema = system_schemas; schema->name; schema++)
        ADD_ROW(rows, {"oid", .number = schema->oid}, {"nspname", schema->name},
                {"nspowner", .number = USER_OID});
}

static const SystemColumn pg_class[] = {
    {"oid", OID},
    {"relname", TEXT},
    {"relnamespace", OID},
    {"reltype", OID, "0"},
    {"reloftype", OID, "0"},
    {"relowner", OID},
    {"relam", OID, "0"},
    {"reltablespace", OID, "0"},
    {"reltuples", &type_real, "-1"}, // not known
    {"reltoastrelid", OID, "0"},
    {"relhasindex", BOOL, "f"},
    {"relisshared", BOOL, "f"},
    {"relpersistence", TEXT, "p"},
    {"relkind", TEXT},
    {"relnatts", INT2},
    {"relchecks", INT2, "0"},
    {"relhasrules", BOOL, "f"},
    {"relhastriggers", BOOL, "f"},
    {"relhassubclass", BOOL, "f"},
    {"relrowsecurity", BOOL, "f"},
    {"relforcerowsecurity", BOOL, "f"},
    {"relispopulated", BOOL, "t"},
    {"relreplident", TEXT, "n"},
    {"relispartition", BOOL, "f"},
    {"relpartbound", TEXT},
    {0},
};

static void fill_class(SystemRows *rows) {
    VEC_EACH (class, &rows->classes) {
        const Pb__Relation *relation = class->relation;
        int width = 0;
        for (size_t i = 0; i < relation->n_columns; i++) width += !relation->columns[i]->hidden;
        ADD_ROW(rows, {"oid", .number = relation->id}, {"relname", relation->name},
                {"relnamespace", .number = class->schema->oid}, {"relowner", .number = USER_OID},
                {"relkind", arena_printf(rows->arena, "%c", class->kind)},
                {"relnatts", .number = width});
    }
}

static const SystemColumn pg_attribute[] = {
    {"attrelid", OID},          {"attname", TEXT},
    {"atttypid", OID},          {"attlen", INT2},
    {"attnum", INT2},           {"attndims", INT4, "0"},
    {"atttypmod", INT4},        {"attnotnull", BOOL},
    {"atthasdef", BOOL},        {"attidentity", TEXT, ""},
    {"attgenerated", TEXT},     {"attisdropped", BOOL, "f"},
    {"attislocal", BOOL, "t"},  {"attinhcount", INT4, "0"},
    {"attcollation", OID, "0"}, {0},
};

static const Pb__Expr *default_or_generated(const Pb__ColumnDef *column) {
    return column->generated ? column->generated : column->default_value;
}

static void fill_attribute(SystemRows *rows) {
    AttributeVec attributes = all_attributes(rows);
    VEC_EACH (attribute, &attributes) {
        const Pb__ColumnDef *column = attribute->column;
        ADD_ROW(rows, {"attrelid", .number = attribute->class->relation->id},
                {"attname", column->name}, {"atttypid", .number = attribute->type->oid},
                {"attlen", .number = type_facts(attribute->type).length},
                {"attnum", .number = attribute->number},
                {"atttypmod", .number = type_modifier(column->precision, column->scale)},
                {"attnotnull", .number = column->not_null},
                {"atthasdef", .number = default_or_generated(column) != NULL},
                {"attgenerated", column->generated ? "s" : ""});
    }
}

static const SystemColumn pg_attrdef[] = {{"adrelid", OID}, {"adnum", INT2}, {"adbin", TEXT}, {0}};

static void fill_attrdef(SystemRows *rows) {
    AttributeVec attributes = all_attributes(rows);
    VEC_EACH (attribute, &attributes) {
        const Pb__Expr *value = default_or_generated(attribute->column);
        if (!value) continue;
        ADD_ROW(rows, {"adrelid", .number = attribute->class->relation->id},
                {"adnum", .number = attribute->number},
                {"adbin", expression_text(rows->arena, attribute, value)});
    }
}

static const SystemColumn pg_constraint[] = {
    {"oid", OID},
    {"conname", TEXT},
    {"connamespace", OID},
    {"contype", TEXT, "p"},
    {"condeferrable", BOOL, "f"},
    {"condeferred", BOOL, "f"},
    {"convalidated", BOOL, "t"},
    {"conrelid", OID},
    {"contypid", OID, "0"},
    {"conindid", OID, "0"},
    {"conparentid", OID, "0"},
    {"confrelid", OID, "0"},
    {0},
};

/* A table has at most one, which goes by the table's oid. */
static void fill_constraint(SystemRows *rows) {
    VEC_EACH (class, &rows->classes) {
        if (!relation_declared_key(class->relation).count) continue;
        ADD_ROW(rows, {"oid", .number = class->relation->id},
                {"conname", relation_key_name(rows->arena, class->relation)},
                {"connamespace", .number = class->schema->oid},
                {"conrelid", .number = class->relation->id});
    }
}

static const SystemColumn pg_type[] = {
    {"oid", OID},
    {"typname", TEXT},
    {"typnamespace", OID},
    {"typowner", OID},
    {"typlen", INT2},
    {"typtype", TEXT, "b"},
    {"typcategory", TEXT},
    {"typisdefined", BOOL, "t"},
    {"typdelim", TEXT, ","},
    {"typrelid", OID, "0"},
    {"typelem", OID, "0"},
    {"typarray", OID, "0"},
    {"typnotnull", BOOL, "f"},
    {"typbasetype", OID, "0"},
    {"typtypmod", INT4, "-1"},
    {"typndims", INT4, "0"},
    {"typcollation", OID, "0"},
    {"typdefault", TEXT},
    {0},
};

static void fill_type(SystemRows *rows) {
    const Type *type;
    for (Pb__TypeId id = 1; (type = type_by_id(id)); id++) {
        TypeFacts facts = type_facts(type);
        ADD_ROW(rows, {"oid", .number = type->oid}, {"typname", facts.name},
                {"typnamespace", .number = PG_CATALOG_OID}, {"typowner", .number = USER_OID},
                {"typlen", .number = facts.length}, {"typcategory", facts.category},
                {"typarray", .number = array_type_of(type)->oid});
        facts = type_facts(array_type_of(type));
        ADD_ROW(rows, {"oid", .number = array_type_of(type)->oid}, {"typname", facts.name},
                {"typnamespace", .number = PG_CATALOG_OID}, {"typowner", .number = USER_OID},
                {"typlen", .number = facts.length}, {"typcategory", facts.category},
                {"typelem", .number = type->oid});
    }
}

static const SystemColumn pg_database[] = {
    {"oid", OID, "1"},
    {"datname", TEXT, DATABASE_NAME},
    {"datdba", OID},
    {"encoding", INT4, UTF8_ENCODING},
    {"datcollate", TEXT, "C"},
    {"datctype", TEXT, "C"},
    {"datistemplate", BOOL, "f"},
    {"datallowconn", BOOL, "t"},
    {"datconnlimit", INT4, "-1"},
    {"dattablespace", OID, DEFAULT_TABLESPACE},
    {0},
};

static void fill_database(SystemRows *rows) {
    ADD_ROW(rows, {"datdba", .number = USER_OID});
}

/* The one user is refused nothing that exists. */
static const SystemColumn pg_roles[] = {
    {"rolname", TEXT, USER_NAME},
    {"rolsuper", BOOL, "t"},
    {"rolinherit", BOOL, "t"},
    {"rolcreaterole", BOOL, "t"},
    {"rolcreatedb", BOOL, "t"},
    {"rolcanlogin", BOOL, "t"},
    {"rolreplication", BOOL, "t"},
    {"rolconnlimit", INT4, "-1"},
    {"rolpassword", TEXT},
    {"rolvaliduntil", &type_timestamptz},
    {"rolbypassrls", BOOL, "t"},
    {"oid", OID},
    {0},
};

static void fill_roles(SystemRows *rows) {
    ADD_ROW(rows, {"oid", .number = USER_OID});
}

static const SystemColumn pg_tables[] = {
    {"schemaname", TEXT},       {"tablename", TEXT},        {"tableowner", TEXT, USER_NAME},
    {"tablespace", TEXT},       {"hasindexes", BOOL, "f"},  {"hasrules", BOOL, "f"},
    {"hastriggers", BOOL, "f"}, {"rowsecurity", BOOL, "f"}, {0},
};

static void fill_tables(SystemRows *rows) {
    VEC_EACH (class, &rows->classes)
        if (class->kind == CLASS_TABLE)
            ADD_ROW(rows, {"schemaname", class->schema->name},
                    {"tablename", class->relation->name});
}

static const SystemColumn pg_matviews[] = {
    {"schemaname", TEXT},
    {"matviewname", TEXT},
    {"matviewowner", TEXT, USER_NAME},
    {"tablespace", TEXT},
    {"hasindexes", BOOL, "f"},
    {"ispopulated", BOOL, "t"},
    {"definition", TEXT},
    {0},
};

static void fill_matviews(SystemRows *rows) {
    VEC_EACH (class, &rows->classes)
        if (class->kind == CLASS_MATERIALIZED_VIEW)
            ADD_ROW(rows, {"schemaname", class->schema->name},
                    {"matviewname", class->relation->name},
                    {"definition", class->relation->definition});
}

static const SystemColumn pg_views[] = {
    {"schemaname", TEXT},
    {"viewname", TEXT},
    {"viewowner", TEXT, USER_NAME},
    {"definition", TEXT},
    {0},
};

static void fill_views(SystemRows *rows) {
    VEC_EACH (class, &rows->classes)
        if (class->kind == CLASS_VIEW)
            ADD_ROW(rows, {"schemaname", class->schema->name}, {"viewname", class->relation->name},
                    {"definition", class->relation->definition});
}

static const SystemColumn pg_description[] = {
    {"objoid", OID}, {"classoid", OID}, {"objsubid", INT4}, {"description", TEXT}, {0}};

static void fill_description(SystemRows *rows) {
    uint32_t class_oid = 0;
    VEC_EACH (class, &rows->classes)
        if (class->system && class->system->columns == pg_class) class_oid = class->relation->id;
    VEC_EACH (class, &rows->classes) {
        const Pb__Relation *relation = class->relation;
        for (size_t number = 0; !class->system && number <= relation->n_columns; number++) {
            const char *comment =
                number ? relation->columns[number - 1]->comment : relation->comment;
            if (!*comment || (number && relation->columns[number - 1]->hidden)) continue;
            ADD_ROW(rows, {"objoid", .number = relation->id}, {"classoid", .number = class_oid},
                    {"objsubid", .number = (int64_t)number}, {"description", comment});
        }
    }
}

static const SystemColumn pg_settings[] = {
    {"name", TEXT},
    {"setting", TEXT},
    {"unit", TEXT}, // a setting is as SHOW gives it, with its unit
    {"short_desc", TEXT},
    {"boot_val", TEXT},
    {"reset_val", TEXT},
    {"pending_restart", BOOL, "f"},
    {0},
};

static void fill_settings(SystemRows *rows) {
    SessionSetting setting;
    for (size_t i = 0; rows->session->setting_at(rows->session->owner, i, &setting); i++)
        ADD_ROW(rows, {"name", setting.name}, {"setting", setting.value},
                {"short_desc", setting.doc}, {"boot_val", setting.initial},
                {"reset_val", setting.after_reset});
}

const SystemRelation pg_catalog_relations[] = {
    {"pg_attrdef", pg_attrdef, fill_attrdef},
    {"pg_attribute", pg_attribute, fill_attribute},
    {"pg_class", pg_class, fill_class},
    {"pg_constraint", pg_constraint, fill_constraint},
    {"pg_database", pg_database, fill_database},
    {"pg_description", pg_description, fill_description},
    {"pg_matviews", pg_matviews, fill_matviews},
    {"pg_namespace", pg_namespace, fill_namespace},
    {"pg_roles", pg_roles, fill_roles},
    {"pg_settings", pg_settings, fill_settings},
    {"pg_tables", pg_tables, fill_tables},
    {"pg_type", pg_type, fill_type},
    {"pg_views", pg_views, fill_views},

    {"pg_am", COLUMNS({"oid", OID}, {"amname", TEXT}, {"amtype", TEXT})},
    {"pg_auth_members",
     COLUMNS({"roleid", OID}, {"member", OID}, {"grantor", OID}, {"admin_option", BOOL})},
    {"pg_enum",
     COLUMNS({"oid", OID}, {"enumtypid", OID}, {"enumsortorder", &type_real}, {"enumlabel", TEXT})},
    {"pg_extension",
     COLUMNS({"oid", OID}, {"extname", TEXT}, {"extowner", OID}, {"extnamespace", OID},
             {"extrelocatable", BOOL}, {"extversion", TEXT})},
    {"pg_index", COLUMNS({"indexrelid", OID}, {"indrelid", OID}, {"indnatts", INT2},
                         {"indnkeyatts", INT2}, {"indisunique", BOOL}, {"indisprimary", BOOL},
                         {"indisexclusion", BOOL}, {"indisclustered", BOOL}, {"indisvalid", BOOL},
                         {"indisreplident", BOOL}, {"indexprs", TEXT}, {"indpred", TEXT})},
    {"pg_indexes", COLUMNS({"schemaname", TEXT}, {"tablename", TEXT}, {"indexname", TEXT},
                           {"tablespace", TEXT}, {"indexdef", TEXT})},
    {"pg_inherits", COLUMNS({"inhrelid", OID}, {"inhparent", OID}, {"inhseqno", INT4})},
    {"pg_range", COLUMNS({"rngtypid", OID}, {"rngsubtype", OID}, {"rngcollation", OID})},
    {"pg_sequence",
     COLUMNS({"seqrelid", OID}, {"seqtypid", OID}, {"seqstart", INT8}, {"seqincrement", INT8},
             {"seqmax", INT8}, {"seqmin", INT8}, {"seqcache", INT8}, {"seqcycle", BOOL})},
    {0},
};
