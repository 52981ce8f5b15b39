/* Lambdas: making them, and running them for a higher-order function.
 *
 * Variables are numbered from FIRST_VARIABLE, the outermost lambda's first, so that lambdas which
 * differ only in their names are equal. */
#pragma once

#include "expr/function.h"

enum { FIRST_VARIABLE = 1, MOST_PARAMETERS = 3 };
/* How Spark prints any variable. */
#define VARIABLE_NAME "namedlambdavariable()"

/* Whether the function takes a lambda as that argument. */
bool function_takes_lambda(const char *name, size_t position);

typedef struct Parameters {
    Field fields[MOST_PARAMETERS];
    size_t least, most;
} Parameters;
/* What the lambda that follows `earlier` is given. */
Status lambda_parameters(const ExprContext *context, const char *name, Exprs earlier,
                         Parameters *out, Error *err);

Status expr_variable(const ExprContext *context, uint32_t number, const Field *field, Expr **out,
                     Error *err);
Status expr_lambda(const ExprContext *context, uint32_t first_variable, size_t parameter_count,
                   Expr *body, Expr **out, Error *err);

/* Runs the call's lambda number `index` once for each of `owners`: the rows of the call, in any
 * order and perhaps repeated, whose columns it sees. Parameters and result have a row for each. */
Status lambda_run(Call *call, size_t index, Vector *const *parameters, Selection owners,
                  Vector **out);
