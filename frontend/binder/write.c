/* INSERT, UPDATE and DELETE. Rows are made in two steps, the plain columns and then the generated
 * ones, so that a generated column sees the very values that are stored. */
#include "common/expr/eval.h"
#include "common/types/time_zone.h"
#include "frontend/binder/binding.h"

typedef struct Writer {
    Binder binder;
    const AstWrite *ast;
    const Pb__Relation *table;
    BoundWrite *out;
} Writer;

/* A DEFAULT or the expression of a generated column. NULL for NULL. */
static Error *load_expr(Binder *binder, const Pb__Expr *stored, Expr **out) {
    TRY(expr_from_proto(binder->arena, stored, out));
    if (*out && expr_has_flag(*out, FUNCTION_READS_NOW)) binder->reads->uses_now = true;
    return NULL;
}

static Error *load_default(Binder *binder, const Pb__ColumnDef *column, Expr **out) {
    TRY(load_expr(binder, column->default_value, out));
    if (!*out) *out = expr_constant(binder->arena, type_by_id(column->type), NULL);
    return NULL;
}

static Error *assigned_generated(int position, const Pb__ColumnDef *column) {
    return error_detail(error_at(position, SQLSTATE_GENERATED_ALWAYS,
                                 "cannot store a non-DEFAULT value in column \"%s\"", column->name),
                        "Column \"%s\" is a generated column.", column->name);
}

static Error *bind_assigned(Binder *binder, const Clause *clause, const Ast *ast,
                            const Pb__ColumnDef *column, Expr **out) {
    if (ast->kind == AST_DEFAULT) return load_default(binder, column, out);
    if (column->generated) return assigned_generated(ast->position, column);
    return bind_for_column(binder, clause, ast, column, out);
}

ExprVec empty_row(Arena *arena, const Pb__Relation *table) {
    size_t width = table->n_columns;
    return (ExprVec){ARENA_ARRAY(arena, Expr *, width), width, width};
}

Error *fill_defaults(Binder *binder, const Pb__Relation *table, ExprVec row) {
    for (size_t i = 0; i < row.count; i++)
        if (!row.items[i]) TRY(load_default(binder, table->columns[i], &row.items[i]));
    return NULL;
}

/* The expression that reads a column of a Rel or, if that is NULL, of a chunk. */
static Expr *input_column(Binder *binder, Rel *rel, size_t position, const Type *type) {
    return rel ? rel_column(binder->plan, rel, position)
               : expr_column(binder->arena, type, position);
}

Error *project_chunk(const EvalContext *context, ExprVec row, Chunk **chunk) {
    AUTO(chunk_unref) Chunk *projected = chunk_new(row.count, (*chunk)->rows);
    for (size_t i = 0; i < row.count; i++)
        TRY(expr_eval(row.items[i], context, *chunk, &projected->columns[i]));
    chunk_unref(*chunk);
    *chunk = TAKE(projected);
    return NULL;
}

/* Replaces the rows so far, which are a Rel or chunks, by a value for each of the table's columns.
 */
static Error *project_rows(Writer *writer, ExprVec row) {
    Binder *binder = &writer->binder;
    BoundWrite *out = writer->out;
    VEC_EACH (chunk, &out->chunks) TRY(project_chunk(&binder->context->eval, row, chunk));
    if (!out->rel) return NULL;
    const char **names = ARENA_ARRAY(binder->arena, const char *, row.count);
    for (size_t i = 0; i < row.count; i++) names[i] = writer->table->columns[i]->name;
    out->rel = rel_project(binder->plan, out->rel, row, names);
    return NULL;
}

Error *load_generated(Binder *binder, const Pb__Relation *table, Projection *out) {
    bool has_generated = false;
    for (size_t i = 0; i < table->n_columns; i++)
        has_generated |= table->columns[i]->generated != NULL;
    if (!has_generated) return NULL;
    *out = (Projection){empty_row(binder->arena, table), binder->context->eval};
    out->eval.now++; // the earliest epoch that the rows can get
    for (size_t i = 0; i < table->n_columns; i++) {
        Expr **value = &out->row.items[i];
        TRY(load_expr(binder, table->columns[i]->generated, value));
        if (!*value) *value = expr_column(binder->arena, type_by_id(table->columns[i]->type), i);
    }
    return time_zone_find(str_of(table->time_zone), &out->eval.zone);
}

