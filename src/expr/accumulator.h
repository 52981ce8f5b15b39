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
    const uint32_t *bases;  /* only from accumulator_extend, which leaves the NULLs in */
} Update;

static inline uint32_t update_group(const Update *update, uint32_t position) {
    return update->groups ? update->groups[position] : 0;
}

/* One way of accumulating, which several functions may share. */
typedef struct Method {
    size_t state_bytes; /* 0 if it depends on the call */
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
    MEASURE_SKEWNESS,
    MEASURE_KURTOSIS,
    MEASURE_COVARIANCE_POPULATION,
    MEASURE_COVARIANCE_SAMPLE,
    MEASURE_CORRELATION,
    MEASURE_FIT,
    MEASURE_SQUARES_X,
    MEASURE_SQUARES_Y,
    MEASURE_PRODUCTS,
    MEASURE_SLOPE,
    MEASURE_INTERCEPT,
    MEASURE_DISTINCT_ESTIMATE,
    MEASURE_SUMMARY,
    MEASURE_LIST,
    MEASURE_SET,
    MEASURE_MEDIAN,
    MEASURE_PERCENTILE,
    MEASURE_APPROXIMATE_PERCENTILE,
    /* These may have WITHIN GROUP. */
    MEASURE_PERCENTILE_CONTINUOUS,
    MEASURE_PERCENTILE_DISCRETE,
    MEASURE_MODE,
    MEASURE_JOINED,
} Measure;

typedef struct Summary Summary;

struct AggregateFunction {
    const char *name;
    const char *signature; /* as a Function's */
    const char *description;
    Measure measure;
    enum {
        AGGREGATE_PLAIN,
        AGGREGATE_TRIES,    /* an overflow gives NULL */
        AGGREGATE_OF_SECOND /* it measures its second argument */
    } manner;
    const Summary *summary; /* of MEASURE_SUMMARY */
};

/* Ends with a row that has no name. */
extern const AggregateFunction AGGREGATE_FUNCTIONS[];
extern const Method COUNT_METHOD, TOTAL_METHOD, MOMENTS_METHOD, PICK_METHOD, COLLECT_METHOD,
    PAIRS_METHOD, SKETCH_METHOD, SUMMARY_METHOD, ORDERED_METHOD;

struct Accumulator {
    Budget *budget;
    AggregateCall call;
    Measure measure;
    const Method *method;
    size_t state_bytes;
    void *states;
    size_t state_capacity;
    uint32_t group_count;
    /* Rows in which one of the arguments from this one on is NULL are left out. */
    size_t first_required;
    RowBuffer rows, groups;
    VectorBuilder *kept[2];
    KeyTable *distinct;
    Arena arena; /* for what a summary's states point to */
};

/* For binding: one more argument, and the call as it is now spelled as AggregateCall.text. */
Status aggregate_add_literal(const ExprContext *context, AggregateCall *call, TypeKind kind,
                             Value value, Error *err);
Status aggregate_keep_text(const ExprContext *context, AggregateCall *call, AggregateOrder order,
                           Error *err);

/* 0 unless the deviation that the call asks for is in range. */
size_t sketch_registers(const AggregateCall *call);

typedef enum OrderFlags { ORDER_DESCENDING = 1, ORDER_NULLS_FIRST = 2 } OrderFlags;
Status aggregate_bind_ordered(const ExprContext *context, AggregateCall *call, AggregateOrder order,
                              Error *err);
/* The collected values of each group, as an array of `type`. */
Status finish_lists(Accumulator *self, const Type *type, Vector **out, Error *err);
Status finish_ordered(Accumulator *accumulator, Vector **out, Error *err);
