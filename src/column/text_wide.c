/* A slot is two words of digits, with zeros in front that its span leaves out. A byte holds its
 * character less '0' until the end. The twin of this is text_quick.h. */
#include "column/text_wide.h"

#include "base/cpu.h"
#include "column/calendar_split.h"
#include "column/text.h"

bool wide_prints(const Type *type) {
    bool is_short_decimal = type->kind == TYPE_DECIMAL && type->physical == PHYSICAL_I64 &&
                            type->scale <= JAVA_PLAIN_SCALE;
    return (type->kind == TYPE_INT || type->kind == TYPE_LONG || type->kind == TYPE_DOUBLE ||
            type->kind == TYPE_DATE || is_short_decimal) &&
           cpu_has_avx512();
}

#if CPU_X86
#include <immintrin.h>

/* Every processor that has the byte permutes has these too. */
#define TARGET_WIDE __attribute__((target("avx512f,avx512bw,avx512vl,avx512dq,avx512cd,bmi,bmi2")))
#define WIDE TARGET_WIDE static ALWAYS_INLINE

typedef uint64_t Words __attribute__((vector_size(64)));
typedef uint16_t Shorts __attribute__((vector_size(64)));
typedef double Reals __attribute__((vector_size(64)));

#define POINT ((uint64_t)('.' ^ '0'))
#define DASH ((uint64_t)('-' ^ '0'))
#define QUOTE ((uint64_t)('"' ^ '0'))

typedef struct Slots {
    Words first, second, start, end;
    __mmask8 is_printed;
} Slots;

WIDE Words each(uint64_t value) {
    return (Words){0} + value;
}

/* Of the low halves. */
WIDE Words times(Words words, uint32_t factor) {
    return (Words)_mm512_mul_epu32((__m512i)words, (__m512i)each(factor));
}

WIDE Shorts high_product(Shorts shorts, short factor) {
    return (Shorts)_mm512_mulhi_epu16((__m512i)shorts, _mm512_set1_epi16(factor));
}

WIDE __mmask8 is_below(Words words, uint64_t bound) {
    return _mm512_cmplt_epu64_mask((__m512i)words, (__m512i)each(bound));
}

WIDE Words choose(__mmask8 mask, Words chosen, Words other) {
    return (Words)_mm512_mask_mov_epi64((__m512i)other, mask, (__m512i)chosen);
}

WIDE Words zero_bytes_at_end(Words words) {
    return (Words)_mm512_lzcnt_epi64((__m512i)words) >> 3;
}

WIDE Words zero_bytes_at_start(Words words) {
    return 7 - zero_bytes_at_end(words & -words);
}

/* As spread_digits. */
WIDE Words spread(Words values) {
    Words high = times(values, 109951163) >> 40;
    Shorts fours = (Shorts)(high | (values - times(high, 10000)) << 32);
    Shorts hundreds = high_product(fours, 5243) >> 3;
    Shorts pairs = hundreds | (Shorts)((Words)(fours - hundreds * 100) << 16);
    Shorts tens = high_product(pairs, 6554);
    return (Words)(tens | (pairs - tens * 10) << 8);
}

/* Starts each number at its first digit that is not zero, or at `latest`, and gives it its sign. */
WIDE void find_start(Slots *slots, uint64_t latest, __mmask8 is_negative) {
    Words later = 8 + zero_bytes_at_start(slots->second | UINT64_C(1) << 56);
    Words start = choose(is_below(slots->first, 1), later, zero_bytes_at_start(slots->first));
    slots->start = (Words)_mm512_min_epu64((__m512i)start, (__m512i)each(latest));
    if (!is_negative)
        return;
    slots->is_printed &= ~(is_negative & is_below(slots->start, 1));
    slots->start = choose(is_negative, slots->start - 1, slots->start);
    __m512i dashes = _mm512_maskz_set1_epi64(is_negative, DASH);
    slots->first |= (Words)_mm512_sllv_epi64(dashes, (__m512i)(8 * slots->start));
    slots->second |= (Words)_mm512_sllv_epi64(dashes, (__m512i)(8 * slots->start - 64));
}

