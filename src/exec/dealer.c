/* Rows are first copied to a stage, which is used again and again. A deck has them in the order of
 * their shards. Fresh memory costs more than packing does, so integers keep only the bytes that the
 * deck's largest needs, and strings are either codes for a few entries, or sizes and text. */
#include "exec/dealer.h"

#include "base/cpu.h"
#include "column/builder.h"
#include "column/string_pack.h"
#include "column/vector_internal.h"

enum {
    MOST_DECK_ROWS = 1 << 16,
    MOST_STAGE_BYTES = 4 << 20,
    ROWS_PER_ENTRY = 8, /* fewer are not worth their codes */
    CACHE_LINE_BYTES = 64,
    PREFETCHED_BYTES = 2048,
};

/* One column of the rows that are not yet in a deck. */
typedef struct Stage {
    char *values; /* of strings, 32-bit codes */
    size_t width;
    uint8_t *nulls; /* set only if `has_nulls` */
    bool has_nulls;
    VectorBuilder *entries; /* of strings */
    Vector *dictionary;     /* the last one seen */
    uint32_t first_code;    /* of its entries, or ROW_NONE if they have not been copied */
} Stage;

typedef struct Packed {
    char *values; /* of strings, their codes if there are entries, and else their sizes */
    size_t width;
    uint8_t *nulls;
    Vector *entries;
    char *text;
    size_t *text_starts; /* by shard */
} Packed;

typedef struct Deck {
    uint32_t starts[KEY_SHARDS + 1];
    Packed columns[];
} Deck;

struct Dealer {
    Budget *budget;
    const Layout *layout;
    Deck **decks;
    size_t deck_count, deck_capacity, row_count;
    size_t shard_row_counts[KEY_SHARDS];

    uint32_t staged, capacity, deck_rows;
    uint8_t *shards;
    uint32_t *positions;
    void *scattered; /* stays in the cache, as a new block would not */
    Stage stages[];
};

static uint32_t rows_in(const Deck *deck, size_t shard) {
    return deck->starts[shard + 1] - deck->starts[shard];
}

Status dealer_create(Budget *budget, const Layout *layout, Dealer **out, Error *err) {
    SCOPED(dealer_destroy) Dealer *dealer = NULL;
    TRY(memory_allocate_zeroed(budget, 1, sizeof *dealer + layout->count * sizeof(Stage), &dealer,
                               err));
    dealer->budget = budget;
    dealer->layout = layout;
    size_t row_bytes = 1;
    for (size_t i = 0; i < layout->count; i++) {
        const Type *type = layout->items[i].type;
        Stage *stage = &dealer->stages[i];
        if (type->physical == PHYSICAL_STRING)
            TRY(builder_create(budget, type, &stage->entries, err));
        stage->width = stage->entries ? sizeof(uint32_t) : type_width(type);
        row_bytes += stage->width;
    }
    dealer->deck_rows = (uint32_t)MIN(MOST_STAGE_BYTES / row_bytes, (size_t)MOST_DECK_ROWS);
    *out = TAKE(dealer);
    return STATUS_OK;
}

void dealer_drop_decks(Dealer *dealer) {
    while (dealer->deck_count) {
        Deck *deck = dealer->decks[--dealer->deck_count];
        for (Packed *each = deck->columns; each < deck->columns + dealer->layout->count; each++) {
            memory_free(&each->values);
            memory_free(&each->nulls);
            vector_release(&each->entries);
            memory_free(&each->text);
            memory_free(&each->text_starts);
        }
        memory_free(&deck);
    }
    dealer->row_count = 0;
    memset(dealer->shard_row_counts, 0, sizeof dealer->shard_row_counts);
}

void dealer_destroy(Dealer **dealer) {
    Dealer *ended = TAKE(*dealer);
    if (!ended)
        return;
    dealer_drop_decks(ended);
    for (Stage *stage = ended->stages; stage < ended->stages + ended->layout->count; stage++) {
        memory_free(&stage->values);
        memory_free(&stage->nulls);
        builder_destroy(&stage->entries);
        vector_release(&stage->dictionary);
    }
    memory_free(&ended->decks);
    memory_free(&ended->shards);
    memory_free(&ended->positions);
    memory_free(&ended->scattered);
    memory_free(&ended);
}

/* ---- Staging ---- */

