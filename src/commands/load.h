/* Filling and emptying a target: what INSERT, CREATE TABLE and TRUNCATE share. */
#pragma once

#include "commands/target.h"

/* Writes rows that have the table's columns, already cast and checked, as new files. If `required`
 * is given, it must be TRUE of every row; it reads the columns of `layout`. */
Status load_rows(Target *target, Operator *rows, const Layout *layout, Expr *required,
                 int64_t *row_count, Error *err);
/* Removes every file, and conflicts with whoever adds one meanwhile. */
Status load_remove_all(Target *target, Error *err);
/* The metrics of a WRITE, and with `overwrites` those of the removed files. */
Status load_metrics(Target *target, bool overwrites, Error *err);
/* Appends "ACTION table", and below it the plan that gives the rows, if any. */
Status load_explain(Command *command, const char *action, Plan *plan, Exprs outputs, Error *err);
