/* Finds a patch's values in a dictionary. The patch is hashed, not the dictionary: its entries pass
 * a filter on a few of their bytes, and only those that get through are looked for in the patch.
 * Values are equal when their bytes are, so that NaNs and zeros keep their bits. */
#include "column/compare.h"
#include "formats/parquet/patcher.h"

enum {
    FILTER_BITS_PER_VALUE_LOG = 6,
    LARGEST_FILTER_BITS_LOG = 23,
    SLOTS_PER_VALUE = 2,
    FIRST_SLOT_COUNT_LOG = 10,
};

static const uint64_t ODD = 0x9e3779b97f4a7c15U;

/* All of a short value, else its first eight bytes. MEMORY_PADDING follows the value. */
static ALWAYS_INLINE uint64_t first_word(Slice value) {
    uint64_t word;
    memcpy(&word, value.data, sizeof word);
    return word & UINT64_MAX >> (sizeof word - MIN(value.size, sizeof word)) * 8;
}

static ALWAYS_INLINE uint64_t fingerprint(Slice value) {
    uint64_t last = first_word(slice_from(value, value.size - MIN(value.size, sizeof last)));
    return ((first_word(value) * ODD >> 32) + last) * ODD;
}

/* The distinct fresh values, which are numbered by their place in `additions`, and stay where they
 * are. Open addressing. */
typedef struct FreshSet {
    PlainValues values;
    const uint32_t *members;
    FreshSlot *slots;
    int slot_count_log;
} FreshSet;

/* The slot that has the value, or the empty one where it belongs, which then gets its hash. A
 * value of one word has a hash of its own, and needs no comparing. */
static ALWAYS_INLINE FreshSlot *find_slot(const FreshSet *set, Slice value) {
    bool is_word = value.size <= sizeof(uint64_t);
    uint64_t hash = is_word ? first_word(value) * ODD : hash_bytes(value.data, value.size);
    size_t mask = ((size_t)1 << set->slot_count_log) - 1;
    for (size_t place = hash >> (64 - set->slot_count_log);; place = (place + 1) & mask) {
        FreshSlot *slot = &set->slots[place];
        if (slot->hash == hash && slot->size == value.size &&
            (is_word || slice_equals(plain_at(&set->values, set->members[slot->number]), value)))
            return slot;
        if (slot->size == 0) {
            slot->hash = hash;
            return slot;
        }
    }
}

static Status set_resize(Patcher *patcher, FreshSet *set, size_t value_count, Error *err) {
    size_t slot_count;
    while ((slot_count = (size_t)1 << set->slot_count_log) <= value_count * SLOTS_PER_VALUE)
        set->slot_count_log++;
    TRY(PATCHER_RESERVE(patcher, patcher->table, slot_count, err));
    TRY(PATCHER_RESERVE(patcher, patcher->additions, slot_count / SLOTS_PER_VALUE, err));
    set->slots = memset(patcher->table.items, 0, slot_count * sizeof *set->slots);
    set->members = patcher->additions.items;
    for (uint32_t number = 0; number < patcher->additions.count; number++) {
        Slice value = plain_at(&set->values, set->members[number]);
        FreshSlot *slot = find_slot(set, value);
        slot->size = (uint32_t)value.size;
        slot->number = number;
    }
    return STATUS_OK;
}

/* Numbers the values from `fresh` on, until the set is full, and returns the first that is left.
 * `width` is a constant in the loops for numbers. */
static ALWAYS_INLINE uint32_t number_values(Patcher *patcher, FreshSet set, uint32_t width,
                                            uint32_t fresh) {
    uint32_t *numbers = patcher->fresh_indices.items, *members = patcher->additions.items;
    size_t count = patcher->additions.count;
    size_t limit = ((size_t)1 << set.slot_count_log) / SLOTS_PER_VALUE;
    set.values.width = width;
    for (; fresh < set.values.count && count < limit; fresh++) {
        Slice value = plain_at(&set.values, fresh);
        FreshSlot *slot = find_slot(&set, value);
        if (slot->size == 0) {
            slot->size = (uint32_t)value.size;
            slot->number = (uint32_t)count;
            members[count++] = fresh;
        }
        numbers[fresh] = slot->number;
    }
    patcher->additions.count = count;
    return fresh;
}

/* Lists the distinct fresh values in `additions`, and puts their numbers in `fresh_indices`. */
static Status number_fresh(Patcher *patcher, FreshSet *set, Error *err) {
    *set = (FreshSet){.values = patcher->fresh, .slot_count_log = FIRST_SLOT_COUNT_LOG};
    uint32_t count = set->values.count, width = set->values.width;
    TRY(PATCHER_RESERVE(patcher, patcher->fresh_indices, count, err));
    size_t expected = MIN(count, patcher->entries.count);
    for (uint32_t fresh = 0; fresh < count; expected = patcher->additions.count) {
        TRY(set_resize(patcher, set, expected, err));
        fresh = width == sizeof(uint64_t)   ? number_values(patcher, *set, sizeof(uint64_t), fresh)
                : width == sizeof(uint32_t) ? number_values(patcher, *set, sizeof(uint32_t), fresh)
                                            : number_values(patcher, *set, width, fresh);
    }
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
        const FreshSlot *slot = find_slot(&set, plain_at(&patcher->entries, *entry));
        if (slot->size)
            entry_of[slot->number] = *entry;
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
