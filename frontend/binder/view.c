/* Plain views: a definition that is bound anew wherever it is read. */
#include "frontend/binder/binding.h"
#include "frontend/parser/parser.h"

Error *parse_definition(Arena *arena, const Pb__Relation *relation, const AstCreate **out) {
    StatementVec statements = {0};
    TRY(error_without_position(parse_sql(arena, str_of(relation->definition), &statements)));
    CHECK(statements.count == 1);
    *out = statements.items[0]->create;
    return NULL;
}

/* Positions in the view's text would mean nothing in an error about the statement. */
static void relocate(Rel *rel, int position) {
    rel->position = position;
    VEC_EACH (input, &rel->inputs) relocate(*input, position);
}

Error *expand_view(Binder *binder, const Pb__Relation *view, int position, Input *out) {
    const AstCreate *create;
    TRY(parse_definition(binder->arena, view, &create));
    Binder at_use = *binder;
    binder->with = NULL;
    binder->outer = NULL;
    binder->is_in_view = true;
    Output output;
    Error *error = bind_output(binder, create->query, &output);
    if (error) return error_locate(error_without_position(error), position);
    binder->with = at_use.with;
    binder->outer = at_use.outer;
    binder->is_in_view = at_use.is_in_view;

    // Only a system catalog can have gained columns, in a later release.
    if (output.values.count != view->n_columns)
        return error_at(position, SQLSTATE_INVALID_OBJECT_DEFINITION,
                        "the query of view \"%s\" no longer has the view's columns", view->name);
    for (size_t i = 0; i < view->n_columns; i++) output.names.items[i] = view->columns[i]->name;
    Rel *rel;
    TRY(output_project(binder, &output, &rel));
    relocate(rel, position);
    *out = input_of_rel(binder, rel);
    return scope_rename(binder, &out->scope, view->name, (AstNameVec){0});
}

static Error *check_columns_kept(const Pb__Relation *old, const Pb__Relation *view) {
    if (view->n_columns < old->n_columns)
        return error_new(SQLSTATE_INVALID_TABLE_DEFINITION, "cannot drop columns from view");
    for (size_t i = 0; i < old->n_columns; i++) {
        const Pb__ColumnDef *was = old->columns[i], *is = view->columns[i];
        if (!names_equal(was->name, is->name))
            return error_new(SQLSTATE_INVALID_TABLE_DEFINITION,
                             "cannot change name of view column \"%s\" to \"%s\"", was->name,
                             is->name);
        if (was->type != is->type)
            return error_new(SQLSTATE_INVALID_TABLE_DEFINITION,
                             "cannot change data type of view column \"%s\" from %s to %s",
                             was->name, type_by_id(was->type)->name, type_by_id(is->type)->name);
    }
    return NULL;
}

/* A job would go on with the old query, and a `*` in another view would gain the new columns. */
static Error *check_readers(const Catalog *catalog, const Pb__Relation *old, bool adds_columns) {
    const Pb__Catalog *contents = catalog_contents(catalog);
    for (size_t i = 0; i < contents->n_relations; i++) {
        const Pb__Relation *reader = contents->relations[i];
        if (!relation_reads(reader, old->id)) continue;
        if (reader->kind == PB__RELATION__KIND__VIEW && !adds_columns) continue;
        return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "%s view \"%s\" while %s \"%s\" reads it is not supported",
                         adds_columns ? "adding columns to" : "replacing", old->name,
                         relation_kind_name(reader->kind), reader->name);
    }
    return NULL;
}

Error *replace_view(Binder *binder, const Pb__Relation *old, Pb__Relation *view) {
    VEC_EACH (id, &binder->reads->relations)
        if (*id == old->id)
            return error_new(SQLSTATE_INVALID_OBJECT_DEFINITION, "view \"%s\" would read itself",
                             old->name);
    TRY(check_columns_kept(old, view));
    TRY(check_readers(binder->context->catalog, old, view->n_columns > old->n_columns));
    view->id = old->id;
    view->created_epoch = old->created_epoch;
    view->comment = old->comment;
    for (size_t i = 0; i < old->n_columns; i++)
        view->columns[i]->comment = old->columns[i]->comment;
    return NULL;
}
