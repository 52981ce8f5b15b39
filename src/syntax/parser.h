/* Spark SQL text to a tree. Trees live in the arena and point into the text. Syntax that Spark or
 * Delta accept and Silt does not is UNSUPPORTED_FEATURE, by name. */
#pragma once

#include "syntax/ast.h"

/* What is left of a script. */
typedef struct Script {
    Slice rest;
    SourcePosition position;
    AstParameters parameters; /* of each statement */
    AstParameters relations;  /* which names mean in place of tables */
    int64_t seed;             /* unless 0, decides what its random functions draw */
} Script;

static inline Script script_of(Slice text) {
    return (Script){.rest = text, .position.line = 1};
}

/* Skips blanks, comments and semicolons, and stops at anything else. */
void script_skip_empty(Script *script);
/* Reads one statement and its semicolon, and nothing after them. Empty statements are skipped;
 * at the end `*out` is NULL. */
Status parse_statement(Arena *arena, Script *script, AstStatement **out, Error *err);

/* These read the whole of `text`. */
Status parse_query(Arena *arena, Slice text, AstRelation **out, Error *err);
Status parse_table_name(Arena *arena, Slice text, Names *out, Error *err);
Status parse_scalar(Arena *arena, Slice text, AstExpr **out, Error *err);
/* A type, "array<int>", or columns as a struct type, "id INT NOT NULL, name STRING". */
Status parse_schema(Arena *arena, Slice text, AstType **out, Error *err);
/* The same, or Spark's JSON form. A NUL follows `text`. */
Status parse_type_text(Arena *arena, Slice text, AstType **out, Error *err);
/* An expression that may have an alias. `seed` is as a script's. */
Status parse_select_item(Arena *arena, Slice text, int64_t seed, AstExpr **out, Error *err);
