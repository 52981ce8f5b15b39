/* The unresolved tree: what a statement says, before any name or type is looked up. It lives in an
 * arena and points into the SQL text, which must outlive it. Relations compose freely, so a SELECT
 * is a chain such as limit(sort(project(filter(table)))). */
#pragma once

#include "base/arena.h"

/* As Spark counts: lines from 1, characters in the line from 0. What comes from a JSON tree has
 * line 0. */
typedef struct SourcePosition {
    uint32_t line, column;
} SourcePosition;

/* Ends the message that is set with the place that it is about, unless it has one. */
void error_format_position(Error *err, SourcePosition position) __attribute__((cold));
/* These yield STATUS_FAILED. error_at takes error_set's arguments after the position. */
#define error_locate(err, position) (error_format_position(err, position), status_failed())
#define error_at(position, err, ...) (error_format(err, __VA_ARGS__), error_locate(err, position))

/* For messages, and cut to fit: `db`.`t`. */
typedef struct QuotedName {
    char text[256];
} QuotedName;
QuotedName name_quoted(Names parts);

typedef struct AstType AstType;
typedef struct AstExpr AstExpr;
typedef struct AstRelation AstRelation;
typedef struct AstStatement AstStatement;
typedef LIST(AstExpr *) AstExprs;
typedef LIST(AstRelation *) AstRelations;

/* ---- Types ---- */

/* GENERATED ALWAYS or BY DEFAULT AS IDENTITY */
typedef struct AstIdentity {
    int64_t start, step;
    bool by_default;
} AstIdentity;

typedef struct AstField {
    const char *name;
    AstType *type; /* NULL only in a view's columns and in PARTITIONED BY (name) */
    bool not_null;
    const char *comment; /* or NULL */
    SourcePosition position;
    AstExpr *default_value, *generation; /* each may be NULL, like `identity` */
    AstIdentity *identity;
} AstField;
typedef LIST(AstField) AstFields;

struct AstType {
    const char *name; /* in lower case: "bigint", "decimal", "array", "interval" */
    SourcePosition position;
    size_t parameter_count;
    int parameters[2];                  /* DECIMAL(12, 3), VARCHAR(10) */
    const char *first_unit, *last_unit; /* an interval's: "day", "second" */
    AstFields fields;                   /* a struct's; an array's element; a map's key and value */
    const char *json;                   /* if set, Spark's JSON form says it all */
};

/* ---- Expressions ---- */

typedef enum AstExprKind {
    AST_LITERAL,
    AST_COLUMN, /* `parts`: qualifiers, a column and its fields, not yet told apart */
    /* `parts` is what stands before it, and the arguments are EXCEPT's columns. If there is a
     * `name`, it is a regular expression that the columns' names must match. */
    AST_STAR,
    AST_NTH_COLUMN, /* the input's column at `index` */
    /* A function, or an operator under Spark's name for it: + - * / % div & | ^ ~ << >> >>> = !=
     * < <= > >= <=> negative positive not and or in between when case isnull isnotnull like ilike
     * rlike concat struct. `and` and `or` have any number of arguments; `when` has a condition and
     * a value for each branch, and then perhaps the ELSE value; `case` starts with its operand. */
    AST_CALL,
    AST_CAST,           /* of arguments[0] to `type` */
    AST_TRY_CAST,       /* likewise */
    AST_FIELD,          /* arguments[0].name */
    AST_SUBSCRIPT,      /* arguments[0][arguments[1]] */
    AST_ALIAS,          /* arguments[0] AS name; a generator's AS (a, b) also has `parts` */
    AST_NAMED_ARGUMENT, /* name => arguments[0] */
    AST_LAMBDA,         /* (parts) -> arguments[0] */
    AST_SUBQUERY,       /* (query) */
    AST_EXISTS,         /* EXISTS (query) */
    AST_IN_SUBQUERY,    /* (arguments) IN (query) */
    AST_GROUPING,       /* in GROUP BY: of the arguments, which may be others */
    AST_PARAMETER,
} AstExprKind;

typedef enum AstGroupingKind {
    GROUPING_LIST, /* (a, b) */
    GROUPING_ROLLUP,
    GROUPING_CUBE,
    GROUPING_SETS,
    GROUPING_DECLARED, /* the keys before GROUPING SETS, which belong to no set themselves */
} AstGroupingKind;

typedef struct AstParameter {
    struct Expr *value;
    Slice text; /* a STRING's; else zeroed */
    /* In a JSON tree, one of these takes the marker's place. */
    AstExpr *expr;
    AstRelation *relation;
} AstParameter;

