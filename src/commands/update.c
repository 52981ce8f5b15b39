/* UPDATE: an edit with one clause, which assigns. */
#include "commands/dml.h"

Status command_update(Command *command, Error *err) {
    SCOPED(dml_release) Dml dml = {0};
    EditClause clause = {0};
    TRY(dml_begin(command, &dml, err));
    TRY(dml_bind_rules(&dml, err));
    TRY(dml_bind_assignments(&dml, dml.scope, command->ast->assignments, &clause.values, err));
    TRY(row_rules_update(&dml.rules, clause.values, err));
    return dml_classify(dml_run_where(&dml, clause, "UPDATE", "numUpdatedRows", err), err);
}
