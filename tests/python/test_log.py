"""The log as other writers and accidents leave it, and the checkpoints that Silt writes."""

import json
import os
import shutil
import time

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable


class Table:
    def __init__(self, silt):
        self.silt = silt
        self.path = silt.folder / "t"
        self.log = self.path / "_delta_log"
        self.name = f"delta.`{self.path}`"

    def create(self, appends=0, **properties):
        """Version n has the ids from 1 to n."""
        pairs = {"checkpointInterval": 4, **properties}.items()
        listed = ", ".join(f"'delta.{key}' = '{value}'" for key, value in pairs)
        self.silt.sql(
            f"CREATE TABLE {self.name} (id BIGINT, p STRING) PARTITIONED BY (p)"
            f" TBLPROPERTIES ({listed})"
        )
        self.append(range(1, appends + 1))

    def append(self, ids):
        self.silt.sql("".join(f"INSERT INTO {self.name} VALUES ({n}, 'a b%');" for n in ids))

    def ids(self, suffix=""):
        return sorted(row["id"] for row in self.silt.sql(f"SELECT id FROM {self.name} {suffix}"))

    def fails(self, error_class, suffix=""):
        return self.silt.fails(f"SELECT id FROM {self.name} {suffix}", error_class)

    def commit(self, version):
        return self.log / f"{version:020}.json"

    def checkpoint(self, version):
        return self.log / f"{version:020}.checkpoint.parquet"

    def actions(self, version, kind):
        lines = map(json.loads, self.commit(version).read_text().splitlines())
        return [line[kind] for line in lines if kind in line]

    def saved(self, version, kind):
        return [row for row in pq.read_table(self.checkpoint(version))[kind].to_pylist() if row]

    def write(self, version, *actions):
        self.commit(version).write_text("".join(json.dumps(action) + "\n" for action in actions))

    def clean(self, before):
        for version in range(before):
            self.commit(version).unlink()

    def remove_files_of(self, *versions):
        """So that only a query that skips them can succeed."""
        for version in versions:
            for add in self.actions(version, "add"):
                next(self.path.glob(f"*/{add['path'].split('/')[-1]}")).unlink()


@pytest.fixture
def table(silt):
    return Table(silt)


@pytest.mark.parametrize("hint", ["", "{", '{"version":4}', '{"version":7}', '{"version":99}'])
def test_a_bad_hint_is_ignored(table, hint):
    table.create(9)
    (table.log / "_last_checkpoint").write_text(hint)
    assert table.ids() == list(range(1, 10))


def test_older_files_stand_in_for_a_damaged_checkpoint(table):
    table.create(9)
    table.checkpoint(8).write_bytes(b"")
    table.clean(4)
    assert table.ids() == list(range(1, 10))
    table.commit(6).unlink()
    assert table.checkpoint(8).name in table.fails("FAILED_READ_FILE")


def test_a_checkpoint_in_parts_counts_only_when_it_is_whole(table):
    table.create(5)
    rows = pq.read_table(table.checkpoint(4))
    table.checkpoint(4).unlink()
    parts = [table.log / f"{4:020}.checkpoint.{n:010}.{2:010}.parquet" for n in (1, 2)]
    pq.write_table(rows[:3], parts[0])
    assert table.ids() == [1, 2, 3, 4, 5]
    table.clean(4)
    table.fails("DELTA_TRUNCATED_TRANSACTION_LOG")
    pq.write_table(rows[3:], parts[1])
    assert table.ids() == [1, 2, 3, 4, 5]


def test_stray_files_are_ignored(table):
    table.create(2)
    for name in (
        f"{3:020}.json.tmp",
        f"{1:020}.{9:020}.compacted.json",
        "9.json",
        "9" * 20 + ".json",
    ):
        (table.log / name).write_text("junk")
    assert table.ids() == [1, 2]


def test_missing_versions_are_named(table):
    table.create(7)
    table.clean(4)
    assert "[4, 7]" in table.fails("DELTA_VERSION_NOT_FOUND", "VERSION AS OF 3")
    table.commit(6).unlink()
    assert "version 6" in table.fails("DELTA_VERSIONS_NOT_CONTIGUOUS")


def test_a_commit_that_is_cut_short_is_an_error(table):
    table.create(1)
    text = table.commit(1).read_text()
    for size in (2, 3, 30):
        table.commit(1).write_text(text[:-size])
        assert f"{table.commit(1)}: line 2" in table.fails("MALFORMED_JSON")


def test_paths_are_compared_decoded_and_may_be_absolute(table):
    table.create(4)
    first, second = (table.actions(version, "add")[0] for version in (1, 2))
    table.write(
        5,
        {"remove": {"path": first["path"].replace("=", "%3d"), "dataChange": True}},
        {"add": second | {"path": f"file://{table.path}/{first['path']}"}},
    )
    assert table.ids() == [1, 2, 3, 4]
    table.write(6, {"remove": {"path": f"{table.path}/{first['path']}", "dataChange": True}})
    assert table.ids() == [2, 3, 4]


