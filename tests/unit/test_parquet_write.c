/* The Parquet writer, read back by the reader: random nested data, encodings and statistics. */
#include "support.h"

#include <math.h>

#include "column/builder.h"
#include "column/compare.h"
#include "column/decimal.h"
#include "formats/parquet/dictionary_builder.h"
#include "formats/parquet/encoder.h"
#include "formats/parquet/file.h"
#include "formats/parquet/rle.h"
#include "formats/parquet/rle_encode.h"

static void runs_decode_to_their_values(void **state) {
    Fixture *f = *state;
    enum { MOST = 700 };
    uint32_t values[MOST + MEMORY_PADDING], decoded[MOST + MEMORY_PADDING];
    uint8_t narrow[MOST + MEMORY_PADDING];
    for (int round = 0; round < 33 * 20; round++) {
        int width = round % 33;
        uint32_t count = random_below(f, MOST), run = 1 + random_below(f, round % 2 ? 100 : 2);
        for (uint32_t i = 0; i < count; i++) {
            uint32_t fresh = (uint32_t)(random_bits(f) >> 32 >> (32 - width));
            narrow[i] = (uint8_t)(values[i] = i && random_below(f, run) ? values[i - 1] : fresh);
        }
        SCOPED(bytes_release) Bytes runs = {.budget = f->budget};
        OK(width <= 8 && round % 4 < 2 ? rle_encode_bytes(narrow, count, width, &runs, &f->err)
                                       : rle_encode(values, count, width, &runs, &f->err));
        RleDecoder decoder = rle_start(bytes_slice(&runs), width);
        assert_true(rle_read(&decoder, count, decoded));
        assert_memory_equal(decoded, values, count * sizeof *values);
    }
}

static void long_strings_are_cut_to_bounds(void **state) {
    Fixture *f = *state;
    const char *pieces[] = {"a", "\x7f", "é", "€", "\xf4\x8f\xbf\xbf", "\xff", "\x80"};
    for (int round = 0; round < 2000; round++) {
        SCOPED(bytes_release) Bytes plain = {.budget = f->budget};
        uint32_t size = 0, kinds = 1 + random_below(f, 3), first = random_below(f, 5);
        OK(bytes_append(&plain, &size, sizeof size, &f->err));
        for (uint32_t wanted = random_below(f, 200); plain.size < wanted;)
            OK(bytes_append_text(&plain, pieces[first + random_below(f, kinds)], &f->err));
        Slice value = slice_from(bytes_slice(&plain), sizeof size);
        size = (uint32_t)value.size;
        memcpy(plain.data, &size, sizeof size);

        ValueStatistics statistics = {0};
        statistics_add_plain(&statistics, (ValueFormat){ORDER_BYTES, 0}, plain.data, 1, NULL);
        if (statistics.bounds_unknown) {
            assert_true(first + kinds > 4); /* only characters with none above them do that */
            continue;
        }
        Slice min = bound_slice(&statistics.min), max = bound_slice(&statistics.max);
        assert_true(slice_starts_with(value, min) && slice_compare(value, max) <= 0);
        assert_true(slice_starts_with(max, (Slice){value.data, MIN(value.size, 64U)}));
        assert_int_equal(statistics.max.inexact, !slice_equals(max, value));
        assert_true(first + kinds > 6 || min.size == size || (value.data[min.size] & 0xC0) != 0x80);
    }
}

/* ---- Random data ---- */

static const Type *random_type(Fixture *f, int depth) {
    static const char *const NAMES[] = {"a", "b", "c"};
    TypeKind kind = 1 + random_below(f, depth ? TYPE_STRUCT + 6 : TYPE_TIMESTAMP_NTZ);
    const Type *type;
    if (kind == TYPE_DECIMAL)
        return type_decimal(1 + (int)random_below(f, 38), 1);
    if (kind <= TYPE_TIMESTAMP_NTZ)
        return type_simple(kind);
    if (kind % 3 == 0) {
        OK(type_array(&f->arena, random_type(f, depth - 1), true, &type, &f->err));
    } else if (kind % 3 == 1) {
        OK(type_map(&f->arena, random_type(f, 0), random_type(f, depth - 1), true, &type, &f->err));
    } else {
        Field fields[COUNT_OF(NAMES)];
        size_t count = 1 + random_below(f, COUNT_OF(NAMES));
        for (size_t i = 0; i < count; i++)
            fields[i] =
                (Field){.name = NAMES[i], .type = random_type(f, depth - 1), .nullable = true};
        OK(type_struct(&f->arena, fields, count, &type, &f->err));
    }
    return type;
}

