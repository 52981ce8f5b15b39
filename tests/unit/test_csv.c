/* What SQL cannot reach in the CSV reader: the twin of its vector loop, and cuts at every place. */
#include "formats/csv/csv_internal.h"
#include "support.h"

enum { TEXT_BYTES = 700 };

static void the_vector_loop_agrees_with_the_state_machine(void **state) {
    Fixture *f = *state;
    static const char *const PIECES[] = {"abc,",     "12345,",     ",",     "\n",        "x\r\n",
                                         "\"a,b\",", "\"\"\"\"\n", "\"\",", "5\" a,",    "#c,\"",
                                         " \"\n\",", "\"a\" ,",    "\\",    "\"a\\\\\","};
    for (int round = 0; round < 3000; round++) {
        CsvDialect dialect = {',', '"', round & 1 ? '#' : CSV_NONE, round & 2 ? '\\' : CSV_NONE,
                              .trim_leading = round & 4};
        char text[TEXT_BYTES + 16];
        for (char *end = text; end < text + TEXT_BYTES;)
            end = stpcpy(end, PIECES[random_below(f, random_below(f, 8) ? 8 : COUNT_OF(PIECES))]);
        uint32_t arrays[4][TEXT_BYTES + CSV_MARKS_SLACK], cut = random_below(f, TEXT_BYTES);
        CsvMarks fast = {.positions = arrays[0], .line_ends = arrays[1]};
        CsvMarks plain = {.positions = arrays[2], .line_ends = arrays[3]};
        csv_mark(&dialect, text, 0, cut, &fast);
        csv_mark(&dialect, text, cut, TEXT_BYTES, &fast);
        csv_mark_bytes(&dialect, text, 0, TEXT_BYTES, &plain);
        assert_int_equal(fast.state, plain.state);
        assert_int_equal(fast.count, plain.count);
        assert_int_equal(fast.line_count, plain.line_count);
        assert_memory_equal(fast.positions, plain.positions, plain.count * sizeof(uint32_t));
        assert_memory_equal(fast.line_ends, plain.line_ends, plain.line_count * sizeof(uint32_t));
    }
}

/* Each has its spelling in the file, and its value. */
static const char *const NOTES[][2] = {
    {"5\" pipe", "5\" pipe"},
    {"\"1,a\n2,b\r\n3,\"\"c\"\"\n\"", "1,a\n2,b\r\n3,\"c\"\n"},
    {"\"\n\n\n\n\n\n\n\n\n\n\n\n\n\n\"", "\n\n\n\n\n\n\n\n\n\n\n\n\n\n"},
    {"\"\"", ""},
};
enum { ROWS = 200 };

static void assert_split(Fixture *f, const CsvTable *table, size_t split, uint32_t *next_row) {
    SCOPED(csv_reader_close) CsvReader *reader = NULL;
    OK(csv_reader_open(table, split, &reader, &f->err));
    reader->records.block_bytes = 1 + random_below(f, 200);
    for (;;) {
        SCOPED(batch_release) Batch batch = {0};
        OK(csv_reader_next(reader, (size_t[]){0, 1}, 2, &batch, &f->err));
        if (batch.row_count == 0)
            return;
        for (uint32_t row = 0; row < batch.row_count; row++, ++*next_row) {
            assert_int_equal(VECTOR_AT(batch.columns[0], int32_t, row), *next_row);
            assert_true(slice_equals(vector_string(batch.columns[1], row),
                                     slice_of(NOTES[*next_row % COUNT_OF(NOTES)][1])));
        }
    }
}

static void splits_and_blocks_of_any_size_give_the_same_rows(void **state) {
    Fixture *f = *state;
    const char *path = fixture_path(f, "notes.csv");
    FILE *file = fopen(path, "w");
    for (int row = 0; row < ROWS; row++)
        fprintf(file, "%s%d,%s", row % 3 ? "\r\n" : "\n", row, NOTES[row % COUNT_OF(NOTES)][0]);
    assert_int_equal(fclose(file), 0);

    CsvOptions options;
    CsvTable table;
    OK(csv_options_parse(&(Properties){&(Property){"inferSchema", "true"}, 1, 1}, false, NULL,
                         &options, &f->err));
    OK(csv_table_open(&f->runtime, &f->arena, (Names){&path, 1, 1}, &options, NULL, &table,
                      &f->err));
    CsvSplit rows = table.splits.items[0];
    f->runtime.batch_rows = 3;
    size_t most_splits = 0;
    for (uint64_t split_bytes = 1; split_bytes < 120; split_bytes++) {
        table.splits.count = 0;
        OK(csv_add_splits(&table, &f->arena, rows, split_bytes, &f->err));
        most_splits = MAX(most_splits, table.splits.count);
        uint32_t next_row = 0;
        for (size_t split = 0; split < table.splits.count; split++)
            assert_split(f, &table, split, &next_row);
        assert_int_equal(next_row, ROWS);
    }
    assert_true(most_splits > ROWS / 2);
}

static void assert_refused(Fixture *f, Slice contents, const char *cause) {
    const char *path = fixture_path(f, "saved.csv");
    FILE *file = fopen(path, "w");
    assert_int_equal(fwrite(contents.data, 1, contents.size, file), contents.size);
    assert_int_equal(fclose(file), 0);
    CsvOptions options;
    CsvTable table;
    OK(csv_options_parse(&(Properties){0}, true, NULL, &options, &f->err));
    FAILS(csv_table_open(&f->runtime, &f->arena, (Names){&path, 1, 1}, &options, NULL, &table,
                         &f->err),
          ERR_MALFORMED_CSV_RECORD);
    assert_non_null(strstr(f->err.message, cause));
}

static void other_encodings_are_named(void **state) {
    assert_refused(*state, SLICE("\xef\xbb\xbfn,m\r\n1,2\r\n3,Zo\xeb\r\n"),
                   "line 3: column 2 is not valid UTF-8, at <Zo\\xEB>");
    assert_refused(*state, SLICE("\xff\xfen\0\n\0"), "UTF-16");
    assert_refused(*state, SLICE("n\0\n\0"), "UTF-16");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_vector_loop_agrees_with_the_state_machine),
        TEST(splits_and_blocks_of_any_size_give_the_same_rows),
        TEST(other_encodings_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
