#include "compute/operators/inlet.h"

#include "compute/operators/watermarks.h"

typedef QUEUE(Output) Lane;

typedef struct Inlet {
    Operator base;
    Lane *lanes;
    size_t lane_count, next_lane;
    WatermarkMerge watermarks;
    InletTaken *taken;
    void *owner;
} Inlet;

void inlet_connect(Operator *op, size_t lane_count, InletTaken *taken, void *owner) {
    Inlet *inlet = (Inlet *)op;
    inlet->lanes = NEW_ARRAY(Lane, lane_count);
    inlet->lane_count = lane_count;
    inlet->taken = taken;
    inlet->owner = owner;
    watermark_merge_init(&inlet->watermarks, lane_count);
}

void inlet_push(Operator *op, size_t lane, Output item) {
    vec_push(&((Inlet *)op)->lanes[lane], item);
    op->may_have_output = true;
}

static bool starts_with(const Lane *lane, OutputKind kind) {
    return queue_length(lane) && queue_first(lane).kind == kind;
}

/* Takes items off a lane until one can be given out. */
static bool take_from_lane(Inlet *inlet, size_t index, Output *out) {
    Lane *lane = &inlet->lanes[index];
    while (starts_with(lane, OUTPUT_WATERMARK)) {
        *out = queue_pop(lane);
        if (watermark_merge(&inlet->watermarks, index, &out->mark)) return true;
    }
    if (!starts_with(lane, OUTPUT_CHUNK)) return false;
    *out = queue_pop(lane);
    inlet->taken(inlet->owner, index);
    return true;
}

static Error *inlet_next_output(Operator *op, Output *out) {
    Inlet *inlet = (Inlet *)op;
    size_t at_barrier = 0, at_end = 0;
    for (size_t tried = 0; tried < inlet->lane_count; tried++) {
        size_t index = inlet->next_lane;
        inlet->next_lane = index + 1 < inlet->lane_count ? index + 1 : 0;
        if (take_from_lane(inlet, index, out)) return NULL;
        const Lane *lane = &inlet->lanes[index];
        at_barrier +=
            starts_with(lane, OUTPUT_BARRIER) && queue_first(lane).mark.value == op->flow->epoch;
        at_end += starts_with(lane, OUTPUT_END);
    }
    *out = (Output){.kind = at_end == inlet->lane_count ? OUTPUT_END : OUTPUT_DRAINED};
    if (at_barrier < inlet->lane_count) return NULL;
    for (size_t i = 0; i < inlet->lane_count; i++) *out = queue_pop(&inlet->lanes[i]);
    return NULL;
}

static void inlet_close(Operator *op) {
    Inlet *inlet = (Inlet *)op;
    for (size_t i = 0; i < inlet->lane_count; i++) {
        Lane *lane = &inlet->lanes[i];
        for (size_t at = lane->head; at < lane->count; at++)
            if (lane->items[at].chunk) chunk_unref(lane->items[at].chunk);
        vec_fini(lane);
    }
    mem_free(inlet->lanes);
    watermark_merge_fini(&inlet->watermarks);
}

const OperatorKind inlet_operator = {
    .name = "Inlet",
    .size = sizeof(Inlet),
    .relays_barriers = true,
    .next_output = inlet_next_output,
    .close = inlet_close,
};
