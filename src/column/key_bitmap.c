/* A key's number is the count of set bits before its own, which is stored for each word. */
#include "column/key_bitmap.h"

#include "base/cpu.h"

/* A bitmap may have this many bits, and that many more for each value. */
enum { FREE_BITS = 1 << 23, BITS_PER_VALUE = 64 };

struct KeyBitmap {
    int64_t low;
    uint64_t span; /* the bit at this offset is clear, and stands for all values out of range */
    uint64_t *words;
    uint32_t *ranks;
    uint32_t count;
};

#define LOOP_OVER(T, vector, selection, body)                                                      \
    do {                                                                                           \
        const T *restrict slots = (vector)->values;                                                \
        const uint32_t *restrict indices = (vector)->indices;                                      \
        uint32_t mask = (vector)->row_mask;                                                        \
        if (!(selection).rows && (vector)->shape == VECTOR_FLAT) {                                 \
            for (size_t row = 0, total = (selection).count; row < total; row++) {                  \
                __attribute__((unused)) size_t row_position = row;                                 \
                int64_t value = (int64_t)slots[row];                                               \
                body;                                                                              \
            }                                                                                      \
            break;                                                                                 \
        }                                                                                          \
        FOR_EACH_ROW (row, selection) {                                                            \
            int64_t value = (int64_t)slots[indices ? indices[row] : row & mask];                   \
            body;                                                                                  \
        }                                                                                          \
    } while (0)

/* Runs `body` with each `row` and its `value`, whether or not it is NULL. */
#define FOR_EACH_INTEGER(vector, selection, body)                                                  \
    do {                                                                                           \
        if ((vector)->type->physical == PHYSICAL_I64)                                              \
            LOOP_OVER(int64_t, vector, selection, body);                                           \
        else                                                                                       \
            LOOP_OVER(int32_t, vector, selection, body);                                           \
    } while (0)

static VECTORISED void widen_range(const Vector *chunk, int64_t *lowest, int64_t *highest) {
    int64_t low = *lowest, high = *highest;
    FOR_EACH_INTEGER(
        chunk, selection_all(chunk->count), if (!vector_is_null(chunk, row)) {
            low = MIN(low, value);
            high = MAX(high, value);
        });
    *lowest = low;
    *highest = high;
}

/* Tells whether some bit was set already. */
static VECTORISED bool set_bits(const KeyBitmap *bitmap, const Vector *chunk) {
    uint64_t low = (uint64_t)bitmap->low, *restrict words = bitmap->words, repeated = 0;
    FOR_EACH_INTEGER(
        chunk, selection_all(chunk->count), if (!vector_is_null(chunk, row)) {
            uint64_t offset = (uint64_t)value - low;
            repeated |= words[offset / 64] & UINT64_C(1) << offset % 64;
            words[offset / 64] |= UINT64_C(1) << offset % 64;
        });
    return repeated;
}

static VECTORISED void count_bits(KeyBitmap *bitmap) {
    uint32_t count = 0;
    for (size_t i = 0; i <= bitmap->span / 64; i++) {
        bitmap->ranks[i] = count;
        count += (uint32_t)__builtin_popcountll(bitmap->words[i]);
    }
    bitmap->count = count;
}

Status key_bitmap_create(Budget *budget, Vector *const *chunks, size_t chunk_count,
                         bool must_differ, KeyBitmap **out, Error *err) {
    int64_t low = INT64_MAX, high = INT64_MIN;
    uint64_t most_bits = MIN((size_t)FREE_BITS, budget_limit_bytes(budget) / 64);
    for (size_t i = 0; i < chunk_count; i++) {
        Physical physical = chunks[i]->type->physical;
        if (physical != PHYSICAL_I32 && physical != PHYSICAL_I64)
            return STATUS_OK;
        widen_range(chunks[i], &low, &high);
        most_bits += (uint64_t)chunks[i]->count * BITS_PER_VALUE;
    }
    if (low > high || (uint64_t)high - (uint64_t)low >= MIN(most_bits, (uint64_t)UINT32_MAX))
        return STATUS_OK;
    SCOPED(key_bitmap_destroy) KeyBitmap *bitmap = NULL;
    TRY(MEMORY_NEW(budget, bitmap, err));
    bitmap->low = low;
    bitmap->span = (uint64_t)high - (uint64_t)low + 1;
    TRY(MEMORY_ZEROED(budget, bitmap->words, bitmap->span / 64 + 1, err));
    TRY(MEMORY_ARRAY(budget, bitmap->ranks, bitmap->span / 64 + 1, err));
    for (size_t i = 0; i < chunk_count; i++)
        if (set_bits(bitmap, chunks[i]) && must_differ)
            return STATUS_OK;
    count_bits(bitmap);
    *out = TAKE(bitmap);
    return STATUS_OK;
}

void key_bitmap_destroy(KeyBitmap **bitmap) {
    if (!*bitmap)
        return;
    memory_free(&(*bitmap)->words);
    memory_free(&(*bitmap)->ranks);
    memory_free(bitmap);
}

uint32_t key_bitmap_count(const KeyBitmap *bitmap) {
    return bitmap->count;
}

VECTORISED Selection key_bitmap_select(const KeyBitmap *bitmap, const Vector *values,
                                       Selection rows, uint32_t *room) {
    uint64_t low = (uint64_t)bitmap->low, span = bitmap->span;
    const uint64_t *words = bitmap->words;
    uint32_t count = 0;
    FOR_EACH_INTEGER(values, rows, {
        uint64_t offset = MIN((uint64_t)value - low, span);
        room[count] = row;
        count += words[offset / 64] >> offset % 64 & 1;
    });
    if (!values->nulls)
        return (Selection){count == rows.count && !rows.rows ? NULL : room, count};
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        room[kept] = room[i];
        kept += !vector_is_null(values, room[i]);
    }
    return (Selection){room, kept};
}

/* How many values lie before that offset. */
static ALWAYS_INLINE uint32_t rank_of(const KeyBitmap *bitmap, uint64_t offset) {
    uint64_t before = bitmap->words[offset / 64] & ((UINT64_C(1) << offset % 64) - 1);
    return bitmap->ranks[offset / 64] + (uint32_t)__builtin_popcountll(before);
}

VECTORISED void key_bitmap_number(const KeyBitmap *bitmap, const Vector *values, Selection rows,
                                  uint32_t *restrict ids) {
    uint64_t low = (uint64_t)bitmap->low;
    FOR_EACH_INTEGER(values, rows, ids[row_position] = rank_of(bitmap, (uint64_t)value - low));
}

static uint64_t nearest_offset(const KeyBitmap *bitmap, Int128 value) {
    return (uint64_t)MIN(MAX(value - bitmap->low, 0), (Int128)bitmap->span);
}

bool key_bitmap_overlaps(const KeyBitmap *bitmap, int64_t low, int64_t high) {
    return rank_of(bitmap, nearest_offset(bitmap, (Int128)high + 1)) >
           rank_of(bitmap, nearest_offset(bitmap, low));
}
