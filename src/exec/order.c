/* As many of the keys' words as fit are packed into one code, each as its distance from the lowest,
 * so a word that all rows share takes no room. The codes are sorted, and each run of ties goes on
 * from the first word that did not fit whole. Nested keys are compared instead. */
#include "exec/order.h"

#include <stdlib.h>

#include "base/cpu.h"
#include "column/compare.h"
#include "exec/order_radix.h"
#include "exec/order_words.h"

enum { COMPARED_ROWS = 8, PARALLEL_ROWS = 1 << 17, PREFETCH_DISTANCE = 16, ENTRY_BITS = 63 };

typedef struct Sorter {
    const Runtime *runtime;
    SortKeys keys;
    Vector *const *columns;
    int row_bits;
    uint32_t *rows;
    uint64_t *entries, *spare;
} Sorter;

/* Rows, ascending, that tie on all that comes before step `step` of key `key`. Step 0 is whether
 * it is NULL, and the others are its words. */
typedef struct Span {
    uint32_t start, count;
    uint32_t key, step;
} Span;

/* Tied strings are mostly equal and not very long, which a few words show faster than a call. */
static ALWAYS_INLINE int compare_strings(const StringView *a, const StringView *b) {
    enum { PAIR = 16 };
    size_t size = a->size;
    if (a->words[0] == b->words[0] &&
        (a->words[1] == b->words[1] ||
         (size >= PAIR && size <= 2 * (size_t)PAIR && !memcmp(a->pointer, b->pointer, PAIR) &&
          !memcmp(a->pointer + size - PAIR, b->pointer + size - PAIR, PAIR))))
        return 0;
    return string_compare(a, b);
}

static ALWAYS_INLINE int compare_values(const Vector *a, uint32_t a_row, const Vector *b,
                                        uint32_t b_row) {
#define COMPARE(physical, name, T)                                                                 \
    case physical:                                                                                 \
        return (VECTOR_AT(a, T, a_row) > VECTOR_AT(b, T, b_row)) -                                 \
               (VECTOR_AT(a, T, a_row) < VECTOR_AT(b, T, b_row));
    switch (a->type->physical) {
        SMALL_INTEGER_PHYSICALS(COMPARE)
    case PHYSICAL_STRING:
        return compare_strings(&VECTOR_AT(a, StringView, a_row), &VECTOR_AT(b, StringView, b_row));
    default:
        return vector_compare(a, a_row, b, b_row);
    }
}

static ALWAYS_INLINE int compare_key(const SortKey *key, const Vector *a, uint32_t a_row,
                                     const Vector *b, uint32_t b_row) {
    int a_is_null = vector_is_null(a, a_row), b_is_null = vector_is_null(b, b_row);
    if (a_is_null || b_is_null)
        return key->nulls_first ? b_is_null - a_is_null : a_is_null - b_is_null;
    int order = compare_values(a, a_row, b, b_row);
    return key->descending ? -order : order;
}

int order_compare(const SortKey *key, const Vector *a, uint32_t a_row, const Vector *b,
                  uint32_t b_row) {
    return compare_key(key, a, a_row, b, b_row);
}

static void sort_by_comparing(const Sorter *sorter, Span span) {
    uint32_t *rows = sorter->rows + span.start;
    for (uint32_t i = 1; i < span.count; i++) {
        uint32_t moving = rows[i], place = i;
        for (; place > 0; place--) {
            int order = 0;
            for (size_t key = span.key; order == 0 && key < sorter->keys.count; key++)
                order = compare_key(&sorter->keys.items[key], sorter->columns[key], rows[place - 1],
                                    sorter->columns[key], moving);
            if (order <= 0)
                break;
            rows[place] = rows[place - 1];
        }
        rows[place] = moving;
    }
}

/* ---- Words ---- */

typedef struct NestedKey {
    const SortKey *key;
    const Vector *column;
} NestedKey;

static int compare_nested(const void *left, const void *right, void *context) {
    const NestedKey *nested = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = order_compare(nested->key, nested->column, a, nested->column, b);
    return order ? order : (a > b) - (a < b);
}

/* Sorts the rows, and gives each its rank as its word. */
static void rank_nested(NestedKey nested, uint32_t *rows, uint32_t count, uint64_t *words) {
    qsort_r(rows, count, sizeof *rows, compare_nested, &nested);
    words[0] = 0;
    for (uint32_t i = 1; i < count; i++)
        words[i] = words[i - 1] +
                   (vector_compare(nested.column, rows[i - 1], nested.column, rows[i]) != 0);
}

/* Gives the NULLs another row's word, so that they tie and widen no range. */
static void hide_nulls(const Vector *column, Selection rows, uint64_t *words) {
    uint32_t present = 0;
    while (present + 1 < rows.count && vector_is_null(column, selection_row(rows, present)))
        present++;
    uint64_t word = words[present];
    for (uint32_t i = 0; i < rows.count; i++)
        words[i] ^= (words[i] ^ word) & -(uint64_t)vector_is_null(column, selection_row(rows, i));
}

