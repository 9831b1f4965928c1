#include "frontend/binder/copy.h"

#include "frontend/binder/binding.h"

/* Without a list, the columns that COPY FROM can fill, so that what goes out can come back. */
static AstNameVec copied_names(Arena *arena, const AstCopy *copy, const Pb__Relation *relation) {
    AstNameVec names = copy->columns;
    for (size_t i = 0; !copy->columns.count && i < relation->n_columns; i++) {
        const Pb__ColumnDef *column = relation->columns[i];
        if (column->hidden || column->generated) continue;
        arena_push(arena, &names, (Name){column->name, copy->table.position});
    }
    return names;
}

Error *bind_copy_to(const BindContext *context, const AstCopy *copy, BoundQuery *out) {
    if (copy->query) return bind_query(context, copy->query, out);
    Arena *arena = context->arena;
    const Pb__Relation *relation;
    TRY(bind_relation_name(context->catalog, &copy->table, &relation));
    AstNameVec names = copied_names(arena, copy, relation);
    TRY(find_column_defs(arena, relation, names, &(IndexVec){0}));
    int position = copy->table.position;
    AstSelect select = {
        .from = &(AstFrom){.kind = FROM_RELATION, .position = position, .name = copy->table}};
    VEC_EACH (name, &names) {
        Ast *column = ARENA_NEW(arena, Ast, AST_COLUMN, name->position,
                                .path = ARENA_NEW(arena, AstNameVec, name, 1, 1));
        arena_push(arena, &select.items, (AstItem){column});
    }
    return bind_query(context, &(AstQuery){QUERY_SELECT, position, .select = &select}, out);
}

Error *bind_copy_from(const BindContext *context, const Statement *statement, BoundCopyFrom *out) {
    *out = (BoundCopyFrom){0};
    Arena *arena = context->arena;
    TRY(bind_written_table(context->catalog, &statement->copy->table, &out->table));
    const Pb__Relation *table = out->table;
    AstNameVec listed = copied_names(arena, statement->copy, table);
    IndexVec targets = {0};
    TRY(find_column_defs(arena, table, listed, &targets));
    if (!targets.count)
        return error_unsupported(statement->copy->table.position, "COPY without columns");

    Reads reads = {0};
    Binder binder = binder_new(context, &reads, NULL);
    const char **names = ARENA_ARRAY(arena, const char *, targets.count);
    out->schema = (Schema){ARENA_ARRAY(arena, const Type *, targets.count), targets.count};
    out->plain = (Projection){empty_row(arena, table), context->eval};
    for (size_t i = 0; i < targets.count; i++) {
        const Pb__ColumnDef *column = table->columns[targets.items[i]];
        if (column->generated)
            return error_at(listed.items[i].position, SQLSTATE_INVALID_COLUMN_REFERENCE,
                            "generated column \"%s\" cannot be used in COPY FROM", column->name);
        names[i] = column->name;
        out->schema.types[i] = type_by_id(column->type);
        Expr **value = &out->plain.row.items[targets.items[i]];
        *value = expr_column(arena, out->schema.types[i], i);
        TRY(fit_to_type(&binder, column_type(column), value));
    }
    TRY(fill_defaults(&binder, table, out->plain.row));
    TRY(load_generated(&binder, table, &out->generated));
    return bind_copy_format(arena, statement, names, targets.count, &out->format);
}
