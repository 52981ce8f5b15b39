/* Publishing a file: after other work is durable, or as a result with no commit to follow. */
#pragma once

#include "store/store.h"

typedef struct Prerequisites {
    size_t count;
    TaskFunction task;
    void *context;
} Prerequisites;

/* store_put_if_absent, once the tasks have all succeeded. They may run in any order, and on a local
 * disk they run beside the writing of the file under its hidden name. */
Status store_put_after(const Runtime *runtime, Prerequisites prerequisites, const char *path,
                       Slice contents, bool *created, Error *err);

/* As output_finish, for a file that is itself the user's result. A failure after which it may be in
 * place is COMMIT_OUTCOME_UNKNOWN. */
Status output_publish(OutputFile *file, Error *err);
