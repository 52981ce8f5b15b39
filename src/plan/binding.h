/* What the parts of the binder share. */
#pragma once

#include "expr/make.h"
#include "plan/node.h"
#include "plan/scope.h"

/* A WITH query. Those of one clause form an array, and each may read those before it. */
typedef struct Definition {
    const AstRelation *ast;
    const NameIndex *names; /* of its clause */
    size_t position;
    struct Definition *outer; /* the last of the clause around its own */
    Plan plan;
    bool taken;          /* `plan` is in a tree, so the next reader binds one of its own */
    SharedQuery *shared; /* if it is bound and run only once */
} Definition;

/* The views being expanded, the innermost first. */
typedef struct ViewFrame {
    const View *view;
    Names *used_views; /* set for a view that is being made, and so sees all the others */
    const struct ViewFrame *outer;
} ViewFrame;

typedef struct Clause Clause;

/* A call of window() or session_window(), and the column that holds its value. */
typedef struct TimeWindow {
    Expr *call, *column;
} TimeWindow;

typedef struct Binder {
    Statement *statement;
    Arena *arena;
    const ExprContext *expressions;
    Error *err;
    Definition *definitions;
    const ViewFrame *views;      /* inside the innermost frame */
    const DataFrame *frame;      /* the one whose query is being bound, or NULL */
    DataFrame *making;           /* the same, if it is new */
    const AstRelation *relation; /* the innermost */
    const Clause *outer;         /* the one that holds the subquery being bound */
    size_t depth;
    size_t relation_count;
    size_t outer_reads;      /* how often a subquery has read a column from around it */
    size_t volatile_count;   /* of what it has met that is not deterministic */
    LIST(PlanNode *) tables; /* the Delta tables that it has read */
    LIST(TimeWindow) time_windows;
} Binder;

typedef struct Grouping Grouping;

/* The window functions of one clause, and the WINDOW clause that they may name. */
typedef struct Windows {
    LIST(PlanNode *) nodes;
    AstWindows named;
} Windows;

typedef struct SelectItem {
    const char *name;
    ColumnId id;
    Expr *expr;
    const PlanColumn *source; /* if it is a column with no alias */
    const char *metadata;     /* that its alias gives it */
    SourcePosition position;
    size_t level; /* one more than that of any item whose alias it reads */
    bool has_aggregate, has_window;
    bool is_generated;
    bool name_repeats;
} SelectItem;

typedef struct SelectList {
    LIST(SelectItem) items;
    NameIndex aliases;
} SelectList;

/* What the alias of a select item means to a clause. */
typedef enum AliasUse {
    ALIAS_LATERAL, /* in a later item: the item's column */
    ALIAS_KEY,     /* in GROUP BY: the item's expression */
    ALIAS_INLINE,  /* in a generator: the item's expression */
    ALIAS_FIRST,   /* in HAVING: the item's column, rather than an input column that is no key */
} AliasUse;

/* Where an expression stands, and so what it may name and hold. */
struct Clause {
    Binder *binder;
    const Scope *scope;
    bool sees_below;         /* whether Scope.below is searched too */
    const Plan *sides;       /* in ON: the join's two */
    Grouping *grouping;      /* takes the aggregates */
    Windows *windows;        /* takes the window functions */
    ErrorClass no_aggregate; /* the error for one when `grouping` is NULL */
    ErrorClass not_boolean;  /* the error for a condition of another type */
    const SelectList *select;
    AliasUse alias_use;
    SelectItem *item;      /* the one being bound, which learns what it holds */
    const char *enclosing; /* the aggregate that this is inside */
    bool in_window;
    Expr *aggregate_filter; /* PIVOT's, for every aggregate */
    /* Of the AND, OR and NOT around this: whether they form a condition, and an odd number of NOTs.
     */
    bool in_condition, negated;
    bool refuses_subqueries;          /* in a trial binding, which must run nothing */
    const struct LambdaScope *lambda; /* the innermost one around this */
    const Clause *outer;
    struct Subquery *subquery; /* in an outer clause: the one in it that is being bound */
};

