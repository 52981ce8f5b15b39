/* What the families of functions share beyond the driver: defaults, state, and building nested
 * results row by row. */
#pragma once

#include "expr/function.h"
#include "expr/select.h"

/* ---- For binders. ---- */

/* Adds a literal if the call ends just before argument `index`. Like Spark's own defaults, it
 * shows in the column's name. */
Status bind_default(Binding *binding, size_t index, const Type *type, Value value);
static inline Status bind_default_text(Binding *binding, size_t index, const char *text) {
    return bind_default(binding, index, type_simple(TYPE_STRING), value_bytes(slice_of(text)));
}
static inline Status bind_default_integer(Binding *binding, size_t index, TypeKind kind,
                                          int integer) {
    return bind_default(binding, index, type_simple(kind), value_integer(integer));
}
/* Coerces the arguments by a signature that the binder has chosen. */
Status bind_signature(Binding *binding, const char *signature);
/* Leaves all but the first `count` arguments out of the column's name. */
Status bind_shown(Binding *binding, size_t count);
/* Makes the result an array. */
static inline Status bind_array_of(Binding *binding, const Type *element, bool nullable) {
    return type_array(binding->context->arena, element, nullable, &binding->call->type,
                      binding->err);
}

/* ---- For row functions. ---- */

/* Makes call->state, zeroed, if there is none yet. `release` frees what it holds, then itself;
 * NULL does for a state that holds nothing. */
Status call_keep_state(Call *call, size_t size, void (*release)(void *state));
Status call_append_repeated(Call *call, char byte, size_t count);

/* ---- For functions that give nested values. ---- */

typedef struct Build {
    Call *call;
    Error *err;
    uint32_t row;
    VectorBuilder *builder; /* of the result */
    RowBuffer room;
} Build;

/* Runs `append`, which adds one row to the builder, for each row. */
Status call_build(Call *call, StatusCode (*append)(Build *build), Vector **out);
/* Defines the VectorFunction `name`; the body of its `append` follows. */
#define DEFINE_BUILT(name)                                                                         \
    static Status name##_row(Build *build);                                                        \
    static Status name(Call *call, Vector **out) {                                                 \
        return call_build(call, name##_row, out);                                                  \
    }                                                                                              \
    static Status name##_row(Build *build)

static inline Value build_value(const Build *build, size_t argument) {
    return vector_get(build->call->arguments[argument], build->row);
}
static inline ListEntry build_entry(const Build *build, size_t argument) {
    return VECTOR_AT(build->call->arguments[argument], ListEntry, build->row);
}
/* Appends a run of `source`'s rows to `target`. */
Status build_copy(Build *build, VectorBuilder *target, const Vector *source, ListEntry run);
static inline Status build_close(Build *build) {
    return builder_close_row(build->builder, build->err);
}
static inline Status build_null(Build *build) {
    return builder_append_nulls(build->builder, 1, build->err);
}
/* Fails if one array would be longer than LIMIT_ARRAY_ELEMENTS. */
Status build_check_length(Build *build, Int128 length);
