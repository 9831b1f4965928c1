/* The logical plan: a tree of relational operators that says what a query computes, not how.
 *
 * Columns are named by plan-wide ids, which survive rewrites, and never by position: here
 * Expr.column is a ColumnId. An operator's expressions read the columns of its inputs. Each Rel is
 * the input of at most one other, so a WITH query that is used twice is built twice.
 *
 * Constructors keep the vectors that they are given, which must live in the plan's arena.
 * Expressions must have their types, and conditions are boolean. */
#pragma once

#include "common/functions/aggregate.h"
#include "common/ids.h"
#include "frontend/plan/columns.h"
#include "proto/catalog.pb-c.h"

typedef VEC(const char *) NameVec;

/* What all Rels of one statement share. Set the first two; the rest starts as zero. */
typedef struct Plan {
    Arena *arena;
    const TimeZone *zone;
    /* By ColumnId, so that they serve expr_print. */
    NameVec names;
    ExprVec references;
} Plan;

ColumnId plan_add_column(Plan *plan, const char *name, const Type *type);

/* The expression that reads a column. */
static inline Expr *plan_column(const Plan *plan, ColumnId column) {
    return plan->references.items[column];
}

static inline const Type *plan_column_type(const Plan *plan, ColumnId column) {
    return plan_column(plan, column)->type;
}

static inline const char *plan_column_name(const Plan *plan, ColumnId column) {
    return plan->names.items[column];
}

typedef enum RelKind {
    REL_SCAN,
    REL_VALUES,
    REL_SERIES,
    REL_FILTER,
    REL_PROJECT,
    REL_HOP,
    REL_UNNEST,
    REL_AGGREGATE,
    REL_JOIN,
    REL_UNION,
    REL_SORT,
    REL_LIMIT,
    REL_GATE, // made only by the planner
    REL_KIND_COUNT,
} RelKind;

typedef enum JoinKind { JOIN_INNER, JOIN_LEFT } JoinKind;

typedef struct RelCall {
    const AggregateFunction *function;
    const Type *type; // of the result
    ExprVec arguments;
    bool distinct;
    Expr *filter; // may be NULL
} RelCall;
typedef VEC(RelCall) RelCallVec;

typedef struct RelOrder {
    ColumnId column;
    bool descending, nulls_first;
} RelOrder;
typedef VEC(RelOrder) RelOrderVec;

#define LIMIT_NONE UINT64_MAX

/* What is known of a Rel's output, however it is computed. */
typedef struct Properties {
    bool append_only;
    bool has_key;   // no two rows agree on `key`, which may be empty
    bool is_closed; // each row comes from a window that has closed
    IndexVec key, watermarks;
    double rows; // a guess
} Properties;

typedef struct Rel Rel;
typedef VEC(Rel *) RelVec;

struct Rel {
    RelKind kind;
    RelVec inputs;
    IndexVec columns; // the ColumnIds of its output, in order
    int position;     // in the statement's text, for the planner's errors; the builder may set it
    /* The planner's, as are the fields below that no constructor takes. See rel_class.h. */
    ColumnSet visible;
    Properties properties;
    union {
        struct {
            const Pb__Relation *relation;
            int64_t as_of;
            ExprVec key_prefix; // constants that the leading key columns must equal
            bool is_looked_up;  // by a temporal join
        } scan;
        struct {
            ChunkVec chunks; // borrowed
        } values;
        struct {
            Expr *start, *stop, *step;
        } series;
        struct {
            Expr *condition;
        } filter;
        struct {
            ExprVec values;
        } project;
        struct {
            ColumnId time;
            Expr *slide, *size, *offset;
        } hop;
        struct {
            Expr *array;
            bool keeps_empty;
        } unnest;
        struct {
            ExprVec group;
            RelCallVec calls;
        } aggregate;
        struct {
            JoinKind kind;
            Expr *condition; // may be NULL
            bool is_temporal;
            bool is_ordered;      // its place among the joins around it is settled
            bool equates_its_key; // of the relation that it looks up
            IndexVec keys[2];     // of each side, equal pair by pair
        } join;
        struct {
            ColumnLists sources; // for each input, its columns
        } union_all;
        struct {
            RelOrderVec order;
            uint64_t wanted; // leading rows, or LIMIT_NONE
        } sort;
        struct {
            uint64_t offset, count;
        } limit;
        struct {
            ColumnId time;
            Expr *bound, *bypass; // either may be NULL; see TimeGate in plan.proto
            bool expires, passes_equal;
        } gate;
    };
};

