/* The one shape of every operator. README.md has the rules that all of them keep.
 *
 * An operator is a struct that starts with an Operator, and an OperatorKind. The driver allocates
 * it zeroed, fills the Operator in and calls it, always on its worker's thread. It gives the
 * operator input only when all its output has been taken. */
#pragma once

#include "common/expr/eval.h"
#include "common/placement.h"
#include "compute/storage/store.h"

typedef struct Operator Operator;

/* No later row has a value below this in the column. For each column, it never falls. */
typedef struct Watermark {
    uint32_t column;
    int64_t value;
} Watermark;

/* The end of an epoch, as one worker sees it. */
typedef struct Barrier {
    Epoch epoch;
    const Pb__Barrier *message;
    DeltaWriter *delta;           // takes the epoch's changes
    struct BarrierReport *report; // takes what meta is to be told; see barrier_report.h
} Barrier;

typedef enum OutputKind {
    OUTPUT_DRAINED, // nothing more until further input or a wake-up
    OUTPUT_CHUNK,
    OUTPUT_WATERMARK,
    OUTPUT_WAITING, // has more to come, and takes no input meanwhile: ask again after a wake-up
    OUTPUT_END,     // in a query: will never have more. Implied when drained after all inputs end.
    OUTPUT_BARRIER, // only from the operators that receive barriers from other fragments
} OutputKind;

typedef struct Output {
    OutputKind kind;
    Chunk *chunk; // owned; never empty
    Watermark mark;
} Output;

typedef struct OperatorKind {
    const char *name;
    size_t size; // of the operator's struct
    /* Its output may never drain, so barriers pass between one output and the next. */
    bool is_source;

    /* All are optional. */
    Error *(*open)(Operator *op);
    /* The chunk is borrowed, and never empty. */
    Error *(*on_chunk)(Operator *op, int port, Chunk *chunk);
    /* Without this, watermarks end here. */
    Error *(*on_watermark)(Operator *op, int port, Watermark mark);
    /* The barrier has come in on every port. What the operator gives out until it is next drained
     * still belongs to the epoch. */
    Error *(*on_barrier)(Operator *op, const Barrier *barrier);
    /* It is drained, and the barrier is about to move on: write the state that has changed. */
    Error *(*checkpoint)(Operator *op, const Barrier *barrier);
    /* In a query: this input has ended. */
    Error *(*on_end)(Operator *op, int port);
    /* For output that is made a slice at a time. Asked when nothing that was emitted is left; `out`
     * comes as OUTPUT_DRAINED. It may emit instead of setting `out`. */
    Error *(*next_output)(Operator *op, Output *out);
    /* Sources only. Take note of all that there is to read now; then, has it all been given out?
     * With a yes come any notices for the user, each allocated, and owned by the caller. */
    Error *(*begin_drain)(Operator *op);
    bool (*has_drained)(Operator *op, void (*notice)(void *owner, char *text), void *owner);
    /* Also called if open failed. */
    void (*close)(Operator *op);
} OperatorKind;

/* What all operators of one flow on one worker share. */
typedef struct FlowContext {
    bool is_job;    // otherwise a query: finite and append-only, with no barriers or watermarks
    bool is_new;    // a job that is being created, and so has no stored state
    RelationId job; // or 0
    Epoch epoch;    // a query's; for a job, that of the last barrier that has reached its worker
    /* In a job, failures are logged and give NULL, and `now` is `epoch`. */
    EvalContext eval;
    Store *store;
    VnodeSet vnodes; // the worker's
    Vnode home;      // the lowest of them: where to keep state that any vnode could hold
} FlowContext;

struct Operator {
    const OperatorKind *kind;
    const Pb__PlanNode *plan;
    const FlowContext *flow;
    Arena *arena; // lives as long as the operator
    Schema schema;
    Schema *inputs;
    /* In a job, the operator has the ids from here up to STATE_TABLES_PER_OPERATOR more. */
    TableId state_id;
    /* Set by the operator, in queries only: ports not to be fed for now, as bits. */
    uint32_t held_ports;

    /* The driver's. */
    QUEUE(Output) emitted;
    bool may_have_output;
    int64_t wake_at_us;
    struct Task *task;
};

enum { STATE_TABLES_PER_OPERATOR = 2048 };
static_assert(STATE_TABLES_PER_OPERATOR > (int)COLUMNS_MAX, "each aggregate call may need a table");

/* Queue output, in order. operator_emit takes the chunk, and drops it if it is empty. */
void operator_emit(Operator *op, Chunk *chunk);
void operator_emit_watermark(Operator *op, Watermark mark);
/* Passes a watermark on for each output that `columns` takes from its column. */
void operator_forward_watermark(Operator *op, ColumnList columns, Watermark mark);

/* Has next_output asked again at this time of the steady clock, if not before. An operator that is
 * waiting is also asked whenever the store has applied an epoch. */
void operator_wake_at(Operator *op, int64_t deadline_us);

/* The next output, whether emitted or made on demand. For the driver. */
MUST_USE Error *operator_next_output(Operator *op, Output *out);
/* Closes and frees it. */
void operator_free(Operator *op);

/* NULL if this version has no such operator. */
const OperatorKind *operator_kind_of(const Pb__PlanNode *plan);
