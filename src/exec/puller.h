/* For readers that know better how far a puller should work ahead. */
#pragma once

#include "exec/operator.h"

/* Lets the budget's use rise this much further while the puller works ahead, up to half of the
 * limit. Each call replaces the last. */
void puller_allow(Puller *puller, size_t extra_bytes);
/* Has each call read about this many batches at most, for a reader that runs beside other work. */
void puller_pace(Puller *puller, size_t batch_count);
