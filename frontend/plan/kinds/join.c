/* Hash joins and temporal joins. */
#include "frontend/plan/kinds/join_conditions.h"

static Error *join_normalize(Planner *planner, Rel **out) {
    Rel *rel = *out;
    rel->columns = (IndexVec){0};
    rel->join.condition = planner_normalize_expr(planner, rel->join.condition);
    // A query sees one moment, so there the present version of a row is the only one.
    rel->join.is_temporal &= planner->is_job;
    if (!rel->join.is_temporal) return NULL;

    Rel *scan = rel->inputs.items[RIGHT];
    while (scan->kind == REL_PROJECT) scan = rel_input(scan);
    if (scan->kind != REL_SCAN || !scan->scan.relation->table) {
        Error *error = error_at(rel->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                                "a temporal join can look up only a table or materialized view");
        return error_hint(error, "Store the rows in one, and join with that.");
    }
    scan->scan.is_looked_up = true;
    return NULL;
}

/* Whether each row of the other side matches at most one of this side. */
static bool matches_once(const Rel *rel, size_t side) {
    const Properties *properties = &rel->inputs.items[side]->properties;
    return properties->has_key && list_has_all(rel->join.keys[side], properties->key);
}

static void derive_key(Planner *planner, Rel *rel) {
    const Properties *left = &rel->inputs.items[LEFT]->properties;
    const Properties *right = &rel->inputs.items[RIGHT]->properties;
    Properties *properties = &rel->properties;
    if (left->has_key && matches_once(rel, RIGHT)) return;
    // A temporal join keeps what it found when the left row came, so it may show several versions
    // of one right row.
    if (rel->join.kind == JOIN_INNER && !rel->join.is_temporal && right->has_key &&
        matches_once(rel, LEFT)) {
        properties->key = right->key;
        return;
    }
    properties->has_key = left->has_key && right->has_key;
    properties->key = list_merge(planner->arena, left->key, right->key);
}

static Error *join_derive(Planner *planner, Rel *rel) {
    const Properties *left = &rel->inputs.items[LEFT]->properties;
    const Properties *right = &rel->inputs.items[RIGHT]->properties;
    Properties *properties = &rel->properties;
    bool is_inner = rel->join.kind == JOIN_INNER;
    derive_key(planner, rel);
    properties->rows =
        rel->join.keys[LEFT].count ? MAX(left->rows, right->rows) : left->rows * right->rows;
    if (!rel->join.is_temporal) {
        properties->append_only = is_inner && left->append_only && right->append_only;
        properties->is_closed = left->is_closed || right->is_closed;
        properties->watermarks = (IndexVec){0};
    } else if (!rel->join.equates_its_key && !(is_inner && left->append_only)) {
        Error *error = error_at(rel->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                                "a temporal join must equate the first column of the primary key "
                                "of the relation that it looks up");
        return error_hint(error, "Only an inner join of append-only rows can do without.");
    }
    return NULL;
}

/* Reorders the pairs of key columns so that one side's are `order`, if they can be. */
static bool reorder_keys(IndexVec keys[2], size_t side, IndexVec order) {
    if (order.count != keys[side].count || !list_has_all(keys[side], order)) return false;
    for (size_t i = 0; i < order.count; i++) {
        IndexVec rest = {keys[side].items + i, order.count - i};
        size_t from = i + list_find(rest, order.items[i]);
        if (from == order.count) return false;
        for (size_t each = LEFT; each <= RIGHT; each++) {
            ColumnId moved = keys[each].items[from];
            keys[each].items[from] = keys[each].items[i];
            keys[each].items[i] = moved;
        }
    }
    return true;
}

static bool follow_distribution(IndexVec keys[2], Node *const inputs[2], size_t side) {
    VEC_EACH (hash, &inputs[side]->distribution.hashes) {
        if (reorder_keys(keys, side, *hash)) return true;
    }
    return false;
}

