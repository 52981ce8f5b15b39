/* Rows go in blocks that fit the cache. Each column of a block is printed into a scratch text by a
 * loop for its type, which sees no NULLs and so has hardly a branch to mispredict, and leaves a
 * span of that text for each row. Joining spans then makes the lines, and likewise JSON's objects
 * and arrays from the spans of what is in them. */
#include "formats/files/line_print.h"

#include "base/cpu.h"
#include "column/text_quick.h"
#include "column/text_wide.h"

enum {
    BLOCK_VALUES = 4096,
    LEAST_BLOCK_ROWS = 64,
    RUN_ROWS = WIDE_MOST_ROWS, /* that one loop prints */
    LONGEST_SHARED_STRING = 256,
    MOST_DEPTH = 8, /* since each level takes stack, and copies what is below it */
    COPY_BYTES = 32,
    CACHE_LINE_BYTES = 64,
    SPANS_PER_CACHE_LINE = CACHE_LINE_BYTES / sizeof(TextSpan),
    MANY_COLUMNS = 16,
};

typedef struct Printer {
    const LineStyle *style;
    TextMarks marks;
    Bytes text;
    bool is_first; /* the column at hand */
    int depth;
    Error *err;
} Printer;

static void printer_release(Printer *printer) {
    bytes_release(&printer->text);
}

/* The selections in this file all have `rows`. */
static Status print_column(Printer *printer, const LineShape *shape, const Vector *vector,
                           Selection rows, bool omits_nulls, TextSpan *out);

static Status print_carefully(Printer *printer, const Vector *vector, uint32_t row, TextSpan *out) {
    const LineStyle *style = printer->style;
    size_t start = printer->text.size;
    TRY(style->print(style->context, vector, row, printer->is_first, &printer->text, printer->err));
    *out = (TextSpan){start, printer->text.size - start};
    return STATUS_OK;
}

static Status print_null(Printer *printer, const Type *type, bool is_omitted, TextSpan *out) {
    *out = (TextSpan){0};
    Vector null = {.type = type, .shape = VECTOR_CONSTANT, .count = 1, .nulls = &(uint8_t){1}};
    return is_omitted ? STATUS_OK : print_carefully(printer, &null, 0, out);
}

/* ---- Scalars ---- */

static ALWAYS_INLINE char *print_string(const StringView *view, const TextMarks *marks,
                                        bool is_json, char *out) {
    uint64_t found = quick_copy_string(out, view, marks);
    Slice text = string_slice(view);
    if (is_json)
        return LIKELY(!found) || (!(found & QUICK_MARK) && text_is_utf8(text)) ? out + text.size
                                                                               : NULL;
    /* CSV may trim spaces, and quotes what is empty or looks like a comment. */
    bool is_plain = !found && text.size && *text.data != ' ' && *text.data != '#' &&
                    text.data[text.size - 1] != ' ';
    return is_plain ? out + text.size : NULL;
}

static char *print_timestamp(const LineStyle *style, const Type *type, int64_t micros, char *out) {
    if (style->times == TIMES_AS_CAST)
        return format_timestamp(out, type, micros, style->zone);
    bool needs_micros = style->times == TIMES_EXACT && micros % 1000;
    return format_iso_timestamp(out, type, micros, style->zone, needs_micros ? 6 : 3);
}

static ALWAYS_INLINE char *print_decimal(const Vector *vector, uint32_t row, char *out) {
    const Type *type = vector->type;
    if (type->physical == PHYSICAL_I64)
        return quick_print_decimal(out, VECTOR_AT(vector, int64_t, row), type->scale);
    Int128 wide = VECTOR_AT(vector, Int128, row);
    return wide == (int64_t)wide ? quick_print_decimal(out, (int64_t)wide, type->scale) : NULL;
}

