#include "compute/storage/change_set.h"

#include "common/hash.h"

#include <stdlib.h>

void change_set_add(ChangeSet *set, Str records) {
    Reader reader = {records};
    for (Record record; record_next(&reader, &record);) {
        bool is_first;
        Record *change = map_upsert(&set->changes, record.key, hash_bytes(record.key), &is_first);
        if (!is_first) record.is_absent = change->is_absent;
        *change = record;
    }
}

static int compare_keys(const void *a, const void *b) {
    return str_compare((*(Record *const *)a)->key, (*(Record *const *)b)->key);
}

void change_set_sort(ChangeSet *set) {
    set->ordered.count = 0;
    vec_reserve(&set->ordered, set->changes.count);
    MAP_EACH (Record, change, &set->changes) vec_push(&set->ordered, change);
    if (set->ordered.count > 1)
        qsort(set->ordered.items, set->ordered.count, sizeof(Record *), compare_keys);
}

void change_set_fini(ChangeSet *set) {
    map_fini(&set->changes);
    vec_fini(&set->ordered);
}
