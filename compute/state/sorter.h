/* A stable sort of records by their keys (see keys.h). It works from the front, a step at a time,
 * so leading records can be used, and the rest dropped, before all are in order. */
#pragma once

#include "common/data/chunk.h"

typedef struct SortRecord {
    Weight weight;
    size_t key_length;
    char bytes[]; // the key, and then whatever the caller keeps
} SortRecord;

static inline Str sort_record_key(const SortRecord *record) {
    return (Str){record->bytes, record->key_length};
}

typedef struct SortItem {
    uint64_t word; // eight bytes of the key, so that most steps need not read the record
    const SortRecord *record;
} SortItem;

/* Zero is empty. */
typedef struct Sorter {
    VEC(SortItem) items;
    size_t sorted; // the items before this one are in their final places
    VEC(struct SortRange) ranges;
    SortItem *spare;
} Sorter;

/* The record is borrowed. */
static inline void sorter_add(Sorter *sorter, const SortRecord *record) {
    vec_push(&sorter->items, (SortItem){.record = record});
}

/* After the last record has been added. */
void sorter_start(Sorter *sorter);
/* While `sorted` is not all: one pass over some of the items. Returns over how many. */
size_t sorter_step(Sorter *sorter);
/* It can be used again. */
void sorter_fini(Sorter *sorter);
DEFINE_AUTO_VALUE(Sorter, sorter_fini)
