#include "meta/shards.h"

static NodeId node_of(const ShardEditor *editor, Vnode vnode) {
    return editor->placement->workers[editor->placement->owners[vnode]].node;
}

static bool is_owned(const ShardEditor *editor, const Pb__Shard *shard, NodeId node) {
    return node_of(editor, shard->vnodes.data[0]) == node;
}

void shards_split_by_node(const ShardEditor *editor) {
    Arena *arena = &editor->changes->arena;
    Pb__MetaState *state = editor->state;
    VEC(Pb__Shard *) split = {0};
    for (size_t i = 0; i < state->n_shards; i++) {
        // A node's vnodes are contiguous, and those of a shard are in order.
        ProtobufCBinaryData vnodes = state->shards[i]->vnodes;
        for (size_t from = 0, to = 0; from < vnodes.len; from = to) {
            NodeId node = node_of(editor, vnodes.data[from]);
            while (to < vnodes.len && node_of(editor, vnodes.data[to]) == node) to++;
            Pb__Shard *part = pb_copy(arena, state->shards[i]);
            part->vnodes = (ProtobufCBinaryData){to - from, vnodes.data + from};
            arena_push(arena, &split, part);
        }
    }
    state->shards = split.items;
    state->n_shards = split.count;
}

static bool same_writer(const Pb__DeltaRange *a, const Pb__DeltaRange *b) {
    return a->generation == b->generation && a->node == b->node;
}

static uint64_t range_end(const Pb__DeltaRange *range) {
    return range->first_sequence + range->count;
}

static void append_delta(Arena *arena, Pb__Shard *shard, const Pb__DeltaRange *delta) {
    Pb__DeltaRange *last = shard->n_deltas ? shard->deltas[shard->n_deltas - 1] : NULL;
    if (last && same_writer(last, delta) && range_end(last) == delta->first_sequence) {
        last->count += delta->count;
        return;
    }
    Pb__DeltaRange **longer = ARENA_ARRAY(arena, Pb__DeltaRange *, shard->n_deltas + 1);
    for (size_t i = 0; i < shard->n_deltas; i++) longer[i] = shard->deltas[i];
    longer[shard->n_deltas++] = pb_copy(arena, delta);
    shard->deltas = longer;
}

void shards_add_delta(const ShardEditor *editor, const Pb__DeltaRange *delta) {
    for (size_t i = 0; i < editor->state->n_shards; i++)
        if (is_owned(editor, editor->state->shards[i], delta->node))
            append_delta(&editor->changes->arena, editor->state->shards[i], delta);
}

static void drop_deltas_through(Pb__Shard *shard, const Pb__DeltaRange *last) {
    for (size_t i = 0; i < shard->n_deltas; i++) {
        Pb__DeltaRange *range = shard->deltas[i];
        if (!same_writer(range, last) || range_end(last) <= range->first_sequence ||
            range_end(last) > range_end(range))
            continue;
        range->count = range_end(range) - range_end(last);
        range->first_sequence = range_end(last);
        size_t dropped = range->count ? i : i + 1;
        shard->deltas += dropped;
        shard->n_deltas -= dropped;
        return;
    }
}

static bool names_base(const Pb__MetaState *state, const char *manifest) {
    for (size_t i = 0; i < state->n_shards; i++) {
        const Pb__Base *base = state->shards[i]->checkpoint;
        if (base && strcmp(base->manifest, manifest) == 0) return true;
    }
    return false;
}

void shards_set_base(const ShardEditor *editor, NodeId node, const Pb__BaseStored *stored) {
    Pb__Base *reference = PB_NEW(&editor->changes->arena, base);
    reference->manifest = stored->checkpoint->manifest;
    changes_put_base(editor->changes, stored->checkpoint);
    for (size_t i = 0; i < editor->state->n_shards; i++) {
        Pb__Shard *shard = editor->state->shards[i];
        if (!is_owned(editor, shard, node)) continue;
        const Pb__Base *replaced = shard->checkpoint;
        shard->checkpoint = reference;
        if (stored->last_delta) drop_deltas_through(shard, stored->last_delta);
        if (replaced && !names_base(editor->state, replaced->manifest))
            changes_delete_base(editor->changes, replaced->manifest);
    }
}
