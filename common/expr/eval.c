#include "common/expr/eval.h"

/* Some of a chunk's rows, in rising order. On the heap, since evaluation recurses. */
typedef struct Subset {
    RowIndex *rows;
    size_t count;
} Subset;

static Subset subset_new(size_t capacity) {
    return (Subset){mem_alloc((capacity + 1) * sizeof(RowIndex))};
}

static Subset subset_of_all(const Chunk *chunk) {
    Subset all = subset_new(chunk->rows);
    for (; all.count < chunk->rows; all.count++) all.rows[all.count] = all.count;
    return all;
}

static void subset_fini(Subset *subset) {
    mem_free(subset->rows);
}
DEFINE_AUTO_VALUE(Subset, subset_fini)

static size_t row_mask(const Column *column) {
    return column->is_constant ? 0 : SIZE_MAX;
}

/* The result may be constant. The chunk has at least one row. */
static Error *evaluate(const Expr *expr, const EvalContext *context, const Chunk *chunk,
                       Column **out);

static void gather_inputs(const Expr *expr, const Chunk *chunk, Subset subset, Chunk *part) {
    VEC_EACH (argument, &expr->arguments) gather_inputs(*argument, chunk, subset, part);
    if (expr->kind == EXPR_COLUMN && !part->columns[expr->column])
        part->columns[expr->column] =
            column_gather(chunk->columns[expr->column], subset.rows, subset.count);
}

/* One value for each row of the subset. */
static Error *evaluate_for(const Expr *expr, const EvalContext *context, const Chunk *chunk,
                           Subset subset, Column **out) {
    if (subset.count == chunk->rows) return evaluate(expr, context, chunk, out);
    AUTO(chunk_unref) Chunk *part = chunk_new(chunk->width, subset.count);
    gather_inputs(expr, chunk, subset, part);
    return evaluate(expr, context, part, out);
}

static void inherit_nulls(Column *result, const Column *argument, size_t rows) {
    if (!argument->nulls) return;
    bool *nulls = column_nulls(result);
    size_t mask = row_mask(argument);
    for (size_t i = 0; i < rows; i++) nulls[i] |= argument->nulls[i & mask];
}

static Error *evaluate_call(const Expr *expr, const EvalContext *context, const Chunk *chunk,
                            Column **out) {
    const Function *function = expr->function;
    AUTO(chunk_unref) Chunk *arguments = chunk_new(expr->arguments.count, chunk->rows);
    bool is_constant = !(function->flags & FUNCTION_VOLATILE);
    for (size_t i = 0; i < arguments->width; i++) {
        TRY(evaluate(expr->arguments.items[i], context, chunk, &arguments->columns[i]));
        is_constant &= arguments->columns[i]->is_constant;
    }
    size_t rows = is_constant ? 1 : chunk->rows;
    AUTO(column_unref) Column *result = column_new(expr->type, rows);
    result->is_constant = is_constant;
    for (size_t i = 0; i < arguments->width; i++) {
        if (!(function->flags & FUNCTION_TAKES_NULL))
            inherit_nulls(result, arguments->columns[i], rows);
        if (expr->type->representation == REPRESENT_BYTES)
            column_hold_strings_of(result, arguments->columns[i]);
    }
    // Loops over booleans read them without looking at the NULLs first.
    if (expr->type == &type_boolean) memset(result->values, 0, rows);
    TRY(function->kernel(&(Call){context, arguments->columns, arguments->width, rows, result}));
    *out = TAKE(result);
    return NULL;
}

/* Whether the row is `wanted` and not NULL. */
ALWAYS_INLINE bool row_is(const Column *column, size_t row, bool wanted) {
    return (column->values[row] == wanted) & !column_is_null(column, row);
}

