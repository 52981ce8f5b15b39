/* The parts of reading Parquet that SQL cannot reach: bit unpacking, Thrift, partial reads, rare
 * page layouts and damage. */
#include "support.h"

#include "column/compare.h"
#include "formats/parquet/page.h"
#include "formats/parquet/rle.h"
#include "formats/parquet/writer.h"
#include "random_vectors.h"

static void fill_randomly(Fixture *f, uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)random_bits(f);
}

static uint32_t bit_by_bit(const uint8_t *packed, size_t position, uint32_t width) {
    uint32_t value = 0;
    for (size_t bit = 0, at = position * width; bit < width; bit++, at++)
        value |= (uint32_t)(packed[at / 8] >> at % 8 & 1) << bit;
    return value;
}

static void unpacking_agrees_at_every_width(void **state) {
    enum { GROUPS = 9, COUNT = GROUPS * 8 };
    uint8_t packed[GROUPS * 32 + MEMORY_PADDING];
    for (uint32_t width = 0; width <= 32; width++) {
        uint32_t chosen[COUNT], portable[COUNT];
        fill_randomly(*state, packed, sizeof packed);
        bits_unpack(packed, GROUPS, width, chosen);
        bits_unpack_portable(packed, GROUPS, width, portable);
        assert_memory_equal(chosen, portable, sizeof chosen);
        for (size_t i = 0; i < COUNT; i++)
            assert_int_equal(chosen[i], bit_by_bit(packed, i, width));
    }
}

/* Returns the number of values. */
static uint32_t random_runs(Fixture *f, uint32_t width, Bytes *runs, uint32_t *values) {
    uint32_t count = 0;
    OK(bytes_reserve(runs, 1 << 16, &f->err));
    uint8_t *next = runs->data;
    for (int run = 0; run < 20; run++) {
        bool packed = random_below(f, 2);
        uint32_t size = random_below(f, 80);
        next = varint_write(next, size << 1 | packed);
        size_t bytes = packed ? size * width : (width + 7) / 8;
        fill_randomly(f, next, bytes);
        if (!packed && width % 8)
            next[bytes - 1] &= (1U << width % 8) - 1;
        for (uint32_t i = 0; i < (packed ? size * 8 : size); i++)
            values[count++] = bit_by_bit(next, packed ? i : 0, width);
        next += bytes;
    }
    runs->size = (size_t)(next - runs->data);
    return count;
}

static void runs_read_skip_and_count_in_any_steps(void **state) {
    Fixture *f = *state;
    static uint32_t values[20 * 640], wide[1024];
    uint8_t narrow[1024];
    for (uint32_t width = 0; width <= 32; width++) {
        SCOPED(bytes_release) Bytes runs = {.budget = f->budget};
        uint32_t count = random_runs(f, width, &runs, values), matches;
        RleDecoder decoder = rle_start(bytes_slice(&runs), width);
        for (uint32_t at = 0, step; at < count; at += step) {
            step = random_below(f, 900);
            step = MIN(step, count - at);
            switch (random_below(f, width <= 8 ? 4 : 2)) {
            case 0:
                assert_true(rle_skip(&decoder, step));
                break;
            case 1:
                assert_true(rle_read(&decoder, step, wide));
                assert_memory_equal(wide, values + at, step * sizeof *wide);
                break;
            case 2:
                assert_true((step % 2 ? rle_read_levels : rle_read_levels_portable)(&decoder, step,
                                                                                    narrow));
                for (uint32_t i = 0; i < step; i++)
                    assert_int_equal(narrow[i], values[at + i]);
                break;
            default:
                assert_true(rle_count(&decoder, step, values[at], &matches));
                for (uint32_t i = 0; i < step; i++)
                    matches -= values[at + i] == values[at];
                assert_int_equal(matches, 0);
            }
        }
        assert_false(rle_read(&decoder, 1, wide));
    }
}

