/* Works down the path one vector at a time. `slots` has the rows, in the vector at hand, of the
 * levels that are still live. Those have the highest definition until they meet a NULL or an empty
 * list, so a vector without NULLs costs nothing. No loop branches on the data of a row. */
#include "formats/parquet/shred.h"

#include "base/cpu.h"
#include "base/limits.h"
#include "column/variant.h"

typedef struct Levels Levels;

/* A list's first elements are written whatever its length, so there is room for that many more. */
enum { SHORT_LIST = 8 };

static void levels_release(Levels *levels) {
    memory_free(&levels->rows);
    *levels = (Levels){0};
}

void shredded_release(Shredded *shredded) {
    levels_release(&shredded->levels);
    levels_release(&shredded->spare);
    vector_release(&shredded->variant_field);
}

/* The contents are lost. */
static Status levels_reserve(Budget *budget, Levels *levels, size_t count, Error *err) {
    if (levels->rows && count <= levels->capacity)
        return STATUS_OK;
    size_t capacity = MAX(count, levels->capacity * 2);
    levels_release(levels);
    TRY(memory_allocate(budget, capacity + SHORT_LIST, sizeof(uint32_t) + 2, &levels->rows, err));
    levels->definitions = (uint8_t *)(levels->rows + capacity + SHORT_LIST);
    levels->repetitions = levels->definitions + capacity;
    levels->capacity = capacity;
    return STATUS_OK;
}

/* Turns the live rows into slots of the vector's values, or rows of its fields. */
static void find_slots(const Vector *vector, Shredded *out) {
    if (vector->shape == VECTOR_FLAT)
        return;
    const uint32_t *indices = vector->indices, *rows = out->slots;
    uint32_t *slots = out->levels.rows;
    for (size_t i = 0, count = out->value_count; i < count; i++)
        slots[i] = indices ? indices[rows[i]] : 0;
    out->slots = slots;
}

static bool has_live_null(const Vector *vector, const Shredded *out) {
    enum { NEAR_ROWS = 16 };
    if (!vector->nulls || out->value_count == 0)
        return false;
    /* NULLs that are common show at once, and otherwise this is quicker than dropping none. */
    for (size_t start = 0; start < out->value_count; start += NEAR_ROWS) {
        uint8_t any = 0;
        for (size_t i = start; i < MIN(start + NEAR_ROWS, out->value_count); i++)
            any |= vector->nulls[out->slots[i] & vector->row_mask];
        if (any)
            return true;
    }
    return false;
}

/* `all_live` is a constant. */
static ALWAYS_INLINE void drop_nulls(const Vector *vector, uint8_t level, bool all_live,
                                     Shredded *out) {
    const uint8_t *nulls = vector->nulls, defined = out->defined;
    const uint32_t *rows = out->slots, mask = vector->row_mask;
    uint8_t *definitions = out->levels.definitions;
    uint32_t *kept = out->levels.rows;
    size_t kept_count = 0;
    for (size_t i = 0, live = 0, count = out->value_count; live < count; i++) {
        uint32_t row = rows[live];
        uint8_t old = all_live ? defined : definitions[i], is_live = old == defined;
        uint8_t is_null = nulls[row & mask] & is_live;
        definitions[i] = (uint8_t)(old - (-is_null & (defined - level)));
        kept[kept_count] = row;
        kept_count += is_live ^ is_null;
        live += is_live;
    }
    out->definitions = definitions;
    out->slots = kept;
    out->value_count = kept_count;
}

/* The live levels whose rows are NULL end at `level`. */
static void pass_optional(const Vector *vector, uint8_t level, Shredded *out) {
    if (!has_live_null(vector, out))
        return;
    if (out->definitions)
        drop_nulls(vector, level, false, out);
    else
        drop_nulls(vector, level, true, out);
}

typedef uint32_t ShortList __attribute__((vector_size(SHORT_LIST * sizeof(uint32_t))));

static ALWAYS_INLINE void list_rows(ListEntry list, uint32_t *out) {
    ShortList rows = (ShortList){0, 1, 2, 3, 4, 5, 6, 7} + list.offset;
    size_t done = 0;
    do {
        memcpy(out + done, &rows, sizeof rows);
        rows += SHORT_LIST;
        done += SHORT_LIST;
    } while (UNLIKELY(done < list.length));
}

