/* Open addressing, at most a quarter full so that a probe seldom needs a second step. Numbers from
 * a short range are their own places instead, in a table that is smaller and needs no comparing. */
#include "formats/parquet/dictionary_builder.h"

#include "base/cpu.h"
#include "column/compare.h"

enum {
    SLOTS_PER_ENTRY = 4,
    FIRST_CAPACITY = 16,
    CACHE_LINE_BYTES = 64,
    BLOCK = 256,
    WIDEST_RANGE = 1 << 16,
    RANGE_PER_VALUE = 32, /* in a span, so that its memory follows the rows */
};

/* `width` is the dictionary's, and is a constant in the loops for the common widths. */
static ALWAYS_INLINE size_t value_size(const uint8_t *value, uint32_t width) {
    uint32_t length;
    memcpy(&length, value, sizeof length);
    return width ? width : sizeof length + length;
}

static ALWAYS_INLINE const uint8_t *entry_at(const DictionaryBuilder *dictionary, uint32_t width,
                                             uint32_t index) {
    return dictionary->plain.data + (width ? (size_t)index * width : dictionary->offsets[index]);
}

static ALWAYS_INLINE uint64_t first_word(const uint8_t *value, size_t size) {
    uint64_t word;
    memcpy(&word, value, sizeof word);
    return size < sizeof word ? word & (((uint64_t)1 << size * 8) - 1) : word;
}

/* A byte array of up to SHORT_BYTES as three words, with no branch on its length. */
typedef struct ShortValue {
    uint64_t words[3];
} ShortValue;
enum { SHORT_BYTES = sizeof(ShortValue) };

static ALWAYS_INLINE ShortValue short_value(const uint8_t *value, size_t size) {
    static const uint64_t MASK[6] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    ShortValue bytes, mask;
    memcpy(&bytes, value, sizeof bytes);
    memcpy(&mask, (const uint8_t *)MASK + SHORT_BYTES - size, sizeof mask);
    for (size_t i = 0; i < COUNT_OF(bytes.words); i++)
        bytes.words[i] &= mask.words[i];
    return bytes;
}

static ALWAYS_INLINE uint64_t hash_short(ShortValue value) {
    return hash_integer(value.words[0] + hash_integer(value.words[1]) +
                        value.words[2] * 0x94d049bb133111ebU);
}

/* Multiplying spreads the dense ranges that numbers and dates come in more evenly than chance. */
static ALWAYS_INLINE size_t first_slot(const uint8_t *value, uint32_t width, uint32_t capacity) {
    size_t size = value_size(value, width);
    uint64_t hash = width && width <= sizeof(uint64_t)
                        ? first_word(value, width) * 0x9e3779b97f4a7c15U
                    : size <= SHORT_BYTES ? hash_short(short_value(value, size))
                                          : hash_bytes(value, size);
    return (hash >> 32) * capacity * SLOTS_PER_ENTRY >> 32;
}

/* A byte array's first word holds its length, so memcmp stays inside both. */
static ALWAYS_INLINE bool values_equal(const uint8_t *entry, const uint8_t *value, uint32_t width) {
    size_t size = value_size(value, width);
    if (width && width <= sizeof(uint64_t))
        return first_word(entry, width) == first_word(value, width);
    if (size > SHORT_BYTES)
        return first_word(entry, size) == first_word(value, size) && !memcmp(entry, value, size);
    ShortValue a = short_value(entry, size), b = short_value(value, size);
    return !((a.words[0] ^ b.words[0]) | (a.words[1] ^ b.words[1]) | (a.words[2] ^ b.words[2]));
}

