/* The two hashes that Spark defines for values of every type. */
#include "expr/functions/hash.h"

#include <math.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "expr/functions/strings.h"

/* Spark departs from MurmurHash3 in taking each byte of the tail as a signed word. */
static ALWAYS_INLINE uint32_t murmur(const void *data, size_t size, uint32_t hash) {
    const int8_t *bytes = data;
    size_t done = 0;
    for (uint32_t word; done + sizeof word <= size; done += sizeof word) {
        memcpy(&word, bytes + done, sizeof word);
        hash = murmur_mix(hash, word);
    }
    for (; done < size; done++)
        hash = murmur_mix(hash, (uint32_t)(int32_t)bytes[done]);
    return murmur_finish(hash, size);
}

uint32_t spark_murmur(Slice bytes, uint32_t seed) {
    return murmur(bytes.data, bytes.size, seed);
}

static ALWAYS_INLINE uint64_t hash_data(bool wide, const void *data, size_t size, uint64_t seed) {
    return wide ? XXH64(data, size, seed) : murmur(data, size, (uint32_t)seed);
}

/* As Java's BigInteger gives its bytes: the fewest, with the highest first. */
static uint64_t hash_large_decimal(bool wide, Int128 value, uint64_t seed) {
    uint8_t bytes[sizeof value];
    size_t start = sizeof bytes;
    do {
        bytes[--start] = (uint8_t)value;
        value >>= 8;
    } while (value != -(bytes[start] >> 7));
    return hash_data(wide, bytes + start, sizeof bytes - start, seed);
}

static uint64_t hash_nested(bool wide, const Vector *vector, uint32_t row, uint64_t seed);

static ALWAYS_INLINE uint64_t hash_row(bool wide, const Vector *vector, uint32_t row,
                                       uint64_t seed) {
    if (vector_is_null(vector, row))
        return seed;
    switch (vector->type->physical) {
    case PHYSICAL_I8:
        return hash_data(wide, &(int32_t){VECTOR_AT(vector, int8_t, row)}, 4, seed);
    case PHYSICAL_I16:
        return hash_data(wide, &(int32_t){VECTOR_AT(vector, int16_t, row)}, 4, seed);
    case PHYSICAL_I32:
        return hash_data(wide, &VECTOR_AT(vector, int32_t, row), 4, seed);
    case PHYSICAL_I64:
        return hash_data(wide, &VECTOR_AT(vector, int64_t, row), 8, seed);
    case PHYSICAL_I128:
        return hash_large_decimal(wide, VECTOR_AT(vector, Int128, row), seed);
    case PHYSICAL_F32: {
        float real = VECTOR_AT(vector, float, row) + 0.0F; /* has no negative zero */
        return hash_data(wide, &(float){isnan(real) ? NAN : real}, 4, seed);
    }
    case PHYSICAL_F64: {
        double real = VECTOR_AT(vector, double, row) + 0.0;
        return hash_data(wide, &(double){isnan(real) ? NAN : real}, 8, seed);
    }
    case PHYSICAL_STRING: {
        Slice text = vector_string(vector, row);
        return hash_data(wide, text.data, text.size, seed);
    }
    default:
        return hash_nested(wide, vector, row, seed);
    }
}

static uint64_t hash_nested(bool wide, const Vector *vector, uint32_t row, uint64_t seed) {
    ListEntry entry = vector->type->physical == PHYSICAL_LIST
                          ? VECTOR_AT(vector, ListEntry, row)
                          : (ListEntry){vector_slot(vector, row), 1};
    for (uint32_t i = 0; i < entry.length; i++)
        for (size_t field = 0; field < vector->type->field_count; field++)
            seed = hash_row(wide, vector->children[field], entry.offset + i, seed);
    return seed;
}

uint64_t spark_xxhash64(const Vector *vector, uint32_t row, uint64_t seed) {
    return hash_row(true, vector, row, seed);
}

static Status hash_values(Call *call, Vector **out) {
    TRY(call_new_result(call, out));
    int32_t *narrow = (*out)->values;
    uint64_t *wide = (*out)->values;
    for (size_t i = 0; i < call->argument_count; i++) {
        const Vector *argument = call->arguments[i];
        if (call->expr->type->kind == TYPE_LONG)
            FOR_EACH_ROW (row, call->rows)
                wide[row] = spark_xxhash64(argument, row, i ? wide[row] : SPARK_HASH_SEED);
        else
            FOR_EACH_ROW (row, call->rows)
                narrow[row] =
                    (int32_t)hash_row(false, argument, row, i ? narrow[row] : SPARK_HASH_SEED);
    }
    return STATUS_OK;
}

static Status bind_hash(Binding *binding) {
    for (size_t i = 0; i < binding->count; i++)
        if (!type_is_orderable(binding->arguments[i]->type))
            return error_set(binding->err, ERR_DATATYPE_MISMATCH__HASH_MAP_TYPE,
                             "%s cannot take %s, since equal maps may differ in order",
                             binding->name, type_name(binding->arguments[i]->type).text);
    return STATUS_OK;
}

#define HASH(name, result, description)                                                            \
    {                                                                                              \
        name, "any any* -> " result, description,                                                  \
            .vector = hash_values, .bind = bind_hash,                                              \
            .flags = FUNCTION_SEES_NULL | FUNCTION_NEVER_NULL                                      \
    }

const Function HASH_FUNCTIONS[] = {
    HASH("hash", "int", "Spark's 32-bit Murmur3 hash of the values"),
    HASH("xxhash64", "long", "Spark's 64-bit xxHash of the values"),
    {0},
};
