/* sequence: arrays that count through integers, dates or timestamps. */
#include "expr/functions/arithmetic.h"
#include "expr/functions/nested.h"

Status bind_sequence(Binding *binding) {
    const Type *step = binding->count > 2 ? binding->arguments[2]->type : NULL, *common;
    bool of_times = type_is_datetime(binding->arguments[0]->type) ||
                    type_is_datetime(binding->arguments[1]->type);
    TRY(coerce_to_common(binding->context, binding->name, binding->arguments,
                         of_times ? 2 : binding->count, &common, binding->err));
    if (of_times ? step && step->kind != TYPE_NULL && !type_is_interval(step)
                 : !type_is_integer(common))
        return error_set(binding->err, ERR_DATATYPE_MISMATCH__SEQUENCE_WRONG_INPUT_TYPES,
                         "sequence counts through integers, or through dates or timestamps by an "
                         "interval");
    return bind_array_of(binding, common, false);
}

static Status count_integers(Build *build, Int128 start, Int128 stop, Int128 step) {
    Int128 length = (stop - start) / step + 1;
    TRY(build_check_length(build, length));
    for (int64_t i = 0; i < length; i++)
        TRY(builder_append_value(builder_child(build->builder, 0), value_integer(start + i * step),
                                 build->err));
    return STATUS_OK;
}

/* Each element is reckoned from the start, so that a short month does not shift the later ones. */
static Status count_times(Build *build, Int128 start, Int128 stop, Int128 step, bool by_months) {
    const Expr *expr = build->call->expr;
    TypeKind kind = argument_type(expr, 0)->kind;
    const TimeZone *zone = kind == TYPE_TIMESTAMP ? expr->zone : NULL;
    int64_t unit = kind == TYPE_DATE ? MICROS_PER_DAY : 1, moved;
    start *= unit;
    stop *= unit;
    if (start != (int64_t)start || stop != (int64_t)stop)
        return error_set(build->err, ERR_ARITHMETIC_OVERFLOW,
                         "the dates of a sequence lie too far from the present");
    TRY(build_check_length(build,
                           (stop - start) / (by_months ? step * 28 * MICROS_PER_DAY : step)));
    for (Int128 amount = 0;; amount += step) {
        if (!timestamp_move(zone, (int64_t)start, by_months ? amount : 0, by_months ? 0 : amount,
                            &moved) ||
            (step > 0 ? moved > stop : moved < stop))
            return STATUS_OK;
        TRY(builder_append_value(builder_child(build->builder, 0),
                                 value_integer(floor_divide(moved, unit)), build->err));
    }
}

static Status append_sequence(Build *build) {
    const Call *call = build->call;
    Int128 start = build_value(build, 0).integer, stop = build_value(build, 1).integer;
    bool of_times = type_is_datetime(argument_type(call->expr, 0)), by_months = false;
    Int128 step = (start <= stop ? 1 : -1) * (of_times ? MICROS_PER_DAY : 1);
    if (call->argument_count > 2) {
        step = build_value(build, 2).integer;
        by_months = argument_type(call->expr, 2)->kind == TYPE_YEAR_MONTH;
    }
    if (start == stop)
        step = 1, of_times = false;
    if (start < stop ? step <= 0 : start > stop && step >= 0)
        return error_set(build->err, ERR_INVALID_PARAMETER_VALUE,
                         "illegal sequence boundaries: the step does not lead from %s to %s",
                         value_text(call->budget, argument_type(call->expr, 0),
                                    value_integer(start), call->expr->zone)
                             .text,
                         value_text(call->budget, argument_type(call->expr, 1), value_integer(stop),
                                    call->expr->zone)
                             .text);
    TRY(of_times ? count_times(build, start, stop, step, by_months)
                 : count_integers(build, start, stop, step));
    return build_close(build);
}

Status make_sequence(Call *call, Vector **out) {
    return call_build(call, append_sequence, out);
}
