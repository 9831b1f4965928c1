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

typedef VEC(DeltaWriter *) DeltaParts;

/* The end of an epoch, as one worker sees it. */
typedef struct Barrier {
    Epoch epoch;
    const Pb__Barrier *message;
    DeltaWriter *delta;           // takes the epoch's changes
    DeltaParts *parts;            // takes writers that an operator has filled during the epoch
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

    /* Its barriers come in with its rows, from other fragments, and it gives them out itself. */
    bool relays_barriers;

    /* All are optional. */
    /* Whether it needs every barrier, also when the job has had no input. */
    bool (*reads_clock)(const Pb__PlanNode *plan);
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

/* Which barrier last reached a job's worker. Barrier in message.proto tells the first three. */
typedef enum JobStage { JOB_OPENED, JOB_ADDED, JOB_LOADED_EARLY, JOB_LOADED, JOB_RUNNING } JobStage;

/* What all operators of one flow on one worker share. */
typedef struct FlowContext {
    bool is_job;    // otherwise a query: finite and append-only, with no barriers or watermarks
    bool is_new;    // a job that is being created, and so has no stored state
    RelationId job; // or 0
    JobStage stage;
    Epoch epoch; // a query's; for a job, that of the last barrier that has reached its worker
    /* In a job, failures are logged and give NULL, and `now` is `epoch`. */
    EvalContext eval;
    Store *store;
    VnodeSet vnodes; // the worker's
    Vnode home;      // the lowest of them: where to keep state that any vnode could hold
} FlowContext;

struct Operator {
    const OperatorKind *kind;
    const Pb__PlanNode *plan;
    const Pb__Fragment *fragment;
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

/* Lets other work run, and then has next_output asked again. */
void operator_yield(Operator *op, Output *out);

/* The id of a table in the operator's plan. */
static inline TableId operator_table_id(const Operator *op, const Pb__TableSpec *table) {
    return table_id(table->relation ? table->relation : op->flow->job, table->part);
}

/* --- For the driver --- */

/* Makes and opens an operator. `base` has all but `kind` and `schema` filled in. */
MUST_USE Error *operator_new(const Operator *base, Operator **out);
/* The next output, whether emitted or made on demand. */
MUST_USE Error *operator_next_output(Operator *op, Output *out);
/* Closes and frees it. */
void operator_free(Operator *op);
DEFINE_AUTO(Operator, operator_free)

/* NULL if this version has no such operator. */
const OperatorKind *operator_kind_of(const Pb__PlanNode *plan);
