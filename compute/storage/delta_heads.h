/* The starts of many deltas, fetched side by side. A recovery reads thousands of small deltas in
 * order, and twice; from S3, a request for each read would take minutes. */
#pragma once

#include "common/map.h"
#include "compute/storage/delta_object.h"

typedef VEC(DeltaId) DeltaIdVec;

typedef struct DeltaHeads {
    ObjectStore base; // has only `get`, which asks `objects` for what is not here
    ObjectStore *objects;
    Map by_name; // of Str
    Arena arena;
    size_t room_bytes;
} DeltaHeads;

DeltaHeads delta_heads_new(ObjectStore *objects, size_t room_bytes);
/* Of those that it lacks. It gives up when the room is used, or at a failure, which is left for the
 * reader to meet. */
void delta_heads_fetch(DeltaHeads *heads, const DeltaIdVec *deltas);
/* Forgets them, and has no more room. */
void delta_heads_fini(DeltaHeads *heads);
