/* Lists and sets of a plan's columns, in an arena. A list is an IndexVec. */
#pragma once

#include "common/expr/expr.h"

typedef uint32_t ColumnId;
typedef VEC(IndexVec) ColumnLists;

/* The column's first position in the list, or the list's length. */
size_t list_find(IndexVec list, ColumnId column);

static inline bool list_has(IndexVec list, ColumnId column) {
    return list_find(list, column) < list.count;
}

bool list_has_all(IndexVec list, IndexVec columns);
bool list_equal(IndexVec a, IndexVec b);
/* A new list: `list`, and then those of `more` that are not in it yet. */
IndexVec list_merge(Arena *arena, IndexVec list, IndexVec more);
/* Where each of `columns` is in `list`, which must have them all. */
uint32_t *list_positions(Arena *arena, IndexVec list, IndexVec columns);
/* Sets a repeated field of a message to those positions. */
#define SET_POSITIONS(arena, message, field, list, columns)                                        \
    ((message)->field = list_positions(arena, list, columns),                                      \
     (message)->n_##field = (columns).count)

/* One bit for each ColumnId. Zero is the empty set. */
typedef VEC(uint64_t) ColumnSet;

static inline bool set_has(ColumnSet set, ColumnId column) {
    return column / 64 < set.count && set.items[column / 64] >> column % 64 & 1;
}

void set_add(Arena *arena, ColumnSet *set, ColumnId column);
void set_add_list(Arena *arena, ColumnSet *set, IndexVec columns);
void set_add_set(Arena *arena, ColumnSet *set, ColumnSet more);
/* Adds the columns that an expression reads. Accepts NULL. */
void set_add_reads(Arena *arena, ColumnSet *set, const Expr *expr);
ColumnSet set_copy(Arena *arena, ColumnSet set);
ColumnSet set_of_list(Arena *arena, IndexVec columns);
/* The columns of the list that are in the set, in the list's order. */
IndexVec set_select(Arena *arena, ColumnSet set, IndexVec list);

bool reads_only(const Expr *expr, ColumnSet set);
bool reads_any(const Expr *expr, ColumnSet set);

static inline bool reads_nothing(const Expr *expr) {
    return reads_only(expr, (ColumnSet){0});
}