/* A double holds 15 digits with room to spare, so it can do the dividing. With a scale, the second
 * word has seven digits and the point. */
WIDE Slots print_decimals(Words values, unsigned scale) {
    uint32_t bound = scale ? 10000000 : 100000000;
    Words size = (Words)_mm512_abs_epi64((__m512i)values), high = {0};
    Slots slots = {.end = each(WIDE_SLOT_BYTES),
                   .is_printed = is_below(size, UINT64_C(1000000000000000))};
    if (is_below(size, bound) != 0xff) {
        Reals share = ((Reals)_mm512_cvtepu64_pd((__m512i)size) + 0.5) * (1.0 / bound);
        high = (Words)_mm512_cvttpd_epu64((__m512d)share);
        slots.first = spread(high);
    }
    slots.second = spread(size - times(high, bound));
    if (scale) {
        uint64_t fraction = UINT64_MAX << 8 * (8 - scale);
        slots.second =
            (slots.second & ~fraction) >> 8 | POINT << 8 * (7 - scale) | (slots.second & fraction);
    }
    find_start(&slots, scale ? 14 - scale : 15, _mm512_movepi64_mask((__m512i)values));
    return slots;
}

/* As quick_print_double. */
WIDE Slots print_doubles(Words bits) {
    __m512d size = (__m512d)(bits & INT64_MAX);
    Words whole = (Words)_mm512_cvttpd_epu64(size);
    Words unscaled = (Words)_mm512_cvttpd_epu64((__m512d)((Reals)size * 1e8 + 0.5));
    __m512d back = (__m512d)((Reals)_mm512_cvtepu64_pd((__m512i)unscaled) / 1e8);
    Slots slots = {.first = spread(whole) >> 8 | POINT << 56,
                   .second = spread(unscaled - times(whole, 100000000)),
                   .is_printed = _mm512_cmpeq_pd_mask(back, size) & is_below(whole, 10000000) &
                                 ~is_below(unscaled - 1, 100000 - 1)};
    slots.end = WIDE_SLOT_BYTES - zero_bytes_at_end(slots.second | 1);
    find_start(&slots, 6, _mm512_movepi64_mask((__m512i)bits));
    return slots;
}

/* As calendar_split_days, with multiplications that are exact up to the year 9999. */
WIDE Slots print_dates(Words days, bool is_quoted) {
    enum { FIRST_DAY_OF_10000 = 2932897, FIRST_OF_JANUARY = 306 };
    Words since = days + GREGORIAN_EPOCH, quarters = 4 * since + 3;
    Words century = times(quarters, 15051803) >> 41;
    Words of_century = (quarters - times(century, DAYS_PER_ERA)) | 3;
    Words year = times(of_century, 2939745) >> 32;
    Words day_of_year = (of_century - times(year, DAYS_PER_JULIAN_CYCLE)) >> 2;
    Words month_and_day = times(day_of_year, 2141) + 197913;
    Words number = times(century, 1000000) + times(year, 10000) + times(month_and_day >> 16, 100) +
                   (times(month_and_day & 0xffff, 31345) >> 26) + 1;
    Words digits =
        spread(choose(is_below(day_of_year, FIRST_OF_JANUARY), number, number + (10000 - 1200)));
    return (Slots){.first = QUOTE | (digits & 0xffffffff) << 8 | DASH << 40 | digits >> 32 << 48,
                   .second = DASH | digits >> 48 << 8 | QUOTE << 24,
                   .start = each(!is_quoted),
                   .end = each(strlen("\"2024-01-31") + is_quoted),
                   .is_printed = is_below(since, FIRST_DAY_OF_10000 + GREGORIAN_EPOCH)};
}

