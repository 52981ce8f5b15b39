/* Exact arithmetic on unscaled decimals. Each rounds half up to the scale of `type`, and is false
 * if the result does not fit its precision. No divisor is zero. */
#pragma once

#include "column/type.h"

typedef struct Decimal {
    Int128 unscaled;
    int scale;
} Decimal;

bool decimal_add(Decimal a, Decimal b, const Type *type, Int128 *out);
bool decimal_multiply(Decimal a, Decimal b, const Type *type, Int128 *out);
bool decimal_divide(Decimal a, Decimal b, const Type *type, Int128 *out);
/* With the sign of `a`. */
bool decimal_remainder(Decimal a, Decimal b, const Type *type, Int128 *out);
/* The quotient cut toward zero; false if it needs more than 38 digits. */
bool decimal_divide_whole(Decimal a, Decimal b, Int128 *out);