/* Brings rows with equal keys together, and returns where the joined rows are. */
static Distribution colocate(Planner *planner, JoinKind kind, IndexVec keys[2], Node *inputs[2]) {
    Distribution left = inputs[LEFT]->distribution, right = inputs[RIGHT]->distribution;
    // A job stores each row under the vnode of its key, so there one worker is not enough.
    if (!planner->is_job && left.is_single && right.is_single && left.vnode == right.vnode) {
        return (Distribution){.is_single = true, .vnode = left.vnode};
    }
    if (!follow_distribution(keys, inputs, LEFT)) follow_distribution(keys, inputs, RIGHT);
    Distribution joined = {.is_single = !keys[LEFT].count};
    for (size_t side = LEFT; side <= RIGHT; side++) {
        inputs[side] = node_distribute(planner->plan, inputs[side], keys[side]);
        // A padded row is not where its NULLs would hash to.
        if (side == RIGHT && kind == JOIN_LEFT) continue;
        VEC_EACH (hash, &inputs[side]->distribution.hashes) {
            arena_push(planner->arena, &joined.hashes, *hash);
        }
    }
    return joined;
}

/* Left rows of a temporal join that are alike in what the query reads may have found different
 * versions, so a retraction must say which of them it means. */
static void tell_rows_apart(Planner *planner, const Rel *left, ColumnSet *read) {
    if (left->properties.append_only) return;
    if (left->properties.has_key) {
        set_add_list(planner->arena, read, left->properties.key);
    } else {
        set_add_set(planner->arena, read, left->visible);
    }
}

static Error *join_lower(Planner *planner, const Rel *rel, ColumnSet needed, Node **out) {
    Arena *arena = planner->arena;
    TRY(planner_check_repeatable(planner, rel, rel->join.condition));
    // A query stores the right input.
    bool swaps =
        !planner->is_job && rel->join.kind == JOIN_INNER &&
        rel->inputs.items[LEFT]->properties.rows < rel->inputs.items[RIGHT]->properties.rows;
    const Properties *properties[2];
    IndexVec keys[2];
    Node *inputs[2];
    for (size_t side = LEFT; side <= RIGHT; side++) {
        const Rel *input = rel->inputs.items[side ^ swaps];
        properties[side] = &input->properties;
        keys[side] = list_merge(arena, rel->join.keys[side ^ swaps], (IndexVec){0});
        ColumnSet read = set_copy(arena, needed);
        set_add_list(arena, &read, keys[side]);
        set_add_reads(arena, &read, rel->join.condition);
        if (rel->join.is_temporal && side == LEFT) tell_rows_apart(planner, input, &read);
        TRY(rel_lower(planner, input, read, &inputs[side]));
        inputs[side] = node_select(planner->plan, inputs[side],
                                   set_select(arena, read, inputs[side]->columns));
    }
    Distribution distribution = colocate(planner, rel->join.kind, keys, inputs);

    IndexVec both = list_merge(arena, inputs[LEFT]->columns, inputs[RIGHT]->columns);
    IndexVec columns = set_select(arena, needed, both);
    Node *node = *out = rel->join.is_temporal
                            ? NODE_NEW(planner->plan, TEMPORAL_JOIN, inputs[LEFT], columns)
                            : NODE_NEW(planner->plan, HASH_JOIN, inputs[LEFT], columns);
    arena_push(arena, &node->inputs, inputs[RIGHT]);
    node->distribution = distribution;
    Pb__Join *join = rel->join.is_temporal ? node->proto->temporal_join : node->proto->hash_join;
    join->kind = rel->join.kind == JOIN_LEFT ? PB__JOIN__KIND__LEFT : PB__JOIN__KIND__INNER;
    SET_POSITIONS(arena, join, left_key, inputs[LEFT]->columns, keys[LEFT]);
    SET_POSITIONS(arena, join, right_key, inputs[RIGHT]->columns, keys[RIGHT]);
    SET_POSITIONS(arena, join, columns, both, columns);
    join->condition = expr_over(planner->plan, both, rel->join.condition);
    join->left_append_only = properties[LEFT]->append_only;
    join->right_append_only = properties[RIGHT]->append_only;
    return NULL;
}

const RelClass join_class = {
    .normalize = join_normalize,
    .push_filters = join_push_filters,
    .derive = join_derive,
    .lower = join_lower,
};
