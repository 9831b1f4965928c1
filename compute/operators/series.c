/* generate_series: counts from a start to a stop, which in a job may move with now(). */
#include "common/expr/resolve.h"
#include "common/hash.h"
#include "compute/state/state_table.h"

typedef struct Position {
    StateEntry entry;
    bool is_exhausted; // the next value does not fit the type
    Datum next;
} Position;

typedef struct Series {
    Operator base;
    Expr *start, *stop, *step;
    Expr *successor; // of column 0
    int direction;   // 0 if the series is empty
    int64_t stride;  // if not 0, what `successor` adds to a value that is stored as an integer
    Expr *limit;     // what `stop` comes to at present; NULL until the series may run
    Arena limit_arena;
    StateTable state; // of one Position
} Series;

static bool series_reads_clock(const Pb__PlanNode *plan) {
    AUTO(arena_fini) Arena arena = {0};
    Expr *stop;
    AUTO(error_free) Error *error = expr_from_proto(&arena, plan->series->stop, &stop);
    return !error && expr_has_flag(stop, FUNCTION_READS_NOW);
}

static Error *constant_from_proto(Operator *op, const Pb__Expr *proto, Expr **out) {
    TRY(expr_from_proto(op->arena, proto, out));
    return expr_eval_constant(op->arena, *out, &op->flow->eval, out);
}

static Error *fail(Series *series, Error *error) {
    const EvalContext *eval = &series->base.flow->eval;
    if (!eval->on_failure) return error;
    eval->on_failure(eval->owner, error);
    return NULL;
}

static int64_t stride_of(const Expr *step) {
    if (step->type->representation == REPRESENT_INTEGER)
        return integer_load(step->type, &step->value);
    const Interval *interval = &step->value.interval;
    return step->type == &type_interval && !interval->months && !interval->days ? interval->micros
                                                                                : 0;
}

static Error *series_open(Operator *op) {
    Series *series = (Series *)op;
    const Pb__Series *plan = op->plan->series;
    state_table_init(&series->state, op, 0, sizeof(Position), (StateCodec){0}, NULL);
    if (!vnode_set_has(&op->flow->vnodes, 0)) return NULL;
    TRY(constant_from_proto(op, plan->start, &series->start));
    TRY(constant_from_proto(op, plan->step, &series->step));
    TRY(expr_from_proto(op->arena, plan->stop, &series->stop));
    if (series->start->is_null || series->step->is_null) return NULL;

    series->direction = series->step->type->compare(&series->step->value, &(Datum){.numeric = {0}});
    if (!series->direction)
        return fail(series,
                    error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "step size cannot equal zero"));
    series->stride = stride_of(series->step);
    Expr *operands[] = {expr_column(op->arena, op->schema.types[0], 0), series->step};
    ExprVec arguments = {arena_copy(op->arena, operands, sizeof operands), 2, 2};
    TRY(resolve_call(op->arena, op->flow->eval.zone, "+", arguments, &series->successor));
    CHECK(series->successor->type == op->schema.types[0]);
    return state_table_load(&series->state);
}

static Error *update_limit(Series *series) {
    arena_fini(&series->limit_arena);
    return expr_eval_constant(&series->limit_arena, series->stop, &series->base.flow->eval,
                              &series->limit);
}

static Error *series_on_barrier(Operator *op, UNUSED const Barrier *barrier) {
    Series *series = (Series *)op;
    bool may_run = !op->flow->is_new || op->flow->stage >= JOB_LOADED;
    return series->direction && may_run ? update_limit(series) : NULL;
}

static bool is_due(const Series *series, const Position *position) {
    if (position->is_exhausted || series->limit->is_null) return false;
    int order = series->limit->type->compare(&position->next, &series->limit->value);
    return series->direction > 0 ? order <= 0 : order >= 0;
}

static void advance(const Series *series, Position *position) {
    const Type *type = series->successor->type;
    if (series->stride) {
        int64_t sum;
        bool wrapped =
            __builtin_add_overflow(integer_load(type, &position->next), series->stride, &sum);
        position->next.i64 = sum;
        position->is_exhausted = wrapped || integer_load(type, &position->next) != sum;
        return;
    }
    AUTO(chunk_unref) Chunk *row = chunk_new(1, 1);
    row->columns[0] = column_repeat(type, &position->next, 1);
    EvalContext strict = {.zone = series->base.flow->eval.zone};
    AUTO(column_unref) Column *sum = NULL;
    AUTO(error_free) Error *overflow = expr_eval(series->successor, &strict, row, &sum);
    // A step that is lost in the value, as at infinity, would never arrive.
    position->is_exhausted = overflow || !type->compare(column_at(sum, 0), &position->next);
    if (!overflow) memcpy(&position->next, column_at(sum, 0), type->width);
}

static Error *series_next_output(Operator *op, UNUSED Output *out) {
    Series *series = (Series *)op;
    if (series->direction && !op->flow->is_job && !series->limit) TRY(update_limit(series));
    if (!series->limit) return NULL;

    uint64_t hash = hash_bytes(STR(""));
    Position *position = (Position *)state_table_find(&series->state, STR(""), hash);
    if (!position) {
        position = (Position *)state_table_write(&series->state, STR(""), hash, 0);
        position->next = series->start->value;
    }
    if (!is_due(series, position)) return NULL;
    state_table_touch(&series->state, &position->entry);
    Chunk *chunk = chunk_with_capacity(op->schema, CHUNK_ROWS_MAX);
    for (; chunk->rows < CHUNK_ROWS_MAX && is_due(series, position); advance(series, position))
        column_set(chunk->columns[0], chunk->rows++, &position->next);
    operator_emit(op, chunk);
    return NULL;
}

static Error *series_checkpoint(Operator *op, const Barrier *barrier) {
    state_table_checkpoint(&((Series *)op)->state, barrier);
    return NULL;
}

static void series_close(Operator *op) {
    Series *series = (Series *)op;
    state_table_fini(&series->state);
    arena_fini(&series->limit_arena);
}

const OperatorKind series_operator = {
    .name = "Series",
    .size = sizeof(Series),
    .reads_clock = series_reads_clock,
    .open = series_open,
    .on_barrier = series_on_barrier,
    .checkpoint = series_checkpoint,
    .next_output = series_next_output,
    .close = series_close,
};