static Value random_value(Fixture *f, const Type *type, uint32_t variety, char text[128]) {
    uint64_t bits = hash_integer(random_below(f, variety));
    const double odd[] = {NAN, -0.0, 0.0, INFINITY};
    if (type->physical == PHYSICAL_STRING) {
        int size = snprintf(text, 128, "%0*u", (int)(bits % 120 >> bits % 5), (unsigned)bits % 999);
        return value_bytes((Slice){text, bits % 7 ? (size_t)size : 0});
    }
    if (type_is_float(type))
        return value_real(bits % 200 < COUNT_OF(odd) ? odd[bits % 200] : (int16_t)bits / 4.0);
    if (type->kind == TYPE_DECIMAL)
        return value_integer((Int128)(int64_t)bits * INT64_MAX % DECIMAL_POWERS[type->precision]);
    if (type->kind == TYPE_BOOLEAN)
        return value_integer(bits >> 63);
    return value_integer((int64_t)bits >> (64 - 8 * type_width(type)));
}

static Vector *random_vector(Fixture *f, const Type *type, uint32_t count, bool nullable);

static Vector *random_flat(Fixture *f, const Type *type, uint32_t count, bool nullable) {
    Vector *vector;
    OK(vector_create(f->budget, type, count, &vector, &f->err));
    for (size_t i = 0; i < type->field_count; i++)
        vector->children[i] =
            random_vector(f, type->fields[i].type, count + (type->kind == TYPE_STRUCT ? 0 : 3),
                          type->kind != TYPE_MAP || i > 0);
    uint32_t variety = 1U << random_below(f, 20);
    for (uint32_t row = 0; row < count; row++) {
        char text[128];
        if (type->physical == PHYSICAL_LIST)
            ((ListEntry *)vector->values)[row] =
                (ListEntry){random_below(f, count), random_below(f, 4)};
        else if (!type_is_nested(type))
            OK(vector_set(vector, row, random_value(f, type, variety, text), &f->err));
    }
    if (nullable && random_below(f, 3)) {
        OK(vector_add_nulls(vector, &f->err));
        for (uint32_t row = 0, share = 1 + random_below(f, 6); row < count; row++)
            vector->nulls[row] = random_below(f, share) == 0;
    }
    return vector;
}

static Vector *random_vector(Fixture *f, const Type *type, uint32_t count, bool nullable) {
    uint32_t shape = random_below(f, 8);
    if (shape > 2)
        return random_flat(f, type, count, nullable);
    SCOPED(vector_release) Vector *entries = random_flat(f, type, 1 + count / 5, nullable);
    uint32_t *rows;
    OK(ARENA_ARRAY(&f->arena, rows, count, &f->err));
    for (uint32_t i = 0; i < count; i++)
        rows[i] = random_below(f, entries->count);
    Vector *vector;
    OK(shape ? vector_take(f->budget, entries, (Selection){rows, count}, &vector, &f->err)
             : vector_repeat(f->budget, entries, 0, count, &vector, &f->err));
    return vector;
}

/* ---- A file of one column ---- */

typedef struct Trip {
    Field field;
    const Type *schema;
    const char *path;
    OutputFile *output;
    ParquetWriter *writer;
    VectorBuilder *written;
    ParquetSummary summary;
    ParquetFile *file;
} Trip;

static void trip_release(Trip *trip) {
    parquet_writer_destroy(&trip->writer);
    output_close(&trip->output);
    builder_destroy(&trip->written);
    parquet_close(&trip->file);
}

static Trip trip_start(Fixture *f, const Type *type, ParquetOptions options) {
    Trip trip = {.field = {"v", type, true, NULL}, .path = fixture_path(f, "trip.parquet")};
    OK(type_struct(&f->arena, &trip.field, 1, &trip.schema, &f->err));
    OK(store_delete(f->budget, trip.path, &f->err));
    OK(output_open(f->budget, trip.path, OUTPUT_NEW, &trip.output, &f->err));
    OK(parquet_writer_create(&f->runtime, trip.output, trip.schema, &options, &trip.writer,
                             &f->err));
    OK(builder_create(f->budget, type, &trip.written, &f->err));
    return trip;
}

