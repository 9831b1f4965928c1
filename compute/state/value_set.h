/* For each group of an aggregate, the values that one column has in it, and how often: what
 * DISTINCT needs, and min and max once rows can be retracted.
 *
 * Each (group, value) is a stored entry with some counters. Several calls on the same column share
 * the entries, with a counter each. A chunk takes three steps: find, count, sweep. Arrays marked
 * "by row" are used only at the rows listed. */
#pragma once

#include "common/functions/accumulator.h"
#include "compute/state/heap.h"
#include "compute/state/state_table.h"

typedef struct SetValue SetValue;

typedef struct ValueSetSpec {
    const StateTable *groups;
    ColumnList key; // the input's group columns, and last the column of the values
    const Type *type;
    size_t counter_count;
    bool append_only; // a counter stops at 1, so that a value is written only once
    /* Unless 0, each group has a Heap this many bytes in, which lists its values. */
    size_t list_offset;
    /* Which value that list keeps first, if any. Values that are equal but print differently, like
     * 1.5 and 1.50, are then kept apart. Otherwise the first to come stands for all. */
    Rebuild order;
} ValueSetSpec;

typedef struct ValueSet {
    ValueSetSpec spec;
    StateTable table;
    HeapTies ties;
    Keys keys;
} ValueSet;

/* Loads what is stored, which needs the groups to be loaded. The set must not move afterwards. */
MUST_USE Error *value_set_open(ValueSet *set, const Operator *op, int slot, ValueSetSpec spec);
/* Accepts a set that is still zero. */
void value_set_fini(ValueSet *set);

/* Sets `values`, by row, for rows whose value is not NULL, and clears the rest. */
void value_set_find(ValueSet *set, Chunk *chunk, StateEntry *const *groups, const RowIndex *rows,
                    size_t count, SetValue **values);
/* Adds the rows' weights to a counter. Keeps in `rows` those at which a value came or went, sets
 * `signs` to +1 or -1 for them, by row, and returns their number. */
size_t value_set_count(ValueSet *set, size_t counter, const Chunk *chunk, SetValue *const *values,
                       RowIndex *rows, size_t count, Weight *signs);
/* Removes those of the values found whose counters are all zero. */
void value_set_sweep(ValueSet *set, StateEntry *const *groups, SetValue *const *values,
                     size_t count);

static inline Heap *value_set_list(const ValueSet *set, const StateEntry *group) {
    return (Heap *)((char *)group + set->spec.list_offset);
}
/* The first in a group's list, or NULL. */
SetValue *value_set_first(const ValueSet *set, const StateEntry *group);
/* Removes up to `limit` values from a list that has been taken from its group. Returns how many. */
size_t value_set_discard(ValueSet *set, Heap *list, size_t limit);

/* A NULL pointer gives NULL. */
ALLOCATES Column *value_set_column(const ValueSet *set, SetValue *const *values, size_t count);
