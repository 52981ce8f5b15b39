/* A relative vector's file is named by a folder prefix and a UUID. That and an inline vector are
 * spelled in Z85 (ZeroMQ RFC 32): five digits of base 85 for four big-endian bytes. */
#include "delta/vector_descriptor.h"

#include <inttypes.h>

#include "base/system.h"
#include "formats/json/json_print.h"
#include "formats/json/json_tree.h"

enum { Z85_BASE = 85, UUID_BYTES = 16, UUID_DIGITS = 20 };

static const char Z85_DIGITS[Z85_BASE + 1] =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

static Status malformed(const DeletionVector *vector, Error *err) {
    return error_set(err, ERR_DELTA_MALFORMED_LOG, "the deletion vector \"%.*s\" is malformed",
                     SLICE_ARGS(vector->text));
}

static bool z85_decode(Slice text, uint8_t *out) {
    for (size_t i = 0; i + 5 <= text.size; i += 5) {
        uint64_t word = 0;
        for (size_t j = 0; j < 5; j++) {
            const char *digit = memchr(Z85_DIGITS, text.data[i + j], Z85_BASE);
            if (!digit)
                return false;
            word = word * Z85_BASE + (uint64_t)(digit - Z85_DIGITS);
        }
        if (word > UINT32_MAX)
            return false;
        for (int shift = 24; shift >= 0; shift -= 8)
            *out++ = (uint8_t)(word >> shift);
    }
    return text.size % 5 == 0;
}

Status deletion_vector_make(Arena *arena, Key path, Slice storage, DeletionVector given,
                            const DeletionVector **out, Error *err) {
    given.storage = storage.size == 1 ? (VectorStorage)storage.data[0] : 0;
    bool is_known = given.storage == VECTOR_RELATIVE || given.storage == VECTOR_INLINE ||
                    given.storage == VECTOR_ABSOLUTE;
    if (!is_known || !given.text.size || given.cardinality < 0 || given.size_bytes < 0 ||
        given.size_bytes > INT32_MAX || given.offset < -1 || given.offset > INT32_MAX)
        return error_set(err, ERR_DELTA_MALFORMED_LOG, "the deletion vector of %.*s is malformed",
                         SLICE_ARGS(path.text));
    /* The identity is the path, a NUL, the storage type, the text and the offset. */
    DeletionVector *vector;
    char *identity;
    size_t size = path.text.size + 2 + given.text.size + sizeof given.offset;
    TRY(ARENA_NEW(arena, vector, err));
    TRY(ARENA_ARRAY(arena, identity, size, err));
    char *at = mempcpy(identity, path.text.data, path.text.size);
    at[1] = (char)given.storage;
    memcpy(mempcpy(at + 2, given.text.data, given.text.size), &given.offset, sizeof given.offset);
    *vector = given;
    vector->text.data = at + 2;
    vector->identity = key_of((Slice){identity, size});
    *out = vector;
    return STATUS_OK;
}

static Slice member_text(const Json *node, const char *key) {
    const Json *member = json_member(node, key);
    return json_is(member, JSON_STRING) ? member->text : SLICE("");
}

Status deletion_vector_parse(Arena *arena, Key path, const Json *node, const DeletionVector **out,
                             Error *err) {
    DeletionVector given = {.text = member_text(node, "pathOrInlineDv"),
                            .offset = json_integer(json_member(node, "offset"), -1),
                            .size_bytes = json_integer(json_member(node, "sizeInBytes"), -1),
                            .cardinality = json_integer(json_member(node, "cardinality"), -1)};
    return deletion_vector_make(arena, path, member_text(node, "storageType"), given, out, err);
}

Status deletion_vector_copy(Arena *arena, Key path, const DeletionVector *vector,
                            const DeletionVector **out, Error *err) {
    *out = NULL;
    if (!vector)
        return STATUS_OK;
    char storage = (char)vector->storage;
    return deletion_vector_make(arena, path, (Slice){&storage, 1}, *vector, out, err);
}

