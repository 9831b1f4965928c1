/* A group of an aggregate, in any phase: how it lies in memory, takes rows, and becomes bytes.
 *
 * Behind the Group come the state of each call, then the spellings: the first value seen of each
 * group column whose key does not preserve it, so that 1.50 does not come out as 1.5. (An interval
 * has none, and comes out in its largest units.) All that is the group's saved form, which is
 * stored and is what a PARTIAL phase sends. */
#pragma once

#include "common/functions/accumulator.h"
#include "compute/state/state_table.h"

typedef struct Group {
    StateEntry entry;
    Weight rows;
} Group;

typedef struct GroupCall {
    const Pb__AggregateCall *plan;
    const Accumulator *accumulator;
    size_t offset; // of its state
    /* With either of these, it takes its rows by way of a ValueSet. */
    bool is_distinct, is_rebuilt;
} GroupCall;

typedef struct GroupLayout {
    ColumnList columns; // the input's group columns
    Schema key;         // their types
    VEC(GroupCall) calls;
    size_t *spellings; // an offset for each group column, or 0
    bool has_spellings, has_tails;
    size_t bytes; // a multiple of 8; an operator may keep more behind them
} GroupLayout;

MUST_USE Error *group_layout_init(GroupLayout *layout, const Operator *op);

static inline void *group_at(const Group *group, size_t offset) {
    return (char *)group + offset;
}

/* --- Taking rows. `groups` has each row's group. --- */

/* Finds or makes the groups, which then count as changed; new ones have vnode 0. Lists the first
 * row of each that did not count so before, and returns their number. */
size_t groups_find(const GroupLayout *layout, StateTable *table, const Chunk *chunk, Keys *keys,
                   Group **groups, RowIndex *first_rows);
/* Counts the rows, and gives them to each call that needs no ValueSet. */
void groups_update(const GroupLayout *layout, const Chunk *chunk, Group *const *groups);
/* Adds in the saved groups that are the chunk's last column. */
MUST_USE Error *groups_merge(const GroupLayout *layout, const Chunk *chunk, Group *const *groups);

/* Lists the rows that pass the call's filter and whose first argument is not NULL. */
size_t group_call_select(const GroupCall *call, const Chunk *chunk, RowIndex *rows);
/* Fills in the input's groups and offset, and runs the accumulator. */
void group_call_update(const GroupCall *call, Group *const *groups, AccumulatorInput input);
/* Takes its state back to that of no rows. */
void group_call_reset(const GroupCall *call, Group *group);

/* --- Giving out --- */

/* Makes the group columns. */
void groups_decode(const GroupLayout *layout, const StateTable *table, Group *const *groups,
                   size_t count, Column **out);

size_t group_saved_bytes(const GroupLayout *layout, const Group *group);
void group_save(const GroupLayout *layout, const Group *group, char *to);
/* Fills in all but the entry. The tails are borrowed from `saved`, and must not be changed. */
MUST_USE Error *group_view(const GroupLayout *layout, Str saved, Group *out);
/* The same, with tails of its own. */
MUST_USE Error *group_load(const GroupLayout *layout, Str saved, Group *out);
/* Frees the tails. */
void group_release(const GroupLayout *layout, Group *group);

/* Lays zeroed groups out in `scratch`, outside any table. */
void groups_in_scratch(const GroupLayout *layout, Buf *scratch, size_t count, Group **groups);
