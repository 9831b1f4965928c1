/* array_agg. The binder gives each row as an array of its one value, so that NULLs count too, and
 * the key that it is ordered by. The state lists these with their weights. */
#include "common/bytes.h"
#include "common/functions/accumulator.h"
#include "common/functions/kernel.h"
#include "common/types/array.h"

#include <stdlib.h>

typedef struct Collection {
    Buf tail;            // for each entry its weight, and then its order and element, both sized
    size_t netted_bytes; // the length of the tail when its entries were last netted
} Collection;

typedef struct Entry {
    Weight weight;
    Str order, element;
} Entry;
typedef VEC(Entry) EntryVec;

static void put_entry(Buf *tail, Entry entry) {
    BUF_PUT(int64_t, tail, entry.weight);
    buf_put_sized(tail, entry.order);
    buf_put_sized(tail, entry.element);
}

static int by_value(const void *a, const void *b) {
    const Entry *x = a, *y = b;
    return str_compare(x->order, y->order) ?: str_compare(x->element, y->element);
}

static int by_arrival(const void *a, const void *b) {
    const Entry *x = a, *y = b;
    return str_compare(x->order, y->order) ?: COMPARE(x->element.data, y->element.data);
}

/* In order, with neighbours that are the same added up. */
static EntryVec sorted_entries(const Collection *state,
                               int (*compare)(const void *, const void *)) {
    EntryVec entries = {0};
    for (Reader reader = {buf_str(&state->tail)}; reader.rest.length && !reader.overrun;) {
        Entry entry = {READ(int64_t, &reader)};
        entry.order = read_sized(&reader);
        entry.element = read_sized(&reader);
        vec_push(&entries, entry);
    }
    if (entries.count) qsort(entries.items, entries.count, sizeof(Entry), compare);
    size_t kept = 0;
    VEC_EACH (entry, &entries) {
        if (kept && by_value(entry, &entries.items[kept - 1]) == 0)
            entries.items[kept - 1].weight += entry->weight;
        else
            entries.items[kept++] = *entry;
    }
    entries.count = kept;
    return entries;
}

static void add_row(Collection *state, const AccumulatorInput *input, size_t row, Weight weight) {
    Str array = COLUMN_VALUES(Str, input->arguments[0])[row];
    const Str *order = column_get(input->arguments[1], row);
    put_entry(&state->tail,
              (Entry){weight, order ? *order : STR(""), {array.data, array.length - 1}});
}

/* Netting only once the tail has doubled keeps the work for a row logarithmic. */
static void net_if_due(Collection *state) {
    if (state->tail.length <= 2 * state->netted_bytes) return;
    AUTO(vec_fini) EntryVec entries = sorted_entries(state, by_value);
    Buf netted = {0};
    VEC_EACH (entry, &entries)
        if (entry->weight) put_entry(&netted, *entry);
    buf_fini(&state->tail);
    *state = (Collection){netted, netted.length};
}

static void append_update(UNUSED const Accumulator *self, const AccumulatorInput *input) {
    ACCUMULATE(Collection, input, add_row(state, input, row, weight));
}

static void netting_update(UNUSED const Accumulator *self, const AccumulatorInput *input) {
    ACCUMULATE(Collection, input, add_row(state, input, row, weight); net_if_due(state));
}

static Error *give_array(const Collection *state, int (*compare)(const void *, const void *),
                         bool is_distinct, Column *out, size_t row) {
    AUTO(vec_fini) EntryVec entries = sorted_entries(state, compare);
    AUTO(buf_fini) Buf array = {0};
    const Entry *last = NULL;
    VEC_EACH (entry, &entries) {
        for (Weight copy = 0; copy < entry->weight; copy++) {
            if (is_distinct && last && str_equal(last->order, entry->order)) break;
            buf_append_str(&array, entry->element);
            if (array.length >= VALUE_BYTES_MAX) return error_string_too_long();
            last = entry;
        }
    }
    array_put_end(&array);
    Str value = buf_str(&array);
    column_set(out, row, last ? &value : NULL);
    return NULL;
}

#define FINISH(name, compare, is_distinct)                                                         \
    static Error *name(UNUSED const Accumulator *self, const void *state, Column *out,             \
                       size_t row) {                                                               \
        return give_array(state, compare, is_distinct, out, row);                                  \
    }
FINISH(append_finish, by_arrival, false)
FINISH(netting_finish, by_value, false)
FINISH(distinct_finish, by_value, true)

static const Accumulator appending = {sizeof(Collection), .has_tail = true, .update = append_update,
                                      .finish = append_finish};
static const Accumulator netting = {sizeof(Collection), .has_tail = true, .append_only = &appending,
                                    .update = netting_update, .finish = netting_finish};
static const Accumulator distinct = {sizeof(Collection), .has_tail = true, .update = netting_update,
                                     .finish = distinct_finish};

const AggregateFunction array_aggregates[] = {
    {"array_agg", "(any[], bytea) -> any[]", false, false, &netting, "The values as an array."},
    {"array_agg distinct", "(any[], bytea) -> any[]", false, false, &distinct,
     "The same, with one value for each key of the order."},
    {0},
};