Status deletion_vector_print(const DeletionVector *vector, Bytes *out, Error *err) {
    TRY(bytes_printf(out, err, "{\"storageType\":\"%c\",\"pathOrInlineDv\":", vector->storage));
    TRY(json_print_string(vector->text, out, err));
    if (vector->offset >= 0)
        TRY(bytes_printf(out, err, ",\"offset\":%" PRId64, vector->offset));
    return bytes_printf(out, err, ",\"sizeInBytes\":%" PRId64 ",\"cardinality\":%" PRId64 "}",
                        vector->size_bytes, vector->cardinality);
}

Status deletion_vector_location(Arena *arena, const char *table, const DeletionVector *vector,
                                const char **out, Error *err) {
    Key key;
    *out = NULL;
    if (vector->storage == VECTOR_INLINE)
        return STATUS_OK;
    if (vector->storage == VECTOR_ABSOLUTE) {
        Slice path;
        TRY(arena_copy(arena, vector->text, &path, err));
        TRY(path_key(arena, path, &key, err));
        return path_location(arena, table, key, out, err);
    }
    uint8_t uuid[UUID_BYTES];
    size_t prefix = vector->text.size - UUID_DIGITS;
    if (vector->text.size < UUID_DIGITS || !z85_decode(slice_from(vector->text, prefix), uuid))
        return malformed(vector, err);
    char name[UUID_TEXT_BYTES] = "";
    for (size_t i = 0, at = 0; i < UUID_BYTES; i++) {
        if (i >= 4 && i <= 10 && i % 2 == 0)
            name[at++] = '-';
        name[at++] = "0123456789abcdef"[uuid[i] >> 4];
        name[at++] = "0123456789abcdef"[uuid[i] & 15];
    }
    return arena_printf(arena, out, err, "%s/%.*s%sdeletion_vector_%s.bin", table, (int)prefix,
                        vector->text.data, prefix ? "/" : "", name);
}

Status deletion_vector_resolve(Arena *arena, const char *table, Key path,
                               const DeletionVector *vector, const DeletionVector **out,
                               Error *err) {
    *out = NULL;
    if (!vector)
        return STATUS_OK;
    DeletionVector resolved = *vector;
    TRY(deletion_vector_location(arena, table, vector, &resolved.location, err));
    return deletion_vector_copy(arena, path, &resolved, out, err);
}

Status deletion_vector_absolute(Arena *arena, const char *table, Key path,
                                const DeletionVector *vector, const DeletionVector **out,
                                Error *err) {
    if (!vector || vector->storage != VECTOR_RELATIVE)
        return deletion_vector_copy(arena, path, vector, out, err);
    SCOPED(bytes_release) Bytes uri = {.budget = arena->budget};
    const char *location;
    TRY(deletion_vector_location(arena, table, vector, &location, err));
    TRY(path_encode(slice_of(location), &uri, err));
    DeletionVector absolute = *vector;
    absolute.storage = VECTOR_ABSOLUTE;
    absolute.text = bytes_slice(&uri);
    return deletion_vector_copy(arena, path, &absolute, out, err);
}

Status deletion_vector_new_name(Arena *arena, Slice *out, Error *err) {
    uint32_t words[UUID_BYTES / 4];
    char digits[UUID_DIGITS];
    system_random(words, sizeof words);
    words[1] = (words[1] & ~0xF000U) | 0x4000; /* version 4 */
    words[2] = (words[2] >> 2) | 0x80000000U;  /* the variant of RFC 4122 */
    for (size_t i = UUID_DIGITS; i-- > 0; words[i / 5] /= Z85_BASE)
        digits[i] = Z85_DIGITS[words[i / 5] % Z85_BASE];
    return arena_copy(arena, (Slice){digits, UUID_DIGITS}, out, err);
}

Status deletion_vector_inline_bytes(const DeletionVector *vector, Bytes *out, Error *err) {
    size_t padded = vector->text.size / 5 * 4;
    TRY(bytes_reserve(out, padded, err));
    if ((size_t)vector->size_bytes > padded || !z85_decode(vector->text, out->data + out->size))
        return malformed(vector, err);
    out->size += (size_t)vector->size_bytes;
    return STATUS_OK;
}
