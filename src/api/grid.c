/* The aligned table. Cells are measured in terminal columns, and whatever could move the cursor or
 * reorder the line is shown as an escape.
 *
 *   +----+------+
 *   | id | name |
 *   +----+------+
 *   |  1 | Ada  |
 *   +----+------+
 *   1 row
 */
#include "api/grid.h"

#include <inttypes.h>
#include <utf8proc.h>

#include "column/text.h"

/* A longer cell is printed whole, but does not make every other row that wide. */
enum { WIDEST_COLUMN = 300 };

typedef struct GridCell {
    size_t start, size, width;
} GridCell;

static bool needs_escape(int32_t character) {
    bool reorders = (character >= 0x2028 && character <= 0x202e) ||
                    (character >= 0x2066 && character <= 0x2069);
    return reorders || utf8proc_category(character) == UTF8PROC_CATEGORY_CC;
}

static Status append_escape(int32_t character, uint8_t byte, Bytes *out, Error *err) {
    switch (character) {
    case '\n':
        return bytes_append_text(out, "\\n", err);
    case '\r':
        return bytes_append_text(out, "\\r", err);
    case '\t':
        return bytes_append_text(out, "\\t", err);
    default:
        return character < 0x80 ? bytes_printf(out, err, "\\x%02X", byte)
                                : bytes_printf(out, err, "\\u%04X", (unsigned)character);
    }
}

static Status add_cell(Grid *grid, size_t column, Slice text, Error *err) {
    GridCell cell = {.start = grid->text.size};
    while (text.size) {
        const uint8_t *bytes = (const uint8_t *)text.data;
        int32_t character;
        utf8proc_ssize_t size = utf8proc_iterate(bytes, (utf8proc_ssize_t)text.size, &character);
        if (size < 0 || needs_escape(character)) {
            size_t before = grid->text.size;
            TRY(append_escape(character, *bytes, &grid->text, err));
            cell.width += grid->text.size - before;
        } else {
            TRY(bytes_append(&grid->text, bytes, (size_t)size, err));
            cell.width += (size_t)utf8proc_charwidth(character);
        }
        text = slice_from(text, size < 0 ? 1 : (size_t)size);
    }
    cell.size = grid->text.size - cell.start;
    grid->widths[column] = MAX(grid->widths[column], MIN(cell.width, (size_t)WIDEST_COLUMN));
    return bytes_append(&grid->cells, &cell, sizeof cell, err);
}

Status grid_init(Grid *grid, Budget *budget, const Type *schema, const TimeZone *zone, Error *err) {
    Bytes empty = {.budget = budget};
    *grid = (Grid){.schema = schema, .zone = zone, .text = empty, .cells = empty, .scratch = empty};
    TRY(MEMORY_ZEROED(budget, grid->widths, schema->field_count, err));
    for (size_t i = 0; i < schema->field_count; i++)
        TRY(add_cell(grid, i, slice_of(schema->fields[i].name), err));
    return STATUS_OK;
}

void grid_release(Grid *grid) {
    bytes_release(&grid->text);
    bytes_release(&grid->cells);
    bytes_release(&grid->scratch);
    memory_free(&grid->widths);
}

static Status print_value(Grid *grid, const Vector *vector, uint32_t row, Error *err) {
    Bytes *out = &grid->scratch;
    out->size = 0;
    if (vector_is_null(vector, row))
        return bytes_append_text(out, "NULL", err);
    if (vector->type->kind == TYPE_BINARY)
        return text_print_literal(vector->type, vector_get(vector, row), grid->zone, out, err);
    return text_print_row(vector, row, grid->zone, out, err);
}

Status grid_add(Grid *grid, const Batch *batch, Error *err) {
    FOR_EACH_ROW (row, batch->selection) {
        for (size_t i = 0; i < batch->column_count; i++) {
            TRY(print_value(grid, batch->columns[i], row, err));
            TRY(add_cell(grid, i, bytes_slice(&grid->scratch), err));
        }
    }
    grid->row_count += batch->selection.count;
    return STATUS_OK;
}

static Status append_repeated(Bytes *out, char byte, size_t count, Error *err) {
    TRY(bytes_reserve(out, count, err));
    memset(out->data + out->size, byte, count);
    out->size += count;
    return STATUS_OK;
}

static Status print_rule(const Grid *grid, Bytes *out, Error *err) {
    for (size_t i = 0; i < grid->schema->field_count; i++) {
        TRY(bytes_append_byte(out, '+', err));
        TRY(append_repeated(out, '-', grid->widths[i] + 2, err));
    }
    return bytes_append_text(out, "+\n", err);
}

static Status print_row(const Grid *grid, const GridCell *cells, Bytes *out, Error *err) {
    for (size_t i = 0; i < grid->schema->field_count; i++) {
        size_t padding = grid->widths[i] - MIN(cells[i].width, grid->widths[i]);
        size_t before = type_is_numeric(grid->schema->fields[i].type) ? padding : 0;
        TRY(bytes_append_byte(out, '|', err));
        TRY(append_repeated(out, ' ', before + 1, err));
        TRY(bytes_append(out, bytes_slice(&grid->text).data + cells[i].start, cells[i].size, err));
        TRY(append_repeated(out, ' ', padding - before + 1, err));
    }
    return bytes_append_text(out, "|\n", err);
}

Status grid_print(Grid *grid, bool last, Bytes *out, Error *err) {
    const GridCell *cells = (const GridCell *)grid->cells.data;
    size_t cell_count = grid->cells.size / sizeof *cells;
    for (size_t i = 0; i < cell_count; i += grid->schema->field_count) {
        bool is_header = !grid->header_printed;
        if (is_header)
            TRY(print_rule(grid, out, err));
        TRY(print_row(grid, &cells[i], out, err));
        if (is_header)
            TRY(print_rule(grid, out, err));
        grid->header_printed = true;
    }
    grid->cells.size = grid->text.size = 0;
    if (!last)
        return STATUS_OK;
    if (grid->row_count)
        TRY(print_rule(grid, out, err));
    return bytes_printf(out, err, "%" PRIu64 " row%s\n", grid->row_count,
                        grid->row_count == 1 ? "" : "s");
}
