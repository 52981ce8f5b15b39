"""RESTORE, CONVERT, FSCK, manifests and DROP FEATURE, as they show in a table's files."""

import json
import math
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from upkeep_tables import UNCHECKED, Table

MANIFESTS = "'delta.compatibility.symlinkFormatManifest.enabled' = 'true'"


@pytest.fixture
def table(silt):
    return Table(silt)


def test_restore_by_time_brings_back_an_older_deletion_vector(table):
    table.create(enableDeletionVectors=True, enableInCommitTimestamps=True, checkpointInterval=4)
    table.sql("INSERT INTO $t SELECT id, 'a' FROM range(4); DELETE FROM $t WHERE id = 0")
    table.sql("DELETE FROM $t WHERE id = 1")
    millis = table.actions(2, "commitInfo")[0]["inCommitTimestamp"]
    table.sql(f"RESTORE $t TO TIMESTAMP AS OF timestamp_millis({millis})")
    assert table.ids() == [1, 2, 3]
    table.sql("RESTORE $t TO VERSION AS OF 1")
    assert table.ids() == [0, 1, 2, 3]


def test_restore_keeps_the_protocol(table):
    table.create(1).sql("ALTER TABLE $t SET TBLPROPERTIES (delta.checkpointPolicy = 'v2')")
    table.sql("RESTORE $t TO VERSION AS OF 1")
    assert "v2Checkpoint" in table.detail()["tableFeatures"]
    assert table.detail()["properties"] == {}


def test_restore_hands_out_no_identity_or_column_id_twice(table):
    table.sql(
        "CREATE TABLE $t (id BIGINT GENERATED ALWAYS AS IDENTITY, a INT)"
        " TBLPROPERTIES (delta.columnMapping.mode = 'name'); INSERT INTO $t (a) VALUES (1);"
        "ALTER TABLE $t ADD COLUMN b INT; INSERT INTO $t (a) VALUES (2);"
        "RESTORE $t TO VERSION AS OF 1; INSERT INTO $t (a) VALUES (3)"
    )
    assert set(table.ids()) & set(table.ids("VERSION AS OF 3")) == {1} and len(table.ids()) == 2
    assert table.detail()["properties"]["delta.columnMapping.maxColumnId"] == "3"


def test_a_shallow_clone_spells_paths_as_java_does(table):
    table.create().sql("INSERT INTO $t VALUES (1, 'a:b +é')")
    clone = Table(table.silt, "clone")
    clone.sql(f"CREATE TABLE $t SHALLOW CLONE {table.name}")
    assert clone.actions(0, "add")[0]["path"].startswith(f"file:{table.path}/p=a%253Ab%20+é/")
    assert clone.ids() == [1]


def test_clones_keep_mapped_and_clustering_columns(table):
    table.sql(
        "CREATE TABLE $t (a INT) CLUSTER BY (a) TBLPROPERTIES (delta.columnMapping.mode = 'id');"
        "INSERT INTO $t VALUES (1); ALTER TABLE $t RENAME COLUMN a TO id"
    )
    clone = Table(table.silt, "clone")
    clone.sql(f"CREATE TABLE $t CLONE {table.name}; INSERT INTO $t VALUES (2)")
    assert clone.ids() == [1, 2] and clone.detail()["clusteringColumns"] == ["id"]


@pytest.mark.parametrize("name", ["typeWidening", "typeWidening-preview"])
def test_dropping_type_widening_rewrites_narrow_files(table, name):
    table.sql(
        f"CREATE TABLE $t (id INT) TBLPROPERTIES ('delta.feature.{name}' = 'supported');"
        "ALTER TABLE $t SET TBLPROPERTIES (delta.enableTypeWidening = true);"
        "INSERT INTO $t VALUES (1); ALTER TABLE $t ALTER COLUMN id TYPE BIGINT"
    )
    assert table.detail()["tableFeatures"] == ["appendOnly", "invariants", name]
    table.sql("ALTER TABLE $t DROP FEATURE typeWidening")
    assert table.detail()["minReaderVersion"] == 1 and table.ids() == [1]
    assert "typeChanges" not in table.actions(table.versions()[-1], "metaData")[0]["schemaString"]
    table.sql(UNCHECKED + "VACUUM $t RETAIN 0 HOURS")
    assert [pq.read_schema(path).types for path in table.files()] == [[pa.int64()]]


