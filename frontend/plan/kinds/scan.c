/* Reading a relation: once, for good, or from a source's files. */
#include "common/data/keys.h"
#include "common/source_options.h"
#include "frontend/plan/rel_class.h"

/* There are no statistics. Events are taken to outnumber the things that they refer to. */
static const double KEYED_ROWS = 1e5, EVENT_ROWS = 1e7, KEY_PREFIX_ROWS = 10;

/* The scan's columns at these positions of its relation. */
static IndexVec columns_at(Planner *planner, const Rel *rel, ColumnList positions) {
    IndexVec columns = {0};
    for (size_t i = 0; i < positions.count; i++) {
        arena_push(planner->arena, &columns, rel->columns.items[positions.items[i]]);
    }
    return columns;
}

static Error *scan_normalize(Planner *planner, Rel **rel) {
    if (!planner->is_job) return NULL;
    const Pb__Relation *relation = (*rel)->scan.relation;
    if ((*rel)->scan.as_of) {
        Error *error = error_at((*rel)->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                                "time travel is not supported in a streaming query");
        return error_hint(error,
                          "Copy the past rows of \"%s\" into a table with INSERT ... SELECT.",
                          relation->name);
    }
    if (relation->table && (relation->table->part != PART_ROWS || relation->id == RELATION_ERRORS ||
                            relation->id == RELATION_REJECTED_ROWS)) {
        Error *error = error_at((*rel)->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                                "a streaming query cannot read %s", relation->name);
        return error_hint(error, "Read it with a plain SELECT.");
    }
    return NULL;
}

/* Moves the conjunct that fixes the next key column into the prefix, if there is one. */
static bool extend_key_prefix(Planner *planner, Rel *rel, ExprVec *conjuncts) {
    const Pb__TableSpec *table = rel->scan.relation->table;
    if (rel->scan.key_prefix.count == table->n_key) return false;
    ColumnId column = rel->columns.items[table->key[rel->scan.key_prefix.count]];
    for (size_t i = 0; i < conjuncts->count; i++) {
        Expr *constant = NULL;
        if (!equates_constant(conjuncts->items[i], column, &constant)) continue;
        arena_push(planner->arena, &rel->scan.key_prefix, constant);
        vec_remove(conjuncts, i);
        return true;
    }
    return false;
}

static Rel *scan_push_filters(Planner *planner, Rel *rel, ExprVec conjuncts) {
    const Pb__TableSpec *table = rel->scan.relation->table;
    bool can_seek = !planner->is_job && table && !table->has_row_id;
    while (can_seek) can_seek = extend_key_prefix(planner, rel, &conjuncts);
    return filter_place(planner, rel, conjuncts);
}

static Error *scan_derive(Planner *planner, Rel *rel) {
    const Pb__Relation *relation = rel->scan.relation;
    const Pb__SourceSpec *source = relation->source;
    Properties *properties = &rel->properties;
    properties->append_only = relation->append_only || source;
    properties->rows = EVENT_ROWS;
    if (relation->table && relation->table->layout == PB__TABLE_SPEC__LAYOUT__KEYED) {
        properties->has_key = true;
        properties->key = columns_at(planner, rel, PB_COLUMNS(relation->table, key));
        if (!relation->table->has_row_id) properties->rows = KEYED_ROWS;
        if (rel->scan.key_prefix.count) properties->rows = KEY_PREFIX_ROWS;
        if (rel->scan.key_prefix.count == properties->key.count) properties->rows = 1;
    }
    if (planner->is_job) {
        ColumnList marked = source ? (ColumnList){&source->watermark_column, !!source->watermark}
                                   : PB_COLUMNS(relation, watermark_columns);
        properties->watermarks = columns_at(planner, rel, marked);
    }
    return NULL;
}

static Distribution stored_distribution(Planner *planner, const Rel *rel) {
    const Pb__TableSpec *table = rel->scan.relation->table;
    if (table->layout == PB__TABLE_SPEC__LAYOUT__BLOCKS || table->has_row_id) {
        return (Distribution){0};
    }
    Distribution distribution = {.is_single = !table->n_distribution};
    if (table->n_distribution) {
        arena_push(planner->arena, &distribution.hashes,
                   columns_at(planner, rel, PB_COLUMNS(table, distribution)));
    }
    return distribution;
}

