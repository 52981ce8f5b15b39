/* Two transactions from one version: which of them may both commit. */
#include <unistd.h>

#include "delta_support.h"

static Metadata id_and_part(Fixture *f, bool partitioned) {
    Field fields[] = {column("id", type_simple(TYPE_LONG)), column("part", type_simple(TYPE_LONG))};
    Metadata metadata = metadata_of(f, fields, 2);
    if (partitioned)
        OK(LIST_PUSH(&f->arena, metadata.partition_columns, 1, &f->err));
    return metadata;
}

static const char *add(Fixture *f, Transaction *transaction, int part) {
    Value value = value_integer(part);
    ColumnSummary columns[2] = {{.min = value, .max = value}, {.min = value, .max = value}};
    WrittenFile file = {
        .size_bytes = 1, .row_count = 1, .partition_values = &value, .columns = columns};
    SCOPED(output_close) OutputFile *output = NULL;
    OK(transaction_new_file(transaction, &value, ".parquet", &file.location, &f->err));
    OK(output_open(f->budget, file.location, OUTPUT_NEW, &output, &f->err));
    OK(output_finish(output, &f->err));
    OK(transaction_add_file(transaction, &file, &f->err));
    return file.location;
}

/* A table with one file for part 1 and one for part 2. */
static void create(Fixture *f, bool partitioned) {
    Transaction *transaction = begin(f);
    Metadata metadata = id_and_part(f, partitioned);
    OK(transaction_set_metadata(transaction, &metadata, &f->err));
    add(f, transaction, 1);
    add(f, transaction, 2);
    OK(commit(f, transaction));
}

static FileQuery part_is(Fixture *f, Transaction *transaction, int part) {
    return comparing(f, transaction_metadata(transaction)->schema, 1, COMPARE_EQUAL,
                     value_integer(part));
}

static Transaction *reading(Fixture *f, int part) {
    Transaction *transaction = begin(f);
    FileQuery query = part_is(f, transaction, part);
    FileSelection selection;
    OK(transaction_read_files(transaction, &query, &f->arena, &selection, &f->err));
    assert_int_equal(selection.files.count, 1);
    return transaction;
}

/* Removes a file without having read it. */
static Transaction *removing(Fixture *f, int part) {
    Transaction *transaction = begin(f);
    FileSelection selection =
        select_files(f, transaction_snapshot(transaction), part_is(f, transaction, part));
    OK(transaction_remove_file(transaction, &selection.files.items[0], &f->err));
    return transaction;
}

static Transaction *appending(Fixture *f, int part) {
    Transaction *transaction = begin(f);
    add(f, transaction, part);
    return transaction;
}

static size_t file_count(Fixture *f) {
    return select_files(f, latest(f, open_log(f)), (FileQuery){0}).files.count;
}

static void blind_appends_all_land(void **state) {
    Fixture *f = *state;
    create(f, false);
    Transaction *appends[25];
    for (size_t i = 0; i < COUNT_OF(appends); i++)
        appends[i] = appending(f, 1);
    OK(commit(f, removing(f, 1)));
    for (size_t i = 0; i < COUNT_OF(appends); i++)
        OK(commit(f, appends[i]));
    assert_int_equal(file_count(f), 26);
    assert_int_equal(
        access(fixture_path(f, "t/_delta_log/00000000000000000020.checkpoint.parquet"), F_OK), 0);
}

static void an_append_conflicts_with_any_read_without_partitions(void **state) {
    Fixture *f = *state;
    create(f, false);
    Transaction *loser = reading(f, 1);
    OK(commit(f, appending(f, 2)));
    FAILS(commit(f, loser), ERR_DELTA_CONCURRENT_APPEND__WITHOUT_HINT);
}

static void an_append_conflicts_only_with_a_read_of_its_partition(void **state) {
    Fixture *f = *state;
    create(f, true);
    Transaction *same = reading(f, 1);
    Transaction *other = reading(f, 2);
    OK(commit(f, appending(f, 1)));
    OK(commit(f, other));
    FAILS(commit(f, same), ERR_DELTA_CONCURRENT_APPEND__WITH_PARTITION_HINT);
}

static void a_removal_conflicts_with_a_read_or_removal_of_that_file(void **state) {
    Fixture *f = *state;
    create(f, false);
    Transaction *reader = reading(f, 1);
    Transaction *remover = removing(f, 1);
    Transaction *other_reader = reading(f, 2);
    Transaction *other_remover = removing(f, 2);
    OK(commit(f, removing(f, 1)));
    FAILS(commit(f, reader), ERR_DELTA_CONCURRENT_DELETE_READ__WITHOUT_HINT);
    FAILS(commit(f, remover), ERR_DELTA_CONCURRENT_DELETE_DELETE__WITHOUT_HINT);
    OK(commit(f, other_reader));
    OK(commit(f, other_remover));
    assert_int_equal(file_count(f), 0);
}

