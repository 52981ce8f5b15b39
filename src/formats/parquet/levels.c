/* The vector loops take 64 entries at a time, as masks of those that are rows of the node and of
 * those that are NULLs or elements. */
#include "formats/parquet/levels.h"

#include "base/cpu.h"
#include "formats/parquet/rle.h"

#if CPU_X86
#include <immintrin.h>
#endif

/* An entry that starts a row or an element has these levels. */
typedef struct Start {
    uint8_t most_repetition, least_definition;
} Start;

static Start row_start(const SchemaNode *node) {
    return (Start){node->repetition_level, node->row_level};
}

static ALWAYS_INLINE bool starts(Levels levels, size_t entry, Start start) {
    return (levels.repetition[entry] <= start.most_repetition) &
           (levels.definition[entry] >= start.least_definition);
}

#if CPU_X86
/* A bit for each of the 64 entries from `first` on. */
TARGET_AVX512 static ALWAYS_INLINE uint64_t starts_from(Levels levels, size_t first, Start start) {
    return _mm512_cmple_epu8_mask(_mm512_loadu_si512(levels.repetition + first),
                                  _mm512_set1_epi8((char)start.most_repetition)) &
           _mm512_cmpge_epu8_mask(_mm512_loadu_si512(levels.definition + first),
                                  _mm512_set1_epi8((char)start.least_definition));
}
#endif

/* How far a walk over the entries has come. The vector loops leave the last few to the plain ones.
 */
typedef struct Walk {
    size_t entry, row;
    uint32_t elements;
} Walk;

#if CPU_X86
TARGET_AVX512 static Walk mark_nulls_avx512(Levels levels, Start row, uint8_t defined,
                                            uint8_t *out) {
    Walk walk = {0};
    for (; walk.entry + 64 <= levels.count; walk.entry += 64) {
        uint64_t rows = starts_from(levels, walk.entry, row);
        uint64_t nulls = ~starts_from(levels, walk.entry, (Start){UINT8_MAX, defined});
        _mm512_storeu_si512(out + walk.row, _mm512_maskz_set1_epi8(_pext_u64(nulls, rows), 1));
        walk.row += (size_t)__builtin_popcountll(rows);
    }
    return walk;
}

TARGET_AVX512 static Walk find_offsets_avx512(Levels levels, Start row, Start element,
                                              ListEntry *out) {
    const __m512i below = _mm512_setr_epi64(0, 1, 3, 7, 15, 31, 63, 127);
    const __m512i bit_counts = _mm512_set4_epi32(0x04030302, 0x03020201, 0x03020201, 0x02010100);
    Walk walk = {0};
    for (; walk.entry + 64 <= levels.count; walk.entry += 64) {
        uint64_t rows = starts_from(levels, walk.entry, row);
        uint64_t elements = starts_from(levels, walk.entry, element);
        for (int i = 0; i < 8; i++, rows >>= 8, elements >>= 8) {
            /* Each lane counts the elements before its entry, four bits at a time. */
            __m512i before = _mm512_and_si512(_mm512_set1_epi64((int64_t)elements), below);
            __m512i counts =
                _mm512_add_epi64(_mm512_shuffle_epi8(bit_counts, before),
                                 _mm512_shuffle_epi8(bit_counts, _mm512_srli_epi64(before, 4)));
            __m512i offsets = _mm512_add_epi64(counts, _mm512_set1_epi64(walk.elements));
            _mm512_storeu_si512(out + walk.row,
                                _mm512_maskz_compress_epi64((__mmask8)rows, offsets));
            walk.row += (size_t)__builtin_popcount((uint8_t)rows);
            walk.elements += (uint32_t)__builtin_popcount((uint8_t)elements);
        }
    }
    return walk;
}
#endif

VECTORISED static uint32_t count_starts(Levels levels, Start start) {
    uint32_t count = 0;
    for (size_t i = 0; i < levels.count; i++)
        count += starts(levels, i, start);
    return count;
}

uint32_t levels_count_rows(Levels levels, const SchemaNode *node) {
    return count_starts(levels, row_start(node));
}

VECTORISED static void mark_below(const uint8_t *levels, size_t count, uint8_t defined,
                                  uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] = levels[i] < defined;
}

/* The plain loops have no branches: they write at every entry, and move on only at a row. */
static void mark_rows_below(Levels levels, Start row, uint8_t defined, uint8_t *restrict out) {
    Walk walk = {0};
#if CPU_X86
    if (cpu_has_avx512())
        walk = mark_nulls_avx512(levels, row, defined, out);
#endif
    for (; walk.entry < levels.count; walk.entry++) {
        out[walk.row] = levels.definition[walk.entry] < defined;
        walk.row += starts(levels, walk.entry, row);
    }
}

Status levels_mark_nulls(Levels levels, const SchemaNode *node, Vector *vector, uint32_t *nulls,
                         Error *err) {
    uint8_t defined = node->definition_level, row_level = node->row_level;
    *nulls = 0;
    if (defined == row_level)
        return STATUS_OK;
    uint32_t reached =
        row_level ? levels_at_least(levels.definition, levels.count, row_level) : levels.count;
    if (reached == levels_at_least(levels.definition, levels.count, defined))
        return STATUS_OK;
    TRY(vector_add_nulls(vector, err));
    if (levels.count == vector->count)
        mark_below(levels.definition, levels.count, defined, vector->nulls);
    else
        mark_rows_below(levels, row_start(node), defined, vector->nulls);
    *nulls = levels_at_least(vector->nulls, vector->count, 1);
    return STATUS_OK;
}

VECTORISED static void find_lengths(ListEntry *entries, size_t count) {
    for (size_t row = 0; row < count; row++)
        entries[row] =
            (ListEntry){entries[row].offset, entries[row + 1].offset - entries[row].offset};
}

uint32_t levels_find_entries(Levels levels, const SchemaNode *node, Vector *vector) {
    Start row = row_start(node);
    Start element = {node->repetition_level + 1, node->definition_level + 1};
    ListEntry *entries = vector->values;
    Walk walk = {0};
    if (!levels_at_least(levels.definition, levels.count, element.least_definition)) {
        memset(entries, 0, vector->count * sizeof *entries);
        return 0;
    }
#if CPU_X86
    if (cpu_has_avx512())
        walk = find_offsets_avx512(levels, row, element, entries);
#endif
    for (; walk.entry < levels.count; walk.entry++) {
        entries[walk.row].offset = walk.elements;
        walk.row += starts(levels, walk.entry, row);
        walk.elements += starts(levels, walk.entry, element);
    }
    entries[vector->count].offset = walk.elements; /* in the padding */
    find_lengths(entries, vector->count);
    return walk.elements;
}
