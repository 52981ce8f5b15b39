/* | whether there are NULLs | a byte a row, if so | then by physical type:
 *
 *   fixed    the values
 *   string   a uint32 size for each row, then the bytes
 *   list     a uint32 length for each row, then each child's rows
 *   struct   each child's rows
 */
#include "column/serial.h"

enum { PREFETCH_DISTANCE = 16 };

static Status extend(Bytes *out, size_t size, uint8_t **space, Error *err) {
    TRY(bytes_reserve(out, size, err));
    *space = out->data + out->size;
    out->size += size;
    return STATUS_OK;
}

static Status write_nulls(const Vector *vector, Selection rows, Bytes *out, Error *err) {
    TRY(bytes_append_byte(out, vector->nulls != NULL, err));
    if (!vector->nulls)
        return STATUS_OK;
    uint8_t *nulls;
    TRY(extend(out, rows.count, &nulls, err));
    FOR_EACH_ROW (row, rows)
        *nulls++ = vector_is_null(vector, row);
    return STATUS_OK;
}

static Status write_strings(const Vector *vector, Selection rows, Bytes *out, Error *err) {
    uint8_t *space;
    size_t total = 0;
    TRY(extend(out, rows.count * sizeof(uint32_t), &space, err));
    FOR_EACH_ROW (row, rows) {
        uint32_t size = VECTOR_AT(vector, StringView, row).size;
        space = mempcpy(space, &size, sizeof size);
        total += size;
    }
    TRY(extend(out, total, &space, err));
    for (uint32_t i = 0; i < rows.count; i++) {
        uint32_t ahead = selection_row(rows, MIN(i + PREFETCH_DISTANCE, rows.count - 1));
        __builtin_prefetch(vector_string(vector, ahead).data);
        const StringView *view = &VECTOR_AT(vector, StringView, selection_row(rows, i));
        if (view->size <= STRING_INLINE_BYTES)
            memcpy(space, view->inline_bytes, STRING_INLINE_BYTES);
        else
            memcpy(space, view->pointer, view->size);
        space += view->size;
    }
    return STATUS_OK;
}

/* A struct's row is a run of one in its children. */
static ListEntry entry_at(const Vector *vector, uint32_t row) {
    if (vector->type->physical == PHYSICAL_STRUCT)
        return (ListEntry){vector_slot(vector, row), 1};
    return vector_is_null(vector, row) ? (ListEntry){0} : VECTOR_AT(vector, ListEntry, row);
}

static Status write_nested(const Vector *vector, Selection rows, Bytes *out, Error *err) {
    size_t total = 0;
    FOR_EACH_ROW (row, rows) {
        uint32_t length = entry_at(vector, row).length;
        if (vector->type->physical == PHYSICAL_LIST)
            TRY(bytes_append(out, &length, sizeof length, err));
        total += length;
    }
    if (total >= UINT32_MAX)
        return error_set(err, ERR_LIMIT_EXCEEDED, "a batch holds more than 2^32 list elements");
    SCOPED(memory_free) uint32_t *children = NULL;
    TRY(MEMORY_ARRAY(out->budget, children, total, err));
    uint32_t count = 0;
    FOR_EACH_ROW (row, rows) {
        ListEntry entry = entry_at(vector, row);
        for (uint32_t i = 0; i < entry.length; i++)
            children[count++] = entry.offset + i;
    }
    for (size_t i = 0; i < vector->type->field_count; i++)
        TRY(vector_serialise(vector->children[i], (Selection){children, count}, out, err));
    return STATUS_OK;
}

Status vector_serialise(const Vector *vector, Selection rows, Bytes *out, Error *err) {
    TRY(write_nulls(vector, rows, out, err));
    if (type_is_nested(vector->type))
        return write_nested(vector, rows, out, err);
    if (vector->type->physical == PHYSICAL_STRING)
        return write_strings(vector, rows, out, err);
    SCOPED(vector_release) Vector *flat = NULL;
    TRY(vector_gather(out->budget, vector, rows, &flat, err));
    return bytes_append(out, flat->values, rows.count * type_width(vector->type), err);
}

static const uint8_t *consume(const Buffer *buffer, size_t *offset, size_t size) {
    *offset += size;
    return buffer->data + *offset - size;
}

static uint32_t size_at(const uint8_t *sizes, uint32_t row) {
    uint32_t size;
    memcpy(&size, sizes + row * sizeof size, sizeof size);
    return size;
}

static Status read_values(Buffer *buffer, size_t *offset, Vector *vector, uint32_t *child_count,
                          Error *err) {
    uint32_t count = vector->count;
    Physical physical = vector->type->physical;
    if (physical != PHYSICAL_STRING && physical != PHYSICAL_LIST) {
        size_t size = count * type_width(vector->type);
        if (size)
            memcpy(vector->values, consume(buffer, offset, size), size);
        *child_count = count;
        return STATUS_OK;
    }
    const uint8_t *sizes = consume(buffer, offset, count * sizeof(uint32_t));
    for (uint32_t row = 0; row < count; row++) {
        uint32_t size = size_at(sizes, row);
        if (physical == PHYSICAL_STRING)
            ((StringView *)vector->values)[row] =
                string_view((const char *)consume(buffer, offset, size), size);
        else
            ((ListEntry *)vector->values)[row] = (ListEntry){*child_count, size};
        *child_count += size;
    }
    return physical == PHYSICAL_STRING ? vector_keep_buffer(vector, buffer, err) : STATUS_OK;
}

Status vector_deserialise(Budget *budget, Buffer *buffer, size_t *offset, const Type *type,
                          uint32_t count, Vector **out, Error *err) {
    SCOPED(vector_release) Vector *vector = NULL;
    TRY(vector_create_unset(budget, type, count, &vector, err));
    if (*consume(buffer, offset, 1)) {
        TRY(vector_add_nulls(vector, err));
        memcpy(vector->nulls, consume(buffer, offset, count), count);
    }
    uint32_t child_count = 0;
    TRY(read_values(buffer, offset, vector, &child_count, err));
    for (size_t i = 0; i < type->field_count; i++)
        TRY(vector_deserialise(budget, buffer, offset, type->fields[i].type, child_count,
                               &vector->children[i], err));
    *out = TAKE(vector);
    return STATUS_OK;
}
