/* Turning row tracking on for a table that has rows. */
#pragma once

#include "commands/target.h"

/* Commits what must come before the target's own commit, if its new metadata turns row tracking on:
 * the table feature, and then row ids for the files that lack them. If there was any, the target is
 * out of date, and `*latest` is set. */
Status backfill_row_ids(const Target *target, Snapshot **latest, Error *err);