/* `?` takes them in order, and `:name` through `names`. Zeroed, there are none. */
typedef struct AstParameters {
    AstParameter *items;
    size_t count, capacity;
    struct NameIndex *names;
} AstParameters;

/* What a literal's `value` spells. A number has its sign, but no suffix. */
typedef enum AstLiteralKind {
    LITERAL_NULL,    /* of `type`, if there is one */
    LITERAL_BOOLEAN, /* "true" or "false" */
    LITERAL_INTEGER, /* INT, BIGINT or DECIMAL, whichever first fits */
    LITERAL_BYTE,
    LITERAL_SHORT,
    LITERAL_LONG,
    LITERAL_FLOAT,
    LITERAL_DOUBLE,
    LITERAL_DECIMAL,
    LITERAL_STRING,   /* with its escapes replaced */
    LITERAL_BINARY,   /* the bytes themselves */
    LITERAL_TYPED,    /* the text of a value of `type`: a date, a timestamp or an interval */
    LITERAL_INTERVAL, /* the months or microseconds of an interval of `type` */
} AstLiteralKind;

typedef struct AstSortKey {
    AstExpr *expr;
    bool descending;
    bool nulls_first;
} AstSortKey;
typedef LIST(AstSortKey) AstSortKeys;

typedef enum AstFrameKind { AST_FRAME_DEFAULT, AST_FRAME_ROWS, AST_FRAME_RANGE } AstFrameKind;

typedef struct AstFrameBound {
    enum { AST_CURRENT_ROW, AST_PRECEDING, AST_FOLLOWING } direction;
    AstExpr *offset; /* NULL for UNBOUNDED */
} AstFrameBound;

typedef struct AstWindow {
    const char *name;      /* in a WINDOW clause */
    const char *reference; /* if it is just the name of another */
    AstExprs partition;
    AstSortKeys order;
    AstFrameKind frame;
    AstFrameBound bounds[2];
} AstWindow;
typedef LIST(AstWindow *) AstWindows;

struct AstExpr {
    AstExprKind kind;
    uint16_t depth; /* at most LIMIT_EXPRESSION_DEPTH */
    SourcePosition position;
    Slice text; /* as it was written */
    const char *name;
    AstExprs arguments;
    union {
        struct {
            AstLiteralKind literal;
            Slice value;
            AstType *type;
        };
        struct {
            Names parts;
            int64_t of; /* the id of the relation that a column or star is from, or 0 */
            const AstRelation *origin; /* that relation, if it is beside the query, not in it */
            const char *metadata;      /* an alias's, as JSON; or NULL */
        };
        int64_t index;
        struct {
            const char *label; /* the name that the call prints under, or NULL */
            int64_t seed;      /* for a random function that is given none; or 0 */
            bool distinct;
            bool ignore_nulls;
            AstExpr *filter;
            AstWindow *window;
            AstWindow *within; /* of WITHIN GROUP, which has only an order */
        };
        AstRelation *query;
        AstGroupingKind grouping;
        const AstParameter *parameter;
    };
};

bool ast_has_subquery(const AstExpr *ast);
/* Whether it names the column or nested field, something inside it, or a struct around it. */
bool ast_reads_field(const AstExpr *ast, Names path);

/* ---- Relations ---- */

/* `db.t`, or `format`.`path`. */
typedef struct AstName {
    Names parts;
    SourcePosition position;
} AstName;
typedef LIST(AstName) AstNames;

typedef enum AstRelationKind {
    AST_TABLE,
    AST_TABLE_FUNCTION,
    AST_VALUES,
    AST_READ,
    AST_COPIED_FILES, /* the path in COPY INTO */
    AST_ONE_ROW,      /* a SELECT without FROM reads this */
    AST_PROJECT,
    AST_FILTER,
    AST_AGGREGATE,
    AST_HAVING, /* a filter that may use the aggregates and keys of its input */
    AST_DISTINCT,
    AST_SORT,
    AST_LIMIT,
    AST_JOIN,
    AST_SET_OPERATION,
    AST_SUBQUERY_ALIAS,
    AST_WITH,
    AST_PIVOT,
    AST_UNPIVOT,
    AST_SAMPLE,
    /* Only JSON trees have these: see docs/tree.md. */
    AST_FRAME,
    AST_EMPTY,
    AST_WITH_COLUMNS, /* `select.items` */
    AST_NAME_COLUMNS,
    AST_RENAME_COLUMNS,
    AST_DROP_COLUMNS,
    AST_TO_SCHEMA,
    AST_DEDUPLICATE,
    AST_WATERMARK,
    AST_DROP_MISSING,
    AST_FILL_MISSING,
    AST_REPLACE_VALUES,
    AST_MELT,
    AST_DRAW,
    AST_TAIL, /* `limit.count` */
} AstRelationKind;

