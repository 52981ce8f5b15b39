/* Every way to derive a vector gives the rows asked for, whatever the type and shape. */
#include "column/batch.h"
#include "column/collect.h"
#include "column/compare.h"
#include "random_vectors.h"

enum { ROUNDS = 600 };

static void derived_vectors_hold_the_rows_asked_for(void **state) {
    Fixture *f = *state;
    for (int round = 0; round < ROUNDS; round++) {
        SCOPED(vector_release) Vector *source = random_vector(f, random_type(f, 3));
        SCOPED(vector_release) Vector *taken = NULL, *gathered = NULL, *sliced = NULL;
        Selection rows = random_rows(f, source->count, round % 2);
        OK(vector_take(f->budget, source, rows, &taken, &f->err));
        assert_has_rows(f, taken, source, rows);
        OK(vector_gather(f->budget, source, rows, &gathered, &f->err));
        assert_int_equal(gathered->shape, VECTOR_FLAT);
        assert_has_rows(f, gathered, source, rows);

        uint32_t start = rows.count / 3, count = rows.count / 2;
        OK(vector_slice(f->budget, round % 3 ? taken : gathered, start, count, &sliced, &f->err));
        vector_release(&taken);
        vector_release(&gathered);
        assert_has_rows(f, sliced, source, (Selection){rows.rows + start, count});
    }
}

static void a_field_is_null_where_its_struct_is(void **state) {
    Fixture *f = *state;
    for (int round = 0; round < ROUNDS; round++) {
        const Type *type, *copy;
        OK(type_struct(&f->arena,
                       &(Field){.name = "x", .type = random_type(f, 2), .nullable = true}, 1, &type,
                       &f->err));
        OK(type_copy(&f->arena, type, &copy, &f->err));
        SCOPED(vector_release) Vector *source = random_vector(f, type);
        SCOPED(vector_release) Vector *retyped = NULL, *field = NULL;
        OK(vector_retype(f->budget, source, copy, &retyped, &f->err));
        OK(vector_field(f->budget, retyped, 0, &field, &f->err));
        assert_ptr_equal(field->type, copy->fields[0].type);
        for (uint32_t row = 0; row < source->count; row++) {
            uint32_t slot = vector_is_null(source, row) ? ROW_NONE : vector_slot(source, row);
            assert_string_equal(row_text(f, field, row), row_text(f, source->children[0], slot));
        }
    }
}

static void a_builder_copies_what_it_is_given(void **state) {
    Fixture *f = *state;
    for (int round = 0; round < ROUNDS; round++) {
        const Type *type = random_type(f, 3);
        SCOPED(builder_destroy) VectorBuilder *builder = NULL;
        OK(builder_create(f->budget, type, &builder, &f->err));
        Names expected = {0};
        for (int part = 0; part < 3; part++) {
            SCOPED(vector_release) Vector *source = random_vector(f, type);
            Selection rows =
                part == 1 ? selection_all(source->count) : random_rows(f, source->count, part);
            OK(builder_append(builder, source, rows, &f->err));
            FOR_EACH_ROW (row, rows) {
                OK(LIST_PUSH(&f->arena, expected, row_text(f, source, row), &f->err));
            }
        }
        SCOPED(vector_release) Vector *built = NULL;
        OK(builder_finish(builder, &built, &f->err));
        assert_int_equal(builder_count(builder), 0);
        append_random_row(f, builder, true);
        assert_int_equal(built->count, expected.count);
        for (uint32_t row = 0; row < expected.count; row++)
            assert_string_equal(row_text(f, built, row), expected.items[row]);
    }
}

static void a_builder_copies_a_repeated_string_once(void **state) {
    Fixture *f = *state;
    static const char TEXT[10000];
    const Type *type = type_simple(TYPE_STRING);
    SCOPED(vector_release) Vector *constant = NULL;
    OK(vector_constant(f->budget, type, value_bytes((Slice){TEXT, sizeof TEXT}), 1000, &constant,
                       &f->err));
    SCOPED(builder_destroy) VectorBuilder *builder = NULL;
    OK(builder_create(f->budget, type, &builder, &f->err));
    OK(builder_append(builder, constant, selection_all(1000), &f->err));
    assert_int_equal(builder_size_bytes(builder), 1000 * sizeof(StringView) + sizeof TEXT);
}

