/* Whole adds and removes, for statements that pass them on as they are. */
#pragma once

#include "delta/actions.h"

/* A deep copy, which lives in `arena`. */
Status file_action_copy(Arena *arena, const FileAction *file, FileAction **out, Error *err);
/* Appends the action as a line of a commit. */
Status file_action_print(const FileAction *file, Bytes *out, Error *err);
/* Appends `,"tags":{...}` and `,"clusteringProvider":"..."`, each if the file has it. */
Status file_action_print_labels(const FileAction *file, Bytes *out, Error *err);

/* Without data if the key is absent or its value is null. */
Slice text_map_find(const TextMap *map, const char *key);
