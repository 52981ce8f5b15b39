/* The driver that runs any function over vectors. */
#pragma once

#include "expr/function.h"
#include "expr/select.h"

/* An argument spread out for a dense kernel. */
typedef struct Operand {
    Bytes values;
    Vector *constant; /* which `values` repeats, if it is set */
} Operand;

typedef struct Driver {
    Call call;
    DenseKernel kernel;
    RowBuffer present;
    Operand operands[2];
    Bytes results;
} Driver;

/* What the driver needs of the arena lives as long as it does. */
Status driver_init(Arena *arena, const Expr *expr, Driver *out, Error *err);
void driver_release(Driver *driver);
/* The caller has put the arguments in `call.arguments`, and releases them. `rows` is not empty. */
Status driver_run(Driver *driver, uint32_t row_count, Selection rows, Vector **out, Error *err);

/* Runs the row function for each of the call's rows, into a zeroed `result`. */
Status call_run_rows(Call *call, Vector *result);
