/* UPDATE: an edit with one clause, which assigns. */
#include "commands/dml.h"

Status command_update(Command *command, Error *err) {
    SCOPED(dml_release) Dml dml = {0};
    EditClause clause = {0};
    TRY(dml_begin(command, &dml, err));
    TRY(dml_bind_assignments(&dml, dml.scope, command->ast->assignments, &clause.values, err));
    return dml_run_where(&dml, clause, "UPDATE", "numUpdatedRows", err);
}
