/* Random changes to a few relations, and a model that keeps a whole copy of them for each epoch. */
#pragma once

#include "common/data/rows.h"
#include "tests/unit/compute/storage/store_rig.h"
#include "tests/unit/support/random.h"

/* Key number n is (n / 3 % 3, names[n % 3]) in place n / 9, so numbers are in scan order. */
enum { RELATIONS = 2, PLACES = 4, KEYS = PLACES * 9, EPOCH_STEP = 10, PINS = 3 };
extern const Vnode place_vnodes[PLACES];

/* Zero is an absent key. */
typedef struct Contents {
    RelationId id;
    int64_t keyed[KEYS], copies[KEYS], state[KEYS];
    size_t appended[PLACES];
} Contents;

typedef struct World {
    Contents relations[RELATIONS];
} World;

typedef struct Model {
    StoreRig *rig; // the one that is checked: it must have its own vnodes, and no others
    Random random;
    Arena arena;
    RowLayout layout;
    VEC(World) worlds; // one for each epoch, from 0
    Epoch horizon, pins[PINS];
    RelationId next_id;
} Model;

void model_init(Model *model, uint64_t seed);
void model_fini(Model *model);
size_t draw(Model *model, size_t bound);

/* Adds an epoch of random changes, which are written to the writer of their place. */
Epoch model_add_epoch(Model *model, DeltaWriter *const writers[PLACES]);
/* Ends a relation as of the last epoch, and gives its place to a new one. */
RelationId replace_relation(Model *model);
/* Tells the rig which relations exist at its epoch. */
void list_relations(Model *model);

/* A random read, of the present or the past. */
void check_snapshot(Model *model, Epoch epoch);
void check_row(Model *model);
/* All rows and all state, as a recovery has left them. */
void check_recovered(Model *model);
