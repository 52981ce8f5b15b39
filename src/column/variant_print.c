/* A VARIANT as JSON text. */
#include <math.h>
#include <stdlib.h>

#include "column/text.h"
#include "column/variant.h"

/* "2024-10-24 12:00:00.5+02:00" */
static Status print_instant(const VariantScalar *scalar, const TimeZone *zone, Bytes *out,
                            Error *err) {
    int64_t micros = (int64_t)scalar->value.integer;
    int minutes = (int)((zone_to_local(zone, micros) - (Int128)micros) / MICROS_PER_SECOND / 60);
    TRY(text_print(scalar->type, scalar->value, zone, out, err));
    return bytes_printf(out, err, "%c%02d:%02d", minutes < 0 ? '-' : '+', abs(minutes) / 60,
                        abs(minutes) % 60);
}

static Status print_scalar(Variant variant, const TimeZone *zone, Bytes *out, Error *err) {
    VariantScalar scalar;
    variant_scalar(variant, &scalar);
    const Type *type = scalar.type;
    if (type->kind == TYPE_STRING)
        return json_print_string(scalar.value.bytes, out, err);
    if (type_is_float(type) ? isfinite(scalar.value.real) : type->kind <= TYPE_DECIMAL)
        return text_print(type, scalar.value, zone, out, err);
    TRY(bytes_append_byte(out, '"', err));
    TRY(type->kind == TYPE_BINARY      ? text_print_base64(scalar.value.bytes, out, err)
        : type->kind == TYPE_TIMESTAMP ? print_instant(&scalar, zone, out, err)
                                       : text_print(type, scalar.value, zone, out, err));
    return bytes_append_byte(out, '"', err);
}

Status variant_print(Variant variant, const TimeZone *zone, Bytes *out, Error *err) {
    VariantKind kind = variant_kind(variant);
    if (kind == VARIANT_NULL)
        return bytes_append_text(out, "null", err);
    if (kind == VARIANT_SCALAR)
        return print_scalar(variant, zone, out, err);
    TRY(bytes_append_byte(out, kind == VARIANT_OBJECT ? '{' : '[', err));
    for (uint32_t i = 0, count = variant_count(variant); i < count; i++) {
        if (i)
            TRY(bytes_append_byte(out, ',', err));
        if (kind == VARIANT_OBJECT) {
            TRY(json_print_string(variant_key(variant, i), out, err));
            TRY(bytes_append_byte(out, ':', err));
        }
        TRY(variant_print(variant_child(variant, i), zone, out, err));
    }
    return bytes_append_byte(out, kind == VARIANT_OBJECT ? '}' : ']', err);
}
