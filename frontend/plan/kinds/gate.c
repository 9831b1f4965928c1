/* Gates hold rows against the clock or a watermark. They are made when filters are placed, so they
 * take part only in the stages after that. */
#include "common/expr/resolve.h"
#include "frontend/plan/rel_class.h"

/* What `time <name> bound` asks for, as the bound rises. */
typedef struct Comparison {
    const char *name, *mirrored;
    bool holds, holds_equal;     // the row waits; whether it also waits while the two are equal
    bool expires, expires_equal; // the row goes; whether it goes as soon as the two are equal
} Comparison;

static const Comparison comparisons[] = {
    {"<", ">", .holds = true, .holds_equal = true},     {"<=", ">=", .holds = true},
    {">", "<", .expires = true, .expires_equal = true}, {">=", "<=", .expires = true},
    {"=", "=", .holds = true, .expires = true},
};

static Rel *gate_new(Planner *planner, Rel *input, ColumnId time, Expr *bound, Expr *bypass) {
    Rel *gate = rel_above(planner, REL_GATE, input);
    gate->gate.time = time;
    gate->gate.bound = bound;
    gate->gate.bypass = bypass;
    return gate;
}

Rel *gate_on_watermark(Planner *planner, Rel *input, ColumnId time) {
    return gate_new(planner, input, time, NULL, NULL);
}

static const Comparison *find_comparison(const Expr *condition, bool is_mirrored) {
    for (size_t i = 0; i < COUNT_OF(comparisons); i++) {
        const char *name = is_mirrored ? comparisons[i].mirrored : comparisons[i].name;
        if (is_call_of(condition, name)) return &comparisons[i];
    }
    return NULL;
}

/* Gates count in integers. So `seconds < extract(epoch FROM now())` needs its bound rounded, in the
 * direction that leaves the comparison as it was. */
static void compare_as_integers(Planner *planner, const Comparison *comparison, Expr **time,
                                Expr **bound) {
    bool is_fraction = (*time)->type == &type_numeric || (*time)->type == &type_double;
    if (!is_fraction || !is_call_of(*time, "cast") || (comparison->holds && comparison->expires))
        return;
    bool rounds_up = comparison->holds ? comparison->holds_equal : !comparison->expires_equal;
    ExprVec arguments = {0};
    arena_push(planner->arena, &arguments, *bound);
    const TimeZone *zone = planner->plan->zone;
    Expr *whole;
    AUTO(error_free)
    Error *error =
        resolve_call(planner->arena, zone, rounds_up ? "ceil" : "floor", arguments, &whole);
    if (!error)
        error = resolve_cast(planner->arena, zone, whole, &type_bigint, CAST_EXPLICIT, bound);
    if (!error) *time = (*time)->arguments.items[0];
}

static Rel *gate_comparison(Planner *planner, Rel *input, Expr *condition, ExprVec bypasses) {
    Expr *sides[2];
    if (!find_comparison(condition, false) || !comparison_sides(planner->plan, condition, sides)) {
        return NULL;
    }
    bool is_mirrored = reads_now(sides[0]);
    const Comparison *comparison = find_comparison(condition, is_mirrored);
    Expr *time = sides[is_mirrored], *bound = sides[!is_mirrored];
    compare_as_integers(planner, comparison, &time, &bound);
    if (reads_now(time) || !rises_with_now(bound) ||
        time->type->representation != REPRESENT_INTEGER) {
        return NULL;
    }

    Rel *rel = rel_above(planner, REL_PROJECT, input);
    ColumnId column = project_column(planner, rel, time);
    Expr *bypass = join_terms(planner->plan, EXPR_OR, bypasses);
    if (bypass) bypass = plan_column(planner->plan, project_column(planner, rel, bypass));
    if (comparison->holds) {
        rel = gate_new(planner, rel, column, bound, bypass);
        rel->gate.passes_equal = !comparison->holds_equal;
    }
    if (comparison->expires) {
        rel = gate_new(planner, rel, column, bound, bypass);
        rel->gate.expires = true;
        rel->gate.passes_equal = comparison->expires_equal;
    }
    return rel;
}

