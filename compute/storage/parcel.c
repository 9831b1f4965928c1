#include "compute/storage/parcel.h"

static void add_range(Arena *arena, Parcel *parcel, const Pb__DeltaRange *range) {
    VEC_EACH (known, &parcel->deltas) {
        if (known->generation != range->generation || known->node != range->node) continue;
        uint64_t end =
            MAX(known->first_sequence + known->count, range->first_sequence + range->count);
        known->first_sequence = MIN(known->first_sequence, range->first_sequence);
        known->count = end - known->first_sequence;
        return;
    }
    arena_push(arena, &parcel->deltas, *range);
    Pb__DeltaRange *ranges = parcel->deltas.items;
    size_t at = parcel->deltas.count - 1;
    for (; at && ranges[at - 1].generation > range->generation; at--) ranges[at] = ranges[at - 1];
    ranges[at] = *range;
}

void parcel_add(Arena *arena, Parcel *parcel, const Pb__Shard *shard, VnodeSet vnodes) {
    if (!vnode_set_count(&vnodes)) return;
    if (!vnode_set_count(&parcel->vnodes)) parcel->base = shard->checkpoint;
    parcel->vnodes = vnode_set_union(parcel->vnodes, vnodes);
    for (size_t i = 0; i < shard->n_deltas; i++) add_range(arena, parcel, shard->deltas[i]);
}

static bool is_same_base(const Pb__Base *a, const Pb__Base *b) {
    return a && b ? strcmp(a->manifest, b->manifest) == 0 : a == b;
}

void parcels_add(Arena *arena, ParcelVec *parcels, const Pb__Shard *shard, VnodeSet vnodes) {
    if (!vnode_set_count(&vnodes)) return;
    size_t at = 0;
    while (at < parcels->count && !is_same_base(parcels->items[at].base, shard->checkpoint)) at++;
    if (at == parcels->count) arena_push(arena, parcels, (Parcel){0});
    parcel_add(arena, &parcels->items[at], shard, vnodes);
}

Error *delta_range_search(ObjectStore *objects, const Pb__DeltaRange *range, Epoch after,
                          uint64_t *out) {
    uint64_t low = range->first_sequence, high = low + range->count;
    // Mostly all are wanted, so the first is tried first.
    for (uint64_t tried = low; after && low < high; tried = low + (high - low) / 2) {
        AUTO(delta_reader_fini) DeltaReader reader;
        TRY(delta_reader_open(&reader, objects, (DeltaId){range->generation, range->node, tried}));
        if (reader.epoch > after) {
            high = tried;
        } else {
            low = tried + 1;
        }
    }
    *out = low;
    return NULL;
}
