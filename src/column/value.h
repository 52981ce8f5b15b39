/* One scalar: a literal, a bound in statistics or a partition value. Its type is known from
 * where it stands. A nested value is only ever NULL here; vectors hold the others. */
#pragma once

#include "column/type.h"

typedef struct Value {
    bool is_null;
    union {
        Int128 integer; /* every integer physical type: booleans, decimals and times too */
        double real;    /* FLOAT, widened, and DOUBLE */
        Slice bytes;    /* STRING and BINARY; borrowed */
    };
} Value;

#define VALUE_NULL ((Value){.is_null = true})

static inline Value value_integer(Int128 integer) {
    return (Value){.integer = integer};
}
static inline Value value_real(double real) {
    return (Value){.real = real};
}
static inline Value value_bytes(Slice bytes) {
    return (Value){.bytes = bytes};
}

/* Spark's order for floats: NaN equals itself and is the largest, and -0.0 equals 0.0. */
static inline int real_compare(double a, double b) {
    if (__builtin_isnan(a) || __builtin_isnan(b))
        return (a != a) - (b != b);
    return (a > b) - (a < b);
}

/* Spark's order, with NULL first. */
int value_compare(const Type *type, Value a, Value b);
/* Makes `*value` point into the arena. */
Status value_keep(Arena *arena, const Type *type, Value *value, Error *err);

/* One element of a vector's `values`, of a type that is not nested. A string is borrowed. */
Value value_load(const Type *type, const void *element);
void value_store(const Type *type, Value value, void *element);