typedef enum AstJoinType {
    AST_JOIN_INNER,
    AST_JOIN_LEFT,
    AST_JOIN_RIGHT,
    AST_JOIN_FULL,
    AST_JOIN_SEMI,
    AST_JOIN_ANTI,
} AstJoinType;

typedef enum AstSetOperator { AST_UNION, AST_INTERSECT, AST_EXCEPT } AstSetOperator;

typedef struct AstUnpivotRow {
    AstExprs columns;
    const char *label; /* or NULL */
} AstUnpivotRow;

typedef struct AstSample {
    AstExpr *part, *whole; /* `whole` is NULL for a percentage */
    AstExpr *seed;         /* or NULL */
} AstSample;

typedef struct AstDraw {
    AstExpr *lower, *upper;
    AstExpr *seed; /* or NULL */
    bool replaces;
    bool is_ordered; /* rows are drawn by their place in sorted order */
} AstDraw;

/* What a DataFrame's own steps say. Each uses a few of these. */
typedef struct AstStep {
    Names names, new_names;
    AstExprs columns, values, new_values;
    bool takes_all;    /* no columns were chosen */
    bool pairs_values; /* each column has a new value of its own */
    bool is_within_watermark;
    int64_t least; /* or -1 */
    AstType *schema;
} AstStep;

struct AstRelation {
    int64_t id; /* which AstExpr.of refers to; or 0 */
    AstRelationKind kind;
    uint16_t depth; /* at most LIMIT_EXPRESSION_DEPTH */
    SourcePosition position;
    AstRelation *input; /* a join's left; NULL for the first six kinds and a set operation */
    union {
        struct {
            AstName name;                 /* its last part keeps a suffix such as @v3 */
            AstExpr *version, *timestamp; /* AS OF; at most one */
            AstRelation *given;           /* if set, what the name means outside any WITH */
        } table;
        struct {
            const char *name;
            AstExprs arguments;
            bool is_view; /* of LATERAL VIEW, which is a lateral join */
        } function;
        struct {          /* spark.read */
            AstName name; /* of a table; without parts, `format` and `paths` say what */
            const char *format;
            Names paths;
            Properties options;
            const char *schema; /* as SQL or JSON text; or NULL */
            bool is_streaming;
        } read;
        struct {
            AstExprs cells; /* row after row */
            size_t row_count, width;
        } values;
        struct { /* AST_PROJECT and AST_AGGREGATE */
            AstExprs items;
            AstExprs keys;
            size_t key_items; /* so many of the first items are keys too */
            bool group_by_all;
            AstWindows windows;
            AstExpr *qualify; /* or NULL */
        } select;
        const struct FileSourceRequest *copied; /* set by the command, once it has chosen them */
        AstExpr *condition;                     /* AST_FILTER and AST_HAVING */
        struct {
            AstSortKeys keys;
            AstExprs distribution; /* DISTRIBUTE BY, which has nothing to do on one machine */
        } sort;
        struct {
            AstExprs aggregates, columns;
            AstExprs values; /* none for all that the column has */
            AstExprs keys;
            bool has_keys; /* else they are the columns that nothing reads */
        } pivot;
        struct {
            Names value_names;
            const char *label_name;
            LIST(AstUnpivotRow) rows;
            bool include_nulls;
        } unpivot;
        AstSample sample;
        AstDraw draw;
        AstStep step;
        struct {
            const char *column, *delay;
        } watermark;
        struct DataFrame *frame; /* the `input`, if any, is what it holds the rows of */
        struct {
            AstExpr *count, *offset; /* either may be NULL */
        } limit;
        struct {
            AstJoinType type;
            AstRelation *right;
            AstExpr *condition; /* or NULL */
            Names using_columns;
            bool natural;
            bool lateral; /* the right side may read the left's columns */
        } join;
        struct {
            AstSetOperator kind;
            bool all, by_name, allows_missing;
            AstRelations inputs; /* two, or more for a union */
        } set;
        struct {
            const char *name;    /* NULL for a subquery that has none */
            Names columns;       /* new names for all the columns, or none */
            int64_t most_levels; /* in WITH RECURSIVE; else 0 */
        } alias;
        AstRelations definitions; /* AST_WITH: each an AST_SUBQUERY_ALIAS */
    };
};

