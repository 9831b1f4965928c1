#include "compute/operators/watermarks.h"

static Watermark *find(const WatermarkSet *set, uint32_t column) {
    VEC_EACH (mark, set)
        if (mark->column == column) return mark;
    return NULL;
}

bool watermarks_raise(WatermarkSet *set, Watermark mark) {
    Watermark *known = find(set, mark.column);
    if (known && known->value >= mark.value) return false;
    if (known) {
        *known = mark;
    } else {
        vec_push(set, mark);
    }
    return true;
}

void watermark_merge_init(WatermarkMerge *merge, size_t input_count) {
    *merge = (WatermarkMerge){NEW_ARRAY(WatermarkSet, input_count), .input_count = input_count};
}

void watermark_merge_fini(WatermarkMerge *merge) {
    for (size_t i = 0; i < merge->input_count; i++) vec_fini(&merge->inputs[i]);
    mem_free(merge->inputs);
    vec_fini(&merge->merged);
}

bool watermark_merge(WatermarkMerge *merge, size_t input, Watermark *mark) {
    if (!watermarks_raise(&merge->inputs[input], *mark)) return false;
    for (size_t i = 0; i < merge->input_count; i++) {
        const Watermark *other = find(&merge->inputs[i], mark->column);
        if (!other) return false;
        mark->value = MIN(mark->value, other->value);
    }
    return watermarks_raise(&merge->merged, *mark);
}
