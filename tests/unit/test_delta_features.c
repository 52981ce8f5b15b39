/* Which tables Silt reads and writes, and which protocol and properties a new one gets. */
#include "delta/definition.h"
#include "delta_support.h"

typedef enum Access { REFUSED, READ_ONLY, WRITABLE } Access;

#define LEGACY(reader, writer) "'minReaderVersion':" #reader ",'minWriterVersion':" #writer
#define READER(name) LEGACY(3, 7) ",'readerFeatures':['" name "'],'writerFeatures':['" name "']"
#define WRITER(name) LEGACY(1, 7) ",'writerFeatures':['" name "']"

static void features_are_refused_by_name_only_where_they_matter(void **state) {
    Fixture *f = *state;
    static const struct {
        const char *protocol, *configuration, *field_metadata;
        Access access;
        const char *named;
    } CASES[] = {
        {LEGACY(2, 6), "'delta.columnMapping.mode':'none'", "", WRITABLE, NULL},
        {LEGACY(1, 4), "'delta.enableChangeDataFeed':'false'", "", WRITABLE, NULL},
        {LEGACY(1, 2), "", "\\'comment\\':\\'delta.invariants\\'", WRITABLE, NULL},
        {READER("timestampNtz"), "", "", WRITABLE, NULL},
        {READER("vacuumProtocolCheck"), "", "", WRITABLE, NULL},
        {WRITER("domainMetadata"), "", "", WRITABLE, NULL},
        {LEGACY(1, 3), "'delta.constraints.c':'id > 0'", "", WRITABLE, NULL},
        {LEGACY(1, 4), "'delta.enableChangeDataFeed':'true'", "", WRITABLE, NULL},
        {LEGACY(1, 4), "", "\\'delta.generationExpression\\':\\'1\\'", WRITABLE, NULL},
        {LEGACY(1, 6), "", "\\'a\\':1,\\'delta.identity.start\\':1", WRITABLE, NULL},
        {LEGACY(1, 8), "", "", READ_ONLY, "writer version 8"},
        {WRITER("rowTracking"), "", "", WRITABLE, NULL},
        {WRITER("fromTheFuture"), "", "", READ_ONLY, "fromTheFuture"},
        {LEGACY(2, 5), "'delta.columnMapping.mode':'name'", "", REFUSED, "physical name"},
        {READER("typeWidening"), "",
         "\\'delta.typeChanges\\':[{\\'fromType\\':\\'string\\',\\'toType\\':\\'long\\'}]", REFUSED,
         "type change"},
        {LEGACY(4, 7), "", "", REFUSED, "reader version 4"},
        {READER("deletionVectors"), "", "", WRITABLE, NULL},
        {READER("fromTheFuture"), "", "", REFUSED, "fromTheFuture"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *lines;
        OK(arena_printf(
            &f->arena, &lines, &f->err,
            "{'protocol':{%s}}\n{'metaData':{'id':'x','configuration':{%s},'schemaString':"
            "'{\\'fields\\':[{\\'name\\':\\'id\\',\\'type\\':\\'long\\',\\'metadata\\':{%s}}]}'}}",
            CASES[i].protocol, CASES[i].configuration, CASES[i].field_metadata));
        write_commit(f, 0, lines);
        DeltaLog *log = open_log(f);
        SCOPED(snapshot_release) Snapshot *snapshot = NULL;
        SCOPED(transaction_destroy) Transaction *transaction = NULL;
        Access access = REFUSED;
        if (snapshot_latest(log, &snapshot, &f->err) == STATUS_OK)
            access = transaction_begin(log, snapshot, &transaction, &f->err) == STATUS_OK
                         ? WRITABLE
                         : READ_ONLY;
        if (access != CASES[i].access ||
            (CASES[i].named && !strstr(f->err.message, CASES[i].named)))
            fail_msg("case %zu has access %d: %s", i, access, f->err.message);
    }
}

static Metadata with_property(Fixture *f, Field field, const char *key, const char *value) {
    Metadata metadata = metadata_of(f, &field, 1);
    OK(properties_set(&f->arena, &metadata.configuration, key, value, &f->err));
    return metadata;
}

static void a_new_table_has_the_lowest_protocol_that_it_needs(void **state) {
    Fixture *f = *state;
    static const char *const NTZ =
        "{\"minReaderVersion\":3,\"minWriterVersion\":7,\"readerFeatures\":[\"timestampNtz\"],"
        "\"writerFeatures\":[\"appendOnly\",\"invariants\",\"timestampNtz\"]}";
    const struct {
        TypeKind kind;
        bool nullable;
        const char *key, *value, *protocol;
    } cases[] = {
        {TYPE_INT, false, "a", "b", "{\"minReaderVersion\":1,\"minWriterVersion\":2}"},
        {TYPE_INT, true, "delta.minWriterVersion", "1",
         "{\"minReaderVersion\":1,\"minWriterVersion\":1}"},
        {TYPE_INT, true, "delta.minWriterVersion", "4",
         "{\"minReaderVersion\":1,\"minWriterVersion\":4}"},
        {TYPE_INT, false, "delta.minWriterVersion", "7",
         "{\"minReaderVersion\":1,\"minWriterVersion\":7,\"writerFeatures\":[\"invariants\"]}"},
        {TYPE_TIMESTAMP_NTZ, true, "a", "b", NTZ},
        {TYPE_INT, true, "delta.feature.timestampntz", "supported", NTZ},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Field field = {
            .name = "c", .type = type_simple(cases[i].kind), .nullable = cases[i].nullable};
        Metadata metadata = with_property(f, field, cases[i].key, cases[i].value);
        Transaction *transaction = begin(f);
        OK(transaction_set_metadata(transaction, &metadata, &f->err));
        OK(commit(f, transaction));
        SCOPED(bytes_release) Bytes text = {.budget = f->budget};
        Snapshot *snapshot = latest(f, open_log(f));
        OK(protocol_print(snapshot_protocol(snapshot), &text, &f->err));
        assert_string_equal(bytes_text(&text), cases[i].protocol);
        assert_int_equal(snapshot_metadata(snapshot)->configuration.count, cases[i].key[0] == 'a');
        assert_int_equal(remove(fixture_path(f, "t/_delta_log/00000000000000000000.json")), 0);
    }
}

static void properties_are_checked_and_respelled(void **state) {
    Fixture *f = *state;
    static const struct {
        const char *key, *value;
        ErrorClass error_class;
    } CASES[] = {
        {"delta.nothing", "1", ERR_DELTA_UNKNOWN_CONFIGURATION},
        {"delta.appendOnly", "yes", ERR_DELTA_INVALID_TABLE_PROPERTY_VALUE},
        {"delta.checkpointInterval", "0", ERR_DELTA_INVALID_TABLE_PROPERTY_VALUE},
        {"delta.logRetentionDuration", "interval 1 month", ERR_DELTA_INVALID_TABLE_PROPERTY_VALUE},
        {"delta.isolationLevel", "WriteSerializable", ERR_DELTA_INVALID_TABLE_PROPERTY_VALUE},
        {"delta.dataSkippingStatsColumns", "c,d", ERR_DELTA_COLUMN_NOT_FOUND_IN_SCHEMA},
        {"delta.enableIcebergCompatV2", "true", ERR_DELTA_UNSUPPORTED_FEATURES_IN_CONFIG},
        {"delta.enableIcebergCompatV2", "true", ERR_DELTA_UNSUPPORTED_FEATURES_IN_CONFIG},
        {"delta.feature.catalogManaged", "supported", ERR_DELTA_UNSUPPORTED_FEATURES_IN_CONFIG},
    };
    Field field = column("c", type_simple(TYPE_INT));
    Transaction *transaction = begin(f);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Metadata metadata = with_property(f, field, CASES[i].key, CASES[i].value);
        FAILS(transaction_set_metadata(transaction, &metadata, &f->err), CASES[i].error_class);
    }
    Metadata metadata = with_property(f, field, "DELTA.logretentionduration", "1 week 2 Days");
    OK(transaction_set_metadata(transaction, &metadata, &f->err));
    assert_string_equal(transaction_metadata(transaction)->configuration.items[0].key,
                        "delta.logRetentionDuration");
}