/* Whether a union's first input is a union of the same kind, so that the two are as one. */
bool ast_continues_union(const AstRelation *ast, const AstRelation *first);

/* ---- Statements ---- */

typedef enum AstStatementKind {
    AST_QUERY,
    AST_CREATE_TABLE,
    AST_CREATE_VIEW,
    AST_ALTER_VIEW,
    AST_RENAME_TABLE,
    AST_RENAME_VIEW,
    AST_REFRESH,
    AST_CREATE_DATABASE,
    AST_ALTER_DATABASE,
    AST_DROP_DATABASE,
    AST_DESCRIBE_DATABASE,
    AST_USE,
    AST_USE_CATALOG,
    AST_SHOW_CATALOGS,
    AST_SHOW_DATABASES,
    AST_SHOW_CURRENT,
    AST_SHOW_VIEWS,
    AST_SHOW_COLUMNS,
    AST_SHOW_PROPERTIES,
    AST_SHOW_PARTITIONS,
    AST_SHOW_CREATE,
    AST_DROP_TABLE,
    AST_DROP_VIEW,
    AST_INSERT,
    AST_UPDATE,
    AST_DELETE,
    AST_MERGE,
    AST_TRUNCATE,
    AST_WRITE,
    AST_INSERT_DIRECTORY, /* its format, location and options are in `create_table` */
    AST_COPY_INTO,
    AST_VACUUM,
    AST_RESTORE, /* `query` is the table at the version to bring back */
    AST_CONVERT,
    AST_REPAIR,
    AST_GENERATE_MANIFESTS,
    AST_DROP_FEATURE,
    AST_ALTER_TABLE, /* and COMMENT ON */
    AST_OPTIMIZE,
    AST_REORG,
    AST_CLUSTER_BY,
    AST_SHOW_TABLES,
    AST_SHOW_FUNCTIONS,
    AST_DESCRIBE_FUNCTION,
    AST_DESCRIBE_TABLE,
    AST_DESCRIBE_QUERY,
    AST_DESCRIBE_HISTORY,
    AST_DESCRIBE_DETAIL,
    AST_EXPLAIN,
    AST_EXECUTE,
    AST_SET,
    AST_RESET,
} AstStatementKind;

typedef struct AstCreateTable {
    bool create, replace; /* CREATE, REPLACE, or both for CREATE OR REPLACE */
    bool if_not_exists;
    AstFields columns;
    AstFields partitioning;                  /* names alone, or new columns with their types */
    const char *format, *location, *comment; /* each NULL unless given */
    Properties properties, options;          /* TBLPROPERTIES and OPTIONS */
    AstRelation *cloned;                     /* an AST_TABLE, or NULL */
    bool is_shallow;
    bool is_empty; /* LIKE: a clone without the rows */
    AstNames clustering;
} AstCreateTable;

typedef struct AstOptimize {
    AstNames columns; /* of ZORDER BY or CLUSTER BY */
    bool full;
} AstOptimize;

/* VACUUM, CONVERT, FSCK, GENERATE and DROP FEATURE. */
typedef struct AstUpkeep {
    bool dry_run, lite, no_statistics, truncates_history;
    const char *retained_hours; /* a number, or NULL */
    const char *subject;        /* the mode or the feature */
    AstFields partitioning;
} AstUpkeep;

/* `column = value`. In INSERT's PARTITION (...), a dynamic column has no value. */
typedef struct AstAssignment {
    AstName column;
    AstExpr *value;
} AstAssignment;
typedef LIST(AstAssignment) AstAssignments;

/* What the statements about databases, views and names say beside their `name`. */
typedef struct AstCatalog {
    bool if_exists, if_not_exists, replace, temporary, global, cascade, extended;
    AstName other; /* the new name; DESCRIBE's column; the database of SHOW COLUMNS */
    const char *comment, *location, *pattern, *key; /* each NULL unless given */
    Properties properties;
    Names removed_keys;
    AstFields columns; /* of a view */
    Slice query_text;
    AstCreateTable *files; /* the columns, format and options of a view USING a format */
    AstAssignments partition;
} AstCatalog;

typedef struct AstInsert {
    bool overwrite; /* not set by REPLACE WHERE, which is the statement's `condition` */
    bool by_name;
    Names columns;
    AstAssignments partition;
} AstInsert;

