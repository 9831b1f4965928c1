/* Receive and Follow: the receiving end of an edge, with a lane for each sender.
 *
 * An inlet never refuses an item. It gives out the chunks of all lanes and the least of their
 * watermarks. A lane that has reached a barrier rests until all have, and until the barrier has
 * reached the worker itself. */
#pragma once

#include "compute/operators/operator.h"

/* Told whenever a chunk has been taken off a lane, so that its sender can be given credit. */
typedef void InletTaken(void *owner, size_t lane);

/* Before any item is pushed. */
void inlet_connect(Operator *op, size_t lane_count, InletTaken *taken, void *owner);
/* Takes the item. For a barrier, `mark.value` is its epoch. */
void inlet_push(Operator *op, size_t lane, Output item);
