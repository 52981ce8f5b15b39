/* Filling and emptying a target: what INSERT, CREATE TABLE and TRUNCATE share. */
#pragma once

#include "commands/target.h"
#include "table/edit.h"

/* What must be TRUE of every row. */
typedef struct RowCheck {
    Expr *condition;
    Layout layout;        /* the table's columns, as the condition knows them */
    Slice text;           /* for the message */
    const Edit *deletion; /* of the rows that these replace */
} RowCheck;

/* Writes rows that have the table's columns and types as new files. `check` may be NULL. */
Status load_rows(Target *target, Operator *rows, const RowCheck *check, int64_t *row_count,
                 Error *err);
/* Removes every file, and conflicts with whoever adds one meanwhile. */
Status load_remove_all(Target *target, Error *err);
/* Removes the old files of the partitions that have been written to. */
Status load_remove_partitions(Target *target, Error *err);
/* Writes every row anew under the transaction's metadata, which has the same columns. Row ids stay.
 */
Status load_rewrite(Target *target, Error *err);
/* The metrics of a WRITE, and with `overwrites` those of the removed files. */
Status load_metrics(Target *target, bool overwrites, Error *err);
/* Appends "ACTION table", and below it the plan that gives the rows, if any. */
Status load_explain(Command *command, const char *action, Plan *plan, Exprs outputs, Error *err);
