/* How the shards of a version change. The state is a copy that lives in the arena of `changes`. */
#pragma once

#include "common/placement.h"
#include "meta/records.h"

typedef struct ShardEditor {
    Pb__MetaState *state;
    const Placement *placement;
    MetaChanges *changes;
} ShardEditor;

/* Splits shards until each has one node for its owner, which the other functions rely on. */
void shards_split_by_node(const ShardEditor *editor);
/* Adds the delta to the shards of the node that wrote it. */
void shards_add_delta(const ShardEditor *editor, const Pb__DeltaRange *delta);
/* Gives the node's shards a new base, and drops the deltas that it includes. */
void shards_set_base(const ShardEditor *editor, NodeId node, const Pb__BaseStored *stored);
