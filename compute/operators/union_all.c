/* Passes on the rows of all its inputs, and the least of their watermarks. */
#include "compute/operators/watermarks.h"

typedef struct UnionAll {
    Operator base;
    WatermarkMerge watermarks;
} UnionAll;

static Error *union_open(Operator *op) {
    watermark_merge_init(&((UnionAll *)op)->watermarks, op->plan->n_inputs);
    return NULL;
}

static Error *union_on_chunk(Operator *op, UNUSED int port, Chunk *chunk) {
    operator_emit(op, chunk_ref(chunk));
    return NULL;
}

static Error *union_on_watermark(Operator *op, int port, Watermark mark) {
    if (watermark_merge(&((UnionAll *)op)->watermarks, port, &mark))
        operator_emit_watermark(op, mark);
    return NULL;
}

static void union_close(Operator *op) {
    watermark_merge_fini(&((UnionAll *)op)->watermarks);
}

const OperatorKind union_all_operator = {
    .name = "Union",
    .size = sizeof(UnionAll),
    .open = union_open,
    .on_chunk = union_on_chunk,
    .on_watermark = union_on_watermark,
    .close = union_close,
};
