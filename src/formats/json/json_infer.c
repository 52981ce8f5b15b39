/* Documents are looked at one by one, and what is seen at each place in them is added up. */
#include "formats/json/json_infer.h"

#include "base/limits.h"
#include "column/text.h"
#include "formats/json/json_dialect.h"

enum { LONG_DIGITS = 20, DOUBLE_DIGITS = 15 };

static const Type *number_type(const Json *node, const JsonOptions *options) {
    Slice text = node->text;
    Value value;
    bool is_whole = json_is_whole(node);
    if (is_whole && text_parse(type_simple(TYPE_LONG), text, NULL, &value))
        return type_simple(TYPE_LONG);
    size_t digits = 0, scale = 0;
    bool in_fraction = false, is_plain = is_whole || options->prefers_decimals;
    for (size_t i = *text.data == '-'; i < text.size; i++) {
        scale += in_fraction;
        in_fraction |= text.data[i] == '.';
        digits += text.data[i] != '.' && (digits || text.data[i] != '0');
        is_plain &= text.data[i] <= '9';
    }
    digits = MAX(MAX(digits, scale), 1);
    return is_plain && digits <= DECIMAL_MAX_PRECISION ? type_decimal((int)digits, (int)scale)
                                                       : type_simple(TYPE_DOUBLE);
}

static const Type *scalar_type(const Json *node, const JsonOptions *options) {
    const Type *timestamp = type_simple(TYPE_TIMESTAMP);
    if (node->kind == JSON_STRING && options->infers_timestamps &&
        node->text.size >= strlen("2024-1-1") &&
        parse_by_pattern(options->patterns.timestamp, timestamp, node->text, options->zone,
                         &(Value){0}))
        return timestamp;
    if (node->kind >= JSON_STRING || options->primitives_as_strings)
        return type_simple(TYPE_STRING);
    return node->kind == JSON_BOOLEAN ? type_simple(TYPE_BOOLEAN) : number_type(node, options);
}

static const Type *widen(const Type *a, const Type *b) {
    if (!a || !b || a == b)
        return a ? a : b;
    if (!type_is_numeric(a) || !type_is_numeric(b))
        return type_simple(TYPE_STRING);
    int scale = MAX(a->scale, b->scale);
    int whole = MAX(a->kind == TYPE_LONG ? LONG_DIGITS : a->precision - a->scale,
                    b->kind == TYPE_LONG ? LONG_DIGITS : b->precision - b->scale);
    return type_is_float(a) || type_is_float(b) || whole + scale > DECIMAL_MAX_PRECISION
               ? type_simple(TYPE_DOUBLE)
               : type_decimal(whole + scale, scale);
}

/* `*place` is where it stands, or belongs. */
static JsonEvidence *search_members(const JsonEvidence *object, Slice key, size_t *place) {
    *place = 0;
    for (size_t high = object->members.count; *place < high;) {
        size_t middle = (*place + high) / 2;
        int order = slice_compare(key, object->members.items[middle]->key);
        if (!order)
            return object->members.items[middle];
        if (order < 0)
            high = middle;
        else
            *place = middle + 1;
    }
    return NULL;
}

const JsonEvidence *json_evidence_member(const JsonEvidence *object, Slice key) {
    return search_members(object, key, &(size_t){0});
}

static Status find_member(Arena *arena, JsonEvidence *object, Slice key, JsonEvidence **out,
                          Error *err) {
    size_t low, count = object->members.count;
    *out = search_members(object, key, &low);
    if (*out)
        return STATUS_OK;
    if (count == LIMIT_COLUMNS)
        return error_set(err, ERR_LIMIT_EXCEEDED,
                         "JSON objects have more than %d different keys; give a schema with a MAP",
                         LIMIT_COLUMNS);
    TRY(ARENA_NEW(arena, *out, err));
    TRY(arena_copy(arena, key, &(*out)->key, err));
    TRY(LIST_PUSH(arena, object->members, *out, err));
    JsonEvidence **place = object->members.items + low;
    memmove((void *)(place + 1), (void *)place, (count - low) * sizeof *place);
    *place = *out;
    return STATUS_OK;
}

/* Whether a scalar surely fits the type so far. */
static ALWAYS_INLINE bool adds_nothing(const JsonEvidence *evidence, const Json *node) {
    if (!evidence->scalar || node->kind > JSON_STRING)
        return false;
    TypeKind kind = evidence->scalar->kind;
    if (kind == TYPE_STRING)
        return true;
    return node->kind == JSON_NUMBER && node->text.size <= DOUBLE_DIGITS &&
           (kind == TYPE_DOUBLE || (kind == TYPE_LONG && json_is_whole(node)));
}