static inline Clause clause_of(Binder *binder, const Scope *scope) {
    return (Clause){.binder = binder,
                    .scope = scope,
                    .no_aggregate = ERR_INVALID_WHERE_CONDITION,
                    .not_boolean = ERR_DATATYPE_MISMATCH__FILTER_NOT_BOOLEAN,
                    .outer = binder->outer};
}

/* ---- binder.c ---- */

/* Counts a level of recursion, which the caller gives back with `binder->depth--`. */
Status binder_descend(Binder *binder);
Status check_column_limit(Binder *binder, PlanColumns columns);
/* Sets the plan's columns and their scope. */
Status plan_set_columns(Binder *binder, Plan *plan, PlanColumns columns);
/* Makes `*expr` print as `name`. */
Status expr_rename(Binder *binder, const char *name, Expr **expr);
/* The same, as `function(arguments)`. */
Status expr_name_as_call(Binder *binder, const char *function, Exprs arguments, Expr **expr);
/* A new column that will hold a value of `type`, and prints as `name`. */
Status new_column(Binder *binder, Slice name, const Type *type, bool nullable, Expr **out);

/* ---- Expressions: bind_expr.c, bind_call.c, bind_literal.c, bind_subquery.c ---- */

Status bind_expr(const Clause *clause, const AstExpr *ast, Expr **out);
/* Stars among them are expanded. */
Status bind_exprs(const Clause *clause, AstExprs asts, Exprs *out);
Status bind_predicate(const Clause *clause, const AstExpr *ast, Expr **out);
/* Reads no column, and is evaluated to a literal. */
Status bind_constant(Binder *binder, const AstExpr *ast, Expr **out);
Status bind_call(const Clause *clause, const AstExpr *ast, Expr **out);
/* Only binds it: no grouping gets the call. */
Status bind_aggregate_call(const Clause *inner, const AstExpr *ast, AggregateCall *out);
Status bind_literal_value(Binder *binder, const AstExpr *ast, Expr **out);
Status bind_subquery(const Clause *clause, const AstExpr *ast, Expr **out);
/* Leaves `*out` NULL unless the name is of this clause. */
Status read_name(const Clause *clause, const AstExpr *name, Expr **out);
/* The same for the clauses around a subquery, and for an aggregate of their columns alone. */
Status read_outer_name(const Clause *outer, const AstExpr *name, Expr **out);
Status bind_outer_aggregate(const Clause *clause, const AstExpr *ast, Expr **out);
/* Binds the right side of `join`, which may read the columns of `left`. */
Status bind_lateral(Binder *binder, const AstRelation *ast, const Scope *left, PlanNode *join,
                    Plan *out);
Status bind_sort_key(const Clause *clause, const AstSortKey *ast, Expr *expr, SortKeys *out);

typedef struct NamedExpr {
    const char *name;
    Expr *expr;
    const PlanColumn *column; /* unless it is a struct's field */
} NamedExpr;
typedef LIST(NamedExpr) NamedExprs;
Status expand_star(const Clause *clause, const AstExpr *star, NamedExprs *out);
/* Applies EXCEPT to those from `first` on. */
Status leave_out_columns(Binder *binder, AstExprs names, size_t first, NamedExprs *all);
/* Puts a projection over `*root`, and appends its columns. */
Status project_named(Binder *binder, NamedExprs named, PlanNode **root, PlanColumns *columns);
/* The name that an expression brings with it: an alias, a column's or a field's. Else NULL. */
const char *own_name(const AstExpr *ast);

/* ---- bind_calendar.c ---- */

bool uses_calendar_interval(const AstExpr *call);
Status bind_calendar_move(const Clause *clause, const AstExpr *call, Expr **out);

/* ---- bind_lambda.c ---- */

/* Binds a call's arguments, of which the last may be lambdas. */
Status bind_arguments(const Clause *clause, const AstExpr *call, Exprs *out);
/* NULL unless a lambda around the clause has a parameter of that name. */
Expr *lambda_find_variable(const Clause *clause, const char *name);

