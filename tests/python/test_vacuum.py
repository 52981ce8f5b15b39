"""What VACUUM deletes, and all that it must leave."""

import json
import shutil

import pytest
from upkeep_tables import UNCHECKED, Table, age

BOTH_TYPES = pytest.mark.parametrize("kind", ["FULL", "LITE"])


@pytest.fixture
def table(silt):
    return Table(silt)


def plant(path, days=30):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("x")
    age(path, days)
    return path


@BOTH_TYPES
def test_deletes_what_was_removed_before_the_retention_period(table, kind):
    table.create(3).sql("DELETE FROM $t WHERE id = 1")
    table.let_days_pass(8)
    table.sql("DELETE FROM $t WHERE id = 2")
    (listed,) = table.sql(f"VACUUM $t {kind} DRY RUN")
    before = table.files()
    assert len(before) == 3 and table.versions()[-1] == 5
    assert table.sql(f"VACUUM $t {kind}") == [{"path": f"file:{table.path}"}]
    assert [f"file:{path}" for path in before if not path.exists()] == [listed["path"]]
    assert table.ids("VERSION AS OF 4") == [2, 3]
    end, start = table.sql("DESCRIBE HISTORY $t LIMIT 2")
    assert (start["operation"], end["operation"]) == ("VACUUM START", "VACUUM END")
    assert end["operationMetrics"]["numDeletedFiles"] == "1"
    assert "version 3" in table.fails("RESTORE $t TO VERSION AS OF 3", "FAILED_READ_FILE")


def test_checks_the_retention_period(table):
    table.create(1, deletedFileRetentionDuration="interval 2 hours")
    table.fails("VACUUM $t RETAIN 1.5 HOURS", "DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT")
    table.fails(UNCHECKED + "VACUUM $t RETAIN -1 HOURS", "DELTA_VACUUM_RETENTION_PERIOD_NEGATIVE")
    table.sql("VACUUM $t RETAIN 2 HOURS; VACUUM $t RETAIN 1e30 HOURS")
    assert table.ids() == [1]


def test_a_longer_retention_outlasts_the_tombstones(table):
    table.create(1, checkpointInterval=3)
    table.let_days_pass(40)
    table.sql("DELETE FROM $t")
    table.let_days_pass(10)
    table.append([2])
    table.sql("VACUUM $t RETAIN 720 HOURS")
    assert table.ids("VERSION AS OF 1") == [1]


def test_untracked_files_go_only_when_old_and_not_hidden(table):
    table.create(1)
    kept = [
        plant(table.path / "p=x" / "being-written.parquet", days=1),
        plant(table.path / "_checkpoints" / "state"),
        plant(table.path / ".note"),
        plant(table.path / "metadata" / "v1.metadata.json"),
        plant(table.path / "inner" / "part.parquet"),
        plant(table.path / "inner" / "_delta_log" / f"{0:020}.json"),
    ]
    stray = plant(table.path / "p=y" / "stray.parquet")
    gone = [stray, plant(stray.with_name(".stray.parquet.crc"))]
    gone.append(plant(table.path / "_change_data" / "stray.parquet"))
    table.sql("VACUUM $t LITE")
    assert all(path.exists() for path in gone)
    table.sql("VACUUM $t")
    assert all(path.exists() for path in kept) and not any(path.exists() for path in gone)
    age(stray.parent, 8)
    table.sql("VACUUM $t")
    assert not stray.parent.exists()


def test_a_partition_column_may_start_with_an_underscore(table):
    table.sql("CREATE TABLE $t PARTITIONED BY (_p) AS SELECT 1 AS id, 'x' AS _p; DELETE FROM $t")
    table.sql(UNCHECKED + "VACUUM $t RETAIN 0 HOURS")
    assert table.files() == []


@BOTH_TYPES
def test_never_leaves_the_table(table, silt, kind):
    table.create(1)
    outside = plant(silt.folder / "outside" / "precious.parquet")
    (table.path / "link").symlink_to(outside.parent)
    (table.path / "file-link").symlink_to(outside)
    paths = ["link/precious.parquet", "file-link", "../outside/precious.parquet", outside.as_uri()]
    table.write_commit(2, *({"remove": {"path": path, "deletionTimestamp": 1}} for path in paths))
    table.sql(UNCHECKED + f"VACUUM $t {kind} RETAIN 0 HOURS")
    assert outside.exists() and table.ids() == [1]