/* The columns that an INSERT of `width` values fills. Without a list these are the leading ones. */
static Error *find_targets(Writer *writer, size_t width, int position, IndexVec *out) {
    const Pb__Relation *table = writer->table;
    Arena *arena = writer->binder.arena;
    AstNameVec names = writer->ast->columns;
    TRY(find_column_defs(arena, table, names, out));
    for (size_t i = 0; !names.count && i < MIN(width, table->n_columns); i++)
        if (!table->columns[i]->hidden) arena_push(arena, out, i);
    if (width > out->count)
        return error_at(position, SQLSTATE_SYNTAX_ERROR,
                        "INSERT has more expressions than target columns");
    if (width < out->count)
        return error_at(names.items[width].position, SQLSTATE_SYNTAX_ERROR,
                        "INSERT has more target columns than expressions");
    return NULL;
}

/* Each value is cast to its own column, not first to the type of the others below it. */
static Error *bind_inserted_values(Writer *writer, const AstQuery *query, ExprVec row) {
    Binder *binder = &writer->binder;
    Pb__ColumnDef *const *columns = writer->table->columns;
    TRY(check_rows(query));
    size_t width = query->rows.items[0].count;
    IndexVec targets = {0};
    TRY(find_targets(writer, width, vec_last(&query->rows.items[0])->position, &targets));
    Schema schema = {ARENA_ARRAY(binder->arena, const Type *, width), width};
    for (size_t i = 0; i < targets.count; i++) {
        schema.types[i] = type_by_id(columns[targets.items[i]]->type);
        row.items[targets.items[i]] = input_column(binder, NULL, i, schema.types[i]);
    }
    Expr **values = ARENA_ARRAY(binder->arena, Expr *, width);
    size_t rows_left = query->rows.count;
    VEC_EACH (asts, &query->rows) {
        binder->parts = 0; // these rows are bound just once, so there may be any number
        for (size_t i = 0; i < targets.count; i++)
            TRY(bind_assigned(binder, &(Clause){"VALUES"}, asts->items[i],
                              columns[targets.items[i]], &values[i]));
        if (!binder->context->describes)
            TRY(append_row(binder, *asts, values, schema, rows_left--, &writer->out->chunks));
    }
    return NULL;
}

static Error *bind_inserted_query(Writer *writer, const AstQuery *query, ExprVec row) {
    Output output;
    TRY(bind_output(&writer->binder, query, &output));
    IndexVec targets = {0};
    TRY(find_targets(writer, output.values.count, query->position, &targets));
    for (size_t i = 0; i < targets.count; i++) {
        const Pb__ColumnDef *column = writer->table->columns[targets.items[i]];
        if (column->generated) return assigned_generated(query->position, column);
        TRY(coerce_to_column(&writer->binder, query->position, column, &output.values.items[i]));
        row.items[targets.items[i]] = output.values.items[i];
    }
    writer->out->rel = output.rel;
    return NULL;
}

static Error *bind_insert(Writer *writer) {
    const AstQuery *query = writer->ast->rows;
    ExprVec row = empty_row(writer->binder.arena, writer->table);
    if (!query) {
        if (!writer->binder.context->describes) vec_push(&writer->out->chunks, chunk_new(0, 1));
    } else if (query->kind == QUERY_VALUES && !query->with.ctes.count && !query->order.count &&
               !query->limit && !query->offset) {
        TRY(bind_inserted_values(writer, query, row));
    } else {
        TRY(bind_inserted_query(writer, query, row));
    }
    TRY(fill_defaults(&writer->binder, writer->table, row));
    TRY(project_rows(writer, row));
    TRY(bind_conflict(&writer->binder, writer->ast, writer->out));
    return load_generated(&writer->binder, writer->table, &writer->out->generated);
}

/* The rows that WHERE selects. */
static Error *bind_old_rows(Writer *writer, const char *verb, Input *out) {
    Binder *binder = &writer->binder;
    const AstWrite *ast = writer->ast;
    if (writer->table->append_only)
        return error_at(ast->table.position, SQLSTATE_WRONG_OBJECT_TYPE,
                        "cannot %s append-only table \"%s\"", verb, writer->table->name);
    binder_note_read(binder, writer->table);
    out->rel = rel_scan(binder->plan, writer->table, 0);
    TRY(scope_of_relation(binder, writer->table, out->rel, &out->scope));
    if (ast->alias.text) TRY(scope_rename(binder, &out->scope, ast->alias.text, (AstNameVec){0}));
    TRY(bind_where(binder, ast->where, out));
    writer->out->rel = out->rel;
    return NULL;
}