static Status add_members(Arena *arena, JsonEvidence *object, const Json *node,
                          const JsonOptions *options, Error *err) {
    JsonEvidence **guess = &object->first_member;
    FOR_EACH_JSON (member, node) {
        if (UNLIKELY(!*guess || !json_key_equals((*guess)->key, member->key)))
            TRY(find_member(arena, object, member->key, guess, err));
        if (!adds_nothing(*guess, member))
            TRY(json_evidence_add(arena, *guess, member, options, err));
        guess = &(*guess)->next_member;
    }
    return STATUS_OK;
}

Status json_evidence_add(Arena *arena, JsonEvidence *evidence, const Json *node,
                         const JsonOptions *options, Error *err) {
    if (node->kind == JSON_NULL || (node->kind == JSON_STRING && !node->text.size))
        return STATUS_OK;
    evidence->kinds |= 1U << node->kind;
    if (node->kind == JSON_OBJECT)
        return add_members(arena, evidence, node, options, err);
    if (node->kind != JSON_ARRAY) {
        evidence->scalar = widen(evidence->scalar, scalar_type(node, options));
        evidence->has_long_integer |= node->kind == JSON_NUMBER &&
                                      node->text.size - (*node->text.data == '-') > DOUBLE_DIGITS &&
                                      json_is_whole(node);
        return STATUS_OK;
    }
    if (!evidence->element)
        TRY(ARENA_NEW(arena, evidence->element, err));
    FOR_EACH_JSON (element, node)
        if (!adds_nothing(evidence->element, element))
            TRY(json_evidence_add(arena, evidence->element, element, options, err));
    return STATUS_OK;
}

Status json_evidence_merge(Arena *arena, JsonEvidence *evidence, const JsonEvidence *other,
                           Error *err) {
    evidence->kinds |= other->kinds;
    evidence->scalar = widen(evidence->scalar, other->scalar);
    evidence->has_long_integer |= other->has_long_integer;
    FOR_EACH (member, other->members) {
        JsonEvidence *own;
        TRY(find_member(arena, evidence, (*member)->key, &own, err));
        TRY(json_evidence_merge(arena, own, *member, err));
    }
    if (!other->element)
        return STATUS_OK;
    if (!evidence->element)
        TRY(ARENA_NEW(arena, evidence->element, err));
    return json_evidence_merge(arena, evidence->element, other->element, err);
}

bool json_evidence_covers(const JsonEvidence *evidence, const JsonEvidence *more) {
    if (evidence->scalar && evidence->scalar->kind == TYPE_STRING)
        return true;
    bool rounds = more->has_long_integer && !evidence->has_long_integer && evidence->scalar &&
                  evidence->scalar->kind == TYPE_DOUBLE;
    if (more->kinds & ~evidence->kinds ||
        widen(evidence->scalar, more->scalar) != evidence->scalar || rounds)
        return false;
    FOR_EACH (member, more->members) {
        const JsonEvidence *own = json_evidence_member(evidence, (*member)->key);
        if (!own || !json_evidence_covers(own, *member))
            return false;
    }
    return !more->element || json_evidence_covers(evidence->element, more->element);
}

static Status struct_type(Arena *arena, const JsonEvidence *object, const JsonOptions *options,
                          const Type **out, Error *err) {
    Fields fields = {0};
    FOR_EACH (member, object->members) {
        Field field = {.nullable = true};
        TRY(json_evidence_type(arena, *member, options, &field.type, err));
        TRY(arena_text(arena, (*member)->key, &field.name, err));
        if (field.type && (*member)->key.size)
            TRY(LIST_PUSH(arena, fields, field, err));
    }
    *out = NULL;
    return fields.count ? type_struct(arena, fields.items, fields.count, out, err) : STATUS_OK;
}

Status json_evidence_type(Arena *arena, const JsonEvidence *evidence, const JsonOptions *options,
                          const Type **out, Error *err) {
    if (evidence->kinds == 1U << JSON_OBJECT)
        return struct_type(arena, evidence, options, out, err);
    if (evidence->kinds == 1U << JSON_ARRAY) {
        TRY(json_evidence_type(arena, evidence->element, options, out, err));
        return *out ? type_array(arena, *out, true, out, err) : STATUS_OK;
    }
    *out = evidence->scalar;
    bool would_round = *out && (*out)->kind == TYPE_DOUBLE && evidence->has_long_integer;
    if (evidence->kinds >= 1U << JSON_ARRAY || (would_round && options->keeps_digits) ||
        (!*out && !options->drops_null_fields))
        *out = type_simple(TYPE_STRING);
    return STATUS_OK;
}

Status json_infer_type(Arena *arena, const Json *node, const JsonOptions *options, const Type **out,
                       Error *err) {
    JsonEvidence evidence = {0};
    if (node)
        TRY(json_evidence_add(arena, &evidence, node, options, err));
    TRY(json_evidence_type(arena, &evidence, options, out, err));
    if (*out)
        return STATUS_OK;
    TRY(type_struct(arena, NULL, 0, out, err));
    return node && node->kind == JSON_ARRAY ? type_array(arena, *out, true, out, err) : STATUS_OK;
}
