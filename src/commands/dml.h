/* What MERGE, UPDATE and DELETE share between their binding and their commit. */
#pragma once

#include "commands/row_rules.h"
#include "table/edit.h"

/* It does not move once it has begun. */
typedef struct Dml {
    Command *command;
    Target target;
    const Type *schema;
    Scope *scope;      /* of the table alone */
    Scope *assignable; /* the same, with the columns that evolution has added */
    RowRules rules;    /* after dml_bind_rules */
    Edit edit;
    int64_t copied_rows;
    int64_t started_micros, scanned_micros;
} Dml;

Status dml_begin(Command *command, Dml *out, Error *err);

/* Takes up the schema that the transaction has evolved to. */
Status dml_renew(Dml *dml, Error *err);
/* For a statement that writes rows, once the schema is settled. */
Status dml_bind_rules(Dml *dml, Error *err);
/* Delta has a class of its own for an overflow in UPDATE or MERGE. Yields `status`. */
Status dml_classify(StatusCode status, Error *err);

void dml_release(Dml *dml);

/* One new value for each column, or NULL where it keeps its own. Targets are looked up in the
 * table, and values in `scope`. */
Status dml_bind_assignments(const Dml *dml, const Scope *scope, AstAssignments assignments,
                            Expr ***out, Error *err);

/* How a struct's fields find those of a column: by name, and under evolution some may be missing.
 */
FieldMatch dml_field_match(const Dml *dml);
/* Whether the value is the keyword DEFAULT, and not a column of that name. */
bool dml_is_default(const Scope *scope, const AstExpr *value);

/* Applies the edit or, under EXPLAIN, describes it in a line that starts with `title`. */
Status dml_apply(Dml *dml, const char *title, Error *err);
/* Finishes the writer, adds the "predicate" parameter and the timings, and commits. */
Status dml_commit(Dml *dml, const char *operation_name, Error *err);

/* All of an UPDATE or a DELETE, given its one clause. */
Status dml_run_where(Dml *dml, EditClause clause, const char *operation_name,
                     const char *rows_metric, Error *err);

typedef struct Metric {
    const char *name;
    int64_t value;
} Metric;
Status dml_metrics(Dml *dml, const Metric *metrics, size_t count, Error *err);
