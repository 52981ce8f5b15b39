/* Whole ranges are copied or converted without a look at the NULLs, which are zeroed afterwards. */
#include "column/arrow_run.h"

#include "base/cpu.h"
#include "base/limits.h"
#include "column/arrow_format.h"
#include "column/decimal.h"
#include "column/string_pack.h"
#include "silt_arrow.h"

static Status import_nulls(ArrowRun run, Vector *vector, Error *err) {
    const uint8_t *bits = run.array->null_count ? run.array->buffers[0] : NULL;
    if (!bits)
        return STATUS_OK;
    TRY(vector_add_nulls(vector, err));
    uint8_t *nulls = vector->nulls, any = 0;
    for (size_t row = 0; row < run.count; row++) {
        size_t slot = (size_t)run.start + row;
        if (slot % 8 == 0 && row + 8 <= run.count) {
            uint64_t spread = (uint8_t)~bits[slot / 8] * 0x0101010101010101ULL & 0x8040201008040201;
            spread = (spread + 0x7f7f7f7f7f7f7f7f) >> 7 & 0x0101010101010101;
            memcpy(nulls + row, &spread, sizeof spread);
            any |= spread != 0;
            row += 7;
        } else {
            any |= nulls[row] = !(bits[slot / 8] >> slot % 8 & 1);
        }
    }
    if (!any)
        vector->nulls = NULL;
    return STATUS_OK;
}

#define CLEAR_NULLS(T, words)                                                                      \
    for (size_t i = 0; i < count * (words); i++)                                                   \
    ((T *)values)[i] &= (T)(nulls[i / (words)] - 1)

VECTORISED static void clear_nulls(void *restrict values, const uint8_t *restrict nulls,
                                   size_t count, size_t width) {
    if (width == 1)
        CLEAR_NULLS(int8_t, 1);
    else if (width == 2)
        CLEAR_NULLS(int16_t, 1);
    else if (width == 4)
        CLEAR_NULLS(int32_t, 1);
    else if (width == 8)
        CLEAR_NULLS(int64_t, 1);
    else
        CLEAR_NULLS(int64_t, 2);
}

static ALWAYS_INLINE int64_t word_at(const char *values, size_t index) {
    int64_t word;
    memcpy(&word, values + index * sizeof word, sizeof word);
    return word;
}

VECTORISED static bool narrow_decimals(const char *restrict values, size_t count, int64_t bound,
                                       int64_t *restrict out) {
    int64_t unfit = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t low = word_at(values, 2 * i), high = word_at(values, 2 * i + 1);
        unfit |= (high ^ -(int64_t)(low < 0)) | (low >= bound) | (low <= -bound);
        out[i] = low;
    }
    return !unfit;
}

static bool nanos_to_micros(const char *values, const uint8_t *nulls, size_t count, int64_t *out) {
    bool is_exact = true;
    for (size_t i = 0; i < count; i++) {
        out[i] = word_at(values, i) / 1000;
        is_exact &= word_at(values, i) % 1000 == 0 || (nulls && nulls[i]);
    }
    return is_exact;
}

static bool import_fixed(ArrowRun run, const ArrowFormat *format, Vector *vector) {
    const char *values = (const char *)run.array->buffers[1] + run.start * format->width;
    if (format->kind == TYPE_DECIMAL)
        return narrow_decimals(values, run.count, (int64_t)DECIMAL_POWERS[format->precision],
                               vector->values);
    if (format->divisor)
        return nanos_to_micros(values, vector->nulls, run.count, vector->values);
    memcpy(vector->values, values, run.count * format->width);
    return true;
}

static ALWAYS_INLINE int64_t offset_at(const char *offsets, size_t width, size_t index) {
    int32_t narrow;
    if (width == 8)
        return word_at(offsets, index);
    memcpy(&narrow, offsets + index * width, width);
    return narrow;
}

/* One copy takes all of the text. */
static ALWAYS_INLINE Status import_strings(ArrowRun run, size_t width, Vector *vector, bool *done,
                                           Error *err) {
    const char *offsets = (const char *)run.array->buffers[1] + run.start * width;
    int64_t first = offset_at(offsets, width, 0);
    size_t total = (size_t)(offset_at(offsets, width, run.count) - first);
    *done = total && total <= LIMIT_VALUE_BYTES;
    if (!*done)
        return STATUS_OK;
    char *text;
    TRY(vector_string_space(vector, total, &text, err));
    memcpy(text, (const char *)run.array->buffers[2] + first, total);
    StringView *views = vector->values;
    for (size_t i = 0; i < run.count; i++) {
        int64_t start = offset_at(offsets, width, i);
        views[i] =
            string_view_padded(text + (start - first), offset_at(offsets, width, i + 1) - start);
    }
    return STATUS_OK;
}

static bool is_quick(const ArrowFormat *format, const Type *type) {
    if (format->storage != STORAGE_SIGNED)
        return format->storage == STORAGE_BYTES;
    if (format->kind == TYPE_DECIMAL)
        return format->width == 16 && type->physical == PHYSICAL_I64;
    return !format->multiplier && (!format->divisor || format->divisor == 1000);
}

Status arrow_import_run(Budget *budget, ArrowRun run, const Type *type, Vector **out, Error *err) {
    ArrowFormat format;
    if (!run.count || run.schema->dictionary || !arrow_format_parse(run.schema->format, &format) ||
        !is_quick(&format, type))
        return STATUS_OK;
    run.start += run.array->offset;
    SCOPED(vector_release) Vector *vector = NULL;
    TRY(vector_create_unset(budget, type, run.count, &vector, err));
    TRY(import_nulls(run, vector, err));
    bool done;
    if (format.storage != STORAGE_BYTES)
        done = import_fixed(run, &format, vector);
    else if (format.width == 4)
        TRY(import_strings(run, 4, vector, &done, err));
    else
        TRY(import_strings(run, 8, vector, &done, err));
    if (done && vector->nulls)
        clear_nulls(vector->values, vector->nulls, run.count, type_width(type));
    if (done)
        *out = TAKE(vector);
    return STATUS_OK;
}
