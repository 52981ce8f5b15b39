/* The rules are in the format's VariantShredding.md. At each level, `typed_value` holds what fits
 * its type, and `value` the rest, in the variant encoding; an object may be in both. */
#include "formats/parquet/unshred.h"

#include "column/variant_builder.h"

typedef struct Unshredder {
    const ParquetFile *file;
    const char *column;
    Slice metadata;
    VariantBuilder builder;
    Bytes bytes;
} Unshredder;

/* One level of one row. A vector is NULL where its column is absent or NULL. */
typedef struct Level {
    const Vector *value, *typed;
    uint32_t row;
} Level;

static const Field *field_named(const Type *group, const char *name) {
    for (const Field *field = group->fields; field < group->fields + group->field_count; field++)
        if (strcmp(field->name, name) == 0)
            return field;
    return NULL;
}

static bool is_level(const Type *group) {
    if (group->kind != TYPE_STRUCT)
        return false;
    const Field *value = field_named(group, "value");
    const Field *typed = field_named(group, "typed_value");
    if (value ? value->type->kind != TYPE_BINARY : !typed)
        return false;
    for (size_t i = 0; typed && i < typed->type->field_count; i++)
        if (typed->type->kind == TYPE_MAP || !is_level(typed->type->fields[i].type))
            return false;
    return true;
}

bool is_stored_variant(const Type *type) {
    const Field *metadata = is_level(type) ? field_named(type, "metadata") : NULL;
    return metadata && metadata->type->kind == TYPE_BINARY;
}

static const Vector *present(const Vector *group, uint32_t row, const char *name) {
    const Field *field = field_named(group->type, name);
    if (!field || vector_is_null(group, row))
        return NULL;
    const Vector *child = group->children[field - group->type->fields];
    return vector_is_null(child, vector_slot(group, row)) ? NULL : child;
}

static Level level_at(const Vector *group, uint32_t row) {
    return (Level){present(group, row, "value"), present(group, row, "typed_value"),
                   vector_slot(group, row)};
}

static Status malformed(const Unshredder *unshredder, Error *err) {
    return error_set(err, ERR_MALFORMED_VARIANT,
                     "a VARIANT in column `%s` of %s is malformed, or has a type that Spark lacks",
                     unshredder->column, input_path(unshredder->file->input));
}

static Status open_value(const Unshredder *unshredder, Level level, Variant *out, Error *err) {
    Slice value = vector_string(level.value, level.row);
    *out = (Variant){(const uint8_t *)unshredder->metadata.data, (const uint8_t *)value.data};
    return variant_is_valid(unshredder->metadata, value) ? STATUS_OK : malformed(unshredder, err);
}

static Status add_level(Unshredder *unshredder, Level level, Error *err);

static Status add_object(Unshredder *unshredder, Level level, Error *err) {
    VariantBuilder *builder = &unshredder->builder;
    VariantMark mark = variant_mark(builder);
    const Type *type = level.typed->type;
    for (size_t i = 0; i < type->field_count; i++) {
        Level member = level_at(level.typed->children[i], vector_slot(level.typed, level.row));
        if (!member.value && !member.typed)
            continue;
        TRY(variant_next_member(builder, slice_of(type->fields[i].name), err));
        TRY(add_level(unshredder, member, err));
    }
    if (level.value) {
        Variant rest;
        TRY(open_value(unshredder, level, &rest, err));
        if (variant_kind(rest) != VARIANT_OBJECT)
            return malformed(unshredder, err);
        for (uint32_t i = 0, count = variant_count(rest); i < count; i++) {
            TRY(variant_next_member(builder, variant_key(rest, i), err));
            TRY(variant_add(builder, variant_child(rest, i), err));
        }
    }
    return variant_close(builder, mark, VARIANT_OBJECT, err);
}

static Status add_level(Unshredder *unshredder, Level level, Error *err) {
    VariantBuilder *builder = &unshredder->builder;
    if (!level.typed) {
        Variant variant = variant_open((Slice){0});
        if (level.value)
            TRY(open_value(unshredder, level, &variant, err));
        return variant_add(builder, variant, err);
    }
    if (level.typed->type->kind == TYPE_STRUCT)
        return add_object(unshredder, level, err);
    if (level.value)
        return malformed(unshredder, err);
    if (level.typed->type->kind != TYPE_ARRAY)
        return variant_add_row(builder, level.typed, level.row, err);
    VariantMark mark = variant_mark(builder);
    ListEntry entry = VECTOR_AT(level.typed, ListEntry, level.row);
    for (uint32_t i = 0; i < entry.length; i++) {
        TRY(variant_next_element(builder, err));
        TRY(add_level(unshredder, level_at(level.typed->children[0], entry.offset + i), err));
    }
    return variant_close(builder, mark, VARIANT_ARRAY, err);
}

static Status unshred_row(Unshredder *unshredder, const Vector *stored, uint32_t row, Error *err) {
    const Vector *metadata = present(stored, row, "metadata");
    Level level = level_at(stored, row);
    if (!metadata)
        return malformed(unshredder, err);
    unshredder->metadata = vector_string(metadata, level.row);
    unshredder->bytes.size = 0;
    if (level.typed || !level.value) {
        TRY(add_level(unshredder, level, err));
        return variant_finish(&unshredder->builder, &unshredder->bytes, err);
    }
    Variant plain;
    TRY(open_value(unshredder, level, &plain, err));
    TRY(bytes_append_slice(&unshredder->bytes, variant_metadata_bytes(plain), err));
    return bytes_append_slice(&unshredder->bytes, variant_value_bytes(plain), err);
}

static void unshredder_release(Unshredder *unshredder) {
    variant_builder_release(&unshredder->builder);
    bytes_release(&unshredder->bytes);
}

Status unshred(const ParquetFile *file, const char *column, const Vector *stored, Selection wanted,
               Vector **out, Error *err) {
    Budget *budget = file->runtime->budget;
    SCOPED(unshredder_release)
    Unshredder unshredder = {.file = file,
                             .column = column,
                             .builder = variant_builder_start(budget),
                             .bytes.budget = budget};
    SCOPED(vector_release) Vector *variants = NULL;
    TRY(vector_create(budget, type_simple(TYPE_VARIANT), stored->count, &variants, err));
    FOR_EACH_ROW (row, wanted) {
        Value value = VALUE_NULL;
        if (!vector_is_null(stored, row)) {
            TRY(unshred_row(&unshredder, stored, row, err));
            value = value_bytes(bytes_slice(&unshredder.bytes));
        }
        TRY(vector_set(variants, row, value, err));
    }
    *out = TAKE(variants);
    return STATUS_OK;
}
