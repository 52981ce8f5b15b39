/* Branch-free selection: each loop writes every row, and advances only past those that it keeps. */
#include "expr/select.h"

#include "base/cpu.h"
#include "base/runtime.h"

#if CPU_X86
#include <immintrin.h>
#endif

static Selection kept(Selection rows, const uint32_t *room, uint32_t count) {
    return count == rows.count ? rows : (Selection){room, count};
}

/* Appends to `room` those rows, from position `first` on, for which `condition` of `row` holds. */
#define KEEP_ROWS(first, condition)                                                                \
    if (rows.rows) {                                                                               \
        _Pragma("GCC unroll 4") for (size_t i = first; i < rows.count; i++) {                      \
            uint32_t row = rows.rows[i];                                                           \
            room[count] = row;                                                                     \
            count += (condition);                                                                  \
        }                                                                                          \
    } else {                                                                                       \
        _Pragma("GCC unroll 4") for (size_t row = first; row < rows.count; row++) {                \
            room[count] = (uint32_t)row;                                                           \
            count += (condition);                                                                  \
        }                                                                                          \
    }

#if CPU_X86
enum { BLOCK_ROWS = 32 };

/* Whole blocks of rows 0..end. Eight flags, widened to byte masks, pick from the bytes 0 to 7. */
TARGET_AVX2 static size_t select_blocks(size_t end, const uint8_t *set, const uint8_t *clear,
                                        uint32_t *room) {
    size_t count = 0;
    for (size_t block = 0; block < end; block += BLOCK_ROWS) {
        __m256i flags = set ? _mm256_loadu_si256((const void *)(set + block)) : _mm256_set1_epi8(1);
        if (clear)
            flags = _mm256_andnot_si256(_mm256_loadu_si256((const void *)(clear + block)), flags);
        if (_mm256_testz_si256(flags, flags))
            continue;
        uint64_t words[BLOCK_ROWS / 8];
        _mm256_storeu_si256((void *)words, flags);
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            uint64_t picked = _pext_u64(0x0706050403020100, words[i] * 0xff);
            __m256i offsets = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)picked));
            __m256i base = _mm256_set1_epi32((int)(block + 8 * i));
            _mm256_storeu_si256((void *)(room + count), _mm256_add_epi32(offsets, base));
            count += (size_t)_mm_popcnt_u64(words[i]);
        }
    }
    return count;
}
#endif

Selection select_flagged(Selection rows, const uint8_t *set, const uint8_t *clear, uint32_t *room) {
    size_t count = 0, done = 0;
#if CPU_X86
    if (!rows.rows && cpu_has_avx2()) {
        done = rows.count - rows.count % BLOCK_ROWS;
        count = select_blocks(done, set, clear, room);
    }
#endif
    if (!set) {
        KEEP_ROWS(done, !clear[row])
    } else if (clear) {
        KEEP_ROWS(done, set[row] & !clear[row])
    } else {
        KEEP_ROWS(done, set[row])
    }
    return kept(rows, room, (uint32_t)count);
}

Selection select_through(Selection rows, const uint32_t *indices, const uint8_t *flags,
                         uint32_t *room) {
    if (!rows.rows && rows.count <= BATCH_ROWS) {
        uint8_t marks[BATCH_ROWS];
#pragma GCC unroll 8
        for (size_t row = 0; row < rows.count; row++)
            marks[row] = flags[indices[row]];
        return select_flagged(rows, marks, NULL, room);
    }
    size_t count = 0;
    KEEP_ROWS(0, flags[indices[row]])
    return kept(rows, room, (uint32_t)count);
}

Selection select_not_null(const Vector *vector, Selection rows, uint32_t *room) {
    if (!vector->nulls)
        return rows;
    if (vector->shape == VECTOR_CONSTANT)
        return kept(rows, room, vector->nulls[0] ? 0 : rows.count);
    return select_flagged(rows, NULL, vector->nulls, room);
}

