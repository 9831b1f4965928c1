/* A priority queue from which any member can be removed. Members embed a HeapNode. */
#pragma once

#include "common/vec.h"

typedef struct HeapNode {
    uint32_t position; // from 1; 0 while it is in no heap
} HeapNode;

typedef struct HeapItem {
    int64_t rank; // the least comes first; kept here so that ordering seldom reads the members
    HeapNode *node;
} HeapItem;

/* Zero is empty, and vec_fini frees it. `items[0]` comes first. */
typedef VEC(HeapItem) Heap;

/* Orders members of equal rank. Every call on one heap passes the same one, or NULL. */
typedef struct HeapTies {
    bool (*comes_first)(const struct HeapTies *ties, const HeapNode *a, const HeapNode *b);
} HeapTies;

void heap_push(Heap *heap, const HeapTies *ties, HeapNode *node, int64_t rank);
void heap_remove(Heap *heap, const HeapTies *ties, HeapNode *node);

static inline int64_t heap_rank(const Heap *heap, const HeapNode *node) {
    return heap->items[node->position - 1].rank;
}
