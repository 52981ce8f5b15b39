/* Reading the variant encoding. Numbers are little-endian, and as wide as their header says.
 *
 *   metadata  | header | key count | count + 1 offsets | the keys' bytes |
 *   object    | header | count | a key id each | count + 1 offsets | values |
 *   array     | header | count | count + 1 offsets | values |
 */
#include "column/variant.h"

#include "base/limits.h"
#include "column/decimal.h"

enum { SIZE_BYTES = 4 };

static uint64_t load(const uint8_t *bytes, size_t width) {
    uint64_t number = 0;
    while (width--)
        number = number << 8 | bytes[width];
    return number;
}

static Int128 load_signed(const uint8_t *bytes, size_t width) {
    Int128 number = bytes[width - 1] & 0x80 ? -1 : 0;
    while (width--)
        number = (Int128)((UInt128)number << 8 | bytes[width]);
    return number;
}

/* What the metadata, objects and arrays have in common. Places count from the header. */
typedef struct Listing {
    const uint8_t *header;
    size_t count_width, id_width, offset_width;
    size_t count, ids, offsets, data;
} Listing;

static ALWAYS_INLINE Listing listing_header(const uint8_t *header, bool is_metadata) {
    size_t info = *header >> 2;
    if (is_metadata)
        return (Listing){header, .count_width = (info >> 4) + 1, .offset_width = (info >> 4) + 1};
    bool is_object = (*header & 3) == BASIC_OBJECT;
    return (Listing){header, .count_width = info & (is_object ? 16 : 4) ? SIZE_BYTES : 1,
                     .id_width = is_object ? (info >> 2 & 3) + 1 : 0,
                     .offset_width = (info & 3) + 1};
}

static ALWAYS_INLINE Listing listing_of(const uint8_t *header, bool is_metadata) {
    Listing listing = listing_header(header, is_metadata);
    listing.count = load(header + 1, listing.count_width);
    listing.ids = 1 + listing.count_width;
    listing.offsets = listing.ids + listing.count * listing.id_width;
    listing.data = listing.offsets + (listing.count + 1) * listing.offset_width;
    return listing;
}

/* Entry `count` is the end. */
static size_t place_of(const Listing *listing, size_t index) {
    const uint8_t *offset = listing->header + listing->offsets + index * listing->offset_width;
    return listing->data + load(offset, listing->offset_width);
}

static size_t key_id(const Listing *object, size_t index) {
    return load(object->header + object->ids + index * object->id_width, object->id_width);
}

/* SIZE_MAX if even the header does not lie within `room`. */
static size_t listing_size(const uint8_t *header, bool is_metadata, size_t room) {
    if (room <= listing_header(header, is_metadata).count_width)
        return SIZE_MAX;
    Listing listing = listing_of(header, is_metadata);
    return listing.data > room ? SIZE_MAX : place_of(&listing, listing.count);
}

/* Likewise, and for a primitive that Silt does not know. */
static size_t value_size(const uint8_t *value, size_t room) {
    static const uint8_t FIXED_SIZES[64] = {1, 1,  1,  2, 3, 5, 9, 9,
                                            6, 10, 18, 5, 9, 9, 5, [PRIMITIVE_UUID] = 17};
    size_t info = *value >> 2;
    if ((*value & 3) == BASIC_SHORT_STRING)
        return 1 + info;
    if ((*value & 3) != BASIC_PRIMITIVE)
        return listing_size(value, false, room);
    if ((info == PRIMITIVE_BINARY || info == PRIMITIVE_STRING) && room > SIZE_BYTES)
        return 1 + SIZE_BYTES + load(value + 1, SIZE_BYTES);
    return FIXED_SIZES[info] ? FIXED_SIZES[info] : SIZE_MAX;
}

static bool is_decimal(const uint8_t *value) {
    return (*value & 3) == BASIC_PRIMITIVE && *value >> 2 >= PRIMITIVE_DECIMAL4 &&
           *value >> 2 <= PRIMITIVE_DECIMAL16;
}