static void schemas_that_delta_cannot_store_are_refused(void **state) {
    Fixture *f = *state;
    const Type *integer = type_simple(TYPE_INT);
    const Type *list;
    OK(type_array(&f->arena, integer, true, &list, &f->err));
    const struct {
        Field second;
        size_t partition_count;
        ErrorClass error_class;
    } cases[] = {
        {column("A", integer), 0, ERR_COLUMN_ALREADY_EXISTS},
        {column("b c", integer), 0, ERR_DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES},
        {column("b", type_simple(TYPE_DAY_TIME)), 0, ERR_DELTA_UNSUPPORTED_DATA_TYPES},
        {column("b", list), 1, ERR_INVALID_PARTITION_COLUMN_DATA_TYPE},
        {column("b", integer), 2, ERR_ALL_PARTITION_COLUMNS_NOT_ALLOWED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Metadata metadata = metadata_of(f, (Field[]){column("a", integer), cases[i].second}, 2);
        size_t positions[] = {1, 0};
        metadata.partition_columns =
            (Positions){.items = positions, .count = cases[i].partition_count};
        FAILS(transaction_set_metadata(begin(f), &metadata, &f->err), cases[i].error_class);
    }
}

static void field_metadata_keeps_every_digit(void **state) {
    Fixture *f = *state;
    Field field = column("c", type_decimal(38, 7));
    field.metadata = "{\"n\":123456789012345678901234567890.10,\"x\":[null,{\"q\":\"\\\"é\"}]}";
    Metadata metadata = metadata_of(f, &field, 1);
    Transaction *transaction = begin(f);
    OK(transaction_set_metadata(transaction, &metadata, &f->err));
    OK(commit(f, transaction));
    const Type *schema = snapshot_metadata(latest(f, open_log(f)))->schema;
    assert_true(type_equals(schema, metadata.schema));
    assert_string_equal(schema->fields[0].metadata, field.metadata);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(features_are_refused_by_name_only_where_they_matter),
        TEST(a_new_table_has_the_lowest_protocol_that_it_needs),
        TEST(properties_are_checked_and_respelled),
        TEST(schemas_that_delta_cannot_store_are_refused),
        TEST(field_metadata_keeps_every_digit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
