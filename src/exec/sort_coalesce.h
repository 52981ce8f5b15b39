/* Joins the batches of a large, narrow input into long ones before a sort stores them. Those lie in
 * the block heap, so their pages come cheaply, and serve the buckets and the result in turn. */
#pragma once

#include "exec/operators.h"

/* Gives `input` itself if its rows are wide or nested. */
Status exec_coalesce(const ExecContext *context, Operator *input, Operator **out, Error *err);