static void page_header_needs_all_its_bytes(void **state) {
    Fixture *f = *state;
    SCOPED(bytes_release) Bytes bytes = {.budget = f->budget};
    PageHeader read, written = {.type = PAGE_DATA_V2,
                                .compressed_bytes = INT32_MAX,
                                .has_checksum = true,
                                .checksum = 0xfedcba98,
                                .row_count = 300};
    OK(page_header_encode(&written, &bytes, &f->err));
    for (size_t size = 0; size < bytes.size; size++)
        assert_int_equal(page_header_decode((Slice){(char *)bytes.data, size}, &read), 0);
    assert_int_equal(page_header_decode(bytes_slice(&bytes), &read), bytes.size);
    assert_int_equal(read.compressed_bytes, INT32_MAX);
    assert_int_equal(read.checksum, 0xfedcba98);
    assert_int_equal(read.row_count, 300);
    assert_false(read.is_compressed);
}

static void endless_nesting_is_refused(void **state) {
    Fixture *f = *state;
    static char structs[1 << 20];
    Footer footer;
    memset(structs, 0xfc, sizeof structs);
    FAILS(footer_decode(&f->arena, (Slice){structs, sizeof structs}, &footer, &f->err),
          ERR_FAILED_READ_FILE__NO_HINT);
}

static void save(const char *path, Slice contents) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(contents.data, 1, contents.size, file), contents.size);
    assert_int_equal(fclose(file), 0);
}

/* One optional INT32 column of ten rows in one page, with BIT_PACKED levels. */
static const char *save_handmade(Fixture *f, Statistics statistics, ConvertedType annotation) {
    static const char BODY[] = "\xa0\x40"
                               "\7\0\0\0\10\0\0\0\11\0\0\0";
    SCOPED(bytes_release) Bytes bytes = {.budget = f->budget};
    PageHeader header = {.uncompressed_bytes = sizeof BODY - 1,
                         .compressed_bytes = sizeof BODY - 1,
                         .value_count = 10,
                         .definition_encoding = ENCODING_BIT_PACKED};
    OK(bytes_append_text(&bytes, "PAR1", &f->err));
    OK(page_header_encode(&header, &bytes, &f->err));
    OK(bytes_append(&bytes, BODY, sizeof BODY - 1, &f->err));
    SchemaElement schema[] = {{.name = SLICE("root"), .has_child_count = true, .child_count = 1},
                              {.name = SLICE("a"),
                               .has_type = true,
                               .type = STORED_INT32,
                               .has_repetition = true,
                               .repetition = REPETITION_OPTIONAL,
                               .has_converted_type = true,
                               .converted_type = annotation}};
    ColumnChunk chunk = {.type = STORED_INT32,
                         .value_count = 10,
                         .compressed_bytes = (int64_t)bytes.size - 4,
                         .data_page_offset = 4,
                         .has_statistics = true,
                         .statistics = statistics};
    RowGroup group = {.chunks = {&chunk, 1, 1}, .row_count = 10};
    size_t start = bytes.size;
    OK(footer_encode(&(Footer){.schema = {schema, 2, 2}, .row_groups = {&group, 1, 1}}, &bytes,
                     &f->err));
    uint32_t size = (uint32_t)(bytes.size - start);
    OK(bytes_append(&bytes, &size, sizeof size, &f->err));
    OK(bytes_append_text(&bytes, "PAR1", &f->err));
    const char *path = fixture_path(f, "handmade");
    save(path, bytes_slice(&bytes));
    return path;
}