/* The end of the value, or NULL to leave it to the style. */
static ALWAYS_INLINE char *print_quickly(const LineStyle *style, const TextMarks *marks,
                                         TypeKind kind, const Vector *vector, uint32_t row,
                                         char *out) {
    switch (kind) {
    case TYPE_BOOLEAN:
        return quick_print_boolean(out, VECTOR_AT(vector, uint8_t, row));
    case TYPE_BYTE:
        return quick_print_decimal(out, VECTOR_AT(vector, int8_t, row), 0);
    case TYPE_SHORT:
        return quick_print_decimal(out, VECTOR_AT(vector, int16_t, row), 0);
    case TYPE_INT:
        return quick_print_decimal(out, VECTOR_AT(vector, int32_t, row), 0);
    case TYPE_LONG:
        return quick_print_decimal(out, VECTOR_AT(vector, int64_t, row), 0);
    case TYPE_FLOAT:
        return isfinite(VECTOR_AT(vector, float, row))
                   ? format_real(out, VECTOR_AT(vector, float, row), true)
                   : NULL;
    case TYPE_DOUBLE:
        return quick_print_double(out, VECTOR_AT(vector, double, row));
    case TYPE_DECIMAL:
        return print_decimal(vector, row, out);
    case TYPE_STRING:
        return print_string(&VECTOR_AT(vector, StringView, row), marks, style->is_json, out);
    case TYPE_DATE:
        return format_date(out, VECTOR_AT(vector, int32_t, row));
    default:
        return print_timestamp(style, vector->type, VECTOR_AT(vector, int64_t, row), out);
    }
}

/* `kind` is a constant. */
static ALWAYS_INLINE Status print_scalars(Printer *printer, TypeKind kind, const Vector *shared,
                                          Selection rows, TextSpan *out) {
    /* Copies, which the stores below cannot change. */
    const Type type = *shared->type;
    const Vector vector = {.type = &type,
                           .row_mask = shared->row_mask,
                           .values = shared->values,
                           .indices = shared->indices};
    const TextMarks marks = printer->marks;
    const LineStyle *style = printer->style;
    size_t quotes = kind >= TYPE_STRING && style->is_json, room = rows.count * SCALAR_TEXT_BYTES;
    for (uint32_t i = 0; kind == TYPE_STRING && i < rows.count; i++)
        room += VECTOR_AT(&vector, StringView, rows.rows[i]).size;
    TRY(bytes_reserve(&printer->text, room, printer->err));
    char *text = (char *)printer->text.data, *next = text + printer->text.size;
    uint32_t others[RUN_ROWS], other_count = 0;
    for (uint32_t i = 0; i < rows.count; i++) {
        if (kind >= TYPE_STRING)
            *next = '"';
        char *end = print_quickly(style, &marks, kind, &vector, rows.rows[i], next + quotes);
        if (UNLIKELY(!end)) {
            others[other_count++] = i;
            continue;
        }
        if (kind >= TYPE_STRING)
            *end = '"';
        end += quotes;
        out[i] = (TextSpan){(size_t)(next - text), (size_t)(end - next)};
        next = end;
    }
    printer->text.size = (size_t)(next - text);
    for (uint32_t i = 0; i < other_count; i++)
        TRY(print_carefully(printer, shared, rows.rows[others[i]], &out[others[i]]));
    return STATUS_OK;
}

/* ---- Joining ---- */

/* Reads and writes up to COPY_BYTES too many. */
static ALWAYS_INLINE uint8_t *copy(uint8_t *out, const void *from, size_t size) {
    typedef char Chunk __attribute__((vector_size(COPY_BYTES), aligned(1)));
    *(Chunk *)out = *(const Chunk *)from;
    for (size_t done = COPY_BYTES; UNLIKELY(done < size); done += COPY_BYTES)
        *(Chunk *)(out + done) = *(const Chunk *)((const char *)from + done);
    return out + size;
}

VECTORISED static size_t total_size(const TextSpan *spans, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += spans[i].size;
    return size;
}

/* The spans of one row's members, `stride` apart. */
typedef struct Members {
    const TextSpan *spans;
    size_t count, stride;
} Members;

static ALWAYS_INLINE uint8_t *join_fields(Slice separator, const uint8_t *text, Members fields,
                                          uint8_t *out) {
    for (size_t i = 0; i < fields.count; i++) {
        TextSpan span = fields.spans[i * fields.stride];
        out = copy(out, text + span.start, span.size);
        out = mempcpy(out, separator.data, separator.size);
    }
    return fields.count ? out - separator.size : out;
}

