/* Whole adds and removes, for statements that pass them on as they are. */
#pragma once

#include "delta/actions.h"

/* `node` is the value under the action's name. A cdc action reads as an add. */
Status file_action_parse(Arena *arena, const Json *node, bool is_add, FileAction *out, Error *err);
/* A deep copy, which lives in `arena`. */
Status file_action_copy(Arena *arena, const FileAction *file, FileAction **out, Error *err);
/* A line of a commit is printed in two steps, since row ids are known only when its version is. */
Status file_action_print_start(const FileAction *file, Bytes *out, Error *err);
/* Negative numbers are left out. */
Status file_action_print_end(int64_t base_row_id, int64_t row_commit_version, Bytes *out,
                             Error *err);
/* Appends `,"deletionVector":{...}`, or nothing for NULL. */
Status file_action_print_vector(const DeletionVector *vector, Bytes *out, Error *err);
/* Appends `,"tags":{...}` and `,"clusteringProvider":"..."`, each if the file has it. */
Status file_action_print_labels(const FileAction *file, Bytes *out, Error *err);

/* Without data if the key is absent or its value is null. */
Slice text_map_find(const TextMap *map, const char *key);