static Status make_room(Dealer *dealer, uint32_t extra, Error *err) {
    if (dealer->staged + extra <= dealer->capacity)
        return STATUS_OK;
    uint32_t capacity = dealer->deck_rows + MAX(extra, (uint32_t)BATCH_ROWS);
    TRY(memory_resize(dealer->budget, capacity, 1, &dealer->shards, err));
    TRY(memory_resize(dealer->budget, capacity, sizeof(uint32_t), &dealer->positions, err));
    TRY(memory_resize(dealer->budget, capacity, sizeof(Int128), &dealer->scattered, err));
    for (Stage *stage = dealer->stages; stage < dealer->stages + dealer->layout->count; stage++) {
        TRY(memory_resize(dealer->budget, capacity, stage->width, &stage->values, err));
        TRY(memory_resize(dealer->budget, capacity, 1, &stage->nulls, err));
    }
    dealer->capacity = capacity;
    return STATUS_OK;
}

/* NULL unless the vector has a small one, or a larger one that has come before. */
static const Vector *dictionary_to_copy(const Dealer *dealer, const Stage *stage,
                                        const Vector *vector, Selection rows) {
    const Vector *dictionary = vector->dictionary;
    uint32_t most =
        dictionary == stage->dictionary ? dealer->deck_rows / ROWS_PER_ENTRY : rows.count / 2;
    return dictionary && dictionary->count <= most ? dictionary : NULL;
}

static Status stage_strings(const Dealer *dealer, Stage *stage, const Vector *vector,
                            Selection rows, uint32_t *restrict codes, Error *err) {
    const Vector *dictionary = dictionary_to_copy(dealer, stage, vector, rows);
    uint32_t first = builder_count(stage->entries);
    if (stage->dictionary != vector->dictionary) {
        vector_release(&stage->dictionary);
        stage->dictionary = vector->dictionary ? vector_retain(vector->dictionary) : NULL;
        stage->first_code = ROW_NONE;
    }
    if (!dictionary) {
        for (uint32_t i = 0; i < rows.count; i++)
            codes[i] = first + i;
        TRY(builder_reserve(stage->entries, dealer->capacity, err));
        return builder_append(stage->entries, vector, rows, err);
    }
    if (stage->first_code == ROW_NONE) {
        TRY(builder_append(stage->entries, dictionary, selection_all(dictionary->count), err));
        stage->first_code = first;
    }
    first = stage->first_code;
    for (size_t i = 0; i < rows.count; i++)
        codes[i] = first + vector->indices[rows.rows ? rows.rows[i] : i];
    return STATUS_OK;
}

Status dealer_add(Dealer *dealer, Vector *const *columns, size_t key_count, Selection rows,
                  Error *err) {
    TRY(make_room(dealer, rows.count, err));
    size_t staged = dealer->staged;
    key_table_deal(columns, key_count, rows, dealer->shards + staged);
    for (size_t i = 0; i < dealer->layout->count; i++) {
        Stage *stage = &dealer->stages[i];
        void *values = stage->values + staged * stage->width;
        if (stage->entries)
            TRY(stage_strings(dealer, stage, columns[i], rows, values, err));
        else
            gather_values(columns[i], rows, false, values);
        if (columns[i]->nulls && !stage->has_nulls)
            memset(stage->nulls, 0, staged);
        stage->has_nulls |= columns[i]->nulls != NULL;
        if (stage->has_nulls)
            gather_nulls(columns[i], rows, false, stage->nulls + staged);
    }
    dealer->staged += rows.count;
    return STATUS_OK;
}

bool dealer_is_due(const Dealer *dealer) {
    size_t text_bytes = 0;
    for (size_t i = 0; i < dealer->layout->count; i++)
        if (dealer->stages[i].entries)
            text_bytes += builder_size_bytes(dealer->stages[i].entries);
    return dealer->staged >= dealer->deck_rows || text_bytes >= MOST_STAGE_BYTES;
}

/* ---- Packing ---- */

void dealer_place_rows(const uint8_t *restrict shards, size_t count, uint32_t *restrict starts,
                       uint32_t *restrict positions) {
    uint32_t counts[KEY_SHARDS] = {0};
    for (size_t i = 0; i < count; i++)
        positions[i] = counts[shards[i]]++;
    starts[0] = 0;
    for (size_t shard = 0; shard < KEY_SHARDS; shard++)
        starts[shard + 1] = starts[shard] + counts[shard];
    for (size_t i = 0; i < count; i++)
        positions[i] += starts[shards[i]];
}

