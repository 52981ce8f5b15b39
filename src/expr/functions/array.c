/* The functions that reshape, search and combine arrays. */
#include <stdlib.h>

#include "column/compare.h"
#include "expr/functions/nested.h"
#include "expr/functions/random.h"

static const Vector *elements_of(const Build *build, size_t argument) {
    return build->call->arguments[argument]->children[0];
}

static VectorBuilder *target_of(Build *build) {
    return builder_child(build->builder, 0);
}

static const Field *element_field(const Binding *binding, size_t argument) {
    return binding->arguments[argument]->type->fields;
}

static Status select_array(Build *build, Selection *out) {
    return select_elements(build->call->budget, build->call->arguments[0], build->row, &build->room,
                           out, build->err);
}

/* Ends the row with the elements of the first argument that `room` lists. */
static Status close_with(Build *build, uint32_t count) {
    TRY(builder_append(target_of(build), elements_of(build, 0),
                       (Selection){build->room.rows, count}, build->err));
    return build_close(build);
}

static Status bind_orderable(Binding *binding) {
    return check_orderable(binding->name, binding->arguments[0]->type, binding->err);
}

/* ---- As sets. Equal elements are found by sorting their positions. ---- */

typedef enum SetOperation { SET_UNION, SET_INTERSECT, SET_EXCEPT } SetOperation;

/* One array, and perhaps another after it. */
typedef struct Joined {
    const Vector *elements[2];
    ListEntry entries[2];
} Joined;

static Joined joined_arrays(const Call *call, uint32_t row) {
    Joined joined = {0};
    for (size_t i = 0; i < call->argument_count; i++) {
        joined.elements[i] = call->arguments[i]->children[0];
        joined.entries[i] = VECTOR_AT(call->arguments[i], ListEntry, row);
    }
    return joined;
}

static size_t side_of(const Joined *joined, uint32_t position) {
    return position >= joined->entries[0].length;
}

static uint32_t row_of(const Joined *joined, uint32_t position) {
    size_t side = side_of(joined, position);
    return joined->entries[side].offset + position - (side ? joined->entries[0].length : 0);
}

static int compare_elements(const Joined *joined, uint32_t a, uint32_t b) {
    return vector_compare(joined->elements[side_of(joined, a)], row_of(joined, a),
                          joined->elements[side_of(joined, b)], row_of(joined, b));
}

static int order_positions(const void *left, const void *right, void *joined) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = compare_elements(joined, a, b);
    return order ? order : (a > b) - (a < b);
}

/* Sets `*marks` to a flag for each position: whether the result has that element. */
static Status mark_set(Call *call, Joined *joined, SetOperation operation, RowBuffer *room,
                       uint32_t **marks) {
    size_t count = (size_t)joined->entries[0].length + joined->entries[1].length;
    TRY(row_buffer_reserve(call->budget, room, 2 * count, call->err));
    uint32_t *sorted = room->rows + count;
    *marks = memset(room->rows, 0, count * sizeof **marks);
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = i;
    qsort_r(sorted, count, sizeof *sorted, order_positions, joined);
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && compare_elements(joined, sorted[start], sorted[end]) == 0)
            end++;
        bool in_left = !side_of(joined, sorted[start]), in_right = side_of(joined, sorted[end - 1]);
        (*marks)[sorted[start]] =
            operation == SET_UNION || (in_left && in_right == (operation == SET_INTERSECT));
    }
    return STATUS_OK;
}

DEFINE_BUILT(combine_sets) {
    Call *call = build->call;
    Joined joined = joined_arrays(call, build->row);
    uint32_t *marks;
    TRY(mark_set(call, &joined, call->variant, &build->room, &marks));
    for (size_t side = 0; side < call->argument_count; side++) {
        ListEntry entry = joined.entries[side];
        uint32_t count = 0;
        for (uint32_t i = 0; i < entry.length; i++)
            if (marks[i])
                marks[count++] = entry.offset + i;
        TRY(builder_append(target_of(build), joined.elements[side], (Selection){marks, count},
                           build->err));
        marks += entry.length;
    }
    return build_close(build);
}

/* With nothing in common, a NULL might still stand for something that is. */
static Status overlap(Call *call) {
    SCOPED(row_buffer_release) RowBuffer room = {0};
    Joined joined = joined_arrays(call, call->row);
    uint32_t *marks, left = joined.entries[0].length, right = joined.entries[1].length;
    bool has_null = false;
    TRY(mark_set(call, &joined, SET_INTERSECT, &room, &marks));
    for (uint32_t i = 0; i < left + right; i++) {
        bool is_null = vector_is_null(joined.elements[i >= left], row_of(&joined, i));
        if (marks[i] && !is_null)
            return give_integer(call, true);
        has_null |= is_null;
    }
    return has_null && left && right ? give_null(call) : give_integer(call, false);
}

