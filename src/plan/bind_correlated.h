/* Binding the subqueries that read columns of the query around them. */
#pragma once

#include "plan/binding.h"
#include "plan/subquery.h"

/* Binds a query that stands in `clause`. It is correlated if it then has parameters. */
Status bind_inner_query(const Clause *clause, const AstRelation *ast, Subquery **subquery,
                        Plan *out);
/* These give the expression that stands for the subquery. */
Status correlate_scalar(const Clause *clause, Subquery *subquery, Expr *output, Expr **out);
Status correlate_exists(const Clause *clause, Subquery *subquery, Expr **out);
Status correlate_in(const Clause *clause, Subquery *subquery, Exprs values, Exprs outputs,
                    Expr **out);

Status fail_too_many_rows(Error *err);
