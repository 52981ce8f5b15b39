/* Binds the aggregates that sort each group's values, and brings all their spellings to one form:
 *
 *   percentiles   value, percentage or an array of them, descending
 *   mode          value, descending
 *   listagg       value, separator, an OrderFlags byte for each key
 *
 * A frequency, or listagg's keys, go into a struct after the value. */
#include "expr/accumulator.h"
#include "expr/evaluate.h"
#include "expr/function.h"

typedef struct Ordered {
    const ExprContext *context;
    AggregateCall *call;
    AggregateOrder order;
    Error *err;
} Ordered;

static Expr **argument(const Ordered *self, size_t index) {
    return &self->call->arguments.items[index];
}

static Status push_literal(Ordered *self, TypeKind kind, Value value) {
    return aggregate_add_literal(self->context, self->call, kind, value, self->err);
}

static Status add_default(Ordered *self, size_t index, TypeKind kind, Value value) {
    return self->call->arguments.count == index ? push_literal(self, kind, value) : STATUS_OK;
}

/* Puts `more` beside the value, in a struct that is NULL where the value is. */
static Status join_value(Ordered *self, Exprs more) {
    Arena *arena = self->context->arena;
    Exprs values = {0};
    Fields fields = {0};
    for (size_t i = 0; i <= more.count; i++) {
        Expr *value = i ? more.items[i - 1] : *argument(self, 0);
        TRY(LIST_PUSH(arena, values, value, self->err));
        TRY(LIST_PUSH(arena, fields, ((Field){.name = "", .type = value->type, .nullable = true}),
                      self->err));
    }
    const Type *type;
    Expr *is_null;
    TRY(type_struct(arena, fields.items, fields.count, &type, self->err));
    TRY(expr_call(self->context, "isnull", EXPRS(values.items[0]), &is_null, self->err));
    return expr_struct(self->context, type, values, is_null, argument(self, 0), self->err);
}

/* percentile_cont and mode take their value from the one key. */
static Status take_key(Ordered *self) {
    if (self->order.count != 1)
        return error_set(self->err,
                         self->order.count
                             ? ERR_INVALID_WITHIN_GROUP_EXPRESSION__WRONG_NUM_ORDERINGS
                             : ERR_INVALID_WITHIN_GROUP_EXPRESSION__WITHIN_GROUP_MISSING,
                         "%s needs WITHIN GROUP (ORDER BY ...) with one key", self->call->name);
    if (self->call->distinct)
        return error_set(self->err, ERR_INVALID_WITHIN_GROUP_EXPRESSION__DISTINCT_UNSUPPORTED,
                         "%s cannot have both DISTINCT and WITHIN GROUP", self->call->name);
    Exprs *arguments = &self->call->arguments;
    TRY(LIST_PUSH(self->context->arena, *arguments, self->order.items->expr, self->err));
    *argument(self, arguments->count - 1) = *argument(self, 0);
    *argument(self, 0) = self->order.items->expr;
    return STATUS_OK;
}

static Status bind_percentages(Ordered *self) {
    Arena *arena = self->context->arena;
    Expr **given = argument(self, 1);
    const Type *type = type_simple(TYPE_DOUBLE);
    bool is_array = (*given)->type->kind == TYPE_ARRAY;
    if (!(*given)->constant)
        return error_set(self->err, ERR_DATATYPE_MISMATCH__NON_FOLDABLE_INPUT,
                         "the percentage of %s must be a constant", self->call->name);
    if (is_array) {
        TRY(type_array(arena, type, true, &type, self->err));
        TRY(type_array(arena, self->call->type, false, &self->call->type, self->err));
    }
    TRY(coerce(self->context, given, type, self->err));
    SCOPED(vector_release) Vector *vector = NULL;
    TRY(expr_evaluate_constant(arena->budget, *given, &vector, self->err));
    if (vector_is_null(vector, 0))
        return error_set(self->err, ERR_DATATYPE_MISMATCH__UNEXPECTED_NULL,
                         "the percentage of %s cannot be NULL", self->call->name);
    ListEntry entry = is_array ? VECTOR_AT(vector, ListEntry, 0) : (ListEntry){0, 1};
    for (uint32_t i = 0; i < entry.length; i++) {
        Value share = vector_get(is_array ? vector->children[0] : vector, entry.offset + i);
        if (share.is_null || !(share.real >= 0 && share.real <= 1))
            return error_set(self->err, ERR_DATATYPE_MISMATCH__VALUE_OUT_OF_RANGE,
                             "the percentage of %s must be from 0 to 1", self->call->name);
    }
    return STATUS_OK;
}

static Status bind_accuracy(Ordered *self) {
    const Expr *accuracy = *argument(self, 2);
    if (accuracy->kind != EXPR_LITERAL)
        return error_set(self->err, ERR_DATATYPE_MISMATCH__NON_FOLDABLE_INPUT,
                         "the accuracy of %s must be a constant", self->call->name);
    if (accuracy->literal.is_null || accuracy->literal.integer <= 0 ||
        accuracy->literal.integer > INT32_MAX)
        return error_set(self->err, ERR_DATATYPE_MISMATCH__VALUE_OUT_OF_RANGE,
                         "the accuracy of %s must be a positive INT", self->call->name);
    return STATUS_OK;
}

