/* Parts of a plan as text, which EXPLAIN and default column names share. */
#pragma once

#include "plan/node.h"

Status explain_expressions(Exprs expressions, const char *separator, Bytes *out, Error *err);
/* sum(DISTINCT a) FILTER (WHERE b) */
Status explain_call(const AggregateCall *call, Bytes *out, Error *err);
/* PARTITION BY a ORDER BY b DESC NULLS LAST */
Status explain_window(Exprs partition, SortKeys order, Bytes *out, Error *err);