static void new_metadata_conflicts_with_a_blind_append(void **state) {
    Fixture *f = *state;
    create(f, false);
    Transaction *loser = appending(f, 1);
    Transaction *winner = begin(f);
    Metadata metadata = id_and_part(f, false);
    OK(transaction_set_metadata(winner, &metadata, &f->err));
    OK(commit(f, winner));
    FAILS(commit(f, loser), ERR_DELTA_METADATA_CHANGED);
}

static void a_new_protocol_is_passed_only_if_it_is_a_supported_upgrade(void **state) {
    Fixture *f = *state;
    create(f, false);
    Transaction *passes = appending(f, 1);
    Transaction *upgrades = begin(f);
    Metadata metadata = id_and_part(f, false);
    OK(properties_set(&f->arena, &metadata.configuration, "delta.minWriterVersion", "3", &f->err));
    OK(transaction_set_metadata(upgrades, &metadata, &f->err));
    write_commit(f, 1, "{'protocol':{'minReaderVersion':1,'minWriterVersion':4}}");
    OK(commit(f, passes));
    FAILS(commit(f, upgrades), ERR_DELTA_PROTOCOL_CHANGED);

    Transaction *meets_downgrade = appending(f, 1);
    write_commit(f, 3, "{'protocol':{'minReaderVersion':1,'minWriterVersion':1}}");
    FAILS(commit(f, meets_downgrade), ERR_DELTA_PROTOCOL_CHANGED);

    Transaction *meets_unknown = appending(f, 1);
    write_commit(f, 4,
                 "{'protocol':{'minReaderVersion':1,'minWriterVersion':7,'writerFeatures':['x']}}");
    FAILS(commit(f, meets_unknown), ERR_DELTA_UNSUPPORTED_FEATURES_FOR_WRITE);
}

static void writers_of_one_application_conflict(void **state) {
    Fixture *f = *state;
    create(f, false);
    const char *const ids[] = {"a", "b", "a"};
    Transaction *writers[3];
    for (size_t i = 0; i < 3; i++) {
        writers[i] = appending(f, 1);
        OK(transaction_set_app_version(writers[i], ids[i], (int64_t)i + 5, &f->err));
    }
    OK(commit(f, writers[0]));
    OK(commit(f, writers[1]));
    FAILS(commit(f, writers[2]), ERR_DELTA_CONCURRENT_TRANSACTION);
    bool found;
    int64_t version;
    OK(snapshot_app_version(latest(f, open_log(f)), "a", &found, &version, &f->err));
    assert_true(found && version == 5);
}

static void the_second_creator_loses_and_takes_its_files_away(void **state) {
    Fixture *f = *state;
    Transaction *loser;
    Metadata metadata = id_and_part(f, false);
    OK(transaction_begin(open_log(f), NULL, &loser, &f->err));
    OK(transaction_set_metadata(loser, &metadata, &f->err));
    const char *file;
    OK(arena_text(&f->arena, slice_of(add(f, loser, 1)), &file, &f->err));
    create(f, false);
    FAILS(commit(f, loser), ERR_DELTA_PROTOCOL_CHANGED);
    assert_int_equal(access(file, F_OK), 0);
    transaction_destroy(&loser);
    assert_int_equal(access(file, F_OK), -1);
    assert_int_equal(file_count(f), 2);
}

static void a_session_sees_other_writers_and_a_table_made_anew(void **state) {
    Fixture *f = *state;
    create(f, false);
    DeltaLog *session = open_log(f);
    Snapshot *first = latest(f, session);
    assert_ptr_equal(latest(f, session), first);
    OK(commit(f, appending(f, 1)));
    assert_int_equal(snapshot_version(latest(f, session)), 1);

    Transaction *stale = appending(f, 1);
    assert_int_equal(rename(fixture_path(f, "t"), fixture_path(f, "old")), 0);
    create(f, true);
    OK(commit(f, appending(f, 1)));
    assert_int_equal(snapshot_metadata(latest(f, session))->partition_columns.count, 1);
    FAILS(commit(f, stale), ERR_DELTA_CONCURRENT_WRITE);
}

