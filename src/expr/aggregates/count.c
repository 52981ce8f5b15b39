/* count and count_if. */
#include "expr/accumulator.h"

/* With few groups, neighbouring rows count in different lanes so as not to wait for each other. */
enum { FEW_GROUPS = 32, LANES = 4 };

static void count_rows(int64_t *counts, uint32_t group_count, const uint32_t *groups, size_t rows) {
    size_t i = 0;
    if (group_count <= FEW_GROUPS) {
        uint32_t lanes[LANES][FEW_GROUPS] = {{0}};
        for (; i + LANES <= rows; i += LANES)
            for (size_t lane = 0; lane < LANES; lane++)
                lanes[lane][groups[i + lane]]++;
        for (size_t group = 0; group < group_count; group++)
            for (size_t lane = 0; lane < LANES; lane++)
                counts[group] += lanes[lane][group];
    }
    for (; i < rows; i++)
        counts[groups[i]]++;
}

static Status update_count(Accumulator *self, const Update *update, Error *err) {
    int64_t *counts = self->states;
    (void)err;
    if (update->bases)
        FOR_EACH_ROW (row, update->rows)
            counts[update->groups[row_position]] =
                counts[update->bases[row_position]] +
                (row != ROW_NONE &&
                 !(self->call.arguments.count && vector_is_null(update->arguments[0], row)));
    else if (self->measure == MEASURE_COUNT_IF)
        FOR_EACH_ROW (row, update->rows)
            counts[update_group(update, row_position)] +=
                VECTOR_AT(update->arguments[0], uint8_t, row);
    else if (update->groups)
        count_rows(counts, self->group_count, update->groups, update->rows.count);
    else
        counts[0] += update->rows.count;
    return STATUS_OK;
}

static Status merge_count(Accumulator *self, Accumulator *other, const uint32_t *groups,
                          Error *err) {
    (void)err;
    for (uint32_t i = 0; i < other->group_count; i++)
        ((int64_t *)self->states)[groups[i]] += ((const int64_t *)other->states)[i];
    return STATUS_OK;
}

static Status finish_count(Accumulator *self, Vector **out, Error *err) {
    TRY(vector_create_unset(self->budget, self->call.type, self->group_count, out, err));
    if (self->group_count)
        memcpy((*out)->values, self->states, self->group_count * sizeof(int64_t));
    return STATUS_OK;
}

const Method COUNT_METHOD = {sizeof(int64_t), update_count, merge_count, finish_count};
