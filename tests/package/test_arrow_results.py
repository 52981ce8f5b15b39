"""Large results as Arrow, which take other paths than small ones."""

import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import silt

ROWS = 70_001


@pytest.fixture(scope="module")
def rows():
    chance = random.Random(5)

    def column(make, kind=None, nulls=0.3):
        pool = pa.array([None if chance.random() < nulls else make() for _ in range(997)], kind)
        return pool.take([chance.randrange(len(pool)) for _ in range(ROWS)])

    def text(longest):
        return "".join(chance.choices("abc", k=chance.randint(0, longest)))

    def several(make):
        return [None if chance.random() < 0.2 else make() for _ in range(chance.randrange(4))]

    columns = {
        "id": pa.array(range(ROWS)),
        "flag": column(lambda: chance.random() < 0.5),
        "short": column(lambda: chance.randrange(99), pa.int16()),
        "int": column(lambda: chance.randrange(9999), pa.int32(), nulls=0.95),
        "double": column(chance.random, nulls=0.01),
        "money": column(lambda: Decimal(chance.randint(-999, 999)) / 10, pa.decimal128(12, 2)),
        "huge": column(lambda: Decimal(chance.randint(-(10**25), 10**25)), pa.decimal128(30, 0)),
        "lists": column(lambda: several(lambda: several(lambda: text(5)))),
        "points": column(lambda: several(lambda: {"x": chance.random(), "tags": several(int)})),
        "place": column(lambda: {"name": text(20), "zip": chance.randrange(99)}),
    }
    texts = {f"text{n}": column(lambda n=n: text(n), nulls=n % 2 / 3) for n in (12, 13, 32, 48, 99)}
    return pa.table(columns | texts)


@pytest.mark.parametrize("use_dictionary", [True, False])
def test_a_scan_gives_what_was_written(rows, tmp_path, use_dictionary):
    path = tmp_path / "rows.parquet"
    pq.write_table(
        rows, path, row_group_size=50_000, data_page_size=9000, use_dictionary=use_dictionary
    )
    for condition, expected in (
        ("", rows),
        ("WHERE id % 2 = 1", rows.filter(pc.equal(pc.bit_wise_and(rows["id"], 1), 1))),
    ):
        found = silt.sql(f"SELECT * FROM parquet.`{path}` {condition}").to_arrow()
        found.validate(full=True)
        assert found.equals(expected.cast(found.schema))


def test_a_scan_leaves_out_deleted_rows_and_fills_in_partitions(tmp_path):
    table = f"delta.`{tmp_path}/t`"
    silt.sql(
        f"CREATE TABLE {table} PARTITIONED BY (part) "
        "TBLPROPERTIES ('delta.enableDeletionVectors' = 'true') AS "
        f"SELECT id, array(id) AS ids, if(id < 9, NULL, 'late') AS part FROM range({ROWS})"
    )
    silt.sql(f"DELETE FROM {table} WHERE id % 7 = 0 OR id BETWEEN 100 AND 40000")
    found = silt.sql(f"SELECT * FROM {table}").to_arrow().sort_by("id")
    ids = [n for n in range(ROWS) if n % 7 and not 100 <= n <= 40000]
    assert found.to_pydict() == {
        "id": ids,
        "ids": [[n] for n in ids],
        "part": [None if n < 9 else "late" for n in ids],
    }


def test_rows_that_suddenly_grow_still_come_in_small_arrays(tmp_path):
    picks = pa.array([0] * 70_000 + [1] * 30_000 + [2], pa.int32())
    texts = pa.DictionaryArray.from_arrays(picks, ["a", "m" * 1500, "z"])
    path = tmp_path / "rows.parquet"
    pq.write_table(pa.table({"id": range(len(picks)), "text": texts}), path, store_schema=False)
    with silt.connect(memory_limit_bytes=128 << 20) as session:
        given = text_bytes = 0
        for batch in session.sql(f"SELECT * FROM parquet.`{path}`").to_reader():
            assert batch.nbytes < 5 << 20
            assert batch["id"].equals(pa.array(range(given, given + len(batch))))
            given += len(batch)
            text_bytes += pc.sum(pc.binary_length(batch["text"])).as_py()
    assert (given, text_bytes) == (len(picks), 70_001 + 30_000 * 1500)


@pytest.mark.parametrize("threads", [2, 3])
def test_the_parts_of_one_row_group_give_each_row_once(tmp_path, threads):
    ids = pa.array(range(1_500_000))
    path = tmp_path / "rows.parquet"
    pq.write_table(
        pa.table({"id": ids, "same": ids}),
        path,
        row_group_size=len(ids),
        compression="none",
        use_dictionary=False,
        write_page_index=True,
    )
    with silt.connect(threads=threads) as session:
        for condition, expected in (
            ("", ids),
            ("WHERE id < 9 OR id >= 800000", pa.concat_arrays([ids[:9], ids[800_000:]])),
            ("WHERE id % 100000 = 0", ids[::100_000]),
            ("LIMIT 300000", ids[:300_000]),
        ):
            found = session.sql(f"SELECT * FROM parquet.`{path}` {condition}").to_arrow()
            assert found.equals(pa.table({"id": expected, "same": expected}))
