/* Gathers the tables of functions into one list. */
#include "plan/function_list.h"

#include <stdlib.h>

#include "expr/accumulator.h"
#include "expr/function.h"
#include "plan/query_functions.h"

/* Appends the rows of a table that ends with one that has no name. */
#define ADD_TABLE(table, kind)                                                                     \
    for (__typeof__(&*(table)) row = (table); row->name; row++)                                    \
    TRY(LIST_PUSH(arena, *out,                                                                     \
                  ((FunctionInfo){row->name, kind, row->signature, row->description}), err))

static int compare_names(const void *a, const void *b) {
    return strcmp(((const FunctionInfo *)a)->name, ((const FunctionInfo *)b)->name);
}

Status function_list(Arena *arena, FunctionInfos *out, Error *err) {
    ADD_TABLE(AGGREGATE_FUNCTIONS, "aggregate");
    ADD_TABLE(GENERATORS, "generator");
    ADD_TABLE(WINDOW_FUNCTIONS, "window");
    for (const Function *const *family = FUNCTION_FAMILIES; *family; family++)
        ADD_TABLE(*family, "scalar");
    if (out->count)
        qsort(out->items, out->count, sizeof *out->items, compare_names);
    return STATUS_OK;
}
