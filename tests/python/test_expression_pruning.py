"""Conditions on struct fields, casts and partition values skip files."""

import pytest


@pytest.mark.parametrize(
    "condition",
    [
        "s.inner.n = 15",
        "s.inner.n BETWEEN 15 AND 15.5",
        "CAST(ts AS DATE) = '2024-01-16'",
        "CAST(ts AS DATE) BETWEEN '2024-01-16' AND DATE '2024-01-16'",
        "day = TIMESTAMP '2024-01-16 00:00:00'",
        "day > TIMESTAMP '2024-01-15 12:00:00' AND day IN (DATE '2024-01-16', '2025-01-01')",
        "p * 2 BETWEEN 1 AND 3 AND s.inner.n % 10 = 5",
        "exists(array(1), x -> x = p) AND s.inner.n % 10 = 5",
    ],
)
def test_expressions_skip_files(silt, condition):
    silt.output(
        "CREATE TABLE t PARTITIONED BY (p) AS SELECT id div 10 AS p, day, "
        "day + INTERVAL 5 HOURS AS ts, named_struct('inner', named_struct('n', id)) AS s "
        "FROM (SELECT id, DATE '2024-01-01' + int(id) AS day FROM range(30))"
    )
    query = f"SELECT s.inner.n FROM t WHERE {condition}"
    assert silt.sql(query) == [{"n": 15}]
    assert "1 files read, 2 files skipped" in silt.output("EXPLAIN " + query)
