/* The trial at hand: runs it in the folder `work`, and judges what it leaves. */
#pragma once

#include "calls.h"
#include "statements.h"

bool trials_start(void);
bool trials_stop(void);

/* Leaves the state before the statement in `work`, and in the model of the disk. */
void trial_begin(const Trial *trial, bool is_remote);
/* With the fault that `faults` describes. Tells whether that struck. */
bool trial_run_failing(CallKind kind, size_t threads);
/* Looks at what a power loss would leave before one change to the disk in `stride`, and at the end.
 */
void trial_run_losing_power(long stride);