/* The expression that reads the output column at this position. */
static inline Expr *rel_column(const Plan *plan, const Rel *rel, size_t position) {
    return plan_column(plan, rel->columns.items[position]);
}

/* All columns of a table, view or source, hidden ones too, in the relation's order. `as_of` is a
 * past time for a table or view, or 0. The relation must outlive the plan. */
Rel *rel_scan(Plan *plan, const Pb__Relation *relation, int64_t as_of);
/* PART_LATE_ROWS of a table or source, as stored: the relation's columns and then "watermark",
 * "file" and "offset" (see table_spec.h). The relation must have a watermark. */
Rel *rel_scan_late_rows(Plan *plan, const Pb__Relation *relation);
/* RELATION_REJECTED_ROWS or RELATION_ERRORS, as stored. Columns are named as table_spec.h has them:
 * "source_id", "source", ..., "rejected_at"; "relation", ..., "failed_at". */
Rel *rel_scan_system_log(Plan *plan, RelationId log);

/* Constant rows. The caller keeps the chunks, and their vector, alive until planning is done.
 * `names` has one entry for each column. */
Rel *rel_values(Plan *plan, Schema schema, const char *const *names, ChunkVec chunks);
/* One row without columns: the input of a SELECT without FROM. */
Rel *rel_single_row(Plan *plan);
/* One column, of the type of `start`. The arguments read no columns. */
Rel *rel_series(Plan *plan, const char *name, Expr *start, Expr *stop, Expr *step);

/* The input's columns. */
Rel *rel_filter(Plan *plan, Rel *input, Expr *condition);
/* A new column for each value, even for one that only reads a column. TUMBLE is a projection with
 * calls of tumble_start and tumble_end. */
Rel *rel_project(Plan *plan, Rel *input, ExprVec values, const char *const *names);
/* The input's columns, then "window_start" and "window_end", which have the type of `time`: a
 * timestamp or timestamptz. The intervals read no columns, and the caller has checked them. */
Rel *rel_hop(Plan *plan, Rel *input, ColumnId time, Expr *slide, Expr *size, Expr *offset);
/* The input's columns, then an element of the array and its position, a bigint from 1. With
 * `keeps_empty`, a row without elements stays, with NULLs. */
Rel *rel_unnest(Plan *plan, Rel *input, Expr *array, bool keeps_empty);
/* A new column for each group expression, and then for each call. With no calls it is DISTINCT. */
Rel *rel_aggregate(Plan *plan, Rel *input, ExprVec group, RelCallVec calls);
/* The left's columns and then the right's. `condition` is NULL for a comma or CROSS JOIN.
 * `is_temporal` says that `right` is FOR SYSTEM_TIME AS OF PROCTIME(); it is then a rel_scan, at
 * most under projections that rename its columns. */
Rel *rel_join(Plan *plan, JoinKind kind, Rel *left, Rel *right, Expr *condition, bool is_temporal);
/* UNION ALL of inputs whose columns have the same types. New columns, named like the first's. */
Rel *rel_union(Plan *plan, RelVec inputs);
/* The input's columns. The order lasts through projections, filters and limits above it, so a sort
 * by a column that is not selected is a rel_project over a rel_sort. */
Rel *rel_sort(Plan *plan, Rel *input, RelOrderVec order);
/* The input's columns. `count` may be LIMIT_NONE. */
Rel *rel_limit(Plan *plan, Rel *input, uint64_t offset, uint64_t count);