def test_commit_times_are_made_to_increase(table):
    table.create(3)
    for version, seconds in enumerate((10, 30, 20, 40)):
        os.utime(table.commit(version), (seconds, seconds))
    at = "TIMESTAMP AS OF '1970-01-01 00:00:{}'".format
    assert table.ids(at("29")) == []
    assert table.ids(at("30")) == [1]
    assert table.ids(at("30.001")) == [1, 2]
    assert table.ids(at("40")) == [1, 2, 3]
    table.fails("DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION", at("09"))
    table.fails("DELTA_TIMESTAMP_GREATER_THAN_COMMIT", at("41"))


def test_history_takes_any_commit_info(table):
    table.create()
    odd = {"operation": 7, "operationParameters": {"a": [1, {"b": None}]}, "readVersion": "x"}
    table.write(1, {"commitInfo": odd})
    table.write(2, {"commitInfo": []})
    rows = table.silt.sql(f"DESCRIBE HISTORY {table.name}")
    assert [row["operation"] for row in rows] == [None, "7", "CREATE TABLE"]
    assert rows[1]["operationParameters"] == {"a": '[1,{"b":null}]'}
    assert rows[1]["readVersion"] is None


def test_checkpoints_carry_the_whole_state(table):
    table.create(3)
    adds = [table.actions(version, "add")[0] for version in (1, 2, 3)]
    now = int(time.time() * 1000)
    table.write(
        4,
        {"add": adds[0] | {"tags": {"k": "v"}}},
        {"remove": {"path": adds[1]["path"], "deletionTimestamp": now, "dataChange": True}},
        {"remove": {"path": adds[2]["path"], "deletionTimestamp": 1, "dataChange": True}},
        *({"txn": {"appId": "app", "version": version}} for version in (1, 2)),
        *(
            {"domainMetadata": {"domain": domain, "configuration": "{}", "removed": removed}}
            for domain, removed in (("kept", False), ("gone", False), ("gone", True))
        ),
    )
    table.append(range(5, 13))
    table.clean(12)
    assert [add["tags"] for add in table.saved(12, "add")] == [[("k", "v")]] + [None] * 8
    assert [remove["path"] for remove in table.saved(12, "remove")] == [adds[1]["path"]]
    assert [txn["version"] for txn in table.saved(12, "txn")] == [2]
    assert [entry["domain"] for entry in table.saved(12, "domainMetadata")] == ["kept"]
    hint = json.loads((table.log / "_last_checkpoint").read_text())
    assert (hint["version"], hint["size"]) == (12, 14)
    theirs = DeltaTable(table.path).to_pyarrow_table()["id"].to_pylist()
    assert sorted(theirs) == table.ids() == [1, *range(5, 13)]


def test_statistics_as_a_struct_alone_still_skip_files(table):
    settings = {"checkpoint.writeStatsAsJson": "false", "checkpoint.writeStatsAsStruct": "true"}
    table.create(8, **settings)
    add = table.saved(8, "add")[0]
    assert "stats" not in add
    assert add["stats_parsed"]["maxValues"] == {"id": 1}
    assert add["partitionValues_parsed"] == {"p": "a b%"}
    assert DeltaTable(table.path).to_pyarrow_table().num_rows == 8
    table.remove_files_of(1, 7)
    assert table.ids("WHERE id BETWEEN 2 AND 3") == [2, 3]


def test_a_failed_checkpoint_does_not_fail_the_commit(table):
    table.create(3)
    table.checkpoint(4).mkdir()
    table.append([4, 5])
    assert table.ids() == [1, 2, 3, 4, 5]


def test_a_large_checkpoint_is_shared_between_threads(table):
    table.create(2)
    add = table.actions(1, "add")[0]
    stats = '{"numRecords":1,"minValues":{"id":%d},"maxValues":{"id":%d}}'
    others = (add | {"path": f"absent-{n}", "stats": stats % (n, n)} for n in range(100, 50_000))
    table.write(3, *({"add": other} for other in others))
    table.append([4])
    table.write(5, {"remove": {"path": "absent-40000", "dataChange": True}})
    table.clean(4)
    assert table.ids("WHERE id < 100 OR id = 40000") == [1, 2, 4]
    assert "absent-40001" in table.fails("FAILED_READ_FILE", "WHERE id = 40001")
    assert table.silt.sql(f"DESCRIBE DETAIL {table.name}")[0]["numFiles"] == 49_902


def test_a_partition_value_may_be_longer_than_a_folder_name(table):
    table.create()
    table.silt.sql(f"INSERT INTO {table.name} VALUES (1, repeat('é/', 300)), (2, '..')")
    moved = shutil.move(table.path, table.silt.folder / "moved")
    rows = table.silt.sql(f"SELECT p FROM delta.`{moved}` ORDER BY id")
    assert [row["p"] for row in rows] == ["é/" * 300, ".."]
