"""Random queries give Spark's column names, types and rows."""

import json

import pyarrow.parquet as pq
import pytest
import queries
from rows import assert_same_rows

QUICK_SEEDS = 2
CASES = [
    pytest.param(kind, seed, marks=[pytest.mark.quick] if seed < QUICK_SEEDS else [])
    for kind, count in queries.KINDS.items()
    for seed in range(count)
]


@pytest.fixture(scope="module")
def session(spark):
    session = spark.newSession()
    session.conf.set("spark.sql.adaptive.enabled", "false")
    session.conf.set("spark.sql.leafNodeDefaultParallelism", "1")
    for view in queries.views():
        # A plain copy of the rows is much cheaper to analyse than VALUES.
        rows = session.sql(view.partition(" AS ")[2]).coalesce(1).localCheckpoint()
        rows.createOrReplaceTempView(view.split()[5])
    return session


def comparable(values):
    """Sums of doubles may be taken in another order."""
    return [round(value, 9) + 0.0 if isinstance(value, float) else value for value in values]


@pytest.mark.parametrize(("kind", "seed"), CASES)
def test_query(session, silt, kind, seed):
    query = queries.make(kind, seed)
    expected = session.sql(query.spark_sql or query.sql)
    path = silt.folder / "result.parquet"
    script = ";".join([*queries.views(), f"DESCRIBE QUERY {query.sql}", query.sql])
    done = silt.run(script, "--format", "jsonl", "-o", path)
    assert done.returncode == 0, f"{done.stderr}\n{query.sql}"
    described = map(json.loads, done.stdout.splitlines())
    assert [(c["col_name"], c["data_type"]) for c in described] == expected.dtypes, query.sql
    assert_same_rows(
        [comparable(row.values()) for row in pq.read_table(path).to_pylist()],
        map(comparable, expected.collect()),
        query.sql,
    )