/* The value's own size has been checked. */
static bool value_is_valid(const uint8_t *value, size_t size, size_t key_count, int depth) {
    if (is_decimal(value))
        return value[1] <= DECIMAL_MAX_PRECISION &&
               decimal_fits(load_signed(value + 2, size - 2), DECIMAL_MAX_PRECISION);
    if ((*value & 3) < BASIC_OBJECT)
        return true;
    Listing listing = listing_of(value, false);
    /* Children that shared bytes could make a small value unfold into a huge one. */
    size_t unused = size - listing.data;
    for (size_t i = 0; i < listing.count; i++) {
        size_t place = place_of(&listing, i);
        if (depth == LIMIT_JSON_DEPTH || place >= size ||
            (listing.id_width && key_id(&listing, i) >= key_count))
            return false;
        size_t child_size = value_size(value + place, size - place);
        if (child_size > MIN(size - place, unused) ||
            !value_is_valid(value + place, child_size, key_count, depth + 1))
            return false;
        unused -= child_size;
    }
    return true;
}

bool variant_is_valid(Slice metadata, Slice value) {
    Variant variant = {(const uint8_t *)metadata.data, (const uint8_t *)value.data};
    if (!metadata.size || !value.size || (*variant.metadata & 15) != VARIANT_VERSION ||
        listing_size(variant.metadata, true, metadata.size) > metadata.size)
        return false;
    Listing keys = listing_of(variant.metadata, true);
    for (size_t i = 0; i < keys.count; i++)
        if (place_of(&keys, i) > place_of(&keys, i + 1))
            return false;
    size_t size = value_size(variant.value, value.size);
    return size <= value.size && value_is_valid(variant.value, size, keys.count, 0);
}

Variant variant_open(Slice bytes) {
    static const uint8_t JSON_NULL[] = {VARIANT_VERSION, 0, 0, PRIMITIVE_NULL};
    const uint8_t *start = bytes.size ? (const uint8_t *)bytes.data : JSON_NULL;
    return (Variant){start, start + listing_size(start, true, SIZE_MAX)};
}

Slice variant_metadata_bytes(Variant variant) {
    return (Slice){(const char *)variant.metadata, listing_size(variant.metadata, true, SIZE_MAX)};
}

Slice variant_value_bytes(Variant variant) {
    return (Slice){(const char *)variant.value, value_size(variant.value, SIZE_MAX)};
}

VariantKind variant_kind(Variant variant) {
    switch (*variant.value & 3) {
    case BASIC_OBJECT:
        return VARIANT_OBJECT;
    case BASIC_ARRAY:
        return VARIANT_ARRAY;
    default:
        return *variant.value == PRIMITIVE_NULL ? VARIANT_NULL : VARIANT_SCALAR;
    }
}

/* As in Spark, without trailing zeros, and with no more precision than it needs. */
static void read_decimal(int scale, Int128 unscaled, VariantScalar *out) {
    for (; scale > 0 && unscaled % 10 == 0; scale--)
        unscaled /= 10;
    int precision = MAX(scale, 1);
    while (!decimal_fits(unscaled, precision))
        precision++;
    out->type = type_decimal(precision, scale);
    out->value = value_integer(unscaled);
}

static Value read_uuid(const uint8_t *bytes, char text[36]) {
    char *next = text;
    for (int i = 0; i < 16; i++) {
        if (i >= 4 && i <= 10 && i % 2 == 0)
            *next++ = '-';
        *next++ = "0123456789abcdef"[bytes[i] >> 4];
        *next++ = "0123456789abcdef"[bytes[i] & 15];
    }
    return value_bytes((Slice){text, next - text});
}

