/* collect_list and collect_set. Pairs of a value and its group are kept in the order they come, in
 * builders or in a key table, and are sorted by group in the end. */
#include "expr/kept_rows.h"

enum { VALUES, GROUPS };

static Status start(Accumulator *self, Error *err) {
    const Type *types[] = {self->call.arguments.items[0]->type, type_simple(TYPE_INT)};
    if (self->measure == MEASURE_SET)
        return self->distinct ? STATUS_OK
                              : key_table_create(self->budget, types, 2, &self->distinct, err);
    for (size_t i = 0; i < 2; i++)
        if (!self->kept[i])
            TRY(builder_create(self->budget, types[i], &self->kept[i], err));
    return STATUS_OK;
}

static Vector *peek_column(Accumulator *self, size_t column) {
    return (Vector *)(self->distinct ? key_table_column(self->distinct, column)
                                     : builder_peek(self->kept[column]));
}

static Status take_column(Accumulator *self, size_t column, Vector **out, Error *err) {
    return self->distinct ? key_table_take_column(self->distinct, column, out, err)
                          : builder_finish(self->kept[column], out, err);
}

/* A row may come more than once, for different groups. */
static Status update_collect(Accumulator *self, const Update *update, Error *err) {
    SCOPED(vector_release) Vector *groups = NULL;
    Selection all = selection_all(update->rows.count);
    TRY(start(self, err));
    TRY(vector_create(self->budget, type_simple(TYPE_INT), all.count, &groups, err));
    for (uint32_t i = 0; i < all.count; i++)
        ((uint32_t *)groups->values)[i] = update_group(update, i);
    if (self->distinct) {
        SCOPED(vector_release) Vector *picked = NULL;
        SCOPED(memory_free) uint32_t *ids = NULL;
        TRY(MEMORY_ARRAY(self->budget, ids, all.count, err));
        if (update->rows.rows)
            TRY(vector_take(self->budget, update->arguments[0], update->rows, &picked, err));
        return key_table_insert(self->distinct,
                                (Vector *[]){picked ? picked : update->arguments[0], groups}, all,
                                ids, err);
    }
    TRY(builder_append(self->kept[VALUES], update->arguments[0], update->rows, err));
    return builder_append(self->kept[GROUPS], groups, all, err);
}

typedef struct Pairs {
    Vector *values, *groups;
} Pairs;

static void pairs_release(Pairs *pairs) {
    vector_release(&pairs->values);
    vector_release(&pairs->groups);
}

static Status take_pairs(Accumulator *self, Pairs *out, Error *err) {
    TRY(start(self, err));
    TRY(take_column(self, VALUES, &out->values, err));
    TRY(take_column(self, GROUPS, &out->groups, err));
    return row_buffer_reserve(self->budget, &self->rows, out->values->count, err);
}

Status collect_kept_rows(Accumulator *self, Vector **arguments, Update *out, Error *err) {
    TRY(start(self, err));
    arguments[0] = peek_column(self, VALUES);
    *out = (Update){arguments, selection_all(arguments[0]->count),
                    peek_column(self, GROUPS)->values, NULL};
    return STATUS_OK;
}

static Status merge_collect(Accumulator *self, Accumulator *other, const uint32_t *groups,
                            Error *err) {
    Vector *values;
    Update update;
    TRY(collect_kept_rows(other, &values, &update, err));
    TRY(row_buffer_reserve(other->budget, &other->rows, update.rows.count, err));
    for (uint32_t i = 0; i < update.rows.count; i++)
        other->rows.rows[i] = groups[update.groups[i]];
    update.groups = other->rows.rows;
    return update_collect(self, &update, err);
}

Status finish_lists(Accumulator *self, const Type *type, Vector **out, Error *err) {
    SCOPED(pairs_release) Pairs pairs = {0};
    TRY(take_pairs(self, &pairs, err));
    TRY(vector_create(self->budget, type, self->group_count, out, err));
    ListEntry *entries = (*out)->values;
    uint32_t count = pairs.values->count, *sizes = self->states;
    for (uint32_t i = 0; i < count; i++)
        sizes[VECTOR_AT(pairs.groups, uint32_t, i)]++;
    for (uint32_t group = 1; group < self->group_count; group++)
        entries[group].offset = entries[group - 1].offset + sizes[group - 1];
    for (uint32_t i = 0; i < count; i++) {
        ListEntry *entry = &entries[VECTOR_AT(pairs.groups, uint32_t, i)];
        self->rows.rows[entry->offset + entry->length++] = i;
    }
    return vector_gather(self->budget, pairs.values, (Selection){self->rows.rows, count},
                         &(*out)->children[0], err);
}

static Status finish_collect(Accumulator *self, Vector **out, Error *err) {
    return finish_lists(self, self->call.type, out, err);
}

const Method ORDERED_METHOD = {sizeof(uint32_t), update_collect, merge_collect, finish_ordered};
const Method COLLECT_METHOD = {sizeof(uint32_t), update_collect, merge_collect, finish_collect};