Selection select_true(const Vector *booleans, Selection rows, uint32_t *room) {
    const uint8_t *values = booleans->values;
    if (booleans->shape == VECTOR_FLAT)
        return select_flagged(rows, values, booleans->nulls, room);
    rows = select_not_null(booleans, rows, room);
    if (booleans->shape == VECTOR_CONSTANT)
        return kept(rows, room, values[0] ? rows.count : 0);
    return select_through(rows, booleans->indices, values, room);
}

Selection select_rest(Selection rows, Selection taken, uint32_t *room) {
    enum { MARKED_ROWS = 8192 };
    if (!taken.count || taken.count == rows.count)
        return kept(rows, room, rows.count - taken.count);
    uint32_t count = 0, passed = 0;
    uint8_t is_left[MARKED_ROWS];
    uint32_t all_bits = rows.rows ? 0 : rows.count - 1;
    for (uint32_t i = 0; rows.rows && i < rows.count; i++)
        all_bits |= rows.rows[i];
    /* With marks, no step has to wait for the one before. */
    if (all_bits < MARKED_ROWS && rows.count >= all_bits / 64) {
        memset(is_left, 1, all_bits + 1);
        FOR_EACH_ROW (row, taken)
            is_left[row] = 0;
        FOR_EACH_ROW (row, rows) {
            room[count] = row;
            count += is_left[row];
        }
        return (Selection){room, count};
    }
    FOR_EACH_ROW (row, rows) {
        bool is_taken = selection_row(taken, MIN(passed, taken.count - 1)) == row;
        room[count] = row;
        count += !is_taken;
        passed += is_taken;
    }
    return (Selection){room, count};
}

/* Runs `body` with T as an integer of the width of the type's values. */
#define FOR_WIDTH(type, body)                                                                      \
    switch (type_width(type)) {                                                                    \
        WIDTH_CASE(uint8_t, body)                                                                  \
        WIDTH_CASE(uint16_t, body)                                                                 \
        WIDTH_CASE(uint32_t, body)                                                                 \
        WIDTH_CASE(uint64_t, body)                                                                 \
        WIDTH_CASE(UInt128, body)                                                                  \
    default:                                                                                       \
        break;                                                                                     \
    }
#define WIDTH_CASE(Integer, body)                                                                  \
    case sizeof(Integer): {                                                                        \
        typedef Integer T;                                                                         \
        body;                                                                                      \
        break;                                                                                     \
    }

#define GATHER_LOOP(slot)                                                                          \
    _Pragma("GCC unroll 4") for (size_t i = 0; i < rows.count; i++)((T *)dense)[i] =               \
        ((const T *)values)[slot]

void values_gather(const Vector *vector, Selection rows, void *restrict dense) {
    const void *restrict values = vector->values;
    const uint32_t *indices = vector->indices;
    const uint32_t *slots = indices ? indices : rows.rows;
    if (vector->shape == VECTOR_CONSTANT) {
        FOR_WIDTH(vector->type, GATHER_LOOP(0))
    } else if (indices && rows.rows) {
        FOR_WIDTH(vector->type, GATHER_LOOP(indices[rows.rows[i]]))
    } else if (slots) {
        FOR_WIDTH(vector->type, GATHER_LOOP(slots[i]))
    } else {
        memcpy(dense, values, rows.count * type_width(vector->type));
    }
}

void values_scatter(const void *dense, Selection rows, Vector *target) {
    void *restrict values = target->values;
    FOR_WIDTH(target->type,
              FOR_EACH_ROW (row, rows)((T *)values)[row] = ((const T *)dense)[row_position])
}

void values_copy(const Vector *source, Selection rows, Vector *target) {
    void *restrict values = target->values;
    FOR_WIDTH(target->type, FOR_EACH_ROW (row, rows)((T *)values)[row] = VECTOR_AT(source, T, row))
}

Status select_elements(Budget *budget, const Vector *lists, uint32_t row, RowBuffer *room,
                       Selection *out, Error *err) {
    ListEntry entry = VECTOR_AT(lists, ListEntry, row);
    TRY(row_buffer_reserve(budget, room, entry.length, err));
    for (uint32_t i = 0; i < entry.length; i++)
        room->rows[i] = entry.offset + i;
    *out = (Selection){room->rows, entry.length};
    return STATUS_OK;
}