/* Fails if the column is part of the key, or a part of the key is generated from it. */
static Error *check_not_key(Arena *arena, const Pb__Relation *table, Name name, uint32_t column) {
    const Pb__TableSpec *spec = table->table;
    IndexVec fixed = {0};
    for (size_t i = 0; i < spec->n_key; i++) {
        Expr *generated;
        TRY(expr_from_proto(arena, table->columns[spec->key[i]]->generated, &generated));
        if (generated) expr_list_columns(arena, generated, &fixed);
        arena_push(arena, &fixed, spec->key[i]);
    }
    VEC_EACH (part, &fixed) {
        if (*part != column) continue;
        return error_hint(error_at(name.position, SQLSTATE_INVALID_COLUMN_REFERENCE,
                                   "cannot update column \"%s\", on which the primary key depends",
                                   name.text),
                          "Delete the row and insert it again.");
    }
    return NULL;
}

/* `SET id = excluded.id`, which tools write, changes nothing. */
static bool restates_key(const AstWrite *ast, const Pb__Relation *table, uint32_t column,
                         const Expr *value) {
    if (!ast->conflict || value->kind != EXPR_COLUMN || value->column % table->n_columns != column)
        return false;
    for (size_t i = 0; i < table->table->n_key; i++)
        if (table->table->key[i] == column) return true;
    return false;
}

Error *bind_assignments(Binder *binder, const AstWrite *ast, const Pb__Relation *table,
                        const Scope *scope, ExprVec row) {
    VEC_EACH (assignment, &ast->assignments) {
        Name name = assignment->column;
        uint32_t column;
        TRY(find_column_def(table, name, &column));
        if (row.items[column])
            return error_at(name.position, SQLSTATE_SYNTAX_ERROR,
                            "multiple assignments to same column \"%s\"", name.text);
        TRY(bind_assigned(binder, &(Clause){"UPDATE", scope}, assignment->value,
                          table->columns[column], &row.items[column]));
        if (!restates_key(ast, table, column, row.items[column]))
            TRY(check_not_key(binder->arena, table, name, column));
    }
    return NULL;
}

static Error *bind_update(Writer *writer) {
    Input old;
    TRY(bind_old_rows(writer, "update", &old));
    ExprVec row = empty_row(writer->binder.arena, writer->table);
    TRY(bind_assignments(&writer->binder, writer->ast, writer->table, &old.scope, row));
    for (size_t i = 0; i < row.count; i++)
        if (!row.items[i]) row.items[i] = rel_column(writer->binder.plan, old.rel, i);
    TRY(project_rows(writer, row));
    return load_generated(&writer->binder, writer->table, &writer->out->generated);
}

static Error *bind_rows(Writer *writer, StatementKind kind) {
    if (kind == STATEMENT_INSERT) return bind_insert(writer);
    if (kind == STATEMENT_UPDATE) return bind_update(writer);
    return bind_old_rows(writer, "delete from", &(Input){0});
}

Error *bind_written_table(const Catalog *catalog, const QualifiedName *name,
                          const Pb__Relation **out) {
    TRY(bind_relation_name(catalog, name, out));
    if ((*out)->kind == PB__RELATION__KIND__TABLE) return NULL;
    return error_at(name->position, SQLSTATE_WRONG_OBJECT_TYPE, "cannot change %s \"%s\"",
                    relation_kind_name((*out)->kind), (*out)->name);
}

Error *bind_write(const BindContext *context, const Statement *statement, BoundWrite *out) {
    *out = (BoundWrite){0};
    const AstWrite *ast = statement->write;
    TRY(bind_written_table(context->catalog, &ast->table, &out->table));
    Writer writer = {binder_new(context, &out->reads, &out->held), ast, out->table, out};
    out->plan = writer.binder.plan;
    TRY(with_open(&writer.binder, &ast->with));
    TRY(bind_rows(&writer, statement->kind));
    TRY(bind_returning(&writer.binder, statement, out));
    TRY(with_close(&writer.binder, &ast->with));
    binder_finish(&writer.binder);
    return NULL;
}

void bound_write_fini(BoundWrite *write) {
    chunks_fini(&write->chunks);
    chunks_fini(&write->held);
}
