/* A version, sorted into parcels: sets of vnodes that one base and one list of deltas restore. */
#pragma once

#include "common/placement.h"
#include "compute/storage/delta_object.h"

typedef struct Parcel {
    VnodeSet vnodes;
    const Pb__Base *base; // or NULL
    /* One range for each writer, by generation. A delta may hold other vnodes too. */
    VEC(Pb__DeltaRange) deltas;
} Parcel;

typedef VEC(Parcel) ParcelVec;

/* Adds these of a shard's vnodes. The parcel keeps the base of its first shard. */
void parcel_add(Arena *arena, Parcel *parcel, const Pb__Shard *shard, VnodeSet vnodes);
/* The same, to the parcel that has the shard's base. */
void parcels_add(Arena *arena, ParcelVec *parcels, const Pb__Shard *shard, VnodeSet vnodes);

/* The sequence of the range's first delta with an epoch after this one; its end if there is none.
 */
MUST_USE Error *delta_range_search(ObjectStore *objects, const Pb__DeltaRange *range, Epoch after,
                                   uint64_t *out);