/* An empty span is a member that is left out, and the first comma becomes the brace. */
static ALWAYS_INLINE uint8_t *join_object(const LineShape *shapes, const uint8_t *text,
                                          Members members, uint8_t *out) {
    uint8_t *next = out;
    for (size_t i = 0; i < members.count; i++) {
        Slice label = shapes[i].label;
        TextSpan span = members.spans[i * members.stride];
        copy(next, label.data, label.size);
        next = copy(next + (label.size & -(size_t)(span.size != 0)), text + span.start, span.size);
    }
    *out = '{';
    return next + (next == out);
}

/* `to` has room. `out` may be NULL. */
VECTORISED static void join_rows(const Printer *printer, const LineShape *shape, Members members,
                                 uint32_t row_count, Bytes *to, TextSpan *out) {
    const uint8_t *text = printer->text.data;
    bool is_json = printer->style->is_json;
    Slice closing = shape->closing, separator = members.count ? shape->members->label : SLICE("");
    char letter = *separator.data;
    uint8_t *next = to->data + to->size;
    for (uint32_t i = 0; i < row_count; i++, members.spans++) {
        uint8_t *start = next;
        next = is_json               ? join_object(shape->members, text, members, next)
               : separator.size == 1 ? join_fields((Slice){&letter, 1}, text, members, next)
                                     : join_fields(separator, text, members, next);
        next = copy(next, closing.data, closing.size);
        if (out)
            out[i] = (TextSpan){(size_t)(start - to->data), (size_t)(next - start)};
    }
    to->size = (size_t)(next - to->data);
}

/* The processor cannot follow hundreds of columns at once. A dictionary's entries are asked for a
 * step after its indices. */
static ALWAYS_INLINE void prefetch_rows(const Vector *vector, Selection rows) {
    size_t width = vector->indices ? sizeof *vector->indices : type_width(vector->type);
    const char *data = vector->indices ? (const char *)vector->indices : vector->values;
    for (uint32_t i = 0; width && i < rows.count; i += CACHE_LINE_BYTES / width)
        __builtin_prefetch(data + (rows.rows[i] & vector->row_mask) * width);
    if (vector->nulls)
        __builtin_prefetch(vector->nulls + (rows.rows[0] & vector->row_mask));
}

static ALWAYS_INLINE void prefetch_entries(const Vector *vector, Selection rows) {
    size_t width = type_width(vector->type);
    if (vector->indices && vector->dictionary->count > rows.count)
        for (uint32_t i = 0; i < rows.count; i++)
            __builtin_prefetch((const char *)vector->values +
                               vector->indices[rows.rows[i]] * width);
}

/* Appends the lines to `to` or, for a struct, its objects to the scratch text, and gives their
 * spans. */
static Status print_members(Printer *printer, const LineShape *shape, Vector *const *columns,
                            size_t count, Selection rows, Bytes *to, TextSpan *out) {
    const LineStyle *style = printer->style;
    /* So that the spans of one row do not compete for a set of the cache. */
    size_t stride = (rows.count + SPANS_PER_CACHE_LINE - 1) / SPANS_PER_CACHE_LINE;
    stride = (stride | 1) * SPANS_PER_CACHE_LINE;
    SCOPED(memory_free) TextSpan *spans = NULL;
    TRY(MEMORY_ARRAY(to->budget, spans, count * stride, printer->err));
    size_t room = rows.count * (shape->closing.size + 1);
    for (size_t i = 0; i < count; i++) {
        if (count >= MANY_COLUMNS && i + 2 < count) {
            prefetch_rows(columns[i + 2], rows);
            prefetch_entries(columns[i + 1], rows);
        }
        printer->is_first = i == 0;
        TRY(print_column(printer, &shape->members[i], columns[i], rows, style->omits_null_fields,
                         spans + i * stride));
        room += rows.count * shape->members[i].label.size;
        room += total_size(spans + i * stride, rows.count);
    }
    TRY(bytes_reserve(to, room, printer->err));
    join_rows(printer, shape, (Members){spans, count, stride}, rows.count, to, out);
    return STATUS_OK;
}

