/* Filters dissolve into conjuncts, which sink as far as they may and become filters again. */
#include "frontend/plan/rel_class.h"

static const double PASSING_SHARE = 0.25;

static Rel *plain_filter(Planner *planner, Rel *input, ExprVec conjuncts) {
    if (!conjuncts.count) return input;
    Rel *filter = rel_above(planner, REL_FILTER, input);
    filter->filter.condition = join_terms(planner->plan, EXPR_AND, conjuncts);
    return filter;
}

Rel *filter_place(Planner *planner, Rel *input, ExprVec conjuncts) {
    ExprVec plain = {0}, clocked = {0}, refused = {0};
    VEC_EACH (conjunct, &conjuncts) {
        ExprVec *group = planner_is_clocked(planner, *conjunct) ? &clocked : &plain;
        arena_push(planner->arena, group, *conjunct);
    }
    // Gates store rows, so they come last.
    Rel *rel = plain_filter(planner, input, plain);
    VEC_EACH (conjunct, &clocked) {
        Rel *gated = gate_on_clock(planner, rel, *conjunct);
        if (gated) {
            rel = gated;
        } else {
            arena_push(planner->arena, &refused, *conjunct); // when it is lowered
        }
    }
    return plain_filter(planner, rel, refused);
}

Rel *filter_push_through(Planner *planner, Rel *rel, ExprVec conjuncts,
                         bool (*may_pass)(const Planner *, const Rel *, const Expr *)) {
    ExprVec below = {0}, above = {0};
    VEC_EACH (conjunct, &conjuncts) {
        bool passes = may_pass(planner, rel, *conjunct) && !(above.count && can_fail(*conjunct));
        ExprVec *group = passes ? &below : &above;
        arena_push(planner->arena, group, *conjunct);
    }
    rel->inputs.items[0] = rel_push_filters(planner, rel_input(rel), below);
    return filter_place(planner, rel, above);
}

static Error *filter_normalize(Planner *planner, Rel **rel) {
    (*rel)->columns = (IndexVec){0};
    (*rel)->filter.condition = planner_normalize_expr(planner, (*rel)->filter.condition);
    return NULL;
}

static Rel *filter_push_filters(Planner *planner, Rel *rel, ExprVec conjuncts) {
    ExprVec all = {0};
    add_conjuncts(planner->plan, rel->filter.condition, &all);
    VEC_EACH (conjunct, &conjuncts) arena_push(planner->arena, &all, *conjunct);
    return rel_push_filters(planner, rel_input(rel), all);
}

static Error *filter_derive(UNUSED Planner *planner, Rel *rel) {
    rel->properties.rows *= PASSING_SHARE;
    return NULL;
}

/* Conjuncts that are always true never get here, so a constant one is false or NULL. */
static bool passes_nothing(const Expr *condition) {
    if (condition->kind != EXPR_AND) return condition->kind == EXPR_CONSTANT;
    VEC_EACH (term, &condition->arguments) {
        if (passes_nothing(*term)) return true;
    }
    return false;
}

static Error *filter_lower(Planner *planner, const Rel *rel, ColumnSet needed, Node **out) {
    Expr *condition = rel->filter.condition;
    TRY(planner_check_repeatable(planner, rel, condition));
    ColumnSet read = set_copy(planner->arena, needed);
    set_add_reads(planner->arena, &read, condition);
    Node *input = NULL;
    TRY(rel_lower(planner, rel_input(rel), read, &input));

    IndexVec columns = set_select(planner->arena, needed, input->columns);
    if (!planner->is_job && passes_nothing(condition)) {
        *out = NODE_NEW(planner->plan, VALUES, NULL, columns);
        (*out)->distribution.is_single = true;
        return NULL;
    }
    *out = NODE_NEW(planner->plan, FILTER, input, columns);
    Pb__Filter *filter = (*out)->proto->filter;
    filter->condition = expr_over(planner->plan, input->columns, condition);
    SET_POSITIONS(planner->arena, filter, columns, input->columns, columns);
    return NULL;
}

const RelClass filter_class = {
    .normalize = filter_normalize,
    .push_filters = filter_push_filters,
    .derive = filter_derive,
    .lower = filter_lower,
};
