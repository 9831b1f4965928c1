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
        VnodeSet rest = vnode_set_from_proto(state->shards[i]->vnodes);
        for (size_t vnode = 0; vnode < VNODE_COUNT; vnode++) {
            if (!vnode_set_has(&rest, vnode)) continue;
            VnodeSet owned = vnode_set_intersection(
                rest, placement_node_vnodes(editor->placement, node_of(editor, vnode)));
            rest = vnode_set_difference(rest, owned);
            Pb__Shard *part = pb_copy(arena, state->shards[i]);
            part->vnodes = vnode_set_to_proto(arena, &owned);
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

/* What is left of a shard's deltas after a base: those of this generation that come after `last`.
 */
static void drop_deltas_through(Pb__Shard *shard, uint64_t generation, const Pb__DeltaRange *last) {
    size_t kept = 0;
    for (size_t i = 0; i < shard->n_deltas; i++) {
        Pb__DeltaRange *range = shard->deltas[i];
        if (last && same_writer(range, last) && range_end(last) > range->first_sequence) {
            uint64_t included = MIN(range_end(last) - range->first_sequence, range->count);
            range->first_sequence += included;
            range->count -= included;
        }
        if (range->count && range->generation == generation) shard->deltas[kept++] = range;
    }
    shard->n_deltas = kept;
}

static bool names_base(const Pb__MetaState *state, const char *manifest) {
    for (size_t i = 0; i < state->n_shards; i++) {
        const Pb__Base *base = state->shards[i]->checkpoint;
        if (base && strcmp(base->manifest, manifest) == 0) return true;
    }
    return false;
}

/* The node has written the same deltas for all its shards in this generation, so they become one.
 */
void shards_set_base(const ShardEditor *editor, NodeId node, const Pb__BaseStored *stored) {
    Arena *arena = &editor->changes->arena;
    Pb__MetaState *state = editor->state;
    VEC(const Pb__Base *) replaced = {0};
    Pb__Shard *merged = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < state->n_shards; i++) {
        Pb__Shard *shard = state->shards[i];
        if (!is_owned(editor, shard, node)) {
            state->shards[kept++] = shard;
            continue;
        }
        merged = shard;
        if (shard->checkpoint) arena_push(arena, &replaced, shard->checkpoint);
    }
    CHECK(merged);
    VnodeSet vnodes = placement_node_vnodes(editor->placement, node);
    merged->vnodes = vnode_set_to_proto(arena, &vnodes);
    merged->checkpoint = PB_NEW(arena, base);
    merged->checkpoint->manifest = stored->checkpoint->manifest;
    drop_deltas_through(merged, editor->placement->generation, stored->last_delta);
    state->shards[kept] = merged;
    state->n_shards = kept + 1;

    changes_put_base(editor->changes, stored->checkpoint);
    VEC_EACH (base, &replaced)
        if (!names_base(state, (*base)->manifest))
            changes_delete_base(editor->changes, (*base)->manifest);
}
