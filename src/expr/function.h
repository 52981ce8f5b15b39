/* Scalar functions: the row that describes one, and the three ways to compute it.
 *
 * Most are a RowFunction, which sees one row of plain values. A hot one adds a dense kernel, which
 * runs over whole arrays and may give up, leaving the row function to find the row at fault. One
 * that takes or gives nested values is a VectorFunction. The driver in call.c deals with shapes,
 * NULLs and selections for all three.
 *
 * A function raises as Spark does in ANSI mode. With that off, give_checked wraps integers, and the
 * driver turns a row function's error into NULL if legacy.c lists its class. Whatever else differs
 * reads Expr.legacy. */
#pragma once

#include "column/builder.h"
#include "expr/make.h"

/* One call in one evaluator. */
typedef struct Call {
    const Expr *expr;
    const Function *function;
    Budget *budget;
    Error *err;
    size_t argument_count; /* without the lambdas, which come last */
    int variant;           /* the function's */

    /* For a row function. A string in `out` may point into `in` or `text`. */
    uint32_t row;
    Value *in;  /* of a nested argument, only whether it is NULL */
    Value out;  /* starts as zero */
    Bytes text; /* starts empty, unless the function APPENDS */

    /* For a vector function, which must give NULL where an argument that it never sees is NULL. */
    Vector **arguments;
    uint32_t row_count;
    Selection rows;

    /* For lambda_run. */
    struct Node *node;
    const struct Input *input;

    /* What the function keeps between batches. */
    void *state;
    void (*release_state)(void *state);
} Call;

typedef struct Dense {
    const Expr *expr;
    const void *left, *right; /* any values of their types, also in rows that do not count */
    void *out;
    uint32_t count;
} Dense;

typedef StatusCode (*RowFunction)(Call *call);
typedef StatusCode (*VectorFunction)(Call *call, Vector **out);
/* False if any row needs the row function. */
typedef bool (*DenseKernel)(const Dense *dense);

/* A call being made. Its arguments already follow the signature. */
typedef struct Binding {
    const ExprContext *context;
    Error *err;
    const char *name;
    int variant;
    Expr **arguments; /* those of `call` */
    size_t count;
    Expr *call;        /* to adjust: its type, arguments, flags or function */
    Expr *replacement; /* or a finished expression to stand for it */
} Binding;

enum {
    FUNCTION_CAN_FAIL = 1,
    FUNCTION_GIVES_NULL = 2, /* for arguments that are not NULL */
    FUNCTION_SEES_NULL = 4,  /* otherwise a NULL argument gives NULL */
    FUNCTION_VOLATILE = 8,
    FUNCTION_TRY = 16, /* a row that fails gives NULL */
    FUNCTION_NEVER_NULL = 32,
    FUNCTION_SPECIAL = 64,      /* its variant is a Special */
    FUNCTION_RIGHT_FIRST = 128, /* of its two arguments, as Spark computes a divisor first */
    /* It only appends to `text`, and that is its result. So `text` may hold earlier rows. */
    FUNCTION_APPENDS = 256,
    /* It APPENDS, and treats its first argument piece by piece: for strings joined by NUL it gives
     * their results joined by NUL, if its other arguments hold none. So one call serves many rows.
     */
    FUNCTION_PIECEWISE = 512 | FUNCTION_APPENDS,
};

struct Function {
    const char *name;
    /* The parameters and, unless `bind` sets it, the result: "string int int? -> string". `?` marks
     * an optional parameter and `*` any number of them. signature.c lists the words. */
    const char *signature;
    const char *description;
    RowFunction row;
    VectorFunction vector;
    DenseKernel (*choose_kernel)(const Expr *call); /* may give NULL */
    StatusCode (*bind)(Binding *binding);
    unsigned flags;
    int variant; /* tells apart the functions that share code */
};

/* Each family ends with a row that has no name, and the list of families with NULL. */
extern const Function *const FUNCTION_FAMILIES[];
extern const Function HIGHER_ORDER_FUNCTIONS[];
/* NULL if there is none. */
const Function *function_find(const char *name);

/* What computes the kinds of expression that are no EXPR_CALL. */
extern const Function CAST_FUNCTION, PRINT_FUNCTION, COMPARE_FUNCTION, COMPARE_ROWS_FUNCTION,
    NULL_SAFE_EQUAL_FUNCTION;

