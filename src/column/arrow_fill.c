/* A column is walked in stretches, which look the same whatever the shapes and selections of its
 * parts. A stretch is converted on a stage that stays in the first cache, and written from there.
 */
#include "column/arrow_fill.h"

#include "base/cpu.h"
#include "column/string_pack.h"
#include "column/vector_internal.h"

#if CPU_X86
#include <immintrin.h>
#endif

enum { STRETCH_ROWS = 512, STAGED_STRING_BYTES = 48 };

/* Starts as `{.column = column}`. */
typedef struct Stretch {
    const ArrowColumn *column;
    size_t part;
    uint32_t next; /* position in the part */

    const uint8_t *values;
    Selection slots;      /* in `values` */
    const uint8_t *nulls; /* by position; may be NULL */
} Stretch;

/* For the slots and NULLs of a stretch whose vector has them in another order. */
typedef struct Room {
    uint32_t slots[STRETCH_ROWS];
    uint8_t nulls[STRETCH_ROWS];
} Room;

static void find_slots(Stretch *stretch, const Vector *vector, const uint32_t *rows, Room *room) {
    uint32_t first = stretch->next, count = stretch->slots.count;
    if (vector->shape == VECTOR_CONSTANT) {
        stretch->slots.rows = memset(room->slots, 0, count * sizeof *room->slots);
    } else if (rows && vector->indices) {
        for (size_t i = 0; i < count; i++)
            room->slots[i] = vector->indices[rows[i]];
        stretch->slots.rows = room->slots;
    } else if (rows || vector->indices) {
        stretch->slots.rows = rows ? rows : vector->indices + first;
    } else {
        stretch->values += first * type_width(vector->type);
    }
}

static bool next_stretch(Stretch *stretch, Room *room) {
    const ArrowColumn *column = stretch->column;
    stretch->next += stretch->slots.count;
    for (;; stretch->part++, stretch->next = 0) {
        if (stretch->part == column->part_count)
            return false;
        if (stretch->next < column->parts[stretch->part].rows.count)
            break;
    }
    const ArrowPart *part = &column->parts[stretch->part];
    const Vector *vector = part->vector;
    Selection rows = {part->rows.rows ? part->rows.rows + stretch->next : NULL,
                      MIN(part->rows.count - stretch->next, (uint32_t)STRETCH_ROWS)};
    stretch->values = vector->values;
    stretch->slots = selection_all(rows.count);
    find_slots(stretch, vector, rows.rows, room);
    bool is_in_order = !rows.rows && vector->shape != VECTOR_CONSTANT;
    stretch->nulls = !vector->nulls ? NULL
                     : is_in_order  ? vector->nulls + stretch->next
                                    : room->nulls;
    if (stretch->nulls == room->nulls)
        gather_nulls(vector, rows, false, room->nulls);
    return true;
}

#define FOR_EACH_STRETCH(stretch, of, room)                                                        \
    for (Stretch stretch = {.column = (of)}; next_stretch(&(stretch), room);)

/* `out` has room for the stretch's values, and is used unless they lie side by side already. */
static const void *stretch_values(const Stretch *stretch, void *out) {
    if (!stretch->slots.rows)
        return stretch->values;
    Vector flat = {.type = stretch->column->type, .values = (void *)stretch->values};
    gather_values(&flat, stretch->slots, false, out);
    return out;
}

/* ---- Bits ---- */

/* Takes bytes of 0 or 1, and writes their bits in whole words. Starts with only `out`. */
typedef struct BitWriter {
    uint8_t *out;
    uint64_t flip;
    uint32_t ones, count;
    uint8_t bytes[STRETCH_ROWS + 64]; /* `count` that are not written yet */
} BitWriter;

static uint64_t bits_of(const uint8_t *bytes) {
    uint64_t bits = 0;
#if CPU_X86
    for (size_t i = 0; i < 64; i += sizeof(__m128i)) {
        __m128i some = _mm_slli_epi16(_mm_loadu_si128((const void *)(bytes + i)), 7);
        bits |= (uint64_t)_mm_movemask_epi8(some) << i;
    }
#else
    for (size_t i = 0; i < 64; i += sizeof bits) {
        uint64_t word;
        memcpy(&word, bytes + i, sizeof word);
        bits |= word * 0x0102040810204080 >> 56 << i;
    }
#endif
    return bits;
}

/* NULL stands for zeros. */
VECTORISED static void write_bits(BitWriter *writer, const uint8_t *bytes, uint32_t count) {
    if (bytes)
        memcpy(writer->bytes + writer->count, bytes, count);
    else
        memset(writer->bytes + writer->count, 0, count);
    count += writer->count;
    size_t done = 0;
    for (; done + 64 <= count; done += 64) {
        uint64_t bits = bits_of(writer->bytes + done);
        writer->ones += (uint32_t)__builtin_popcountll(bits);
        bits ^= writer->flip;
        writer->out = mempcpy(writer->out, &bits, sizeof bits);
    }
    writer->count = count % 64;
    memmove(writer->bytes, writer->bytes + done, writer->count);
}

static void finish_bits(BitWriter *writer) {
    write_bits(writer, NULL, -writer->count % 64);
}

