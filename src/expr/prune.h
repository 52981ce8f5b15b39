/* The one pruner: which files, row groups or pages may hold a row that satisfies a predicate. */
#pragma once

#include "column/bounds.h"
#include "expr/expr.h"

/* Fills `*out`, which comes zeroed, for one field; leaving it so means that nothing is known.
 * The path starts at a position in the layout. It is asked at most once for each field. */
typedef StatusCode (*BoundsSource)(void *state, FieldPath path, Bounds *out, Error *err);

/* Clears keep[i] (0 or 1) for each of `count` containers in which no row can make `predicate` TRUE.
 * Terms over exact bounds alone are evaluated, whatever they call; one that raises, is not
 * deterministic or reads a column outside `layout` prunes nothing. */
Status prune(Budget *budget, const Expr *predicate, const Layout *layout, BoundsSource source,
             void *state, uint32_t count, uint8_t *keep, Error *err);
