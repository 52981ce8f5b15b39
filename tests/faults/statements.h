/* One statement of each kind and one use of each call, with the tables that it needs. */
#pragma once

#include "actions.h"

typedef struct Trial {
    const char *name;
    const char *setup, *statement;
    const char *observation; /* whose output tells the state; NULL for that of the table `t` */
    Action *prepare;         /* after the setup, on the statement; may be NULL */
    const char *more_setup;  /* after that; may be NULL */
    Action *action;          /* NULL for run_script */
    bool has_steps;          /* it commits several times, so a failure may leave it half done */
    bool resumes;            /* run again after any failure, it does just what was left */
    bool has_times;          /* in its output, which therefore varies */
    bool is_local;           /* it takes a path that only local files do */
    bool spills;             /* under the small memory limit that it gets */
} Trial;

extern const Trial TRIALS[];
extern const size_t TRIAL_COUNT;
