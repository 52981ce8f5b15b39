/* Whatever is unusual (a value of another type, a key that comes twice, odd spacing) ends the run,
 * and the parser reads that line. So the two can only differ in speed. A builder cannot take values
 * back, so nested columns go to vectors of the template's own, and are appended at a run's end. */
#include "formats/json/json_template.h"

#include "base/name.h"
#include "column/string_pack.h"
#include "column/text.h"
#include "formats/files/exact_text.h"
#include "formats/files/plain_values.h"
#include "formats/files/text_input.h"
#include "formats/json/json_dialect.h"
#include "formats/json/json_plain.h"

enum {
    MOST_DEPTH = 16,
    ELEMENTS_PER_ROW = 4, /* that the template's own vectors have room for */
    KEYS_TRIED = 8,       /* before a key is looked up */
    LONGEST_KEY = 255,
    MOST_OTHER_KEYS = 10000,
    /* After so many lines in a row that did not fit, only one in so many is tried. */
    MOST_MISSES = 16,
};

/* A place in the documents. */
typedef struct Slot {
    uint64_t words[3], masks[3]; /* the start of `key`, for comparing at once */
    Slice key;                   /* in quotes, and with its colon */
    struct Slot *next;           /* the member that came after it */
    TypeKind kind;               /* TYPE_NULL if it takes nothing else */
    uint32_t width;
    uint64_t last_object; /* that had it */
    void *values;         /* NULL for a key that is no field */
    uint8_t *nulls;

    Vector *vector;
    const Type *type;
    bool minds_long_integers; /* since inference does, and has seen none */
    struct Slot *fields;      /* one for each of the type's */
    uint32_t used;            /* of an array's elements */
    /* Of an object. */
    struct Slot *first;
    LIST(struct Slot *) known;
    NameIndex names; /* positions in `known` */
} Slot;

struct JsonTemplate {
    JsonTemplateRequest request;
    Arena *arena;
    Slot root;
    JsonDialectParser parser; /* for strings with escapes */
    uint32_t element_count;   /* that the vector of an array has room for */
    uint32_t misses;
    bool keeps_values;
    uint64_t object_count;
    size_t other_key_count;
    const char *readable_end;
    Error *err;
    bool has_failed;
};

/* ---- Slots ---- */

bool json_is_read_in_place(const JsonOptions *options, const Type *type) {
    bool is_time = type->kind >= TYPE_DATE && type->kind <= TYPE_TIMESTAMP_NTZ;
    return type_is_numeric(type) || type->kind == TYPE_BOOLEAN || type->kind == TYPE_STRING ||
           (is_time && !json_time_pattern(options, type));
}

/* Whether each value of the type that the template takes adds nothing to the evidence. */
static bool is_covered(const Type *type, const JsonEvidence *evidence) {
    if (type_is_nested(type))
        return true;
    return evidence->scalar && evidence->scalar->kind == type->kind && type->kind != TYPE_DECIMAL &&
           type->kind != TYPE_TIMESTAMP;
}

/* A name that needs an escape is never matched. */
static Status add_key(Arena *arena, Slot *object, const char *name, Slot *slot, Error *err) {
    const char *key, *end = name + strlen(name);
    if (json_skip_plain(name, end) < end)
        return STATUS_OK;
    TRY(arena_printf(arena, &key, err, "\"%s\":", name));
    slot->key = slice_of(key);
    memcpy(slot->words, key, MIN(slot->key.size, sizeof slot->words));
    memset(slot->masks, 0xff, MIN(slot->key.size, sizeof slot->masks));
    TRY(name_index_add(arena, &object->names, name, object->known.count, err));
    return LIST_PUSH(arena, object->known, slot, err);
}

