#include "frontend/plan/explain.h"

#include <inttypes.h>

typedef struct Explainer {
    Plan *plan;
    const Pb__Flow *flow;
    const char **names; // by ColumnId
    size_t fragments_written;
    Buf *out;
    Error *error; // the first
    /* The node being described, and the names of the columns of its inputs, one after the other. */
    const Node *node;
    NameVec inputs;
} Explainer;

static void put(Explainer *explainer, const char *text) {
    buf_append_str(explainer->out, str_of(text));
}

static void add_names(Explainer *explainer, IndexVec columns, NameVec *names) {
    VEC_EACH (column, &columns) {
        arena_push(explainer->plan->arena, names, explainer->names[*column]);
    }
}

static NameVec output_names(Explainer *explainer, const Node *node) {
    NameVec names = {0};
    add_names(explainer, node->columns, &names);
    return names;
}

static void put_list(Explainer *explainer, const char *before, NameVec names, ColumnList columns) {
    buf_printf(explainer->out, "%s(", before);
    for (size_t i = 0; i < columns.count; i++) {
        CHECK(columns.items[i] < names.count);
        buf_printf(explainer->out, "%s%s", i ? ", " : "", names.items[columns.items[i]]);
    }
    put(explainer, ")");
}

static void put_input(Explainer *explainer, const char *before, uint32_t column) {
    CHECK(column < explainer->inputs.count);
    buf_printf(explainer->out, "%s%s", before, explainer->inputs.items[column]);
}

static void put_expr(Explainer *explainer, const char *before, const Pb__Expr *proto) {
    if (!proto || explainer->error) return;
    Expr *expr = NULL;
    explainer->error = expr_from_proto(explainer->plan->arena, proto, &expr);
    if (explainer->error) return;
    put(explainer, before);
    expr_print(expr, explainer->inputs.items, explainer->plan->zone, explainer->out);
}

static void put_table(Explainer *explainer, const Pb__TableSpec *table) {
    if (table->layout == PB__TABLE_SPEC__LAYOUT__KEYED) {
        put_list(explainer, ", key ", output_names(explainer, explainer->node),
                 PB_COLUMNS(table, key));
    } else {
        put(explainer,
            table->layout == PB__TABLE_SPEC__LAYOUT__BLOCKS ? ", append-only" : ", no key");
    }
}

static void describe_series(Explainer *explainer, const Pb__PlanNode *proto) {
    put_expr(explainer, " from ", proto->series->start);
    put_expr(explainer, " to ", proto->series->stop);
    put_expr(explainer, " by ", proto->series->step);
}

static void describe_scan(Explainer *explainer, const Pb__PlanNode *proto) {
    if (proto->scan->key_prefix.len) put(explainer, " by key");
    if (!proto->scan->as_of) return;
    put(explainer, " as of ");
    type_timestamptz.format(&proto->scan->as_of, explainer->plan->zone, explainer->out);
}

static void describe_receive(Explainer *explainer, const Pb__PlanNode *proto) {
    buf_printf(explainer->out, " from fragment %" PRIu32, proto->receive->fragment);
}

static void describe_table_write(Explainer *explainer, const Pb__PlanNode *proto) {
    put_table(explainer, proto->table_write->table);
}

static void describe_materialize(Explainer *explainer, const Pb__PlanNode *proto) {
    put_table(explainer, proto->materialize->table);
}

static void describe_backfill(Explainer *explainer, const Pb__PlanNode *proto) {
    if (proto->backfill->early) put(explainer, ", early");
}

static void describe_filter(Explainer *explainer, const Pb__PlanNode *proto) {
    put_expr(explainer, " ", proto->filter->condition);
}

static void describe_project(Explainer *explainer, const Pb__PlanNode *proto) {
    const Node *node = explainer->node;
    const char *separator = " ";
    for (size_t i = 0; i < node->columns.count; i++) {
        if (node->values.items[i]->kind == EXPR_COLUMN) continue;
        put_expr(explainer, separator, proto->project->values[i]);
        buf_printf(explainer->out, " AS %s", explainer->names[node->columns.items[i]]);
        separator = ", ";
    }
}

static void describe_hop(Explainer *explainer, const Pb__PlanNode *proto) {
    put_input(explainer, " on ", proto->hop->time_column);
    put_expr(explainer, ", slide ", proto->hop->slide);
    put_expr(explainer, ", size ", proto->hop->size);
    put_expr(explainer, ", offset ", proto->hop->offset);
}

static void describe_unnest(Explainer *explainer, const Pb__PlanNode *proto) {
    put_expr(explainer, " ", proto->unnest->array);
}

static void put_call(Explainer *explainer, const Pb__AggregateCall *call) {
    put(explainer, call->distinct ? "(DISTINCT " : "(");
    if (!call->n_arguments) put(explainer, "*");
    for (size_t i = 0; i < call->n_arguments; i++) {
        put_input(explainer, i ? ", " : "", call->arguments[i]);
    }
    put(explainer, ")");
    if (call->has_filter) put_input(explainer, " FILTER ", call->filter);
}