void variant_scalar(Variant variant, VariantScalar *out) {
    static const TypeKind KINDS[] = {
        [PRIMITIVE_TRUE... PRIMITIVE_FALSE] = TYPE_BOOLEAN,
        [PRIMITIVE_INT8... PRIMITIVE_INT64] = TYPE_LONG,
        [PRIMITIVE_DOUBLE] = TYPE_DOUBLE,
        [PRIMITIVE_DATE] = TYPE_DATE,
        [PRIMITIVE_TIMESTAMP] = TYPE_TIMESTAMP,
        [PRIMITIVE_TIMESTAMP_NTZ] = TYPE_TIMESTAMP_NTZ,
        [PRIMITIVE_FLOAT] = TYPE_FLOAT,
        [PRIMITIVE_BINARY] = TYPE_BINARY,
        [PRIMITIVE_STRING... PRIMITIVE_UUID] = TYPE_STRING,
    };
    Slice payload = slice_from(variant_value_bytes(variant), 1);
    const uint8_t *bytes = variant.value + 1;
    bool is_short = (*variant.value & 3) == BASIC_SHORT_STRING;
    size_t primitive = is_short ? PRIMITIVE_STRING : *variant.value >> 2;
    out->type = type_simple(KINDS[primitive]);
    if (is_decimal(variant.value)) {
        read_decimal(bytes[0], load_signed(bytes + 1, payload.size - 1), out);
    } else if (primitive == PRIMITIVE_UUID) {
        out->value = read_uuid(bytes, out->uuid);
    } else if (out->type->physical == PHYSICAL_STRING) {
        out->value = value_bytes(slice_from(payload, is_short ? 0 : SIZE_BYTES));
    } else if (type_is_float(out->type)) {
        union {
            uint64_t bits;
            float narrow;
            double wide;
        } real = {load(bytes, payload.size)};
        out->value = value_real(primitive == PRIMITIVE_FLOAT ? real.narrow : real.wide);
    } else {
        out->value = value_integer(payload.size ? load_signed(bytes, payload.size)
                                                : primitive == PRIMITIVE_TRUE);
    }
}

uint32_t variant_count(Variant variant) {
    return (uint32_t)listing_of(variant.value, false).count;
}

Variant variant_child(Variant variant, uint32_t index) {
    Listing listing = listing_of(variant.value, false);
    return (Variant){variant.metadata, variant.value + place_of(&listing, index)};
}

static Slice key_at(const Listing *keys, const Listing *object, size_t index) {
    size_t id = key_id(object, index);
    size_t start = place_of(keys, id);
    return (Slice){(const char *)keys->header + start, place_of(keys, id + 1) - start};
}

Slice variant_key(Variant object, uint32_t index) {
    Listing keys = listing_of(object.metadata, true);
    Listing members = listing_of(object.value, false);
    return key_at(&keys, &members, index);
}

/* No binary search, since writers disagree on the order of keys: Spark's is that of UTF-16. */
bool variant_find(Variant object, Slice key, Variant *out) {
    Listing keys = listing_of(object.metadata, true);
    Listing members = listing_of(object.value, false);
    for (size_t i = 0; i < members.count; i++) {
        if (slice_equals(key_at(&keys, &members, i), key)) {
            *out = (Variant){object.metadata, object.value + place_of(&members, i)};
            return true;
        }
    }
    return false;
}

const Type *variant_stored_type(void) {
    static const Type BYTES = {.kind = TYPE_BINARY, .physical = PHYSICAL_STRING};
    static const Field FIELDS[] = {{.name = "value", .type = &BYTES},
                                   {.name = "metadata", .type = &BYTES}};
    static const Type STORED = {.kind = TYPE_STRUCT,
                                .physical = PHYSICAL_STRUCT,
                                .depth = 1,
                                .field_count = COUNT_OF(FIELDS),
                                .fields = FIELDS};
    return &STORED;
}

Status variant_stored_field(Budget *budget, const Vector *variants, Selection slots, size_t field,
                            Vector **out, Error *err) {
    SCOPED(vector_release) Vector *parts = NULL;
    TRY(vector_create_unset(budget, type_simple(TYPE_BINARY), slots.count, &parts, err));
    TRY(vector_keep_vector(parts, variants, err));
    StringView *view = parts->values;
    FOR_EACH_ROW (slot, slots) {
        Variant variant = variant_open(string_slice((const StringView *)variants->values + slot));
        Slice part = field == 0 ? variant_value_bytes(variant) : variant_metadata_bytes(variant);
        *view++ = string_view(part.data, part.size);
    }
    *out = TAKE(parts);
    return STATUS_OK;
}
