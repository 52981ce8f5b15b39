/* The type that Spark infers for JSON values. */
#pragma once

#include "formats/json/json_options.h"
#include "formats/json/json_parse.h"

/* One that fits all the nodes. Fields are sorted by name, and where kinds clash it is STRING. */
Status json_infer_type(Arena *arena, const Json *const *nodes, size_t count,
                       const JsonOptions *options, const Type **out, Error *err);
