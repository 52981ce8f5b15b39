/* What the parts of the tree's reader share: the nodes read so far, and the fields of the next. */
#pragma once

#include "formats/json/json_parse.h"
#include "syntax/tree.h"

typedef enum TreeRole {
    ROLE_EXPRESSION,
    ROLE_RELATION,
    ROLE_WINDOW,
    ROLE_SORT_KEY,
    ROLE_STATEMENT,
} TreeRole;

typedef struct TreeNode {
    TreeRole role;
    size_t nodes, relations; /* in it and below it, counted at each use */
    size_t depth;            /* of a relation, in relations; of anything else, in expressions */
    bool lends_arguments;    /* an AND or OR whose list a longer one goes on with */
    union {
        AstExpr *expr;
        AstRelation *relation;
        AstWindow *window;
        AstSortKey key;
        AstStatement *statement;
    };
} TreeNode;

typedef struct TreeReader {
    Arena *arena;
    Error *err;
    const TreeText *text;
    LIST(TreeNode) nodes;
    const Json *json; /* of the node that is being read */
    TreeNode node;
} TreeReader;

typedef struct TreeKind {
    const char *name;
    TreeRole role;
    /* Blanks separate them, and a ? follows each that may be missing. */
    const char *fields;
    /* An expression or a relation has been made, with the kind `ast_kind` and its `input`. */
    StatusCode (*read)(TreeReader *reader);
    int ast_kind;
} TreeKind;

/* Each ends with a row that has no name. */
extern const TreeKind TREE_EXPRESSIONS[], TREE_RELATIONS[], TREE_STATEMENTS[];

#define tree_error(reader, ...) error_set((reader)->err, ERR_INVALID_TREE, __VA_ARGS__)

/* NULL if it is missing or null. */
const Json *tree_field(const TreeReader *reader, const char *key);
/* The same, for one that must be of `kind`. */
Status tree_field_of(TreeReader *reader, const char *key, JsonKind kind, const Json **out);
Status tree_integer_at(TreeReader *reader, const Json *json, int64_t *out);
/* The earlier node that an index means, which the present one is then taken to hold. */
Status tree_use(TreeReader *reader, const Json *index, TreeNode **out);
Status tree_exprs_at(TreeReader *reader, const Json *indices, AstExprs *out);
Status tree_relation_at(TreeReader *reader, const Json *index, AstRelation **out);

/* These leave `*out` as it is if the field is missing. */
Status tree_flag(TreeReader *reader, const char *key, bool *out);
Status tree_integer(TreeReader *reader, const char *key, int64_t *out);
Status tree_text(TreeReader *reader, const char *key, const char **out);
/* Which of the `choices`, between blanks, a string is. */
Status tree_choice(TreeReader *reader, const char *key, const char *choices, size_t *out);
Status tree_names(TreeReader *reader, const char *key, Names *out);
Status tree_properties(TreeReader *reader, const char *key, Properties *out);
Status tree_table_name(TreeReader *reader, const char *key, AstName *out);
Status tree_type(TreeReader *reader, const char *key, AstType **out);
Status tree_expr(TreeReader *reader, const char *key, AstExpr **out);
Status tree_exprs(TreeReader *reader, const char *key, AstExprs *out);
Status tree_sort_keys(TreeReader *reader, const char *key, AstSortKeys *out);
Status tree_relation(TreeReader *reader, const char *key, AstRelation **out);
/* A literal for a JSON number. */
Status tree_number(TreeReader *reader, const char *key, AstLiteralKind kind, AstExpr **out);

/* The column that `name` means to col(). */
Status tree_make_column(TreeReader *reader, const char *name, AstExpr **out);
/* Gives an expression the text that messages and a table's history show. */
Status tree_spell(TreeReader *reader, AstExpr *expr);
