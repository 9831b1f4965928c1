/* The net effect of records on the keys of one table and vnode. */
#pragma once

#include "common/map.h"
#include "common/vec.h"
#include "compute/storage/record.h"

typedef struct ChangeSet {
    Map changes;           // of Record: each key's last, with the `is_absent` of its first
    VEC(Record *) ordered; // set by change_set_sort
} ChangeSet;

#define CHANGE_SET_EMPTY ((ChangeSet){MAP_OF(Record)})

/* Adds the records of a block, whose bytes it borrows until it is emptied. */
void change_set_add(ChangeSet *set, Str records);
void change_set_sort(ChangeSet *set);
/* Empties the set, which can be used again. */
void change_set_fini(ChangeSet *set);
DEFINE_AUTO_VALUE(ChangeSet, change_set_fini)
