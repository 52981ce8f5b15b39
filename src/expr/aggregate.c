/* The table of aggregate functions, their types, and what all accumulators share. */
#include "expr/accumulator.h"
#include "expr/function.h"

const AggregateFunction AGGREGATE_FUNCTIONS[] = {
    {"any", "boolean -> boolean", "Whether any value is true", MEASURE_MAX},
    {"any_value", "any boolean? -> same", "Some value, skipping NULLs if asked", MEASURE_FIRST},
    {"array_agg", "any", "The values that are not NULL, as an array", MEASURE_LIST},
    {"avg", "amount", "The mean", MEASURE_AVERAGE},
    {"bit_and", "integer -> same", "Bitwise AND of the values", MEASURE_BIT_AND},
    {"bit_or", "integer -> same", "Bitwise OR of the values", MEASURE_BIT_OR},
    {"bit_xor", "integer -> same", "Bitwise exclusive OR of the values", MEASURE_BIT_XOR},
    {"bool_and", "boolean -> boolean", "Whether every value is true", MEASURE_MIN},
    {"bool_or", "boolean -> boolean", "Whether any value is true", MEASURE_MAX},
    {"collect_list", "any", "The values that are not NULL, as an array", MEASURE_LIST},
    {"collect_set", "any", "The distinct values that are not NULL, as an array", MEASURE_SET},
    {"count", "any* -> long", "The number of rows in which no argument is NULL", MEASURE_COUNT},
    {"count_if", "boolean -> long", "The number of true values", MEASURE_COUNT_IF},
    {"every", "boolean -> boolean", "Whether every value is true", MEASURE_MIN},
    {"first", "any boolean? -> same", "The first value, skipping NULLs if asked", MEASURE_FIRST},
    {"first_value", "any boolean? -> same", "The same as first", MEASURE_FIRST},
    {"last", "any boolean? -> same", "The last value, skipping NULLs if asked", MEASURE_LAST},
    {"last_value", "any boolean? -> same", "The same as last", MEASURE_LAST},
    {"max", "any -> same", "The largest value", MEASURE_MAX},
    {"max_by", "any any -> same", "The first value where the second is largest", MEASURE_MAX_BY},
    {"mean", "amount", "The mean", MEASURE_AVERAGE},
    {"min", "any -> same", "The smallest value", MEASURE_MIN},
    {"min_by", "any any -> same", "The first value where the second is smallest", MEASURE_MIN_BY},
    {"some", "boolean -> boolean", "Whether any value is true", MEASURE_MAX},
    {"std", "double -> double", "The sample's standard deviation", MEASURE_DEVIATION_SAMPLE},
    {"stddev", "double -> double", "The sample's standard deviation", MEASURE_DEVIATION_SAMPLE},
    {"stddev_pop", "double -> double", "The population's standard deviation",
     MEASURE_DEVIATION_POPULATION},
    {"stddev_samp", "double -> double", "The sample's standard deviation",
     MEASURE_DEVIATION_SAMPLE},
    {"sum", "amount", "The sum", MEASURE_SUM},
    {"var_pop", "double -> double", "The population's variance", MEASURE_VARIANCE_POPULATION},
    {"var_samp", "double -> double", "The sample's variance", MEASURE_VARIANCE_SAMPLE},
    {"variance", "double -> double", "The sample's variance", MEASURE_VARIANCE_SAMPLE},
    {0},
};

static const AggregateFunction *find(const char *name) {
    for (const AggregateFunction *function = AGGREGATE_FUNCTIONS; function->name; function++)
        if (strcasecmp(function->name, name) == 0)
            return function;
    return NULL;
}

bool aggregate_exists(const char *name) {
    return find(name) != NULL;
}

