#include "frontend/plan/kinds/join_conditions.h"

/* Whether the conjunct has one value for a row, whenever and however often it is worked out. */
static bool is_stable(const Planner *planner, const Expr *conjunct) {
    return !is_volatile(conjunct) && !planner_is_clocked(planner, conjunct);
}

/* Whether it equates a value of the left columns with one of the right, and if so which. */
static bool splits(Planner *planner, const Expr *conjunct, ColumnSet left, ColumnSet right,
                   Expr *sides[2]) {
    if (!is_call_of(conjunct, "=")) return false;
    bool is_mirrored = reads_any(conjunct->arguments.items[0], right);
    for (size_t side = LEFT; side <= RIGHT; side++) {
        const Expr *value = conjunct->arguments.items[side ^ is_mirrored];
        if (!reads_only(value, side == LEFT ? left : right) || reads_nothing(value)) return false;
    }
    Expr *written[2];
    if (!is_stable(planner, conjunct) || !comparison_sides(planner->plan, conjunct, written)) {
        return false;
    }
    sides[LEFT] = written[is_mirrored];
    sides[RIGHT] = written[!is_mirrored];
    return true;
}

/* --- Inference: from `a = b` and `a < 5` follows `b < 5`. --- */

/* The column that the conjunct compares with constants, or NULL. */
static const Expr *compared_column(const Expr *conjunct) {
    static const char *const names[] = {"=", "<>", "<", "<=", ">", ">=", "in"};
    bool compares = false;
    for (size_t i = 0; i < COUNT_OF(names); i++) compares |= is_call_of(conjunct, names[i]);
    if (!compares) return NULL;
    const Expr *column = NULL;
    VEC_EACH (argument, &conjunct->arguments) {
        if ((*argument)->kind == EXPR_CONSTANT) continue;
        if (column || (*argument)->kind != EXPR_COLUMN) return NULL;
        column = *argument;
    }
    return column;
}

/* The column that the conjunct equates with this one, or NULL. */
static Expr *equal_column(const Expr *conjunct, const Expr *column) {
    if (!is_call_of(conjunct, "=")) return NULL;
    Expr *a = conjunct->arguments.items[0], *b = conjunct->arguments.items[1];
    if (a->kind != EXPR_COLUMN || b->kind != EXPR_COLUMN || a->type != b->type) return NULL;
    if (a->column == column->column) return b;
    return b->column == column->column ? a : NULL;
}

static void add_if_new(Planner *planner, ExprVec *conjuncts, Expr *conjunct) {
    VEC_EACH (known, conjuncts) {
        if (expr_equal(*known, conjunct)) return;
    }
    arena_push(planner->arena, conjuncts, conjunct);
}

/* Adds to `conjuncts` what their equalities make of `fact`, for columns among `targets`. */
static void infer_from(Planner *planner, Expr *fact, ColumnSet targets, ExprVec *conjuncts) {
    const Expr *column = compared_column(fact);
    for (size_t i = 0; column && i < MIN(conjuncts->count, JOIN_INFERENCE_TERMS_MAX); i++) {
        Expr *other = equal_column(conjuncts->items[i], column);
        if (!other || !set_has(targets, other->column)) continue;
        ColumnId id = column->column;
        add_if_new(planner, conjuncts, substitute(planner->plan, fact, (IndexVec){&id, 1}, &other));
    }
}

/* The same for each of the conjuncts themselves, and for what follows from them in turn. */
static void infer(Planner *planner, ColumnSet targets, ExprVec *conjuncts) {
    for (size_t i = 0; i < conjuncts->count && conjuncts->count < JOIN_INFERENCE_TERMS_MAX; i++) {
        infer_from(planner, conjuncts->items[i], targets, conjuncts);
    }
}

/* --- Order --- */

static bool can_reorder(const Rel *rel) {
    return rel->kind == REL_JOIN && rel->join.kind == JOIN_INNER && !rel->join.is_temporal;
}

