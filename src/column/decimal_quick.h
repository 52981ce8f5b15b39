/* The usual cases of rounding, for loops that inline them. */
#pragma once

#include <math.h>

#include "column/decimal.h"

/* Rounds `real` * `unit`, a power of ten. False near a tie, and for a large number, where only the
 * double's shortest text decides as Java does. */
static inline bool real_round_quickly(double real, double unit, double *whole) {
    double scaled = real * unit;
    *whole = rint(scaled);
    return (fabs(scaled) < 1e12) & (fabs(scaled - *whole) < 0.499);
}