/* How many low bytes of each value give the rest as their sign. It holds for any type's bits. */
static VECTORISED size_t narrowest_width(const void *values, size_t width, size_t count) {
    uint64_t bits = 0;
    if (width == sizeof(int64_t))
        for (const int64_t *value = values, *end = value + count; value < end; value++)
            bits |= (uint64_t)(*value ^ *value >> 63);
    else if (width == sizeof(int32_t))
        for (const int32_t *value = values, *end = value + count; value < end; value++)
            bits |= (uint32_t)(*value ^ *value >> 31);
    else
        return width;
    return bits <= INT8_MAX ? 1 : bits <= INT16_MAX ? 2 : bits <= INT32_MAX ? 4 : 8;
}

/* Puts the first `kept` bytes of each value in its row's place. */
static void scatter(const Dealer *dealer, const char *restrict values, size_t width, size_t kept,
                    char *restrict out) {
    const uint32_t *restrict positions = dealer->positions;
    size_t count = dealer->staged;
    switch (kept) {
#define SCATTER(physical, name, T)                                                                 \
    case sizeof(T):                                                                                \
        for (size_t i = 0; i < count; i++)                                                         \
            memcpy(out + positions[i] * sizeof(T), values + i * width, sizeof(T));                 \
        break;
        INTEGER_PHYSICALS(SCATTER)
#undef SCATTER
    default:
        break;
    }
}

static Status pack_values(const Dealer *dealer, const Stage *stage, Packed *out, Error *err) {
    out->width = narrowest_width(stage->values, stage->width, dealer->staged);
    TRY(memory_allocate(dealer->budget, dealer->staged, out->width, &out->values, err));
    scatter(dealer, stage->values, stage->width, out->width, dealer->scattered);
    memcpy(out->values, dealer->scattered, dealer->staged * out->width);
    return STATUS_OK;
}

/* Leaves each row's size in the place of its code. */
static Status pack_text(const Dealer *dealer, Stage *stage, const Vector *entries,
                        const uint32_t *starts, Packed *out, Error *err) {
    const StringView *views = entries->values;
    uint32_t *codes = (uint32_t *)stage->values;
    scatter(dealer, stage->values, sizeof *codes, sizeof *codes, dealer->scattered);
    size_t total = 0;
    for (size_t i = 0, count = dealer->staged; i < count; i++)
        total += codes[i] = views[codes[i]].size;
    TRY(MEMORY_ARRAY(dealer->budget, out->text, total, err));
    TRY(MEMORY_ARRAY(dealer->budget, out->text_starts, KEY_SHARDS + 1, err));
    char *end = out->text;
    for (size_t shard = 0; shard < KEY_SHARDS; shard++) {
        Selection slots = {(const uint32_t *)dealer->scattered + starts[shard],
                           starts[shard + 1] - starts[shard]};
        out->text_starts[shard] = (size_t)(end - out->text);
        end = strings_pack(views, slots, (StringPacking){0}, end);
    }
    out->text_starts[KEY_SHARDS] = total;
    return STATUS_OK;
}

static Status pack_column(const Dealer *dealer, Stage *stage, const uint32_t *starts, Packed *out,
                          Error *err) {
    if (stage->has_nulls) {
        TRY(MEMORY_ARRAY(dealer->budget, out->nulls, dealer->staged, err));
        scatter(dealer, (const char *)stage->nulls, 1, 1, (char *)out->nulls);
        stage->has_nulls = false;
    }
    if (stage->entries) {
        SCOPED(vector_release) Vector *entries = NULL;
        TRY(builder_finish(stage->entries, &entries, err));
        stage->first_code = ROW_NONE;
        if (entries->count > dealer->staged / ROWS_PER_ENTRY) {
            TRY(pack_text(dealer, stage, entries, starts, out, err));
        } else {
            /* A copy, without the room that was reserved. */
            TRY(builder_append(stage->entries, entries, selection_all(entries->count), err));
            TRY(builder_finish(stage->entries, &out->entries, err));
        }
    }
    return pack_values(dealer, stage, out, err);
}

Status dealer_pack(Dealer *dealer, Error *err) {
    if (!dealer->staged)
        return STATUS_OK;
    size_t column_count = dealer->layout->count;
    Deck *deck;
    TRY(MEMORY_RESERVE(dealer->budget, dealer->decks, dealer->deck_capacity, dealer->deck_count + 1,
                       err));
    TRY(memory_allocate_zeroed(dealer->budget, 1, sizeof *deck + column_count * sizeof(Packed),
                               &deck, err));
    dealer->decks[dealer->deck_count++] = deck;
    dealer_place_rows(dealer->shards, dealer->staged, deck->starts, dealer->positions);
    for (size_t shard = 0; shard < KEY_SHARDS; shard++)
        dealer->shard_row_counts[shard] += rows_in(deck, shard);
    for (size_t i = 0; i < column_count; i++)
        TRY(pack_column(dealer, &dealer->stages[i], deck->starts, &deck->columns[i], err));
    dealer->row_count += dealer->staged;
    dealer->staged = 0;
    return STATUS_OK;
}