/* ---- bind_window.c ---- */

bool is_window_call(const AstExpr *ast);
Status bind_window(const Clause *clause, const AstExpr *ast, Expr **out);
/* distributed_sequence_id(), with which pandas on Spark numbers rows from 0. */
Status bind_row_sequence(const Clause *clause, Expr **out);
/* Puts the nodes over `*root`. `grouping` may be NULL. */
Status apply_windows(Binder *binder, const Windows *windows, Grouping *grouping, PlanNode **root);

/* ---- bind_time_window.c ---- */

bool is_time_window_call(const AstExpr *ast);
/* If the items or keys of a select hold such a call, computes it over `plan`, their input. */
Status bind_time_window(Binder *binder, const AstRelation *ast, Plan *plan);
Status read_time_window(const Clause *clause, const AstExpr *ast, Expr **out);

/* ---- grouping.c ---- */

/* Columns made from here on are not the input's. */
Status grouping_create(Binder *binder, Grouping **out);
bool grouping_has_calls(const Grouping *grouping);
/* Before anything is bound, if GROUP BY has ROLLUP, CUBE or GROUPING SETS. */
void grouping_expect_sets(Grouping *grouping);
Status grouping_add_key(Grouping *grouping, Expr *key);
/* Gives the column of the call's result. Like calls share one. */
Status grouping_add_call(Grouping *grouping, const AggregateCall *call, Expr **out);
/* The column of the key that `expr` is, or NULL. */
Expr *grouping_find_key(const Grouping *grouping, const Expr *expr);
/* Puts the aggregate over `*node`, once the keys are all there. It still takes calls. */
Status grouping_apply(Grouping *grouping, PlanNode **node);
/* Restates an expression in the keys, and fails if it reads any other column of the input. */
Status grouping_restate(Grouping *grouping, Expr **expr);

/* ---- grouping_sets.c ---- */

/* Each has a bit for each key that it holds. */
typedef LIST(uint64_t) KeySets;
typedef struct KeyBinder {
    StatusCode (*bind)(void *state, const AstExpr *ast, Expr **out);
    void *state;
} KeyBinder;

/* Adds the keys too. */
Status grouping_bind_sets(Grouping *grouping, const KeyBinder *keys, AstExprs asts);
/* grouping() or grouping_id(). */
Status bind_grouping_test(const Clause *clause, const AstExpr *ast, Expr **out);

/* ---- bind_generator.c ---- */

typedef struct Generated {
    PlanNode *node; /* without its input */
    NamedExprs outputs;
} Generated;

bool generator_exists(const char *name);
Status bind_generator(const Clause *clause, const char *name, AstExprs asts, bool outer,
                      Generated *out);
/* Gives the position, and then the element, or the key and the value. */
Status generate_elements(Binder *binder, Expr *collection, bool outer, Generated *out);
/* A row for each row of `cells`, which are cast to the fields' types. */
Status generate_rows(Binder *binder, Fields fields, Exprs cells, Generated *out);
/* No `names` leave it as it is. */
Status rename_generated(Binder *binder, Names names, ErrorClass mismatch, Generated *generated);
/* Appends a column for each output. */
Status apply_generated(Binder *binder, const Generated *generated, PlanNode **root,
                       PlanColumns *columns);
Status bind_generator_function(Binder *binder, const AstRelation *ast, Plan *out);
/* Whether a lateral join only generates rows from its left side. */
bool joins_generator(const AstRelation *join);
Status bind_generator_join(Binder *binder, const AstRelation *ast, Plan *out);

/* ---- Relations: bind_relation.c, bind_select.c, bind_join.c, bind_table.c, bind_source.c ---- */

