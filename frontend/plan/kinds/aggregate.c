/* A normalized aggregate reads only columns, and its group columns keep their ids. Its `columns`
 * are those, and then one for each call. */
#include "frontend/plan/rel_class.h"

static const double GROUPS_PER_ROW = 0.1;

static IndexVec group_columns(const Rel *rel) {
    return (IndexVec){rel->columns.items, rel->aggregate.group.count};
}

static const Expr *definition_of(const Planner *planner, const Expr *value) {
    bool is_defined = value->kind == EXPR_COLUMN && value->column < planner->definitions.count &&
                      planner->definitions.items[value->column];
    return is_defined ? planner->definitions.items[value->column] : value;
}

/* The end of a tumbling window follows from its start. If the group has both, this gives the end
 * in terms of the start, so that it is computed for each group instead of hashed for each row. */
static Expr *end_from_start(Planner *planner, ExprVec group, const Expr *value) {
    const Expr *end = definition_of(planner, value);
    if (!is_call_of(end, "tumble_end") || end->arguments.items[0]->type != end->type) return NULL;
    Expr *const *window = end->arguments.items;
    if (window[1]->kind != EXPR_CONSTANT || window[2]->kind != EXPR_CONSTANT) return NULL;
    VEC_EACH (other, &group) {
        const Expr *start = definition_of(planner, *other);
        if ((*other)->kind != EXPR_COLUMN || !is_call_of(start, "tumble_start")) continue;
        if (!expr_equal(with_arguments(planner->plan, end, start->arguments), end)) continue;
        ExprVec arguments = {0};
        arena_push(planner->arena, &arguments, *other);
        arena_push(planner->arena, &arguments, window[1]);
        arena_push(planner->arena, &arguments, window[2]);
        return with_arguments(planner->plan, end, arguments);
    }
    return NULL;
}

static Expr *computed_by(Planner *planner, Rel *project, Expr *value) {
    return plan_column(planner->plan, project_column(planner, project, value));
}

/* `after` gets the group columns that follow from others. */
static void normalize_group(Planner *planner, Rel *rel, const ColumnId *outputs, Rel *before,
                            Rel *after) {
    ExprVec group = {0}, written = TAKE(rel->aggregate.group);
    VEC_EACH (value, &written) {
        arena_push(planner->arena, &group, planner_normalize_expr(planner, *value));
    }
    for (size_t i = 0; i < group.count; i++) {
        Expr *end = end_from_start(planner, group, group.items[i]);
        if (end) {
            arena_push(planner->arena, &after->columns, outputs[i]);
            arena_push(planner->arena, &after->project.values, end);
            continue;
        }
        Expr *column = computed_by(planner, before, group.items[i]);
        planner->aliases.items[outputs[i]] = column;
        if (group.items[i]->kind != EXPR_COLUMN) {
            set_add(planner->arena, &planner->unnamed, column->column);
        }
        if (list_has(rel->columns, column->column)) continue;
        arena_push(planner->arena, &rel->columns, column->column);
        arena_push(planner->arena, &rel->aggregate.group, column);
    }
}

static void normalize_call(Planner *planner, RelCall *call, Rel *filters, Rel *before) {
    if (call->filter) {
        call->filter = computed_by(planner, filters, planner_normalize_expr(planner, call->filter));
    }
    ExprVec written = TAKE(call->arguments);
    VEC_EACH (argument, &written) {
        Expr *value = planner_normalize_expr(planner, *argument);
        if (call->filter && can_fail(value)) value = guard(planner->plan, call->filter, value);
        arena_push(planner->arena, &call->arguments, computed_by(planner, before, value));
    }
}

static Error *aggregate_normalize(Planner *planner, Rel **out) {
    Rel *rel = *out;
    Rel *filters = rel_above(planner, REL_PROJECT, rel_input(rel));
    Rel *before = rel_above(planner, REL_PROJECT, filters);
    Rel *after = rel_above(planner, REL_PROJECT, rel);
    rel->inputs.items[0] = before;

    IndexVec outputs = TAKE(rel->columns);
    size_t next_output = rel->aggregate.group.count;
    normalize_group(planner, rel, outputs.items, before, after);
    VEC_EACH (call, &rel->aggregate.calls) {
        normalize_call(planner, call, filters, before);
        set_add(planner->arena, &planner->unnamed, outputs.items[next_output]);
        arena_push(planner->arena, &rel->columns, outputs.items[next_output++]);
    }
    rel_update_visible(planner, before);
    rel_update_visible(planner, rel);
    if (after->columns.count) *out = after;
    return NULL;
}

/* Without group columns there is a row even for no input. A gate below would cost the aggregate
 * its watermark and its append-only input, and hold rows instead of groups. */
static bool aggregate_passes(const Planner *planner, const Rel *rel, const Expr *conjunct) {
    return rel->aggregate.group.count && reads_only(conjunct, rel_input(rel)->visible) &&
           !is_volatile(conjunct) && !planner_is_clocked(planner, conjunct);
}

static Rel *aggregate_push_filters(Planner *planner, Rel *rel, ExprVec conjuncts) {
    return filter_push_through(planner, rel, conjuncts, aggregate_passes);
}

static Error *no_window_error(Planner *planner, const Rel *rel) {
    Error *error = error_at(rel->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                            "EMIT ON WINDOW CLOSE needs a GROUP BY column that has a watermark");
    AUTO(buf_fini) Buf names = {0};
    IndexVec group = group_columns(rel);
    VEC_EACH (column, &group) {
        buf_printf(&names, "%s\"%s\"", names.length ? ", " : "",
                   plan_column_name(planner->plan, *column));
    }
    error = group.count ? error_detail(error, "There is no watermark on %s.", buf_cstring(&names))
                        : error_detail(error, "The aggregate has no GROUP BY.");
    return error_hint(error, "Group by window_start or window_end of a window over a column with "
                             "WATERMARK FOR. Joins other than FOR SYSTEM_TIME AS OF PROCTIME(), "
                             "and filters on now(), pass no watermark on.");
}

