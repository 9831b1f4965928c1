#include "compute/operators/operator.h"

void operator_emit(Operator *op, Chunk *chunk) {
    if (!chunk->rows) {
        chunk_unref(chunk);
        return;
    }
    DCHECK(chunk->width == op->schema.width);
    vec_push(&op->emitted, (Output){.kind = OUTPUT_CHUNK, .chunk = chunk});
}

void operator_emit_watermark(Operator *op, Watermark mark) {
    vec_push(&op->emitted, (Output){.kind = OUTPUT_WATERMARK, .mark = mark});
}

void operator_forward_watermark(Operator *op, ColumnList columns, Watermark mark) {
    for (size_t i = 0; i < columns.count; i++)
        if (columns.items[i] == mark.column)
            operator_emit_watermark(op, (Watermark){i, mark.value});
}

void operator_wake_at(Operator *op, int64_t deadline_us) {
    op->wake_at_us = op->wake_at_us ? MIN(op->wake_at_us, deadline_us) : deadline_us;
}

void operator_yield(Operator *op, Output *out) {
    operator_wake_at(op, 1);
    out->kind = OUTPUT_WAITING;
}

Error *operator_new(const Operator *base, Operator **out) {
    const OperatorKind *kind = operator_kind_of(base->plan);
    if (!kind)
        return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED, "unknown operator number %d",
                         base->plan->kind_case);
    AUTO(operator_free) Operator *op = mem_zalloc(kind->size);
    *op = *base;
    op->kind = kind;
    op->may_have_output = true;
    TRY(schema_from_proto(op->arena, op->plan->types, op->plan->n_types, &op->schema));
    if (kind->open) TRY(kind->open(op));
    *out = TAKE(op);
    return NULL;
}

Error *operator_next_output(Operator *op, Output *out) {
    *out = (Output){.kind = OUTPUT_DRAINED};
    if (!queue_length(&op->emitted) && op->kind->next_output) TRY(op->kind->next_output(op, out));
    if (!queue_length(&op->emitted)) return NULL;
    // What was emitted goes first. The other kinds are states, which the operator will repeat.
    if (out->kind == OUTPUT_CHUNK || out->kind == OUTPUT_WATERMARK) vec_push(&op->emitted, *out);
    *out = queue_pop(&op->emitted);
    return NULL;
}

void operator_free(Operator *op) {
    if (op->kind->close) op->kind->close(op);
    while (queue_length(&op->emitted)) {
        Output output = queue_pop(&op->emitted);
        if (output.chunk) chunk_unref(output.chunk);
    }
    vec_fini(&op->emitted);
    mem_free(op);
}