static void hashing_matching_and_order_agree(void **state) {
    Fixture *f = *state;
    for (int round = 0; round < ROUNDS; round++) {
        const Type *type = random_type(f, round % 3);
        SCOPED(vector_release) Vector *a = random_vector(f, type), *b = random_vector(f, type);
        Selection left = random_rows(f, a->count, false), right = random_rows(f, b->count, false);
        uint32_t count = MIN(left.count, right.count);
        uint64_t left_hashes[80], right_hashes[80];
        uint8_t equal[80];
        memset(equal, 1, sizeof equal);
        vector_hash(a, left, false, left_hashes);
        vector_hash(b, selection_all(b->count), false, right_hashes);
        vector_match(a, left.rows, b, right.rows, count, equal);
        for (uint32_t i = 0; i < count; i++) {
            int order = vector_compare(a, left.rows[i], b, right.rows[i]);
            assert_int_equal(equal[i], order == 0);
            assert_int_equal(equal[i], left_hashes[i] == right_hashes[right.rows[i]]);
            assert_int_equal(order<0, vector_compare(b, right.rows[i], a, left.rows[i])> 0);
            if (!type_is_nested(type))
                assert_int_equal(order < 0, value_compare(type, vector_get(a, left.rows[i]),
                                                          vector_get(b, right.rows[i])) < 0);
        }
    }
}

static void a_batch_compacts_to_its_selection(void **state) {
    Fixture *f = *state;
    SCOPED(batch_release) Batch batch = {0}, shared = {0};
    OK(batch_init(f->budget, 1, 5, &batch, &f->err));
    OK(vector_create(f->budget, type_simple(TYPE_INT), 5, &batch.columns[0], &f->err));
    memcpy(batch.columns[0]->values, (int32_t[]){10, 11, 12, 13, 14}, 5 * sizeof(int32_t));
    OK(batch_select(f->budget, &batch, (Selection){(uint32_t[]){0, 2, 4}, 3}, &f->err));
    OK(batch_select(f->budget, &batch, (Selection){batch.selection.rows + 1, 2}, &f->err));
    OK(batch_share(f->budget, &batch, &shared, &f->err));
    OK(batch_compact(f->budget, &shared, &f->err));
    assert_has_rows(f, shared.columns[0], batch.columns[0], (Selection){(uint32_t[]){2, 4}, 2});
}

static void rows_are_collected_from_several_vectors(void **state) {
    Fixture *f = *state;
    for (int round = 0; round < 300; round++) {
        const Type *type = random_type(f, 3);
        SCOPED(vector_release) Vector *first = random_vector(f, type);
        SCOPED(vector_release) Vector *second = random_vector(f, type);
        VectorRow rows[40], used_up[COUNT_OF(rows)];
        uint32_t count = 0;
        for (size_t i = 0; i < COUNT_OF(rows); i++) {
            const Vector *vector = random_below(f, 2) ? first : second;
            if (vector->count)
                rows[count++] = (VectorRow){vector, random_below(f, vector->count)};
        }
        SCOPED(vector_release) Vector *collected = NULL;
        OK(vector_collect(f->budget, type, memcpy(used_up, rows, count * sizeof *rows), count,
                          &collected, &f->err));
        for (uint32_t i = 0; i < count; i++)
            assert_string_equal(row_text(f, collected, i),
                                row_text(f, rows[i].vector, rows[i].row));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(rows_are_collected_from_several_vectors),
        TEST(derived_vectors_hold_the_rows_asked_for),
        TEST(a_field_is_null_where_its_struct_is),
        TEST(a_builder_copies_what_it_is_given),
        TEST(a_builder_copies_a_repeated_string_once),
        TEST(hashing_matching_and_order_agree),
        TEST(a_batch_compacts_to_its_selection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
