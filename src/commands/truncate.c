/* TRUNCATE TABLE: a version with no files. */
#include "base/system.h"
#include "commands/load.h"

Status command_truncate(Command *command, Error *err) {
    int64_t start_micros = system_clock_micros();
    Target target;
    TRY(target_open(command, &target, err));
    if (target.already_applied)
        return STATUS_OK;
    TRY(transaction_check_removable(target.transaction, err));
    TRY(load_remove_all(&target, err));
    TRY(target_metric(&target, "numRemovedFiles",
                      transaction_totals(target.transaction).removed_files, err));
    TRY(target_metric(&target, "executionTimeMs", (system_clock_micros() - start_micros) / 1000,
                      err));
    return target_commit(&target, "TRUNCATE", err);
}
