/* Skips some rows, then lets some through. A row counts as often as its weight says. */
#include "compute/operators/operator.h"

typedef struct Limit {
    Operator base;
    uint64_t to_skip, to_give;
} Limit;

static Error *limit_open(Operator *op) {
    Limit *limit = (Limit *)op;
    limit->to_skip = op->plan->limit->offset;
    limit->to_give = op->plan->limit->has_limit ? op->plan->limit->limit : UINT64_MAX;
    return NULL;
}

static Error *limit_on_chunk(Operator *op, UNUSED int port, Chunk *chunk) {
    Limit *limit = (Limit *)op;
    if (!chunk->weights && !limit->to_skip && chunk->rows <= limit->to_give) {
        limit->to_give -= chunk->rows;
        operator_emit(op, chunk_ref(chunk));
        return NULL;
    }
    RowIndex rows[CHUNK_ROWS_MAX];
    Weight weights[CHUNK_ROWS_MAX];
    size_t count = 0;
    for (size_t row = 0; row < chunk->rows && limit->to_give; row++) {
        DCHECK(chunk_weight(chunk, row) > 0);
        uint64_t copies = chunk_weight(chunk, row), skipped = MIN(copies, limit->to_skip);
        uint64_t given = MIN(copies - skipped, limit->to_give);
        limit->to_skip -= skipped;
        limit->to_give -= given;
        if (!given) continue;
        rows[count] = row;
        weights[count++] = (Weight)given;
    }
    if (!count) return NULL;
    Chunk *out = chunk_gather(chunk, rows, count);
    chunk_set_weights(out, weights);
    operator_emit(op, out);
    return NULL;
}

static Error *limit_next_output(Operator *op, Output *out) {
    if (!((Limit *)op)->to_give) out->kind = OUTPUT_END;
    return NULL;
}

const OperatorKind limit_operator = {
    .name = "Limit",
    .size = sizeof(Limit),
    .open = limit_open,
    .on_chunk = limit_on_chunk,
    .next_output = limit_next_output,
};
