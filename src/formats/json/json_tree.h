/* Taking values out of a parsed JSON tree. Wherever a node is read, NULL stands for JSON's null. */
#pragma once

#include "column/builder.h"
#include "formats/json/json_parse.h"

/* NULL when `object` is no object, or the member is absent or null. */
static inline const Json *json_member(const Json *object, const char *key) {
    Slice wanted = slice_of(key);
    FOR_EACH_JSON (member, object)
        if (slice_equals(member->key, wanted))
            return member->kind == JSON_NULL ? NULL : member;
    return NULL;
}

static inline bool json_is(const Json *node, JsonKind kind) {
    return node && node->kind == kind;
}

/* `otherwise` unless the node is a boolean. */
static inline bool json_boolean(const Json *node, bool otherwise) {
    return json_is(node, JSON_BOOLEAN) ? node->text.data[0] == 't' : otherwise;
}

/* `otherwise` unless the node is a whole number that fits, bare or quoted. */
int64_t json_integer(const Json *node, int64_t otherwise);
/* A copy of a scalar's text; `*out` is NULL for anything else. */
Status json_text(Arena *arena, const Json *node, const char **out, Error *err);
/* Appends the node as compact JSON. */
Status json_print_tree(const Json *node, Bytes *out, Error *err);
/* The same, but a number with a point or an exponent is spelled as Java prints its double. */
Status json_reprint_tree(const Json *node, Bytes *out, Error *err);

/* Appends one row to a builder of `type`. What does not fit the type is NULL, except that a STRING
 * takes anything, as its JSON text. Timestamps that name no zone are in UTC. */
Status json_append_row(Budget *budget, const Json *node, const Type *type, VectorBuilder *builder,
                       Error *err);
