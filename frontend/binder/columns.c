/* The column list of a table or source. In its expressions, Expr.column is a position in it. */
#include "common/spelling.h"
#include "frontend/binder/binding.h"

Error *find_column_def(const Pb__Relation *relation, Name name, uint32_t *out) {
    for (*out = 0; *out < relation->n_columns; ++*out)
        if (!relation->columns[*out]->hidden &&
            names_equal(relation->columns[*out]->name, name.text))
            return NULL;
    Error *error =
        error_at(name.position, SQLSTATE_UNDEFINED_COLUMN,
                 "column \"%s\" of relation \"%s\" does not exist", name.text, relation->name);
    Spelling spelling = {.typed = name.text};
    for (size_t i = 0; i < relation->n_columns; i++)
        if (!relation->columns[i]->hidden) spelling_offer(&spelling, relation->columns[i]->name);
    return spelling.best ? error_hint(error, "Perhaps you meant \"%s\".", spelling.best) : error;
}

Error *find_column_defs(Arena *arena, const Pb__Relation *relation, AstNameVec names,
                        IndexVec *out) {
    bool *is_listed = ARENA_ARRAY(arena, bool, relation->n_columns);
    VEC_EACH (name, &names) {
        uint32_t column;
        TRY(find_column_def(relation, *name, &column));
        if (is_listed[column])
            return error_at(name->position, SQLSTATE_DUPLICATE_COLUMN,
                            "column \"%s\" specified more than once", name->text);
        is_listed[column] = true;
        arena_push(arena, out, column);
    }
    return NULL;
}

Error *add_column_def(Binder *binder, Pb__Relation *relation, Name name, Pb__ColumnDef **out) {
    if (relation->n_columns == COLUMNS_MAX)
        return error_at(name.position, SQLSTATE_TOO_MANY_COLUMNS,
                        "tables can have at most %d columns", COLUMNS_MAX);
    for (size_t i = 0; i < relation->n_columns; i++) {
        if (!names_equal(relation->columns[i]->name, name.text)) continue;
        return error_at(name.position, SQLSTATE_DUPLICATE_COLUMN,
                        "column \"%s\" specified more than once", name.text);
    }
    *out = relation->columns[relation->n_columns++] = PB_NEW(binder->arena, column_def);
    (*out)->id = relation->n_columns;
    (*out)->name = (char *)name.text;
    return NULL;
}

static Error *declare_column(Binder *binder, const AstColumn *ast, Pb__Relation *relation) {
    if (names_equal(ast->name.text, "_row_id"))
        return error_at(ast->name.position, SQLSTATE_DUPLICATE_COLUMN,
                        "column name \"_row_id\" conflicts with a system column name");
    if (relation->kind == PB__RELATION__KIND__SOURCE && (ast->not_null || ast->default_value)) {
        return error_hint(
            error_unsupported(ast->name.position, "NOT NULL or DEFAULT on a column of a source"),
            "A missing field is NULL.");
    }
    Pb__ColumnDef *column;
    TRY(add_column_def(binder, relation, ast->name, &column));
    column->not_null = ast->not_null;
    if (!ast->type) return NULL;
    DeclaredType declared;
    TRY(bind_type(ast->type, &declared));
    column->type = declared.type->id;
    column->precision = declared.precision;
    column->scale = declared.scale;
    if (!ast->default_value) return NULL;
    Expr *value;
    TRY(bind_for_column(binder, &(Clause){"DEFAULT expressions"}, ast->default_value, column,
                        &value));
    column->default_value = expr_to_proto(binder->arena, value);
    return NULL;
}

static Error *add_to_scope(Binder *binder, const Pb__Relation *relation, size_t position,
                           Scope *scope) {
    const Pb__ColumnDef *column = relation->columns[position];
    Expr *value = expr_column(binder->arena, type_by_id(column->type), position);
    if (relation->kind == PB__RELATION__KIND__SOURCE)
        TRY(fit_to_type(binder, column_type(column), &value));
    arena_push(binder->arena, &scope->columns, (ScopeColumn){relation->name, column->name, value});
    return NULL;
}

static bool calls(const Expr *expr, const char *function) {
    VEC_EACH (argument, &expr->arguments) {
        if (calls(*argument, function)) return true;
    }
    return expr->kind == EXPR_CALL && names_equal(expr->function->name, function);
}

/* The scope has the plain columns only, so a generated one seems not to exist. */
static Error *explain_missing_column(Error *error, const Ast *ast, const AstCreate *create) {
    if (!error_is(error, SQLSTATE_UNDEFINED_COLUMN)) return error;
    size_t generated = 0;
    VEC_EACH (column, &create->columns) generated += column->generated && column->generated != ast;
    return generated
               ? error_detail(error, "A generated column cannot read another generated column.")
               : error;
}

static Error *bind_generated(Binder *binder, const AstCreate *create, const Scope *plain,
                             const Ast *ast, Pb__ColumnDef *column) {
    Clause clause = {"column generation expressions", plain, .allows_proctime = true};
    Expr *value;
    TRY(explain_missing_column(bind_expr(binder, &clause, ast, &value), ast, create));
    if (!column->type) {
        TRY(coerce_untyped(binder, &value));
        column->type = value->type->id;
    }
    TRY(coerce_to_column(binder, ast->position, column, &value));
    if (calls(value, "now") || expr_has_flag(value, FUNCTION_VOLATILE)) {
        return error_hint(error_at(ast->position, SQLSTATE_INVALID_OBJECT_DEFINITION,
                                   "generation expression is not immutable"),
                          "Use proctime() for the time at which a row comes in, or DEFAULT.");
    }
    column->generated = expr_to_proto(binder->arena, value);
    return NULL;
}

