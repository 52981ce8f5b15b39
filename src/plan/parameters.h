/* The values that a statement's parameter markers stand for. */
#pragma once

#include "plan/statement.h"

/* `name` may be NULL or empty, and is copied. `value` is a constant. */
Status parameters_add(Statement *statement, AstParameters *parameters, const char *name,
                      Expr *value, Error *err);
/* The same for the first row of a vector, which is first cast if `type`, in SQL, is not NULL. */
Status parameters_add_vector(Statement *statement, AstParameters *parameters, const char *name,
                             const Vector *value, const char *type, Error *err);
