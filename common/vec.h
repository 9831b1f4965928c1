/* The growable array: `typedef VEC(Expr *) ExprVec;`. Zero is the empty vector.
 *
 * A vector lives either on the heap (vec_push, vec_fini) or in an arena (arena_push), never both.
 * The macros evaluate `vec` more than once. */
#pragma once

#include "common/arena.h"

#define VEC(Type)                                                                                  \
    struct {                                                                                       \
        Type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Returns `items` with room for `needed`, in `arena` or, if that is NULL, on the heap. */
ALLOCATES void *vec_grow(Arena *arena, void *items, size_t *capacity, size_t needed,
                         size_t item_bytes);

#define vec_reserve_in(arena, vec, needed)                                                         \
    ((needed) > (vec)->capacity                                                                    \
         ? (void)((vec)->items = vec_grow(arena, (vec)->items, &(vec)->capacity, (needed),         \
                                          sizeof *(vec)->items))                                   \
         : (void)0)
#define vec_reserve(vec, needed) vec_reserve_in(NULL, vec, needed)

#define arena_push(arena, vec, ...)                                                                \
    do {                                                                                           \
        typeof(*(vec)->items) pushed_ = (__VA_ARGS__);                                             \
        vec_reserve_in(arena, vec, (vec)->count + 1);                                              \
        (vec)->items[(vec)->count++] = pushed_;                                                    \
    } while (0)
#define vec_push(vec, ...) arena_push(NULL, vec, __VA_ARGS__)

#define vec_last(vec) ((vec)->items[(vec)->count - 1])
#define vec_pop(vec) ((vec)->items[--(vec)->count])
/* Fills the gap with the last item. */
#define vec_swap_remove(vec, index)                                                                \
    do {                                                                                           \
        (vec)->items[index] = vec_last(vec);                                                       \
        (vec)->count--;                                                                            \
    } while (0)
/* Keeps the order. */
#define vec_remove(vec, index)                                                                     \
    memmove(&(vec)->items[index], &(vec)->items[(index) + 1],                                      \
            (--(vec)->count - (index)) * sizeof *(vec)->items)
#define vec_fini(vec) (mem_free((vec)->items), (void)memset((vec), 0, sizeof *(vec)))

/* `item` points to each item in turn. The vector must not change meanwhile. */
#define VEC_EACH(item, vec)                                                                        \
    for (typeof(&*(vec)->items) item = (vec)->items; item && item < (vec)->items + (vec)->count;   \
         item++)

static inline void vec_fini_auto(void *vec) {
    mem_free(*(void **)vec);
}

typedef VEC(uint32_t) IndexVec;

/* The same, used first in, first out: vec_push adds and queue_pop takes. */
#define QUEUE(Type)                                                                                \
    struct {                                                                                       \
        Type *items;                                                                               \
        size_t count, capacity, head;                                                              \
    }
#define queue_length(queue) ((queue)->count - (queue)->head)
#define queue_first(queue) ((queue)->items[(queue)->head])
#define queue_pop(queue)                                                                           \
    ({                                                                                             \
        typeof(*(queue)->items) popped_ = (queue)->items[(queue)->head++];                         \
        if ((queue)->head >= queue_length(queue)) {                                                \
            (queue)->count -= (queue)->head;                                                       \
            memmove((queue)->items, &queue_first(queue), (queue)->count * sizeof popped_);         \
            (queue)->head = 0;                                                                     \
        }                                                                                          \
        popped_;                                                                                   \
    })
