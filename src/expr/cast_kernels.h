/* Casts over whole arrays. */
#pragma once

#include "expr/function.h"

/* NULL if this cast goes row by row. */
DenseKernel cast_kernel(const Expr *cast);