static ExprVec with_term(Planner *planner, ExprVec terms, Expr *term) {
    ExprVec longer = {0};
    VEC_EACH (each, &terms) arena_push(planner->arena, &longer, *each);
    arena_push(planner->arena, &longer, term);
    return longer;
}

/* Applies `bypasses OR condition`, using that `p OR (a AND b)` is `(p OR a) AND (p OR b)`. */
static Rel *gate_unless(Planner *planner, Rel *input, Expr *condition, ExprVec bypasses) {
    if (!reads_now(condition)) {
        Rel *filter = rel_above(planner, REL_FILTER, input);
        filter->filter.condition =
            join_terms(planner->plan, EXPR_OR, with_term(planner, bypasses, condition));
        return filter;
    }
    if (condition->kind == EXPR_AND) {
        VEC_EACH (term, &condition->arguments) {
            if (input) input = gate_unless(planner, input, *term, bypasses);
        }
        return input;
    }
    if (condition->kind != EXPR_OR) return gate_comparison(planner, input, condition, bypasses);

    Expr *clocked = NULL;
    ExprVec plain = {0};
    VEC_EACH (term, &condition->arguments) {
        if (!reads_now(*term)) {
            arena_push(planner->arena, &plain, *term);
        } else if (clocked) {
            return NULL;
        } else {
            clocked = *term;
        }
    }
    CHECK(clocked);
    Expr *bypass = join_terms(planner->plan, EXPR_OR, plain);
    return gate_unless(planner, input, clocked, with_term(planner, bypasses, bypass));
}

Rel *gate_on_clock(Planner *planner, Rel *input, Expr *condition) {
    // Parts of the condition may be worked out more than once.
    return is_volatile(condition) ? NULL : gate_unless(planner, input, condition, (ExprVec){0});
}

static Error *gate_derive(Planner *planner, Rel *rel) {
    Properties *properties = &rel->properties;
    if (rel->gate.expires) properties->append_only = false;
    // Rows come out, or are retracted, after the other watermarks have passed them.
    properties->watermarks = (IndexVec){0};
    if (!rel->gate.bound) arena_push(planner->arena, &properties->watermarks, rel->gate.time);
    return NULL;
}

static Error *gate_lower(Planner *planner, const Rel *rel, ColumnSet needed, Node **out) {
    ColumnSet read = set_copy(planner->arena, needed);
    set_add(planner->arena, &read, rel->gate.time);
    set_add_reads(planner->arena, &read, rel->gate.bypass);
    Node *input = NULL;
    TRY(rel_lower(planner, rel_input(rel), read, &input));

    IndexVec columns = set_select(planner->arena, needed, input->columns);
    Node *node = *out = NODE_NEW(planner->plan, TIME_GATE, input, columns);
    Pb__TimeGate *gate = node->proto->time_gate;
    gate->mode = rel->gate.expires ? PB__TIME_GATE__MODE__EXPIRE : PB__TIME_GATE__MODE__HOLD;
    gate->time_column = node_position(input, rel->gate.time);
    gate->bound = expr_over(planner->plan, input->columns, rel->gate.bound);
    gate->passes_equal = rel->gate.passes_equal;
    if (rel->gate.bypass) {
        gate->has_bypass = true;
        gate->bypass = node_position(input, rel->gate.bypass->column);
    }
    SET_POSITIONS(planner->arena, gate, columns, input->columns, columns);

    // After a change of workers, held rows are only where the gate's own distribution says.
    IndexVec by;
    node->distribution.hashes = (ColumnLists){0};
    if (node_is_grouped_by(input, columns, &by) && by.count) {
        arena_push(planner->arena, &node->distribution.hashes, by);
        SET_POSITIONS(planner->arena, gate, distribution, input->columns, by);
    }
    return NULL;
}

const RelClass gate_class = {
    .derive = gate_derive,
    .lower = gate_lower,
};