static Status grow(DictionaryBuilder *dictionary, Error *err) {
    Budget *budget = dictionary->plain.budget;
    uint32_t capacity =
        MAX(dictionary->capacity * (dictionary->capacity < 4096 ? 4 : 2), (uint32_t)FIRST_CAPACITY);
    while (capacity <= dictionary->count)
        capacity *= 2;
    size_t slot_count = (size_t)capacity * SLOTS_PER_ENTRY;
    if (!dictionary->width)
        TRY(memory_resize(budget, capacity, sizeof(uint32_t), &dictionary->offsets, err));
    uint16_t *slots = NULL;
    TRY(MEMORY_ZEROED(budget, slots, slot_count, err));
    for (uint32_t index = 0; index < dictionary->count; index++) {
        const uint8_t *entry = entry_at(dictionary, dictionary->width, index);
        size_t slot = first_slot(entry, dictionary->width, capacity);
        while (slots[slot])
            slot = (slot + 1) & (slot_count - 1);
        slots[slot] = (uint16_t)(index + 1);
    }
    memory_free(&dictionary->slots);
    dictionary->slots = slots;
    dictionary->capacity = capacity;
    return STATUS_OK;
}

static ALWAYS_INLINE Status add_entry(DictionaryBuilder *dictionary, size_t slot,
                                      const uint8_t *value, size_t size, Error *err) {
    if (!dictionary->width)
        dictionary->offsets[dictionary->count] = (uint32_t)dictionary->plain.size;
    TRY(bytes_append(&dictionary->plain, value, size, err));
    dictionary->slots[slot] = (uint16_t)++dictionary->count;
    return dictionary->count == dictionary->capacity ? grow(dictionary, err) : STATUS_OK;
}

static ALWAYS_INLINE Status insert_one(DictionaryBuilder *dictionary, uint32_t width,
                                       const uint8_t *value, uint32_t *index, Error *err) {
    size_t size = value_size(value, width);
    size_t slot = first_slot(value, width, dictionary->capacity);
    uint32_t number;
    while ((number = dictionary->slots[slot]) &&
           !values_equal(entry_at(dictionary, width, number - 1), value, width))
        slot = (slot + 1) & (dictionary->capacity * SLOTS_PER_ENTRY - 1);
    *index = number ? number - 1 : dictionary->count;
    return number ? STATUS_OK : add_entry(dictionary, slot, value, size, err);
}

/* The first probes take no branch, so their cache misses overlap. Those that fail are done anew. */
static ALWAYS_INLINE Status insert_words(DictionaryBuilder *dictionary, uint32_t width,
                                         const uint8_t *values, size_t count, uint32_t *indices,
                                         Error *err) {
    uint8_t missed[BLOCK] = {0}; /* positions in the block */
    TRY(bytes_reserve(&dictionary->plain, 0, err));
    for (size_t start = 0; start < count; start += BLOCK) {
        const uint16_t *slots = dictionary->slots;
        const uint8_t *entries = dictionary->plain.data;
        uint32_t capacity = dictionary->capacity;
        size_t end = MIN(start + BLOCK, count);
        for (size_t i = start; i < end; i++)
            indices[i] = slots[first_slot(values + i * width, width, capacity)] - 1U;

        size_t missed_count = 0;
        for (size_t i = start; i < end; i++) {
            uint32_t is_empty = indices[i] >> 31;
            const uint8_t *entry = entries + (size_t)(indices[i] + is_empty) * width;
            missed[missed_count] = (uint8_t)(i - start);
            missed_count += is_empty | !values_equal(entry, values + i * width, width);
        }
        for (size_t i = 0; i < missed_count; i++)
            TRY(insert_one(dictionary, width, values + (start + missed[i]) * width,
                           &indices[start + missed[i]], err));
    }
    return STATUS_OK;
}

static ALWAYS_INLINE Status insert_each(DictionaryBuilder *dictionary, uint32_t width,
                                        const uint8_t *values, size_t count, uint32_t *indices,
                                        Error *err) {
    for (size_t i = 0; i < count; i++) {
        const uint8_t *value = values;
        values += value_size(value, width);
        TRY(insert_one(dictionary, width, value, &indices[i], err));
    }
    return STATUS_OK;
}

/* ---- Numbers from a short range ---- */