static Status make_slot(JsonTemplate *template, const Type *type, const JsonEvidence *evidence,
                        int depth, Slot *out, Error *err) {
    *out = (Slot){.type = type, .kind = TYPE_NULL, .width = (uint32_t)type_width(type)};
    bool is_container = type->kind == TYPE_STRUCT || type->kind == TYPE_ARRAY;
    if ((is_container ? depth < MOST_DEPTH
                      : json_is_read_in_place(template->request.options, type)) &&
        (!template->request.sample || (evidence && is_covered(type, evidence))))
        out->kind = type->kind;
    out->minds_long_integers = evidence && !evidence->has_long_integer;
    TRY(ARENA_ARRAY(template->arena, out->fields, type->field_count, err));
    for (size_t i = 0; i < type->field_count; i++) {
        const Field *field = &type->fields[i];
        const JsonEvidence *below = !evidence ? NULL
                                    : type->kind == TYPE_STRUCT
                                        ? json_evidence_member(evidence, slice_of(field->name))
                                        : evidence->element;
        TRY(make_slot(template, field->type, below, depth + 1, &out->fields[i], err));
        const char *refused = template->request.refused_column;
        if (depth == 0 && refused && name_equals(field->name, refused))
            out->fields[i].kind = TYPE_NULL;
        if (type->kind == TYPE_STRUCT)
            TRY(add_key(template->arena, out, field->name, &out->fields[i], err));
    }
    return STATUS_OK;
}

static void release_vectors(JsonTemplate *template) {
    for (size_t i = 0; template->root.fields && i < template->root.type->field_count; i++)
        vector_release(&template->root.fields[i].vector);
}

static void release_template(void *object) {
    JsonTemplate *template = object;
    release_vectors(template);
    json_dialect_release(&template->parser);
}

Status json_template_create(Arena *arena, JsonTemplateRequest request, JsonTemplate **out,
                            Error *err) {
    TRY(ARENA_NEW(arena, *out, err));
    **out = (JsonTemplate){.request = request, .arena = arena, .parser.budget = arena->budget};
    TRY(arena_defer(arena, release_template, *out, err));
    return make_slot(*out, request.type, request.sample, 0, &(*out)->root, err);
}

static Status bind_slot(Slot *slot, Vector *vector, Error *err) {
    slot->vector = vector;
    TRY(vector_add_nulls(vector, err));
    slot->values = vector->values;
    slot->nulls = vector->nulls;
    return STATUS_OK;
}

static Status make_vector(const JsonTemplate *template, Slot *slot, uint32_t rows, Vector **out,
                          Error *err) {
    TRY(vector_create_unset(template->arena->budget, slot->type, rows, out, err));
    TRY(bind_slot(slot, *out, err));
    if (slot->type->kind != TYPE_STRUCT)
        rows = slot->kind == TYPE_ARRAY ? template->element_count : 0;
    for (size_t i = 0; i < slot->type->field_count; i++)
        TRY(make_vector(template, &slot->fields[i], rows, &(*out)->children[i], err));
    return STATUS_OK;
}

Status json_template_start_batch(JsonTemplate *template, Vector *const *vectors, uint32_t rows,
                                 Error *err) {
    release_vectors(template);
    template->element_count = rows *ELEMENTS_PER_ROW;
    template->keeps_values = vectors != NULL;
    for (size_t i = 0; i < template->root.type->field_count; i++) {
        Slot *slot = &template->root.fields[i];
        if (vectors && vectors[i])
            TRY(bind_slot(slot, vector_retain(vectors[i]), err));
        else
            TRY(make_vector(template, slot, rows, &slot->vector, err));
    }
    return STATUS_OK;
}

void json_template_end_batch(JsonTemplate *template) {
    for (size_t i = 0; i < template->root.type->field_count; i++) {
        Vector *vector = template->root.fields[i].vector;
        if (!memchr(vector->nulls, 1, vector->count))
            vector->nulls = NULL;
    }
    release_vectors(template);
}

/* ---- Values. Each reader gives the end of what it read, or NULL. The NUL after the text stops
 * them, so they need no other end. ---- */

static ALWAYS_INLINE const char *skip_space(const char *at) {
    if (UNLIKELY(*at == ' '))
        at++;
    return at;
}

static const char *read_escaped(JsonTemplate *template, const char *start, Slice *out) {
    const char *at = start - 1;
    do
        at = json_skip_plain(at + 2, template->readable_end);
    while (*at == '\\' && at[1] >= ' ');
    const Json *node;
    if (*at != '"')
        return NULL;
    if (json_dialect_parse(&template->parser, (Slice){start, (size_t)(at + 1 - start)}, &node,
                           template->err) != STATUS_OK) {
        template->has_failed = template->err->error_class != ERR_MALFORMED_JSON;
        return NULL;
    }
    *out = node->text;
    return at + 1;
}