static void bit_packed_levels_have_their_high_bit_first(void **state) {
    Fixture *f = *state;
    SCOPED(parquet_close) ParquetFile *file = NULL;
    SCOPED(parquet_column_close) ParquetColumn *column = NULL;
    SCOPED(vector_release) Vector *vector = NULL;
    Field field = {.name = "A", .type = type_simple(TYPE_LONG)};
    OK(parquet_open(&f->runtime, save_handmade(f, (Statistics){0}, CONVERTED_INT_32), &file,
                    &f->err));
    OK(parquet_column_open(file, 0, &field, &column, &f->err));
    OK(parquet_column_read(column, 0, 10, selection_all(10), &vector, &f->err));
    const int64_t expected[] = {7, 0, 8, 0, 0, 0, 0, 0, 0, 9};
    for (uint32_t row = 0; row < 10; row++) {
        assert_int_equal(vector_is_null(vector, row), !expected[row]);
        assert_int_equal(VECTOR_AT(vector, int64_t, row), expected[row]);
    }
}

static bool has_bounds(Fixture *f, Statistics statistics, ConvertedType annotation) {
    SCOPED(parquet_close) ParquetFile *file = NULL;
    Slice min, max;
    OK(parquet_open(&f->runtime, save_handmade(f, statistics, annotation), &file, &f->err));
    return parquet_chunk_bounds(file, 0, 0, &min, &max);
}

static void legacy_bounds_count_only_in_signed_order(void **state) {
    Statistics legacy = {.legacy_min = SLICE("\7\0\0\0"), .legacy_max = SLICE("\11\0\0\0")};
    assert_true(has_bounds(*state, legacy, CONVERTED_INT_32));
    assert_false(has_bounds(*state, legacy, CONVERTED_UINT_32));
    legacy.legacy_max.size--;
    assert_false(has_bounds(*state, legacy, CONVERTED_INT_32));
}

static void write_column(Fixture *f, const char *path, const Field *field, Vector *vector) {
    SCOPED(output_close) OutputFile *output = NULL;
    SCOPED(parquet_writer_destroy) ParquetWriter *writer = NULL;
    ParquetOptions options = {.codec = CODEC_NONE, .page_rows = 1 + random_below(f, 60)};
    ParquetSummary summary;
    const Type *schema;
    OK(type_struct(&f->arena, field, 1, &schema, &f->err));
    OK(output_open(f->budget, path, OUTPUT_REPLACE, &output, &f->err));
    OK(parquet_writer_create(&f->runtime, output, schema, &options, &writer, &f->err));
    OK(parquet_writer_append(writer, &vector, selection_all(vector->count), &f->err));
    OK(parquet_writer_finish(writer, &f->arena, &summary, &f->err));
    OK(output_finish(output, &f->err));
}

/* Reads scattered rows of scattered runs, and compares them with `expected` if there is one. */
static Status read_parts(Fixture *f, const char *path, const Field *field, const Vector *expected) {
    SCOPED(parquet_close) ParquetFile *file = NULL;
    SCOPED(parquet_column_close) ParquetColumn *column = NULL;
    SCOPED(bounds_release) Bounds bounds = {0};
    const Type *schema;
    TRY(parquet_open(&f->runtime, path, &file, &f->err));
    TRY(parquet_schema(file, &f->arena, &schema, &f->err));
    if (!parquet_row_group_count(file) || !schema->field_count)
        return STATUS_OK;
    TRY(parquet_page_bounds(file, 0, schema, (FieldPath){&(size_t){0}, 1}, &bounds, &f->err));
    TRY(parquet_column_open(file, 0, field, &column, &f->err));
    uint32_t total = parquet_row_group_rows(file, 0), rows[100];
    for (uint32_t first = 0, count; first < total; first += count + random_below(f, 2) * 70) {
        SCOPED(vector_release) Vector *vector = NULL;
        Selection wanted = {rows, 0};
        count = 1 + random_below(f, MIN(total - first, COUNT_OF(rows)));
        for (uint32_t row = 0, sparseness = 1U << random_below(f, 7); row < count; row++)
            if (!random_below(f, sparseness))
                rows[wanted.count++] = row;
        TRY(parquet_column_read(column, first, count, wanted, &vector, &f->err));
        uint64_t hashes[COUNT_OF(rows)];
        vector_hash(vector, selection_all(count), false, hashes); /* any row is safe to read */
        FOR_EACH_ROW (row, wanted)
            assert_true(!expected || vector_compare(vector, row, expected, first + row) == 0);
    }
    return STATUS_OK;
}

