#include "frontend/plan/rel.h"

#include "common/table_spec.h"

ColumnId plan_add_column(Plan *plan, const char *name, const Type *type) {
    CHECK(type);
    ColumnId column = plan->names.count;
    arena_push(plan->arena, &plan->names, name);
    arena_push(plan->arena, &plan->references, expr_column(plan->arena, type, column));
    return column;
}

static void add_column(Plan *plan, Rel *rel, const char *name, const Type *type) {
    arena_push(plan->arena, &rel->columns, plan_add_column(plan, name, type));
}

static Rel *rel_new(Plan *plan, RelKind kind, Rel *input) {
    Rel *rel = ARENA_NEW(plan->arena, Rel, .kind = kind);
    if (input) arena_push(plan->arena, &rel->inputs, input);
    return rel;
}

/* Gives `rel` the columns of all its inputs. */
static Rel *pass_columns(Plan *plan, Rel *rel) {
    VEC_EACH (input, &rel->inputs) {
        VEC_EACH (column, &(*input)->columns) arena_push(plan->arena, &rel->columns, *column);
    }
    return rel;
}

Rel *rel_scan(Plan *plan, const Pb__Relation *relation, int64_t as_of) {
    Rel *rel = rel_new(plan, REL_SCAN, NULL);
    rel->scan.relation = relation;
    rel->scan.as_of = as_of;
    for (size_t i = 0; i < relation->n_columns; i++) {
        add_column(plan, rel, relation->columns[i]->name, type_by_id(relation->columns[i]->type));
    }
    return rel;
}

/* Logs are not in the catalog, so each is described as a table of its own. */
static Rel *scan_log(Plan *plan, const char *name, TableId id, Schema schema,
                     const char *const *names) {
    Pb__Relation *log = PB_NEW(plan->arena, relation);
    log->id = table_relation(id);
    log->name = (char *)name;
    log->append_only = true;
    log->n_columns = schema.width;
    log->columns = ARENA_ARRAY(plan->arena, Pb__ColumnDef *, schema.width);

    Pb__TableSpec *table = log->table = PB_NEW(plan->arena, table_spec);
    table->relation = log->id;
    table->part = (uint32_t)id;
    table->layout = PB__TABLE_SPEC__LAYOUT__BLOCKS;
    table->n_types = schema.width;
    table->types = ARENA_ARRAY(plan->arena, Pb__TypeId, schema.width);
    for (size_t i = 0; i < schema.width; i++) {
        log->columns[i] = PB_NEW(plan->arena, column_def);
        log->columns[i]->name = (char *)names[i];
        log->columns[i]->type = table->types[i] = schema.types[i]->id;
    }
    return rel_scan(plan, log, 0);
}

Rel *rel_scan_late_rows(Plan *plan, const Pb__Relation *relation) {
    size_t own = relation->n_columns, width = own + LATE_EXTRA_WIDTH;
    const Type **types = ARENA_ARRAY(plan->arena, const Type *, width);
    const char **names = ARENA_ARRAY(plan->arena, const char *, width);
    for (size_t i = 0; i < own; i++) {
        types[i] = type_by_id(relation->columns[i]->type);
        names[i] = relation->columns[i]->name;
    }
    uint32_t time =
        relation->source ? relation->source->watermark_column : relation->watermark_columns[0];
    types[own + LATE_WATERMARK] = types[time];
    names[own + LATE_WATERMARK] = "watermark";
    types[own + LATE_FILE] = &type_varchar;
    names[own + LATE_FILE] = "file";
    types[own + LATE_OFFSET] = &type_bigint;
    names[own + LATE_OFFSET] = "offset";
    return scan_log(plan, arena_printf(plan->arena, "late_rows(%s)", relation->name),
                    table_id(relation->id, PART_LATE_ROWS), (Schema){types, width}, names);
}

Rel *rel_scan_system_log(Plan *plan, RelationId log) {
    static const char *const rejected_names[REJECTED_WIDTH] = {
        [REJECTED_SOURCE_ID] = "source_id", [REJECTED_SOURCE] = "source",
        [REJECTED_FILE] = "file",           [REJECTED_LINE] = "line",
        [REJECTED_REASON] = "reason",       [REJECTED_MESSAGE] = "message",
        [REJECTED_AT] = "rejected_at",
    };
    static const char *const errors_names[ERRORS_WIDTH] = {
        [ERRORS_RELATION] = "relation", [ERRORS_SQLSTATE] = "sqlstate",
        [ERRORS_MESSAGE] = "message",   [ERRORS_COUNT] = "count",
        [ERRORS_AT] = "failed_at",
    };
    TableId id = table_id(log, PART_ROWS);
    if (log == RELATION_ERRORS) {
        return scan_log(plan, "tidemark.errors", id, errors_schema, errors_names);
    }
    CHECK(log == RELATION_REJECTED_ROWS);
    return scan_log(plan, "tidemark.rejected_rows", id, rejected_rows_schema, rejected_names);
}