static Status bind_two_arrays(Binding *binding) {
    const Type *a = element_field(binding, 0)->type, *b = element_field(binding, 1)->type, *common;
    const Type *result = binding->call->type;
    TRY(common_element_type(binding->context, a, b, &common, binding->err));
    if (!common ||
        (common->kind != TYPE_STRING && (a->kind == TYPE_STRING || b->kind == TYPE_STRING)))
        return error_set(binding->err, ERR_DATATYPE_MISMATCH__BINARY_ARRAY_DIFF_TYPES,
                         "%s needs two arrays of one type, but their elements are %s and %s",
                         binding->name, type_name(a).text, type_name(b).text);
    for (size_t i = 0; i < 2; i++) {
        const Type *widened;
        TRY(type_array(binding->context->arena, common, element_field(binding, i)->nullable,
                       &widened, binding->err));
        TRY(bind_coerce(binding, i, widened));
    }
    TRY(bind_common(binding));
    if (result)
        binding->call->type = result;
    return bind_orderable(binding);
}

/* ---- Order. ---- */

typedef struct Order {
    const Vector *elements;
    int sign;
} Order;

static int order_rows(const void *left, const void *right, void *state) {
    const Order *order = state;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int found = vector_compare(order->elements, a, order->elements, b);
    return found ? (found < 0 ? -order->sign : order->sign) : (a > b) - (a < b);
}

DEFINE_BUILT(sort_array) {
    Order order = {elements_of(build, 0), build_value(build, 1).integer ? 1 : -1};
    Selection rows;
    TRY(select_array(build, &rows));
    qsort_r(build->room.rows, rows.count, sizeof *rows.rows, order_rows, &order);
    return close_with(build, rows.count);
}

static Status bind_sort(Binding *binding) {
    TRY(bind_default_integer(binding, 1, TYPE_BOOLEAN, true));
    return bind_orderable(binding);
}

DEFINE_BUILT(shuffle) {
    Selection rows;
    Twister *twister;
    TRY(call_twister(build->call, 1, &twister));
    TRY(select_array(build, &rows));
    for (uint32_t i = 0; i < rows.count; i++) {
        uint32_t *chosen = &build->room.rows[twister_below(twister, i + 1)];
        uint32_t held = build->room.rows[i];
        build->room.rows[i] = *chosen;
        *chosen = held;
    }
    return close_with(build, rows.count);
}

static Status bind_shuffle(Binding *binding) {
    TRY(bind_seed(binding, 1));
    return bind_shown(binding, 1);
}

/* The variant is the sign of the comparison by which an element wins. */
static Status extreme_element(Call *call, Vector **out) {
    const Vector *elements = call->arguments[0]->children[0];
    SCOPED(memory_free) uint32_t *picks = NULL;
    TRY(call_new_picks(call, &picks));
    FOR_EACH_ROW (row, call->rows) {
        ListEntry entry = VECTOR_AT(call->arguments[0], ListEntry, row);
        for (uint32_t i = entry.offset; i < entry.offset + entry.length; i++)
            if (!vector_is_null(elements, i) &&
                (picks[row] == ROW_NONE ||
                 (int64_t)vector_compare(elements, i, elements, picks[row]) * call->variant > 0))
                picks[row] = i;
    }
    return vector_gather(call->budget, elements, (Selection){picks, call->row_count}, out,
                         call->err);
}

static Status bind_extreme(Binding *binding) {
    binding->call->type = element_field(binding, 0)->type;
    return bind_orderable(binding);
}

/* ---- Taking out and putting in. ---- */

/* The elements equal to the second argument, or else the NULLs. */
DEFINE_BUILT(remove_elements) {
    const Vector *elements = elements_of(build, 0);
    const Call *call = build->call;
    Selection rows;
    uint32_t count = 0;
    TRY(select_array(build, &rows));
    FOR_EACH_ROW (row, rows)
        if (call->argument_count > 1
                ? vector_compare(elements, row, call->arguments[1], build->row) != 0
                : !vector_is_null(elements, row))
            build->room.rows[count++] = row;
    return close_with(build, count);
}

static Status bind_remove(Binding *binding) {
    TRY(bind_element(binding, 1));
    binding->call->type = binding->arguments[0]->type;
    return bind_orderable(binding);
}

static Status bind_compact(Binding *binding) {
    return bind_array_of(binding, element_field(binding, 0)->type, false);
}

