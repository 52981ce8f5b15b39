/* Aggregate functions from the inside. Every group has a state of fixed size, which starts as
 * zeros; values that do not fit in one are kept beside the states. */
#pragma once

#include "column/builder.h"
#include "column/key_table.h"
#include "expr/aggregate.h"
#include "expr/select.h"

/* The rows of one batch. */
typedef struct Update {
    Vector *const *arguments;
    Selection rows;
    const uint32_t *groups; /* for each selected row; NULL if all are in group 0 */
} Update;

static inline uint32_t update_group(const Update *update, uint32_t position) {
    return update->groups ? update->groups[position] : 0;
}

/* One way of accumulating, which several functions may share. */
typedef struct Method {
    size_t state_bytes;
    StatusCode (*update)(Accumulator *accumulator, const Update *update, Error *err);
    /* `other`'s group i goes to groups[i], for every group that `other` has a state for. */
    StatusCode (*merge)(Accumulator *accumulator, Accumulator *other, const uint32_t *groups,
                        Error *err);
    StatusCode (*finish)(Accumulator *accumulator, Vector **out, Error *err);
} Method;

typedef enum Measure {
    MEASURE_COUNT,
    MEASURE_COUNT_IF,
    MEASURE_SUM,
    MEASURE_AVERAGE,
    MEASURE_MIN,
    MEASURE_MAX,
    MEASURE_BIT_AND,
    MEASURE_BIT_OR,
    MEASURE_BIT_XOR,
    MEASURE_FIRST,
    MEASURE_LAST,
    MEASURE_MIN_BY,
    MEASURE_MAX_BY,
    MEASURE_VARIANCE_SAMPLE,
    MEASURE_VARIANCE_POPULATION,
    MEASURE_DEVIATION_SAMPLE,
    MEASURE_DEVIATION_POPULATION,
    MEASURE_LIST,
    MEASURE_SET,
} Measure;

struct AggregateFunction {
    const char *name;
    const char *signature; /* as a Function's */
    const char *description;
    Measure measure;
};

/* Ends with a row that has no name. */
extern const AggregateFunction AGGREGATE_FUNCTIONS[];
extern const Method COUNT_METHOD, TOTAL_METHOD, MOMENTS_METHOD, PICK_METHOD, COLLECT_METHOD;

struct Accumulator {
    Budget *budget;
    AggregateCall call;
    Measure measure;
    const Method *method;
    void *states;
    size_t state_capacity;
    uint32_t group_count;
    /* Rows in which one of the arguments from this one on is NULL are left out. */
    size_t first_required;
    RowBuffer rows, groups;
    VectorBuilder *kept[2];
    KeyTable *distinct;
};
