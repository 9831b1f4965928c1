/* The SQL standard's catalog. */
#include "frontend/system/rows.h"

enum { SECOND_DIGITS = 6 };

#define TABLE_COLUMNS                                                                              \
    {"table_catalog", TEXT, DATABASE_NAME}, {"table_schema", TEXT}, {                              \
        "table_name", TEXT                                                                         \
    }
#define TABLE_CELLS(class)                                                                         \
    {"table_schema", (class)->schema->name}, {                                                     \
        "table_name", (class)->relation->name                                                      \
    }
#define CONSTRAINT_COLUMNS                                                                         \
    {"constraint_catalog", TEXT, DATABASE_NAME}, {"constraint_schema", TEXT, SCHEMA_NAME},         \
        {"constraint_name", TEXT}, TABLE_COLUMNS

static const char *yes_or_no(bool is_so) {
    return is_so ? "YES" : "NO";
}

static const SystemColumn schemata[] = {
    {"catalog_name", TEXT, DATABASE_NAME},
    {"schema_name", TEXT},
    {"schema_owner", TEXT, USER_NAME},
    {"default_character_set_catalog", TEXT},
    {"default_character_set_schema", TEXT},
    {"default_character_set_name", TEXT},
    {"sql_path", TEXT},
    {0},
};

static void fill_schemata(SystemRows *rows) {
    for (const SystemSchema *schema = system_schemas; schema->name; schema++)
        ADD_ROW(rows, {"schema_name", schema->name});
}

static const SystemColumn tables[] = {
    TABLE_COLUMNS,
    {"table_type", TEXT},
    {"self_referencing_column_name", TEXT},
    {"reference_generation", TEXT},
    {"user_defined_type_catalog", TEXT},
    {"user_defined_type_schema", TEXT},
    {"user_defined_type_name", TEXT},
    {"is_insertable_into", TEXT},
    {"is_typed", TEXT, "NO"},
    {"commit_action", TEXT},
    {0},
};

static void fill_tables(SystemRows *rows) {
    static const char *const types[] = {[CLASS_TABLE] = "BASE TABLE",
                                        [CLASS_MATERIALIZED_VIEW] = "MATERIALIZED VIEW",
                                        [CLASS_SOURCE] = "FOREIGN",
                                        [CLASS_VIEW] = "VIEW"};
    VEC_EACH (class, &rows->classes)
        ADD_ROW(rows, TABLE_CELLS(class), {"table_type", types[class->kind]},
                {"is_insertable_into", yes_or_no(class->kind == CLASS_TABLE)});
}

static const SystemColumn columns[] = {
    TABLE_COLUMNS,
    {"column_name", TEXT},
    {"ordinal_position", INT4},
    {"column_default", TEXT},
    {"is_nullable", TEXT},
    {"data_type", TEXT},
    {"character_maximum_length", INT4},
    {"character_octet_length", INT4},
    {"numeric_precision", INT4},
    {"numeric_precision_radix", INT4},
    {"numeric_scale", INT4},
    {"datetime_precision", INT4},
    {"interval_type", TEXT},
    {"interval_precision", INT4},
    {"character_set_catalog", TEXT},
    {"character_set_schema", TEXT},
    {"character_set_name", TEXT},
    {"collation_catalog", TEXT},
    {"collation_schema", TEXT},
    {"collation_name", TEXT},
    {"domain_catalog", TEXT},
    {"domain_schema", TEXT},
    {"domain_name", TEXT},
    {"udt_catalog", TEXT, DATABASE_NAME},
    {"udt_schema", TEXT, "pg_catalog"},
    {"udt_name", TEXT},
    {"scope_catalog", TEXT},
    {"scope_schema", TEXT},
    {"scope_name", TEXT},
    {"maximum_cardinality", INT4},
    {"dtd_identifier", TEXT},
    {"is_self_referencing", TEXT, "NO"},
    {"is_identity", TEXT, "NO"},
    {"identity_generation", TEXT},
    {"identity_start", TEXT},
    {"identity_increment", TEXT},
    {"identity_maximum", TEXT},
    {"identity_minimum", TEXT},
    {"identity_cycle", TEXT, "NO"},
    {"is_generated", TEXT},
    {"generation_expression", TEXT},
    {"is_updatable", TEXT},
    {0},
};

static bool is_updatable(const Class *class, const Pb__ColumnDef *column) {
    if (class->kind != CLASS_TABLE || class->relation->append_only || column->generated)
        return false;
    ColumnList key = relation_declared_key(class->relation);
    for (size_t i = 0; i < key.count; i++)
        if (class->relation->columns[key.items[i]] == column) return false;
    return true;
}