static Error *evaluate_logic(const Expr *expr, const EvalContext *context, const Chunk *chunk,
                             Column **out) {
    bool decisive = expr->kind == EXPR_OR, otherwise = !decisive;
    AUTO(column_unref) Column *result = column_repeat(&type_boolean, &otherwise, chunk->rows);
    AUTO(subset_fini) Subset open = subset_of_all(chunk);
    for (size_t a = 0; a < expr->arguments.count && open.count; a++) {
        AUTO(column_unref) Column *term = NULL;
        TRY(evaluate_for(expr->arguments.items[a], context, chunk, open, &term));
        bool *nulls = term->nulls ? column_nulls(result) : result->nulls;
        size_t mask = row_mask(term), kept = 0;
        for (size_t i = 0; i < open.count; i++) {
            RowIndex row = open.rows[i];
            bool is_decided = row_is(term, i & mask, decisive);
            COLUMN_VALUES(bool, result)[row] = is_decided == decisive;
            if (nulls) nulls[row] = !is_decided && (nulls[row] || column_is_null(term, i & mask));
            open.rows[kept] = row;
            kept += !is_decided;
        }
        open.count = kept;
    }
    *out = TAKE(result);
    return NULL;
}

static Error *fill(Column *result, const Expr *value, const EvalContext *context,
                   const Chunk *chunk, Subset subset) {
    if (!subset.count) return NULL;
    AUTO(column_unref) Column *values = NULL;
    TRY(evaluate_for(value, context, chunk, subset, &values));
    column_scatter(result, subset.rows, values, subset.count);
    return NULL;
}

static Error *evaluate_case(const Expr *expr, const EvalContext *context, const Chunk *chunk,
                            Column **out) {
    AUTO(column_unref) Column *result = column_new(expr->type, chunk->rows);
    AUTO(subset_fini) Subset open = subset_of_all(chunk);
    AUTO(subset_fini) Subset chosen = subset_new(chunk->rows);
    for (size_t a = 0; a + 1 < expr->arguments.count && open.count; a += 2) {
        AUTO(column_unref) Column *condition = NULL;
        TRY(evaluate_for(expr->arguments.items[a], context, chunk, open, &condition));
        size_t mask = row_mask(condition), kept = chosen.count = 0;
        for (size_t i = 0; i < open.count; i++) {
            bool holds = row_is(condition, i & mask, true);
            chosen.rows[chosen.count] = open.rows[kept] = open.rows[i];
            chosen.count += holds;
            kept += !holds;
        }
        open.count = kept;
        TRY(fill(result, expr->arguments.items[a + 1], context, chunk, chosen));
    }
    TRY(fill(result, vec_last(&expr->arguments), context, chunk, open));
    *out = TAKE(result);
    return NULL;
}

static Error *evaluate_coalesce(const Expr *expr, const EvalContext *context, const Chunk *chunk,
                                Column **out) {
    AUTO(column_unref) Column *result = column_new(expr->type, chunk->rows);
    AUTO(subset_fini) Subset open = subset_of_all(chunk);
    for (size_t a = 0; a < expr->arguments.count && open.count; a++) {
        TRY(fill(result, expr->arguments.items[a], context, chunk, open));
        size_t kept = 0;
        for (size_t i = 0; result->nulls && i < open.count; i++) {
            open.rows[kept] = open.rows[i];
            kept += result->nulls[open.rows[i]];
        }
        open.count = kept;
    }
    if (!open.count) mem_free(TAKE(result->nulls));
    *out = TAKE(result);
    return NULL;
}

static Error *evaluate(const Expr *expr, const EvalContext *context, const Chunk *chunk,
                       Column **out) {
    switch (expr->kind) {
    case EXPR_CONSTANT:
        *out = column_repeat(expr->type, expr->is_null ? NULL : &expr->value, 1);
        (*out)->is_constant = true;
        return NULL;
    case EXPR_COLUMN:
        DCHECK(expr->column < chunk->width && chunk->columns[expr->column]->type == expr->type);
        *out = column_ref(chunk->columns[expr->column]);
        return NULL;
    case EXPR_CALL:
        return evaluate_call(expr, context, chunk, out);
    case EXPR_AND:
    case EXPR_OR:
        return evaluate_logic(expr, context, chunk, out);
    case EXPR_CASE:
        return evaluate_case(expr, context, chunk, out);
    case EXPR_COALESCE:
        return evaluate_coalesce(expr, context, chunk, out);
    }
    UNREACHABLE();
}

