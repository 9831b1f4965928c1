#include "frontend/plan/planner.h"

#include "frontend/plan/explain.h"
#include "frontend/plan/fragments.h"
#include "frontend/plan/rel_class.h"

/* A key that would add more columns than this to a view costs more than counting its rows. */
enum { HIDDEN_KEY_COLUMNS_MAX = 3 };

static Planner planner_of(Plan *plan) {
    Planner planner = {.plan = plan, .arena = plan->arena};
    VEC_EACH (reference, &plan->references) {
        arena_push(plan->arena, &planner.aliases, *reference);
        arena_push(plan->arena, &planner.definitions, NULL);
    }
    return planner;
}

/* The logical stages. `columns` gets what the query's columns go by afterwards. */
static Error *optimize(Planner *planner, Rel **query, IndexVec *columns) {
    IndexVec written = (*query)->columns;
    TRY(rel_normalize(planner, query));
    VEC_EACH (column, &written)
        arena_push(planner->arena, columns, planner_alias(planner, *column));
    *query = rel_push_filters(planner, *query, (ExprVec){0});
    return rel_derive(planner, *query);
}

static Error *lower_exactly(Planner *planner, const Rel *query, IndexVec columns, Node **out) {
    TRY(rel_lower(planner, query, set_of_list(planner->arena, columns), out));
    *out = node_select(planner->plan, *out, columns);
    return NULL;
}

static Error *finish(Plan *plan, Node *root, bool can_be_followed, Buf *explain, Pb__Flow **out) {
    *out = fragments_cut(plan, root, can_be_followed);
    return explain ? explain_flow(plan, *out, root, explain) : NULL;
}

Error *plan_query(Plan *plan, Rel *query, int64_t now, Buf *explain, Pb__Flow **out) {
    Planner planner = planner_of(plan);
    planner.now = now;
    IndexVec columns = {0};
    TRY(optimize(&planner, &query, &columns));
    Node *root = NULL;
    TRY(lower_exactly(&planner, query, columns, &root));
    return finish(plan, root, false, explain, out);
}

/* --- Stored relations --- */

static void add_hidden_column(Plan *plan, Pb__Relation *relation, const char *name,
                              const Type *type) {
    Pb__ColumnDef *column = PB_NEW(plan->arena, column_def);
    column->name = (char *)name;
    column->type = type->id;
    column->hidden = true;
    Pb__ColumnDef **columns = ARENA_ARRAY(plan->arena, Pb__ColumnDef *, relation->n_columns + 1);
    for (size_t i = 0; i < relation->n_columns; i++) {
        columns[i] = relation->columns[i];
        column->id = MAX(column->id, columns[i]->id + 1);
    }
    columns[relation->n_columns++] = column;
    relation->columns = columns;
}

static Pb__TableSpec *table_spec(Plan *plan, const Pb__Relation *relation,
                                 Pb__TableSpec__Layout layout) {
    Pb__TableSpec *spec = PB_NEW(plan->arena, table_spec);
    spec->layout = layout;
    spec->n_types = relation->n_columns;
    spec->types = ARENA_ARRAY(plan->arena, Pb__TypeId, spec->n_types);
    for (size_t i = 0; i < spec->n_types; i++) spec->types[i] = relation->columns[i]->type;
    return spec;
}

static Error *add_late_bound_columns(Plan *plan, const Pb__Relation *table, Pb__TableWrite *write) {
    ColumnSet late_bound = {0};
    write->late_bound_columns = ARENA_ARRAY(plan->arena, uint32_t, table->n_columns);
    write->late_bound_values = ARENA_ARRAY(plan->arena, Pb__Expr *, table->n_columns);
    for (size_t i = 0; i < table->n_columns; i++) {
        Expr *value = NULL;
        TRY(expr_from_proto(plan->arena, table->columns[i]->generated, &value));
        if (!value || !(reads_now(value) || reads_any(value, late_bound))) continue;
        set_add(plan->arena, &late_bound, i);
        write->late_bound_columns[write->n_late_bound_columns++] = i;
        write->late_bound_values[write->n_late_bound_values++] = table->columns[i]->generated;
    }
    return NULL;
}

Error *plan_table(Plan *plan, Pb__Relation *table, ColumnList key, Buf *explain) {
    bool is_keyed = key.count || !table->append_only, has_row_id = is_keyed && !key.count;
    uint32_t row_id = table->n_columns;
    if (has_row_id) {
        add_hidden_column(plan, table, "_row_id", &type_bigint);
        key = (ColumnList){&row_id, 1};
    }
    Pb__TableSpec *spec = table->table = table_spec(
        plan, table, is_keyed ? PB__TABLE_SPEC__LAYOUT__KEYED : PB__TABLE_SPEC__LAYOUT__BLOCKS);
    spec->has_row_id = has_row_id;
    spec->n_distribution = spec->n_key = key.count;
    spec->distribution = spec->key =
        arena_copy(plan->arena, key.items, key.count * sizeof *key.items);

    Node *node = NODE_NEW(plan, TABLE_WRITE, NULL, rel_scan(plan, table, 0)->columns);
    node->relation = table->name;
    Pb__TableWrite *write = node->proto->table_write;
    write->table = spec;
    write->keeps_first = table->append_only && is_keyed;
    write->has_watermark = table->n_watermark_columns;
    if (write->has_watermark) write->watermark_column = table->watermark_columns[0];
    TRY(add_late_bound_columns(plan, table, write));
    return finish(plan, node, true, explain, &table->job);
}