static Status print_structs(Printer *printer, const LineShape *shape, const Vector *vector,
                            Selection rows, TextSpan *out) {
    uint32_t slots[RUN_ROWS];
    for (uint32_t i = 0; i < rows.count; i++)
        slots[i] = vector_slot(vector, rows.rows[i]);
    return print_members(printer, shape, vector->children, vector->type->field_count,
                         (Selection){slots, rows.count}, &printer->text, out);
}

/* `keys` is NULL for an array. */
static uint8_t *join_elements(const uint8_t *text, const TextSpan *keys, const TextSpan *values,
                              size_t count, uint8_t *out) {
    uint8_t *next = out;
    for (size_t i = 0; i < count; i++) {
        *next++ = ',';
        if (keys) {
            next = copy(next, text + keys[i].start, keys[i].size);
            *next++ = ':';
        }
        next = copy(next, text + values[i].start, values[i].size);
    }
    *out = keys ? '{' : '[';
    next += next == out;
    *next = keys ? '}' : ']';
    return next + 1;
}

/* The lists have `count` elements in all. */
static Status print_elements(Printer *printer, const LineShape *shape, const Vector *vector,
                             Selection rows, uint32_t count, TextSpan *out) {
    Bytes *text = &printer->text;
    size_t sides = vector->type->field_count;
    SCOPED(memory_free) uint32_t *elements = NULL;
    SCOPED(memory_free) TextSpan *spans = NULL;
    TRY(MEMORY_ARRAY(text->budget, elements, count, printer->err));
    TRY(MEMORY_ARRAY(text->budget, spans, sides * count, printer->err));
    for (uint32_t i = 0, *next = elements; i < rows.count; i++) {
        ListEntry entry = VECTOR_AT(vector, ListEntry, rows.rows[i]);
        /* Writing too many, into the padding, costs less than a branch for each. */
        for (uint32_t done = 0; done == 0 || done < entry.length; done += 8)
            for (uint32_t j = done; j < done + 8; j++)
                next[j] = entry.offset + j;
        next += entry.length;
    }
    for (size_t i = 0; i < sides; i++)
        TRY(print_column(printer, &shape->members[i], vector->children[i],
                         (Selection){elements, count}, false, spans + i * count));
    size_t room = total_size(spans, sides * count) + sides * count + 2 * (size_t)rows.count;
    TRY(bytes_reserve(text, room, printer->err));
    const TextSpan *next = spans;
    for (uint32_t i = 0; i < rows.count; i++) {
        uint32_t length = VECTOR_AT(vector, ListEntry, rows.rows[i]).length;
        uint8_t *start = text->data + text->size;
        uint8_t *end = join_elements(text->data, sides == 2 ? next : NULL,
                                     next + (sides - 1) * count, length, start);
        out[i] = (TextSpan){text->size, (size_t)(end - start)};
        text->size += out[i].size;
        next += length;
    }
    return STATUS_OK;
}

static Status print_lists(Printer *printer, const LineShape *shape, const Vector *vector,
                          Selection rows, TextSpan *out) {
    for (uint32_t start = 0, end = 0; start < rows.count; start = end) {
        uint64_t count = 0;
        for (; end < rows.count; end++) {
            uint32_t length = VECTOR_AT(vector, ListEntry, rows.rows[end]).length;
            if (end > start && count + length > BLOCK_VALUES)
                break;
            count += length;
        }
        TRY(print_elements(printer, shape, vector, (Selection){rows.rows + start, end - start},
                           (uint32_t)count, out + start));
    }
    return STATUS_OK;
}

/* ---- Columns ---- */

/* TYPE_NULL for a type that is left to the style. */
static TypeKind quick_kind(const Printer *printer, const Type *type) {
    const LineStyle *style = printer->style;
    bool is_careful = style->careful_kinds >> type->kind & 1 ||
                      (type->kind == TYPE_DECIMAL && type->scale > JAVA_PLAIN_SCALE) ||
                      (type_is_nested(type) && (!style->is_json || printer->depth > MOST_DEPTH)) ||
                      (type->kind == TYPE_MAP && type->fields[0].type->kind != TYPE_STRING);
    return is_careful ? TYPE_NULL : type->kind;
}

