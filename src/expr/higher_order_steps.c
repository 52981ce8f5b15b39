/* The higher-order functions in which one result of the lambda decides what it is asked next. All
 * the rows of a batch go in step, so that each run of the lambda still has many values. */
#include <stdlib.h>

#include "column/compare.h"
#include "expr/higher_order.h"
#include "expr/select.h"

/* The rows that still walk along their arrays. */
typedef struct Walk {
    uint32_t *rows, *picks;
    uint32_t count;
} Walk;

static void walk_release(Walk *walk) {
    memory_free(&walk->rows);
    memory_free(&walk->picks);
}

static Status walk_start(Call *call, Walk *out) {
    TRY(MEMORY_ARRAY(call->budget, out->rows, call->rows.count, call->err));
    TRY(MEMORY_ARRAY(call->budget, out->picks, call->rows.count, call->err));
    FOR_EACH_ROW (row, call->rows)
        if (!vector_is_null(call->arguments[0], row))
            out->rows[out->count++] = row;
    return STATUS_OK;
}

static ListEntry entry_of(const Call *call, uint32_t row) {
    return VECTOR_AT(call->arguments[0], ListEntry, row);
}

/* Leaves behind the rows that have no element at `step`, and gives that element of the others. */
static Status walk_to(Call *call, Walk *walk, uint32_t step, Vector **out) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < walk->count; i++) {
        ListEntry entry = entry_of(call, walk->rows[i]);
        walk->rows[count] = walk->rows[i];
        walk->picks[count] = entry.offset + step;
        count += step < entry.length;
    }
    walk->count = count;
    return vector_gather(call->budget, call->arguments[0]->children[0],
                         (Selection){walk->picks, count}, out, call->err);
}

/* The elements after the one that decides are not looked at, so they cannot raise. */
Status test_elements(Call *call, Vector **out) {
    SCOPED(walk_release) Walk walk = {0};
    SCOPED(vector_release) Vector *result = NULL;
    TRY(walk_start(call, &walk));
    TRY(call_new_result(call, &result));
    TRY(vector_add_nulls(result, call->err));
    uint8_t decisive = call->variant == HIGHER_EXISTS, *values = result->values;
    memset(values, !decisive, call->row_count);
    for (uint32_t step = 0; walk.count; step++) {
        SCOPED(vector_release) Vector *elements = NULL;
        SCOPED(vector_release) Vector *answers = NULL;
        TRY(walk_to(call, &walk, step, &elements));
        Selection asked = {walk.rows, walk.count};
        TRY(lambda_run(call, 0, &elements, asked, &answers));
        walk.count = 0;
        FOR_EACH_ROW (row, asked) {
            bool is_null = vector_is_null(answers, row_position);
            bool decides = !is_null && VECTOR_AT(answers, uint8_t, row_position) == decisive;
            values[row] ^= decides;
            result->nulls[row] = (result->nulls[row] | is_null) & !decides;
            walk.rows[walk.count] = row;
            walk.count += !decides;
        }
    }
    *out = TAKE(result);
    return STATUS_OK;
}

typedef struct Reduction {
    Walk walk;
    Vector *states; /* of the rows that walk */
    VectorBuilder *going, *ended;
    uint32_t *ended_rows;
} Reduction;

static void reduction_release(Reduction *reduction) {
    walk_release(&reduction->walk);
    vector_release(&reduction->states);
    builder_destroy(&reduction->going);
    builder_destroy(&reduction->ended);
    memory_free(&reduction->ended_rows);
}

/* The states are copied, as each would otherwise keep all those before it alive. */
static Status sort_out_states(Call *call, Reduction *self, uint32_t step) {
    Walk *walk = &self->walk;
    uint32_t going = 0;
    for (uint32_t i = 0; i < walk->count; i++) {
        if (step < entry_of(call, walk->rows[i]).length) {
            walk->picks[going++] = i;
            continue;
        }
        self->ended_rows[builder_count(self->ended)] = walk->rows[i];
        TRY(builder_append(self->ended, self->states, (Selection){&i, 1}, call->err));
    }
    TRY(builder_append(self->going, self->states, (Selection){walk->picks, going}, call->err));
    vector_release(&self->states);
    return builder_finish(self->going, &self->states, call->err);
}

static Status reduce_step(Call *call, Reduction *self, uint32_t step) {
    SCOPED(vector_release) Vector *elements = NULL;
    TRY(sort_out_states(call, self, step));
    TRY(walk_to(call, &self->walk, step, &elements));
    SCOPED(vector_release) Vector *before = TAKE(self->states);
    return lambda_run(call, 0, (Vector *[]){before, elements},
                      (Selection){self->walk.rows, self->walk.count}, &self->states);
}

Status reduce_elements(Call *call, Vector **out) {
    SCOPED(reduction_release) Reduction self = {0};
    const Vector *start = call->arguments[1];
    TRY(walk_start(call, &self.walk));
    TRY(MEMORY_ARRAY(call->budget, self.ended_rows, call->rows.count, call->err));
    TRY(builder_create(call->budget, start->type, &self.going, call->err));
    TRY(builder_create(call->budget, start->type, &self.ended, call->err));
    TRY(vector_take(call->budget, start, (Selection){self.walk.rows, self.walk.count}, &self.states,
                    call->err));
    for (uint32_t step = 0; self.walk.count; step++)
        TRY(reduce_step(call, &self, step));

    SCOPED(vector_release) Vector *results = NULL;
    SCOPED(memory_free) uint32_t *picks = NULL;
    TRY(builder_finish(self.ended, &results, call->err));
    Selection ended = {self.ended_rows, results->count};
    if (call->expr->arguments.count > 3) {
        SCOPED(vector_release) Vector *states = TAKE(results);
        TRY(lambda_run(call, 1, &states, ended, &results));
    }
    TRY(call_new_picks(call, &picks));
    FOR_EACH_ROW (row, ended)
        picks[row] = row_position;
    return vector_gather(call->budget, results, (Selection){picks, call->row_count}, out,
                         call->err);
}

