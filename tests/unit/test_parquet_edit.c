/* Random edits of random files, again and again, with and without copying, against a plain model:
 * the rows, the summary and the page indexes must all be right. */
#include <math.h>

#include "column/builder.h"
#include "column/compare.h"
#include "formats/parquet/editor.h"
#include "formats/parquet/file.h"
#include "support.h"

enum { COLUMN_COUNT = 10, GENERATIONS = 3, LONGEST_STRING = 200 };

typedef struct Table {
    const Type *schema;
    ParquetOptions options;
    Vector *columns[COLUMN_COUNT];
    uint32_t distinct[COLUMN_COUNT], null_percent[COLUMN_COUNT];
    const char *path;
} Table;

static void table_release(Table *table) {
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        vector_release(&table->columns[i]);
}

static const Type *every_type(Fixture *f) {
    const Type *array, *schema;
    OK(type_array(&f->arena, type_simple(TYPE_INT), true, &array, &f->err));
    const Type *types[COLUMN_COUNT] = {type_simple(TYPE_BOOLEAN), type_simple(TYPE_SHORT),
                                       type_simple(TYPE_DATE),    type_simple(TYPE_LONG),
                                       type_simple(TYPE_DOUBLE),  type_decimal(12, 2),
                                       type_decimal(30, 2),       type_simple(TYPE_STRING),
                                       type_simple(TYPE_BINARY),  array};
    Field fields[COLUMN_COUNT];
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        fields[i] = (Field){.type = types[i], .nullable = true};
        OK(arena_printf(&f->arena, &fields[i].name, &f->err, "c%zu", i));
    }
    OK(type_struct(&f->arena, fields, COLUMN_COUNT, &schema, &f->err));
    return schema;
}

static void append_numbered(Fixture *f, VectorBuilder *builder, const Type *type, int32_t number) {
    char text[LONGEST_STRING + 16];
    Value value = value_integer(type->kind == TYPE_BOOLEAN ? number & 1 : number % 30000 - 5);
    if (type->kind == TYPE_ARRAY) {
        for (int32_t i = 0; i < number % 3; i++)
            OK(builder_append_value(builder_child(builder, 0), value, &f->err));
        OK(builder_close_row(builder, &f->err));
        return;
    }
    if (type->kind == TYPE_DOUBLE)
        value = value_real(number == 40 ? NAN : number * 0.5 - 2);
    if (type->physical == PHYSICAL_STRING) {
        int width = type->kind == TYPE_STRING ? number % 23 : number % LONGEST_STRING;
        size_t size = number ? snprintf(text, sizeof text, "%d%*s", number, width, "words") : 0;
        value = value_bytes((Slice){text, size});
    }
    OK(builder_append_value(builder, value, &f->err));
}

static Vector *random_column(Fixture *f, const Type *type, uint32_t count, uint32_t distinct,
                             uint32_t null_percent) {
    SCOPED(builder_destroy) VectorBuilder *builder = NULL;
    OK(builder_create(f->budget, type, &builder, &f->err));
    for (uint32_t row = 0; row < count; row++) {
        if (random_below(f, 100) < null_percent)
            OK(builder_append_nulls(builder, 1, &f->err));
        else
            append_numbered(f, builder, type, (int32_t)random_below(f, distinct));
    }
    Vector *column;
    OK(builder_finish(builder, &column, &f->err));
    return column;
}

static uint32_t random_null_percent(Fixture *f) {
    static const uint32_t PERCENTS[] = {0, 0, 0, 3, 50, 100};
    return PERCENTS[random_below(f, COUNT_OF(PERCENTS))];
}

static const char *new_path(Fixture *f) {
    char name[32];
    snprintf(name, sizeof name, "%u.parquet", (unsigned)random_bits(f));
    return fixture_path(f, name);
}

static void table_write(Fixture *f, Table *table) {
    SCOPED(output_close) OutputFile *output = NULL;
    SCOPED(parquet_writer_destroy) ParquetWriter *writer = NULL;
    ParquetSummary summary;
    table->path = new_path(f);
    OK(output_open(f->budget, table->path, OUTPUT_NEW, &output, &f->err));
    OK(parquet_writer_create(&f->runtime, output, table->schema, &table->options, &writer,
                             &f->err));
    OK(parquet_writer_append(writer, table->columns, selection_all(table->columns[0]->count),
                             &f->err));
    OK(parquet_writer_finish(writer, &f->arena, &summary, &f->err));
    OK(output_finish(output, &f->err));
}