Rel *rel_values(Plan *plan, Schema schema, const char *const *names, ChunkVec chunks) {
    Rel *rel = rel_new(plan, REL_VALUES, NULL);
    rel->values.chunks = chunks;
    for (size_t i = 0; i < schema.width; i++) add_column(plan, rel, names[i], schema.types[i]);
    return rel;
}

Rel *rel_single_row(Plan *plan) {
    static Chunk row = {.refs = 1, .rows = 1};
    ChunkVec chunks = {0};
    arena_push(plan->arena, &chunks, &row);
    return rel_values(plan, (Schema){0}, NULL, chunks);
}

Rel *rel_series(Plan *plan, const char *name, Expr *start, Expr *stop, Expr *step) {
    Rel *rel = rel_new(plan, REL_SERIES, NULL);
    rel->series.start = start;
    rel->series.stop = stop;
    rel->series.step = step;
    add_column(plan, rel, name, start->type);
    return rel;
}

Rel *rel_filter(Plan *plan, Rel *input, Expr *condition) {
    Rel *rel = rel_new(plan, REL_FILTER, input);
    rel->filter.condition = condition;
    return pass_columns(plan, rel);
}

Rel *rel_project(Plan *plan, Rel *input, ExprVec values, const char *const *names) {
    Rel *rel = rel_new(plan, REL_PROJECT, input);
    rel->project.values = values;
    for (size_t i = 0; i < values.count; i++) {
        add_column(plan, rel, names[i], values.items[i]->type);
    }
    return rel;
}

Rel *rel_hop(Plan *plan, Rel *input, ColumnId time, Expr *slide, Expr *size, Expr *offset) {
    Rel *rel = pass_columns(plan, rel_new(plan, REL_HOP, input));
    rel->hop.time = time;
    rel->hop.slide = slide;
    rel->hop.size = size;
    rel->hop.offset = offset;
    add_column(plan, rel, "window_start", plan_column_type(plan, time));
    add_column(plan, rel, "window_end", plan_column_type(plan, time));
    return rel;
}

Rel *rel_unnest(Plan *plan, Rel *input, Expr *array, bool keeps_empty) {
    Rel *rel = pass_columns(plan, rel_new(plan, REL_UNNEST, input));
    rel->unnest.array = array;
    rel->unnest.keeps_empty = keeps_empty;
    add_column(plan, rel, "unnest", array->type->element);
    add_column(plan, rel, "ordinality", &type_bigint);
    return rel;
}

Rel *rel_aggregate(Plan *plan, Rel *input, ExprVec group, RelCallVec calls) {
    Rel *rel = rel_new(plan, REL_AGGREGATE, input);
    rel->aggregate.group = group;
    rel->aggregate.calls = calls;
    VEC_EACH (value, &group) {
        bool is_column = (*value)->kind == EXPR_COLUMN;
        const char *name = is_column ? plan_column_name(plan, (*value)->column) : "group";
        add_column(plan, rel, name, (*value)->type);
    }
    VEC_EACH (call, &calls) add_column(plan, rel, call->function->name, call->type);
    return rel;
}

Rel *rel_join(Plan *plan, JoinKind kind, Rel *left, Rel *right, Expr *condition, bool is_temporal) {
    Rel *rel = rel_new(plan, REL_JOIN, left);
    arena_push(plan->arena, &rel->inputs, right);
    rel->join.kind = kind;
    rel->join.condition = condition;
    rel->join.is_temporal = is_temporal;
    return pass_columns(plan, rel);
}

Rel *rel_union(Plan *plan, RelVec inputs) {
    CHECK(inputs.items);
    Rel *rel = rel_new(plan, REL_UNION, NULL);
    rel->inputs = inputs;
    VEC_EACH (input, &inputs) arena_push(plan->arena, &rel->union_all.sources, (*input)->columns);
    VEC_EACH (column, &inputs.items[0]->columns) {
        add_column(plan, rel, plan_column_name(plan, *column), plan_column_type(plan, *column));
    }
    return rel;
}

Rel *rel_sort(Plan *plan, Rel *input, RelOrderVec order) {
    Rel *rel = rel_new(plan, REL_SORT, input);
    rel->sort.order = order;
    rel->sort.wanted = LIMIT_NONE;
    return pass_columns(plan, rel);
}

Rel *rel_limit(Plan *plan, Rel *input, uint64_t offset, uint64_t count) {
    Rel *rel = rel_new(plan, REL_LIMIT, input);
    rel->limit.offset = offset;
    rel->limit.count = count;
    return pass_columns(plan, rel);
}
