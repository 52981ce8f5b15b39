/* A struct is its fields and a zero byte.
 *
 *   field   | id delta:4 type:4 | zigzag id, if the delta is 0 | value, unless a bool |
 *   list    | count:4 type:4 | varint count, if that is 15 | items |                          */
#include "formats/parquet/thrift.h"

#include "formats/parquet/rle.h"

typedef enum Wire {
    WIRE_STOP,
    WIRE_TRUE,
    WIRE_FALSE,
    WIRE_I8,
    WIRE_I16,
    WIRE_I32,
    WIRE_I64,
    WIRE_DOUBLE,
    WIRE_BINARY,
    WIRE_LIST,
    WIRE_SET,
    WIRE_MAP,
    WIRE_STRUCT,
    WIRE_UUID,
} Wire;

enum { MAX_SKIP_DEPTH = 32, VARINT_BYTES = 10 };

static const struct {
    Wire wire;
    size_t size;
} KINDS[] = {
    [THRIFT_BOOL] = {WIRE_TRUE, sizeof(bool)},      [THRIFT_I8] = {WIRE_I8, sizeof(int8_t)},
    [THRIFT_I32] = {WIRE_I32, sizeof(int32_t)},     [THRIFT_I64] = {WIRE_I64, sizeof(int64_t)},
    [THRIFT_BINARY] = {WIRE_BINARY, sizeof(Slice)}, [THRIFT_STRUCT] = {WIRE_STRUCT, 0},
};
static const ThriftShape EMPTY_SHAPE = {0};
static const ThriftMember UNKNOWN_MEMBER = {0};

typedef LIST(uint8_t) AnyList;

static size_t item_size(const ThriftMember *member) {
    return member->shape ? member->shape->size : KINDS[member->kind].size;
}

/* ---- Decoding. Once `malformed` is set the input looks empty, which ends every loop. ---- */

typedef struct Decoder {
    const uint8_t *next, *end;
    bool malformed;
    Arena *arena;
} Decoder;

static void reject(Decoder *in) {
    in->malformed = true;
    in->next = in->end;
}

static size_t bytes_left(const Decoder *in) {
    return (size_t)(in->end - in->next);
}

static uint8_t read_byte(Decoder *in) {
    if (LIKELY(in->next < in->end))
        return *in->next++;
    reject(in);
    return 0;
}

static uint64_t read_varint(Decoder *in) {
    uint64_t value = 0;
    if (!varint_read(&in->next, in->end, &value))
        reject(in);
    return value;
}

static Slice read_bytes(Decoder *in, uint64_t size) {
    if (size > bytes_left(in)) {
        reject(in);
        size = 0;
    }
    in->next += size;
    return (Slice){(const char *)in->next - size, size};
}

static Wire read_field_header(Decoder *in, uint64_t *id) {
    uint8_t byte = read_byte(in);
    if ((byte & 15) != WIRE_STOP)
        *id = byte >> 4 ? *id + (byte >> 4) : (uint64_t)zigzag_decode(read_varint(in));
    return byte & 15;
}

static Wire read_list_header(Decoder *in, uint64_t *count) {
    uint8_t byte = read_byte(in);
    *count = byte >> 4 == 15 ? read_varint(in) : byte >> 4;
    return byte & 15;
}

static bool is_bool(Wire wire) {
    return wire == WIRE_TRUE || wire == WIRE_FALSE;
}

static void skip_value(Decoder *in, Wire wire, int depth);

static void skip_items(Decoder *in, uint64_t count, Wire first, Wire second, int depth) {
    for (; count && !in->malformed; count--) {
        skip_value(in, first, depth + 1);
        if (second != WIRE_STOP)
            skip_value(in, second, depth + 1);
    }
}