static void describe_aggregate(Explainer *explainer, const Pb__PlanNode *proto) {
    const Pb__Aggregate *aggregate = proto->aggregate;
    bool is_final = aggregate->phase == PB__AGGREGATE__PHASE__FINAL;
    if (aggregate->phase != PB__AGGREGATE__PHASE__WHOLE) {
        put(explainer, is_final ? " final" : " partial");
    }
    for (size_t i = 0; i < aggregate->n_calls && !is_final; i++) {
        buf_printf(explainer->out, "%s%s", i ? ", " : " ", aggregate->calls[i]->function);
        put_call(explainer, aggregate->calls[i]);
    }
    if (aggregate->n_group) {
        put_list(explainer, " by ", explainer->inputs, PB_COLUMNS(aggregate, group));
    }
    if (aggregate->has_window && aggregate->phase != PB__AGGREGATE__PHASE__PARTIAL) {
        put_input(explainer, ", window ", aggregate->group[aggregate->window]);
    }
    if (aggregate->emit_on_close) put(explainer, ", emit on close");
}

static void describe_time_gate(Explainer *explainer, const Pb__PlanNode *proto) {
    const Pb__TimeGate *gate = proto->time_gate;
    if (gate->mode == PB__TIME_GATE__MODE__HOLD) {
        put_input(explainer, " hold until ", gate->time_column);
        put(explainer, gate->passes_equal ? " <= " : " < ");
    } else {
        put_input(explainer, " keep while ", gate->time_column);
        put(explainer, gate->passes_equal ? " > " : " >= ");
    }
    if (!gate->bound) put(explainer, "watermark");
    put_expr(explainer, "", gate->bound);
    if (gate->has_bypass) put_input(explainer, " OR ", gate->bypass);
}

static void describe_sort(Explainer *explainer, const Pb__PlanNode *proto) {
    const Pb__Sort *sort = proto->sort;
    for (size_t i = 0; i < sort->n_order; i++) {
        const Pb__SortColumn *order = sort->order[i];
        put_input(explainer, i ? ", " : " by ", order->column);
        if (order->descending) put(explainer, " DESC");
        if (order->nulls_first != order->descending) {
            put(explainer, order->nulls_first ? " NULLS FIRST" : " NULLS LAST");
        }
    }
    if (sort->has_limit) buf_printf(explainer->out, ", first %" PRIu64, sort->limit);
}

static void describe_limit(Explainer *explainer, const Pb__PlanNode *proto) {
    if (proto->limit->has_limit) buf_printf(explainer->out, " %" PRIu64, proto->limit->limit);
    if (proto->limit->offset) buf_printf(explainer->out, " offset %" PRIu64, proto->limit->offset);
}

/* Says which side is meant where both have a column of one name. */
static void name_sides(Explainer *explainer, size_t left_width) {
    Arena *arena = explainer->plan->arena;
    const char **names = explainer->inputs.items;
    for (size_t left = 0; left < left_width; left++) {
        for (size_t right = left_width; right < explainer->inputs.count; right++) {
            if (strcmp(names[left], names[right]) != 0) continue;
            names[left] = arena_printf(arena, "left.%s", names[left]);
            names[right] = arena_printf(arena, "right.%s", names[right]);
        }
    }
}

static void describe_join(Explainer *explainer, const Pb__PlanNode *proto) {
    bool is_temporal = proto->kind_case == PB__PLAN_NODE__KIND_TEMPORAL_JOIN;
    const Pb__Join *join = is_temporal ? proto->temporal_join : proto->hash_join;
    size_t left_width = explainer->node->inputs.items[0]->columns.count;
    name_sides(explainer, left_width);
    put(explainer, join->kind == PB__JOIN__KIND__LEFT ? " left" : " inner");
    for (size_t i = 0; i < join->n_left_key; i++) {
        put_input(explainer, i ? " AND " : " on ", join->left_key[i]);
        put_input(explainer, " = ", left_width + join->right_key[i]);
    }
    put_expr(explainer, " if ", join->condition);
}

typedef struct Description {
    const char *name;
    void (*describe)(Explainer *explainer, const Pb__PlanNode *proto); // optional
    bool omits_columns;                                                // they would say nothing new
} Description;