/* Leaves the words of the span's step in `spare`, and returns whether its key has another step. */
static bool load_step(const Sorter *sorter, Span span, bool is_in_place) {
    const SortKey *key = &sorter->keys.items[span.key];
    const Vector *column = sorter->columns[span.key];
    uint64_t *words = sorter->spare + span.start;
    Selection rows = {is_in_place ? NULL : sorter->rows + span.start, span.count};
    if (span.step == 0) {
        for (uint32_t i = 0; i < rows.count; i++)
            words[i] = vector_is_null(column, selection_row(rows, i)) != key->nulls_first;
        return true;
    }
    order_words(key, column, span.step - 1, rows, words);
    if (column->nulls)
        hide_nulls(column, rows, words);
    uint32_t asked = column->type->physical == PHYSICAL_STRING ? rows.count : 1;
    for (uint32_t i = 0; i < asked; i++)
        if (order_goes_on(key, column, span.step - 1, words[i]))
            return true;
    return false;
}

/* ---- Codes ---- */

/* Words differ only in `bits` bits of (word - low) >> shift. */
typedef struct Spread {
    uint64_t low;
    int shift, bits;
} Spread;

VECTORISED static Spread measure_words(const uint64_t *words, size_t count) {
    uint64_t low = words[0], high = low, differing = 0;
    for (size_t i = 0; i < count; i++) {
        low = MIN(low, words[i]);
        high = MAX(high, words[i]);
        differing |= words[i] ^ words[0];
    }
    int shift = differing ? __builtin_ctzll(differing) : 0;
    return (Spread){low, shift, bit_length((high - low) >> shift)};
}

VECTORISED static void append_words(uint64_t *restrict codes, const uint64_t *restrict words,
                                    size_t count, Spread spread, bool is_first) {
    for (size_t i = 0; i < count; i++)
        codes[i] =
            (is_first ? 0 : codes[i] << spread.bits) | (words[i] - spread.low) >> spread.shift;
}

VECTORISED static void append_rows(uint64_t *restrict codes, const uint32_t *restrict rows,
                                   size_t count, int row_bits) {
    for (size_t i = 0; i < count; i++)
        codes[i] = codes[i] << row_bits | rows[i];
}

/* Makes the span's entries, and moves it past the steps that they decide. False if all rows tie. */
static bool pack_entries(const Sorter *sorter, Span *span) {
    uint64_t *codes = sorter->entries + span->start, *words = sorter->spare + span->start;
    uint32_t *rows = sorter->rows + span->start;
    int room = ENTRY_BITS - sorter->row_bits, used = 0;
    bool is_in_place = rows[0] == 0 && rows[span->count - 1] == span->count - 1;
    while (span->key < sorter->keys.count && used < room) {
        const Vector *column = sorter->columns[span->key];
        bool goes_on = false;
        if (!type_is_nested(column->type)) {
            span->step += span->step == 0 && !column->nulls;
            goes_on = load_step(sorter, *span, is_in_place);
        } else if (used == 0) {
            rank_nested((NestedKey){&sorter->keys.items[span->key], column}, rows, span->count,
                        words);
            is_in_place = false;
        } else {
            break;
        }
        Spread all = measure_words(words, span->count);
        int bits = MIN(all.bits, room - used);
        if (bits)
            append_words(codes, words, span->count,
                         (Spread){all.low, all.shift + all.bits - bits, bits}, used == 0);
        used += bits;
        if (bits < all.bits)
            break;
        span->key += !goes_on;
        span->step = goes_on ? span->step + 1 : 0;
    }
    if (used)
        append_rows(codes, rows, span->count, sorter->row_bits);
    return used > 0;
}

/* ---- Sorting ---- */

static Status sort_span(const Sorter *sorter, Span span, Error *err);

/* Ties are mostly short and their rows lie anywhere, so what decides them is asked for early: the
 * present key, with its bytes if it is a string, and the next. */
typedef struct Deciders {
    const Vector *present, *next;
    size_t present_width, next_width;
} Deciders;

static Deciders deciders_of(const Sorter *sorter, size_t key) {
    const Vector *present = sorter->columns[key];
    const Vector *next = sorter->columns[MIN(key + 1, sorter->keys.count - 1)];
    return (Deciders){present, next, type_width(present->type), type_width(next->type)};
}

