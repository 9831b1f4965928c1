/* Bookkeeping for operators that merge watermarks or hold them back. */
#pragma once

#include "compute/operators/operator.h"

/* The latest watermark of each column. Zero is empty. */
typedef VEC(Watermark) WatermarkSet;

/* Returns whether the column's watermark has risen. */
bool watermarks_raise(WatermarkSet *set, Watermark mark);

/* The least of several inputs' watermarks. A column has none until each input has one. */
typedef struct WatermarkMerge {
    WatermarkSet *inputs, merged;
    size_t input_count;
} WatermarkMerge;

void watermark_merge_init(WatermarkMerge *merge, size_t input_count);
void watermark_merge_fini(WatermarkMerge *merge);
/* Takes an input's watermark. If the merged one rises, sets `*mark` to it and returns true. */
bool watermark_merge(WatermarkMerge *merge, size_t input, Watermark *mark);
