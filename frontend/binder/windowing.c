/* TUMBLE and HOP. */
#include "common/types/interval.h"
#include "frontend/binder/binding.h"

static const char *const bound_names[] = {"window_start", "window_end"};

/* What both functions take: a relation, its time column, some lengths and perhaps an offset. */
typedef struct Windowed {
    Input input;
    Expr *time;
    Expr *lengths[2];
    Expr *offset;
} Windowed;

/* In months if it has any, and otherwise in microseconds. */
static Int128 length_of(const Expr *interval) {
    const Interval *value = &interval->value.interval;
    return value->months ? value->months : interval_span(*value);
}

static Error *bind_interval(Binder *binder, const Ast *call, size_t argument, Expr **out) {
    const Ast *ast = call->arguments.items[argument];
    TRY(bind_expr(binder, &(Clause){"functions in FROM"}, ast, out));
    if ((*out)->type && (*out)->type != &type_interval) {
        return error_hint(error_at(ast->position, SQLSTATE_DATATYPE_MISMATCH,
                                   "argument %zu of %s must be type interval, not type %s",
                                   argument + 1, call->text, (*out)->type->name),
                          "Write it like INTERVAL '10 seconds'.");
    }
    TRY(coerce(binder, ast->position, &type_interval, CAST_IMPLICIT, out));
    TRY(evaluate(binder, "the intervals of a window", ast->position, out));
    if (!(*out)->is_null || binder->context->describes) return NULL;
    return error_at(ast->position, SQLSTATE_NULL_VALUE_NOT_ALLOWED,
                    "argument %zu of %s must not be null", argument + 1, call->text);
}

static Error *check_length(const Expr *length, int position) {
    if (length->is_null) return NULL;
    const Interval *value = &length->value.interval;
    if (value->months && (value->days || value->micros)) {
        return error_at(position, SQLSTATE_INVALID_PARAMETER_VALUE,
                        "the length of a window cannot mix months with days or smaller units");
    }
    if (length_of(length) > 0) return NULL;
    return error_at(position, SQLSTATE_INVALID_PARAMETER_VALUE,
                    "the length of a window must be positive");
}

static Error *bind_windowed_input(Binder *binder, const Ast *call, Input *out) {
    const Ast *ast = call->arguments.items[0];
    AstFrom from = {.kind = FROM_RELATION, .position = ast->position};
    if (ast->kind == AST_SUBQUERY) {
        from.kind = FROM_SUBQUERY;
        from.query = ast->query;
    } else {
        TRY(bind_relation_argument(call, &from.name));
    }
    TRY(bind_from(binder, &from, out));
    VEC_EACH (column, &out->scope.columns) {
        if (!names_equal(column->name, bound_names[0]) &&
            !names_equal(column->name, bound_names[1]))
            continue;
        return error_hint(error_at(ast->position, SQLSTATE_DUPLICATE_COLUMN,
                                   "the input of %s has a column \"%s\" already", call->text,
                                   column->name),
                          "Rename it in a WITH query.");
    }
    return NULL;
}

static Error *bind_time_column(Binder *binder, const Ast *call, Windowed *windowed) {
    const Ast *ast = call->arguments.items[1];
    if (ast->kind != AST_COLUMN)
        return error_at(ast->position, SQLSTATE_INVALID_COLUMN_REFERENCE,
                        "the second argument of %s must be the name of a column", call->text);
    TRY(bind_expr(binder, &(Clause){"functions in FROM", &windowed->input.scope}, ast,
                  &windowed->time));
    const Type *type = windowed->time->type;
    if (type == &type_timestamp || type == &type_timestamptz) return NULL;
    if (type == &type_date)
        return coerce(binder, ast->position, &type_timestamp, CAST_EXPLICIT, &windowed->time);
    return error_at(ast->position, SQLSTATE_DATATYPE_MISMATCH,
                    "the time column of %s must be a timestamp, timestamptz or date, not type %s",
                    call->text, type->name);
}