static ALWAYS_INLINE void prefetch_tie(Deciders keys, const uint32_t *rows) {
    uint32_t near = rows[PREFETCH_DISTANCE], far = rows[2 * (size_t)PREFETCH_DISTANCE];
    __builtin_prefetch((const char *)keys.present->values +
                       vector_slot(keys.present, far) * keys.present_width);
    __builtin_prefetch((const char *)keys.next->values +
                       vector_slot(keys.next, far) * keys.next_width);
    if (keys.present->type->physical == PHYSICAL_STRING)
        __builtin_prefetch(vector_string(keys.present, near).data);
}

/* Sorts a span that has its entries. Its largest tie is left in `*span`, for the caller's loop, so
 * that the recursion stays shallow however long the strings are. */
static Status sort_entries(const Sorter *sorter, Span *span, Error *err) {
    Span whole = *span;
    const uint64_t *entries = sorter->entries;
    uint64_t row_mask = (UINT64_C(1) << sorter->row_bits) - 1;
    size_t end = (size_t)whole.start + whole.count;
    radix_sort(sorter->entries + whole.start, sorter->spare + whole.start, whole.count,
               sorter->row_bits);
    for (size_t i = whole.start; i < end; i++)
        sorter->rows[i] = (uint32_t)(entries[i] & row_mask);
    span->count = 0;
    if (whole.key == sorter->keys.count)
        return STATUS_OK;
    Deciders deciders = deciders_of(sorter, whole.key);
    for (uint32_t i = whole.start + 1; i < end; i++) {
        if ((entries[i] ^ entries[i - 1]) > row_mask)
            continue;
        Span tie = {i - 1, 1, whole.key, whole.step};
        for (; i < end && (entries[i] ^ entries[i - 1]) <= row_mask; i++, tie.count++)
            if (tie.count <= COMPARED_ROWS && i + 2 * PREFETCH_DISTANCE < end)
                prefetch_tie(deciders, sorter->rows + i);
        Span smaller = tie.count > span->count ? *span : tie;
        if (tie.count > span->count)
            *span = tie;
        TRY(sort_span(sorter, smaller, err));
    }
    return STATUS_OK;
}

typedef struct Parts {
    const Sorter *sorter;
    Span span;
    uint32_t ends[RADIX_PARTS];
} Parts;

static Status sort_part(void *context, size_t part, size_t worker, Error *err) {
    (void)worker;
    const Parts *parts = context;
    Span span = parts->span;
    uint32_t start = part ? parts->ends[part - 1] : 0;
    span.start += start;
    span.count = parts->ends[part] - start;
    TRY(runtime_check(parts->sorter->runtime, err));
    TRY(sort_entries(parts->sorter, &span, err));
    return sort_span(parts->sorter, span, err);
}

/* Like sort_entries, on all threads. */
static __attribute__((noinline)) Status sort_large(const Sorter *sorter, Span *span, Error *err) {
    Parts parts = {.sorter = sorter, .span = *span};
    if (!radix_part(sorter->entries + span->start, sorter->spare + span->start, span->count,
                    sorter->row_bits, parts.ends))
        return sort_entries(sorter, span, err);
    span->count = 0;
    return runtime_run(sorter->runtime, RADIX_PARTS, sort_part, &parts, err);
}

static Status sort_span(const Sorter *sorter, Span span, Error *err) {
    while (span.count > COMPARED_ROWS) {
        if (!pack_entries(sorter, &span))
            return STATUS_OK;
        TRY(span.count >= PARALLEL_ROWS ? sort_large(sorter, &span, err)
                                        : sort_entries(sorter, &span, err));
    }
    sort_by_comparing(sorter, span);
    return STATUS_OK;
}

Status order_rows(const Runtime *runtime, SortKeys keys, Vector *const *columns, uint32_t count,
                  uint32_t **out, Error *err) {
    SCOPED(memory_free) uint32_t *rows = NULL;
    SCOPED(memory_free) uint64_t *entries = NULL;
    SCOPED(memory_free) uint64_t *spare = NULL;
    TRY(MEMORY_ARRAY(runtime->budget, rows, count, err));
    TRY(MEMORY_ARRAY(runtime->budget, entries, count, err));
    TRY(MEMORY_ARRAY(runtime->budget, spare, count, err));
    for (uint32_t row = 0; row < count; row++)
        rows[row] = row;
    Sorter sorter = {runtime, keys, columns, bit_length(count), rows, entries, spare};
    TRY(sort_span(&sorter, (Span){.count = count}, err));
    *out = TAKE(rows);
    return STATUS_OK;
}

Status order_batch_rows(const Runtime *runtime, SortKeys keys, const size_t *key_columns,
                        const Batch *batch, uint32_t **out, Error *err) {
    SCOPED(memory_free) Vector **columns = NULL;
    TRY(memory_allocate(runtime->budget, keys.count, sizeof(Vector *), &columns, err));
    for (size_t i = 0; i < keys.count; i++)
        columns[i] = batch->columns[key_columns[i]];
    return order_rows(runtime, keys, columns, batch->row_count, out, err);
}