static ALWAYS_INLINE int64_t integer_at(const uint8_t *values, uint32_t width, size_t position) {
    int32_t narrow;
    int64_t wide;
    memcpy(width == sizeof wide ? (void *)&wide : &narrow, values + position * width, width);
    return width == sizeof wide ? wide : narrow;
}

#define WIDEN_RANGE(T)                                                                             \
    {                                                                                              \
        T least = (T)dictionary->least, greatest = (T)dictionary->greatest;                        \
        for (size_t i = 0; i < count; i++) {                                                       \
            T value = (T)integer_at(values, sizeof value, i);                                      \
            least = MIN(least, value);                                                             \
            greatest = MAX(greatest, value);                                                       \
        }                                                                                          \
        dictionary->least = least;                                                                 \
        dictionary->greatest = greatest;                                                           \
    }

VECTORISED static void widen_range(DictionaryBuilder *dictionary, const uint8_t *values,
                                   size_t count) {
    if (dictionary->count == 0)
        dictionary->least = dictionary->greatest = integer_at(values, dictionary->width, 0);
    if (dictionary->width == sizeof(int32_t))
        WIDEN_RANGE(int32_t)
    else
        WIDEN_RANGE(int64_t)
}

/* Leaves a span that covers the values too, or none. Each is half as long again as it must be, so
 * that there are few of them. */
static Status choose_span(DictionaryBuilder *dictionary, const uint8_t *values, size_t count,
                          Error *err) {
    widen_range(dictionary, values, count);
    uint64_t least = (uint64_t)dictionary->least, greatest = (uint64_t)dictionary->greatest;
    uint64_t range = greatest - least;
    dictionary->is_wide = range >= WIDEST_RANGE;
    if (!dictionary->is_wide && least - dictionary->span_start < dictionary->span_size &&
        greatest - dictionary->span_start < dictionary->span_size)
        return STATUS_OK;
    if (dictionary->is_wide || range > (dictionary->count + count) * RANGE_PER_VALUE) {
        dictionary->span_size = 0;
        return STATUS_OK;
    }
    uint32_t margin = (uint32_t)range / 4 + FIRST_CAPACITY, size = (uint32_t)range + 2 * margin;
    uint16_t *slots = NULL;
    TRY(MEMORY_ZEROED(dictionary->plain.budget, slots, size, err));
    memory_free(&dictionary->slots);
    dictionary->slots = slots;
    dictionary->capacity = 0;
    dictionary->span_start = least - margin;
    dictionary->span_size = size;
    for (uint32_t index = 0; index < dictionary->count; index++)
        slots[(uint64_t)integer_at(dictionary->plain.data, dictionary->width, index) -
              dictionary->span_start] = (uint16_t)(index + 1);
    return STATUS_OK;
}

static ALWAYS_INLINE Status insert_in_span(DictionaryBuilder *dictionary, uint32_t width,
                                           const uint8_t *values, size_t count, uint32_t *indices,
                                           Error *err) {
    uint16_t *slots = dictionary->slots;
    uint64_t span_start = dictionary->span_start;
    uint8_t missed[BLOCK] = {0}; /* positions in the block */
    for (size_t start = 0; start < count; start += BLOCK) {
        size_t end = MIN(start + BLOCK, count), missed_count = 0;
#pragma GCC unroll 4
        for (size_t i = start; i < end; i++) {
            indices[i] = slots[(uint64_t)integer_at(values, width, i) - span_start] - 1U;
            missed[missed_count] = (uint8_t)(i - start);
            missed_count += indices[i] >> 31;
        }
        TRY(bytes_reserve(&dictionary->plain, missed_count * width, err));
        uint8_t *entries = dictionary->plain.data;
        uint32_t entry_count = dictionary->count;
        for (size_t each = 0; each < missed_count; each++) {
            size_t i = start + missed[each];
            uint16_t *slot = &slots[(uint64_t)integer_at(values, width, i) - span_start];
            uint32_t is_new = *slot == 0;
            memcpy(entries + (size_t)entry_count * width, values + i * width, width);
            entry_count += is_new;
            *slot |= (uint16_t)(entry_count & -is_new);
            indices[i] = *slot - 1U;
        }
        dictionary->count = entry_count;
        dictionary->plain.size = (size_t)entry_count * width;
    }
    return STATUS_OK;
}

