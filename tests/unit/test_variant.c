/* The variant encoding: large containers, and damaged bytes. */
#include "column/variant_builder.h"
#include "support.h"

/* {"k0": ["xxx...", 0], "k1": [...], ...} */
static void build(Fixture *f, uint32_t members, Bytes *out) {
    SCOPED(variant_builder_release) VariantBuilder builder = variant_builder_start(f->budget);
    char text[100];
    VariantMark object = variant_mark(&builder);
    for (uint32_t i = 0; i < members; i++) {
        snprintf(text, sizeof text, "k%u", i);
        OK(variant_next_member(&builder, slice_of(text), &f->err));
        VariantMark array = variant_mark(&builder);
        memset(text, 'x', sizeof text);
        OK(variant_next_element(&builder, &f->err));
        OK(variant_add_value(&builder, type_simple(TYPE_STRING),
                             value_bytes((Slice){text, i * 31 % sizeof text}), &f->err));
        OK(variant_next_element(&builder, &f->err));
        OK(variant_add_value(&builder, type_decimal(20, 0), value_integer(-(Int128)i), &f->err));
        OK(variant_close(&builder, array, VARIANT_ARRAY, &f->err));
    }
    OK(variant_close(&builder, object, VARIANT_OBJECT, &f->err));
    OK(variant_finish(&builder, out, &f->err));
}

static void objects_of_every_width_read_back(void **state) {
    Fixture *f = *state;
    const uint32_t sizes[] = {1, 255, 256, 70000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        SCOPED(bytes_release) Bytes bytes = {.budget = f->budget};
        build(f, sizes[i], &bytes);
        Variant object = variant_open(bytes_slice(&bytes));
        assert_true(variant_is_valid(variant_metadata_bytes(object), variant_value_bytes(object)));
        assert_int_equal(variant_count(object), sizes[i]);
        char key[16];
        snprintf(key, sizeof key, "k%u", sizes[i] - 1);
        Variant member;
        VariantScalar number;
        assert_true(variant_find(object, slice_of(key), &member));
        variant_scalar(variant_child(member, 1), &number);
        assert_true(number.value.integer == 1 - (Int128)sizes[i]);
    }
}

static void damage_is_refused_or_safe_to_read(void **state) {
    Fixture *f = *state;
    SCOPED(bytes_release) Bytes bytes = {.budget = f->budget};
    SCOPED(bytes_release) Bytes text = {.budget = f->budget};
    build(f, 4, &bytes);
    size_t split = variant_metadata_bytes(variant_open(bytes_slice(&bytes))).size;
    int refused = 0;
    for (int round = 0; round < 20000; round++) {
        /* Without padding, so that the sanitizer sees a read past the end. */
        uint8_t *copy = memcpy(malloc(bytes.size), bytes.data, bytes.size);
        copy[random_below(f, (uint32_t)bytes.size)] = (uint8_t)random_bits(f);
        Slice whole = {(const char *)copy, bytes.size};
        text.size = 0;
        if (variant_is_valid((Slice){whole.data, split}, slice_from(whole, split)))
            OK(variant_print((Variant){copy, copy + split}, NULL, &text, &f->err));
        else
            refused++;
        free(copy);
    }
    assert_in_range(refused, 1000, 19000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(objects_of_every_width_read_back),
        TEST(damage_is_refused_or_safe_to_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
