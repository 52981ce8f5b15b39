/* Reading and consuming side by side, for a sink that has much to do: while it gets one window of
 * batches, another thread reads the next. An empty batch follows each window but the last, to tell
 * a sink that holds batches that now is the time to work on them. */
#pragma once

#include "exec/operator.h"

/* Gives the sink all the rows in their order, as split 0 of worker 0, on the calling thread. */
Status relay_in_order(Operator *input, Sink sink, void *state, Error *err);
/* operator_drain, with a relay wherever a phase has fewer splits than there are threads. */
Status relay_drain(Operator *input, Sink sink, void *state, Error *err);
