/* Finds a patch's values in a dictionary. The patch is hashed, not the dictionary: its entries pass
 * a filter on a few of their bytes, and only those that get through are looked for in the patch.
 * Values are equal when their bytes are, so that NaNs and zeros keep their bits. */
#include "column/compare.h"
#include "formats/parquet/patcher.h"

enum {
    FILTER_BITS_PER_VALUE_LOG = 6,
    LARGEST_FILTER_BITS_LOG = 23,
    SLOTS_PER_VALUE = 4,
    FIRST_SLOT_COUNT = 1 << 10,
};

static const uint64_t ODD = 0x9e3779b97f4a7c15U;

/* Up to eight of a value's first bytes. MEMORY_PADDING follows the value. */
static ALWAYS_INLINE uint64_t first_word(Slice value) {
    uint64_t word;
    memcpy(&word, value.data, sizeof word);
    return word << (sizeof word - MIN(value.size, sizeof word)) * 8;
}

static ALWAYS_INLINE uint64_t last_word(Slice value) {
    return first_word(slice_from(value, value.size - MIN(value.size, sizeof(uint64_t))));
}

static ALWAYS_INLINE uint64_t fingerprint(Slice value) {
    uint64_t first = first_word(value) * ODD;
    return value.size <= sizeof first ? first : (last_word(value) + (first >> 32)) * ODD;
}

/* The distinct fresh values, which are numbered by their place in `additions`. Open addressing; a
 * slot holds a number, or NO_VALUE. The values stay where they are. */
typedef struct FreshSet {
    PlainValues values;
    const uint32_t *members;
    uint32_t *slots;
    size_t slot_count; /* a power of two */
} FreshSet;

static ALWAYS_INLINE bool values_equal(Slice a, Slice b) {
    return a.size == b.size && first_word(a) == first_word(b) && last_word(a) == last_word(b) &&
           (a.size <= 2 * sizeof(uint64_t) || memcmp(a.data, b.data, a.size) == 0);
}

/* The slot that has the value, or the empty one where it belongs. */
static ALWAYS_INLINE uint32_t *find_slot(const FreshSet *set, Slice value) {
    uint64_t hash = value.size <= 2 * sizeof(uint64_t) ? hash_integer(fingerprint(value))
                                                       : hash_bytes(value.data, value.size);
    for (size_t slot = hash >> 32;; slot++) {
        uint32_t *number = &set->slots[slot & (set->slot_count - 1)];
        if (*number == NO_VALUE ||
            values_equal(plain_at(&set->values, set->members[*number]), value))
            return number;
    }
}

static Status set_resize(Patcher *patcher, FreshSet *set, size_t value_count, Error *err) {
    while (set->slot_count <= value_count * SLOTS_PER_VALUE)
        set->slot_count *= 2;
    TRY(PATCHER_RESERVE(patcher, patcher->table, set->slot_count, err));
    TRY(PATCHER_RESERVE(patcher, patcher->additions, set->slot_count / SLOTS_PER_VALUE, err));
    set->slots = memset(patcher->table.items, 0xFF, set->slot_count * sizeof *set->slots);
    set->members = patcher->additions.items;
    for (uint32_t number = 0; number < patcher->additions.count; number++)
        *find_slot(set, plain_at(&set->values, set->members[number])) = number;
    return STATUS_OK;
}

/* Lists the distinct fresh values in `additions`, and puts their numbers in `fresh_indices`. */
static Status number_fresh(Patcher *patcher, FreshSet *out, Error *err) {
    Numbers *members = &patcher->additions;
    FreshSet set = {.values = patcher->fresh, .slot_count = FIRST_SLOT_COUNT};
    TRY(PATCHER_RESERVE(patcher, patcher->fresh_indices, set.values.count, err));
    TRY(set_resize(patcher, &set, MIN(set.values.count, patcher->entries.count) / 2, err));
    uint32_t *numbers = patcher->fresh_indices.items;
    for (uint32_t fresh = 0; fresh < set.values.count; fresh++) {
        uint32_t *slot = find_slot(&set, plain_at(&set.values, fresh));
        if (*slot != NO_VALUE) {
            numbers[fresh] = *slot;
            continue;
        }
        numbers[fresh] = *slot = (uint32_t)members->count;
        members->items[members->count++] = fresh;
        if (members->count * SLOTS_PER_VALUE == set.slot_count)
            TRY(set_resize(patcher, &set, members->count * 2, err));
    }
    *out = set;
    return STATUS_OK;
}

/* Lists in `suspects` the entries that may equal one of the fresh values in `additions`. */
static Status filter_entries(Patcher *patcher, Error *err) {
    int bits_log = 64 - __builtin_clzll(patcher->additions.count) + FILTER_BITS_PER_VALUE_LOG;
    int shift = 64 - MIN(bits_log, LARGEST_FILTER_BITS_LOG);
    size_t size = (UINT64_MAX >> shift) / 8 + 1, count = 0;
    patcher->scratch.size = 0;
    TRY(bytes_reserve(&patcher->scratch, size, err));
    TRY(PATCHER_RESERVE(patcher, patcher->suspects, patcher->entries.count, err));
    uint64_t *filter = memset(patcher->scratch.data, 0, size);
    FOR_EACH (fresh, patcher->additions) {
        uint64_t bit = fingerprint(plain_at(&patcher->fresh, *fresh)) >> shift;
        filter[bit / 64] |= UINT64_C(1) << bit % 64;
    }
    const PlainValues entries = patcher->entries;
    uint32_t *suspects = patcher->suspects.items;
    for (uint32_t entry = 0; entry < entries.count; entry++) {
        uint64_t bit = fingerprint(plain_at(&entries, entry)) >> shift;
        suspects[count] = entry;
        count += filter[bit / 64] >> bit % 64 & 1;
    }
    patcher->suspects.count = count;
    return STATUS_OK;
}

Status dictionary_look_up(Patcher *patcher, Error *err) {
    Numbers *additions = &patcher->additions;
    additions->count = 0;
    if (patcher->fresh.count == 0)
        return STATUS_OK;
    FreshSet set;
    TRY(number_fresh(patcher, &set, err));
    TRY(filter_entries(patcher, err));

    size_t count = additions->count;
    TRY(PATCHER_RESERVE(patcher, patcher->old_indices, count, err));
    uint32_t *entry_of = memset(patcher->old_indices.items, 0xFF, count * sizeof *entry_of);
    FOR_EACH (entry, patcher->suspects) {
        uint32_t number = *find_slot(&set, plain_at(&patcher->entries, *entry));
        if (number != NO_VALUE)
            entry_of[number] = *entry;
    }
    additions->count = 0;
    for (size_t number = 0; number < count; number++) {
        if (entry_of[number] != NO_VALUE)
            continue;
        entry_of[number] = patcher->entries.count + (uint32_t)additions->count;
        additions->items[additions->count++] = additions->items[number];
    }
    uint32_t *indices = patcher->fresh_indices.items;
    for (uint32_t i = 0; i < patcher->fresh.count; i++)
        indices[i] = entry_of[indices[i]];
    return STATUS_OK;
}
