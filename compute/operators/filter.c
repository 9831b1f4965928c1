/* Keeps the rows for which a condition is true. */
#include "compute/operators/operator.h"

typedef struct Filter {
    Operator base;
    Expr *condition;
    ColumnList columns;
} Filter;

static Error *filter_open(Operator *op) {
    Filter *filter = (Filter *)op;
    filter->columns = PB_COLUMNS(op->plan->filter, columns);
    return expr_from_proto(op->arena, op->plan->filter->condition, &filter->condition);
}

static Error *filter_on_chunk(Operator *op, UNUSED int port, Chunk *chunk) {
    Filter *filter = (Filter *)op;
    RowIndex rows[CHUNK_ROWS_MAX];
    size_t count;
    TRY(expr_select(filter->condition, &op->flow->eval, chunk, rows, &count));
    if (!count) return NULL;
    AUTO(chunk_unref) Chunk *narrow = chunk_project(chunk, filter->columns);
    operator_emit(op, chunk_select(narrow, rows, count));
    return NULL;
}

static Error *filter_on_watermark(Operator *op, UNUSED int port, Watermark mark) {
    operator_forward_watermark(op, ((Filter *)op)->columns, mark);
    return NULL;
}

const OperatorKind filter_operator = {
    .name = "Filter",
    .size = sizeof(Filter),
    .open = filter_open,
    .on_chunk = filter_on_chunk,
    .on_watermark = filter_on_watermark,
};