static const char *read_escaped_string(JsonTemplate *template, const Slot *slot, const char *at,
                                       uint32_t row) {
    Slice text;
    at = read_escaped(template, at, &text);
    if (at)
        template->has_failed =
            vector_set(slot->vector, row, value_bytes(text), template->err) != STATUS_OK;
    return template->has_failed ? NULL : at;
}

static const char *read_number(const JsonTemplate *template, const char *start, Slice *out) {
    const char *end = template->readable_end, *at = json_plain_number(start, end, end, out);
    if (!at || (*at | 0x20) != 'e')
        return at;
    const char *digits = at + 1 + (at[1] == '+' || at[1] == '-');
    at = json_skip_digits(digits, end);
    out->size = (size_t)(at - start);
    return at > digits ? at : NULL;
}

static const char *skip_value(JsonTemplate *template, const char *at, int depth) {
    const char *end = template->readable_end;
    Slice text;
    if (*at == '"') {
        const char *after = json_plain_string(at, end, end, &text);
        return after ? after : read_escaped(template, at, &text);
    }
    if (*at != '{' && *at != '[')
        return *at <= '9'              ? read_number(template, at, &text)
               : memcmp(at, "null", 4) ? plain_boolean(at, &(int8_t){0})
                                       : at + 4;
    char closing = *at == '{' ? '}' : ']';
    if (at[1] == closing)
        return at + 2;
    do {
        at = skip_space(at + 1);
        if (closing == '}') {
            at = *at == '"' ? json_plain_string(at, end, end, &text) : NULL;
            at = at && *at == ':' ? skip_space(at + 1) : NULL;
        }
        at = at && depth < MOST_DEPTH ? skip_value(template, at, depth + 1) : NULL;
    } while (at && *at == ',');
    return at && *at == closing ? at + 1 : NULL;
}

static const char *read_slowly(const JsonTemplate *template, const Slot *slot, const char *at,
                               uint32_t row) {
    const JsonOptions *options = template->request.options;
    const char *end = template->readable_end;
    const Type *type = slot->type;
    Slice text;
    at = type_is_numeric(type) ? read_number(template, at, &text)
         : *at == '"'          ? json_plain_string(at, end, end, &text)
                               : NULL;
    if (!at || (options->is_exact && !text_loses_nothing(type, text)))
        return NULL;
    if (type_is_numeric(type) &&
        (json_is_whole(&(Json){.text = text}) ? slot->minds_long_integers : type_is_integer(type)))
        return NULL;
    void *out = (char *)slot->values + (size_t)row * slot->width;
    return text_parser(type)(type, text, options->zone, out) ? at : NULL;
}

static void set_null_fields(const Slot *slot, uint32_t row);

/* Clearing the start of two words takes no branch on the width. */
static ALWAYS_INLINE void set_null(const Slot *slot, uint32_t row) {
    static const uint8_t MASKS[32] = {[16] = 255, 255, 255, 255, 255, 255, 255, 255,
                                      255,        255, 255, 255, 255, 255, 255, 255};
    char *value = (char *)slot->values + (size_t)row * slot->width;
    uint64_t words[2], masks[2];
    slot->nulls[row] = 1;
    if (UNLIKELY(!slot->width)) {
        set_null_fields(slot, row);
        return;
    }
    memcpy(words, value, sizeof words);
    memcpy(masks, MASKS + sizeof masks - slot->width, sizeof masks);
    memcpy(value, (uint64_t[]){words[0] & masks[0], words[1] & masks[1]}, sizeof words);
}

static void set_null_fields(const Slot *slot, uint32_t row) {
    for (size_t i = 0; i < slot->type->field_count; i++)
        set_null(&slot->fields[i], row);
}

static const char *read_object(JsonTemplate *template, Slot *object, const char *at, uint32_t row);
static const char *read_array(JsonTemplate *template, Slot *array, const char *at, uint32_t row);