size_t dealer_deck_count(const Dealer *dealer) {
    return dealer->deck_count;
}

size_t dealer_row_count(const Dealer *dealer) {
    return dealer->row_count;
}

size_t dealer_shard_row_count(const Dealer *dealer, size_t shard) {
    return dealer->shard_row_counts[shard];
}

/* ---- Reading ---- */

static VECTORISED void widen(const void *restrict values, size_t kept, size_t count, size_t width,
                             void *restrict out) {
#define WIDEN(From, To)                                                                            \
    if (kept == sizeof(From) && width == sizeof(To))                                               \
        for (size_t i = 0; i < count; i++)                                                         \
            ((To *)out)[i] = (To)((const From *)values)[i];
    WIDEN(int8_t, int32_t)
    WIDEN(int16_t, int32_t)
    WIDEN(int8_t, int64_t)
    WIDEN(int16_t, int64_t)
    WIDEN(int32_t, int64_t)
#undef WIDEN
    if (kept == width)
        memcpy(out, values, count * width);
}

static void unpack_strings(const Packed *column, size_t shard, const uint32_t *numbers,
                           size_t count, StringView *restrict out) {
    if (column->entries) {
        gather_values(column->entries, (Selection){numbers, (uint32_t)count}, false, out);
        return;
    }
    const char *text = column->text + column->text_starts[shard];
    for (size_t i = 0; i < count; text += numbers[i++])
        out[i] = string_view_padded(text, numbers[i]);
}

/* Writes a deck's rows to `out` from `row` on. `numbers` has room for them. */
static Status unpack(const Deck *deck, size_t index, size_t shard, uint32_t *numbers, Vector *out,
                     size_t row, Error *err) {
    const Packed *column = &deck->columns[index];
    size_t start = deck->starts[shard], count = rows_in(deck, shard), width = type_width(out->type);
    const char *values = column->values + start * column->width;
    void *target = (char *)out->values + row * width;
    if (out->type->physical == PHYSICAL_STRING) {
        widen(values, column->width, count, sizeof *numbers, numbers);
        unpack_strings(column, shard, numbers, count, target);
    } else {
        widen(values, column->width, count, width, target);
    }
    if (column->nulls && memchr(column->nulls + start, 1, count)) {
        TRY(vector_add_nulls(out, err));
        memcpy(out->nulls + row, column->nulls + start, count);
    }
    return STATUS_OK;
}

static ALWAYS_INLINE void prefetch_bytes(const char *start, size_t size) {
    for (size_t i = 0; i < MIN(size, (size_t)PREFETCHED_BYTES); i += CACHE_LINE_BYTES)
        __builtin_prefetch(start + i);
}

/* A shard's share of a deck is too short for the processor to see it coming. */
static ALWAYS_INLINE void prefetch_share(const Deck *deck, size_t index, size_t shard) {
    const Packed *column = &deck->columns[index];
    prefetch_bytes(column->values + deck->starts[shard] * column->width,
                   rows_in(deck, shard) * column->width);
    if (column->text)
        prefetch_bytes(column->text + column->text_starts[shard],
                       column->text_starts[shard + 1] - column->text_starts[shard]);
}

Status dealer_read(const Dealer *dealer, size_t shard, size_t *next, Batch *out, Error *err) {
    size_t first = *next;
    uint32_t count = 0;
    while (count < BATCH_ROWS && *next < dealer->deck_count)
        count += rows_in(dealer->decks[(*next)++], shard);
    if (!count)
        return STATUS_OK;
    SCOPED(memory_free) uint32_t *numbers = NULL;
    TRY(MEMORY_ARRAY(dealer->budget, numbers, count, err));
    TRY(batch_init(dealer->budget, dealer->layout->count, count, out, err));
    for (size_t i = 0; i < out->column_count; i++) {
        TRY(vector_create_unset(dealer->budget, dealer->layout->items[i].type, count,
                                &out->columns[i], err));
        for (size_t deck = first, row = 0; deck < *next; deck++) {
            prefetch_share(dealer->decks[MIN(deck + 2, dealer->deck_count - 1)], i, shard);
            TRY(unpack(dealer->decks[deck], i, shard, numbers, out->columns[i], row, err));
            row += rows_in(dealer->decks[deck], shard);
        }
    }
    return STATUS_OK;
}
