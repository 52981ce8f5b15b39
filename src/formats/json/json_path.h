/* The paths of Spark's get_json_object: $ and then .name, ['name'], [index] or [*]. */
#pragma once

#include "base/buffer.h"
#include "formats/json/json_parse.h"

/* Starts as `{.budget = budget}`, and keeps the last path compiled. */
typedef struct JsonQuery {
    Budget *budget;
    char *path;
    struct JsonStep *steps;
    size_t path_size, step_count;
    bool is_valid;
} JsonQuery;

void json_query_release(JsonQuery *query);

/* Appends what the path leads to: one string as it is, and anything else as JSON. A bad path, like
 * a NULL root, finds nothing. */
Status json_query_run(JsonQuery *query, Slice path, const Json *root, Bytes *out, bool *found,
                      Error *err);
