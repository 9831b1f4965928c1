/* Gives each row once for each element of an array. */
#include "common/expr/eval.h"
#include "common/types/array.h"
#include "compute/operators/operator.h"

typedef struct Unnest {
    Operator base;
    ColumnList columns;
    Expr *array;

    /* The rows being given out, with their arrays, and how far that has come. */
    Chunk *rows;
    Column *arrays;
    size_t row, offset; // the offset is in bytes, within that row's array
    int64_t position;
} Unnest;

static Error *unnest_open(Operator *op) {
    Unnest *unnest = (Unnest *)op;
    unnest->columns = PB_COLUMNS(op->plan->unnest, columns);
    return expr_from_proto(op->arena, op->plan->unnest->array, &unnest->array);
}

static Error *unnest_on_chunk(Operator *op, UNUSED int port, Chunk *chunk) {
    Unnest *unnest = (Unnest *)op;
    TRY(expr_eval(unnest->array, &op->flow->eval, chunk, &unnest->arrays));
    unnest->rows = chunk_project(chunk, unnest->columns);
    unnest->row = 0;
    return NULL;
}

static void unnest_close(Operator *op) {
    Unnest *unnest = (Unnest *)op;
    if (unnest->rows) chunk_unref(TAKE(unnest->rows));
    if (unnest->arrays) column_unref(TAKE(unnest->arrays));
}

/* Fills the columns with the next elements, and lists the row that each is of. */
static size_t take_elements(Unnest *unnest, Column *values, Column *positions, RowIndex *rows) {
    AUTO(buf_fini) Buf scratch = {0};
    size_t count = 0;
    while (count < CHUNK_ROWS_MAX && unnest->row < unnest->rows->rows) {
        const Str *array = column_get(unnest->arrays, unnest->row);
        Str rest = array ? str_skip(*array, unnest->offset) : (Str){0};
        Element element;
        if (array && array_next(values->type, &rest, &element)) {
            Datum value;
            unnest->offset += element.stored.length;
            unnest->position++;
            column_set(values, count, element_load(values->type, element, &scratch, &value));
            column_set(positions, count, &unnest->position);
            rows[count++] = unnest->row;
            continue;
        }
        if (!unnest->position && unnest->base.plan->unnest->keeps_empty) {
            column_set(values, count, NULL);
            column_set(positions, count, NULL);
            rows[count++] = unnest->row;
        }
        unnest->row++;
        unnest->offset = unnest->position = 0;
    }
    return count;
}

static Error *unnest_next_output(Operator *op, UNUSED Output *out) {
    Unnest *unnest = (Unnest *)op;
    if (!unnest->rows) return NULL;
    size_t width = unnest->rows->width;
    AUTO(column_unref) Column *values = column_new(op->schema.types[width], CHUNK_ROWS_MAX);
    AUTO(column_unref) Column *positions = column_new(&type_bigint, CHUNK_ROWS_MAX);
    RowIndex rows[CHUNK_ROWS_MAX];
    size_t count = take_elements(unnest, values, positions, rows);
    if (count) {
        AUTO(chunk_unref) Chunk *repeated = chunk_gather(unnest->rows, rows, count);
        Chunk *chunk = chunk_new(width + 2, count);
        chunk_share_weights(chunk, repeated);
        for (size_t c = 0; c < width; c++) chunk->columns[c] = column_ref(repeated->columns[c]);
        chunk->columns[width] = TAKE(values);
        chunk->columns[width + 1] = TAKE(positions);
        operator_emit(op, chunk);
    }
    if (unnest->row == unnest->rows->rows) unnest_close(op);
    return NULL;
}

static Error *unnest_on_watermark(Operator *op, UNUSED int port, Watermark mark) {
    operator_forward_watermark(op, ((Unnest *)op)->columns, mark);
    return NULL;
}

const OperatorKind unnest_operator = {
    .name = "Unnest",
    .size = sizeof(Unnest),
    .open = unnest_open,
    .on_chunk = unnest_on_chunk,
    .on_watermark = unnest_on_watermark,
    .next_output = unnest_next_output,
    .close = unnest_close,
};
