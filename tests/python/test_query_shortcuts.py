"""Plans that leave work out, on random tables, against DuckDB's answers."""

import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

TINY_BATCHES = "SET silt.batchRows = 7;"


def random_table(draw, rows):
    def some(make):
        return [None if draw.random() < 0.1 else make(number) for number in range(rows)]

    return pa.table(
        {
            "id": range(rows),
            "k": pa.array(some(lambda _: draw.randrange(4)), pa.int32()),
            "low": some(lambda number: number // 3 + draw.randrange(-20, 20)),
            "high": some(lambda number: number // 3 + draw.choice([0, 3, 9, 200])),
            "f": some(lambda _: draw.choice([-0.0, 0.0, float("nan"), draw.gauss(0, 9)])),
            "s": some(lambda _: "a long shared start " * draw.randrange(2) + str(draw.random())),
        }
    )


@pytest.fixture(params=[1, 2])
def agree(request, silt, tmp_path):
    """Checks queries of `t`, a Delta table of six files, and `u`."""
    draw, db = random.Random(request.param), duckdb.connect()
    for name, rows in (("t", 600), ("u", 150)):
        path = tmp_path / f"{name}.parquet"
        table = random_table(draw, rows)
        pq.write_table(table, path)
        db.from_arrow(table).create(name)
        silt.output(f"CREATE TABLE {name} AS SELECT * FROM parquet.`{path}` WHERE id < 100")
        for part in draw.sample(range(1, 6), 5):
            silt.output(
                f"INSERT INTO {name} SELECT * FROM parquet.`{path}` WHERE id DIV 100 = {part}"
            )

    def check(queries, before=""):
        if before:
            db.execute(before.rpartition(";")[2])
            silt.output(before)
        for query in queries:
            found = silt.arrow(TINY_BATCHES + query)
            rows = zip(*(column.to_pylist() for column in found.columns), strict=True)
            assert list(rows) == db.sql(query).fetchall(), query

    return check


def test_joins_on_ranges(agree):
    conditions = [
        "t.id BETWEEN u.low AND u.high",
        "t.k = u.k AND u.low < t.low AND t.high <= u.high",
        "t.low > u.high + 150",
        "t.f >= u.f AND t.s < u.s AND t.k <> u.k",
        "u.low >= t.low AND u.high >= t.high",
    ]
    paired = "SELECT count(*), sum(t.id * 1000 + u.id), sum(t.id), max(u.id) FROM t"
    agree(f"{paired} {kind} JOIN u ON {on}" for on in conditions for kind in ("INNER", "FULL"))
    agree(f"SELECT sum(t.id) FROM t ANTI JOIN u ON {on}" for on in conditions)


END_QUERIES = [
    *(
        f"SELECT id, k FROM t WHERE id % 9 > 0 ORDER BY {key} {order}, id LIMIT {limit}"
        for key, limit in (("low", 3), ("f", 80), ("s", 70), ("high", 95))
        for order in ("ASC NULLS FIRST", "DESC NULLS LAST")
    ),
    "SELECT id, low AS x FROM t ORDER BY x DESC NULLS FIRST, id LIMIT 4 OFFSET 70",
    "SELECT max(low), min(high), max(s) FROM t",
    "SELECT max(low), count(*) FROM t",
    "SELECT min(low) FROM t WHERE id % 100 = 7 AND k = 1",
    "SELECT max(low) FROM t WHERE low IS NULL",
]


def test_rows_at_the_ends_of_a_column(agree):
    agree(END_QUERIES)


def test_ends_that_the_statistics_overstate(agree):
    vectors = "ALTER TABLE t SET TBLPROPERTIES (delta.enableDeletionVectors = true)"
    agree(END_QUERIES, f"{vectors}; DELETE FROM t WHERE id > 430 AND id % 50 > 0")


def test_grouping_sets_of_totals(agree):
    calls = "count(*), count(f), sum(low), min(s), max(high) FILTER (WHERE k > 1)"
    agree(
        f"SELECT k, id % 3 AS r, grouping(k) AS g, {calls} FROM t WHERE {where} GROUP BY {sets} "
        "HAVING count(*) > 0 ORDER BY k NULLS FIRST, r NULLS FIRST, g, count(*)"
        for sets in ("CUBE (k, id % 3)", "GROUPING SETS ((k), (k), (id % 3))")
        for where in ("true", "low > 9999")
    )
