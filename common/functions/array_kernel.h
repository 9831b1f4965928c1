/* What the kernels on arrays share. */
#pragma once

#include "common/functions/kernel.h"
#include "common/types/array.h"

/* The type of the elements of an argument. */
#define ELEMENTS_OF(argument) (call->arguments[argument]->type->element)

/* Memory that a kernel reuses from row to row. */
typedef struct ArrayRoom {
    Buf array, scratch;
    ElementVec elements;
} ArrayRoom;

void array_room_fini(ArrayRoom *room);
DEFINE_AUTO_VALUE(ArrayRoom, array_room_fini)

/* For `Error *name(CALL, size_t row, ArrayRoom *room, R *out)`. */
#define ARRAY_READER(name, R) STATEFUL(name, ArrayRoom, array_room_fini, R)

/* For `Error *name(CALL, size_t row, ArrayRoom *room)`, which puts elements into `room->array`. */
#define ARRAY_WRITER(name)                                                                         \
    static Error *name##_kernel(const Call *call) {                                                \
        AUTO(array_room_fini) ArrayRoom room = {0};                                                \
        RESULT(Str);                                                                               \
        EACH_ROW(call, (room.array.length = 0, name(call, row, &room))                             \
                           ?: (array_put_end(&room.array),                                         \
                               call_copy(call, buf_str(&room.array), &results[row])));             \
        return NULL;                                                                               \
    }

static inline Error *give_null(const Call *call, size_t row) {
    column_set(call->result, row, NULL);
    return NULL;
}

/* Sorts the elements of an argument into `room->elements`; those of a constant only once. */
void sort_argument(const Call *call, size_t argument, size_t row, ArrayRoom *room);

/* The cast of one array type to another, by the cast of their elements. */
Kernel array_cast_kernel;