static void trip_append(Fixture *f, Trip *trip, Vector *vector, Selection rows) {
    OK(parquet_writer_append(trip->writer, &vector, rows, &f->err));
    OK(builder_append(trip->written, vector, rows, &f->err));
}

/* Closes the file, and checks that it reads as what was appended. */
static void trip_finish(Fixture *f, Trip *trip) {
    OK(parquet_writer_finish(trip->writer, &f->arena, &trip->summary, &f->err));
    assert_int_equal(trip->summary.size_bytes, output_size(trip->output));
    OK(output_rest(trip->output, &f->err));
    OK(parquet_open(&f->runtime, trip->path, &trip->file, &f->err));
    const Vector *written = builder_peek(trip->written);
    uint32_t next = 0;
    for (size_t group = 0; group < parquet_row_group_count(trip->file); group++) {
        uint32_t count = parquet_row_group_rows(trip->file, group);
        SCOPED(parquet_column_close) ParquetColumn *column = NULL;
        SCOPED(vector_release) Vector *read = NULL;
        OK(parquet_column_open(trip->file, group, &trip->field, &column, &f->err));
        OK(parquet_column_read(column, 0, count, selection_all(count), &read, &f->err));
        for (uint32_t row = 0; row < count; row++)
            assert_int_equal(vector_compare(read, row, written, next++), 0);
    }
    assert_int_equal(next, written->count);
    assert_int_equal(trip->summary.row_count, written->count);
}

static void check_summary(Fixture *f, const ColumnSummary *summary, const Vector *vector) {
    const Type *type = vector->type;
    for (size_t i = 0; type->kind == TYPE_STRUCT && i < type->field_count; i++) {
        SCOPED(vector_release) Vector *field = NULL;
        OK(vector_field(f->budget, vector, i, &field, &f->err));
        check_summary(f, &summary->fields[i], field);
    }
    int64_t nulls = 0;
    Value min = VALUE_NULL, max = VALUE_NULL;
    for (uint32_t row = 0; row < vector->count; row++) {
        nulls += vector_is_null(vector, row);
        if (type_is_nested(type) || vector_is_null(vector, row))
            continue;
        Value value = vector_get(vector, row);
        min = min.is_null || value_compare(type, value, min) < 0 ? value : min;
        max = value_compare(type, value, max) > 0 ? value : max;
    }
    assert_int_equal(summary->null_count, type->kind == TYPE_STRUCT ? -1 : nulls);
    assert_true(summary->min.is_null == min.is_null && summary->max.is_null == max.is_null);
    if (min.is_null)
        return;
    int low = value_compare(type, summary->min, min), high = value_compare(type, summary->max, max);
    assert_true(type->physical == PHYSICAL_STRING ? low <= 0 && high >= 0 : !low && !high);
}

static void check_page_index(Fixture *f, const Trip *trip) {
    const Vector *written = builder_peek(trip->written);
    const Type *type = written->type;
    ValueFormat format = value_format_of(trip->file->leaves[0]->element);
    uint32_t base = 0;
    for (size_t group = 0; group < parquet_row_group_count(trip->file); group++) {
        OffsetIndex offsets;
        ColumnIndex index;
        OK(parquet_read_offset_index(trip->file, group, 0, &f->arena, &offsets, &f->err));
        OK(parquet_read_column_index(trip->file, group, 0, &f->arena, &index, &f->err));
        assert_true(index.mins.count == offsets.pages.count || type_is_float(type));
        uint32_t rows = parquet_row_group_rows(trip->file, group);
        for (size_t page = 0; page < index.mins.count; page++) {
            int64_t start = offsets.pages.items[page].first_row, nulls = 0;
            int64_t end =
                page + 1 < index.mins.count ? offsets.pages.items[page + 1].first_row : rows;
            for (uint32_t row = base + start; row < base + end; row++) {
                Value value = vector_get(written, row);
                nulls += value.is_null;
                if (value.is_null)
                    continue;
                Value min = plain_to_value(format, index.mins.items[page]);
                Value max = plain_to_value(format, index.maxes.items[page]);
                assert_true(value_compare(type, min, value) <= 0);
                assert_true(value_compare(type, value, max) <= 0);
            }
            assert_int_equal(index.null_counts.items[page], nulls);
            assert_int_equal(index.null_pages.items[page], nulls == end - start);
        }
        base += rows;
    }
}

