/* Making vectors, and keeping alive what they point at. */
#include "base/limits.h"
#include "column/vector_internal.h"

enum { SPARE_NULLS_ROWS = 8192, FIRST_TEXT_CHUNK = 256, LARGEST_TEXT_CHUNK = 256 << 10 };

Value vector_get(const Vector *vector, uint32_t row) {
    if (vector_is_null(vector, row))
        return VALUE_NULL;
    size_t offset = vector_slot(vector, row) * type_width(vector->type);
    return value_load(vector->type, (const char *)vector->values + offset);
}

Vector *vector_retain(const Vector *vector) {
    Vector *shared = (Vector *)vector;
    if (shared)
        atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

static void owner_release(Owner owner) {
    if (owner.kind == OWNER_MEMORY)
        memory_free(&owner.object);
    else if (owner.kind == OWNER_BUFFER)
        buffer_release(&(Buffer *){owner.object});
    else
        vector_release(&(Vector *){owner.object});
}

void vector_release(Vector **vector) {
    Vector *released = TAKE(*vector);
    if (!released || atomic_fetch_sub_explicit(&released->references, 1, memory_order_acq_rel) > 1)
        return;
    VectorOwners *owners = released->owners;
    for (size_t i = 0; i < owners->child_count; i++)
        vector_release(&owners->children[i]);
    for (size_t i = 0; i < owners->count; i++)
        owner_release(owners->items[i]);
    if (owners->items != owners->first)
        memory_free(&owners->items);
    memory_free(&owners->values_block);
    memory_free(&owners->nulls_block);
    memory_free(&released);
}

Status vector_allocate(Budget *budget, const Type *type, uint32_t count, size_t data_bytes,
                       size_t child_count, Vector **out, Error *err) {
    size_t header_bytes =
        (sizeof(Vector) + sizeof(VectorOwners) + child_count * sizeof(Vector *) + 15) & ~(size_t)15;
    size_t spare_bytes = data_bytes && count <= SPARE_NULLS_ROWS ? MEMORY_PADDING + count : 0;
    uint8_t *block;
    TRY(MEMORY_ARRAY(budget, block, header_bytes + data_bytes + spare_bytes, err));
    memset(block, 0, header_bytes);
    Vector *vector = (Vector *)block;
    VectorOwners *owners = (VectorOwners *)(vector + 1);
    owners->items = owners->first;
    owners->capacity = COUNT_OF(owners->first);
    owners->child_count = child_count;
    if (child_count)
        vector->children = owners->children = (Vector **)(owners + 1);
    if (spare_bytes)
        owners->spare_nulls = block + header_bytes + data_bytes + MEMORY_PADDING;
    vector->type = type;
    vector->count = count;
    vector->row_mask = UINT32_MAX;
    vector->values = block + header_bytes;
    vector->budget = budget;
    vector->owners = owners;
    atomic_init(&vector->references, 1);
    *out = vector;
    return STATUS_OK;
}

Status vector_create_unset(Budget *budget, const Type *type, uint32_t count, Vector **out,
                           Error *err) {
    return vector_allocate(budget, type, count, count * type_width(type), type->field_count, out,
                           err);
}

Status vector_create(Budget *budget, const Type *type, uint32_t count, Vector **out, Error *err) {
    TRY(vector_create_unset(budget, type, count, out, err));
    memset((*out)->values, 0, count * type_width(type));
    return STATUS_OK;
}

Status vector_create_dictionary(Budget *budget, const Vector *dictionary, uint32_t count,
                                Vector **out, Error *err) {
    Vector *vector;
    TRY(vector_allocate(budget, dictionary->type, count, count * sizeof(uint32_t), 0, &vector,
                        err));
    vector->shape = VECTOR_DICTIONARY;
    vector->indices = vector->values;
    vector->values = dictionary->values;
    vector->children = dictionary->children;
    vector->dictionary = vector_retain(dictionary);
    vector->owners->items[vector->owners->count++] = (Owner){OWNER_VECTOR, vector->dictionary};
    *out = vector;
    return STATUS_OK;
}

Status vector_add_nulls(Vector *vector, Error *err) {
    if (vector->nulls)
        return STATUS_OK;
    VectorOwners *owners = vector->owners;
    size_t count = vector->shape == VECTOR_CONSTANT ? 1 : vector->count;
    if (owners->spare_nulls) {
        vector->nulls = memset(owners->spare_nulls, 0, count);
        return STATUS_OK;
    }
    memory_free(&owners->nulls_block);
    TRY(memory_allocate_zeroed(vector->budget, count, 1, &owners->nulls_block, err));
    vector->nulls = owners->nulls_block;
    return STATUS_OK;
}

static Status reserve_owner(Vector *vector, Error *err) {
    VectorOwners *owners = vector->owners;
    if (owners->count < owners->capacity)
        return STATUS_OK;
    Owner *items;
    TRY(MEMORY_ARRAY(vector->budget, items, owners->capacity * 4, err));
    memcpy(items, owners->items, owners->count * sizeof *items);
    if (owners->items != owners->first)
        memory_free(&owners->items);
    owners->items = items;
    owners->capacity *= 4;
    return STATUS_OK;
}

static bool was_just_kept(const VectorOwners *owners, const void *object) {
    for (size_t back = 1; back <= MIN(owners->count, 4); back++)
        if (owners->items[owners->count - back].object == object)
            return true;
    return false;
}

Status vector_keep_buffer(Vector *vector, Buffer *buffer, Error *err) {
    if (!buffer || was_just_kept(vector->owners, buffer))
        return STATUS_OK;
    TRY(reserve_owner(vector, err));
    vector->owners->items[vector->owners->count++] = (Owner){OWNER_BUFFER, buffer_retain(buffer)};
    return STATUS_OK;
}

Status vector_keep_vector(Vector *vector, const Vector *other, Error *err) {
    if (!other || other == vector || was_just_kept(vector->owners, other))
        return STATUS_OK;
    TRY(reserve_owner(vector, err));
    vector->owners->items[vector->owners->count++] = (Owner){OWNER_VECTOR, vector_retain(other)};
    return STATUS_OK;
}

static Status allocate_text(Vector *vector, size_t size, char **out, Error *err) {
    TRY(reserve_owner(vector, err));
    TRY(MEMORY_ARRAY(vector->budget, *out, size, err));
    vector->owners->items[vector->owners->count++] = (Owner){OWNER_MEMORY, *out};
    vector->owners->text_total += size;
    return STATUS_OK;
}

Status vector_add_text_chunk(Vector *vector, size_t size, Error *err) {
    VectorOwners *owners = vector->owners;
    size_t usual = MIN(MAX(owners->text_total, FIRST_TEXT_CHUNK), LARGEST_TEXT_CHUNK);
    size = MAX(size, usual);
    TRY(allocate_text(vector, size, &owners->text, err));
    owners->text_free = size;
    return STATUS_OK;
}

Status vector_string_space(Vector *vector, size_t size, char **out, Error *err) {
    VectorOwners *owners = vector->owners;
    if (size >= LARGEST_TEXT_CHUNK / 16)
        return allocate_text(vector, size, out, err);
    if (!owners->text || size > owners->text_free)
        TRY(vector_add_text_chunk(vector, size, err));
    *out = owners->text;
    owners->text += size;
    owners->text_free -= size;
    return STATUS_OK;
}

Status vector_set(Vector *vector, uint32_t row, Value value, Error *err) {
    size_t width = type_width(vector->type);
    void *element = (char *)vector->values + row * width;
    if (value.is_null) {
        TRY(vector_add_nulls(vector, err));
        vector->nulls[row] = 1;
        memset(element, 0, width);
        return STATUS_OK;
    }
    if (vector->nulls)
        vector->nulls[row] = 0;
    size_t size = vector->type->physical == PHYSICAL_STRING ? value.bytes.size : 0;
    if (size > LIMIT_VALUE_BYTES)
        return error_set(err, ERR_LIMIT_EXCEEDED, "a value of %zu bytes is over the limit of %d",
                         size, LIMIT_VALUE_BYTES);
    value_store(vector->type, value, element);
    return size > STRING_INLINE_BYTES ? vector_own_string(vector, element, err) : STATUS_OK;
}

Status vector_constant(Budget *budget, const Type *type, Value value, uint32_t count, Vector **out,
                       Error *err) {
    SCOPED(vector_release) Vector *vector = NULL;
    TRY(vector_create(budget, type, 1, &vector, err));
    TRY(vector_set(vector, 0, value, err));
    for (size_t i = 0; i < type->field_count; i++)
        TRY(vector_constant(budget, type->fields[i].type, VALUE_NULL, 1, &vector->children[i],
                            err));
    vector->shape = VECTOR_CONSTANT;
    vector->row_mask = 0;
    vector->count = count;
    *out = TAKE(vector);
    return STATUS_OK;
}
