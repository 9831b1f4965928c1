/* Which worker owns which vnode, in one generation. */
#pragma once

#include "common/ids.h"
#include "common/rpc/rpc.h"

typedef struct VnodeSet {
    uint64_t words[VNODE_COUNT / 64];
} VnodeSet;

static inline bool vnode_set_has(const VnodeSet *set, Vnode vnode) {
    return set->words[vnode / 64] >> vnode % 64 & 1;
}

static inline void vnode_set_add(VnodeSet *set, Vnode vnode) {
    set->words[vnode / 64] |= 1ULL << vnode % 64;
}

static inline size_t vnode_set_count(const VnodeSet *set) {
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(set->words); i++) count += __builtin_popcountll(set->words[i]);
    return count;
}

VnodeSet vnode_set_union(VnodeSet a, VnodeSet b);
VnodeSet vnode_set_intersection(VnodeSet a, VnodeSet b);
VnodeSet vnode_set_difference(VnodeSet a, VnodeSet b);
/* In messages, a set is its vnodes in order, one byte each. */
VnodeSet vnode_set_from_proto(ProtobufCBinaryData bytes);
ProtobufCBinaryData vnode_set_to_proto(Arena *arena, const VnodeSet *set);

/* Every worker owns at least one vnode. */
typedef struct Placement {
    uint64_t generation;
    size_t worker_count;
    Address workers[VNODE_COUNT];
    uint8_t owners[VNODE_COUNT]; // positions in `workers`
} Placement;

void placement_from_proto(const Pb__Placement *proto, Placement *out);
/* The position of the worker with this address, or -1. */
int placement_find(const Placement *placement, Address address);
VnodeSet placement_vnodes(const Placement *placement, size_t worker);
VnodeSet placement_node_vnodes(const Placement *placement, NodeId node);

bool placement_runs(const Placement *placement, size_t worker, const Pb__Fragment *fragment);

/* Sets `parts[worker]` to the rows that each worker owns, or to NULL if there are none. */
void placement_split(const Placement *placement, Chunk *chunk, const Vnode *vnodes, Chunk **parts);
