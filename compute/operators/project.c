/* Computes columns, and maps watermarks through those that never decrease. */
#include "compute/operators/narrow_expr.h"
#include "compute/operators/watermarks.h"

typedef struct Project {
    Operator base;
    Expr **values;
    NarrowExpr *rising; // one for each of the plan's watermark_outputs
    WatermarkSet sent;
} Project;

static Error *project_open(Operator *op) {
    Project *project = (Project *)op;
    const Pb__Project *plan = op->plan->project;
    project->values = ARENA_ARRAY(op->arena, Expr *, plan->n_values);
    for (size_t i = 0; i < plan->n_values; i++)
        TRY(expr_from_proto(op->arena, plan->values[i], &project->values[i]));
    project->rising = ARENA_ARRAY(op->arena, NarrowExpr, plan->n_watermark_outputs);
    for (size_t i = 0; i < plan->n_watermark_outputs; i++) {
        Expr *value = project->values[plan->watermark_outputs[i]];
        project->rising[i] = narrow_expr(op->arena, value, op->inputs[0]);
        CHECK(project->rising[i].columns.count == 1);
    }
    return NULL;
}

static Error *project_on_chunk(Operator *op, UNUSED int port, Chunk *chunk) {
    Project *project = (Project *)op;
    AUTO(chunk_unref) Chunk *out = chunk_new(op->schema.width, chunk->rows);
    for (size_t i = 0; i < out->width; i++)
        TRY(expr_eval(project->values[i], &op->flow->eval, chunk, &out->columns[i]));
    chunk_share_weights(out, chunk);
    operator_emit(op, TAKE(out));
    return NULL;
}

/* False if the expression has no value there. That is no row's failure, so it is not logged. */
static bool map_watermark(const Operator *op, const Expr *expr, Watermark mark, int64_t *out) {
    // Infinity has no window, but has passed them all.
    *out = INT64_MAX;
    if (mark.value == INT64_MAX &&
        (expr->type == &type_timestamp || expr->type == &type_timestamptz))
        return true;
    AUTO(chunk_unref) Chunk *row = chunk_new(1, 1);
    row->columns[0] = column_repeat(op->inputs[0].types[mark.column], &mark.value, 1);
    EvalContext strict = {.zone = op->flow->eval.zone, .now = op->flow->eval.now};
    AUTO(column_unref) Column *mapped = NULL;
    AUTO(error_free) Error *error = expr_eval(expr, &strict, row, &mapped);
    if (error || column_is_null(mapped, 0)) return false;
    *out = integer_load(mapped->type, column_at(mapped, 0));
    return true;
}

static Error *project_on_watermark(Operator *op, UNUSED int port, Watermark mark) {
    Project *project = (Project *)op;
    const Pb__Project *plan = op->plan->project;
    for (size_t i = 0; i < plan->n_watermark_outputs; i++) {
        Watermark mapped = {.column = plan->watermark_outputs[i]};
        if (project->rising[i].columns.items[0] == mark.column &&
            map_watermark(op, project->rising[i].expr, mark, &mapped.value) &&
            watermarks_raise(&project->sent, mapped))
            operator_emit_watermark(op, mapped);
    }
    return NULL;
}

static void project_close(Operator *op) {
    vec_fini(&((Project *)op)->sent);
}

const OperatorKind project_operator = {
    .name = "Project",
    .size = sizeof(Project),
    .open = project_open,
    .on_chunk = project_on_chunk,
    .on_watermark = project_on_watermark,
    .close = project_close,
};
