#include "compute/operators/join_probe.h"

Error *join_probe_init(JoinProbe *probe, const Operator *op, const Pb__Join *plan) {
    *probe = (JoinProbe){.op = op, .plan = plan};
    if (!plan->condition) return NULL;
    Schema left = op->inputs[JOIN_LEFT], right = op->inputs[JOIN_RIGHT];
    Schema both = {ARENA_ARRAY(op->arena, const Type *, left.width + right.width),
                   left.width + right.width};
    for (size_t i = 0; i < both.width; i++)
        both.types[i] = i < left.width ? left.types[i] : right.types[i - left.width];
    Expr *condition;
    TRY(expr_from_proto(op->arena, plan->condition, &condition));
    probe->condition = narrow_expr(op->arena, condition, both);
    return NULL;
}

void join_probe_fini(JoinProbe *probe) {
    join_probe_end(probe);
    keys_fini(&probe->keys);
    vec_fini(&probe->buckets);
    vec_fini(&probe->matches);
}

void join_probe_begin(JoinProbe *probe, Chunk *chunk, JoinSide side, const JoinTable *other) {
    const Pb__Join *plan = probe->plan;
    probe->chunk = chunk_ref(chunk);
    probe->side = side;
    probe->other = other;
    probe->next_row = probe->next_in_bucket = 0;
    keys_encode(&probe->keys, chunk,
                side == JOIN_LEFT ? PB_COLUMNS(plan, left_key) : PB_COLUMNS(plan, right_key));
    vec_reserve(&probe->buckets, chunk->rows);
    vec_reserve(&probe->matches, chunk->rows);
    memset(probe->matches.items, 0, chunk->rows * sizeof(Weight));
    join_table_find_all(other, &probe->keys, probe->buckets.items);
}

void join_probe_end(JoinProbe *probe) {
    if (probe->chunk) chunk_unref(TAKE(probe->chunk));
}

static void collect_candidates(JoinProbe *probe, Pairs *pairs) {
    size_t count = 0, row = probe->next_row, at = probe->next_in_bucket;
    for (; row < probe->chunk->rows; row++, at = 0) {
        const Bucket *bucket = probe->buckets.items[row];
        if (!bucket) continue;
        const char *const *stored = bucket_rows(bucket);
        for (; at < bucket->count && count < CHUNK_ROWS_MAX; at++, count++) {
            pairs->probing[count] = row;
            pairs->stored[count] = stored[at];
            __builtin_prefetch(stored[at]);
        }
        if (at < bucket->count) break;
    }
    pairs->count = count;
    probe->next_row = row;
    probe->next_in_bucket = at;
}

/* Which side a column of the join is from, and its number there. */
static JoinSide locate(const JoinProbe *probe, uint32_t *column) {
    size_t left_width = probe->op->inputs[JOIN_LEFT].width;
    if (*column < left_width) return JOIN_LEFT;
    *column -= left_width;
    return JOIN_RIGHT;
}

static bool pairs_each_row_once(const JoinProbe *probe, const Pairs *pairs) {
    if (pairs->count != probe->chunk->rows) return false;
    size_t differ = 0;
    for (size_t i = 0; i < pairs->count; i++) differ |= pairs->probing[i] ^ i;
    return !differ;
}

static Chunk *build(const JoinProbe *probe, const Pairs *pairs, ColumnList columns) {
    bool can_share = pairs_each_row_once(probe, pairs);
    Chunk *out = chunk_new(columns.count, pairs->count);
    for (size_t i = 0; i < columns.count; i++) {
        uint32_t column = columns.items[i];
        if (locate(probe, &column) != probe->side) {
            out->columns[i] =
                rows_unpack_column(&probe->other->layout, column, pairs->stored, pairs->count);
            continue;
        }
        Column *own = probe->chunk->columns[column];
        out->columns[i] =
            can_share ? column_ref(own) : column_gather(own, pairs->probing, pairs->count);
    }
    return out;
}

static Error *keep_joining(const JoinProbe *probe, Pairs *pairs) {
    AUTO(chunk_unref) Chunk *columns = build(probe, pairs, probe->condition.columns);
    RowIndex kept[CHUNK_ROWS_MAX];
    if (probe->chunk->weights) // so that a failure is not reported again for a retraction
        columns->weights = column_gather(probe->chunk->weights, pairs->probing, pairs->count);
    TRY(expr_select(probe->condition.expr, &probe->op->flow->eval, columns, kept, &pairs->count));
    for (size_t i = 0; i < pairs->count; i++) {
        pairs->probing[i] = pairs->probing[kept[i]];
        pairs->stored[i] = pairs->stored[kept[i]];
    }
    return NULL;
}

static Weight stored_weight(const JoinProbe *probe, const char *row) {
    return probe->other->is_counted && row ? counted_row(row)->weight : 1;
}

Error *join_probe_next(JoinProbe *probe, Pairs *pairs) {
    collect_candidates(probe, pairs);
    if (pairs->count && probe->condition.expr) TRY(keep_joining(probe, pairs));
    for (size_t i = 0; i < pairs->count; i++)
        probe->matches.items[pairs->probing[i]] += stored_weight(probe, pairs->stored[i]);
    return NULL;
}

void join_probe_unmatched(const JoinProbe *probe, Pairs *pairs) {
    size_t count = 0;
    for (size_t i = 0; i < probe->chunk->rows; i++) {
        pairs->probing[count] = i;
        pairs->stored[count] = NULL;
        count += !probe->matches.items[i];
    }
    pairs->count = count;
}

Chunk *join_probe_output(const JoinProbe *probe, const Pairs *pairs) {
    Chunk *out = build(probe, pairs, PB_COLUMNS(probe->plan, columns));
    if (!probe->chunk->weights && !probe->other->is_counted) return out;
    Weight weights[CHUNK_ROWS_MAX];
    for (size_t i = 0; i < pairs->count; i++)
        weights[i] =
            chunk_weight(probe->chunk, pairs->probing[i]) * stored_weight(probe, pairs->stored[i]);
    chunk_set_weights(out, weights);
    return out;
}

Chunk *join_probe_pad_stored(const JoinProbe *probe, const char *const *rows, const Weight *weights,
                             size_t count) {
    ColumnList columns = PB_COLUMNS(probe->plan, columns);
    Chunk *out = chunk_new(columns.count, count);
    for (size_t i = 0; i < columns.count; i++) {
        uint32_t column = columns.items[i];
        out->columns[i] = locate(probe, &column) == probe->side
                              ? column_repeat(probe->op->schema.types[i], NULL, count)
                              : rows_unpack_column(&probe->other->layout, column, rows, count);
    }
    chunk_set_weights(out, weights);
    return out;
}
