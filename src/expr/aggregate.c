/* The types of aggregate functions, and what all accumulators share. */
#include "expr/accumulator.h"
#include "expr/function.h"
#include "expr/summary.h"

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

Status aggregate_add_literal(const ExprContext *context, AggregateCall *call, TypeKind kind,
                             Value value, Error *err) {
    Expr *literal;
    TRY(expr_literal(context, type_simple(kind), value, &literal, err));
    return LIST_PUSH(context->arena, call->arguments, literal, err);
}

Status aggregate_keep_text(const ExprContext *context, AggregateCall *call, AggregateOrder order,
                           Error *err) {
    SCOPED(bytes_release) Bytes text = {.budget = context->arena->budget};
    TRY(bytes_printf(&text, err, "%s(%s", call->name, call->distinct ? "DISTINCT " : ""));
    FOR_EACH (argument, call->arguments) {
        TRY(bytes_append_text(&text, argument == call->arguments.items ? "" : ", ", err));
        TRY(expr_print(*argument, &text, err));
    }
    FOR_EACH (key, order) {
        TRY(bytes_append_text(&text, key == order.items ? ") WITHIN GROUP (ORDER BY " : ", ", err));
        TRY(expr_print(key->expr, &text, err));
        if (call->function->measure == MEASURE_JOINED)
            TRY(bytes_printf(&text, err, " %s NULLS %s", key->descending ? "DESC" : "ASC",
                             key->nulls_first ? "FIRST" : "LAST"));
        else
            TRY(bytes_append_text(&text, key->descending ? " DESC" : "", err));
    }
    TRY(bytes_append_byte(&text, ')', err));
    return arena_text(context->arena, bytes_slice(&text), &call->text, err);
}

static Status bind_total(const ExprContext *context, AggregateCall *call, Error *err) {
    Expr **arguments = call->arguments.items, *first = arguments[0];
    if (call->function->manner == AGGREGATE_OF_SECOND) {
        TRY(aggregate_keep_text(context, call, (AggregateOrder){0}, err));
        arguments[0] = arguments[1];
        arguments[1] = first;
    }
    call->type = total_type(arguments[0]->type, call->function->measure == MEASURE_AVERAGE);
    return STATUS_OK;
}

static Status bind_estimate(const ExprContext *context, AggregateCall *call, Error *err) {
    const Expr *last = call->arguments.items[call->arguments.count - 1];
    call->nullable = false;
    if ((call->arguments.count == 2 && last->kind != EXPR_LITERAL) || !sketch_registers(call))
        return fail_argument(context, call->name, last, "a constant from 0.0003 to 0.39", err);
    return STATUS_OK;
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
        return bind_total(context, call, err);
    case MEASURE_DISTINCT_ESTIMATE:
        return bind_estimate(context, call, err);
    case MEASURE_SUMMARY:
        return call->function->summary->bind ? call->function->summary->bind(context, call, err)
                                             : STATUS_OK;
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
    return aggregate_bind_within(context, name, arguments, (AggregateOrder){0}, out, err);
}

Status aggregate_bind_within(const ExprContext *context, const char *name, Exprs arguments,
                             AggregateOrder order, AggregateCall *out, Error *err) {
    const AggregateFunction *function = find(name);
    if (!function)
        return error_set(err, ERR_UNRESOLVED_ROUTINE, "`%s` is no aggregate function", name);
    if (order.count && function->measure < MEASURE_PERCENTILE_CONTINUOUS)
        return error_set(err, ERR_INVALID_SQL_SYNTAX__FUNCTION_WITH_UNSUPPORTED_SYNTAX,
                         "%s does not take WITHIN GROUP", function->name);
    out->function = function;
    out->text = NULL;
    out->name = strcmp(function->name, "array_agg") == 0 ? "collect_list" : function->name;
    out->nullable = true;
    out->legacy = context->legacy;
    out->arguments = (Exprs){0};
    FOR_EACH (argument, arguments)
        TRY(LIST_PUSH(context->arena, out->arguments, *argument, err));
    TRY(signature_apply(context, out->name, function->signature, out->arguments, &out->type, err));
    return function->measure >= MEASURE_MEDIAN ? aggregate_bind_ordered(context, out, order, err)
                                               : bind_measure(context, out, err);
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
    if (measure <= MEASURE_INTERCEPT)
        return measure <= MEASURE_KURTOSIS ? &MOMENTS_METHOD : &PAIRS_METHOD;
    if (measure <= MEASURE_SUMMARY)
        return measure == MEASURE_SUMMARY ? &SUMMARY_METHOD : &SKETCH_METHOD;
    return measure <= MEASURE_SET ? &COLLECT_METHOD : &ORDERED_METHOD;
}

static size_t find_first_required(const AggregateCall *call) {
    Measure measure = call->function->measure;
    if (measure == MEASURE_FIRST || measure == MEASURE_LAST)
        return call->arguments.count == 2 && expr_is_true(call->arguments.items[1]) ? 0 : 2;
    return measure == MEASURE_MIN_BY || measure == MEASURE_MAX_BY;
}

static size_t find_state_bytes(const Method *method, const AggregateCall *call) {
    if (method == &SUMMARY_METHOD)
        return call->function->summary->state_bytes(call);
    return method == &SKETCH_METHOD ? sketch_registers(call) : method->state_bytes;
}

Status accumulator_create(Budget *budget, const AggregateCall *call, Accumulator **out,
                          Error *err) {
    Measure measure = call->function->measure;
    const Method *method = choose_method(measure, call->type);
    TRY(MEMORY_NEW(budget, *out, err));
    **out = (Accumulator){.budget = budget,
                          .call = *call,
                          .measure = measure,
                          .method = method,
                          .state_bytes = find_state_bytes(method, call),
                          .arena.budget = budget,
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
    arena_release(&self->arena);
    memory_free(accumulator);
}

static Status add_groups(Accumulator *self, uint32_t group_count, Error *err) {
    size_t size = self->state_bytes;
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
    Update update = {arguments, rows, group_count > 1 ? groups : NULL, NULL};
    for (size_t i = accumulator->first_required; i < accumulator->call.arguments.count; i++)
        if (arguments[i]->nulls)
            TRY(leave_out_nulls(accumulator, arguments[i], &update, err));
    return update.rows.count ? accumulator->method->update(accumulator, &update, err) : STATUS_OK;
}

bool accumulator_can_extend(const Accumulator *accumulator) {
    return (accumulator->method == &TOTAL_METHOD && accumulator->call.arguments.count == 1) ||
           (accumulator->measure == MEASURE_COUNT && accumulator->call.arguments.count <= 1);
}

Status accumulator_extend(Accumulator *accumulator, Vector *const *arguments, Selection rows,
                          const uint32_t *groups, const uint32_t *bases, uint32_t group_count,
                          Error *err) {
    TRY(add_groups(accumulator, group_count, err));
    return accumulator->method->update(accumulator, &(Update){arguments, rows, groups, bases}, err);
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
    if (method != &COLLECT_METHOD && method != &ORDERED_METHOD)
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
    other->states = states + other_group * other->state_bytes;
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