/* Fills `spare`, which has the levels of later elements already. The old levels are all there. */
VECTORISED static void spread_lists(const ListEntry *lists, uint8_t level, const Shredded *out) {
    const Levels old = out->levels, new = out->spare;
    const uint32_t *slots = out->slots;
    const uint8_t defined = out->defined;
    size_t last = out->value_count - 1, live = 0, next = 0, elements = 0;
    for (size_t i = 0, count = out->level_count; i < count; i++) {
        uint32_t is_live = old.definitions[i] == defined;
        ListEntry list = lists[slots[MIN(live, last)]];
        list.length &= -is_live;
        uint32_t has_none = list.length == 0;
        list_rows(list, new.rows + elements);
        new.definitions[next] =
            (uint8_t)(old.definitions[i] - (-(has_none & is_live) & (defined - level)));
        new.repetitions[next] = old.repetitions[i];
        elements += list.length;
        next += list.length + has_none;
        live += is_live;
    }
}

/* An empty list ends at `level`. */
static Status enter_list(const Vector *vector, uint8_t level, uint8_t repetition, Shredded *out,
                         Error *err) {
    if (!out->definitions)
        memset(out->levels.definitions, out->defined, out->level_count);
    if (!out->repetitions)
        out->repetitions = memset(out->levels.repetitions, 0, out->level_count);
    if (out->value_count == 0)
        return STATUS_OK;
    const ListEntry *lists = vector->values;
    size_t elements = 0, total = out->level_count - out->value_count;
    for (size_t i = 0; i < out->value_count; i++) {
        uint32_t length = lists[out->slots[i]].length;
        elements += length;
        total += length == 0;
    }
    total += elements;
    TRY(levels_reserve(out->budget, &out->spare, total, err));
    Levels new = out->spare;
    memset(new.definitions, out->defined, total);
    memset(new.repetitions, repetition, total);
    spread_lists(lists, level, out);
    out->spare = out->levels;
    out->levels = new;
    out->definitions = elements < total ? new.definitions : NULL;
    out->repetitions = new.repetitions;
    out->slots = new.rows;
    out->level_count = total;
    out->value_count = elements;
    return STATUS_OK;
}

/* Its two stored fields are required, so they add no level. */
static Status enter_variant(size_t field, Shredded *out, Error *err) {
    Selection slots = {out->slots, (uint32_t)out->value_count};
    vector_release(&out->variant_field);
    TRY(variant_stored_field(out->budget, out->leaf, slots, field, &out->variant_field, err));
    for (uint32_t i = 0; i < slots.count; i++)
        out->levels.rows[i] = i;
    out->slots = out->levels.rows;
    out->leaf = out->variant_field;
    return STATUS_OK;
}

_Static_assert(2 * LIMIT_TYPE_DEPTH + 1 <= UINT8_MAX, "a level fits in a byte");

static Status descend(const Vector *vector, FieldPath path, Shredded *out, Error *err) {
    uint8_t level = 0, repetition = 0;
    pass_optional(vector, level++, out);
    find_slots(vector, out);
    for (size_t step = 0; step < path.depth && vector->type->kind != TYPE_VARIANT; step++) {
        TypeKind kind = vector->type->kind;
        if (kind != TYPE_STRUCT) {
            if (repetition == 0)
                out->null_containers = (uint32_t)(out->level_count - out->value_count);
            TRY(enter_list(vector, level++, ++repetition, out, err));
        }
        vector = vector->children[path.steps[step]];
        if (kind != TYPE_MAP || path.steps[step] != 0)
            pass_optional(vector, level++, out);
        else if (has_live_null(vector, out))
            return error_set(err, ERR_NULL_MAP_KEY, "a map's key cannot be NULL");
        find_slots(vector, out);
    }
    out->leaf = vector;
    return vector->type->kind == TYPE_VARIANT ? enter_variant(path.steps[path.depth - 1], out, err)
                                              : STATUS_OK;
}

VECTORISED static const uint32_t *count_from(uint32_t start, uint32_t count, uint32_t *out) {
    for (uint32_t i = 0; i < count; i++)
        out[i] = start + i;
    return out;
}

Status shred(const Vector *column, const StoredLeaf *leaf, Selection rows, uint32_t start,
             uint32_t end, Shredded *out, Error *err) {
    uint32_t count = end - start;
    TRY(levels_reserve(out->budget, &out->levels, count, err));
    out->level_count = out->value_count = count;
    out->definitions = out->repetitions = NULL;
    out->null_containers = 0;
    out->defined = leaf->max_definition;
    if (leaf->path.depth == 0 && !rows.rows && !column->nulls && column->indices) {
        out->leaf = column;
        out->slots = column->indices + start;
        return STATUS_OK;
    }
    out->slots = rows.rows ? rows.rows + start : count_from(start, count, out->levels.rows);
    return descend(column, leaf->path, out, err);
}
