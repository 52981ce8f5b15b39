/* The type that Spark infers for JSON values. */
#pragma once

#include "formats/json/json_options.h"
#include "formats/json/json_parse.h"

/* `node` may be NULL. Fields are sorted by name, and where kinds clash it is STRING. */
Status json_infer_type(Arena *arena, const Json *node, const JsonOptions *options, const Type **out,
                       Error *err);

/* What has been seen at one place of many documents. Zeroed, it is nothing. */
typedef struct JsonEvidence {
    Slice key;
    unsigned kinds;        /* a bit for each JsonKind */
    const Type *scalar;    /* that fits the scalars */
    bool has_long_integer; /* which DOUBLE would round */
    struct JsonEvidence *element;
    LIST(struct JsonEvidence *) members; /* sorted by key */
    /* Guesses, since members mostly come in the same order. */
    struct JsonEvidence *first_member, *next_member;
} JsonEvidence;

/* The evidence grows in the arena, and borrows nothing. */
Status json_evidence_add(Arena *arena, JsonEvidence *evidence, const Json *node,
                         const JsonOptions *options, Error *err);
Status json_evidence_merge(Arena *arena, JsonEvidence *evidence, const JsonEvidence *other,
                           Error *err);
/* NULL if no such key was seen. */
const JsonEvidence *json_evidence_member(const JsonEvidence *object, Slice key);
/* `*out` is NULL for what Spark drops: a struct with no fields, or an array of those. */
Status json_evidence_type(Arena *arena, const JsonEvidence *evidence, const JsonOptions *options,
                          const Type **out, Error *err);
/* Whether adding `more` would surely leave the type as it is. */
bool json_evidence_covers(const JsonEvidence *evidence, const JsonEvidence *more);