static const Description descriptions[] = {
    [PB__PLAN_NODE__KIND_VALUES] = {"Values"},
    [PB__PLAN_NODE__KIND_SERIES] = {"Series", describe_series},
    [PB__PLAN_NODE__KIND_SCAN] = {"Scan", describe_scan},
    [PB__PLAN_NODE__KIND_RECEIVE] = {"Receive", describe_receive, true},
    [PB__PLAN_NODE__KIND_FOLLOW] = {"Follow", NULL, true},
    [PB__PLAN_NODE__KIND_TABLE_WRITE] = {"TableWrite", describe_table_write},
    [PB__PLAN_NODE__KIND_FILE_SPLIT] = {"FileSplit", NULL, true},
    [PB__PLAN_NODE__KIND_FILE_DECODE] = {"FileDecode"},
    [PB__PLAN_NODE__KIND_BACKFILL] = {"Backfill", describe_backfill},
    [PB__PLAN_NODE__KIND_FILTER] = {"Filter", describe_filter},
    [PB__PLAN_NODE__KIND_PROJECT] = {"Project", describe_project},
    [PB__PLAN_NODE__KIND_HOP] = {"Hop", describe_hop},
    [PB__PLAN_NODE__KIND_UNNEST] = {"Unnest", describe_unnest},
    [PB__PLAN_NODE__KIND_AGGREGATE] = {"Aggregate", describe_aggregate},
    [PB__PLAN_NODE__KIND_TIME_GATE] = {"TimeGate", describe_time_gate},
    [PB__PLAN_NODE__KIND_SORT] = {"Sort", describe_sort, true},
    [PB__PLAN_NODE__KIND_LIMIT] = {"Limit", describe_limit, true},
    [PB__PLAN_NODE__KIND_MATERIALIZE] = {"Materialize", describe_materialize},
    [PB__PLAN_NODE__KIND_BLACKHOLE] = {"Blackhole", NULL, true},
    [PB__PLAN_NODE__KIND_UNION_ALL] = {"Union"},
    [PB__PLAN_NODE__KIND_HASH_JOIN] = {"HashJoin", describe_join},
    [PB__PLAN_NODE__KIND_TEMPORAL_JOIN] = {"TemporalJoin", describe_join},
};

static void write_node(Explainer *explainer, const Node *node, int depth) {
    const Description *description = &descriptions[node->proto->kind_case];
    explainer->node = node;
    explainer->inputs = (NameVec){0};
    VEC_EACH (input, &node->inputs) add_names(explainer, (*input)->columns, &explainer->inputs);

    buf_printf(explainer->out, "%*s%s", 2 * depth, "", description->name);
    if (node->relation) buf_printf(explainer->out, " %s", node->relation);
    if (description->describe) description->describe(explainer, node->proto);
    if (!description->omits_columns) {
        put(explainer, " -> (");
        VEC_EACH (column, &node->columns) {
            buf_printf(explainer->out, "%s%s", column == node->columns.items ? "" : ", ",
                       explainer->names[*column]);
        }
        put(explainer, ")");
    }
    put(explainer, "\n");
    if (node->sender) return;
    VEC_EACH (input, &node->inputs) write_node(explainer, *input, depth + 1);
}

static void write_fragment(Explainer *explainer, const Node *root) {
    size_t number = explainer->fragments_written++;
    const Pb__Fragment *fragment = explainer->flow->fragments[number];
    buf_printf(explainer->out, "Fragment %zu on %s worker", number,
               fragment->single ? "one" : "every");
    if (fragment->dispatch == PB__FRAGMENT__DISPATCH__ANY) {
        put(explainer, ", exchange to any worker");
    } else if (fragment->n_dispatch_columns) {
        put_list(explainer, ", exchange by hash of ", output_names(explainer, root),
                 PB_COLUMNS(fragment, dispatch_columns));
    } else if (fragment->dispatch == PB__FRAGMENT__DISPATCH__HASH) {
        put(explainer, ", exchange to one worker");
    }
    put(explainer, "\n");
    write_node(explainer, root, 1);
}

/* Writes the fragments that send to `node` or to anything below it, in the order of the flow. */
static void write_senders(Explainer *explainer, const Node *node) {
    VEC_EACH (input, &node->inputs) write_senders(explainer, *input);
    if (node->sender) write_fragment(explainer, node->inputs.items[0]);
}

/* Below a join, columns are named with their relation. */
static void qualify_names(Explainer *explainer, const Node *node, bool is_joined) {
    Pb__PlanNode__KindCase kind = node->proto->kind_case;
    if (is_joined && node->relation) {
        VEC_EACH (column, &node->columns) {
            explainer->names[*column] =
                arena_printf(explainer->plan->arena, "%s.%s", node->relation,
                             plan_column_name(explainer->plan, *column));
        }
    }
    is_joined |= kind == PB__PLAN_NODE__KIND_HASH_JOIN || kind == PB__PLAN_NODE__KIND_TEMPORAL_JOIN;
    VEC_EACH (input, &node->inputs) qualify_names(explainer, *input, is_joined);
}

Error *explain_flow(Plan *plan, const Pb__Flow *flow, const Node *root, Buf *out) {
    Explainer explainer = {.plan = plan, .flow = flow, .out = out};
    explainer.names =
        arena_copy(plan->arena, plan->names.items, plan->names.count * sizeof *plan->names.items);
    qualify_names(&explainer, root, false);
    write_senders(&explainer, root);
    write_fragment(&explainer, root);
    return explainer.error;
}