/* A plain loop keeps more loads in flight than gathers do. */
static ALWAYS_INLINE void fetch(const Vector *shared, bool is_narrow, Selection rows,
                                int64_t *out) {
    const Vector vector = {
        .values = shared->values, .indices = shared->indices, .row_mask = shared->row_mask};
    for (uint32_t i = 0; i < rows.count; i++)
        out[i] = is_narrow ? VECTOR_AT(&vector, int32_t, rows.rows[i])
                           : VECTOR_AT(&vector, int64_t, rows.rows[i]);
}

/* `count` is at most 8. */
WIDE void store(Slots slots, size_t offset, uint8_t *text, TextSpan *spans, uint32_t count) {
    __m512i first = (__m512i)(slots.first ^ 0x3030303030303030);
    __m512i second = (__m512i)(slots.second ^ 0x3030303030303030);
    _mm512_storeu_si512(text + offset, _mm512_unpacklo_epi64(first, second));
    _mm512_storeu_si512(text + offset + 64, _mm512_unpackhi_epi64(first, second));
    __m512i starts = (__m512i)(slots.start + offset + (Words){0, 64, 16, 80, 32, 96, 48, 112});
    __m512i sizes = (__m512i)(slots.end - slots.start);
    Words order = {0, 8, 1, 9, 2, 10, 3, 11};
    uint32_t kept = _bzhi_u32(UINT32_MAX, 2 * count);
    _mm512_mask_storeu_epi64(spans, (__mmask8)kept,
                             _mm512_permutex2var_epi64(starts, (__m512i)order, sizes));
    _mm512_mask_storeu_epi64(spans + 4, (__mmask8)(kept >> 8),
                             _mm512_permutex2var_epi64(starts, (__m512i)(order + 4), sizes));
}

/* `kind` is a constant. */
WIDE uint32_t print_kind(TypeKind kind, const Vector *shared, Selection rows, bool quotes_dates,
                         Bytes *out, TextSpan *spans, uint32_t *others) {
    int64_t all[WIDE_MOST_ROWS];
    fetch(shared, kind == TYPE_INT || kind == TYPE_DATE, rows, all);
    unsigned scale = kind == TYPE_DECIMAL ? shared->type->scale : 0;
    uint8_t *text = out->data;
    size_t offset = out->size + (-(uintptr_t)(text + out->size) % WIDE_SLOT_BYTES);
    uint32_t other_count = 0;
    for (uint32_t done = 0; done < rows.count; done += WIDE_SLOTS) {
        uint32_t count = MIN(rows.count - done, (uint32_t)WIDE_SLOTS);
        __mmask8 present = (__mmask8)_bzhi_u32(UINT32_MAX, count);
        Words values = (Words)_mm512_maskz_loadu_epi64(present, all + done);
        Slots slots = kind == TYPE_DOUBLE ? print_doubles(values)
                      : kind == TYPE_DATE ? print_dates(values, quotes_dates)
                                          : print_decimals(values, scale);
        store(slots, offset, text, spans + done, count);
        offset += WIDE_SLOTS * WIDE_SLOT_BYTES;
        for (uint32_t left = present & ~slots.is_printed; UNLIKELY(left); left &= left - 1)
            others[other_count++] = done + _tzcnt_u32(left);
    }
    out->size = offset;
    return other_count;
}

TARGET_WIDE uint32_t wide_print(const Vector *vector, Selection rows, bool quotes_dates,
                                Bytes *text, TextSpan *spans, uint32_t *others) {
    switch (vector->type->kind) {
    case TYPE_INT:
        return print_kind(TYPE_INT, vector, rows, false, text, spans, others);
    case TYPE_LONG:
        return print_kind(TYPE_LONG, vector, rows, false, text, spans, others);
    case TYPE_DOUBLE:
        return print_kind(TYPE_DOUBLE, vector, rows, false, text, spans, others);
    case TYPE_DATE:
        return print_kind(TYPE_DATE, vector, rows, quotes_dates, text, spans, others);
    default:
        return print_kind(TYPE_DECIMAL, vector, rows, false, text, spans, others);
    }
}
#endif