static Status bind_percentile(Ordered *self) {
    AggregateCall *call = self->call;
    Measure measure = call->function->measure;
    bool is_approximate = measure == MEASURE_APPROXIMATE_PERCENTILE;
    bool is_worded =
        measure == MEASURE_PERCENTILE_CONTINUOUS || measure == MEASURE_PERCENTILE_DISCRETE;
    TRY(add_default(self, 2, TYPE_INT, value_integer(is_approximate ? 10000 : 1)));
    TRY(aggregate_keep_text(self->context, call, self->order, self->err));
    if (is_worded)
        TRY(take_key(self));
    if (measure == MEASURE_MEDIAN)
        TRY(push_literal(self, TYPE_DOUBLE, value_real(0.5)));
    if (!is_approximate || !type_is_datetime((*argument(self, 0))->type))
        TRY(signature_apply(self->context, call->name, "amount any*", call->arguments, &call->type,
                            self->err));
    const Type *type = (*argument(self, 0))->type;
    call->type =
        is_approximate ? type : type_simple(type_is_interval(type) ? type->kind : TYPE_DOUBLE);
    TRY(bind_percentages(self));
    if (is_approximate) {
        TRY(bind_accuracy(self));
    } else if (measure == MEASURE_PERCENTILE) {
        Expr *frequency = *argument(self, 2);
        if (frequency->kind != EXPR_LITERAL || frequency->literal.is_null ||
            frequency->literal.integer != 1)
            TRY(join_value(self, EXPRS(frequency)));
    }
    call->arguments.count = 2;
    return push_literal(self, TYPE_BOOLEAN,
                        value_integer(is_worded && self->order.items->descending));
}

/* Of values that are equally frequent, the first in the order wins. */
static Status bind_mode(Ordered *self) {
    AggregateCall *call = self->call;
    if (call->arguments.count && self->order.count)
        return error_set(self->err, ERR_INVALID_WITHIN_GROUP_EXPRESSION__WRONG_NUM_ORDERINGS,
                         "mode takes a value or WITHIN GROUP, but not both");
    bool is_settled = call->arguments.count == 2 && expr_is_true(*argument(self, 1));
    if (!call->arguments.count)
        TRY(take_key(self));
    bool descending = self->order.count && self->order.items->descending;
    /* Spark's name for the column shows the opposite order. */
    AggregateKey key = {*argument(self, 0), !descending, false};
    AggregateOrder shown = {&key, is_settled || self->order.count, 0};
    call->arguments.count = !shown.count;
    TRY(aggregate_keep_text(self->context, call, shown, self->err));
    call->arguments.count = 1;
    call->type = key.expr->type;
    TRY(check_orderable(call->name, call->type, self->err));
    return push_literal(self, TYPE_BOOLEAN, value_integer(descending));
}

static Status bind_list_keys(Ordered *self) {
    Arena *arena = self->context->arena;
    Exprs keys = {0};
    char *flags;
    TRY(ARENA_ARRAY(arena, flags, self->order.count + 1, self->err));
    FOR_EACH (key, self->order) {
        const Expr *value = *argument(self, 0);
        if (self->call->distinct && !expr_equals(key->expr, value) &&
            !(value->kind == EXPR_CAST && expr_equals(key->expr, value->arguments.items[0])))
            return error_set(
                self->err, ERR_INVALID_WITHIN_GROUP_EXPRESSION__MISMATCH_WITH_DISTINCT_INPUT,
                "with DISTINCT, %s can be ordered only by its value", self->call->name);
        TRY(check_orderable(self->call->name, key->expr->type, self->err));
        flags[keys.count] = (char)((key->descending ? ORDER_DESCENDING : 0) |
                                   (key->nulls_first ? ORDER_NULLS_FIRST : 0));
        TRY(LIST_PUSH(arena, keys, key->expr, self->err));
    }
    if (keys.count)
        TRY(join_value(self, keys));
    return push_literal(self, TYPE_BINARY, value_bytes((Slice){flags, keys.count}));
}

static Status bind_listagg(Ordered *self) {
    TRY(add_default(self, 1, TYPE_STRING, VALUE_NULL));
    TRY(aggregate_keep_text(self->context, self->call, self->order, self->err));
    const Expr *separator = *argument(self, 1);
    if (separator->kind != EXPR_LITERAL)
        return error_set(self->err, ERR_DATATYPE_MISMATCH__NON_FOLDABLE_INPUT,
                         "the separator of %s must be a constant", self->call->name);
    self->call->arguments.count = 1;
    TRY(push_literal(self, TYPE_BINARY,
                     separator->literal.is_null ? value_bytes(SLICE("")) : separator->literal));
    return bind_list_keys(self);
}

Status aggregate_bind_ordered(const ExprContext *context, AggregateCall *call, AggregateOrder order,
                              Error *err) {
    Ordered self = {context, call, order, err};
    switch (call->function->measure) {
    case MEASURE_MODE:
        return bind_mode(&self);
    case MEASURE_JOINED:
        return bind_listagg(&self);
    default:
        return bind_percentile(&self);
    }
}