// clang-format off
#define QUICK_KINDS(X) \
    X(TYPE_BOOLEAN) X(TYPE_BYTE) X(TYPE_SHORT) X(TYPE_INT) X(TYPE_LONG) X(TYPE_FLOAT) X(TYPE_DOUBLE) \
    X(TYPE_DECIMAL) X(TYPE_STRING) X(TYPE_DATE) X(TYPE_TIMESTAMP) X(TYPE_TIMESTAMP_NTZ)
// clang-format on

static Status print_singly(Printer *printer, const LineShape *shape, const Vector *vector,
                           Selection rows, TextSpan *out) {
    switch (quick_kind(printer, vector->type)) {
#define PRINT_KIND(kind)                                                                           \
    case kind:                                                                                     \
        return print_scalars(printer, kind, vector, rows, out);
        QUICK_KINDS(PRINT_KIND)
#undef PRINT_KIND
    case TYPE_STRUCT:
        return print_structs(printer, shape, vector, rows, out);
    case TYPE_ARRAY:
    case TYPE_MAP:
        return print_lists(printer, shape, vector, rows, out);
    default:
        for (uint32_t i = 0; i < rows.count; i++)
            TRY(print_carefully(printer, vector, rows.rows[i], &out[i]));
        return STATUS_OK;
    }
}

/* Up to RUN_ROWS rows, none of them NULL. */
static Status print_values(Printer *printer, const LineShape *shape, const Vector *vector,
                           Selection rows, TextSpan *out) {
#if CPU_X86
    if (wide_prints(vector->type) && quick_kind(printer, vector->type) != TYPE_NULL) {
        uint32_t others[RUN_ROWS], other_rows[RUN_ROWS];
        TextSpan spans[RUN_ROWS];
        TRY(bytes_reserve(&printer->text, (rows.count + WIDE_SLOTS) * (size_t)WIDE_SLOT_BYTES,
                          printer->err));
        uint32_t count =
            wide_print(vector, rows, printer->style->is_json, &printer->text, out, others);
        for (uint32_t i = 0; i < count; i++)
            other_rows[i] = rows.rows[others[i]];
        if (count)
            TRY(print_singly(printer, shape, vector, (Selection){other_rows, count}, spans));
        for (uint32_t i = 0; i < count; i++)
            out[others[i]] = spans[i];
        return STATUS_OK;
    }
#endif
    return print_singly(printer, shape, vector, rows, out);
}

static Status print_run(Printer *printer, const LineShape *shape, const Vector *vector,
                        Selection rows, bool omits_nulls, TextSpan *out) {
    const uint8_t *nulls = vector->nulls;
    if (!nulls)
        return print_values(printer, shape, vector, rows, out);
    uint32_t present[RUN_ROWS], count = 0, mask = vector->row_mask;
    uint16_t sources[RUN_ROWS]; /* in `spans`, where the first is NULL's */
    for (uint32_t i = 0; i < rows.count; i++) {
        uint32_t is_present = !nulls[rows.rows[i] & mask];
        present[count] = rows.rows[i];
        count += is_present;
        sources[i] = (uint16_t)(count & -is_present);
    }
    TextSpan spans[1 + RUN_ROWS];
    TRY(print_null(printer, vector->type, omits_nulls, spans));
    if (count)
        TRY(print_values(printer, shape, vector, (Selection){present, count}, spans + 1));
    for (uint32_t i = 0; i < rows.count; i++)
        out[i] = spans[sources[i]];
    return STATUS_OK;
}

/* Whether it pays to print each of the dictionary's entries once. */
static bool has_few_entries(const Vector *vector, uint32_t row_count) {
    const Vector *entries = vector->dictionary;
    if (!entries || entries->count > MIN(row_count / 2, (uint32_t)RUN_ROWS) || entries->nulls ||
        type_is_nested(entries->type))
        return false;
    for (uint32_t i = 0; entries->type->physical == PHYSICAL_STRING && i < entries->count; i++)
        if (vector_string(entries, i).size > LONGEST_SHARED_STRING)
            return false;
    return true;
}