static void random_columns_read_back(void **state) {
    Fixture *f = *state;
    const Codec codecs[] = {CODEC_NONE, CODEC_SNAPPY, CODEC_ZSTD};
    for (int round = 0; round < 300; round++) {
        uint32_t most = round % 20 ? 200 : 9000;
        ParquetOptions options = {.codec = codecs[round % 3],
                                  .page_rows = random_below(f, 2) * random_below(f, 90),
                                  .row_group_rows = random_below(f, 2) * random_below(f, most * 2)};
        const Type *type = random_type(f, (int)random_below(f, 4));
        SCOPED(trip_release) Trip trip = trip_start(f, type, options);
        for (uint32_t batches = random_below(f, 5); batches; batches--) {
            uint32_t count = 1 + random_below(f, most), *rows, kept = 0;
            SCOPED(vector_release) Vector *vector = random_vector(f, type, count, true);
            OK(ARENA_ARRAY(&f->arena, rows, count, &f->err));
            for (uint32_t row = 0; row < count; row++)
                if (random_below(f, 3))
                    rows[kept++] = row;
            trip_append(f, &trip, vector,
                        batches % 2 ? selection_all(count) : (Selection){rows, kept});
        }
        trip_finish(f, &trip);
        check_summary(f, trip.summary.columns, builder_peek(trip.written));
        if (!type_is_nested(type))
            check_page_index(f, &trip);
    }
}

static int count_pages(const Trip *trip, Encoding encoding) {
    FOR_EACH (entry, parquet_chunk(trip->file, 0, 0)->encoding_stats)
        if (entry->page_type == PAGE_DATA && entry->encoding == encoding)
            return entry->count;
    return 0;
}

/* The first `repeating` rows have ten values between them, and the others all differ. */
static Trip write_numbers(Fixture *f, uint32_t repeating, uint32_t count) {
    Trip trip = trip_start(f, type_simple(TYPE_LONG), (ParquetOptions){0});
    SCOPED(vector_release) Vector *vector = NULL;
    OK(vector_create(f->budget, trip.field.type, count, &vector, &f->err));
    for (uint32_t row = 0; row < count; row++)
        ((int64_t *)vector->values)[row] = row < repeating ? row % 10 : row;
    trip_append(f, &trip, vector, selection_all(count));
    trip_finish(f, &trip);
    return trip;
}

