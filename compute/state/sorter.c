/* A radix sort from the most significant bit on. No key is a prefix of another, so keys that agree
 * as far as one of them goes are equal. */
#include "compute/state/sorter.h"

#include "common/bytes.h"

enum { INSERTION_ITEMS_MAX = 32, BUCKETS = 256, PREFETCH_DISTANCE = 8 };

/* Items that are not in order among themselves. The leftmost is last in the sorter's list. */
typedef struct SortRange {
    size_t begin, count;
    size_t depth; // the keys agree before this byte, but for what their words hold
} SortRange;

void sorter_start(Sorter *sorter) {
    sorter->spare = mem_alloc(MAX(sorter->items.count, 1) * sizeof(SortItem));
    vec_push(&sorter->ranges, (SortRange){.count = sorter->items.count});
}

void sorter_fini(Sorter *sorter) {
    vec_fini(&sorter->items);
    vec_fini(&sorter->ranges);
    mem_free(sorter->spare);
    *sorter = (Sorter){0};
}

static Str key_from(const SortItem *item, size_t depth) {
    return str_skip(sort_record_key(item->record), MIN(depth, item->record->key_length));
}

static uint64_t differing_bits(const SortItem *items, size_t count) {
    uint64_t bits = 0;
    for (size_t i = 1; i < count; i++) bits |= items[i].word ^ items[0].word;
    return bits;
}

/* Loads the words from the first byte at which the keys differ. False if they are all equal. */
static bool load_words(SortItem *items, SortRange *range) {
    Str first = key_from(items, range->depth);
    size_t shared = first.length;
    for (size_t i = 1; i < range->count && shared; i++) {
        if (i + PREFETCH_DISTANCE < range->count)
            __builtin_prefetch(items[i + PREFETCH_DISTANCE].record);
        Str key = key_from(&items[i], range->depth);
        if (key.length >= shared && memcmp(key.data, first.data, shared) == 0) continue;
        for (shared = 0; key.data[shared] == first.data[shared];) shared++;
    }
    if (shared == first.length) return false;

    for (size_t i = 0; i < range->count; i++) {
        Str key = key_from(&items[i], range->depth + shared);
        uint64_t word = 0;
        if (key.length >= sizeof word) {
            word = LOAD(uint64_t, key.data);
        } else {
            memcpy(&word, key.data, key.length);
        }
        items[i].word = be64toh(word);
    }
    range->depth += shared + sizeof(uint64_t);
    return true;
}

static bool comes_before(const SortItem *a, const SortItem *b, size_t depth) {
    if (a->word != b->word) return a->word < b->word;
    return str_compare(key_from(a, depth), key_from(b, depth)) < 0;
}

static void insertion_sort(SortItem *items, SortRange range) {
    for (size_t i = 1; i < range.count; i++) {
        SortItem item = items[i];
        size_t at = i;
        for (; at && comes_before(&item, &items[at - 1], range.depth); at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

/* Splits the range by the highest eight bits in which its words can differ. */
static void split(Sorter *sorter, SortRange range, uint64_t differing) {
    SortItem *items = sorter->items.items + range.begin;
    int shift = MAX(56 - __builtin_clzll(differing), 0);
    size_t next[BUCKETS] = {0};
    for (size_t i = 0; i < range.count; i++) next[(items[i].word >> shift) % BUCKETS]++;
    for (size_t bucket = BUCKETS, end = range.count; bucket--;) {
        size_t count = next[bucket];
        next[bucket] = end -= count;
        if (count > 1)
            vec_push(&sorter->ranges, (SortRange){range.begin + end, count, range.depth});
    }
    for (size_t i = 0; i < range.count; i++)
        sorter->spare[next[(items[i].word >> shift) % BUCKETS]++] = items[i];
    memcpy(items, sorter->spare, range.count * sizeof *items);
}

size_t sorter_step(Sorter *sorter) {
    SortRange range = vec_pop(&sorter->ranges);
    SortItem *items = sorter->items.items + range.begin;
    if (range.count <= INSERTION_ITEMS_MAX) {
        insertion_sort(items, range);
    } else {
        uint64_t differing = differing_bits(items, range.count);
        if (differing) {
            split(sorter, range, differing);
        } else if (load_words(items, &range)) {
            vec_push(&sorter->ranges, range);
        }
    }
    sorter->sorted = sorter->ranges.count ? vec_last(&sorter->ranges).begin : sorter->items.count;
    return range.count;
}
