/* The loops have no branches: they write at every entry, and move on only at a row. */
#include "formats/parquet/levels.h"

#include "formats/parquet/rle.h"

uint32_t levels_count_rows(Levels levels, const SchemaNode *node) {
    uint8_t row_level = node->row_level, repeated = node->repetition_level;
    uint32_t rows = 0;
    for (size_t i = 0; i < levels.count; i++)
        rows += (levels.repetition[i] <= repeated) & (levels.definition[i] >= row_level);
    return rows;
}

Status levels_mark_nulls(Levels levels, const SchemaNode *node, Vector *vector, uint32_t *nulls,
                         Error *err) {
    uint8_t defined = node->definition_level, row_level = node->row_level;
    uint8_t repeated = node->repetition_level;
    *nulls = 0;
    if (defined == row_level || levels_at_least(levels.definition, levels.count, row_level) ==
                                    levels_at_least(levels.definition, levels.count, defined))
        return STATUS_OK;
    TRY(vector_add_nulls(vector, err));
    uint8_t *restrict out = vector->nulls;
    if (levels.count == vector->count) {
        for (size_t i = 0; i < levels.count; i++)
            out[i] = levels.definition[i] < defined;
    } else {
        for (size_t i = 0, row = 0; i < levels.count; i++) {
            out[row] = levels.definition[i] < defined;
            row += (levels.repetition[i] <= repeated) & (levels.definition[i] >= row_level);
        }
    }
    *nulls = levels_at_least(out, vector->count, 1);
    return STATUS_OK;
}

uint32_t levels_find_entries(Levels levels, const SchemaNode *node, Vector *vector) {
    uint8_t defined = node->definition_level, row_level = node->row_level;
    uint8_t repeated = node->repetition_level;
    ListEntry *entries = vector->values;
    uint32_t elements = 0, rows = vector->count;
    if (!levels_at_least(levels.definition, levels.count, defined + 1)) {
        memset(entries, 0, rows * sizeof *entries);
        return 0;
    }
    for (size_t i = 0, row = 0; i < levels.count; i++) {
        entries[row].offset = elements;
        row += (levels.repetition[i] <= repeated) & (levels.definition[i] >= row_level);
        elements += (levels.repetition[i] <= repeated + 1) & (levels.definition[i] > defined);
    }
    entries[rows].offset = elements; /* in the padding */
    for (size_t row = 0; row < rows; row++)
        entries[row].length = entries[row + 1].offset - entries[row].offset;
    return elements;
}