/* Two sorted runs of Elements.picks[0] that are being merged. */
typedef struct Merge {
    uint32_t left, middle, right, end;
} Merge;

typedef struct Sorter {
    Elements elements;
    Merge *merges;
    uint32_t merge_count;
    uint32_t *merged; /* as long as the picks */
    uint32_t *asked;  /* room for the right heads, the left heads and the owners */
} Sorter;

static void sorter_release(Sorter *sorter) {
    elements_release(&sorter->elements);
    memory_free(&sorter->merges);
    memory_free(&sorter->merged);
    memory_free(&sorter->asked);
}

static Status compare_heads(Call *call, const Sorter *self, Vector **out) {
    uint32_t count = self->merge_count;
    uint32_t *rights = self->asked, *lefts = rights + count, *owners = lefts + count;
    for (uint32_t i = 0; i < count; i++) {
        rights[i] = self->elements.picks[0][self->merges[i].right];
        lefts[i] = self->elements.picks[0][self->merges[i].left];
        owners[i] = self->elements.owners[self->merges[i].left];
    }
    SCOPED(vector_release) Vector *right = NULL;
    SCOPED(vector_release) Vector *left = NULL;
    const Vector *values = call->arguments[0]->children[0];
    TRY(vector_gather(call->budget, values, (Selection){rights, count}, &right, call->err));
    TRY(vector_gather(call->budget, values, (Selection){lefts, count}, &left, call->err));
    return lambda_run(call, 0, (Vector *[]){right, left}, (Selection){owners, count}, out);
}

/* Moves one element of every merge, and all that is left of one whose other run has ended. */
static Status merge_step(Call *call, Sorter *self) {
    SCOPED(vector_release) Vector *order = NULL;
    TRY(compare_heads(call, self, &order));
    const uint32_t *picks = self->elements.picks[0];
    uint32_t count = 0;
    for (uint32_t i = 0; i < self->merge_count; i++) {
        if (vector_is_null(order, i))
            return error_set(call->err, ERR_COMPARATOR_RETURNS_NULL,
                             "the comparator of array_sort gave NULL, not a negative number, zero "
                             "or a positive one");
        Merge merge = self->merges[i];
        uint32_t *next = self->merged + merge.left + merge.right - merge.middle;
        *next++ = picks[VECTOR_AT(order, int32_t, i) < 0 ? merge.right++ : merge.left++];
        if (merge.left == merge.middle)
            memcpy(next, picks + merge.right, (merge.end - merge.right) * sizeof *next);
        else if (merge.right == merge.end)
            memcpy(next, picks + merge.left, (merge.middle - merge.left) * sizeof *next);
        else
            self->merges[count++] = merge;
    }
    self->merge_count = count;
    return STATUS_OK;
}

static void plan_merges(const Call *call, Sorter *self, uint64_t width) {
    FOR_EACH_ROW (row, call->rows) {
        ListEntry entry = VECTOR_AT(self->elements.result, ListEntry, row);
        uint64_t end = entry.offset + entry.length;
        for (uint64_t middle = entry.offset + width; middle < end; middle += 2 * width)
            self->merges[self->merge_count++] =
                (Merge){(uint32_t)(middle - width), (uint32_t)middle, (uint32_t)middle,
                        (uint32_t)MIN(middle + width, end)};
    }
}

/* A stable merge sort, from the bottom up. */
static Status sort_by_comparator(Call *call, Sorter *self) {
    size_t count = self->elements.count, most_merges = count / 2 + 1;
    uint32_t *picks = self->elements.picks[0];
    TRY(MEMORY_ARRAY(call->budget, self->merges, most_merges, call->err));
    TRY(MEMORY_ARRAY(call->budget, self->asked, 3 * most_merges, call->err));
    TRY(MEMORY_ARRAY(call->budget, self->merged, count + 1, call->err));
    memcpy(self->merged, picks, count * sizeof *picks);
    for (uint64_t width = 1; plan_merges(call, self, width), self->merge_count; width *= 2) {
        while (self->merge_count)
            TRY(merge_step(call, self));
        memcpy(picks, self->merged, count * sizeof *picks);
    }
    return STATUS_OK;
}

static int compare_nulls_last(const void *a, const void *b, void *values) {
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    int order = vector_is_null(values, left) - vector_is_null(values, right);
    if (!order)
        order = vector_compare(values, left, values, right);
    return order ? order : (left > right) - (left < right);
}

Status sort_elements(Call *call, Vector **out) {
    SCOPED(sorter_release) Sorter self = {0};
    Vector *values = call->arguments[0]->children[0];
    TRY(elements_open(call, 1, &self.elements));
    uint32_t *picks = self.elements.picks[0];
    if (call->expr->arguments.count > 1) {
        TRY(sort_by_comparator(call, &self));
    } else {
        FOR_EACH_ROW (row, call->rows) {
            ListEntry entry = VECTOR_AT(self.elements.result, ListEntry, row);
            qsort_r(picks + entry.offset, entry.length, sizeof *picks, compare_nulls_last, values);
        }
    }
    TRY(vector_gather(call->budget, values, (Selection){picks, self.elements.count},
                      &self.elements.result->children[0], call->err));
    *out = TAKE(self.elements.result);
    return STATUS_OK;
}
