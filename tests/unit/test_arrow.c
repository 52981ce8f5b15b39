/* Arrow's C data interface: round trips, and the layouts that only others produce. */
#include "column/arrow.h"
#include "random_vectors.h"
#include "silt_arrow.h"

static void batches_survive_a_round_trip(void **state) {
    Fixture *f = *state;
    for (int round = 0; round < 600; round++) {
        const Type *type, *imported_type;
        OK(type_struct(&f->arena,
                       &(Field){.name = "x", .type = random_type(f, 3), .nullable = true}, 1, &type,
                       &f->err));
        SCOPED(vector_release) Vector *source = random_vector(f, type->fields[0].type);
        Selection rows =
            round % 2 ? selection_all(source->count) : random_rows(f, source->count, false);
        struct ArrowSchema schema;
        struct ArrowArray array;
        OK(arrow_export_schema(f->budget, type, &schema, &f->err));
        OK(arrow_export_batch(f->budget, type, &(Batch){source->count, rows, 1, &source, NULL},
                              &array, &f->err));
        OK(arrow_import_schema(&f->arena, &schema, &imported_type, &f->err));
        assert_true(type_equals(type, imported_type));

        SCOPED(batch_release) Batch imported = {0};
        uint32_t start = rows.rows ? rows.count / 3 : 0;
        Selection rest = {rows.rows ? rows.rows + start : NULL, rows.count - start};
        OK(arrow_import_batch(f->budget, &schema, imported_type, &array, start, rest.count,
                              &imported, &f->err));
        struct ArrowArray moved = *array.children[0];
        array.children[0]->release = NULL;
        array.release(&array);
        moved.release(&moved);
        schema.release(&schema);
        assert_has_rows(f, imported.columns[0], source, rest);
    }
}

/* Gives the column's type and rows as one text. */
static Status import_column(Fixture *f, struct ArrowSchema *field, struct ArrowArray *column,
                            const char **out) {
    struct ArrowSchema schema = {.format = "+s", .n_children = 1, .children = &field};
    struct ArrowArray array = {.length = column->length, .n_children = 1, .children = &column};
    const Type *type;
    SCOPED(batch_release) Batch batch = {0};
    TRY(arrow_import_schema(&f->arena, &schema, &type, &f->err));
    TRY(arrow_import_batch(f->budget, &schema, type, &array, 0, array.length, &batch, &f->err));
    TRY(arena_printf(&f->arena, out, &f->err, "%s", type_name(type->fields[0].type).text));
    for (uint32_t row = 0; row < batch.row_count; row++)
        TRY(arena_printf(&f->arena, out, &f->err, "%s|%s", *out,
                         row_text(f, batch.columns[0], row)));
    return STATUS_OK;
}

#define FIELD(...) (&(struct ArrowSchema){.format = __VA_ARGS__})
#define ARRAY(count, ...)                                                                          \
    .length = (count), .n_buffers = 3, .buffers = (const void *[3]) {                              \
        __VA_ARGS__                                                                                \
    }
#define IMPORTS(expected, field, ...)                                                              \
    do {                                                                                           \
        const char *actual;                                                                        \
        OK(import_column(f, field, &(struct ArrowArray){__VA_ARGS__}, &actual));                   \
        assert_string_equal(actual, expected);                                                     \
    } while (0)

static void other_scalars_are_converted(void **state) {
    Fixture *f = *state;
    IMPORTS("DECIMAL(20,0)|18446744073709551615", FIELD("L"), ARRAY(1, NULL, &(int64_t){-1}));
    IMPORTS("SMALLINT|255", FIELD("C"), ARRAY(1, NULL, "\0\xff"), .offset = 1);
    IMPORTS("FLOAT|-1.5", FIELD("e"), ARRAY(1, NULL, &(uint16_t){0xbe00}));
    IMPORTS("DATE|1969-12-31", FIELD("tdm"), ARRAY(1, NULL, &(int64_t){-86400000}));
    IMPORTS("TIMESTAMP_NTZ|null|1970-01-01 00:00:00.000002", FIELD("tsn:"),
            ARRAY(2, "\2", (int64_t[]){1, 2000}), .null_count = 1);
    IMPORTS("BINARY|ab|cd", FIELD("w:2"), ARRAY(2, NULL, "abcd"));
    IMPORTS("STRING|hi|thirteen long", FIELD("vu"),
            ARRAY(2, NULL, "\2\0\0\0hi\0\0\0\0\0\0\0\0\0\0\15\0\0\0thir\0\0\0\0\1\0\0\0",
                  " thirteen long"));
}

static void other_layouts_lead_to_their_values(void **state) {
    Fixture *f = *state;
    struct ArrowSchema *fields[] = {FIELD("i"), FIELD("U")};
    struct ArrowArray ends = {ARRAY(2, NULL, (int32_t[]){2, 4})};
    struct ArrowArray words = {ARRAY(2, NULL, (int64_t[]){0, 1, 2, 4}, "_abc"), .offset = 1};
    struct ArrowArray *arrays[] = {&ends, &words};
    IMPORTS("STRING|bc|a", FIELD("c", .dictionary = fields[1]), ARRAY(2, NULL, "\1\0"),
            .dictionary = &words);
    IMPORTS("STRING|a|bc|bc", FIELD("+r", .n_children = 2, .children = fields), .length = 3,
            .offset = 1, .children = arrays);
    IMPORTS("ARRAY<INT>|[4]|[2, 4]", FIELD("+vl", .n_children = 1, .children = fields),
            ARRAY(2, NULL, (int32_t[]){1, 0}, (int32_t[]){1, 2}), .children = arrays);
    IMPORTS("ARRAY<INT>|[2]|[4]", FIELD("+w:1", .n_children = 1, .children = fields),
            ARRAY(2, NULL), .children = arrays);
}

static void what_would_be_lost_is_refused(void **state) {
    Fixture *f = *state;
    const char *text;
    struct ArrowArray array = {ARRAY(1, NULL, &(int64_t){INT64_MAX})};
    FAILS(import_column(f, FIELD("tsn:UTC"), &array, &text), ERR_CAST_OVERFLOW);
    FAILS(import_column(f, FIELD("tss:"), &array, &text), ERR_CAST_OVERFLOW);
    FAILS(import_column(f, FIELD("d:5,2,64"), &array, &text), ERR_CAST_OVERFLOW);
    FAILS(import_column(f, FIELD("d:40,2,256"), &array, &text), ERR_UNSUPPORTED_DATATYPE);
    FAILS(import_column(f, FIELD("ttu"), &array, &text), ERR_UNSUPPORTED_DATATYPE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(batches_survive_a_round_trip),
        TEST(other_scalars_are_converted),
        TEST(other_layouts_lead_to_their_values),
        TEST(what_would_be_lost_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
