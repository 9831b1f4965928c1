/* ALTER of a relation, and COMMENT ON. Jobs know relations by id and columns by position, so these
 * change nothing but the catalog. */
#include "frontend/binder/binding.h"

static Error *bind_comment(const BindContext *context, const AstAlter *alter, RelationVec *out) {
    const Pb__Relation *old;
    TRY(alter->column.text
            ? bind_relation_name(context->catalog, &alter->name, &old)
            : bind_relation_of_kind(context->catalog, &alter->name, alter->kind, &old));
    Pb__Relation *relation = pb_copy(context->arena, old);
    arena_push(context->arena, out, relation);
    char **comment = &relation->comment;
    if (alter->column.text) {
        uint32_t column = relation->n_columns - 1;
        bool is_row_id = relation->table && relation->table->has_row_id &&
                         names_equal(alter->column.text, "_row_id");
        if (!is_row_id) TRY(find_column_def(relation, alter->column, &column));
        comment = &relation->columns[column]->comment;
    }
    *comment = (char *)alter->comment;
    return NULL;
}

static Error *bind_column_renaming(const AstAlter *alter, Renaming *renaming) {
    const Pb__Relation *table = renaming->relations[0];
    Name name = alter->new_name;
    if (table->kind != PB__RELATION__KIND__TABLE)
        return error_at(alter->column.position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                        "renaming a column of a %s is not supported",
                        relation_kind_name(table->kind));
    TRY(find_column_def(table, alter->column, &renaming->column));
    bool is_taken = names_equal(name.text, "_row_id");
    for (size_t i = 0; i < table->n_columns; i++)
        is_taken |= names_equal(table->columns[i]->name, name.text);
    if (is_taken)
        return error_at(name.position, SQLSTATE_DUPLICATE_COLUMN,
                        "column \"%s\" of relation \"%s\" already exists", name.text, table->name);
    renaming->names[0] = table->name;
    renaming->old_column = alter->column.text;
    renaming->new_column = name.text;
    return NULL;
}

static Error *bind_renaming(const Catalog *catalog, const AstAlter *alter, Renaming *out) {
    *out = (Renaming){.count = 1, .names = {alter->new_name.text}};
    TRY(bind_relation_of_kind(catalog, &alter->name, alter->kind, &out->relations[0]));
    if (alter->action == ALTER_RENAME_COLUMN) return bind_column_renaming(alter, out);
    if (alter->action == ALTER_RENAME) {
        if (!catalog_find(catalog, alter->new_name.text)) return NULL;
        return error_at(alter->new_name.position, SQLSTATE_DUPLICATE_TABLE,
                        "relation \"%s\" already exists", alter->new_name.text);
    }
    TRY(bind_relation_of_kind(catalog, &alter->other, alter->kind, &out->relations[out->count++]));
    out->names[0] = out->relations[1]->name;
    out->names[1] = out->relations[0]->name;
    return NULL;
}

/* The entry as it will be, or NULL if it stays as it is. */
static Error *rename_in(const BindContext *context, const Renaming *renaming,
                        const Pb__Relation *old, Pb__Relation **out) {
    bool is_touched = false;
    for (size_t i = 0; i < renaming->count; i++)
        is_touched |=
            renaming->relations[i] == old || relation_reads(old, renaming->relations[i]->id);
    *out = NULL;
    if (!is_touched) return NULL;
    Pb__Relation *relation = *out = pb_copy(context->arena, old);
    for (size_t i = 0; i < renaming->count; i++) {
        if (renaming->relations[i] != old) continue;
        relation->name = (char *)renaming->names[i];
        if (renaming->new_column)
            relation->columns[renaming->column]->name = (char *)renaming->new_column;
    }
    return rewrite_definition(context, renaming, old, &relation->definition);
}

/* A new name can get in a query's way, as `window_start` does under TUMBLE. */
static Error *check_still_valid(const BindContext *context, const Pb__Catalog *after,
                                RelationVec altered) {
    AUTO(catalog_unref) Catalog *catalog = catalog_new(after);
    BindContext describing = *context;
    describing.catalog = catalog;
    describing.describes = true;
    describing.parameter_count = 0;
    VEC_EACH (relation, &altered) {
        const AstCreate *create;
        TRY(parse_definition(context->arena, *relation, &create));
        if (!create->query) continue;
        AUTO(bound_query_fini) BoundQuery query = {0};
        AUTO(error_free) Error *error = bind_query(&describing, create->query, &query);
        if (error)
            return error_new(
                SQLSTATE_DEPENDENT_OBJECTS_STILL_EXIST, "the new name would break %s \"%s\": %s",
                relation_kind_name((*relation)->kind), (*relation)->name, error->message);
    }
    return NULL;
}

Error *bind_alter(const BindContext *context, const AstAlter *alter, RelationVec *out) {
    if (alter->action == ALTER_COMMENT) return bind_comment(context, alter, out);
    Renaming renaming;
    TRY(bind_renaming(context->catalog, alter, &renaming));
    const Pb__Catalog *before = catalog_contents(context->catalog);
    Pb__Catalog after = *before;
    after.relations = ARENA_ARRAY(context->arena, Pb__Relation *, before->n_relations);
    for (size_t i = 0; i < before->n_relations; i++) {
        Pb__Relation *altered;
        TRY(rename_in(context, &renaming, before->relations[i], &altered));
        if (altered) arena_push(context->arena, out, altered);
        after.relations[i] = altered ? altered : before->relations[i];
    }
    return check_still_valid(context, &after, *out);
}