static const Type *total_type(const Type *type, bool average) {
    if (type->kind == TYPE_DECIMAL)
        return type_decimal(MIN(type->precision + (average ? 4 : 10), DECIMAL_MAX_PRECISION),
                            MIN(type->scale + (average ? 4 : 0), DECIMAL_MAX_PRECISION));
    if (type_is_interval(type))
        return average ? type_simple(type->kind) : type;
    return type_simple(type_is_integer(type) && !average ? TYPE_LONG : TYPE_DOUBLE);
}

static Status bind_measure(const ExprContext *context, AggregateCall *call, Error *err) {
    Measure measure = call->function->measure;
    if (measure <= MEASURE_COUNT_IF) {
        call->nullable = false;
        return STATUS_OK;
    }
    const Expr *last = call->arguments.items[call->arguments.count - 1];
    switch (measure) {
    case MEASURE_SUM:
    case MEASURE_AVERAGE:
        call->type = total_type(last->type, measure == MEASURE_AVERAGE);
        return STATUS_OK;
    case MEASURE_MIN:
    case MEASURE_MAX:
    case MEASURE_MIN_BY:
    case MEASURE_MAX_BY:
        return check_orderable(call->name, last->type, err);
    case MEASURE_FIRST:
    case MEASURE_LAST:
        if (call->arguments.count == 2 && last->kind != EXPR_LITERAL)
            return fail_argument(context, call->name, last, "a constant BOOLEAN", err);
        return STATUS_OK;
    case MEASURE_LIST:
    case MEASURE_SET:
        if (measure == MEASURE_SET)
            TRY(check_orderable(call->name, last->type, err));
        call->nullable = false;
        return type_array(context->arena, last->type, false, &call->type, err);
    default:
        return STATUS_OK;
    }
}

Status aggregate_bind(const ExprContext *context, const char *name, Exprs arguments,
                      AggregateCall *out, Error *err) {
    const AggregateFunction *function = find(name);
    if (!function)
        return error_set(err, ERR_UNRESOLVED_ROUTINE, "`%s` is no aggregate function", name);
    out->function = function;
    out->name = function->name;
    out->nullable = true;
    out->legacy = context->legacy;
    out->arguments = (Exprs){0};
    FOR_EACH (argument, arguments)
        TRY(LIST_PUSH(context->arena, out->arguments, *argument, err));
    TRY(signature_apply(context, out->name, function->signature, out->arguments, &out->type, err));
    return bind_measure(context, out, err);
}

int aggregate_picks_end(const AggregateCall *call) {
    return (call->function->measure == MEASURE_LAST) - (call->function->measure == MEASURE_FIRST);
}

static const Method *choose_method(Measure measure, const Type *type) {
    if (measure <= MEASURE_COUNT_IF)
        return &COUNT_METHOD;
    if (measure <= MEASURE_BIT_XOR)
        return type->physical <= PHYSICAL_F64 ? &TOTAL_METHOD : &PICK_METHOD;
    if (measure <= MEASURE_MAX_BY)
        return &PICK_METHOD;
    return measure < MEASURE_LIST ? &MOMENTS_METHOD : &COLLECT_METHOD;
}

static size_t find_first_required(const AggregateCall *call) {
    Measure measure = call->function->measure;
    if (measure == MEASURE_FIRST || measure == MEASURE_LAST)
        return call->arguments.count == 2 && expr_is_true(call->arguments.items[1]) ? 0 : 2;
    return measure == MEASURE_MIN_BY || measure == MEASURE_MAX_BY;
}

Status accumulator_create(Budget *budget, const AggregateCall *call, Accumulator **out,
                          Error *err) {
    Measure measure = call->function->measure;
    TRY(MEMORY_NEW(budget, *out, err));
    **out = (Accumulator){.budget = budget,
                          .call = *call,
                          .measure = measure,
                          .method = choose_method(measure, call->type),
                          .first_required = find_first_required(call)};
    return STATUS_OK;
}