uint32_t arrow_fill_validity(const ArrowColumn *column, uint8_t *out) {
    BitWriter writer = {.flip = UINT64_MAX};
    Room room;
    writer.out = out;
    FOR_EACH_STRETCH (stretch, column, &room)
        write_bits(&writer, stretch.nulls, stretch.slots.count);
    finish_bits(&writer);
    return writer.ones;
}

void arrow_fill_booleans(const ArrowColumn *column, uint8_t *out) {
    BitWriter writer = {0};
    Room room;
    uint8_t stage[STRETCH_ROWS];
    writer.out = out;
    FOR_EACH_STRETCH (stretch, column, &room)
        write_bits(&writer, stretch_values(&stretch, stage), stretch.slots.count);
    finish_bits(&writer);
}

/* ---- Numbers ---- */

VECTORISED static void widen(const int64_t *values, size_t count, int64_t *restrict out) {
    for (size_t i = 0; i < count; i++) {
        out[2 * i] = values[i];
        out[2 * i + 1] = -(int64_t)(values[i] < 0);
    }
}

void arrow_fill_fixed(const ArrowSpace *space, const ArrowColumn *column, size_t width,
                      uint8_t *out) {
    _Alignas(64) int64_t stage[2 * STRETCH_ROWS], wide[2 * STRETCH_ROWS];
    Room room;
    FOR_EACH_STRETCH (stretch, column, &room) {
        const void *values = stretch_values(&stretch, stage);
        if (width > type_width(column->type)) {
            widen(values, stretch.slots.count, wide);
            values = wide;
        }
        out = arrow_space_write(space, out, values, stretch.slots.count * width);
    }
}

/* ---- Strings and lists ---- */

/* An element's length is every `stride`th of `lengths`. */
static ALWAYS_INLINE void add_lengths(const uint32_t *lengths, size_t stride, const uint32_t *slots,
                                      const uint8_t *nulls, size_t count, ArrowLengths *sums,
                                      uint32_t *restrict starts) {
    uint64_t total = sums->total;
    for (size_t i = 0; i < count; i++) {
        starts[i] = (uint32_t)total;
        total += lengths[(slots ? slots[i] : i) * stride] & (nulls ? nulls[i] - 1U : UINT32_MAX);
    }
    starts[count] = (uint32_t)total;
    sums->total = total;
}

VECTORISED static uint32_t longest_between(const uint32_t *starts, size_t count, uint32_t longest) {
    for (size_t i = 0; i < count; i++)
        longest = MAX(longest, starts[i + 1] - starts[i]);
    return longest;
}

static void find_starts(const Stretch *stretch, ArrowLengths *sums, uint32_t *starts) {
    const void *values = stretch->values;
    bool is_string = stretch->column->type->physical == PHYSICAL_STRING;
    const uint32_t *lengths =
        is_string ? &((const StringView *)values)->size : &((const ListEntry *)values)->length;
    size_t stride = type_width(stretch->column->type) / sizeof *lengths;
    const uint32_t *slots = stretch->slots.rows, count = stretch->slots.count;
    /* The commonest cases get loops of their own. */
    if (is_string && slots && !stretch->nulls)
        add_lengths(lengths, sizeof(StringView) / sizeof *lengths, slots, NULL, count, sums,
                    starts);
    else
        add_lengths(lengths, stride, slots, stretch->nulls, count, sums, starts);
    sums->longest = longest_between(starts, count, sums->longest);
}

ArrowLengths arrow_fill_offsets(const ArrowSpace *space, const ArrowColumn *column, uint8_t *out) {
    _Alignas(64) uint32_t starts[STRETCH_ROWS + 1];
    ArrowLengths sums = {0};
    Room room;
    FOR_EACH_STRETCH (stretch, column, &room) {
        find_starts(&stretch, &sums, starts);
        out = arrow_space_write(space, out, starts, stretch.slots.count * sizeof *starts);
    }
    memcpy(out, &(uint32_t){(uint32_t)sums.total}, sizeof(uint32_t));
    return sums;
}

/* `out` may be where the stretch has its slots. */
static Selection present_slots(const Stretch *stretch, uint32_t *out) {
    const uint8_t *nulls = stretch->nulls;
    const Selection slots = stretch->slots;
    if (!nulls)
        return slots;
    size_t found = 0;
    for (uint32_t i = 0; i < slots.count; i++) {
        out[found] = selection_row(slots, i);
        found += nulls[i] ^ 1U;
    }
    return (Selection){out, (uint32_t)found};
}

void arrow_fill_strings(const ArrowSpace *space, const ArrowColumn *column, uint32_t longest,
                        uint8_t *out) {
    _Alignas(64) char stage[STRETCH_ROWS * STAGED_STRING_BYTES + MEMORY_PADDING];
    StringPacking packing = {.longest = longest};
    Room room;
    if (!longest)
        return;
    FOR_EACH_STRETCH (stretch, column, &room) {
        const StringView *views = (const void *)stretch.values;
        Selection slots = present_slots(&stretch, room.slots);
        if (longest > STAGED_STRING_BYTES)
            out = (uint8_t *)strings_pack(views, slots, packing, (char *)out);
        else
            out = arrow_space_write(space, out, stage,
                                    (size_t)(strings_pack(views, slots, packing, stage) - stage));
    }
}
