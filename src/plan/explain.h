/* Parts of a plan as text, which EXPLAIN and default column names share. */
#pragma once

#include "plan/node.h"

extern const char *const RANKING_NAMES[RANKING_DENSE_RANK + 1];

Status explain_expressions(Exprs expressions, const char *separator, Bytes *out, Error *err);
/* sum(DISTINCT a) FILTER (WHERE b) */
Status explain_call(const AggregateCall *call, Bytes *out, Error *err);
/* PARTITION BY a ORDER BY b DESC NULLS LAST */
Status explain_window(const PlanNode *ranking, Bytes *out, Error *err);