static void the_encoding_follows_the_values(void **state) {
    Fixture *f = *state;
    const struct {
        uint32_t repeating, count;
        bool dictionary, plain;
    } cases[] = {{0, 3, false, true},
                 {500, 500, true, false},
                 {0, 50000, false, true},
                 {50000, 50000, true, false},
                 {5000, 100000, true, true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(trip_release) Trip trip = write_numbers(f, cases[i].repeating, cases[i].count);
        assert_int_equal(count_pages(&trip, ENCODING_RLE_DICTIONARY) > 0, cases[i].dictionary);
        assert_int_equal(count_pages(&trip, ENCODING_PLAIN) > 0, cases[i].plain);
        assert_int_equal(parquet_chunk(trip.file, 0, 0)->dictionary_page_offset > 0,
                         cases[i].dictionary);
    }
}

/* The range grows by fits and starts, so that spans come and go, also at the ends of the type. */
static void a_dictionary_numbers_values_as_first_seen(void **state) {
    Fixture *f = *state;
    enum { MOST = 300, STEPS = 12 };
    const uint64_t centres[] = {0, INT32_MAX, INT64_MAX, 1234567890123};
    for (uint32_t round = 0; round < 64; round++) {
        size_t width = round % 2 ? 4 : 8;
        SCOPED(dictionary_builder_release)
        DictionaryBuilder dictionary = {.width = (uint32_t)width, .plain.budget = f->budget};
        uint8_t seen[MOST * STEPS * 8], plain[MOST * 8 + MEMORY_PADDING] = {0};
        uint32_t indices[MOST], seen_count = 0, range = 1;
        for (int step = 0; step < STEPS; step++, range <<= random_below(f, 4)) {
            uint32_t count = random_below(f, MOST), bound = MIN(range - 1, 1U << 20) + 1;
            for (size_t i = 0; i < count; i++)
                memcpy(plain + i * width,
                       &(uint64_t){centres[round / 2 % 4] + random_below(f, bound) - bound / 2},
                       width);
            OK(dictionary_builder_insert(&dictionary, plain, count, indices, &f->err));
            for (size_t i = 0; i < count; i++) {
                size_t index = 0;
                memcpy(seen + seen_count * width, plain + i * width, width);
                while (memcmp(seen + index * width, plain + i * width, width) != 0)
                    index++;
                seen_count += index == seen_count;
                assert_int_equal(indices[i], index);
            }
        }
        assert_true(slice_equals(bytes_slice(&dictionary.plain),
                                 (Slice){(const char *)seen, seen_count * width}));
    }
}

static void unused_entries_stay_out_of_the_file(void **state) {
    Fixture *f = *state;
    SCOPED(trip_release) Trip trip = trip_start(f, type_simple(TYPE_STRING), (ParquetOptions){0});
    SCOPED(vector_release) Vector *entries = NULL;
    SCOPED(vector_release) Vector *vector = NULL;
    OK(vector_create(f->budget, trip.field.type, 2, &entries, &f->err));
    OK(vector_set(entries, 0, value_bytes(SLICE("kept")), &f->err));
    OK(vector_set(entries, 1, value_bytes(SLICE("secret")), &f->err));
    const uint32_t rows[100] = {[99] = 1};
    OK(vector_take(f->budget, entries, (Selection){rows, 100}, &vector, &f->err));
    trip_append(f, &trip, vector, selection_all(99));
    trip_finish(f, &trip);
    SCOPED(buffer_release) Buffer *bytes = NULL;
    OK(store_read_all(f->budget, trip.path, &bytes, &f->err));
    assert_int_equal(count_pages(&trip, ENCODING_RLE_DICTIONARY), 1);
    assert_non_null(memmem(bytes->data, bytes->size, "kept", 4));
    assert_null(memmem(bytes->data, bytes->size, "secret", 6));
}

static void statistics_can_be_left_out(void **state) {
    Fixture *f = *state;
    SCOPED(trip_release)
    Trip trip = trip_start(f, type_simple(TYPE_INT), (ParquetOptions){.omit_statistics = true});
    SCOPED(vector_release) Vector *vector = random_vector(f, trip.field.type, 100, true);
    trip_append(f, &trip, vector, selection_all(100));
    trip_finish(f, &trip);
    const ColumnChunk *chunk = parquet_chunk(trip.file, 0, 0);
    assert_false(chunk->has_statistics || chunk->column_index_bytes || chunk->offset_index_bytes);
    check_summary(f, trip.summary.columns, vector);
}

static void what_parquet_cannot_hold_is_refused(void **state) {
    Fixture *f = *state;
    Field empty = {.name = "e", .type = NULL, .nullable = true};
    OK(type_struct(&f->arena, &empty, 0, &empty.type, &f->err));
    StoredSchema stored;
    FAILS(stored_schema_create(&f->arena, &empty, 1, &stored, &f->err),
          ERR_EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE);

    const Type *number = type_simple(TYPE_INT), *type;
    OK(type_map(&f->arena, number, number, true, &type, &f->err));
    SCOPED(trip_release) Trip trip = trip_start(f, type, (ParquetOptions){0});
    SCOPED(vector_release) Vector *map = NULL;
    OK(vector_create(f->budget, type, 1, &map, &f->err));
    *(ListEntry *)map->values = (ListEntry){0, 1};
    for (size_t i = 0; i < 2; i++)
        OK(vector_constant(f->budget, number, VALUE_NULL, 1, &map->children[i], &f->err));
    FAILS(parquet_writer_append(trip.writer, &map, selection_all(1), &f->err), ERR_NULL_MAP_KEY);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(runs_decode_to_their_values),
        TEST(long_strings_are_cut_to_bounds),
        TEST(random_columns_read_back),
        TEST(the_encoding_follows_the_values),
        TEST(a_dictionary_numbers_values_as_first_seen),
        TEST(unused_entries_stay_out_of_the_file),
        TEST(statistics_can_be_left_out),
        TEST(what_parquet_cannot_hold_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