static Field random_stored_field(Fixture *f) {
    return (Field){.name = "a", .type = random_type(f, 3), .nullable = true};
}

static Vector *random_column(Fixture *f, const Type *type, uint32_t count) {
    SCOPED(builder_destroy) VectorBuilder *builder = NULL;
    Vector *vector;
    OK(builder_create(f->budget, type, &builder, &f->err));
    while (count--)
        append_random_row(f, builder, true);
    OK(builder_finish(builder, &vector, &f->err));
    return vector;
}

static void any_rows_can_be_read_alone(void **state) {
    Fixture *f = *state;
    const char *path = fixture_path(f, "file");
    for (int round = 0; round < 150; round++) {
        Field field = random_stored_field(f);
        SCOPED(vector_release) Vector *vector = random_column(f, field.type, 500);
        write_column(f, path, &field, vector);
        OK(read_parts(f, path, &field, vector));
    }
}

/* The rows of `stored`, written and then read as `type`, or the class of the error. */
static const char *read_as(Fixture *f, Vector *stored, const char *name, const Type *type) {
    SCOPED(parquet_close) ParquetFile *file = NULL;
    SCOPED(parquet_column_close) ParquetColumn *column = NULL;
    SCOPED(vector_release) Vector *vector = NULL;
    const char *path = fixture_path(f, "file"), *text = "";
    write_column(f, path, &(Field){.name = "a", .type = stored->type, .nullable = true}, stored);
    OK(parquet_open(&f->runtime, path, &file, &f->err));
    Selection rows = selection_all(stored->count);
    if (parquet_column_open(file, 0, &(Field){.name = name, .type = type}, &column, &f->err) ||
        parquet_column_read(column, 0, rows.count, rows, &vector, &f->err))
        return error_class_name(f->err.error_class);
    FOR_EACH_ROW (row, rows)
        OK(arena_printf(&f->arena, &text, &f->err, "%s%s;", text, row_text(f, vector, row)));
    return text;
}

static void narrower_types_are_widened(void **state) {
    Fixture *f = *state;
    const char *mismatch =
        error_class_name(ERR_FAILED_READ_FILE__PARQUET_COLUMN_DATA_TYPE_MISMATCH);
    const struct {
        const Type *stored;
        Value value;
        const Type *type;
        const char *expected;
    } cases[] = {
        {type_simple(TYPE_SHORT), value_integer(-300), type_simple(TYPE_LONG), "-300;"},
        {type_simple(TYPE_INT), value_integer(-3), type_simple(TYPE_DOUBLE), "-3.0;"},
        {type_simple(TYPE_INT), value_integer(-3), type_decimal(22, 2), "-3.00;"},
        {type_simple(TYPE_FLOAT), value_real(1.5), type_simple(TYPE_DOUBLE), "1.5;"},
        {type_decimal(5, 1), value_integer(-15), type_decimal(12, 3), "-1.500;"},
        {type_simple(TYPE_DATE), value_integer(-1), type_simple(TYPE_TIMESTAMP_NTZ),
         "1969-12-31 00:00:00;"},
        {type_simple(TYPE_INT), value_integer(300), type_simple(TYPE_BYTE), mismatch},
        {type_decimal(5, 1), value_integer(99999), type_decimal(5, 2), mismatch},
        {type_simple(TYPE_INT), value_integer(1), type_simple(TYPE_STRING), mismatch},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(vector_release) Vector *stored = NULL;
        OK(vector_constant(f->budget, cases[i].stored, cases[i].value, 1, &stored, &f->err));
        assert_string_equal(read_as(f, stored, "a", cases[i].type), cases[i].expected);
    }
}