def test_convert_takes_only_the_statistics_that_it_can_trust(table):
    table.path.mkdir()
    rows = {
        "id": [5, None, None, None, 1, 9],
        "real": [1.0, math.nan, 2.0, 3.0, 4.0, 5.0],
        "at": [datetime(2024, 1, 1, tzinfo=UTC)] * 6,
        "nested": [{"text": "b"}, None, {"text": "a"}, {"text": None}, None, {"text": "c"}],
        "list": [[1], [], None, [None], [2], [3]],
    }
    file = table.path / "one two.parquet"
    pq.write_table(pa.table(rows), file, row_group_size=2, use_deprecated_int96_timestamps=True)
    table.sql(f"CONVERT TO DELTA parquet.`{table.path}`")
    (add,) = table.actions(0, "add")
    assert add["path"] == "one%20two.parquet"
    assert json.loads(add["stats"]) == {
        "numRecords": 6,
        "minValues": {"id": 1, "real": 1.0, "nested": {"text": "a"}},
        "maxValues": {"id": 9, "nested": {"text": "c"}},
        "nullCount": {"id": 3, "real": 0, "nested": {"text": 3}},
    }


def test_convert_without_statistics(table):
    table.sql(f"INSERT OVERWRITE DIRECTORY '{table.path}' USING parquet SELECT * FROM range(2)")
    table.sql(f"CONVERT TO DELTA parquet.`{table.path}` NO STATISTICS")
    assert "stats" not in table.actions(0, "add")[0]
    assert table.ids("WHERE id > 0") == [1]


def test_fsck_forgets_missing_files(table):
    table.create(1)
    table.files()[0].unlink()
    table.append([2])
    (found,) = table.sql("FSCK REPAIR TABLE $t DRY RUN")
    assert found["dataFilePath"] == table.actions(1, "add")[0]["path"] and found["dataFileMissing"]
    table.fails("SELECT * FROM $t", "FAILED_READ_FILE")
    assert table.sql("FSCK REPAIR TABLE $t; FSCK REPAIR TABLE $t") == [found]
    assert table.ids() == [2] and table.versions()[-1] == 3


def test_fsck_never_brings_deleted_rows_back(table):
    table.create(enableDeletionVectors=True)
    table.sql("INSERT INTO $t SELECT id, 'a' FROM range(4); DELETE FROM $t WHERE id = 0")
    table.fails("GENERATE symlink_format_manifest FOR TABLE $t", "DELTA_UNSUPPORTED_GENERATE")
    table.fails(
        f"ALTER TABLE $t SET TBLPROPERTIES (delta.enableDeletionVectors = false, {MANIFESTS})",
        "DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED.EXISTING",
    )
    table.files("*.bin")[0].unlink()
    assert table.sql("FSCK REPAIR TABLE $t DRY RUN")[0]["deletionVectorFileMissing"]
    table.fails("FSCK REPAIR TABLE $t", "FAILED_READ_FILE")


def manifests(table):
    files = (table.path / "_symlink_format_manifest").rglob("manifest")
    return {path.parent.name: path.read_text().splitlines() for path in files}


def test_manifests(table):
    table.create(2).fails("GENERATE other FOR TABLE $t", "DELTA_MODE_NOT_SUPPORTED")
    table.sql("GENERATE symlink_format_manifest FOR TABLE $t")
    generated = {"p=a b%25": [f"file:{path}" for path in table.files()]}
    table.sql("INSERT INTO $t VALUES (3, NULL)")
    assert manifests(table) == generated
    table.sql(f"ALTER TABLE $t SET TBLPROPERTIES ({MANIFESTS}); DELETE FROM $t WHERE id < 3")
    (file,) = (table.path / "p=__HIVE_DEFAULT_PARTITION__").iterdir()
    assert manifests(table) == {file.parent.name: [f"file:{file}"]}


@pytest.mark.parametrize(
    ("feature", "error_class"),
    [
        ("novel", "DROP_UNSUPPORTED_CLIENT_FEATURE"),
        ("checkpointInterval", "DROP_FEATURE_IS_DELTA_PROPERTY"),
        ("appendOnly", "DROP_NONREMOVABLE_FEATURE"),
        ("v2Checkpoint", "DROP_FEATURE_NOT_PRESENT"),
        ("domainMetadata", "DROP_DEPENDENT_FEATURE"),
        ("rowTracking TRUNCATE HISTORY", "DROP_HISTORY_TRUNCATION_NOT_ALLOWED"),
    ],
)
def test_drop_feature_refusals(table, feature, error_class):
    table.create(enableRowTracking=True)
    table.fails(f"ALTER TABLE $t DROP FEATURE {feature}", f"DELTA_FEATURE_{error_class}")
    assert table.versions() == [0]


