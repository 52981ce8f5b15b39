/* DELETE: an edit with one clause, which deletes. */
#include "commands/dml.h"

Status command_delete(Command *command, Error *err) {
    SCOPED(dml_release) Dml dml = {0};
    TRY(dml_begin(command, &dml, err));
    return dml_run_where(&dml, (EditClause){0}, "DELETE", "numDeletedRows", err);
}
