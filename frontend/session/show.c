/* SHOW and DESCRIBE. */
#include "common/expr/eval.h"
#include "common/expr/resolve.h"
#include "common/params.h"
#include "frontend/session/execution.h"

#include <stdlib.h>

typedef struct Listing {
    Session *session;
    const AstShow *show;
    const Catalog *catalog; // NULL for variables
    Result *result;
} Listing;

static Error *matches(Arena *arena, const char *name, const char *pattern, bool *out) {
    Str texts[] = {str_of(name), str_of(pattern)};
    ExprVec arguments = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        arena_push(arena, &arguments, expr_constant(arena, &type_varchar, &texts[i]));
    EvalContext context = {.zone = time_zone_utc()};
    Expr *call, *verdict;
    TRY(resolve_call(arena, context.zone, "like", arguments, &call));
    TRY(expr_eval_constant(arena, call, &context, &verdict));
    *out = verdict->value.boolean;
    return NULL;
}

/* Leaves the row out if its first value does not match the statement's LIKE. */
static Error *add_row(const Listing *listing, const char *const *values) {
    AUTO(arena_fini) Arena arena = {0};
    bool is_wanted = true;
    if (listing->show->like) TRY(matches(&arena, values[0], listing->show->like, &is_wanted));
    if (is_wanted) result_add_text_row(listing->result, values);
    return NULL;
}
#define ADD_ROW(listing, ...) add_row(listing, (const char *[]){__VA_ARGS__})

static Error *list_variable(const Listing *listing) {
    VariableId id;
    TRY(variable_find(listing->show->variable.text, &id));
    return ADD_ROW(listing, session_variable(listing->session, id));
}

static Error *list_variables(const Listing *listing) {
    for (VariableId id = 0; variable_registry[id].name; id++)
        TRY(ADD_ROW(listing, variable_registry[id].name, session_variable(listing->session, id),
                    variable_registry[id].doc));
    return NULL;
}

static Error *list_parameters(const Listing *listing) {
    for (const Param *param = params; param->name; param++) {
        const Pb__Parameter *set = catalog_find_parameter(listing->catalog, param->name);
        AUTO(mem_free) char *value = mem_printf("%ld", set ? set->value : param->initial);
        TRY(ADD_ROW(listing, param->name, value, param->doc));
    }
    return NULL;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static Error *list_relations(const Listing *listing) {
    const Name *schema = &listing->show->schema;
    if (schema->text && strcmp(schema->text, SCHEMA_NAME) != 0)
        return error_at(schema->position, SQLSTATE_INVALID_SCHEMA_NAME,
                        "schema \"%s\" does not exist", schema->text);
    const Pb__Catalog *contents = catalog_contents(listing->catalog);
    AUTO(vec_fini) VEC(const char *) names = {0};
    for (size_t i = 0; i < contents->n_relations; i++)
        if (contents->relations[i]->kind == listing->show->relation_kind)
            vec_push(&names, contents->relations[i]->name);
    if (names.count) qsort(names.items, names.count, sizeof *names.items, compare_names);
    VEC_EACH (name, &names) TRY(ADD_ROW(listing, *name));
    return NULL;
}

static Error *add_key_row(const Listing *listing, const Pb__Relation *relation, const char *title,
                          ColumnList columns) {
    if (!columns.count) return NULL;
    AUTO(buf_fini) Buf names = {0};
    for (size_t i = 0; i < columns.count; i++)
        buf_printf(&names, "%s%s", i ? ", " : "", relation->columns[columns.items[i]]->name);
    return ADD_ROW(listing, title, buf_cstring(&names), NULL, NULL);
}

static const char *comment_or_null(const char *comment) {
    return *comment ? comment : NULL;
}

static Error *list_columns(const Listing *listing) {
    const Pb__Relation *relation;
    TRY(bind_relation_name(listing->catalog, &listing->show->relation, &relation));
    for (size_t i = 0; i < relation->n_columns; i++) {
        const Pb__ColumnDef *column = relation->columns[i];
        TRY(ADD_ROW(listing, column->name, type_by_id(column->type)->name,
                    column->hidden ? "true" : "false", comment_or_null(column->comment)));
    }
    if (listing->show->kind != SHOW_DESCRIBE) return NULL;
    if (relation->table) {
        TRY(add_key_row(listing, relation, "primary key", PB_COLUMNS(relation->table, key)));
        TRY(add_key_row(listing, relation, "distribution key",
                        PB_COLUMNS(relation->table, distribution)));
    }
    return ADD_ROW(listing, "table description", relation->name, NULL,
                   comment_or_null(relation->comment));
}

static Error *list_definition(const Listing *listing) {
    const AstShow *show = listing->show;
    const Pb__Relation *relation;
    TRY(bind_relation_name(listing->catalog, &show->relation, &relation));
    if (relation->kind != show->relation_kind)
        return error_at(show->relation.position, SQLSTATE_WRONG_OBJECT_TYPE,
                        "\"%s\" is a %s, not a %s", relation->name,
                        relation_kind_name(relation->kind),
                        relation_kind_name(show->relation_kind));
    AUTO(mem_free) char *name = mem_printf(SCHEMA_NAME ".%s", relation->name);
    return ADD_ROW(listing, name, relation->definition);
}

static const struct {
    Error *(*list)(const Listing *listing);
    bool reads_catalog;
    size_t width;
    const char *names[4];
} listings[] = {
    [SHOW_VARIABLE] = {list_variable, false, 1},
    [SHOW_ALL] = {list_variables, false, 3, {"name", "setting", "description"}},
    [SHOW_PARAMETERS] = {list_parameters, true, 3, {"Name", "Value", "Description"}},
    [SHOW_RELATIONS] = {list_relations, true, 1, {"Name"}},
    [SHOW_COLUMNS] = {list_columns, true, 4, {"Name", "Type", "Is Hidden", "Description"}},
    [SHOW_DESCRIBE] = {list_columns, true, 4, {"Name", "Type", "Is Hidden", "Description"}},
    [SHOW_CREATE] = {list_definition, true, 2, {"Name", "Create Sql"}},
};

Error *show_shape(Arena *arena, const AstShow *show, ResultShape *out) {
    *out = result_text_shape(arena, listings[show->kind].names, listings[show->kind].width);
    if (show->kind != SHOW_VARIABLE) return NULL;
    VariableId id;
    TRY(error_locate(variable_find(show->variable.text, &id), show->variable.position));
    out->names[0] = variable_registry[id].name;
    return NULL;
}

Error *execute_show(Execution *execution) {
    Listing listing = {execution->session, execution->statement->show, NULL, execution->result};
    TRY(show_shape(&listing.result->arena, listing.show, &listing.result->shape));
    AUTO(snapshot_unref) Snapshot *snapshot = NULL;
    if (listings[listing.show->kind].reads_catalog) {
        TRY(session_snapshot(listing.session, &snapshot));
        listing.catalog = snapshot->directory->catalog;
    }
    return listings[listing.show->kind].list(&listing);
}
