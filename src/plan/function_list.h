/* Every function that a query can call, from the tables that calls are looked up in. */
#pragma once

#include "base/arena.h"

typedef struct FunctionInfo {
    const char *name;
    const char *kind;      /* "scalar", "aggregate", "window" or "generator" */
    const char *signature; /* as in expr/function.h */
    const char *description;
} FunctionInfo;
typedef LIST(FunctionInfo) FunctionInfos;

/* In the order of their names. */
Status function_list(Arena *arena, FunctionInfos *out, Error *err);