/* Reads the table, removes a file, loses one race and writes a checkpoint. */
static Status remove_in_race(Fixture *f, const Runtime *runtime, int winning_version) {
    SCOPED(arena_release) Arena arena = {.budget = runtime->budget};
    SCOPED(delta_log_close) DeltaLog *log = NULL;
    SCOPED(snapshot_release) Snapshot *snapshot = NULL;
    SCOPED(transaction_destroy) Transaction *transaction = NULL;
    FileSelection selection;
    TRY(delta_log_open(runtime, fixture_path(f, "t"), &log, &f->err));
    TRY(snapshot_latest(log, &snapshot, &f->err));
    TRY(transaction_begin(log, snapshot, &transaction, &f->err));
    FileQuery query = part_is(f, transaction, 2);
    TRY(transaction_read_files(transaction, &query, &arena, &selection, &f->err));
    TRY(transaction_remove_file(transaction, &selection.files.items[0], &f->err));
    write_commit(f, winning_version, "{'txn':{'appId':'a','version':1}}");
    return commit(f, transaction);
}

static void a_lack_of_memory_leaves_the_old_version_or_the_new(void **state) {
    Fixture *f = *state;
    create(f, true);
    for (int version = 1; version <= 18; version++)
        OK(commit(f, appending(f, 1)));
    const char *log = fixture_path(f, "t/_delta_log/000000000000000000");
    const char *winner;
    const char *own;
    const char *checkpoint;
    OK(arena_printf(&f->arena, &winner, &f->err, "%s19.json", log));
    OK(arena_printf(&f->arena, &own, &f->err, "%s20.json", log));
    OK(arena_printf(&f->arena, &checkpoint, &f->err, "%s20.checkpoint.parquet", log));
    for (size_t limit = 256; access(checkpoint, F_OK) != 0; limit += limit / 24) {
        remove(winner);
        remove(own);
        Runtime runtime = {.batch_rows = BATCH_ROWS};
        OK(budget_create(limit, &runtime.budget, &f->err));
        bool committed = remove_in_race(f, &runtime, 19) == STATUS_OK;
        assert_true(committed || f->err.error_class == ERR_OUT_OF_MEMORY);
        assert_int_equal(budget_used_bytes(runtime.budget), 0);
        budget_release(&runtime.budget);
        assert_int_equal(file_count(f), committed ? 19 : 20);
    }
}

static Transaction *setting(Fixture *f, const char *domain, const char *configuration) {
    Transaction *transaction = begin(f);
    OK(transaction_set_domain(transaction, domain, configuration, &f->err));
    return transaction;
}

static void writers_of_one_domain_conflict(void **state) {
    Fixture *f = *state;
    create(f, false);
    OK(commit(f, setting(f, "old", "1")));
    Transaction *same = setting(f, "old", "2");
    Transaction *other = setting(f, "new", "3");
    OK(commit(f, setting(f, "old", NULL)));
    assert_int_equal(commit(f, same), STATUS_FAILED);
    assert_int_equal(f->err.error_class, ERR_DELTA_CONCURRENT_TRANSACTION);
    OK(commit(f, other));
    Properties domains;
    OK(snapshot_domains(latest(f, open_log(f)), &f->arena, &domains, &f->err));
    assert_int_equal(domains.count, 1);
    assert_string_equal(properties_get(&domains, "new"), "3");
}

static void moving_rows_passes_an_append_but_dropping_a_feature_does_not(void **state) {
    Fixture *f = *state;
    create(f, false);
    Transaction *moving = reading(f, 1);
    Transaction *dropping = begin(f);
    transaction_keep_rows(moving);
    transaction_exclude_others(dropping);
    OK(commit(f, appending(f, 1)));
    OK(commit(f, moving));
    assert_int_equal(commit(f, dropping), STATUS_FAILED);
    assert_int_equal(f->err.error_class, ERR_DELTA_FEATURE_DROP_CONFLICT_REVALIDATION_FAIL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(blind_appends_all_land),
        TEST(an_append_conflicts_with_any_read_without_partitions),
        TEST(an_append_conflicts_only_with_a_read_of_its_partition),
        TEST(a_removal_conflicts_with_a_read_or_removal_of_that_file),
        TEST(new_metadata_conflicts_with_a_blind_append),
        TEST(a_new_protocol_is_passed_only_if_it_is_a_supported_upgrade),
        TEST(writers_of_one_application_conflict),
        TEST(writers_of_one_domain_conflict),
        TEST(moving_rows_passes_an_append_but_dropping_a_feature_does_not),
        TEST(the_second_creator_loses_and_takes_its_files_away),
        TEST(a_session_sees_other_writers_and_a_table_made_anew),
        TEST(a_lack_of_memory_leaves_the_old_version_or_the_new),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