static ALWAYS_INLINE const char *read_value(JsonTemplate *template, Slot *slot, const char *at,
                                            uint32_t row) {
    if (memcmp(at, "null", 4) == 0) {
        set_null(slot, row);
        return at + 4;
    }
    const char *end;
    slot->nulls[row] = 0;
    switch (slot->kind) {
    case TYPE_STRING: {
        Slice text;
        if (*at != '"')
            return NULL;
        end = json_plain_string(at, template->readable_end, template->readable_end, &text);
        ((StringView *)slot->values)[row] = string_view_padded(text.data, text.size);
        return LIKELY(end) ? end : read_escaped_string(template, slot, at, row);
    }
    case TYPE_LONG:
        end = plain_value(TYPE_LONG, at, slot->values, row);
        break;
    case TYPE_INT:
        end = plain_value(TYPE_INT, at, slot->values, row);
        break;
    case TYPE_DOUBLE:
        end = plain_value(TYPE_DOUBLE, at, slot->values, row);
        end = end && (*end | 0x20) != 'e' ? end : NULL;
        break;
    case TYPE_DATE:
        end = *at == '"' ? plain_date(at + 1, (int32_t *)slot->values + row) : NULL;
        end = end && *end == '"' ? end + 1 : NULL;
        break;
    case TYPE_BOOLEAN:
        return plain_value(TYPE_BOOLEAN, at, slot->values, row);
    case TYPE_STRUCT:
        return read_object(template, slot, at, row);
    case TYPE_ARRAY:
        return read_array(template, slot, at, row);
    case TYPE_NULL:
        return NULL;
    default:
        end = NULL;
    }
    return LIKELY(end) ? end : read_slowly(template, slot, at, row);
}

static const char *read_array(JsonTemplate *template, Slot *array, const char *at, uint32_t row) {
    uint32_t start = array->used, room = array->fields->vector->count;
    if (*at != '[')
        return NULL;
    if (at[1] == ']') {
        at++;
    } else {
        do {
            uint32_t element = array->used;
            array->used += template->keeps_values;
            at = element < room ? read_value(template, array->fields, skip_space(at + 1), element)
                                : NULL;
        } while (at && *at == ',');
    }
    ((ListEntry *)array->values)[row] = (ListEntry){start, array->used - start};
    return at && *at == ']' ? at + 1 : NULL;
}

/* ---- Objects ---- */

static ALWAYS_INLINE bool starts_with_key(const char *at, const Slot *slot) {
    uint64_t differences = 0;
    for (size_t i = 0; i < COUNT_OF(slot->words); i++)
        differences |= (plain_load(at + 8 * i) & slot->masks[i]) ^ slot->words[i];
    return !differences && (LIKELY(slot->key.size <= sizeof slot->words) ||
                            strncmp(at, slot->key.data, slot->key.size) == 0);
}

static Status add_other_key(JsonTemplate *template, Slot *object, Slice key, Error *err) {
    const char *name;
    Slot *slot;
    TRY(arena_text(template->arena, key, &name, err));
    TRY(ARENA_NEW(template->arena, slot, err));
    template->other_key_count++;
    return add_key(template->arena, object, name, slot, err);
}

/* Names that differ only in case are left to the parser. */
static Slot *look_up_key(JsonTemplate *template, Slot *object, const char *at) {
    char name[LONGEST_KEY + 1];
    Slice key;
    size_t position = object->known.count;
    if (*at != '"' ||
        !json_plain_string(at, template->readable_end, template->readable_end, &key) ||
        key.size > LONGEST_KEY)
        return NULL;
    *(char *)mempcpy(name, key.data, key.size) = '\0';
    if (!name_index_find(&object->names, name, &position)) {
        if (!template->request.skips_other_keys || template->other_key_count == MOST_OTHER_KEYS)
            return NULL;
        template->has_failed = add_other_key(template, object, key, template->err) != STATUS_OK;
    }
    if (template->has_failed || !starts_with_key(at, object->known.items[position]))
        return NULL;
    return object->known.items[position];
}

