/* Gives out rows that are part of the plan. */
#include "common/data/chunk_codec.h"
#include "compute/operators/operator.h"

typedef struct Values {
    Operator base;
    size_t given;
} Values;

static Error *values_next_output(Operator *op, Output *out) {
    Values *values = (Values *)op;
    const Pb__Values *plan = op->plan->values;
    // A job's rows belong to the epoch that makes it exist, so that they come exactly once.
    if (op->flow->is_job && op->flow->stage != JOB_LOADED) return NULL;
    if (!vnode_set_has(&op->flow->vnodes, 0) || values->given == plan->n_chunks) return NULL;
    Chunk *chunk;
    TRY(chunk_decode(pb_str(plan->chunks[values->given++]), NULL, columns_all(op->schema.width),
                     &chunk));
    if (!chunk->rows) operator_yield(op, out);
    operator_emit(op, chunk);
    return NULL;
}

const OperatorKind values_operator = {
    .name = "Values",
    .size = sizeof(Values),
    .next_output = values_next_output,
};