/* The calls that the evaluator and the pruner look into. */
typedef enum Special {
    SPECIAL_NONE,
    SPECIAL_NOT,
    SPECIAL_IS_NULL,
    SPECIAL_IS_NOT_NULL,
    SPECIAL_COALESCE,
    SPECIAL_SHARE, /* a lambda applied to one value */
} Special;
static inline Special expr_special(const Expr *expr) {
    bool special = expr->kind == EXPR_CALL && expr->function->flags & FUNCTION_SPECIAL;
    return special ? (Special)expr->function->variant : SPECIAL_NONE;
}
/* Whether `expr` is TRUE only if its first argument starts with `*prefix`. */
bool expr_needs_prefix(const Expr *expr, Slice *prefix);

/* Makes a call of a function that need not be in a family. */
Status function_call(const ExprContext *context, const Function *function, Exprs arguments,
                     Expr **out, Error *err);
/* Checks the count of `arguments` and coerces them in place. `*result` is NULL if none is named. */
Status signature_apply(const ExprContext *context, const char *name, const char *signature,
                       Exprs arguments, const Type **result, Error *err);

/* Whether, with ANSI mode off, Spark gives NULL in place of this error. */
bool error_is_ansi_only(const Error *err);

/* ---- For binders. ---- */

static inline Status bind_coerce(Binding *binding, size_t index, const Type *type) {
    return coerce(binding->context, &binding->arguments[index], type, binding->err);
}
static inline Status bind_fail(Binding *binding, size_t index, const char *wanted) {
    return fail_argument(binding->context, binding->name, binding->arguments[index], wanted,
                         binding->err);
}
/* Widens all the arguments to one type, which is also the result's. */
static inline Status bind_common(Binding *binding) {
    return coerce_to_common(binding->context, binding->name, binding->arguments, binding->count,
                            &binding->call->type, binding->err);
}
/* Makes the call stand for one of another function. */
static inline Status bind_as(Binding *binding, const Function *function, Exprs arguments) {
    return function_call(binding->context, function, arguments, &binding->replacement,
                         binding->err);
}
/* Fails unless the argument is a literal. */
Status bind_literal(Binding *binding, size_t index, Value *out);

/* ---- For row functions. ---- */

static inline Status give_integer(Call *call, Int128 integer) {
    call->out.integer = integer;
    return STATUS_OK;
}
static inline Status give_real(Call *call, double real) {
    call->out.real = real;
    return STATUS_OK;
}
static inline Status give_bytes(Call *call, Slice bytes) {
    call->out.bytes = bytes;
    return STATUS_OK;
}
static inline Status give_text(Call *call) {
    return give_bytes(call, bytes_slice(&call->text));
}
static inline Status give_null(Call *call) {
    call->out.is_null = true;
    return STATUS_OK;
}
/* ARITHMETIC_OVERFLOW unless it fits the result's type; with ANSI mode off, an integer wraps. */
Status give_checked(Call *call, Int128 integer);
Status fail_overflow(Call *call);
Status fail_decimal_range(Call *call);
/* Appends to `text`, up to LIMIT_VALUE_BYTES. */
Status call_append(Call *call, Slice bytes);
Status call_check_size(Call *call, UInt128 size_bytes);
ShortText call_argument_text(const Call *call, size_t index);

/* ---- For vector functions. ---- */

/* Flat and zeroed, with the NULLs that the arguments bring. */
Status call_new_result(Call *call, Vector **out);
/* The result from a builder that was given one row for each of `rows`. */
Status call_finish_rows(Call *call, VectorBuilder *builder, Vector **out);
/* Row numbers for vector_take, one for each row of the result, and all ROW_NONE. */
Status call_new_picks(Call *call, uint32_t **out);

/* The start of a dense kernel: names its arrays `a`, `b` and `out`, and their length `count`. */
#define DENSE_UNARY(A, Out)                                                                        \
    const A *restrict a = dense->left;                                                             \
    Out *restrict out = dense->out;                                                                \
    size_t count = dense->count
#define DENSE_BINARY(A, B, Out)                                                                    \
    const B *restrict b = dense->right;                                                            \
    DENSE_UNARY(A, Out)
