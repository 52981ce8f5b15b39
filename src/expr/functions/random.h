/* Seeds and generators that give Spark's numbers. */
#pragma once

#include "expr/functions/support.h"

/* Checks that the seed at `index`, if the call has one, is a constant. */
Status bind_seed(Binding *binding, size_t index);

/* The Mersenne Twister, which Spark shuffles with. */
typedef struct Twister Twister;

/* The call's own, started from the seed at `index` or by chance. */
Status call_twister(Call *call, size_t index, Twister **out);
uint32_t twister_below(Twister *twister, uint32_t bound);
