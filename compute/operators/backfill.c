/* Joins a relation's rows at one barrier to its changes after that barrier.
 *
 * Both go out in the same epoch, whose changes may come in any order, so the changes need not wait
 * for the rows. Only watermarks do, which makes the old rows count as on time. */
#include "compute/operators/snapshot_read.h"
#include "compute/operators/watermarks.h"

typedef enum Phase { BEFORE_START, STARTED, READING, FOLLOWING } Phase;

typedef struct Backfill {
    Operator base;
    Phase phase;
    SnapshotRead read;
    WatermarkSet held;
} Backfill;

static Error *backfill_open(Operator *op) {
    Backfill *backfill = (Backfill *)op;
    const Pb__Backfill *plan = op->plan->backfill;
    backfill->phase = op->flow->is_new ? BEFORE_START : FOLLOWING;
    backfill->read.what = (TableRead){plan->table, PB_COLUMNS(plan, columns), op->flow->vnodes};
    return NULL;
}

static Error *backfill_on_chunk(Operator *op, UNUSED int port, Chunk *chunk) {
    Backfill *backfill = (Backfill *)op;
    if (backfill->phase != BEFORE_START)
        operator_emit(op, chunk_project(chunk, backfill->read.what.columns));
    return NULL;
}

static Error *backfill_on_watermark(Operator *op, UNUSED int port, Watermark mark) {
    Backfill *backfill = (Backfill *)op;
    if (backfill->phase == FOLLOWING) {
        operator_forward_watermark(op, backfill->read.what.columns, mark);
    } else {
        watermarks_raise(&backfill->held, mark);
    }
    return NULL;
}

static Error *backfill_on_barrier(Operator *op, const Barrier *barrier) {
    Backfill *backfill = (Backfill *)op;
    if (backfill->phase == STARTED) backfill->phase = READING;
    JobStage start = op->plan->backfill->early ? JOB_ADDED : JOB_LOADED_EARLY;
    if (backfill->phase == BEFORE_START && op->flow->stage == start) {
        backfill->phase = STARTED;
        backfill->read.epoch = barrier->epoch;
        store_hold_epoch(op->flow->store, barrier->epoch);
    }
    return NULL;
}

static void stop_reading(Backfill *backfill) {
    snapshot_read_fini(&backfill->read);
    if (backfill->phase == STARTED || backfill->phase == READING)
        store_release_epoch(backfill->base.flow->store, backfill->read.epoch);
    backfill->phase = FOLLOWING;
}

static Error *backfill_next_output(Operator *op, Output *out) {
    Backfill *backfill = (Backfill *)op;
    if (backfill->phase != READING) return NULL;
    TRY(snapshot_read_next(&backfill->read, op->flow->store, out));
    if (out->kind != OUTPUT_END) return NULL;
    out->kind = OUTPUT_DRAINED;
    stop_reading(backfill);
    VEC_EACH (mark, &backfill->held)
        operator_forward_watermark(op, backfill->read.what.columns, *mark);
    return NULL;
}

static void backfill_close(Operator *op) {
    stop_reading((Backfill *)op);
    vec_fini(&((Backfill *)op)->held);
}

const OperatorKind backfill_operator = {
    .name = "Backfill",
    .size = sizeof(Backfill),
    .open = backfill_open,
    .on_chunk = backfill_on_chunk,
    .on_watermark = backfill_on_watermark,
    .on_barrier = backfill_on_barrier,
    .next_output = backfill_next_output,
    .close = backfill_close,
};