static void missing_fields_are_null_but_their_struct_is_not(void **state) {
    Fixture *f = *state;
    const Type *integer = type_simple(TYPE_INT), *old_type, *new_type;
    SCOPED(vector_release) Vector *stored = NULL;
    OK(type_struct(&f->arena, &(Field){.name = "old", .type = integer, .nullable = true}, 1,
                   &old_type, &f->err));
    OK(type_struct(&f->arena, &(Field){.name = "new", .type = integer, .nullable = true}, 1,
                   &new_type, &f->err));
    OK(vector_create(f->budget, old_type, 2, &stored, &f->err));
    OK(vector_create(f->budget, integer, 2, &stored->children[0], &f->err));
    OK(vector_add_nulls(stored, &f->err));
    stored->nulls[1] = 1;
    assert_string_equal(read_as(f, stored, "a", new_type), "{null};null;");
    assert_string_equal(read_as(f, stored, "b", new_type), "null;null;");
}

/* Lets damage reach the decoders: a checksum of another Thrift type, as long, is skipped. */
static void hide_checksums(Fixture *f, const char *path, Buffer *contents) {
    SCOPED(parquet_close) ParquetFile *file = NULL;
    SCOPED(page_reader_release) PageReader pages = {0};
    OK(parquet_open(&f->runtime, path, &file, &f->err));
    for (size_t leaf = 0; leaf < file->root.leaf_count; leaf++) {
        OK(page_reader_start(&pages, file, 0, leaf, &f->err));
        for (bool found;;) {
            OK(page_reader_next(&pages, &found, &f->err));
            if (!found)
                break;
            const uint8_t *next = contents->data + pages.offset;
            uint64_t number;
            for (int field = 0; field < 3; field++)
                assert_true(next++ && varint_read(&next, contents->data + contents->size, &number));
            uint8_t *field = contents->data + (next++ - contents->data);
            assert_true(varint_read(&next, contents->data + contents->size, &number));
            field[0] = 0x18; /* binary, with this length */
            field[1] = (uint8_t)(next - field - 2);
        }
    }
}

static void damage_is_an_error_and_never_a_crash(void **state) {
    Fixture *f = *state;
    const char *path = fixture_path(f, "file");
    size_t failures = 0;
    for (int round = 0; round < 30; round++) {
        Field field = random_stored_field(f);
        SCOPED(vector_release) Vector *vector = random_column(f, field.type, 150);
        SCOPED(buffer_release) Buffer *contents = NULL;
        write_column(f, path, &field, vector);
        OK(store_read_all(f->budget, path, &contents, &f->err));
        hide_checksums(f, path, contents);
        save(path, buffer_slice(contents));
        OK(read_parts(f, path, &field, vector));
        for (int trial = 0; trial < 100; trial++) {
            uint8_t *byte = &contents->data[random_below(f, (uint32_t)contents->size)], old = *byte;
            *byte = trial % 2 ? (uint8_t)random_bits(f) : old ^ 1U << random_below(f, 8);
            save(path, buffer_slice(contents));
            *byte = old;
            if (read_parts(f, path, &field, NULL) == STATUS_OK)
                continue;
            failures++;
            assert_int_not_equal(f->err.error_class, ERR_OUT_OF_MEMORY);
            assert_non_null(strstr(f->err.message, path));
        }
    }
    assert_true(failures > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(unpacking_agrees_at_every_width),
        TEST(runs_read_skip_and_count_in_any_steps),
        TEST(page_header_needs_all_its_bytes),
        TEST(endless_nesting_is_refused),
        TEST(bit_packed_levels_have_their_high_bit_first),
        TEST(legacy_bounds_count_only_in_signed_order),
        TEST(any_rows_can_be_read_alone),
        TEST(narrower_types_are_widened),
        TEST(missing_fields_are_null_but_their_struct_is_not),
        TEST(damage_is_an_error_and_never_a_crash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