static void add_column(SystemRows *rows, const Attribute *attribute) {
    const Class *class = attribute->class;
    const Pb__ColumnDef *column = attribute->column;
    const Type *type = attribute->type;
    TypeFacts facts = type_facts(type);
    bool is_numeric = type == &type_numeric;
    int precision = is_numeric ? column->precision : facts.precision_bits;
    ADD_ROW(rows, TABLE_CELLS(class), {"column_name", column->name},
            {"ordinal_position", .number = attribute->number},
            {"column_default", expression_text(rows->arena, attribute, column->default_value)},
            {"is_nullable", yes_or_no(!column->not_null)},
            {"data_type", type->element ? "ARRAY" : type->name},
            {"numeric_precision", .number = precision, .is_null = !precision},
            {"numeric_precision_radix", .number = is_numeric ? 10 : 2,
             .is_null = !is_numeric && !precision},
            {"numeric_scale", .number = column->scale,
             .is_null = !precision || type == &type_real || type == &type_double},
            {"datetime_precision", .number = facts.has_fraction_of_second ? SECOND_DIGITS : 0,
             .is_null = !facts.has_fraction_of_second && type != &type_date},
            {"udt_name", facts.name},
            {"dtd_identifier", arena_printf(rows->arena, "%d", attribute->number)},
            {"is_generated", column->generated ? "ALWAYS" : "NEVER"},
            {"generation_expression", expression_text(rows->arena, attribute, column->generated)},
            {"is_updatable", yes_or_no(is_updatable(class, column))});
}

static void fill_columns(SystemRows *rows) {
    AttributeVec attributes = all_attributes(rows);
    VEC_EACH (attribute, &attributes) add_column(rows, attribute);
}

static const SystemColumn views[] = {
    TABLE_COLUMNS,
    {"view_definition", TEXT},
    {"check_option", TEXT, "NONE"},
    {"is_updatable", TEXT, "NO"},
    {"is_insertable_into", TEXT, "NO"},
    {"is_trigger_updatable", TEXT, "NO"},
    {"is_trigger_deletable", TEXT, "NO"},
    {"is_trigger_insertable_into", TEXT, "NO"},
    {0},
};

static void fill_views(SystemRows *rows) {
    VEC_EACH (class, &rows->classes)
        if (class->kind == CLASS_VIEW)
            ADD_ROW(rows, TABLE_CELLS(class), {"view_definition", class->relation->definition});
}

static const SystemColumn table_constraints[] = {
    CONSTRAINT_COLUMNS,
    {"constraint_type", TEXT, "PRIMARY KEY"},
    {"is_deferrable", TEXT, "NO"},
    {"initially_deferred", TEXT, "NO"},
    {"enforced", TEXT, "YES"},
    {0},
};

static void fill_table_constraints(SystemRows *rows) {
    VEC_EACH (class, &rows->classes)
        if (relation_declared_key(class->relation).count)
            ADD_ROW(rows, {"constraint_name", relation_key_name(rows->arena, class->relation)},
                    TABLE_CELLS(class));
}

static const SystemColumn key_column_usage[] = {
    CONSTRAINT_COLUMNS,
    {"column_name", TEXT},
    {"ordinal_position", INT4},
    {"position_in_unique_constraint", INT4},
    {0},
};

static void fill_key_column_usage(SystemRows *rows) {
    VEC_EACH (class, &rows->classes) {
        ColumnList key = relation_declared_key(class->relation);
        for (size_t i = 0; i < key.count; i++)
            ADD_ROW(rows, {"constraint_name", relation_key_name(rows->arena, class->relation)},
                    TABLE_CELLS(class),
                    {"column_name", class->relation->columns[key.items[i]]->name},
                    {"ordinal_position", .number = (int64_t)i + 1});
    }
}

const SystemRelation information_schema_relations[] = {
    {"columns", columns, fill_columns},
    {"key_column_usage", key_column_usage, fill_key_column_usage},
    {"referential_constraints",
     COLUMNS({"constraint_catalog", TEXT}, {"constraint_schema", TEXT}, {"constraint_name", TEXT},
             {"unique_constraint_catalog", TEXT}, {"unique_constraint_schema", TEXT},
             {"unique_constraint_name", TEXT}, {"match_option", TEXT}, {"update_rule", TEXT},
             {"delete_rule", TEXT})},
    {"schemata", schemata, fill_schemata},
    {"table_constraints", table_constraints, fill_table_constraints},
    {"tables", tables, fill_tables},
    {"views", views, fill_views},
    {0},
};
