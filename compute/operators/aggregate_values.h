/* The calls of an aggregate that must remember values: those with DISTINCT, and those whose state
 * is rebuilt after a retraction. */
#pragma once

#include "compute/operators/aggregate_group.h"
#include "compute/state/value_set.h"

typedef struct CallSet {
    ValueSet set;
    VEC(const GroupCall *) calls; // one for each of its counters
    VEC(Heap) orphans;            // lists of groups that are gone
} CallSet;

typedef VEC(CallSet) CallSets;

/* Gives the calls their sets, and adds what each group needs for them to `*group_bytes`. If groups
 * `can_close`, one may go while it still has values. */
void call_sets_plan(CallSets *sets, const Operator *op, const GroupLayout *layout, bool can_close,
                    size_t *group_bytes);
/* Once the groups are loaded. Uses the operator's state tables from 1 on. */
MUST_USE Error *call_sets_open(CallSets *sets, const Operator *op, const StateTable *groups);
void call_sets_fini(CallSets *sets);

/* `groups` has each row's group. */
void call_sets_update(CallSets *sets, Chunk *chunk, Group *const *groups);
/* Brings rebuilt states up to date. No retraction may be waiting for its row. */
void call_sets_rebuild(const CallSets *sets, Group *const *groups, size_t count);

/* Takes over the values of a group that is being freed. */
void call_sets_orphan(CallSets *sets, Group *group);
/* Removes up to `limit` such values, and returns how many. All must be gone before the next chunk
 * or checkpoint. */
size_t call_sets_discard(CallSets *sets, size_t limit);

void call_sets_checkpoint(CallSets *sets, const Barrier *barrier);
