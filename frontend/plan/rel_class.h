/* The planner's stages, and the table of what each kind of Rel does in them. README.md says why.
 *
 * Once a Rel is normalized, its `columns` are only those that it makes, and `visible` has all that
 * the Rels above it may read. Which of them it really gives out is settled when it is lowered. */
#pragma once

#include "frontend/plan/exprs.h"
#include "frontend/plan/node.h"

/* The state of planning one query or job. */
typedef struct Planner {
    Plan *plan;
    Arena *arena;
    bool is_job; // otherwise every input is finite and append-only, and has no watermark
    bool emit_on_window_close;
    int64_t now; // what now() folds to, or 0

    /* By ColumnId, for the columns that the plan came with. */
    ExprVec aliases;     // the column that it has been replaced by, or itself
    ExprVec definitions; // the value of a projected column, or NULL
    ColumnSet unnamed;   // columns whose names nobody chose
    size_t helper_count, depth;
} Planner;

typedef struct RelClass {
    bool hides_input; // its input's columns are not visible above it
    /* Its inputs are normalized. It may put another Rel in its place. */
    Error *(*normalize)(Planner *planner, Rel **rel);
    /* Returns a Rel for the rows that meet all the conjuncts. Without this, they stay above it. */
    Rel *(*push_filters)(Planner *planner, Rel *rel, ExprVec conjuncts);
    /* Optional. Its inputs have their properties, and it has a copy of the first's. */
    Error *(*derive)(Planner *planner, Rel *rel);
    /* The node gives out at least the visible columns that are in `needed`. */
    Error *(*lower)(Planner *planner, const Rel *rel, ColumnSet needed, Node **out);
} RelClass;

extern const RelClass scan_class, values_class, series_class, filter_class, project_class,
    hop_class, unnest_class, aggregate_class, join_class, union_class, sort_class, limit_class,
    gate_class;

/* The stages, in order. Each covers the whole tree. */
MUST_USE Error *rel_normalize(Planner *planner, Rel **rel);
Rel *rel_push_filters(Planner *planner, Rel *rel, ExprVec conjuncts);
MUST_USE Error *rel_derive(Planner *planner, Rel *rel);
MUST_USE Error *rel_lower(Planner *planner, const Rel *rel, ColumnSet needed, Node **out);

static inline Rel *rel_input(const Rel *rel) {
    return rel->inputs.items[0];
}

/* A normalized Rel that makes no columns yet. */
Rel *rel_above(Planner *planner, RelKind kind, Rel *input);
/* Sets `visible` anew, after a change of inputs or columns. */
void rel_update_visible(Planner *planner, Rel *rel);

/* What a column that the plan came with goes by now. */
static inline ColumnId planner_alias(const Planner *planner, ColumnId column) {
    return planner->aliases.items[column]->column;
}

/* An expression that the plan came with, over those columns and folded. Accepts NULL. */
Expr *planner_normalize_expr(Planner *planner, Expr *expr);

/* Whether the value for one row changes while the flow runs. */
static inline bool planner_is_clocked(const Planner *planner, const Expr *expr) {
    return planner->is_job && reads_now(expr);
}

/* Refuses an expression of `rel` whose results a job could not retract. Accepts NULL. */
MUST_USE Error *planner_check_repeatable(const Planner *planner, const Rel *rel, const Expr *expr);

/* --- What the kinds offer each other --- */

/* Applies the conjuncts right above `input`. */
Rel *filter_place(Planner *planner, Rel *input, ExprVec conjuncts);
/* Pushes the conjuncts that `may_pass` into the only input of `rel`, as far as that leaves none
 * without its guard, and places the others above `rel`. */
Rel *filter_push_through(Planner *planner, Rel *rel, ExprVec conjuncts,
                         bool (*may_pass)(const Planner *, const Rel *, const Expr *));

/* A column with this value, from a projection made by rel_above, which computes it if it must. */
ColumnId project_column(Planner *planner, Rel *project, Expr *value);

/* Applies a condition on now() as gates and filters. NULL if it has not the shape for that. */
Rel *gate_on_clock(Planner *planner, Rel *input, Expr *condition);
/* Holds each row until the watermark of `time` has passed it. */
Rel *gate_on_watermark(Planner *planner, Rel *input, ColumnId time);
