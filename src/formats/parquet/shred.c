/* Works down the path one vector at a time, on arrays of (row, definition, repetition). An entry
 * whose definition level has fallen behind met a NULL or an empty list, and is only carried along.
 */
#include "formats/parquet/shred.h"

#include "base/limits.h"
#include "column/variant.h"

typedef struct Levels Levels;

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
    TRY(memory_allocate(budget, capacity, sizeof(uint32_t) + 2, &levels->rows, err));
    levels->definitions = (uint8_t *)(levels->rows + capacity);
    levels->repetitions = levels->definitions + capacity;
    levels->capacity = capacity;
    return STATUS_OK;
}

/* Turns rows into slots; `rows` and `slots` may be the same array. */
static const uint32_t *find_slots(const Vector *leaf, const uint32_t *rows, size_t count,
                                  uint32_t *slots) {
    if (leaf->shape == VECTOR_FLAT)
        return rows;
    const uint32_t *indices = leaf->indices;
    for (size_t i = 0; i < count; i++)
        slots[i] = indices ? indices[rows[i]] : 0;
    return slots;
}

static void shred_flat(const Vector *leaf, const uint32_t *rows, Shredded *out) {
    size_t count = out->level_count;
    uint32_t *kept = out->levels.rows;
    size_t kept_count = count;
    if (leaf->nulls) {
        const uint8_t *nulls = leaf->nulls;
        uint8_t *definitions = out->levels.definitions;
        uint32_t mask = leaf->row_mask;
        kept_count = 0;
        for (size_t i = 0; i < count; i++) {
            uint32_t row = rows[i];
            uint8_t present = !nulls[row & mask];
            definitions[i] = present;
            kept[kept_count] = row;
            kept_count += present;
        }
        rows = kept;
    }
    out->definitions = kept_count < count ? out->levels.definitions : NULL;
    out->value_count = kept_count;
    out->slots = find_slots(leaf, rows, kept_count, kept);
}

/* Lifts the live entries that are not NULL to the next level, and returns how many there are. */
static size_t pass_optional(const Vector *vector, uint8_t level, Shredded *out) {
    size_t present = 0;
    for (size_t i = 0; i < out->level_count; i++) {
        if (out->levels.definitions[i] == level && !vector_is_null(vector, out->levels.rows[i])) {
            out->levels.definitions[i]++;
            present++;
        }
    }
    return present;
}

static Status pass_map_key(const Vector *vector, uint8_t level, const Shredded *out, Error *err) {
    for (size_t i = 0; vector->nulls && i < out->level_count; i++)
        if (out->levels.definitions[i] == level && vector_is_null(vector, out->levels.rows[i]))
            return error_set(err, ERR_NULL_MAP_KEY, "a map's key cannot be NULL");
    return STATUS_OK;
}

static void enter_struct(const Vector *vector, uint8_t level, Shredded *out) {
    for (size_t i = 0; vector->shape != VECTOR_FLAT && i < out->level_count; i++)
        if (out->levels.definitions[i] == level)
            out->levels.rows[i] = vector_slot(vector, out->levels.rows[i]);
}

static ListEntry live_list(const Vector *vector, const Levels *levels, size_t i, uint8_t level) {
    return levels->definitions[i] == level ? VECTOR_AT(vector, ListEntry, levels->rows[i])
                                           : (ListEntry){0};
}

static Status enter_list(const Vector *vector, uint8_t level, uint8_t repetition, Shredded *out,
                         Error *err) {
    Levels old = out->levels;
    size_t total = 0;
    for (size_t i = 0; i < out->level_count; i++)
        total += MAX(live_list(vector, &old, i, level).length, 1U);
    TRY(levels_reserve(out->budget, &out->spare, total, err));
    Levels new = out->spare;
    for (size_t i = 0, next = 0; i < out->level_count; i++) {
        ListEntry list = live_list(vector, &old, i, level);
        new.rows[next] = list.offset;
        new.definitions[next] = old.definitions[i] + (list.length > 0);
        new.repetitions[next++] = old.repetitions[i];
        for (uint32_t element = 1; element < list.length; element++) {
            new.rows[next] = list.offset + element;
            new.definitions[next] = level + 1;
            new.repetitions[next++] = repetition;
        }
    }
    out->levels = new;
    out->spare = old;
    out->level_count = total;
    return STATUS_OK;
}

static void keep_values(uint8_t level, Shredded *out) {
    uint32_t *rows = out->levels.rows;
    size_t count = 0;
    for (size_t i = 0; i < out->level_count; i++) {
        rows[count] = rows[i];
        count += out->levels.definitions[i] == level;
    }
    out->definitions = count < out->level_count ? out->levels.definitions : NULL;
    out->value_count = count;
    out->slots = find_slots(out->leaf, rows, count, rows);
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

static Status shred_nested(const Vector *vector, FieldPath path, Shredded *out, Error *err) {
    memset(out->levels.definitions, 0, out->level_count);
    memset(out->levels.repetitions, 0, out->level_count);
    uint8_t level = 0;
    uint8_t repetition = 0;
    size_t present = pass_optional(vector, level++, out);
    for (size_t step = 0; step < path.depth && vector->type->kind != TYPE_VARIANT; step++) {
        TypeKind kind = vector->type->kind;
        if (kind == TYPE_STRUCT) {
            enter_struct(vector, level, out);
        } else {
            if (repetition == 0)
                out->null_containers = (uint32_t)(out->level_count - present);
            TRY(enter_list(vector, level++, ++repetition, out, err));
        }
        vector = vector->children[path.steps[step]];
        if (kind == TYPE_MAP && path.steps[step] == 0)
            TRY(pass_map_key(vector, level, out, err));
        else
            present = pass_optional(vector, level++, out);
    }
    out->leaf = vector;
    out->repetitions = repetition ? out->levels.repetitions : NULL;
    keep_values(level, out);
    return vector->type->kind == TYPE_VARIANT ? enter_variant(path.steps[path.depth - 1], out, err)
                                              : STATUS_OK;
}

Status shred(const Vector *column, FieldPath path, Selection rows, uint32_t start, uint32_t end,
             Shredded *out, Error *err) {
    uint32_t count = end - start;
    TRY(levels_reserve(out->budget, &out->levels, count, err));
    out->level_count = count;
    out->repetitions = NULL;
    out->null_containers = 0;
    out->leaf = column;
    if (path.depth == 0 && !rows.rows && !column->nulls && column->indices) {
        out->definitions = NULL;
        out->value_count = count;
        out->slots = column->indices + start;
        return STATUS_OK;
    }
    uint32_t *own_rows = out->levels.rows;
    if (!rows.rows)
        for (size_t i = 0; i < count; i++)
            own_rows[i] = start + (uint32_t)i;
    if (path.depth == 0) {
        shred_flat(column, rows.rows ? rows.rows + start : own_rows, out);
        return STATUS_OK;
    }
    if (rows.rows)
        memcpy(own_rows, rows.rows + start, count * sizeof *own_rows);
    return shred_nested(column, path, out, err);
}