/* The position is the second of three arguments, or else the variant. NULLs fill any gap. */
DEFINE_BUILT(insert_element) {
    const Call *call = build->call;
    Value position = call->variant ? value_integer(call->variant) : build_value(build, 1);
    if (position.is_null || vector_is_null(call->arguments[0], build->row))
        return build_null(build);
    if (!position.integer)
        return error_set(build->err, ERR_INVALID_INDEX_OF_ZERO,
                         "the index 0 is invalid: the first element has the index 1");
    ListEntry entry = build_entry(build, 0);
    int64_t index = (int64_t)position.integer + (position.integer > 0 ? -1 : entry.length + 1L);
    uint32_t before = (uint32_t)MIN(MAX(index, 0), entry.length);
    TRY(build_check_length(build, entry.length + llabs(index - before)));
    VectorBuilder *target = target_of(build);
    TRY(build_copy(build, target, elements_of(build, 0), (ListEntry){entry.offset, before}));
    if (index > before)
        TRY(builder_append_nulls(target, (uint32_t)(index - before), build->err));
    TRY(build_copy(build, target, call->arguments[call->argument_count - 1],
                   (ListEntry){build->row, 1}));
    if (index < 0)
        TRY(builder_append_nulls(target, (uint32_t)-index, build->err));
    TRY(build_copy(build, target, elements_of(build, 0),
                   (ListEntry){entry.offset + before, entry.length - before}));
    return build_close(build);
}

static Status bind_insert(Binding *binding) {
    TRY(bind_element(binding, binding->count - 1));
    return bind_array_of(binding, element_field(binding, 0)->type, true);
}

DEFINE_BUILT(repeat_element) {
    Value times = build_value(build, 1);
    if (times.is_null)
        return build_null(build);
    uint32_t count = (uint32_t)MAX(times.integer, 0);
    TRY(build_check_length(build, count));
    TRY(row_buffer_reserve(build->call->budget, &build->room, count, build->err));
    for (uint32_t i = 0; i < count; i++)
        build->room.rows[i] = build->row;
    TRY(builder_append(target_of(build), build->call->arguments[0],
                       (Selection){build->room.rows, count}, build->err));
    return build_close(build);
}

static Status bind_repeat(Binding *binding) {
    return bind_array_of(binding, binding->arguments[0]->type, binding->arguments[0]->nullable);
}

static Status slice_array(Call *call, Vector **out) {
    SCOPED(vector_release) Vector *result = NULL;
    TRY(call_new_result(call, &result));
    FOR_EACH_ROW (row, call->rows) {
        ListEntry entry = VECTOR_AT(call->arguments[0], ListEntry, row);
        int64_t start = VECTOR_AT(call->arguments[1], int32_t, row);
        int64_t length = VECTOR_AT(call->arguments[2], int32_t, row);
        if (!start)
            return error_set(call->err, ERR_INVALID_PARAMETER_VALUE__START,
                             "the start in slice cannot be 0: the first element is 1");
        if (length < 0)
            return error_set(call->err, ERR_INVALID_PARAMETER_VALUE__LENGTH,
                             "the length in slice cannot be negative, but is %lld",
                             (long long)length);
        start += start < 0 ? (int64_t)entry.length : -1;
        if (start >= 0 && start < entry.length)
            ((ListEntry *)result->values)[row] = (ListEntry){
                entry.offset + (uint32_t)start, (uint32_t)MIN(length, entry.length - start)};
    }
    result->children[0] = vector_retain(call->arguments[0]->children[0]);
    *out = TAKE(result);
    return STATUS_OK;
}

/* ---- Several into one. ---- */

DEFINE_BUILT(flatten) {
    const Vector *arrays = elements_of(build, 0);
    ListEntry entry = build_entry(build, 0);
    for (uint32_t i = 0; i < entry.length; i++)
        if (vector_is_null(arrays, entry.offset + i))
            return build_null(build);
    for (uint32_t i = 0; i < entry.length; i++)
        TRY(build_copy(build, target_of(build), arrays->children[0],
                       VECTOR_AT(arrays, ListEntry, entry.offset + i)));
    return build_close(build);
}

static Status bind_flatten(Binding *binding) {
    binding->call->type = element_field(binding, 0)->type;
    return binding->call->type->kind == TYPE_ARRAY ? STATUS_OK
                                                   : bind_fail(binding, 0, "an ARRAY of ARRAYs");
}

DEFINE_BUILT(zip) {
    VectorBuilder *structs = target_of(build);
    size_t count = build->call->argument_count;
    uint32_t longest = 0;
    for (size_t i = 0; i < count; i++)
        longest = MAX(longest, build_entry(build, i).length);
    for (uint32_t position = 0; position < longest; position++) {
        for (size_t i = 0; i < count; i++) {
            ListEntry entry = build_entry(build, i);
            uint32_t row = position < entry.length ? entry.offset + position : ROW_NONE;
            TRY(builder_append(builder_child(structs, i), elements_of(build, i),
                               (Selection){&row, 1}, build->err));
        }
        TRY(builder_close_row(structs, build->err));
    }
    return build_close(build);
}