/* The statement's `query` is `files`, or a SELECT from it. */
typedef struct AstCopyInto {
    AstRelation *files;
    const char *location, *format;
    const char *pattern; /* or NULL */
    Names file_names, columns;
    bool by_position, validates;
    int64_t validated_rows; /* -1 for all */
    Properties format_options, copy_options;
} AstCopyInto;

typedef enum AstWriteMethod {
    WRITE_SAVE,
    WRITE_SAVE_AS_TABLE,
    WRITE_INSERT_INTO,
    WRITE_CREATE,
    WRITE_REPLACE,
    WRITE_CREATE_OR_REPLACE,
    WRITE_APPEND,
    WRITE_OVERWRITE, /* of the rows for which the statement's `condition` holds */
    WRITE_OVERWRITE_PARTITIONS,
} AstWriteMethod;

typedef enum AstSaveMode { SAVE_ERROR, SAVE_IGNORE, SAVE_APPEND, SAVE_OVERWRITE } AstSaveMode;

/* A DataFrame's writer. The statement's `name` has no parts unless a table is named. */
typedef struct AstWrite {
    AstWriteMethod method;
    AstSaveMode mode;
    const char *format, *path; /* each may be NULL */
    Names partitioning, clustering;
    Properties options, properties;
} AstWrite;

typedef enum AstMergeWhen {
    AST_WHEN_MATCHED,
    AST_WHEN_NOT_MATCHED,
    AST_WHEN_NOT_MATCHED_BY_SOURCE,
} AstMergeWhen;

/* The parser has checked the clauses' order, and that only the last of a kind is unconditional. */
typedef struct AstMergeClause {
    AstMergeWhen when;
    AstStatementKind action; /* AST_UPDATE, AST_DELETE or AST_INSERT */
    AstExpr *condition;      /* or NULL */
    bool star;
    AstAssignments assignments; /* INSERT's columns and values too */
    SourcePosition position;
} AstMergeClause;
typedef LIST(AstMergeClause) AstMergeClauses;

typedef enum AstAlterAction {
    ALTER_SET_PROPERTIES,
    ALTER_UNSET_PROPERTIES,
    ALTER_ADD_CONSTRAINT, /* its CHECK is the statement's `condition` */
    ALTER_DROP_CONSTRAINT,
    ALTER_ADD_COLUMNS,
    ALTER_CHANGE_COLUMNS,
    ALTER_REPLACE_COLUMNS,
    ALTER_RENAME_COLUMN,
    ALTER_DROP_COLUMNS,
} AstAlterAction;

typedef struct AstColumnChange {
    AstName path;
    AstField field; /* what is said of the column, with its new name; the type may be NULL */
    bool first;
    const char *after; /* or NULL */
    bool drops_not_null, drops_default, syncs_identity;
} AstColumnChange;

typedef struct AstAlterTable {
    AstAlterAction action;
    bool if_exists;
    Properties properties;
    Names keys;
    const char *name; /* of a constraint */
    LIST(AstColumnChange) columns;
} AstAlterTable;

struct AstStatement {
    AstStatementKind kind;
    SourcePosition position;
    AstName name;             /* the table or view; DESCRIBE HISTORY '/path' gives delta.`/path` */
    const char *alias;        /* of the target of UPDATE, DELETE or MERGE; or NULL */
    LIST(int64_t) target_ids; /* the relations of a JSON tree that stand for that target */
    AstRelations with;        /* a WITH before INSERT, UPDATE, DELETE or MERGE, for bind_with */
    /* Of SELECT, AS SELECT, INSERT, a view and DESCRIBE QUERY; MERGE's source, with its alias. */
    AstRelation *query;
    AstExpr *condition;  /* WHERE, REPLACE WHERE or ON; or NULL */
    bool evolves_schema; /* WITH SCHEMA EVOLUTION */
    union {
        AstCreateTable create_table;
        AstUpkeep upkeep;
        AstAlterTable alter;
        AstCatalog catalog;
        AstOptimize optimize;
        AstInsert insert;
        AstCopyInto copy;
        AstWrite write;
        AstAssignments assignments; /* UPDATE */
        AstMergeClauses clauses;
        int64_t limit; /* DESCRIBE HISTORY; -1 for none */
        AstStatement *explained;
        struct {
            AstExpr *text;
            AstExprs arguments;
        } execute;
        struct {
            const char *pattern; /* or NULL; for DESCRIBE FUNCTION, the name */
            bool only_users;
        } functions;
        /* SET and RESET; either may be NULL. SET TIME ZONE sets spark.sql.session.timeZone, and
         * SET TIME ZONE LOCAL resets it. */
        Property setting;
    };
};