void accumulator_destroy(Accumulator **accumulator) {
    Accumulator *self = *accumulator;
    if (!self)
        return;
    memory_free(&self->states);
    row_buffer_release(&self->rows);
    row_buffer_release(&self->groups);
    for (size_t i = 0; i < COUNT_OF(self->kept); i++)
        builder_destroy(&self->kept[i]);
    key_table_destroy(&self->distinct);
    memory_free(accumulator);
}

static Status add_groups(Accumulator *self, uint32_t group_count, Error *err) {
    size_t size = self->method->state_bytes;
    if (group_count <= self->group_count)
        return STATUS_OK;
    TRY(memory_reserve(self->budget, group_count, size, &self->states, &self->state_capacity, err));
    memset((uint8_t *)self->states + self->group_count * size, 0,
           (group_count - self->group_count) * size);
    self->group_count = group_count;
    return STATUS_OK;
}

static Status leave_out_nulls(Accumulator *self, const Vector *argument, Update *update,
                              Error *err) {
    TRY(row_buffer_reserve(self->budget, &self->rows, update->rows.count, err));
    if (!update->groups) {
        update->rows = select_not_null(argument, update->rows, self->rows.rows);
        return STATUS_OK;
    }
    TRY(row_buffer_reserve(self->budget, &self->groups, update->rows.count, err));
    uint32_t *rows = self->rows.rows, *groups = self->groups.rows;
    const uint8_t *nulls = argument->nulls;
    uint32_t count = 0, mask = argument->row_mask;
    Update before = *update;
    FOR_EACH_ROW (row, before.rows) {
        rows[count] = row;
        groups[count] = before.groups[row_position];
        count += !nulls[row & mask];
    }
    update->rows = (Selection){rows, count};
    update->groups = groups;
    return STATUS_OK;
}

Status accumulator_update(Accumulator *accumulator, Vector *const *arguments, Selection rows,
                          const uint32_t *groups, uint32_t group_count, Error *err) {
    TRY(add_groups(accumulator, group_count, err));
    Update update = {arguments, rows, group_count > 1 ? groups : NULL};
    for (size_t i = accumulator->first_required; i < accumulator->call.arguments.count; i++)
        if (arguments[i]->nulls)
            TRY(leave_out_nulls(accumulator, arguments[i], &update, err));
    return update.rows.count ? accumulator->method->update(accumulator, &update, err) : STATUS_OK;
}

Status accumulator_merge(Accumulator *accumulator, Accumulator *other, const uint32_t *groups,
                         uint32_t other_count, uint32_t group_count, Error *err) {
    TRY(add_groups(accumulator, group_count, err));
    other->group_count = MIN(other->group_count, other_count);
    if (!other->group_count)
        return STATUS_OK;
    return accumulator->method->merge(accumulator, other, groups, err);
}

Reuse accumulator_reuse(const Accumulator *accumulator) {
    const Method *method = accumulator->method;
    if (method == &COUNT_METHOD || method == &TOTAL_METHOD || method == &MOMENTS_METHOD ||
        method == &PICK_METHOD)
        return REUSE_ANY;
    return accumulator->measure == MEASURE_SET ? REUSE_ONLY_GROUP : REUSE_NONE;
}

Status accumulator_add_group(Accumulator *accumulator, uint32_t group, Accumulator *other,
                             uint32_t other_group, Error *err) {
    TRY(add_groups(accumulator, group + 1, err));
    uint32_t count = other->group_count;
    if (other_group >= count)
        return STATUS_OK;
    uint8_t *states = other->states;
    other->states = states + other_group * other->method->state_bytes;
    other->group_count = 1;
    StatusCode status = accumulator->method->merge(accumulator, other, &group, err);
    other->states = states;
    other->group_count = count;
    return status;
}

Status accumulator_finish(Accumulator *accumulator, uint32_t group_count, Vector **out,
                          Error *err) {
    TRY(add_groups(accumulator, group_count, err));
    SCOPED(vector_release) Vector *result = NULL;
    TRY(accumulator->method->finish(accumulator, &result, err));
    *out = TAKE(result);
    return STATUS_OK;
}
