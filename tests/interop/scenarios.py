"""What Silt and another engine must manage together, whichever of them starts.

An engine has the methods of SqlEngine, and checkpoints every third commit.
Rows go in and out as Arrow tables.
"""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from rows import assert_same_rows

POINT = pa.struct({"x": pa.int32(), "label": pa.string()})
SAMPLES = {
    "flag": pa.array([True, False, None]),
    "tiny": pa.array([-128, 127, None, 0], pa.int8()),
    "small": pa.array([-32768, 32767, None], pa.int16()),
    "n": pa.array([-(2**31), 2**31 - 1, None, 7, 0], pa.int32()),
    "big": pa.array([-(2**63), 2**63 - 1, None], pa.int64()),
    "single": pa.array([1.5, -0.0, float("nan"), None], pa.float32()),
    "real": pa.array([0.1, float("-inf"), float("nan"), None, 1e300]),
    "price": pa.array([Decimal("12.30"), Decimal("0.05"), None], pa.decimal128(9, 2)),
    "total": pa.array([Decimal("-99999999999999.9999"), None], pa.decimal128(18, 4)),
    "huge": pa.array(
        [Decimal("9" * 28 + "." + "9" * 10), Decimal(-1), None], pa.decimal128(38, 10)
    ),
    "text": pa.array(["", "é日本🙂", "long " * 50, None, 'quote " and \\']),
    "region": pa.array(["a b", "x=y/z", "100%", "é", None, "it's: +#?"]),
    "bytes": pa.array([b"", b"\x00\xff", None]),
    "day": pa.array([date(1969, 12, 31), date(2024, 2, 29), None, date(9999, 12, 31)]),
    "instant": pa.array(
        [datetime(2024, 3, 1, 1, 2, 3, 456789, UTC), datetime(1960, 1, 1, tzinfo=UTC), None],
        pa.timestamp("us", "UTC"),
    ),
    "wall": pa.array([datetime(2024, 3, 31, 2, 30, 0, 1), None], pa.timestamp("us")),
    "point": pa.array([{"x": 1, "label": "a"}, {"x": None, "label": None}, None], POINT),
    "points": pa.array([[{"x": 1, "label": None}, None], [], None], pa.list_(POINT)),
    "lookup": pa.array(
        [[("a", [1, None]), ("b", None)], [], None], pa.map_(pa.string(), pa.list_(pa.int64()))
    ),
}
PARTITIONINGS = [[], ["region"], ["day", "flag"], ["n", "price"], ["instant"], ["wall"]]


def sample_rows(ids, shift=0):
    columns = {
        name: values.take([(number + shift) % len(values) for number in ids])
        for name, values in SAMPLES.items()
    }
    return pa.table({"id": pa.array(ids, pa.int64()), **columns})


class SqlEngine:
    """An engine that speaks Spark SQL. A subclass supplies execute and query."""

    def __init__(self, folder):
        self.folder = folder

    def source(self, rows):
        path = self.folder / f"source-{len(list(self.folder.iterdir()))}.parquet"
        pq.write_table(rows, path)
        return f"SELECT * FROM parquet.`{path}`"

    def create(self, path, rows, partition_by):
        partitioning = f"PARTITIONED BY ({', '.join(partition_by)})" if partition_by else ""
        self.execute(
            f"CREATE TABLE delta.`{path}` USING DELTA {partitioning} "
            f"TBLPROPERTIES ('delta.checkpointInterval' = '3') AS {self.source(rows)}"
        )

    def append(self, path, rows):
        self.execute(f"INSERT INTO delta.`{path}` {self.source(rows)}")

    def update(self, path, column, value, where):
        self.execute(f"UPDATE delta.`{path}` SET {column} = {value} WHERE {where}")

    def delete(self, path, where):
        self.execute(f"DELETE FROM delta.`{path}` WHERE {where}")

    def upsert(self, path, rows):
        self.execute(
            f"MERGE INTO delta.`{path}` t USING ({self.source(rows)}) s ON t.id = s.id "
            "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
        )

    def read(self, path, where="true", version=None):
        as_of = "" if version is None else f"VERSION AS OF {version}"
        return self.query(f"SELECT * FROM delta.`{path}` {as_of} WHERE {where}")


