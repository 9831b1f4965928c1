/* Pairs the rows of a chunk from one side of a join with the stored rows of the other, a slice at a
 * time. Columns are built last, for the pairs that pass the condition. */
#pragma once

#include "compute/operators/narrow_expr.h"
#include "compute/state/join_table.h"

typedef enum JoinSide { JOIN_LEFT, JOIN_RIGHT } JoinSide;

/* Each pair is a row of the chunk and a stored row. */
typedef struct Pairs {
    size_t count;
    RowIndex probing[CHUNK_ROWS_MAX];
    const char *stored[CHUNK_ROWS_MAX]; // NULL stands for a row of NULLs
} Pairs;

typedef struct JoinProbe {
    const Operator *op;
    const Pb__Join *plan;
    NarrowExpr condition; // without an expression if there is none

    Chunk *chunk; // NULL between chunks
    JoinSide side;
    const JoinTable *other;
    Keys keys;
    VEC(Bucket *) buckets;
    /* For each row, the weight of the stored rows that it has joined so far. */
    VEC(Weight) matches;
    size_t next_row, next_in_bucket;
} JoinProbe;

/* For an operator whose plan is this join. */
MUST_USE Error *join_probe_init(JoinProbe *probe, const Operator *op, const Pb__Join *plan);
/* Accepts a probe that is still zero. */
void join_probe_fini(JoinProbe *probe);

/* `other` must not gain or lose rows until join_probe_end. */
void join_probe_begin(JoinProbe *probe, Chunk *chunk, JoinSide side, const JoinTable *other);
static inline bool join_probe_has_more(const JoinProbe *probe) {
    return probe->next_row < probe->chunk->rows;
}
/* The next pairs that join; there may be none this time. */
MUST_USE Error *join_probe_next(JoinProbe *probe, Pairs *pairs);
/* When there are no more: the rows that have joined nothing, each paired with NULLs. */
void join_probe_unmatched(const JoinProbe *probe, Pairs *pairs);
void join_probe_end(JoinProbe *probe);

/* The join's output for the pairs. */
ALLOCATES Chunk *join_probe_output(const JoinProbe *probe, const Pairs *pairs);
/* The output for stored rows alone, with NULLs for the chunk's side. */
ALLOCATES Chunk *join_probe_pad_stored(const JoinProbe *probe, const char *const *rows,
                                       const Weight *weights, size_t count);