@BOTH_TYPES
def test_keeps_a_live_file_however_the_log_spells_it(table, silt, kind):
    table.create(3)
    (silt.folder / "alias").symlink_to(table.path)
    adds = [table.actions(version, "add")[0] for version in (1, 2, 3)]
    prefixes = [f"file:{table.path}/", f"{silt.folder}/alias/", "./"]
    table.write_commit(
        4,
        *({"remove": {"path": add["path"], "deletionTimestamp": 1}} for add in adds),
        *({"add": add | {"path": p + add["path"]}} for p, add in zip(prefixes, adds, strict=True)),
    )
    for name in (table, Table(silt, "alias")):
        name.sql(UNCHECKED + f"VACUUM $t {kind} RETAIN 0 HOURS")
    assert table.ids() == [1, 2, 3]


@BOTH_TYPES
def test_keeps_vectors_and_change_files_while_a_version_needs_them(table, kind):
    table.create(enableDeletionVectors=True, enableChangeDataFeed=True)
    table.sql("INSERT INTO $t SELECT id, 'a' FROM range(5); DELETE FROM $t WHERE id = 0")
    table.sql("DELETE FROM $t WHERE id = 1")
    table.let_days_pass(8)
    table.sql("UPDATE $t SET id = 9 WHERE id = 2")
    for path in table.files("*"):
        age(path, 8)
    assert len(table.files("*.bin")) == 3
    table.sql(f"VACUUM $t {kind}")
    assert len(table.files("*.bin")) == 2
    assert table.ids("VERSION AS OF 3") == [2, 3, 4] and table.ids() == [3, 4, 9]
    assert len(table.sql(f"SELECT * FROM table_changes_by_path('{table.path}', 4, 4)")) == 2
    table.sql(UNCHECKED + f"VACUUM $t {kind} RETAIN 0 HOURS")
    assert len(table.files("*.bin")) == 1 and table.files("cdc-*") == []
    assert table.ids() == [3, 4, 9]


def test_lite_needs_the_log_since_the_last_vacuum(table):
    table.create(2, checkpointInterval=2)
    table.commit(0).unlink()
    table.fails("VACUUM $t LITE", "DELTA_CANNOT_VACUUM_LITE")
    table.let_days_pass(8)
    table.sql("VACUUM $t; VACUUM $t LITE")


def test_refuses_a_table_that_it_may_misread(table):
    table.create(1)
    stray = plant(table.path / "stray")
    checksum = table.commit(1).with_suffix(".crc")
    checksum.write_text(json.dumps({"numFiles": 2, "tableSizeBytes": 9}))
    table.fails("VACUUM $t", "DELTA_TXN_LOG_FAILED_INTEGRITY")
    protocol = {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["novel"]}
    table.write_commit(2, {"protocol": protocol})
    assert "novel" in table.fails("VACUUM $t", "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE")
    assert stray.exists()


@pytest.mark.parametrize("depth", ["SHALLOW", "DEEP"])
def test_a_clone_never_touches_its_source(table, silt, depth):
    table.create(enableDeletionVectors=True, enableRowTracking=True)
    table.sql("INSERT INTO $t SELECT id, id % 2 FROM range(6); DELETE FROM $t WHERE id < 2")
    before = {path: path.read_bytes() for path in table.path.rglob("*") if path.is_file()}
    clone = Table(silt, "clone")
    clone.sql(f"CREATE TABLE $t {depth} CLONE {table.name}")
    clone.sql("DELETE FROM $t WHERE id IN (2, 3, 5); INSERT INTO $t VALUES (7, '1')")
    clone.sql(UNCHECKED + "VACUUM $t LITE RETAIN 0 HOURS; VACUUM $t RETAIN 0 HOURS")
    assert before == {path: path.read_bytes() for path in table.path.rglob("*") if path.is_file()}
    if depth == "DEEP":
        shutil.rmtree(table.path)
    assert clone.ids() == [4, 7]
    clone.sql("INSERT INTO $t VALUES (8, '1')")
    assert len({row["r"] for row in clone.sql("SELECT _metadata.row_id AS r FROM $t")}) == 3
