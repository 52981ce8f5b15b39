/* Making a target equal to some version of a table: what RESTORE and CLONE share. */
#pragma once

#include "commands/target.h"

/* Every file of a snapshot, with its action. */
Status replica_list_files(Statement *statement, Snapshot *snapshot, FileSelection *out, Error *err);
/* Moves the marks of identity columns past the values that the target has handed out. */
Status replica_keep_identity_marks(const Target *target, Metadata *metadata, Error *err);
/* Gives the target this metadata, and a protocol with the features of both tables. */
Status replica_define(Target *target, const Protocol *protocol, const Metadata *metadata,
                      Error *err);
/* Gives the target the domains that describe the source's rows. */
Status replica_copy_domains(Target *target, const Snapshot *source, Error *err);
/* Removes the target's files that are not among `files`, and leaves there only those that the
 * target lacks. */
Status replica_remove_others(Target *target, FileActions *files, Error *err);
/* Makes the numbers the command's result, and the commit's metrics under their own names. */
Status replica_report(Command *command, Target *target, const char *const *columns,
                      const char *const *metrics, const int64_t *numbers, size_t count, Error *err);
