#include "common/placement.h"

VnodeSet vnode_set_union(VnodeSet a, VnodeSet b) {
    for (size_t i = 0; i < COUNT_OF(a.words); i++) a.words[i] |= b.words[i];
    return a;
}

VnodeSet vnode_set_intersection(VnodeSet a, VnodeSet b) {
    return vnode_set_difference(a, vnode_set_difference(a, b));
}

VnodeSet vnode_set_difference(VnodeSet a, VnodeSet b) {
    for (size_t i = 0; i < COUNT_OF(a.words); i++) a.words[i] &= ~b.words[i];
    return a;
}

VnodeSet vnode_set_from_proto(ProtobufCBinaryData bytes) {
    VnodeSet set = {0};
    for (size_t i = 0; i < bytes.len; i++) vnode_set_add(&set, bytes.data[i]);
    return set;
}

ProtobufCBinaryData vnode_set_to_proto(Arena *arena, const VnodeSet *set) {
    ProtobufCBinaryData bytes = {0, arena_alloc(arena, VNODE_COUNT)};
    for (size_t vnode = 0; vnode < VNODE_COUNT; vnode++)
        if (vnode_set_has(set, vnode)) bytes.data[bytes.len++] = vnode;
    return bytes;
}

void placement_from_proto(const Pb__Placement *proto, Placement *out) {
    CHECK(proto->n_owners == VNODE_COUNT && proto->n_workers <= VNODE_COUNT);
    out->generation = proto->generation;
    out->worker_count = proto->n_workers;
    for (size_t i = 0; i < proto->n_workers; i++)
        out->workers[i] = address_from_proto(proto->workers[i]);
    for (size_t i = 0; i < VNODE_COUNT; i++) {
        CHECK(proto->owners[i] < proto->n_workers);
        out->owners[i] = proto->owners[i];
    }
}

int placement_find(const Placement *placement, Address address) {
    for (size_t i = 0; i < placement->worker_count; i++)
        if (address_equal(placement->workers[i], address)) return (int)i;
    return -1;
}

VnodeSet placement_vnodes(const Placement *placement, size_t worker) {
    VnodeSet set = {0};
    for (size_t i = 0; i < VNODE_COUNT; i++)
        if (placement->owners[i] == worker) vnode_set_add(&set, i);
    return set;
}

VnodeSet placement_node_vnodes(const Placement *placement, NodeId node) {
    VnodeSet set = {0};
    for (size_t i = 0; i < VNODE_COUNT && placement->worker_count; i++)
        if (placement->workers[placement->owners[i]].node == node) vnode_set_add(&set, i);
    return set;
}

bool placement_runs(const Placement *placement, size_t worker, const Pb__Fragment *fragment) {
    return !fragment->single || placement->owners[(Vnode)fragment->vnode] == worker;
}

void placement_split(const Placement *placement, Chunk *chunk, const Vnode *vnodes, Chunk **parts) {
    // Comparing every row for every worker has no branch and no chain through memory, which beats a
    // counting sort for the few workers that most chunks are cut for.
    uint8_t owners[CHUNK_ROWS_MAX];
    size_t row_count = chunk->rows;
    for (size_t i = 0; i < row_count; i++) owners[i] = placement->owners[vnodes[i]];
    for (size_t worker = 0; worker < placement->worker_count; worker++) {
        RowIndex rows[CHUNK_ROWS_MAX + 1];
        size_t count = 0;
        for (size_t i = 0; i < row_count; i++) {
            rows[count] = i;
            count += owners[i] == worker;
        }
        parts[worker] = count ? chunk_select(chunk, rows, count) : NULL;
    }
}
