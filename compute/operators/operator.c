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