class SiltEngine(SqlEngine):
    def __init__(self, silt):
        super().__init__(silt.folder)
        self.execute, self.query = silt.sql, silt.arrow


class SharedTable:
    """A table and the rows it should hold. Every engine reads it back after each change."""

    def __init__(self, path, creator, other, partition_by):
        self.path, self.engines, self.rows = path, (creator, other), {}
        rows = sample_rows(range(30))
        creator.create(path, rows, partition_by)
        self.put(rows)

    def check(self):
        for engine in self.engines:
            actual = engine.read(self.path).to_pylist()
            assert_same_rows(actual, self.rows.values(), f"read by {type(engine).__name__}")

    def put(self, rows):
        self.rows |= {row["id"]: row for row in rows.to_pylist()}
        self.check()

    def append(self, engine, ids):
        rows = sample_rows(ids)
        engine.append(self.path, rows)
        self.put(rows)

    def upsert(self, engine, ids):
        rows = sample_rows(ids, shift=1)
        engine.upsert(self.path, rows)
        self.put(rows)

    def update(self, engine, remainder):
        engine.update(self.path, "region", "'moved here'", f"id % 5 = {remainder}")
        for row in self.rows.values():
            if row["id"] % 5 == remainder:
                row["region"] = "moved here"
        self.check()

    def delete(self, engine, remainder):
        engine.delete(self.path, f"id % 7 = {remainder}")
        self.rows = {key: row for key, row in self.rows.items() if key % 7 != remainder}
        self.check()


def take_turns(path, first, second, partition_by):
    """Each engine runs each statement on files that the other one wrote."""
    table = SharedTable(path, first, second, partition_by)
    table.update(second, 1)
    table.delete(first, 2)
    table.upsert(second, range(20, 40))
    table.append(first, range(40, 50))
    table.delete(second, 3)
    table.update(first, 4)
    table.append(second, range(50, 60))
    table.upsert(first, range(5, 70, 4))
    for engine in table.engines:
        oldest = engine.read(path, version=0).to_pylist()
        assert_same_rows(oldest, sample_rows(range(30)).to_pylist())


def continue_from_checkpoint(path, writer, reader, partition_by):
    """The commits before the checkpoint are removed, so the reader has to use it."""
    table = SharedTable(path, writer, reader, partition_by)
    table.delete(writer, 1)
    table.append(writer, range(30, 40))
    table.upsert(writer, range(35, 45))
    version = json.loads((path / "_delta_log" / "_last_checkpoint").read_text())["version"]
    assert version >= 2
    for file in (path / "_delta_log").glob("0*"):
        if int(file.name[:20]) < version:
            file.unlink()
    table.check()
    table.upsert(reader, range(0, 50, 3))
    table.delete(writer, 2)


def skip_by_statistics(path, writer, reader):
    """A file for each row, so that a bound that is too tight loses the row."""
    rows = sample_rows(range(5))
    writer.create(path, rows.slice(0, 1), [])
    for index in range(1, len(rows)):
        writer.append(path, rows.slice(index, 1))
    expected_ids = {
        "n >= 2147483647": [1],
        "big < -9223372036854775807": [0, 3],
        "price = 12.30": [0, 3],
        f"text = '{'long ' * 50}'": [2],
        "day < DATE '1970-01-01'": [0, 4],
        "instant > TIMESTAMP '2024-03-01 01:02:03.456700'": [0, 3],
        "small IS NULL": [2],
    }
    for where, ids in expected_ids.items():
        assert sorted(reader.read(path, where)["id"].to_pylist()) == ids, where
