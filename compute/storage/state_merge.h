/* Brings operators' state from stored deltas into its database, each key once for many epochs. */
#pragma once

#include "compute/storage/database.h"
#include "compute/storage/delta_object.h"

/* A committed delta that has state or, if `dropped` is set, the end of a relation. */
typedef struct StateStep {
    DeltaId delta;
    RelationId dropped;
} StateStep;

typedef VEC(StateStep) StateStepVec;

typedef struct StateMerge {
    Database *database;
    ObjectStore *objects;
    const VnodeSet *vnodes;
    size_t memory_bytes;        // about the most that it uses, beyond the largest block
    const atomic_bool *is_over; // if it turns true, the merge soon fails
} StateMerge;

/* Takes the steps in order. After a failure some have been taken, which does no harm as long as
 * all are taken again. */
MUST_USE Error *state_merge_run(const StateMerge *merge, const StateStep *steps, size_t count);

/* The error of background work that was cut short. */
MAKES_ERROR Error *error_interrupted(void);
