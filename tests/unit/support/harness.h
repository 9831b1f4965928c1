/* Drives one operator as a worker would, over a real store in a temporary folder. */
#pragma once

#include "compute/operators/barrier_report.h"
#include "compute/operators/operator.h"
#include "tests/unit/support/chunks.h"

typedef struct HarnessConfig {
    Pb__PlanNode *plan; // its `types` are set from `output`
    Schema inputs[2], output;
    bool is_job;
} HarnessConfig;

typedef struct Harness {
    Operator *op;
    FlowContext flow;
    /* What has come out and has not been checked yet. A test may take from these. */
    ChunkVec chunks;
    VEC(Watermark) watermarks;
    size_t failures;      // expressions that failed in a job
    bool has_ended;       // the operator gave OUTPUT_END
    BarrierReport report; // of the last barrier
    struct HarnessInternals *internals;
} Harness;

/* What the config points to must outlive the harness. A job has had its first barrier, at epoch 1,
 * and is JOB_RUNNING. */
Harness *harness_new(HarnessConfig config);
void harness_free(Harness *harness);
DEFINE_AUTO(Harness, harness_free)

/* Each of these gives the operator an event and takes all its output. */
void harness_push(Harness *harness, int port, const char *rows);
void harness_push_chunk(Harness *harness, int port, Chunk *chunk);
void harness_watermark(Harness *harness, int port, uint32_t column, int64_t value);
void harness_end(Harness *harness, int port);
/* Closes the next epoch, or a given later one, and waits until it is committed and applied. */
void harness_barrier(Harness *harness);
void harness_barrier_at(Harness *harness, Epoch epoch);
void harness_barrier_with(Harness *harness, const Pb__Barrier *message);
/* Takes output without an event; of a source, until it is drained. */
void harness_poll(Harness *harness);

/* Loses all since the last barrier, opens the operator from the store, and sends a barrier. */
void harness_restart(Harness *harness);

/* Each checks the output since the last check, and forgets it. */
void expect_output_in_order(Harness *harness, const char *rows);
/* Equal rows are added up, and the rest sorted by the text of their values. */
void expect_output(Harness *harness, const char *rows);
/* As "column=value column=value". */
void expect_watermarks(Harness *harness, const char *marks);

/* The stored rows of a table, in the form of expect_output. */
void expect_table(Harness *harness, const Pb__TableSpec *table, const char *rows);