/* Gives the scope of all columns. */
static Error *bind_generated_columns(Binder *binder, const AstCreate *create,
                                     Pb__Relation *relation, Scope *scope) {
    const AstColumn *columns = create->columns.items;
    arena_push(binder->arena, &scope->tables, relation->name);
    for (size_t i = 0; i < relation->n_columns; i++)
        if (!columns[i].generated) TRY(add_to_scope(binder, relation, i, scope));
    Scope plain = *scope;
    for (size_t i = 0; i < relation->n_columns; i++) {
        if (!columns[i].generated) continue;
        TRY(bind_generated(binder, create, &plain, columns[i].generated, relation->columns[i]));
        TRY(add_to_scope(binder, relation, i, scope));
    }
    return NULL;
}

static bool is_integer(const Type *type) {
    return type == &type_smallint || type == &type_integer || type == &type_bigint;
}

static Error *bind_watermark_value(Binder *binder, const Scope *scope, const Ast *ast,
                                   const Type *type, Expr **out) {
    TRY(bind_expr(binder, &(Clause){"watermark expressions", scope}, ast, out));
    if ((*out)->type && (*out)->type != type && !(is_integer(type) && is_integer((*out)->type))) {
        return error_at(ast->position, SQLSTATE_DATATYPE_MISMATCH,
                        "the watermark is of type %s but its column is of type %s",
                        (*out)->type->name, type->name);
    }
    if (expr_has_flag(*out, FUNCTION_READS_NOW | FUNCTION_VOLATILE))
        return error_at(ast->position, SQLSTATE_INVALID_OBJECT_DEFINITION,
                        "watermark expression is not immutable");
    return coerce(binder, ast->position, type, CAST_ASSIGNMENT, out);
}

static Error *bind_watermark(Binder *binder, const AstCreate *create, const Scope *scope,
                             Pb__Relation *relation) {
    if (!create->watermarks.count) return NULL;
    if (create->watermarks.count > 1)
        return error_unsupported(create->watermarks.items[1].column.position,
                                 "more than one watermark");
    const AstWatermark *ast = &create->watermarks.items[0];
    if (!relation->append_only) {
        return error_hint(error_at(ast->column.position, SQLSTATE_INVALID_TABLE_DEFINITION,
                                   "a table with a watermark must be append-only"),
                          "Add APPEND ONLY behind the column list.");
    }
    relation->n_watermark_columns = 1;
    relation->watermark_columns = ARENA_ARRAY(binder->arena, uint32_t, 1);
    TRY(find_column_def(relation, ast->column, relation->watermark_columns));
    const Type *type = type_by_id(relation->columns[relation->watermark_columns[0]]->type);
    if (type != &type_timestamp && type != &type_timestamptz && !is_integer(type)) {
        return error_at(ast->column.position, SQLSTATE_DATATYPE_MISMATCH,
                        "a watermark needs a timestamp, timestamptz or integer column, not type %s",
                        type->name);
    }
    Expr *value;
    TRY(bind_watermark_value(binder, scope, ast->value, type, &value));
    relation->watermark = expr_to_proto(binder->arena, value);
    return NULL;
}

/* Rows are sent to the owner of their key before their proctime() is known. */
static Error *check_key_column(Binder *binder, Name name, const Pb__ColumnDef *column) {
    Expr *generated;
    TRY(expr_from_proto(binder->arena, column->generated, &generated));
    if (!generated || !expr_has_flag(generated, FUNCTION_READS_NOW)) return NULL;
    return error_hint(error_at(name.position, SQLSTATE_INVALID_TABLE_DEFINITION,
                               "column \"%s\" of the primary key cannot depend on proctime()",
                               name.text),
                      "Give it DEFAULT now() instead.");
}

static Error *bind_key(Binder *binder, const AstCreate *create, const Pb__Relation *relation,
                       ColumnList *out) {
    IndexVec key = {0};
    VEC_EACH (name, &create->primary_key) {
        uint32_t column;
        TRY(find_column_def(relation, *name, &column));
        TRY(check_key_column(binder, *name, relation->columns[column]));
        VEC_EACH (earlier, &key) {
            if (*earlier != column) continue;
            return error_at(name->position, SQLSTATE_DUPLICATE_COLUMN,
                            "column \"%s\" appears twice in primary key constraint", name->text);
        }
        arena_push(binder->arena, &key, column);
    }
    *out = (ColumnList){key.items, key.count};
    return NULL;
}

Error *bind_columns(Binder *binder, const AstCreate *create, Pb__Relation *relation,
                    ColumnList *key) {
    if (!create->columns.count) {
        return error_at(create->name.position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                        "a %s without columns is not supported",
                        relation_kind_name(relation->kind));
    }
    relation->columns = ARENA_ARRAY(binder->arena, Pb__ColumnDef *, create->columns.count);
    VEC_EACH (column, &create->columns) TRY(declare_column(binder, column, relation));
    Scope scope = {0};
    TRY(bind_generated_columns(binder, create, relation, &scope));
    TRY(bind_watermark(binder, create, &scope, relation));
    return bind_key(binder, create, relation, key);
}
