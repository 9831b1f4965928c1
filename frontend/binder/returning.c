/* RETURNING. It is worked out from the rows that a write stages, so it is refused where the commit
 * may still change them or leave them out. */
#include "frontend/binder/binding.h"

static Error *check_every_row_is_kept(const Pb__Relation *table, int position) {
    if (table->watermark)
        return error_detail(error_unsupported(position, "RETURNING on a table with a watermark"),
                            "Which rows are late is decided by the commit.");
    if (table->append_only && table->table->n_key)
        return error_detail(
            error_unsupported(position, "RETURNING on an append-only table with a primary key"),
            "Which rows are the first of their key is decided by the commit.");
    return NULL;
}

static Error *check_known(Binder *binder, const Pb__ColumnDef *column, StatementKind kind,
                          int position) {
    Expr *generated;
    TRY(expr_from_proto(binder->arena, column->generated, &generated));
    bool is_proctime = generated && expr_has_flag(generated, FUNCTION_READS_NOW);
    bool is_row_id = column->hidden;
    if (!(is_proctime && kind != STATEMENT_DELETE) && !(is_row_id && kind == STATEMENT_INSERT))
        return NULL;
    return error_detail(error_at(position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                                 "RETURNING of column \"%s\" is not supported", column->name),
                        "Its value is set by the commit.");
}

void scope_add_row(Binder *binder, const Pb__Relation *table, const char *qualifier, size_t first,
                   Scope *scope) {
    arena_push(binder->arena, &scope->tables, qualifier);
    for (size_t i = 0; i < table->n_columns; i++) {
        const Pb__ColumnDef *column = table->columns[i];
        Expr *value = expr_column(binder->arena, type_by_id(column->type), first + i);
        arena_push(binder->arena, &scope->columns,
                   (ScopeColumn){qualifier, column->name, value, column->hidden});
    }
}

Error *bind_returning(Binder *binder, const Statement *statement, BoundWrite *out) {
    const AstWrite *ast = statement->write;
    if (!ast->returning.count) return NULL;
    const Pb__Relation *table = out->table;
    int position = ast->returning.items[0].value->position;
    TRY(check_every_row_is_kept(table, position));

    Arena *arena = binder->arena;
    Scope scope = {0};
    scope_add_row(binder, table, ast->alias.text ? ast->alias.text : table->name, 0, &scope);
    Output output = {0};
    TRY(bind_item_list(binder, &(Clause){"RETURNING", &scope}, ast->returning, true, &output));

    Returning *returning = &out->returning;
    size_t width = output.values.count;
    *returning = (Returning){{output.values, binder->context->eval},
                             {ARENA_ARRAY(arena, const Type *, width), width},
                             output.names.items};
    IndexVec used = {0};
    for (size_t i = 0; i < width; i++) {
        TRY(coerce_untyped(binder, &output.values.items[i]));
        returning->schema.types[i] = output.values.items[i]->type;
        expr_list_columns(arena, output.values.items[i], &used);
    }
    VEC_EACH (column, &used)
        TRY(check_known(binder, table->columns[*column], statement->kind, position));
    return NULL;
}