static Error *eval_all(const Expr *expr, const EvalContext *context, const Chunk *chunk,
                       Column **out) {
    if (!chunk->rows) {
        *out = column_new(expr->type, 0);
        return NULL;
    }
    AUTO(column_unref) Column *result = NULL;
    TRY(evaluate(expr, context, chunk, &result));
    *out = result->is_constant ? column_repeat(expr->type, column_get(result, 0), chunk->rows)
                               : TAKE(result);
    return NULL;
}

static Error *select_all(const Expr *condition, const EvalContext *context, const Chunk *chunk,
                         RowIndex *rows, size_t *count) {
    // A row that one term has not passed is out, whether that term was false or NULL.
    bool is_conjunction = condition->kind == EXPR_AND;
    const Expr *const *terms =
        is_conjunction ? (const Expr *const *)condition->arguments.items : &condition;
    Subset open = {rows, chunk->rows};
    for (size_t i = 0; i < open.count; i++) rows[i] = i;
    for (size_t t = 0; t < (is_conjunction ? condition->arguments.count : 1) && open.count; t++) {
        AUTO(column_unref) Column *term = NULL;
        TRY(evaluate_for(terms[t], context, chunk, open, &term));
        size_t mask = row_mask(term), kept = 0;
        for (size_t i = 0; i < open.count; i++) {
            rows[kept] = rows[i];
            kept += row_is(term, i & mask, true);
        }
        open.count = kept;
    }
    *count = open.count;
    return NULL;
}

static void note_failure(void *has_failed, Error *error) {
    *(bool *)has_failed = true;
    error_free(error);
}

/* A retraction fails just as its row did, and that has been reported. A kernel does not know which
 * rows are retractions, so among them failures are only noted. If there were any, the other rows
 * are worked out once more, for the report. */
static EvalContext quiet_context(const EvalContext *context, const Chunk *chunk, bool *has_failed) {
    if (!context->on_failure || !chunk->weights) return *context;
    EvalContext quiet = *context;
    quiet.on_failure = note_failure;
    quiet.owner = has_failed;
    return quiet;
}

static Chunk *insertions_of(const Chunk *chunk) {
    RowIndex rows[CHUNK_ROWS_MAX];
    size_t count = 0;
    for (size_t row = 0; row < chunk->rows; row++)
        if (chunk_weight(chunk, row) > 0) rows[count++] = row;
    return chunk_gather(chunk, rows, count);
}

Error *expr_eval(const Expr *expr, const EvalContext *context, const Chunk *chunk, Column **out) {
    bool has_failed = false;
    EvalContext quiet = quiet_context(context, chunk, &has_failed);
    TRY(eval_all(expr, &quiet, chunk, out));
    if (LIKELY(!has_failed)) return NULL;
    AUTO(chunk_unref) Chunk *insertions = insertions_of(chunk);
    AUTO(column_unref) Column *unused = NULL;
    return eval_all(expr, context, insertions, &unused);
}

Error *expr_select(const Expr *condition, const EvalContext *context, const Chunk *chunk,
                   RowIndex *rows, size_t *count) {
    bool has_failed = false;
    EvalContext quiet = quiet_context(context, chunk, &has_failed);
    TRY(select_all(condition, &quiet, chunk, rows, count));
    if (LIKELY(!has_failed)) return NULL;
    AUTO(chunk_unref) Chunk *insertions = insertions_of(chunk);
    RowIndex unused[CHUNK_ROWS_MAX];
    return select_all(condition, context, insertions, unused, &(size_t){0});
}

Error *expr_eval_constant(Arena *arena, const Expr *expr, const EvalContext *context, Expr **out) {
    if (expr->kind == EXPR_CONSTANT) {
        *out = (Expr *)expr;
        return NULL;
    }
    AUTO(chunk_unref) Chunk *one_row = chunk_new(0, 1);
    AUTO(column_unref) Column *result = NULL;
    TRY(evaluate(expr, context, one_row, &result));
    *out = expr_constant(arena, expr->type, column_get(result, 0));
    return NULL;
}