@pytest.mark.parametrize(
    ("feature", "properties", "left"),
    [
        ("inCommitTimestamp", {"enableInCommitTimestamps": True}, set()),
        ("rowTracking", {"enableRowTracking": True}, {"domainMetadata"}),
        ("domainMetadata", {"feature_domainMetadata": "supported"}, set()),
        ("checkConstraints", {"minWriterVersion": 3}, set()),
        ("v2Checkpoint", {"checkpointPolicy": "v2"}, {"checkpointProtection"}),
        ("deletionVectors", {"enableDeletionVectors": True}, {"checkpointProtection"}),
        ("columnMapping", {"columnMapping_mode": "name"}, {"checkpointProtection"}),
    ],
)
def test_drop_feature(table, feature, properties, left):
    table.create(**properties)
    table.sql("INSERT INTO $t SELECT id, 'a' FROM range(3); DELETE FROM $t WHERE id = 0")
    table.sql(f"ALTER TABLE $t DROP FEATURE '{feature}'")
    detail = table.detail()
    assert set(detail["tableFeatures"]) == {"appendOnly", "invariants"} | left
    assert (detail["minReaderVersion"], detail["minWriterVersion"]) == (1, 7 if left else 2)
    table.append([3])
    assert table.ids() == [1, 2, 3] and table.ids("VERSION AS OF 1") == [0, 1, 2]


@pytest.mark.parametrize("truncates", [False, True])
def test_dropped_vectors_leave_no_tombstone_for_a_live_file(table, truncates):
    table.create(enableDeletionVectors=True, checkpointInterval=1)
    table.sql("INSERT INTO $t SELECT id, 'a' FROM range(3); DELETE FROM $t WHERE id = 0")
    table.sql("RESTORE $t TO VERSION AS OF 1")
    drop = "ALTER TABLE $t DROP FEATURE deletionVectors" + " TRUNCATE HISTORY" * truncates
    if truncates:
        table.fails(drop, "DELTA_FEATURE_DROP_WAIT_FOR_RETENTION_PERIOD")
        table.let_days_pass(2)
    table.sql(drop)
    rows = pq.read_table(max(table.log.glob("*.checkpoint.parquet"))).to_pylist()
    assert all(row["remove"].get("deletionVector") for row in rows if row["remove"])
    assert table.ids() == [0, 1, 2]


def test_a_replaced_clone_gains_the_row_ids_of_its_source(table):
    clone = "CREATE OR REPLACE TABLE twin SHALLOW CLONE $t;"
    table.create(2).sql(clone + "ALTER TABLE $t SET TBLPROPERTIES (delta.enableRowTracking = true)")
    table.sql(clone)
    rows = "SELECT id, _metadata.row_id FROM {} ORDER BY id"
    assert table.sql(rows.format("twin")) == table.sql(rows.format("$t"))


def test_protected_checkpoints_expire_together(table):
    table.create(2, checkpointPolicy="v2", checkpointInterval=2)
    table.let_days_pass(40)
    table.sql("ALTER TABLE $t SET TBLPROPERTIES (delta.enableExpiredLogCleanup = false)")
    table.sql("ALTER TABLE $t DROP FEATURE v2Checkpoint")
    dropped = table.versions()[-1]
    properties = table.detail()["properties"]
    assert properties["delta.requireCheckpointProtectionBeforeVersion"] == str(dropped)
    table.sql("ALTER TABLE $t SET TBLPROPERTIES (delta.enableExpiredLogCleanup = true)")
    table.append([3, 4])
    drop = "ALTER TABLE $t DROP FEATURE checkpointProtection"
    table.fails(drop, "DELTA_FEATURE_CAN_ONLY_DROP_CHECKPOINT_PROTECTION")
    table.fails(drop + " TRUNCATE HISTORY", "DELTA_FEATURE_DROP_CHECKPOINT_PROTECTION_WAIT")
    assert table.versions()[0] == 0
    table.let_days_pass(2)
    table.sql(drop + " TRUNCATE HISTORY")
    assert table.versions()[0] >= dropped
    assert table.detail()["minWriterVersion"] == 2 and table.ids() == [1, 2, 3, 4]


def test_drop_feature_by_truncating_history(table):
    table.create(2, checkpointPolicy="v2")
    drop = "ALTER TABLE $t DROP FEATURE v2Checkpoint TRUNCATE HISTORY"
    table.fails(drop, "DELTA_FEATURE_DROP_WAIT_FOR_RETENTION_PERIOD")
    table.fails(drop, "DELTA_FEATURE_DROP_HISTORICAL_VERSIONS_EXIST")
    table.let_days_pass(2)
    table.sql(drop)
    assert table.versions() == [4, 5]
    assert table.detail()["minWriterVersion"] == 2 and table.ids() == [1, 2]