static Table random_table(Fixture *f, uint32_t rows, ParquetOptions options) {
    Table table = {.schema = every_type(f), .options = options};
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        table.distinct[i] = 1U << random_below(f, 18);
        table.null_percent[i] = random_null_percent(f);
        table.columns[i] = random_column(f, table.schema->fields[i].type, rows, table.distinct[i],
                                         table.null_percent[i]);
    }
    table_write(f, &table);
    return table;
}

/* Scattered rows at some density, or one stretch of them. Marks them in `taken`. */
static Selection random_rows(Fixture *f, uint32_t count, bool *taken) {
    static const uint32_t ONE_IN[] = {UINT32_MAX, 2000, 100, 100, 10, 2, 1};
    uint32_t one_in = ONE_IN[random_below(f, COUNT_OF(ONE_IN))], start = 0, end = count, *rows;
    if (one_in == 1 && random_below(f, 4)) {
        start = random_below(f, count);
        end = start + random_below(f, count - start + 1);
    }
    OK(ARENA_ARRAY(&f->arena, rows, count, &f->err));
    Selection selection = {rows, 0};
    for (uint32_t row = start; row < end; row++) {
        if (!taken[row] && random_below(f, one_in) == 0) {
            taken[row] = true;
            rows[selection.count++] = row;
        }
    }
    return selection;
}

static void release_vector(void *vector) {
    Vector *held = vector;
    vector_release(&held);
}

/* New values, constant ones, or the rows' own as a dictionary vector. */
static Vector *random_values(Fixture *f, const Table *table, size_t column, uint32_t first_row,
                             Selection rows) {
    const Vector *old = table->columns[column];
    SCOPED(vector_release) Vector *source = NULL;
    Vector *values;
    uint32_t kind = random_below(f, 5);
    if (kind == 0) {
        OK(vector_slice(f->budget, old, first_row, old->count - first_row, &source, &f->err));
        OK(vector_take(f->budget, source, rows, &values, &f->err));
    } else if (kind == 1) {
        source = random_column(f, old->type, 1, 1 << 20, 20);
        OK(vector_repeat(f->budget, source, 0, rows.count, &values, &f->err));
    } else {
        values = random_column(f, old->type, rows.count, table->distinct[column] * (kind - 1),
                               random_null_percent(f));
    }
    OK(arena_defer(&f->arena, release_vector, values, &f->err));
    return values;
}

static RowGroupEdit random_edit(Fixture *f, const Table *table, uint32_t first_row,
                                uint32_t count) {
    bool *deleted, *taken;
    ColumnPatch *patches;
    OK(ARENA_ARRAY(&f->arena, deleted, count, &f->err));
    OK(ARENA_ARRAY(&f->arena, taken, count, &f->err));
    OK(ARENA_ARRAY(&f->arena, patches, COLUMN_COUNT, &f->err));
    RowGroupEdit edit = {.patches = patches};
    if (random_below(f, 2))
        edit.deleted = random_rows(f, count, deleted);
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        patches[i].rows = random_rows(f, count, memcpy(taken, deleted, count));
        if (patches[i].rows.count)
            patches[i].values = random_values(f, table, i, first_row, patches[i].rows);
    }
    return edit;
}

static void model_apply(Fixture *f, const Vector *old, uint32_t first_row, uint32_t count,
                        Selection deleted, ColumnPatch patch, VectorBuilder *out) {
    for (uint32_t row = 0, next_deleted = 0, next_patched = 0; row < count; row++) {
        uint32_t old_row = first_row + row, patch_row = next_patched;
        if (next_deleted < deleted.count && deleted.rows[next_deleted] == row) {
            next_deleted++;
        } else if (next_patched < patch.rows.count && patch.rows.rows[next_patched] == row) {
            OK(builder_append(out, patch.values, (Selection){&patch_row, 1}, &f->err));
            next_patched++;
        } else {
            OK(builder_append(out, old, (Selection){&old_row, 1}, &f->err));
        }
    }
}

