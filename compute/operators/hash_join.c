/* Joins on equal keys and a further condition.
 *
 * In a job, a change on either side joins the other side's rows and is then stored. A left row of
 * an outer join is padded exactly while the weights of its matches add up to 0, which comes right
 * in the end whatever the order of an epoch's changes. A query stores only the right side, and
 * reads the left after it. */
#include "compute/operators/join_probe.h"

typedef struct HashJoin {
    Operator base;
    bool is_outer;
    JoinTable tables[2];
    JoinProbe probe;
} HashJoin;

static Error *hash_join_open(Operator *op) {
    HashJoin *join = (HashJoin *)op;
    const Pb__Join *plan = op->plan->hash_join;
    bool is_job = op->flow->is_job;
    join->is_outer = plan->kind == PB__JOIN__KIND__LEFT;
    if (!is_job) op->held_ports = BIT(JOIN_LEFT);
    TRY(join_probe_init(&join->probe, op, plan));
    TRY(join_table_open(&join->tables[JOIN_LEFT], op, JOIN_LEFT, op->inputs[JOIN_LEFT],
                        PB_COLUMNS(plan, left_key), !plan->left_append_only || join->is_outer));
    return join_table_open(&join->tables[JOIN_RIGHT], op, JOIN_RIGHT, op->inputs[JOIN_RIGHT],
                           PB_COLUMNS(plan, right_key), is_job && !plan->right_append_only);
}

static Error *hash_join_on_chunk(Operator *op, int port, Chunk *chunk) {
    HashJoin *join = (HashJoin *)op;
    JoinTable *own = &join->tables[port];
    if (op->flow->is_job || port == JOIN_LEFT) {
        join_probe_begin(&join->probe, chunk, port, &join->tables[!port]);
    } else {
        keys_encode(&join->probe.keys, chunk, own->key);
        join_table_apply(own, chunk, &join->probe.keys, NULL);
    }
    return NULL;
}

static Error *hash_join_on_end(Operator *op, int port) {
    if (port == JOIN_RIGHT) op->held_ports = 0;
    return NULL;
}

/* Counts right rows into the left rows that they join, and mends the padding of those. */
static void update_padding(HashJoin *join, const Pairs *pairs) {
    const char *rows[CHUNK_ROWS_MAX];
    Weight weights[CHUNK_ROWS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        CountedRow *left = counted_row(pairs->stored[i]);
        bool was_padded = !left->matches;
        left->matches += chunk_weight(join->probe.chunk, pairs->probing[i]);
        state_table_touch(&join->tables[JOIN_LEFT].counted, &left->entry);
        if (!was_padded && left->matches) continue;
        rows[count] = pairs->stored[i];
        weights[count++] = was_padded ? -left->weight : left->weight;
    }
    if (count)
        operator_emit(&join->base, join_probe_pad_stored(&join->probe, rows, weights, count));
}

static void finish_chunk(HashJoin *join, Pairs *pairs) {
    JoinProbe *probe = &join->probe;
    bool pads = join->is_outer && probe->side == JOIN_LEFT;
    if (pads) {
        join_probe_unmatched(probe, pairs);
        if (pairs->count) operator_emit(&join->base, join_probe_output(probe, pairs));
    }
    if (join->base.flow->is_job)
        join_table_apply(&join->tables[probe->side], probe->chunk, &probe->keys,
                         pads ? probe->matches.items : NULL);
    join_probe_end(probe);
}

static Error *hash_join_next_output(Operator *op, Output *out) {
    HashJoin *join = (HashJoin *)op;
    JoinProbe *probe = &join->probe;
    if (!probe->chunk) return NULL;
    Pairs pairs;
    TRY(join_probe_next(probe, &pairs));
    if (pairs.count) {
        if (join->is_outer && probe->side == JOIN_RIGHT) update_padding(join, &pairs);
        operator_emit(op, join_probe_output(probe, &pairs));
    }
    if (!join_probe_has_more(probe)) {
        finish_chunk(join, &pairs);
    } else if (!pairs.count) {
        operator_yield(op, out);
    }
    return NULL;
}

static Error *hash_join_checkpoint(Operator *op, const Barrier *barrier) {
    HashJoin *join = (HashJoin *)op;
    join_table_checkpoint(&join->tables[JOIN_LEFT], barrier);
    join_table_checkpoint(&join->tables[JOIN_RIGHT], barrier);
    return NULL;
}

static void hash_join_close(Operator *op) {
    HashJoin *join = (HashJoin *)op;
    join_probe_fini(&join->probe);
    join_table_close(&join->tables[JOIN_LEFT]);
    join_table_close(&join->tables[JOIN_RIGHT]);
}

const OperatorKind hash_join_operator = {
    .name = "HashJoin",
    .size = sizeof(HashJoin),
    .open = hash_join_open,
    .on_chunk = hash_join_on_chunk,
    .checkpoint = hash_join_checkpoint,
    .on_end = hash_join_on_end,
    .next_output = hash_join_next_output,
    .close = hash_join_close,
};