/* Takes a chain of inner joins apart, from its far end. */
static void unchain(Planner *planner, Rel *rel, RelVec *inputs, ExprVec *conjuncts) {
    if (!can_reorder(rel)) {
        arena_push(planner->arena, inputs, rel);
        return;
    }
    unchain(planner, rel->inputs.items[LEFT], inputs, conjuncts);
    arena_push(planner->arena, inputs, rel->inputs.items[RIGHT]);
    add_conjuncts(planner->plan, rel->join.condition, conjuncts);
}

/* The first of `inputs` that an equality ties to `joined`; if there is none, the very first. */
static size_t next_input(Planner *planner, const Rel *joined, RelVec inputs, ExprVec conjuncts) {
    ExprVec open = {0};
    VEC_EACH (conjunct, &conjuncts) {
        if (reads_any(*conjunct, joined->visible) && !reads_only(*conjunct, joined->visible)) {
            arena_push(planner->arena, &open, *conjunct);
        }
    }
    Expr *sides[2];
    for (size_t i = 0; i < inputs.count; i++) {
        VEC_EACH (conjunct, &open) {
            if (splits(planner, *conjunct, joined->visible, inputs.items[i]->visible, sides)) {
                return i;
            }
        }
    }
    return 0;
}

/* Joins the inputs in the order written, but for those that would make a cross product there. */
static Rel *chain(Planner *planner, RelVec inputs, ExprVec conjuncts) {
    Rel *joined = inputs.items[0];
    vec_remove(&inputs, 0);
    while (inputs.count) {
        size_t next = next_input(planner, joined, inputs, conjuncts);
        joined = rel_above(planner, REL_JOIN, joined);
        joined->join.is_ordered = true;
        arena_push(planner->arena, &joined->inputs, inputs.items[next]);
        rel_update_visible(planner, joined);
        vec_remove(&inputs, next);
    }
    return joined;
}

/* --- Placing conjuncts --- */

/* Where the conjuncts of one join go. */
typedef struct Destinations {
    ExprVec inputs[2], keys[2];
    ExprVec residual; // tested on each pair of rows that have the same key
    ExprVec above;
} Destinations;

/* Whether the conjunct can be tested on one input, and would still follow all that may guard it. */
static bool may_sink(const Planner *planner, const Rel *rel, const Destinations *to,
                     const Expr *conjunct, size_t side) {
    if (!reads_only(conjunct, rel->inputs.items[side]->visible) || is_volatile(conjunct)) {
        return false;
    }
    // A gate changes when a row is looked up, or which rows there are to find.
    if (rel->join.is_temporal && planner_is_clocked(planner, conjunct)) return false;
    bool overtakes = to->inputs[!side].count || to->residual.count || to->above.count;
    return !(overtakes && can_fail(conjunct));
}

/* A key is computed before the residual is tested, so it takes its guards along. */
static Expr *guarded_key(Planner *planner, const Rel *input, const Destinations *to, Expr *key) {
    if (!can_fail(key)) return key;
    ExprVec guards = {0};
    VEC_EACH (conjunct, &to->residual) {
        if (reads_only(*conjunct, input->visible) && is_stable(planner, *conjunct)) {
            arena_push(planner->arena, &guards, *conjunct);
        }
    }
    if (!guards.count) return key;
    return guard(planner->plan, join_terms(planner->plan, EXPR_AND, guards), key);
}

/* A conjunct that decides whether two rows match. */
static void place_on(Planner *planner, const Rel *rel, Destinations *to, Expr *conjunct) {
    Rel *const *inputs = rel->inputs.items;
    bool is_inner = rel->join.kind == JOIN_INNER;
    Expr *sides[2];
    if (is_inner && may_sink(planner, rel, to, conjunct, LEFT)) {
        arena_push(planner->arena, &to->inputs[LEFT], conjunct);
    } else if (may_sink(planner, rel, to, conjunct, RIGHT)) {
        arena_push(planner->arena, &to->inputs[RIGHT], conjunct);
    } else if (splits(planner, conjunct, inputs[LEFT]->visible, inputs[RIGHT]->visible, sides)) {
        for (size_t side = LEFT; side <= RIGHT; side++) {
            arena_push(planner->arena, &to->keys[side],
                       guarded_key(planner, inputs[side], to, sides[side]));
        }
    } else if (is_inner &&
               (!is_stable(planner, conjunct) || (to->above.count && can_fail(conjunct)))) {
        arena_push(planner->arena, &to->above, conjunct);
    } else {
        arena_push(planner->arena, &to->residual, conjunct);
    }
}

