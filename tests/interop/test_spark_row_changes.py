"""Deletion vectors, the change data feed and row tracking, with Silt and Delta Spark in turns."""

import pytest
import scenarios
from rows import assert_same_rows
from test_spark import SparkEngine

STATEMENTS = [
    "INSERT INTO {t} SELECT id, concat('row ', id), id % 2 FROM range(100)",
    "UPDATE {t} SET txt = upper(txt), p = id % 3 WHERE id % 10 < 2",
    "DELETE FROM {t} WHERE id % 7 = 0",
    """MERGE INTO {t} t USING (SELECT id, 'merged' AS txt, 1L AS p FROM range(90, 110)) s
       ON t.id = s.id WHEN MATCHED AND s.id % 2 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET *
       WHEN NOT MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE AND t.id = 3 THEN DELETE""",
    "INSERT INTO {t} REPLACE WHERE id < 9 VALUES (1, 'replaced', 0)",
    "DELETE FROM {t} WHERE p = 2",
]
CREATE = """CREATE TABLE {t} (id BIGINT, txt STRING, p BIGINT) USING DELTA PARTITIONED BY (p)
  TBLPROPERTIES (
  'delta.enableChangeDataFeed' = 'true', 'delta.enableRowTracking' = 'true',
  'delta.enableDeletionVectors' = '{vectors}', 'delta.columnMapping.mode' = '{mapping}',
  'delta.checkpointInterval' = '2')"""
FEED = "SELECT id, txt, p, _change_type, _commit_version FROM table_changes_by_path('{}', 0)"
ROWS = "SELECT *, _metadata.row_id, _metadata.row_commit_version, _metadata.row_index FROM {}"


@pytest.mark.parametrize(("vectors", "mapping"), [("true", "id"), ("false", "none")])
def test_taking_turns(silt, spark, tmp_path, vectors, mapping):
    """Each engine runs every statement on one of two tables, which must come out alike."""
    ours, theirs = engines = scenarios.SiltEngine(silt), SparkEngine(spark, tmp_path)
    outcomes = []
    for first in range(2):
        path = tmp_path / f"table-{first}"
        table = f"delta.`{path}`"
        for turn, statement in enumerate([CREATE, *STATEMENTS], first):
            engines[turn % 2].execute(statement.format(t=table, vectors=vectors, mapping=mapping))

        feed, rows = (ours.query(q).to_pylist() for q in (FEED.format(path), ROWS.format(table)))
        assert_same_rows(theirs.query(FEED.format(path)).to_pylist(), feed)
        assert_same_rows(theirs.query(ROWS.format(table)).to_pylist(), rows)
        assert len({row["row_id"] for row in rows}) == len(rows)

        original = ours.query(ROWS.format(f"{table} VERSION AS OF 1")).to_pylist()
        ids = {row["row_id"]: row["id"] for row in original}
        outcome = [(row["id"], row["row_commit_version"], ids.get(row["row_id"])) for row in rows]
        outcomes.append(feed + outcome)
    assert_same_rows(*outcomes)


def test_spark_reads_backfilled_row_ids(silt, spark, tmp_path):
    ours, theirs = scenarios.SiltEngine(silt), SparkEngine(spark, tmp_path)
    table = f"delta.`{tmp_path}/table`"
    ours.execute(
        f"""CREATE TABLE {table} AS SELECT id FROM range(5); INSERT INTO {table} VALUES (5);
            ALTER TABLE {table} SET TBLPROPERTIES ('delta.enableRowTracking' = 'true')"""
    )
    theirs.execute(f"INSERT INTO {table} VALUES (6)")
    query = f"SELECT id, _metadata FROM {table}"
    rows = ours.query(query).to_pylist()
    assert_same_rows(theirs.query(query).to_pylist(), rows)
    assert all(row["id"] == row["_metadata"]["row_id"] for row in rows)
