/* The rows are grouped by which of their fields are NULL. A large group is hashed, when first
 * needed, on just the fields that both it and the row sought have. */
#include "expr/partial_rows.h"

#include <pthread.h>
#include <stdlib.h>

#include "column/compare.h"
#include "column/key_table.h"

/* Past these, a group is searched row by row. */
enum { MOST_FIELDS = 64, MOST_INDEXES = 16, FEW_ROWS = 16 };

/* A bit for each field. */
typedef uint64_t FieldMask;

typedef struct Index {
    FieldMask fields;
    KeyTable *table;
} Index;

typedef struct Group {
    FieldMask present;
    Selection rows;
    Index *indexes;
    atomic_size_t index_count;
} Group;

struct PartialRows {
    Budget *budget;
    const Vector *rows;
    uint32_t *order; /* what the groups' selections point into */
    Group *groups;
    size_t group_count, group_capacity;
    pthread_mutex_t lock; /* over adding an index */
};

bool row_has_null_field(const Vector *rows, uint32_t row) {
    for (size_t i = 0; i < rows->type->field_count; i++)
        if (vector_is_null(rows->children[i], vector_slot(rows, row)))
            return true;
    return false;
}

static FieldMask present_fields(const Vector *rows, uint32_t slot) {
    FieldMask present = 0;
    for (size_t i = 0; i < MIN(rows->type->field_count, (size_t)MOST_FIELDS); i++)
        present |= (FieldMask)!vector_is_null(rows->children[i], slot) << i;
    return present;
}

static int compare_presence(const void *a, const void *b, void *rows) {
    FieldMask left = present_fields(rows, *(const uint32_t *)a);
    FieldMask right = present_fields(rows, *(const uint32_t *)b);
    return (left > right) - (left < right);
}

Status partial_rows_create(Budget *budget, const Vector *rows, PartialRows **out, Error *err) {
    SCOPED(partial_rows_destroy) PartialRows *set = NULL;
    TRY(MEMORY_NEW(budget, set, err));
    set->budget = budget;
    set->rows = rows;
    pthread_mutex_init(&set->lock, NULL);
    TRY(MEMORY_ARRAY(budget, set->order, rows->count, err));
    uint32_t partial_count = 0, whole_start = rows->count;
    for (uint32_t row = 0; row < rows->count; row++)
        set->order[row_has_null_field(rows, row) ? partial_count++ : --whole_start] = row;
    qsort_r(set->order, partial_count, sizeof *set->order, compare_presence, (void *)rows);
    for (uint32_t i = 0; i < rows->count; i++) {
        FieldMask present = present_fields(rows, set->order[i]);
        if (!i || i == whole_start || present != set->groups[set->group_count - 1].present) {
            TRY(MEMORY_RESERVE(budget, set->groups, set->group_capacity, set->group_count + 1,
                               err));
            set->groups[set->group_count++] =
                (Group){.present = present, .rows = {set->order + i, 0}};
        }
        set->groups[set->group_count - 1].rows.count++;
    }
    *out = TAKE(set);
    return STATUS_OK;
}

void partial_rows_destroy(PartialRows **set) {
    if (!*set)
        return;
    for (size_t i = 0; i < (*set)->group_count; i++) {
        Group *group = &(*set)->groups[i];
        for (size_t j = 0; j < group->index_count; j++)
            key_table_destroy(&group->indexes[j].table);
        memory_free(&group->indexes);
    }
    pthread_mutex_destroy(&(*set)->lock);
    memory_free(&(*set)->groups);
    memory_free(&(*set)->order);
    memory_free(set);
}

static size_t pick_fields(const Vector *rows, FieldMask fields, Vector **out) {
    size_t count = 0;
    for (; fields; fields &= fields - 1)
        out[count++] = rows->children[__builtin_ctzll(fields)];
    return count;
}

static const KeyTable *find_index(const Group *group, FieldMask fields) {
    for (size_t i = 0, count = atomic_load(&group->index_count); i < count; i++)
        if (group->indexes[i].fields == fields)
            return group->indexes[i].table;
    return NULL;
}

static Status add_index(const PartialRows *set, Group *group, FieldMask fields, Error *err) {
    if (find_index(group, fields) || group->index_count == MOST_INDEXES)
        return STATUS_OK;
    Vector *keys[MOST_FIELDS];
    const Type *types[MOST_FIELDS];
    size_t count = pick_fields(set->rows, fields, keys);
    for (size_t i = 0; i < count; i++)
        types[i] = keys[i]->type;
    SCOPED(key_table_destroy) KeyTable *table = NULL;
    SCOPED(memory_free) uint32_t *ids = NULL;
    if (!group->indexes)
        TRY(MEMORY_ARRAY(set->budget, group->indexes, MOST_INDEXES, err));
    TRY(MEMORY_ARRAY(set->budget, ids, group->rows.count, err));
    TRY(key_table_create(set->budget, types, count, &table, err));
    TRY(key_table_insert(table, keys, group->rows, ids, err));
    group->indexes[group->index_count] = (Index){fields, TAKE(table)};
    atomic_fetch_add(&group->index_count, 1);
    return STATUS_OK;
}

/* Whether no field tells two rows apart. */
static bool might_equal(const Vector *a, uint32_t a_slot, const Vector *b, uint32_t b_slot) {
    for (size_t i = 0; i < a->type->field_count; i++) {
        const Vector *left = a->children[i], *right = b->children[i];
        if (!vector_is_null(left, a_slot) && !vector_is_null(right, b_slot) &&
            vector_compare(left, a_slot, right, b_slot) != 0)
            return false;
    }
    return true;
}

static Status match_group(PartialRows *set, Group *group, const Vector *values, uint32_t slot,
                          bool *out, Error *err) {
    FieldMask fields = group->present & present_fields(values, slot);
    bool is_worth_hashing =
        fields && group->rows.count > FEW_ROWS && values->type->field_count <= MOST_FIELDS;
    if (is_worth_hashing && !find_index(group, fields)) {
        pthread_mutex_lock(&set->lock);
        StatusCode status = add_index(set, group, fields, err);
        pthread_mutex_unlock(&set->lock);
        TRY(status);
    }
    const KeyTable *table = find_index(group, fields);
    if (table) {
        Vector *keys[MOST_FIELDS];
        uint32_t id;
        pick_fields(values, fields, keys);
        key_table_find(table, keys, (Selection){&slot, 1}, &id);
        *out = id != ROW_NONE;
    }
    for (uint32_t i = 0; !table && !*out && i < group->rows.count; i++)
        *out = might_equal(values, slot, set->rows, group->rows.rows[i]);
    return STATUS_OK;
}

Status partial_rows_match(PartialRows *set, const Vector *values, uint32_t row, bool *out,
                          Error *err) {
    bool is_whole = !row_has_null_field(values, row);
    *out = false;
    for (size_t i = 0; i < set->group_count && !*out; i++)
        if (!is_whole || row_has_null_field(set->rows, set->groups[i].rows.rows[0]))
            TRY(match_group(set, &set->groups[i], values, vector_slot(values, row), out, err));
    return STATUS_OK;
}