/* Strings may be cut and floats may hide NaN, so their bounds need only hold. */
static void assert_bounds(const Vector *column, uint32_t start, uint32_t end, Value min, Value max,
                          int64_t null_count) {
    const Type *type = column->type;
    Value lowest = VALUE_NULL, highest = VALUE_NULL;
    for (uint32_t row = start; row < end; row++) {
        Value value = vector_get(column, row);
        null_count -= value.is_null;
        if (!value.is_null && (lowest.is_null || value_compare(type, value, lowest) < 0))
            lowest = value;
        if (value_compare(type, value, highest) > 0)
            highest = value;
    }
    assert_int_equal(null_count, 0);
    if (type->kind == TYPE_BINARY || type->kind == TYPE_DOUBLE) {
        assert_true(min.is_null || value_compare(type, min, lowest) <= 0);
        assert_true(max.is_null || value_compare(type, max, highest) >= 0);
    } else {
        assert_int_equal(value_compare(type, min, lowest), 0);
        assert_int_equal(value_compare(type, max, highest), 0);
    }
}

static void assert_page_bounds(Fixture *f, const ParquetFile *file, size_t group,
                               const Table *table, size_t column, uint32_t row) {
    SCOPED(bounds_release) Bounds pages = {0};
    OK(parquet_page_bounds(file, group, table->schema, (FieldPath){&column, 1}, &pages, &f->err));
    assert_true(pages.min || table->columns[column]->type->kind == TYPE_DOUBLE);
    for (uint32_t page = 0; pages.min && page < pages.row_count->count; page++) {
        uint32_t end = row + (uint32_t)vector_get(pages.row_count, page).integer;
        Value max = pages.max ? vector_get(pages.max, page) : VALUE_NULL;
        assert_bounds(table->columns[column], row, end, vector_get(pages.min, page), max,
                      (int64_t)vector_get(pages.null_count, page).integer);
        row = end;
    }
}

static void assert_column(Fixture *f, const ParquetFile *file, const Table *table, size_t column,
                          const ColumnSummary *summary) {
    const Vector *expected = table->columns[column];
    uint32_t first_row = 0;
    for (size_t group = 0; group < parquet_row_group_count(file); group++) {
        SCOPED(parquet_column_close) ParquetColumn *reader = NULL;
        SCOPED(vector_release) Vector *actual = NULL;
        uint32_t count = parquet_row_group_rows(file, group);
        OK(parquet_column_open(file, group, &table->schema->fields[column], &reader, &f->err));
        OK(parquet_column_read(reader, 0, count, selection_all(count), &actual, &f->err));
        for (uint32_t row = 0; row < count; row++)
            if (vector_compare(actual, row, expected, first_row + row))
                fail_msg("column %zu differs in row %u", column, first_row + row);
        if (!type_is_nested(expected->type))
            assert_page_bounds(f, file, group, table, column, first_row);
        first_row += count;
    }
    assert_int_equal(first_row, expected->count);
    if (!type_is_nested(expected->type))
        assert_bounds(expected, 0, first_row, summary->min, summary->max, summary->null_count);
}

/* Makes `edited` point at the new file, whose size is returned. */
static uint64_t edit_file(Fixture *f, const ParquetFile *source, const RowGroupEdit *edits,
                          bool copy, Table *edited) {
    SCOPED(output_close) OutputFile *output = NULL;
    SCOPED(parquet_editor_destroy) ParquetEditor *editor = NULL;
    SCOPED(parquet_close) ParquetFile *file = NULL;
    ParquetSummary summary;
    edited->path = new_path(f);
    OK(output_open(f->budget, edited->path, OUTPUT_NEW, &output, &f->err));
    OK(parquet_editor_create(&f->runtime, source, edited->schema, &edited->options, copy, output,
                             &editor, &f->err));
    for (size_t group = 0; group < parquet_row_group_count(source); group++)
        OK(parquet_editor_apply(editor, group, &edits[group], &f->err));
    OK(parquet_editor_finish(editor, &f->arena, &summary, &f->err));
    OK(output_finish(output, &f->err));
    OK(parquet_open(&f->runtime, edited->path, &file, &f->err));
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        assert_column(f, file, edited, i, &summary.columns[i]);
    return summary.size_bytes;
}