static Status print_by_entries(Printer *printer, const Vector *vector, Selection rows,
                               bool omits_nulls, TextSpan *out) {
    uint32_t all[RUN_ROWS], count = vector->dictionary->count;
    TextSpan spans[1 + RUN_ROWS]; /* the first is NULL's */
    for (uint32_t i = 0; i < count; i++)
        all[i] = i;
    TRY(print_values(printer, NULL, vector->dictionary, (Selection){all, count}, spans + 1));
    const uint32_t *indices = vector->indices;
    const uint8_t *nulls = vector->nulls;
    TRY(print_null(printer, vector->type, omits_nulls || !nulls, spans));
    for (uint32_t i = 0; i < rows.count; i++) {
        uint32_t row = rows.rows[i];
        out[i] = spans[(indices[row] + 1) & (nulls ? nulls[row] - 1U : UINT32_MAX)];
    }
    return STATUS_OK;
}

static Status print_column(Printer *printer, const LineShape *shape, const Vector *vector,
                           Selection rows, bool omits_nulls, TextSpan *out) {
    if (has_few_entries(vector, rows.count))
        return print_by_entries(printer, vector, rows, omits_nulls, out);
    uint32_t distinct = vector->shape == VECTOR_CONSTANT ? MIN(rows.count, 1U) : rows.count;
    printer->depth++;
    for (uint32_t start = 0, count; start < distinct; start += count) {
        count = MIN(distinct - start, (uint32_t)RUN_ROWS);
        TRY(print_run(printer, shape, vector, (Selection){rows.rows + start, count}, omits_nulls,
                      out + start));
    }
    printer->depth--;
    for (uint32_t i = distinct; i < rows.count; i++)
        out[i] = out[0];
    return STATUS_OK;
}

static Status printer_start(const LineStyle *style, Budget *budget, Printer *out, Error *err) {
    *out = (Printer){.style = style, .text.budget = budget, .err = err};
    for (size_t i = 0; i < COUNT_OF(style->marks); i++)
        out->marks.marks[i] += (uint8_t)style->marks[i];
    out->marks.top_bits += (uint8_t)(style->is_json ? 0x80 : 0);
    return bytes_reserve(&out->text, 1, err);
}

Status line_print_values(Budget *budget, const LineStyle *style, const Vector *vector,
                         Selection all, Vector *out, Error *err) {
    SCOPED(printer_release) Printer printer = {0};
    TRY(printer_start(style, budget, &printer, err));
    uint32_t rows[LEAST_BLOCK_ROWS];
    TextSpan spans[LEAST_BLOCK_ROWS];
    for (uint32_t next = 0, count; next < all.count;) {
        for (count = 0; next < all.count && count < COUNT_OF(rows); next++) {
            rows[count] = selection_row(all, next);
            count += !vector_is_null(out, rows[count]);
        }
        printer.text.size = 0;
        TRY(print_column(&printer, style->row.members, vector, (Selection){rows, count}, false,
                         spans));
        for (uint32_t i = 0; i < count; i++) {
            Slice text = {(const char *)printer.text.data + spans[i].start, spans[i].size};
            TRY(vector_set(out, rows[i], value_bytes(text), err));
        }
    }
    return STATUS_OK;
}

Status line_print(const LineStyle *style, const Batch *batch, Bytes *out, Error *err) {
    SCOPED(printer_release) Printer printer = {0};
    TRY(printer_start(style, out->budget, &printer, err));
    uint32_t rows[RUN_ROWS];
    size_t most = BLOCK_VALUES / MAX(batch->column_count, (size_t)1);
    most = MIN(MAX(most, (size_t)LEAST_BLOCK_ROWS), (size_t)RUN_ROWS);
    for (uint32_t start = 0, count; start < batch->selection.count; start += count) {
        count = (uint32_t)MIN(batch->selection.count - start, most);
        for (uint32_t i = 0; i < count; i++)
            rows[i] = selection_row(batch->selection, start + i);
        printer.text.size = 0;
        TRY(print_members(&printer, &style->row, batch->columns, batch->column_count,
                          (Selection){rows, count}, out, NULL));
    }
    return STATUS_OK;
}
