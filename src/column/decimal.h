/* Unscaled decimals of up to 38 digits. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

extern const Int128 DECIMAL_POWERS[39];

static inline bool decimal_fits(Int128 unscaled, int precision) {
    return unscaled < DECIMAL_POWERS[precision] && unscaled > -DECIMAL_POWERS[precision];
}

/* These round half up, and return false if the result needs more than `precision` digits. */
bool decimal_rescale(Int128 unscaled, int from_scale, int precision, int scale, Int128 *out);
/* Through the shortest text that gives the double back, as Java's BigDecimal.valueOf does. */
bool decimal_from_double(double real, int precision, int scale, Int128 *out);
/* Correctly rounded. */
double decimal_to_double(Int128 unscaled, int scale);