static Error *aggregate_derive(Planner *planner, Rel *rel) {
    const Properties *input = &rel_input(rel)->properties;
    IndexVec group = group_columns(rel);
    ColumnSet marked = set_of_list(planner->arena, input->watermarks);
    rel->properties = (Properties){
        .append_only = planner->emit_on_window_close,
        .is_closed = planner->emit_on_window_close,
        .has_key = true,
        .key = group,
        .watermarks = set_select(planner->arena, marked, group),
        .rows = group.count ? input->rows * GROUPS_PER_ROW : 1,
    };
    if (planner->emit_on_window_close && !rel->properties.watermarks.count) {
        return no_window_error(planner, rel);
    }
    return NULL;
}

/* The group column whose watermark closes groups. */
static ColumnId choose_window(const Plan *plan, IndexVec watermarks) {
    static const char *const preferred[] = {"window_end", "window_start"};
    for (size_t i = 0; i < COUNT_OF(preferred); i++) {
        VEC_EACH (column, &watermarks) {
            if (strcmp(plan_column_name(plan, *column), preferred[i]) == 0) return *column;
        }
    }
    return watermarks.items[0];
}

static Pb__AggregateCall *lower_call(Planner *planner, const RelCall *call, const Node *input) {
    Pb__AggregateCall *proto = PB_NEW(planner->arena, aggregate_call);
    proto->function = (char *)call->function->name;
    proto->signature = (char *)call->function->signature;
    proto->distinct = call->distinct;
    proto->arguments = ARENA_ARRAY(planner->arena, uint32_t, call->arguments.count);
    VEC_EACH (argument, &call->arguments) {
        proto->arguments[proto->n_arguments++] = node_position(input, (*argument)->column);
    }
    if (call->filter) {
        proto->has_filter = true;
        proto->filter = node_position(input, call->filter->column);
    }
    return proto;
}

/* What the phases have in common. */
static Pb__Aggregate describe(Planner *planner, const Rel *rel, RelCallVec calls,
                              const Node *input) {
    Pb__Aggregate proto = PB__AGGREGATE__INIT;
    proto.append_only = rel_input(rel)->properties.append_only;
    proto.calls = ARENA_ARRAY(planner->arena, Pb__AggregateCall *, calls.count);
    VEC_EACH (call, &calls) proto.calls[proto.n_calls++] = lower_call(planner, call, input);
    if (rel->properties.watermarks.count) {
        proto.has_window = true;
        proto.window =
            list_find(group_columns(rel), choose_window(planner->plan, rel->properties.watermarks));
    }
    return proto;
}

static Node *phase_node(Planner *planner, const Rel *rel, Pb__Aggregate proto, Node *input,
                        IndexVec results) {
    IndexVec group = group_columns(rel);
    Node *node =
        NODE_NEW(planner->plan, AGGREGATE, input, list_merge(planner->arena, group, results));
    SET_POSITIONS(planner->arena, &proto, group, input->columns, group);
    *node->proto->aggregate = proto;
    return node;
}

static bool can_combine(RelCallVec calls, bool append_only) {
    VEC_EACH (call, &calls) {
        bool combines =
            call->function->combines || (append_only && call->function->combines_if_append_only);
        if (!combines || call->distinct) return false;
    }
    return true;
}

static Error *aggregate_lower(Planner *planner, const Rel *rel, ColumnSet needed, Node **out) {
    IndexVec group = group_columns(rel), results = {0}, by;
    ColumnSet read = set_of_list(planner->arena, group);
    RelCallVec calls = {0};
    for (size_t i = 0; i < rel->aggregate.calls.count; i++) {
        const RelCall *call = &rel->aggregate.calls.items[i];
        if (!set_has(needed, rel->columns.items[group.count + i])) continue;
        arena_push(planner->arena, &results, rel->columns.items[group.count + i]);
        arena_push(planner->arena, &calls, *call);
        VEC_EACH (argument, &call->arguments) set_add_reads(planner->arena, &read, *argument);
        set_add_reads(planner->arena, &read, call->filter);
    }
    Node *input = NULL;
    TRY(rel_lower(planner, rel_input(rel), read, &input));

    Pb__Aggregate proto = describe(planner, rel, calls, input);
    // Only the owner of vnode 0 makes the one row of an aggregate without groups.
    bool is_in_place =
        node_is_grouped_by(input, group, &by) && (group.count || !input->distribution.vnode);
    if (!is_in_place) {
        if (can_combine(calls, proto.append_only)) {
            ColumnId state = plan_add_column(planner->plan, "partial", &type_bytea);
            proto.phase = PB__AGGREGATE__PHASE__PARTIAL;
            input = phase_node(planner, rel, proto, input, (IndexVec){&state, 1});
            proto.phase = PB__AGGREGATE__PHASE__FINAL;
        }
        input = node_exchange(planner->plan, input, by = group);
    }
    SET_POSITIONS(planner->arena, &proto, distribution, input->columns, by);
    proto.emit_on_close = planner->emit_on_window_close;
    *out = phase_node(planner, rel, proto, input, results);
    return NULL;
}

const RelClass aggregate_class = {
    .hides_input = true,
    .normalize = aggregate_normalize,
    .push_filters = aggregate_push_filters,
    .derive = aggregate_derive,
    .lower = aggregate_lower,
};