/* Limits the scan to its key prefix, and to one vnode if the prefix decides it. */
static void narrow(Planner *planner, const Rel *rel, Node *node) {
    ExprVec prefix = rel->scan.key_prefix;
    AUTO(chunk_unref) Chunk *row = chunk_new(prefix.count, 1);
    for (size_t i = 0; i < prefix.count; i++) {
        row->columns[i] = column_repeat(prefix.items[i]->type, &prefix.items[i]->value, 1);
    }
    AUTO(keys_fini) Keys keys = {0};
    keys_encode(&keys, row, columns_all(prefix.count));
    Str key = keys.items[0];
    node->proto->scan->key_prefix =
        pb_bytes((Str){arena_copy(planner->arena, key.data, key.length), key.length});

    IndexVec fixed = {rel->properties.key.items, prefix.count}, by;
    if (!node_is_grouped_by(node, fixed, &by)) return;
    node->distribution.is_single = true;
    chunk_vnodes(row, (ColumnList){list_positions(planner->arena, fixed, by), by.count}, &keys,
                 &node->distribution.vnode);
}

static Node *read_once(Planner *planner, const Rel *rel, IndexVec columns) {
    Node *node = NODE_NEW(planner->plan, SCAN, NULL, columns);
    node->distribution = stored_distribution(planner, rel);
    Pb__Scan *scan = node->proto->scan;
    scan->table = rel->scan.relation->table;
    scan->as_of = rel->scan.as_of;
    SET_POSITIONS(planner->arena, scan, columns, rel->columns, columns);
    if (rel->scan.key_prefix.count) narrow(planner, rel, node);
    return node;
}

static Node *read_changes(Planner *planner, const Rel *rel, IndexVec columns) {
    Node *follow = NODE_NEW(planner->plan, FOLLOW, NULL, rel->columns);
    follow->relation = rel->scan.relation->name;
    follow->distribution = stored_distribution(planner, rel);
    follow->proto->follow->relation = rel->scan.relation->id;

    Node *node = NODE_NEW(planner->plan, BACKFILL, follow, columns);
    Pb__Backfill *backfill = node->proto->backfill;
    backfill->table = rel->scan.relation->table;
    backfill->early = rel->scan.is_looked_up;
    SET_POSITIONS(planner->arena, backfill, columns, rel->columns, columns);
    return node;
}

static Node *read_files(Planner *planner, const Rel *rel, IndexVec columns) {
    Plan *plan = planner->plan;
    IndexVec split_columns = {0};
    for (size_t i = 0; i < file_split_schema.width; i++) {
        arena_push(planner->arena, &split_columns,
                   plan_add_column(plan, "split", file_split_schema.types[i]));
    }
    Node *split = NODE_NEW(plan, FILE_SPLIT, NULL, split_columns);
    split->relation = rel->scan.relation->name;
    split->distribution.is_single = true;
    split->proto->file_split->source = rel->scan.relation->source;

    Node *node = NODE_NEW(plan, FILE_DECODE, node_scatter(plan, split), columns);
    node->proto->file_decode->source = rel->scan.relation->source;
    SET_POSITIONS(planner->arena, node->proto->file_decode, columns, rel->columns, columns);
    return node;
}

static Error *scan_lower(Planner *planner, const Rel *rel, ColumnSet needed, Node **out) {
    IndexVec columns = set_select(planner->arena, needed, rel->columns);
    if (rel->scan.relation->source) {
        *out = read_files(planner, rel, columns);
    } else {
        *out = (planner->is_job ? read_changes : read_once)(planner, rel, columns);
    }
    (*out)->relation = rel->scan.relation->name;
    return NULL;
}

const RelClass scan_class = {
    .normalize = scan_normalize,
    .push_filters = scan_push_filters,
    .derive = scan_derive,
    .lower = scan_lower,
};
