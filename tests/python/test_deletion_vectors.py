"""Deletion vectors in the log and on disk: what Silt writes, and what other writers may."""

import json
import struct
import uuid
from random import Random

import pytest
from table_files import live_files
from vector_bytes import deleted_rows, framed, native, portable, z85

VECTORS = "TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')"
ROWS = [3, 4, 7, 11, 18, 29]


@pytest.fixture
def table(silt):
    path = silt.folder / "t x%"
    silt.sql(f"CREATE TABLE delta.`{path}` {VECTORS} AS SELECT id FROM range(30)")
    return path


def give_vector(table, descriptor):
    [add] = live_files(table).values()
    remove = {key: add[key] for key in ("path", "dataChange", "deletionVector") if key in add}
    actions = [{"remove": remove}, {"add": add | {"deletionVector": descriptor}}]
    version = len(list(table.glob("_delta_log/*.json")))
    (table / "_delta_log" / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def inline(vector, cardinality=None):
    sizes = {"sizeInBytes": len(vector), "cardinality": cardinality or len(ROWS)}
    return {"storageType": "i", "pathOrInlineDv": z85(vector)} | sizes


def stored(table, vector, absolute=False, damage=lambda contents: contents):
    name = uuid.uuid4()
    file = table / "ab" / f"deletion_vector_{name}.bin"
    file.parent.mkdir()
    file.write_bytes(damage(b"\1" + framed(b"other") + framed(vector)))
    storage, text = ("p", file.as_uri()) if absolute else ("u", "ab" + z85(name.bytes))
    return inline(vector) | {"storageType": storage, "pathOrInlineDv": text, "offset": 14}


def ids(silt, table):
    return [row["id"] for row in silt.sql(f"SELECT id FROM delta.`{table}`")]


@pytest.mark.parametrize("layout", [portable, native])
@pytest.mark.parametrize("storage", ["inline", "relative", "absolute"])
def test_every_storage_and_layout_is_read_and_added_to(silt, table, storage, layout):
    vector = layout(ROWS)
    on_disk = stored(table, vector, storage == "absolute")
    give_vector(table, inline(vector) if storage == "inline" else on_disk)
    assert ids(silt, table) == [row for row in range(30) if row not in ROWS]
    silt.sql(f"DELETE FROM delta.`{table}` WHERE id < 4")
    [add] = live_files(table).values()
    assert deleted_rows(table, add) == {0, 1, 2, *ROWS}


def test_the_example_of_the_protocol(silt, table):
    text = "wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L"
    give_vector(table, inline(bytes(40)) | {"pathOrInlineDv": text})
    assert ids(silt, table) == [row for row in range(30) if row not in ROWS]


def flip(contents):
    return contents[:-5] + bytes([contents[-5] ^ 1]) + contents[-4:]


DAMAGE = {
    "CHECKSUM_MISMATCH": lambda t: stored(t, portable(ROWS), damage=flip),
    "SIZE_MISMATCH cut file": lambda t: stored(t, portable(ROWS), damage=lambda c: c[:-1]),
    "SIZE_MISMATCH stated": lambda t: stored(t, portable(ROWS)) | {"sizeInBytes": 20},
    "SIZE_MISMATCH cut bitmap": lambda _: inline(portable(ROWS)[:-4]),
    "SIZE_MISMATCH count": lambda _: inline(portable([])[:-4] + struct.pack("<i", -1)),
    "CARDINALITY_MISMATCH": lambda _: inline(portable(ROWS), 5),
    "INVALID_ROW_INDEX past the end": lambda _: inline(portable([30]), 1),
    "INVALID_ROW_INDEX unsorted": lambda _: inline(portable(ROWS[::-1])),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_an_error(silt, table, name):
    give_vector(table, DAMAGE[name](table))
    silt.fails(f"SELECT * FROM delta.`{table}`", f"DELTA_DELETION_VECTOR_{name.split()[0]}")


def test_random_damage_gives_rows_or_one_error(silt, table):
    random = Random(1)
    run = struct.pack("<IBHHHHH", 12347, 1, 0, 5, 1, 3, 5)
    for _ in range(60):
        vector = bytearray(random.choice([portable(ROWS), native(ROWS), portable([])[:16] + run]))
        vector[random.randrange(4, len(vector))] = random.choice([0, 1, 17, 128, 255])
        give_vector(table, inline(bytes(vector)))
        done = silt.run(f"SELECT count(id + 1) FROM delta.`{table}`")
        assert done.stdout.split()[-1:] == ["24"] or done.stderr.startswith("[DELTA_DELETION_")


def metrics(silt, table):
    return silt.sql(f"DESCRIBE HISTORY {table} LIMIT 1")[0]["operationMetrics"]


def test_one_commit_packs_its_vectors_and_removes_emptied_files(silt):
    path = silt.folder / "t"
    table = f"delta.`{path}`"
    rows = "SELECT id, CAST(id DIV 100000 AS STRING) AS p FROM range(300000)"
    silt.sql(f"CREATE TABLE {table} PARTITIONED BY (p) {VECTORS} AS {rows} ORDER BY id")
    silt.sql(f"DELETE FROM {table} WHERE id % 3 = 0 OR id BETWEEN 66000 AND 199990")
    assert len(list(path.glob("deletion_vector_*.bin"))) == 1
    for add in live_files(path).values():
        statistics = json.loads(add["stats"])
        assert (statistics["numRecords"], statistics["tightBounds"]) == (100000, False)
        first = 100000 * int(add["partitionValues"]["p"])
        gone = {i for i in range(first, first + 100000) if i % 3 == 0 or 66000 <= i <= 199990}
        assert {first + row for row in deleted_rows(path, add)} == gone

    silt.sql(f"DELETE FROM {table} WHERE id BETWEEN 199000 AND 200003")
    expected = {"numRemovedFiles": "1", "numAddedFiles": "0", "numDeletedRows": "9"}
    expected |= {"numDeletionVectorsAdded": "1", "numDeletionVectorsRemoved": "2"}
    assert metrics(silt, table).items() >= (expected | {"numDeletionVectorsUpdated": "1"}).items()
    counts = silt.sql(f"SELECT count(*) AS n FROM {table}; SELECT count(id + 1) AS n FROM {table}")
    assert counts == [{"n": 110664}] * 2


def test_vectors_and_row_ids_survive_checkpoints(silt):
    silt.sql(
        """CREATE TABLE t TBLPROPERTIES ('delta.enableDeletionVectors' = 'true',
             'delta.enableRowTracking' = 'true', 'delta.checkpointInterval' = '2')
           AS SELECT id FROM range(10)"""
    )
    for row in range(5):
        silt.sql(f"DELETE FROM t WHERE id = {row}; INSERT INTO t VALUES ({row + 10})")
    silt.sql("DELETE FROM t WHERE id = 5")
    rows = silt.sql("SELECT id, _metadata.row_id FROM t ORDER BY id")
    assert rows == [{"id": row, "row_id": row} for row in range(6, 15)]
