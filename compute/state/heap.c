#include "compute/state/heap.h"

/* Four children fill a cache line, and halve the members that a removal has to move. */
enum { CHILDREN = 4 };

ALWAYS_INLINE bool comes_first(const HeapTies *ties, HeapItem a, HeapItem b) {
    if (a.rank != b.rank) return a.rank < b.rank;
    return ties && ties->comes_first(ties, a.node, b.node);
}

ALWAYS_INLINE void put(Heap *heap, size_t at, HeapItem item) {
    heap->items[at] = item;
    item.node->position = at + 1;
}

/* Moves the gap at `at` up or down to where the item belongs, and fills it. */
static void settle(Heap *heap, const HeapTies *ties, size_t at, HeapItem item) {
    while (at && comes_first(ties, item, heap->items[(at - 1) / CHILDREN])) {
        put(heap, at, heap->items[(at - 1) / CHILDREN]);
        at = (at - 1) / CHILDREN;
    }
    for (size_t first = at * CHILDREN + 1; first < heap->count; first = at * CHILDREN + 1) {
        size_t best = first;
        for (size_t child = first + 1; child < MIN(first + CHILDREN, heap->count); child++)
            if (comes_first(ties, heap->items[child], heap->items[best])) best = child;
        if (!comes_first(ties, heap->items[best], item)) break;
        put(heap, at, heap->items[best]);
        at = best;
    }
    put(heap, at, item);
}

void heap_push(Heap *heap, const HeapTies *ties, HeapNode *node, int64_t rank) {
    DCHECK(!node->position);
    HeapItem item = {rank, node};
    vec_push(heap, item);
    settle(heap, ties, heap->count - 1, item);
}

void heap_remove(Heap *heap, const HeapTies *ties, HeapNode *node) {
    size_t at = TAKE(node->position) - 1;
    DCHECK(heap->items[at].node == node);
    HeapItem last = vec_pop(heap);
    if (at < heap->count) settle(heap, ties, at, last);
}