/* ---- Any values ---- */

static size_t slot_count_of(const DictionaryBuilder *dictionary) {
    return (size_t)dictionary->capacity * SLOTS_PER_ENTRY + dictionary->span_size;
}

static void prefetch(const void *data, size_t size) {
    for (size_t offset = 0; offset < size; offset += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)data + offset, 0, 2);
}

void dictionary_builder_warm(const DictionaryBuilder *dictionary, size_t count) {
    if (dictionary_builder_size_bytes(dictionary) > count * 4 * CACHE_LINE_BYTES)
        return;
    prefetch(dictionary->slots, slot_count_of(dictionary) * sizeof *dictionary->slots);
    if (dictionary->span_size)
        return;
    prefetch(dictionary->offsets,
             dictionary->width ? 0 : dictionary->count * sizeof *dictionary->offsets);
    prefetch(dictionary->plain.data, dictionary->plain.size);
}

Status dictionary_builder_insert(DictionaryBuilder *dictionary, const uint8_t *plain, size_t count,
                                 uint32_t *indices, Error *err) {
    if (count == 0)
        return STATUS_OK;
    if ((dictionary->width == 4 || dictionary->width == 8) && !dictionary->is_wide)
        TRY(choose_span(dictionary, plain, count, err));
    if (dictionary->span_size)
        return dictionary->width == 4 ? insert_in_span(dictionary, 4, plain, count, indices, err)
                                      : insert_in_span(dictionary, 8, plain, count, indices, err);
    if (!dictionary->capacity)
        TRY(grow(dictionary, err));
    if (dictionary->width == 4)
        return insert_words(dictionary, 4, plain, count, indices, err);
    if (dictionary->width == 8)
        return insert_words(dictionary, 8, plain, count, indices, err);
    if (dictionary->width == 0)
        return insert_each(dictionary, 0, plain, count, indices, err);
    return insert_each(dictionary, dictionary->width, plain, count, indices, err);
}

size_t dictionary_builder_expanded_size(const DictionaryBuilder *dictionary,
                                        const uint32_t *indices, size_t count) {
    size_t size = count * dictionary->width;
    for (size_t i = 0; !dictionary->width && i < count; i++)
        size += value_size(entry_at(dictionary, 0, indices[i]), 0);
    return size;
}

Status dictionary_builder_expand(const DictionaryBuilder *dictionary, const uint32_t *indices,
                                 size_t count, Bytes *out, Error *err) {
    TRY(bytes_reserve(out, dictionary_builder_expanded_size(dictionary, indices, count), err));
    for (size_t i = 0; i < count; i++) {
        const uint8_t *entry = entry_at(dictionary, dictionary->width, indices[i]);
        size_t size = value_size(entry, dictionary->width);
        if (size <= SHORT_BYTES)
            memcpy(out->data + out->size, entry, SHORT_BYTES);
        else
            memcpy(out->data + out->size, entry, size);
        out->size += size;
    }
    return STATUS_OK;
}

void dictionary_builder_release(DictionaryBuilder *dictionary) {
    bytes_release(&dictionary->plain);
    memory_free(&dictionary->offsets);
    memory_free(&dictionary->slots);
    dictionary->count = dictionary->capacity = dictionary->span_size = 0;
}

size_t dictionary_builder_size_bytes(const DictionaryBuilder *dictionary) {
    return dictionary->plain.capacity + slot_count_of(dictionary) * sizeof *dictionary->slots +
           (dictionary->width ? 0 : dictionary->capacity * sizeof *dictionary->offsets);
}
