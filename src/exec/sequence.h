/* The frame of an operator that runs others in turn, making each when the last has ended. */
#pragma once

#include "exec/operators.h"

typedef struct Sequence Sequence;
struct Sequence {
    Operator base;
    /* Sets `*next`, or leaves it NULL at the end. What it makes in `context`, whose depth is one
     * more than the sequence's own, is released when that step ends. */
    StatusCode (*advance)(Sequence *self, size_t step, const ExecContext *context, Operator **next,
                          Error *err);
    /* Called once: at the end, or with the arena. May be NULL. */
    void (*release)(Sequence *self);

    /* Private. */
    size_t step;
    Operator *current;
    bool ended;
    Arena arena;
    ExprContext expressions;
    ExecContext context;
};

/* Allocates `size` zeroed bytes that begin with a Sequence. `pointer` is the variable's address. */
Status sequence_create(const ExecContext *context, Layout layout, size_t size, void *pointer,
                       Error *err);