static void skip_value(Decoder *in, Wire wire, int depth) {
    uint64_t number = 0;
    switch (depth > MAX_SKIP_DEPTH ? WIRE_STOP : wire) {
    case WIRE_TRUE:
    case WIRE_FALSE:
    case WIRE_I8:
        read_byte(in);
        break;
    case WIRE_I16:
    case WIRE_I32:
    case WIRE_I64:
        read_varint(in);
        break;
    case WIRE_DOUBLE:
        read_bytes(in, 8);
        break;
    case WIRE_UUID:
        read_bytes(in, 16);
        break;
    case WIRE_BINARY:
        read_bytes(in, read_varint(in));
        break;
    case WIRE_LIST:
    case WIRE_SET:
        wire = read_list_header(in, &number);
        skip_items(in, number, wire, WIRE_STOP, depth);
        break;
    case WIRE_MAP: {
        number = read_varint(in);
        uint8_t wires = number ? read_byte(in) : 0;
        skip_items(in, number, wires >> 4, wires & 15, depth);
        break;
    }
    case WIRE_STRUCT:
        while ((wire = read_field_header(in, &number)) != WIRE_STOP)
            if (!is_bool(wire))
                skip_value(in, wire, depth + 1);
        break;
    default:
        reject(in);
    }
}

static bool wire_fits(ThriftKind kind, Wire wire) {
    if (kind == THRIFT_I32 || kind == THRIFT_I64)
        return wire >= WIRE_I16 && wire <= WIRE_I64;
    return kind == THRIFT_BOOL ? is_bool(wire) : wire == KINDS[kind].wire;
}

static Status read_struct(Decoder *in, const ThriftShape *shape, uint8_t *object, Error *err);

static ALWAYS_INLINE Status read_value(Decoder *in, const ThriftMember *member, void *out,
                                       Error *err) {
    switch (member->kind) {
    case THRIFT_BOOL:
        *(bool *)out = read_byte(in) == WIRE_TRUE;
        break;
    case THRIFT_I8:
        *(uint8_t *)out = read_byte(in);
        break;
    case THRIFT_I32:
        *(int32_t *)out = (int32_t)zigzag_decode(read_varint(in));
        break;
    case THRIFT_I64:
        *(int64_t *)out = zigzag_decode(read_varint(in));
        break;
    case THRIFT_BINARY:
        *(Slice *)out = read_bytes(in, read_varint(in));
        break;
    default:
        return read_struct(in, member->shape ? member->shape : &EMPTY_SHAPE, out, err);
    }
    return STATUS_OK;
}

static Status read_list(Decoder *in, const ThriftMember *member, AnyList *list, Error *err) {
    uint64_t count;
    Wire wire = read_list_header(in, &count);
    size_t size = item_size(member), least_bytes = member->shape ? member->shape->least_bytes : 1;
    *list = (AnyList){0};
    if (!count)
        return STATUS_OK;
    if (!wire_fits(member->kind, wire) || count > bytes_left(in) / least_bytes) {
        reject(in);
        return STATUS_OK;
    }
    TRY(arena_allocate(in->arena, count, size, &list->items, err));
    list->count = list->capacity = count;
    for (size_t i = 0; i < count && !in->malformed; i++)
        TRY(read_value(in, member, list->items + i * size, err));
    return STATUS_OK;
}

static Status read_struct(Decoder *in, const ThriftShape *shape, uint8_t *object, Error *err) {
    uint64_t id = 0;
    uint32_t seen = 0;
    for (Wire wire; (wire = read_field_header(in, &id)) != WIRE_STOP;) {
        const ThriftMember *member =
            id < shape->member_count ? &shape->members[id] : &UNKNOWN_MEMBER;
        /* Some writers have put their own types under ids that the format took later. */
        if (member->kind == THRIFT_UNUSED ||
            !(member->is_list ? wire == WIRE_LIST : wire_fits(member->kind, wire))) {
            if (!is_bool(wire))
                skip_value(in, wire, 0);
            continue;
        }
        seen |= 1U << id;
        void *value = object + member->offset;
        if (member->is_list)
            TRY(read_list(in, member, value, err));
        else if (member->kind == THRIFT_BOOL)
            *(bool *)value = wire == WIRE_TRUE;
        else
            TRY(read_value(in, member, value, err));
        if (member->presence == THRIFT_FLAGGED)
            *(bool *)(object + member->flag_offset) = true;
        else if (member->presence == THRIFT_TAGGED)
            *(uint32_t *)(object + member->flag_offset) = (uint32_t)id;
    }
    for (id = 1; id < shape->member_count; id++)
        if (!(seen >> id & 1) && shape->members[id].kind != THRIFT_UNUSED &&
            shape->members[id].presence == THRIFT_REQUIRED)
            reject(in);
    return STATUS_OK;
}

