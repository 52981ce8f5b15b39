/* The frame of an operator that passes its input's phases and splits on. */
#pragma once

#include "exec/operator.h"

typedef struct Streaming {
    Operator base;
    Operator *input;
} Streaming;

Status streaming_next_phase(Operator *self, size_t *split_count, Error *err);

/* NULL unless `rows` is a projection. */
const Operator *projection_input(const Operator *rows, Exprs *expressions);

/* Everything but `open`, which the maker sets. */
static inline Streaming streaming_over(Operator *input, Layout layout) {
    return (Streaming){{input->runtime, layout, streaming_next_phase, NULL}, input};
}