static void model_edit(Fixture *f, const ParquetFile *source, const RowGroupEdit *edits,
                       Table *table) {
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        SCOPED(vector_release) Vector *old = TAKE(table->columns[i]);
        SCOPED(builder_destroy) VectorBuilder *builder = NULL;
        OK(builder_create(f->budget, old->type, &builder, &f->err));
        for (uint32_t group = 0, row = 0; group < parquet_row_group_count(source); group++) {
            uint32_t count = parquet_row_group_rows(source, group);
            ColumnPatch patch = edits[group].patches ? edits[group].patches[i] : (ColumnPatch){0};
            model_apply(f, old, row, count, edits[group].deleted, patch, builder);
            row += count;
        }
        OK(builder_finish(builder, &table->columns[i], &f->err));
    }
}

static void edit_randomly(Fixture *f, Table *table) {
    SCOPED(parquet_close) ParquetFile *source = NULL;
    RowGroupEdit *edits;
    OK(parquet_open(&f->runtime, table->path, &source, &f->err));
    OK(ARENA_ARRAY(&f->arena, edits, parquet_row_group_count(source), &f->err));
    for (uint32_t group = 0, row = 0; group < parquet_row_group_count(source); group++) {
        edits[group] = random_edit(f, table, row, parquet_row_group_rows(source, group));
        row += parquet_row_group_rows(source, group);
    }
    model_edit(f, source, edits, table);
    if (random_below(f, 10) == 0)
        table->options.codec = CODEC_ZSTD;
    edit_file(f, source, edits, false, table);
    edit_file(f, source, edits, true, table);
}

static void edits_match_the_model(void **state) {
    Fixture *f = *state;
    for (int round = 0; round < 24; round++) {
        uint32_t rows = 1 + random_below(f, round % 4 ? 600 : 12000);
        ParquetOptions options = {.codec = round % 7 == 6 ? CODEC_NONE : CODEC_SNAPPY,
                                  .page_rows = 1 + random_below(f, rows),
                                  .row_group_rows = rows / 3 + 1 + random_below(f, rows)};
        SCOPED(table_release) Table table = random_table(f, rows, options);
        for (int generation = 0; generation < GENERATIONS; generation++)
            edit_randomly(f, &table);
    }
}

static void repeated_splices_do_not_bloat_a_file(void **state) {
    Fixture *f = *state;
    enum { ROWS = 4000, STEP = 80, COLUMN = 7 };
    SCOPED(table_release) Table table = {.schema = every_type(f), .options = {CODEC_SNAPPY, 0, 0}};
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        table.columns[i] =
            random_column(f, table.schema->fields[i].type, ROWS, 1 << 30, i == COLUMN ? 0 : 100);
    table_write(f, &table);
    uint64_t largest = 0, fresh = 0;
    for (uint32_t round = 0; round < 20; round++) {
        uint32_t rows[ROWS / STEP];
        for (uint32_t i = 0; i < COUNT_OF(rows); i++)
            rows[i] = i * STEP + round * 3;
        SCOPED(parquet_close) ParquetFile *source = NULL;
        SCOPED(vector_release)
        Vector *values = random_column(f, type_simple(TYPE_STRING), COUNT_OF(rows), 1 << 30, 0);
        ColumnPatch patches[COLUMN_COUNT] = {[COLUMN] = {{rows, COUNT_OF(rows)}, values}};
        RowGroupEdit edit = {.patches = patches};
        OK(parquet_open(&f->runtime, table.path, &source, &f->err));
        model_edit(f, source, &edit, &table);
        if (round == 0)
            fresh = edit_file(f, source, &edit, false, &table);
        uint64_t size = edit_file(f, source, &edit, true, &table);
        largest = MAX(largest, size);
    }
    assert_in_range(largest, fresh + fresh / 100, fresh + fresh / 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(edits_match_the_model),
        TEST(repeated_splices_do_not_bloat_a_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