/* Whether ON fixes the first column of the key of the relation that is looked up. */
static bool equates_its_key(const Rel *rel, ExprVec on) {
    const Rel *right = rel->inputs.items[RIGHT], *scan = right;
    while (scan->inputs.count) scan = rel_input(scan);
    const Pb__TableSpec *table = scan->scan.relation->table;
    if (table->layout != PB__TABLE_SPEC__LAYOUT__KEYED) return false;
    if (!table->n_key) return true;
    VEC_EACH (conjunct, &on) {
        for (size_t side = 0; side < 2 && is_call_of(*conjunct, "="); side++) {
            const Expr *value = (*conjunct)->arguments.items[side];
            if (is_call_of(value, "cast")) value = value->arguments.items[0];
            if (value->kind == EXPR_COLUMN && value->column == scan->columns.items[table->key[0]] &&
                !reads_any((*conjunct)->arguments.items[!side], right->visible)) {
                return true;
            }
        }
    }
    return false;
}

static Rel *place(Planner *planner, Rel *rel, ExprVec on, ExprVec where) {
    if (rel->join.is_temporal) rel->join.equates_its_key = equates_its_key(rel, on);
    Destinations to = {0}, after = {0};
    VEC_EACH (conjunct, &on) place_on(planner, rel, &to, *conjunct);
    VEC_EACH (conjunct, &where) {
        bool sinks = may_sink(planner, rel, &after, *conjunct, LEFT);
        ExprVec *group = sinks ? &to.inputs[LEFT] : &after.above;
        arena_push(planner->arena, group, *conjunct);
    }
    for (size_t side = LEFT; side <= RIGHT; side++) {
        Rel *input = rel_push_filters(planner, rel->inputs.items[side], to.inputs[side]);
        input = rel->inputs.items[side] = rel_above(planner, REL_PROJECT, input);
        VEC_EACH (key, &to.keys[side]) {
            arena_push(planner->arena, &rel->join.keys[side], project_column(planner, input, *key));
        }
    }
    rel->join.condition = join_terms(planner->plan, EXPR_AND, to.residual);
    return filter_place(planner, rel, rel->join.kind == JOIN_INNER ? to.above : after.above);
}

Rel *join_push_filters(Planner *planner, Rel *rel, ExprVec conjuncts) {
    if (rel->join.is_ordered) return place(planner, rel, conjuncts, (ExprVec){0});
    ColumnSet right = rel->inputs.items[RIGHT]->visible;
    VEC_EACH (conjunct, &conjuncts) {
        if (rejects_nulls(*conjunct, right)) rel->join.kind = JOIN_INNER;
    }

    ExprVec on = {0};
    RelVec inputs = {0};
    if (can_reorder(rel)) {
        unchain(planner, rel, &inputs, &on);
    } else {
        add_conjuncts(planner->plan, rel->join.condition, &on);
    }
    if (rel->join.kind == JOIN_LEFT) {
        VEC_EACH (conjunct, &conjuncts) infer_from(planner, *conjunct, right, &on);
        infer(planner, right, &on);
        return place(planner, rel, on, conjuncts);
    }
    // To an inner join, WHERE is more of ON.
    VEC_EACH (conjunct, &conjuncts) arena_push(planner->arena, &on, *conjunct);
    infer(planner, rel->visible, &on);
    return place(planner, inputs.count ? chain(planner, inputs, on) : rel, on, (ExprVec){0});
}