/* For a key that is not the one at `*link`, which is changed unless members were just left out. */
static Slot *find_key(JsonTemplate *template, Slot *object, Slot **link, const char *at) {
    Slot *slot = *link;
    for (size_t i = 0; i < KEYS_TRIED && slot && slot->next; i++)
        if (starts_with_key(at, slot = slot->next))
            return slot;
    slot = look_up_key(template, object, at);
    if (slot && !slot->last_object)
        slot->next = *link;
    return slot ? *link = slot : NULL;
}

static const char *read_object(JsonTemplate *template, Slot *object, const char *at, uint32_t row) {
    uint64_t number = ++template->object_count;
    size_t missing = object->type->field_count;
    Slot **link = &object->first;
    if (*at != '{')
        return NULL;
    if (UNLIKELY(at[1] == '}'))
        at++;
    else
        do {
            Slot *slot = *link;
            at = skip_space(at + 1);
            if (UNLIKELY(!slot || !starts_with_key(at, slot)) &&
                !(slot = find_key(template, object, link, at)))
                return NULL;
            if (UNLIKELY(slot->last_object == number))
                return NULL;
            slot->last_object = number;
            link = &slot->next;
            missing -= slot->values != NULL;
            at = skip_space(at + slot->key.size);
            at = slot->values ? read_value(template, slot, at, row) : skip_value(template, at, 0);
        } while (at && *at == ',');
    if (!at || *at != '}')
        return NULL;
    for (const Slot *field = object->fields; missing; field++) {
        if (field->last_object != number) {
            set_null(field, row);
            missing--;
        }
    }
    return at + 1;
}

/* ---- Lines ---- */

static void empty_arrays(Slot *slot) {
    slot->used = 0;
    for (size_t i = 0; i < slot->type->field_count; i++)
        empty_arrays(&slot->fields[i]);
}

static Status end_run(JsonTemplate *template, VectorBuilder *const *builders, uint32_t start,
                      uint32_t end, Error *err) {
    for (size_t i = 0; i < template->root.type->field_count; i++) {
        Slot *slot = &template->root.fields[i];
        if (json_is_read_in_place(template->request.options, slot->type))
            continue;
        empty_arrays(slot);
        if (start == end)
            continue;
        SCOPED(vector_release) Vector *run = NULL;
        TRY(vector_slice(template->arena->budget, slot->vector, start, end - start, &run, err));
        TRY(builder_append(builders[i], run, selection_all(end - start), err));
    }
    return STATUS_OK;
}

static bool is_worth_trying(JsonTemplate *template) {
    return ++template->misses <= MOST_MISSES || template->misses % MOST_MISSES == 0;
}

/* Values that are not kept all go to the same row. */
static Status read_lines(JsonTemplate *template, Slice *text, uint32_t *row, uint32_t end_row,
                         Error *err) {
    const char *line = text->data;
    template->readable_end = text->data + text->size + 1 + JSON_PLAIN_OVERREAD;
    template->err = err;
    for (; *row < end_row; *row += template->keeps_values) {
        const char *at = read_object(template, &template->root, line, *row);
        if (!at || at[*at == '\r'] != '\n')
            break;
        line = at + 1 + (*at == '\r');
        template->misses = 0;
    }
    *text = slice_from(*text, (size_t)(line - text->data));
    return template->has_failed ? STATUS_FAILED : STATUS_OK;
}

Status json_template_read(JsonTemplate *template, Slice *text, VectorBuilder *const *builders,
                          uint32_t *row, uint32_t end_row, Error *err) {
    uint32_t start = *row;
    if (!is_worth_trying(template))
        return STATUS_OK;
    TRY(read_lines(template, text, row, end_row, err));
    for (size_t i = 0; *row < end_row && i < template->root.type->field_count; i++)
        template->root.fields[i].nulls[*row] = 0;
    return builders ? end_run(template, builders, start, *row, err) : STATUS_OK;
}

Status json_template_pass(JsonTemplate *template, Slice *text, Error *err) {
    if (!template->element_count)
        TRY(json_template_start_batch(template, NULL, 1, err));
    return is_worth_trying(template) ? read_lines(template, text, &(uint32_t){0}, 1, err)
                                     : STATUS_OK;
}
