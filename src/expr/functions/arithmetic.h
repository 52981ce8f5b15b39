/* What the operators on numbers and those on times share. */
#pragma once

#include "expr/function.h"

typedef enum Operation {
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_MULTIPLY,
    OPERATION_DIVIDE,
    OPERATION_REMAINDER,
    OPERATION_POSITIVE_REMAINDER,
    OPERATION_WHOLE_DIVIDE,
} Operation;

/* Between numbers, or intervals of one kind. */
Status arithmetic_row(Call *call);
DenseKernel arithmetic_kernel(const Expr *call);
/* For the sum or difference of two INTs, or of what is stored as one. */
DenseKernel int_kernel(Operation operation);
/* Both set the types of an operator's operands and result. */
Status bind_number_operands(Binding *binding);
Status bind_time_operands(Binding *binding);
/* Between a date, timestamp or interval and something else. */
Status time_arithmetic_row(Call *call);

Status fail_divide_by_zero(Call *call);
/* The same day so many months on, or that month's last. */
int64_t add_months(int32_t days, int64_t months);
/* By months or by microseconds, of which whole days go by the wall clock. False on overflow. */
bool timestamp_move(const TimeZone *zone, int64_t micros, Int128 months, Int128 amount,
                    int64_t *out);
/* The date that the first three arguments name. */
Status call_make_days(Call *call, int64_t *out);
Status call_find_zone(Call *call, size_t index, const TimeZone **out);
