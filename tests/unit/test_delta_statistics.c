/* The statistics that Silt writes, and how far it trusts those that it reads. */
#include "column/text.h"
#include "delta/skipping.h"
#include "delta/statistics.h"
#include "delta/transaction_state.h"
#include "delta_support.h"

#define X8 "xxxxxxxx"
#define X31 X8 X8 X8 "xxxxxxx"

static Value parsed(const Type *type, const char *text) {
    Value value;
    assert_true(text_parse(type, slice_of(text), NULL, &value));
    return value;
}

static const char *printed(Fixture *f, const Metadata *metadata, const ColumnSummary *columns) {
    Transaction *transaction = begin(f);
    SCOPED(bytes_release) Bytes text = {.budget = f->budget};
    const char *kept;
    OK(transaction_set_metadata(transaction, metadata, &f->err));
    OK(statistics_print(&transaction->indexed_fields, 32, 9, columns, &text, &f->err));
    OK(arena_text(&f->arena, bytes_slice(&text), &kept, &f->err));
    for (char *quote = (char *)kept; (quote = strchr(quote, '"'));)
        *quote = '\'';
    return kept;
}

static void written_bounds_are_true_and_readable(void **state) {
    Fixture *f = *state;
    const struct {
        const Type *type;
        const char *min, *max, *written_min, *written_max;
    } cases[] = {
        {type_simple(TYPE_LONG), "-9223372036854775808", "7", "'c':-9223372036854775808", "'c':7"},
        {type_decimal(38, 8), "0.00000001", "123456789012345678901234567890.12345678",
         "'c':0.00000001", "'c':123456789012345678901234567890.12345678"},
        {type_simple(TYPE_FLOAT), "1.1", "NaN", "'c':1.1", ""},
        {type_simple(TYPE_DOUBLE), "-Infinity", "1e300", "", "'c':1.0E300"},
        {type_simple(TYPE_DATE), "0001-01-01", "10000-01-01", "'c':'0001-01-01'", ""},
        {type_simple(TYPE_TIMESTAMP), "1969-12-31 23:59:59.9999", "2020-01-01 00:00:00.123999",
         "'c':'1969-12-31T23:59:59.999Z'", "'c':'2020-01-01T00:00:00.123Z'"},
        {type_simple(TYPE_STRING), "", X31 "é", "'c':''", "'c':'" X31 "é'"},
        {type_simple(TYPE_STRING), X31 "éa", X31 "éz", "'c':'" X31 "é'", "'c':'" X31 "é\x7F'"},
        {type_simple(TYPE_STRING), "a\xFF", X31 "xé", "'c':'a'", "'c':'" X31 "x\U0010FFFF'"},
        {type_simple(TYPE_STRING), "a", X31 "x\U0010FFFFz", "'c':'a'", ""},
        {type_simple(TYPE_BINARY), "a", "b", "", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Type *type = cases[i].type;
        Metadata metadata = metadata_of(f, (Field[]){column("c", type)}, 1);
        ColumnSummary summary = {
            .min = parsed(type, cases[i].min), .max = parsed(type, cases[i].max), .null_count = 2};
        const char *expected;
        OK(arena_printf(&f->arena, &expected, &f->err,
                        "{'numRecords':9,'minValues':{%s},'maxValues':{%s},'nullCount':{'c':2}}",
                        cases[i].written_min, cases[i].written_max));
        assert_string_equal(printed(f, &metadata, &summary), expected);
    }
}

static void properties_choose_the_fields(void **state) {
    Fixture *f = *state;
    const Type *integer = type_simple(TYPE_INT);
    const Type *pair =
        metadata_of(f, (Field[]){column("x", integer), column("y.z", integer)}, 2).schema;
    Field fields[] = {column("p", integer), column("s", pair), column("n", integer)};
    ColumnSummary inner[] = {{VALUE_NULL, VALUE_NULL, 1, NULL}, {VALUE_NULL, VALUE_NULL, 2, NULL}};
    ColumnSummary columns[] = {{.fields = inner}, {VALUE_NULL, VALUE_NULL, 3, NULL}};
    static const char *const CASES[][3] = {
        {"delta.dataSkippingNumIndexedCols", "-1", "'nullCount':{'s':{'x':1,'y.z':2},'n':3}}"},
        {"delta.dataSkippingNumIndexedCols", "1", "'nullCount':{'s':{'x':1}}}"},
        {"delta.dataSkippingNumIndexedCols", "0", "{'numRecords':9}"},
        {"delta.dataSkippingStatsColumns", "N, s.`y.z`", "'nullCount':{'s':{'y.z':2},'n':3}}"},
        {"delta.dataSkippingStatsColumns", "s", "'nullCount':{'s':{'x':1,'y.z':2}}}"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Metadata metadata = metadata_of(f, fields, 3);
        OK(LIST_PUSH(&f->arena, metadata.partition_columns, 0, &f->err));
        OK(properties_set(&f->arena, &metadata.configuration, CASES[i][0], CASES[i][1], &f->err));
        assert_true(
            slice_ends_with(slice_of(printed(f, &metadata, columns)), slice_of(CASES[i][2])));
    }
}

/* Whether a file with these statistics is read for `c >= value`. */
static bool is_read(Fixture *f, const Type *type, const char *statistics, const char *value) {
    Metadata metadata = metadata_of(f, (Field[]){column("c", type)}, 1);
    FileQuery query = comparing(f, metadata.schema, 0, COMPARE_GREATER_EQUAL, parsed(type, value));
    FileAction file = {0};
    uint8_t keep = 1;
    OK(arena_copy(&f->arena, slice_of(statistics), &file.statistics, &f->err));
    for (char *quote = (char *)file.statistics.data; (quote = strchr(quote, '\''));)
        *quote = '"';
    OK(skipping_apply(&(Skipping){f->budget, &metadata, &query, true}, &(const FileAction *){&file},
                      1, &keep, &f->err));
    return keep;
}

static void maxima_are_widened_for_what_writers_lose(void **state) {
    Fixture *f = *state;
    const struct {
        const Type *type;
        const char *max, *may_hold, *cannot_hold;
    } cases[] = {
        {type_simple(TYPE_LONG), "9007199254740993", "9007199254740993", "9007199254740994"},
        {type_simple(TYPE_LONG), "9.007199254740992E15", "9007199254740993", NULL},
        {type_simple(TYPE_LONG), "19223372036854775807", "9223372036854775807", NULL},
        {type_simple(TYPE_INT), "-5", "-5", "-4"},
        {type_simple(TYPE_DOUBLE), "1.0", "NaN", NULL},
        {type_decimal(10, 2), "1.1000000000000001", "1.10", "1.11"},
        {type_decimal(30, 0), "1.2345678901234567e25", "12345678901234567890123456",
         "12345678901235567890123456"},
        {type_decimal(20, 0), "1e20", "99999999999999999999", NULL},
        {type_simple(TYPE_DATE), "'2020-01-01'", "2020-01-01", "2020-01-02"},
        {type_simple(TYPE_TIMESTAMP), "'2020-01-01T01:00:00.123+01:00'",
         "2020-01-01 00:00:00.123999", "2020-01-01 00:00:00.124001"},
        {type_simple(TYPE_STRING), "'a\\u00e9\\''", "aé\"", "aé\"a"},
        {type_simple(TYPE_STRING), "null", "z", NULL},
        {type_simple(TYPE_STRING), "'" X31 "x'", X31 "x\U0010FFFF", X31 "y"},
        {type_simple(TYPE_STRING), "'ab\uFFFD'", "ab\U0001F600", "ac"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *statistics;
        OK(arena_printf(&f->arena, &statistics, &f->err, "{'maxValues':{'c':%s}}", cases[i].max));
        if (!is_read(f, cases[i].type, statistics, cases[i].may_hold) ||
            (cases[i].cannot_hold && is_read(f, cases[i].type, statistics, cases[i].cannot_hold)))
            fail_msg("%s", statistics);
    }
}

static void the_scan_finds_its_field_among_lookalikes(void **state) {
    Fixture *f = *state;
    const Type *type = type_simple(TYPE_LONG);
    for (int padding = 0; padding < 40; padding++) {
        const char *statistics;
        OK(arena_printf(
            &f->arena, &statistics, &f->err,
            " { 'x':[{'maxValues':{'c':1}},'%*s]\\\\'], 'minValues':{'c':0,'d':'%*s\\'}{'},"
            "'maxValues' : {'cc':1,'s':{'c':1,'t':'\\'c\\':1}'}, 'c' : 500 } }",
            padding, "", padding, ""));
        assert_true(is_read(f, type, statistics, "500"));
        assert_false(is_read(f, type, statistics, "501"));
        for (size_t size = strlen(statistics); size-- > 0;) {
            ((char *)statistics)[size] = 0;
            assert_true(is_read(f, type, statistics, "500"));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(written_bounds_are_true_and_readable),
        TEST(properties_choose_the_fields),
        TEST(maxima_are_widened_for_what_writers_lose),
        TEST(the_scan_finds_its_field_among_lookalikes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