/* Makes each row of the query wait until it is final, unless its aggregates have seen to that. */
static Error *emit_when_closed(Planner *planner, Rel **query, IndexVec columns) {
    const Properties *properties = &(*query)->properties;
    if (properties->is_closed && properties->append_only) return NULL;
    IndexVec candidates =
        set_select(planner->arena, set_of_list(planner->arena, columns), properties->watermarks);
    if (!candidates.count) candidates = properties->watermarks;
    if (!candidates.count) {
        Error *error = error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                                 "EMIT ON WINDOW CLOSE needs a watermark, and no column of the "
                                 "query's result has one");
        return error_hint(error,
                          "Declare WATERMARK FOR on a time column of each input. Joins other "
                          "than FOR SYSTEM_TIME AS OF PROCTIME(), and filters on now(), "
                          "pass no watermark on.");
    }
    // An event's own time comes before the bounds of its window.
    *query = gate_on_watermark(planner, *query, candidates.items[0]);
    return rel_derive(planner, *query);
}

/* The logical stages of a job. Sets what the relation's catalog entry takes from them. */
static Error *optimize_job(Planner *planner, Pb__Relation *relation, Rel **query,
                           bool emit_on_window_close, IndexVec *columns) {
    planner->is_job = true;
    planner->emit_on_window_close = emit_on_window_close;
    TRY(optimize(planner, query, columns));
    if (emit_on_window_close) TRY(emit_when_closed(planner, query, *columns));
    relation->append_only = (*query)->properties.append_only;
    return NULL;
}

static const char *unused_name(Plan *plan, const Pb__Relation *view, const char *base) {
    const char *name = arena_printf(plan->arena, "_%s", base);
    for (size_t i = 0; i < view->n_columns; i++) {
        if (strcmp(view->columns[i]->name, name) == 0) return unused_name(plan, view, name);
    }
    return name;
}

/* Chooses how a view is stored, and adds the columns that its key needs. */
static Pb__TableSpec__Layout choose_layout(Plan *plan, Pb__Relation *view,
                                           const Properties *properties, IndexVec *columns) {
    if (properties->append_only) return PB__TABLE_SPEC__LAYOUT__BLOCKS;
    IndexVec keyed = list_merge(plan->arena, *columns, properties->key);
    if (!properties->has_key ||
        keyed.count > MIN(columns->count + HIDDEN_KEY_COLUMNS_MAX, COLUMNS_MAX)) {
        return PB__TABLE_SPEC__LAYOUT__COUNTED;
    }
    for (size_t i = columns->count; i < keyed.count; i++) {
        const char *name = unused_name(plan, view, plan_column_name(plan, keyed.items[i]));
        add_hidden_column(plan, view, name, plan_column_type(plan, keyed.items[i]));
    }
    *columns = keyed;
    return PB__TABLE_SPEC__LAYOUT__KEYED;
}

Error *plan_view(Plan *plan, Pb__Relation *view, Rel *query, bool emit_on_window_close,
                 Buf *explain) {
    Planner planner = planner_of(plan);
    IndexVec columns = {0};
    TRY(optimize_job(&planner, view, &query, emit_on_window_close, &columns));
    const Properties *properties = &query->properties;
    Pb__TableSpec__Layout layout = choose_layout(plan, view, properties, &columns);
    Pb__TableSpec *spec = view->table = table_spec(plan, view, layout);
    Node *node = NULL;
    TRY(lower_exactly(&planner, query, columns, &node));

    if (layout != PB__TABLE_SPEC__LAYOUT__BLOCKS) {
        IndexVec identity = columns, by;
        if (layout == PB__TABLE_SPEC__LAYOUT__KEYED) {
            identity = properties->key;
            SET_POSITIONS(plan->arena, spec, key, columns, identity);
        }
        if (!node_is_grouped_by(node, identity, &by))
            node = node_exchange(plan, node, by = identity);
        SET_POSITIONS(plan->arena, spec, distribution, columns, by);
    }
    view->watermark_columns = ARENA_ARRAY(plan->arena, uint32_t, columns.count);
    for (size_t i = 0; i < columns.count; i++) {
        if (!list_has(properties->watermarks, columns.items[i])) continue;
        view->watermark_columns[view->n_watermark_columns++] = i;
    }

    node = NODE_NEW(plan, MATERIALIZE, node, rel_scan(plan, view, 0)->columns);
    node->relation = view->name;
    node->proto->materialize->table = spec;
    return finish(plan, node, true, explain, &view->job);
}

Error *plan_blackhole(Plan *plan, Pb__Relation *sink, Rel *query, bool emit_on_window_close,
                      Buf *explain) {
    Planner planner = planner_of(plan);
    IndexVec columns = {0};
    TRY(optimize_job(&planner, sink, &query, emit_on_window_close, &columns));
    Node *node = NULL;
    TRY(lower_exactly(&planner, query, columns, &node));
    return finish(plan, NODE_NEW(plan, BLACKHOLE, node, (IndexVec){0}), false, explain, &sink->job);
}