static Error *bind_windowed(Binder *binder, const Ast *call, size_t length_count, const char *usage,
                            Windowed *out) {
    size_t required = 2 + length_count;
    if (call->arguments.count != required && call->arguments.count != required + 1) {
        return error_hint(error_at(call->position, SQLSTATE_UNDEFINED_FUNCTION,
                                   "%s takes %zu or %zu arguments", call->text, required,
                                   required + 1),
                          "Write %s.", usage);
    }
    TRY(bind_windowed_input(binder, call, &out->input));
    TRY(bind_time_column(binder, call, out));
    for (size_t i = 0; i < length_count; i++) {
        TRY(bind_interval(binder, call, 2 + i, &out->lengths[i]));
        TRY(check_length(out->lengths[i], call->arguments.items[2 + i]->position));
    }
    if (call->arguments.count > required)
        return bind_interval(binder, call, required, &out->offset);
    out->offset = expr_constant(binder->arena, &type_interval, &(Interval){0});
    return NULL;
}

/* Projects the input's columns and, behind them, some more. */
static void extend(Binder *binder, Input *input, ExprVec more, const char *const *more_names) {
    ExprVec values = {0};
    NameVec names = {0};
    VEC_EACH (column, &input->scope.columns) {
        arena_push(binder->arena, &values, column->value);
        arena_push(binder->arena, &names, column->name);
    }
    for (size_t i = 0; i < more.count; i++) {
        arena_push(binder->arena, &values, more.items[i]);
        arena_push(binder->arena, &names, more_names[i]);
    }
    input->rel = rel_project(binder->plan, input->rel, values, names.items);
    for (size_t i = 0; i < input->scope.columns.count; i++)
        input->scope.columns.items[i].value = rel_column(binder->plan, input->rel, i);
}

/* Puts the last two columns of the input's Rel into its scope. */
static void expose_bounds(Binder *binder, const Ast *call, Input *input) {
    Scope *scope = &input->scope;
    input->rel->position = call->position;
    for (size_t i = 0; i < 2; i++) {
        Expr *bound = rel_column(binder->plan, input->rel, input->rel->columns.count - 2 + i);
        arena_push(binder->arena, &scope->columns,
                   (ScopeColumn){scope->tables.count ? scope->tables.items[0] : NULL,
                                 bound_names[i], bound});
    }
}

Error *bind_tumble(Binder *binder, const Ast *call, Input *out) {
    Windowed windowed = {0};
    TRY(bind_windowed(binder, call, 1, "TUMBLE(relation, time_column, size [, offset])",
                      &windowed));
    Expr *start, *end;
    TRY(build_call(binder, call->position, "tumble_start",
                   EXPRS(binder, windowed.time, windowed.lengths[0], windowed.offset), &start));
    TRY(build_call(binder, call->position, "tumble_end",
                   EXPRS(binder, windowed.time, windowed.lengths[0], windowed.offset), &end));
    *out = windowed.input;
    extend(binder, out, EXPRS(binder, start, end), bound_names);
    expose_bounds(binder, call, out);
    return NULL;
}

Error *bind_hop(Binder *binder, const Ast *call, Input *out) {
    Windowed windowed = {0};
    TRY(bind_windowed(binder, call, 2, "HOP(relation, time_column, slide, size [, offset])",
                      &windowed));
    Expr *slide = windowed.lengths[0], *size = windowed.lengths[1];
    if (!slide->is_null && !size->is_null &&
        (!slide->value.interval.months != !size->value.interval.months ||
         length_of(size) % length_of(slide))) {
        return error_hint(error_at(call->arguments.items[3]->position,
                                   SQLSTATE_INVALID_PARAMETER_VALUE,
                                   "the size of a hopping window must be a multiple of its slide"),
                          "The slide comes first. Either both are in months, or neither is.");
    }
    if (!slide->is_null && !size->is_null &&
        length_of(size) / length_of(slide) > HOP_WINDOWS_PER_ROW_MAX) {
        return error_at(call->arguments.items[3]->position, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                        "the size of a hopping window can be at most %d times its slide",
                        HOP_WINDOWS_PER_ROW_MAX);
    }
    *out = windowed.input;
    ColumnId time = windowed.time->column;
    if (windowed.time->kind != EXPR_COLUMN) {
        extend(binder, out, EXPRS(binder, windowed.time), (const char *[]){"time"});
        time = vec_last(&out->rel->columns);
    }
    out->rel = rel_hop(binder->plan, out->rel, time, slide, size, windowed.offset);
    expose_bounds(binder, call, out);
    return NULL;
}