Status thrift_decode(Arena *arena, const ThriftShape *shape, Slice input, void *out,
                     size_t *used_bytes, Error *err) {
    const uint8_t *start = (const uint8_t *)input.data;
    Decoder in = {.next = start, .end = start + input.size, .arena = arena};
    TRY(read_struct(&in, shape, out, err));
    *used_bytes = in.malformed ? 0 : (size_t)(in.next - start);
    return STATUS_OK;
}

/* ---- Encoding. ---- */

static Status write_varint(uint64_t value, Bytes *out, Error *err) {
    TRY(bytes_reserve(out, VARINT_BYTES, err));
    out->size = (size_t)(varint_write(out->data + out->size, value) - out->data);
    return STATUS_OK;
}

static Status write_integer(int64_t value, Bytes *out, Error *err) {
    return write_varint((uint64_t)value << 1 ^ (uint64_t)(value >> 63), out, err);
}

static Status write_value(const ThriftMember *member, const void *value, Bytes *out, Error *err) {
    switch (member->kind) {
    case THRIFT_BOOL:
        return bytes_append_byte(out, *(const bool *)value ? WIRE_TRUE : WIRE_FALSE, err);
    case THRIFT_I8:
        return bytes_append(out, value, 1, err);
    case THRIFT_I32:
        return write_integer(*(const int32_t *)value, out, err);
    case THRIFT_I64:
        return write_integer(*(const int64_t *)value, out, err);
    case THRIFT_BINARY:
        TRY(write_varint(((const Slice *)value)->size, out, err));
        return bytes_append_slice(out, *(const Slice *)value, err);
    default:
        return thrift_encode(member->shape ? member->shape : &EMPTY_SHAPE, value, out, err);
    }
}

static Status write_list(const ThriftMember *member, const AnyList *list, Bytes *out, Error *err) {
    TRY(bytes_append_byte(out, (uint8_t)(MIN(list->count, 15) << 4 | KINDS[member->kind].wire),
                          err));
    if (list->count >= 15)
        TRY(write_varint(list->count, out, err));
    for (size_t i = 0; i < list->count; i++)
        TRY(write_value(member, list->items + i * item_size(member), out, err));
    return STATUS_OK;
}

static bool is_nonzero(const ThriftMember *member, const void *value) {
    if (member->is_list)
        return ((const AnyList *)value)->count;
    switch (member->kind) {
    case THRIFT_I8:
        return *(const int8_t *)value;
    case THRIFT_I64:
        return *(const int64_t *)value;
    case THRIFT_BINARY:
        return ((const Slice *)value)->data;
    default:
        return *(const int32_t *)value; /* also the tag that opens a union's struct */
    }
}

static bool is_present(const ThriftMember *member, size_t id, const uint8_t *object) {
    switch (member->presence) {
    case THRIFT_NONZERO:
        return is_nonzero(member, object + member->offset);
    case THRIFT_FLAGGED:
        return *(const bool *)(object + member->flag_offset);
    case THRIFT_TAGGED:
        return *(const uint32_t *)(object + member->flag_offset) == id;
    default:
        return member->kind != THRIFT_UNUSED;
    }
}

Status thrift_encode(const ThriftShape *shape, const void *object, Bytes *out, Error *err) {
    for (size_t id = 1, previous = 0; id < shape->member_count; id++) {
        const ThriftMember *member = &shape->members[id];
        if (!is_present(member, id, object))
            continue;
        const void *value = (const uint8_t *)object + member->offset;
        Wire wire = member->is_list ? WIRE_LIST : KINDS[member->kind].wire;
        if (wire == WIRE_TRUE && !*(const bool *)value)
            wire = WIRE_FALSE;
        size_t delta = id - previous <= 15 ? id - previous : 0;
        previous = id;
        TRY(bytes_append_byte(out, (uint8_t)(delta << 4 | wire), err));
        if (!delta)
            TRY(write_integer((int64_t)id, out, err));
        if (member->is_list)
            TRY(write_list(member, value, out, err));
        else if (!is_bool(wire))
            TRY(write_value(member, value, out, err));
    }
    return bytes_append_byte(out, WIRE_STOP, err);
}
