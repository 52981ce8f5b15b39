/* How the higher-order functions are computed. */
#pragma once

#include "expr/lambda.h"

/* A Function's variant. */
typedef enum HigherOrder {
    HIGHER_TRANSFORM,
    HIGHER_TRANSFORM_KEYS,
    HIGHER_FILTER,
    HIGHER_EXISTS,
    HIGHER_FORALL,
    HIGHER_REDUCE,
    HIGHER_ZIP,
    HIGHER_SORT,
} HigherOrder;

/* higher_order_each.c: one run of the lambda over all the elements or entries of a batch. */
Status transform_elements(Call *call, Vector **out);
Status filter_elements(Call *call, Vector **out);
Status zip_arrays(Call *call, Vector **out);
Status zip_maps(Call *call, Vector **out);

/* The elements of the selected rows of the first argument, one row's after another's. */
typedef struct Elements {
    Vector *result;     /* whose entries point at these, and which has no children yet */
    uint32_t *owners;   /* the row of each */
    uint32_t *picks[2]; /* where each is among the children of the first two arguments */
    uint32_t count;
} Elements;
/* With `sides` 2, the shorter list of a row is filled up with ROW_NONE. */
Status elements_open(Call *call, size_t sides, Elements *out);
void elements_release(Elements *elements);

/* higher_order_steps.c: many runs, in each of which every row that is not done takes one step. */
Status test_elements(Call *call, Vector **out);
Status reduce_elements(Call *call, Vector **out);
Status sort_elements(Call *call, Vector **out);
