/* Aggregate functions, and their running state for many groups at once. */
#pragma once

#include "expr/expr.h"

typedef struct AggregateFunction AggregateFunction;

typedef struct AggregateCall {
    const AggregateFunction *function;
    const char *name;
    Exprs arguments; /* coerced; none for count(*) */
    const Type *type;
    bool nullable;
    bool legacy;   /* made with ANSI mode off */
    bool distinct; /* this and `filter` are for the operator to apply */
    Expr *filter;
    const char *text; /* as it was written, without its filter, if `arguments` do not show that */
} AggregateCall;

/* Of WITHIN GROUP (ORDER BY ...). */
typedef struct AggregateKey {
    Expr *expr;
    bool descending, nulls_first;
} AggregateKey;
typedef LIST(AggregateKey) AggregateOrder;

bool aggregate_exists(const char *name);
/* Checks and coerces the arguments, and fills all but `distinct` and `filter`. */
Status aggregate_bind(const ExprContext *context, const char *name, Exprs arguments,
                      AggregateCall *out, Error *err);
/* The same with an order, which may be empty. `out->distinct` is already set. */
Status aggregate_bind_within(const ExprContext *context, const char *name, Exprs arguments,
                             AggregateOrder order, AggregateCall *out, Error *err);

/* Below zero for first and its like, above zero for last, and else zero. */
int aggregate_picks_end(const AggregateCall *call);

/* One thread at a time. */
typedef struct Accumulator Accumulator;

Status accumulator_create(Budget *budget, const AggregateCall *call, Accumulator **out, Error *err);
void accumulator_destroy(Accumulator **accumulator);

/* Adds the i-th selected row to group groups[i], or to group 0 if `groups` is NULL.
 * `group_count` is how many groups there now are. */
Status accumulator_update(Accumulator *accumulator, Vector *const *arguments, Selection rows,
                          const uint32_t *groups, uint32_t group_count, Error *err);
/* As accumulator_update, but each row in turn is added to what group bases[i] holds, and the result
 * replaces group groups[i]. That gives running totals. ROW_NONE adds nothing. `rows.rows` is not
 * NULL. */
bool accumulator_can_extend(const Accumulator *accumulator);
Status accumulator_extend(Accumulator *accumulator, Vector *const *arguments, Selection rows,
                          const uint32_t *groups, const uint32_t *bases, uint32_t group_count,
                          Error *err);
/* Adds `other`'s group i, for i below `other_count`, to group groups[i]. `other` is then spent. */
Status accumulator_merge(Accumulator *accumulator, Accumulator *other, const uint32_t *groups,
                         uint32_t other_count, uint32_t group_count, Error *err);
/* Which groups of an accumulator can be added to another without spending it. */
typedef enum Reuse { REUSE_NONE, REUSE_ONLY_GROUP, REUSE_ANY } Reuse;
Reuse accumulator_reuse(const Accumulator *accumulator);
Status accumulator_add_group(Accumulator *accumulator, uint32_t group, Accumulator *other,
                             uint32_t other_group, Error *err);
/* A row for each group, also for one that got no rows. The accumulator is then spent. */
Status accumulator_finish(Accumulator *accumulator, uint32_t group_count, Vector **out, Error *err);