Status bind_relation(Binder *binder, const AstRelation *ast, Plan *out);
Status bind_definitions(Binder *binder, AstRelations definitions);
/* Makes all its readers get one run of its plan. */
Status share_definition(Binder *binder, Definition *definition);
/* Leaves `definition->shared` NULL if the query does not read itself. */
Status bind_recursive(Binder *binder, Definition *definition);
/* Leaves `out->root` NULL if no WITH query has that name. */
Status bind_defined(Binder *binder, const char *name, Plan *out);
/* Gives the columns a qualifier, which may be NULL, and new names if there are any. */
Status apply_alias(Binder *binder, const char *alias, Names names, Plan *plan);
Status apply_qualifier(Binder *binder, Names qualifier, Names names, Plan *plan);
Status apply_limit(Binder *binder, uint64_t count, PlanNode **node);
Status apply_distinct(Binder *binder, Plan *plan);
Status bind_set_operation(Binder *binder, const AstRelation *ast, Plan *out);
Status apply_filter(Binder *binder, Expr *condition, PlanNode **node);

/* `having` may be NULL. */
Status bind_select(Binder *binder, const AstRelation *ast, const AstExpr *having, Plan *out);
/* The same over an input that is bound already. */
Status apply_select(Binder *binder, const AstRelation *ast, const AstExpr *having, Plan *plan);
/* grouping_restate for HAVING and ORDER BY, which to Spark do not see an ungrouped column at all.
 * `grouping` may be NULL. */
Status restate_later(Grouping *grouping, SourcePosition position, Expr **expr, Error *err);
Status bind_sort(Binder *binder, const AstRelation *ast, Plan *plan);
Status bind_pivot(Binder *binder, const AstRelation *ast, Plan *plan);
Status bind_unpivot(Binder *binder, const AstRelation *ast, Plan *plan);
Status bind_join(Binder *binder, const AstRelation *ast, Plan *out);
Status bind_table(Binder *binder, const AstRelation *ast, Plan *out);
Status bind_table_function(Binder *binder, const AstRelation *ast, Plan *out);
/* `targets` are INSERT's, or none. */
Status bind_values(Binder *binder, const AstRelation *ast, Fields targets, Plan *out);
Status plan_files(Binder *binder, const FileSourceRequest *request, Plan *out);
Status bind_read_files(Binder *binder, AstExprs arguments, Plan *out);
Status read_file_table(Binder *binder, const FileTable *files, const char *location,
                       const Type *schema, Names qualifier, Plan *out);
Status read_stored_files(Binder *binder, const Table *table, Plan *out);
/* Starts a plan with a node that has a new column for each field. */
Status plan_start(Binder *binder, NodeKind kind, const Field *fields, size_t count, Names qualifier,
                  Plan *out);

/* ---- bind_view.c ---- */

/* Binds a view's or a frame's query, which sees nothing of the query around it. */
Status bind_in_context(Binder *binder, const ViewQuery *context, const ViewFrame *views,
                       const AstRelation *ast, Plan *out);
Status define_view(Binder *binder, View *view, AstFields columns);
/* In a view, a name that meant a table when the view was made still does. */
View *find_temporary_view(const Binder *binder, const AstName *name);
Status read_temporary_view(Binder *binder, View *view, Plan *out);
Status read_stored_view(Binder *binder, const Table *table, Plan *out);

Status bind_table_changes(Binder *binder, AstExprs arguments, bool by_path, Plan *out);
/* `last` may be NULL. */
Status bind_changes_between(Binder *binder, const AstName *name, const AstExpr *first,
                            const AstExpr *last, Plan *out);
Status bind_read(Binder *binder, const AstRelation *ast, Plan *out);

/* Lets the query name `_metadata` of a table's node, whose columns are the newest. */
Status offer_file_metadata(Binder *binder, PlanNode *table);
Status bind_input_file_name(const Clause *clause, Expr **out);
/* If `parts`, up to and with `*part`, name that of a table in the scope; else `*out` stays. */
Status bind_file_metadata(Binder *binder, const Scope *scope, Names parts, size_t *part,
                          Expr **out);

/* One that starts outside any query. */
Binder binder_of(Statement *statement, Error *err);
