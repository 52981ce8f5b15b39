/* Correlated subqueries. Inside one, each value of the query around it is a parameter: a column
 * that no node defines. Outside, it is a call with those values as arguments, so it may stand in
 * any expression. The optimiser turns such calls into joins. Where no plan evaluates the
 * expression, the subquery is run once for all its arguments, and the call looks its result up. */
#pragma once

#include "exec/projection.h"
#include "expr/function.h"
#include "plan/node.h"

typedef struct Parameter {
    ColumnId id;
    size_t argument;
} Parameter;

typedef struct Subquery {
    /* Of EXISTS and LATERAL, any plan. Otherwise an aggregate without keys, with a call for each of
     * its results, which is NULL where the aggregate has no input. */
    PlanNode *root;
    bool tests_existence;
    Exprs arguments; /* as they were bound; the calls have them as they now are */
    LIST(Parameter) parameters;
    Exprs calls;

    const PlanNode *holder; /* the node below which it has been joined */
    Exprs results;          /* what then stands for each call */

    KeyTable *answered; /* once it has been run: the arguments for which it gives something */
    Batch answers;      /* for each of those, the arguments and then the calls' results */
} Subquery;

/* A new parameter for `argument`. */
Status subquery_add_parameter(Statement *statement, Subquery *subquery, Expr *argument, Expr **out,
                              Error *err);
Status subquery_add_call(Statement *statement, Subquery *subquery, const Type *type, Expr **out,
                         Error *err);
/* The subquery that `expr` is a call of, if it is yet to be joined or run, and else NULL. */
Subquery *subquery_of(const Expr *expr);
size_t subquery_call_position(const Expr *call);
bool expr_has_subquery(const Expr *expr);

bool subquery_is_read_by(const Subquery *subquery, const Expr *expr);
bool subquery_is_read_at(const Subquery *subquery, PlanNode *node);
/* Replaces the parameters, given what stands for each argument. */
Status subquery_substitute(Arena *arena, const Subquery *subquery, Exprs arguments, Expr **expr,
                           Error *err);
Status subquery_substitute_at(Arena *arena, const Subquery *subquery, Exprs arguments,
                              PlanNode *node, Error *err);

Status value_as_expr(const ExprContext *context, const Vector *vector, uint32_t row, Expr **out,
                     Error *err);
/* Makes `*result`, which is NULL where `call` had no rows, give what the call gives for none. */
Status default_to_empty_group(const ExprContext *context, const AggregateCall *call, Expr **result,
                              Error *err);

/* Runs the subqueries in `expr` for what it may meet among `rows`: of a condition, only the rows
 * that pass its other terms. */
Status subquery_answer(Statement *statement, PlanNode *rows, Expr *expr, bool is_condition,
                       Error *err);

/* decorrelate.c: replaces, in place, the calls in a plan with joins. */
Status decorrelate(Statement *statement, PlanNode *node, Error *err);
/* unnest.c: makes `*node`, a part of the subquery, give its rows for each distinct value of the
 * `arguments` among the rows of `outer`. Appends to `terms` what pairs them with those rows. With
 * `aggregate`, whose input `*node` is, the rows are grouped by that value. */
Status unnest(Statement *statement, const Subquery *subquery, PlanNode *outer, Exprs arguments,
              PlanNode **node, PlanNode *aggregate, Exprs *terms, Error *err);
