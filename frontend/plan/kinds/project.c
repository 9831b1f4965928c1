/* A normalized projection only adds columns. Its input's stay visible, and renaming is gone. */
#include "frontend/plan/fold.h"
#include "frontend/plan/rel_class.h"

ColumnId project_column(Planner *planner, Rel *project, Expr *value) {
    if (value->kind == EXPR_COLUMN) return value->column;
    for (size_t i = 0; i < project->columns.count && !is_volatile(value); i++) {
        if (expr_equal(project->project.values.items[i], value)) return project->columns.items[i];
    }
    const char *name = arena_printf(planner->arena, "$%zu", ++planner->helper_count);
    ColumnId column = plan_add_column(planner->plan, name, value->type);
    arena_push(planner->arena, &project->columns, column);
    arena_push(planner->arena, &project->project.values, value);
    set_add(planner->arena, &project->visible, column);
    return column;
}

static Error *project_normalize(Planner *planner, Rel **rel) {
    Rel *project = *rel;
    IndexVec columns = TAKE(project->columns);
    ExprVec values = TAKE(project->project.values);
    for (size_t i = 0; i < values.count; i++) {
        ColumnId column = columns.items[i];
        Expr *value = planner_normalize_expr(planner, values.items[i]);
        if (value->kind == EXPR_COLUMN) {
            planner->aliases.items[column] = value;
            if (set_has(planner->unnamed, value->column)) {
                planner->plan->names.items[value->column] = plan_column_name(planner->plan, column);
            }
        } else {
            planner->definitions.items[column] = value;
            arena_push(planner->arena, &project->columns, column);
            arena_push(planner->arena, &project->project.values, value);
        }
    }
    if (!project->columns.count) *rel = rel_input(project);
    return NULL;
}

/* What reads a computed column stays above it, so that nothing is computed twice. */
static bool project_passes(const Planner *planner, const Rel *rel, const Expr *conjunct) {
    if (!reads_only(conjunct, rel_input(rel)->visible)) return false;
    if (!planner_is_clocked(planner, conjunct)) return true;
    VEC_EACH (value, &rel->project.values) {
        if (is_volatile(*value)) return false; // it could not follow the gate's retractions
    }
    return true;
}

static Rel *project_push_filters(Planner *planner, Rel *rel, ExprVec conjuncts) {
    IndexVec columns = {0};
    ExprVec constants = {0};
    for (size_t i = 0; i < rel->columns.count && conjuncts.count; i++) {
        if (rel->project.values.items[i]->kind != EXPR_CONSTANT) continue;
        arena_push(planner->arena, &columns, rel->columns.items[i]);
        arena_push(planner->arena, &constants, rel->project.values.items[i]);
    }
    if (columns.count) {
        ExprVec written = TAKE(conjuncts);
        VEC_EACH (conjunct, &written) {
            Expr *known = substitute(planner->plan, *conjunct, columns, constants.items);
            add_conjuncts(planner->plan, fold(planner->plan, known, planner->now), &conjuncts);
        }
    }
    return filter_push_through(planner, rel, conjuncts, project_passes);
}

static Error *project_derive(Planner *planner, Rel *rel) {
    IndexVec marked = {0};
    for (size_t i = 0; i < rel->columns.count; i++) {
        if (has_watermark(planner->plan, rel->project.values.items[i],
                          rel->properties.watermarks)) {
            arena_push(planner->arena, &marked, rel->columns.items[i]);
        }
    }
    rel->properties.watermarks = list_merge(planner->arena, rel->properties.watermarks, marked);
    return NULL;
}

static Error *project_lower(Planner *planner, const Rel *rel, ColumnSet needed, Node **out) {
    ColumnSet read = set_copy(planner->arena, needed);
    bool computes = false;
    for (size_t i = 0; i < rel->columns.count; i++) {
        if (!set_has(needed, rel->columns.items[i])) continue;
        TRY(planner_check_repeatable(planner, rel, rel->project.values.items[i]));
        set_add_reads(planner->arena, &read, rel->project.values.items[i]);
        computes = true;
    }
    TRY(rel_lower(planner, rel_input(rel), read, out));
    if (!computes) return NULL;

    IndexVec columns = set_select(planner->arena, needed, (*out)->columns);
    ExprVec values = {0};
    VEC_EACH (column, &columns) {
        arena_push(planner->arena, &values, plan_column(planner->plan, *column));
    }
    for (size_t i = 0; i < rel->columns.count; i++) {
        if (!set_has(needed, rel->columns.items[i])) continue;
        arena_push(planner->arena, &columns, rel->columns.items[i]);
        arena_push(planner->arena, &values, rel->project.values.items[i]);
    }
    *out = node_project(planner->plan, *out, columns, values);
    return NULL;
}

const RelClass project_class = {
    .normalize = project_normalize,
    .push_filters = project_push_filters,
    .derive = project_derive,
    .lower = project_lower,
};
