/* Rows that come from the statement itself: VALUES and generate_series. */
#include "common/data/chunk_codec.h"
#include "frontend/plan/rel_class.h"

static const double SERIES_ROWS = 1000; // unless its bounds tell

static Error *values_normalize(UNUSED Planner *planner, UNUSED Rel **rel) {
    return NULL;
}

static Error *values_derive(UNUSED Planner *planner, Rel *rel) {
    size_t rows = 0;
    VEC_EACH (chunk, &rel->values.chunks) rows += (*chunk)->rows;
    rel->properties = (Properties){.append_only = true, .has_key = rows < 2, .rows = (double)rows};
    return NULL;
}

static Error *values_lower(Planner *planner, const Rel *rel, ColumnSet needed, Node **out) {
    IndexVec columns = set_select(planner->arena, needed, rel->columns);
    ColumnList positions = {list_positions(planner->arena, rel->columns, columns), columns.count};
    *out = NODE_NEW(planner->plan, VALUES, NULL, columns);
    (*out)->distribution.is_single = true;

    Pb__Values *values = (*out)->proto->values;
    values->chunks = ARENA_ARRAY(planner->arena, ProtobufCBinaryData, rel->values.chunks.count);
    AUTO(buf_fini) Buf bytes = {0};
    VEC_EACH (chunk, &rel->values.chunks) {
        AUTO(chunk_unref) Chunk *narrowed = chunk_project(*chunk, positions);
        bytes.length = 0;
        chunk_encode(narrowed, &bytes);
        values->chunks[values->n_chunks++] =
            pb_bytes((Str){arena_copy(planner->arena, bytes.data, bytes.length), bytes.length});
    }
    return NULL;
}

const RelClass values_class = {
    .normalize = values_normalize,
    .derive = values_derive,
    .lower = values_lower,
};

static Error *series_normalize(Planner *planner, Rel **rel) {
    (*rel)->series.start = planner_normalize_expr(planner, (*rel)->series.start);
    (*rel)->series.stop = planner_normalize_expr(planner, (*rel)->series.stop);
    (*rel)->series.step = planner_normalize_expr(planner, (*rel)->series.step);
    return NULL;
}

static bool load_integer(const Expr *expr, double *out) {
    if (expr->kind != EXPR_CONSTANT || expr->is_null) return false;
    if (expr->type->representation != REPRESENT_INTEGER) return false;
    *out = (double)integer_load(expr->type, &expr->value);
    return true;
}

static Error *series_derive(UNUSED Planner *planner, Rel *rel) {
    rel->properties = (Properties){.append_only = true, .rows = SERIES_ROWS};
    double start, stop, step;
    if (load_integer(rel->series.start, &start) && load_integer(rel->series.stop, &stop) &&
        load_integer(rel->series.step, &step) && step != 0) {
        rel->properties.rows = MAX((stop - start) / step + 1, 0);
    }
    return NULL;
}

static Error *series_lower(Planner *planner, const Rel *rel, UNUSED ColumnSet needed, Node **out) {
    TRY(planner_check_repeatable(planner, rel, rel->series.start));
    TRY(planner_check_repeatable(planner, rel, rel->series.step));
    if (!rises_with_now(rel->series.stop))
        TRY(planner_check_repeatable(planner, rel, rel->series.stop));

    *out = NODE_NEW(planner->plan, SERIES, NULL, rel->columns);
    (*out)->distribution.is_single = true;
    Pb__Series *series = (*out)->proto->series;
    series->start = expr_to_proto(planner->arena, rel->series.start);
    series->stop = expr_to_proto(planner->arena, rel->series.stop);
    series->step = expr_to_proto(planner->arena, rel->series.step);
    return NULL;
}

const RelClass series_class = {
    .normalize = series_normalize,
    .derive = series_derive,
    .lower = series_lower,
};