/* A field is named after a column or a field, and else by its position. */
static Status bind_zip(Binding *binding) {
    Arena *arena = binding->context->arena;
    Field *fields;
    const Type *type;
    TRY(ARENA_ARRAY(arena, fields, binding->count, binding->err));
    for (size_t i = 0; i < binding->count; i++) {
        const Expr *array = binding->arguments[i];
        fields[i] =
            (Field){.name = array->name, .type = element_field(binding, i)->type, .nullable = true};
        if (!array->name)
            TRY(arena_printf(arena, &fields[i].name, binding->err, "%zu", i));
    }
    TRY(type_struct(arena, fields, binding->count, &type, binding->err));
    return bind_array_of(binding, type, false);
}

static Status join(Call *call) {
    const Vector *elements = call->arguments[0]->children[0];
    ListEntry entry = VECTOR_AT(call->arguments[0], ListEntry, call->row);
    Slice separator = SLICE("");
    for (uint32_t row = entry.offset; row < entry.offset + entry.length; row++) {
        bool is_null = vector_is_null(elements, row);
        if (is_null && call->argument_count < 3)
            continue;
        TRY(call_append(call, separator));
        TRY(call_append(call, is_null ? call->in[2].bytes : vector_string(elements, row)));
        separator = call->in[1].bytes;
    }
    return give_text(call);
}

static Status bind_join(Binding *binding) {
    const Type *strings;
    if (type_is_nested(element_field(binding, 0)->type))
        return bind_fail(binding, 0, "an ARRAY of STRINGs");
    TRY(type_array(binding->context->arena, type_simple(TYPE_STRING), true, &strings,
                   binding->err));
    return bind_coerce(binding, 0, strings);
}

#define SET(name, operation, description)                                                          \
    {                                                                                              \
        name, "array array", description, .vector = combine_sets, .bind = bind_two_arrays,         \
                                          .variant = (operation)                                   \
    }
#define EXTREME(name, sign, description)                                                           \
    {                                                                                              \
        name, "array", description, .vector = extreme_element, .bind = bind_extreme,               \
                                    .flags = FUNCTION_GIVES_NULL, .variant = (sign)                \
    }
#define INSERT(name, signature, position, description)                                             \
    {                                                                                              \
        name, signature, description,                                                              \
            .vector = insert_element, .bind = bind_insert,                                         \
            .flags = FUNCTION_SEES_NULL | ((position) ? 0 : FUNCTION_CAN_FAIL),                    \
            .variant = (position)                                                                  \
    }

const Function ARRAY_FUNCTIONS[] = {
    INSERT("array_append", "array any", -1, "The array with a value at its end"),
    {"array_compact", "array", "The array without its NULLs", .vector = remove_elements,
     .bind = bind_compact},
    {"array_distinct", "array -> same", "The array without repeats", .vector = combine_sets,
     .bind = bind_orderable, .variant = SET_UNION},
    SET("array_except", SET_EXCEPT, "The distinct elements that only the first array has"),
    INSERT("array_insert", "array int any", 0, "The array with a value at a position, from 1"),
    SET("array_intersect", SET_INTERSECT, "The distinct elements that both arrays have"),
    {"array_join", "array string string? -> string",
     "The elements as one string, with a separator and a stand-in for NULLs", join,
     .bind = bind_join},
    EXTREME("array_max", 1, "The largest element"),
    EXTREME("array_min", -1, "The smallest element"),
    INSERT("array_prepend", "array any", 1, "The array with a value at its start"),
    {"array_remove", "array any", "The array without the elements that equal a value",
     .vector = remove_elements, .bind = bind_remove},
    {"array_repeat", "any int", "An array of one value, so many times", .vector = repeat_element,
     .bind = bind_repeat, .flags = FUNCTION_SEES_NULL},
    SET("array_union", SET_UNION, "The distinct elements of both arrays"),
    {"arrays_overlap", "array array -> boolean", "Whether the arrays share an element", overlap,
     .bind = bind_two_arrays, .flags = FUNCTION_GIVES_NULL},
    {"arrays_zip", "array*", "An array of structs of the elements at each position", .vector = zip,
     .bind = bind_zip},
    {"flatten", "array", "The elements of an array of arrays, in one", .vector = flatten,
     .bind = bind_flatten, .flags = FUNCTION_GIVES_NULL},
    {"sequence", "any any any?", "The values from a start to a stop, by a step",
     .vector = make_sequence, .bind = bind_sequence, .flags = FUNCTION_CAN_FAIL},
    {"shuffle", "array word? -> same", "The elements in random order", .vector = shuffle,
     .bind = bind_shuffle, .flags = FUNCTION_VOLATILE},
    {"slice", "array int int -> same", "So many elements from a position, from 1",
     .vector = slice_array, .flags = FUNCTION_CAN_FAIL},
    {"sort_array", "array boolean? -> same", "The elements ascending, or descending if false",
     .vector = sort_array, .bind = bind_sort},
    {0},
};
