/* Scalars: their order, and their form inside a vector. */
#include "column/string_view_set.h"

int value_compare(const Type *type, Value a, Value b) {
    if (a.is_null || b.is_null)
        return b.is_null - a.is_null;
    if (type->physical == PHYSICAL_STRING)
        return slice_compare(a.bytes, b.bytes);
    if (type_is_float(type))
        return real_compare(a.real, b.real);
    return (a.integer > b.integer) - (a.integer < b.integer);
}

Status value_keep(Arena *arena, const Type *type, Value *value, Error *err) {
    if (value->is_null || type->physical != PHYSICAL_STRING)
        return STATUS_OK;
    return arena_copy(arena, value->bytes, &value->bytes, err);
}

Value value_load(const Type *type, const void *element) {
    switch (type->physical) {
#define LOAD_INTEGER(physical, name, T)                                                            \
    case physical:                                                                                 \
        return value_integer(*(const T *)element);
        INTEGER_PHYSICALS(LOAD_INTEGER)
    case PHYSICAL_F32:
        return value_real(*(const float *)element);
    case PHYSICAL_F64:
        return value_real(*(const double *)element);
    case PHYSICAL_STRING:
        return value_bytes(string_slice(element));
    default:
        return VALUE_NULL;
    }
}

void value_store(const Type *type, Value value, void *element) {
    switch (type->physical) {
#define STORE_INTEGER(physical, name, T)                                                           \
    case physical:                                                                                 \
        *(T *)element = (T)value.integer;                                                          \
        break;
        INTEGER_PHYSICALS(STORE_INTEGER)
    case PHYSICAL_F32:
        *(float *)element = (float)value.real;
        break;
    case PHYSICAL_F64:
        *(double *)element = value.real;
        break;
    case PHYSICAL_STRING:
        string_view_set(element, value.bytes);
        break;
    default:
        break;
    }
}
