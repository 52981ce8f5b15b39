"""The change data feed and row tracking, where times, races or memory limits play a part."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from test_spill import MERGE, SMALL, VIEWS

FEED = "'delta.enableChangeDataFeed' = 'true'"
TRACKING = "'delta.enableRowTracking' = 'true'"


def test_a_range_of_times_holds_the_commits_within_it(silt):
    path = silt.folder / "t"
    silt.sql(f"CREATE TABLE delta.`{path}` TBLPROPERTIES ({FEED}) AS SELECT 0 AS id")
    silt.sql("".join(f"INSERT INTO delta.`{path}` VALUES ({n});" for n in (1, 2)))
    for version, commit in enumerate(sorted(path.glob("_delta_log/*.json"))):
        os.utime(commit, (0, 86400 * (2 * version + 1)))  # January 2, 4 and 6

    def query(*days):
        bounds = ", ".join(f"'1970-01-0{day}'" for day in days)
        return f"SELECT id, day(_commit_timestamp) FROM table_changes_by_path('{path}', {bounds})"

    def changes(*days):
        return sorted(tuple(row.values()) for row in silt.sql(query(*days)))

    assert changes(1) == [(0, 2), (1, 4), (2, 6)]
    assert changes(2, 4) == [(0, 2), (1, 4)]
    assert changes(3, 5) == [(1, 4)]
    assert changes(5, 5) == []
    silt.fails(query(7), "DELTA_TIMESTAMP_GREATER_THAN_COMMIT")
    silt.fails(query(5, 3), "DELTA_INVALID_CDC_RANGE")


def test_a_filter_on_the_feeds_columns_opens_no_other_file(silt):
    path = silt.folder / "t"
    silt.sql(f"CREATE TABLE delta.`{path}` TBLPROPERTIES ({FEED}) AS SELECT 0 AS id")
    [first] = path.glob("*.parquet")
    silt.sql(f"INSERT INTO delta.`{path}` VALUES (1)")
    first.unlink()
    query = f"SELECT id FROM table_changes_by_path('{path}', 0)"
    assert silt.sql(f"{query} WHERE _commit_version > 0") == [{"id": 1}]
    silt.fails(query, "FAILED_READ_FILE")


def test_racing_appends_get_distinct_row_ids(silt):
    silt.sql(f"CREATE TABLE t (id INT) TBLPROPERTIES ({TRACKING})")
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(silt.sql, ["INSERT INTO t VALUES (1), (2), (3);" * 12] * 5))
    rows = silt.sql("SELECT _metadata.row_id, _metadata.row_commit_version FROM t ORDER BY 1")
    assert [tuple(row.values()) for row in rows] == [(n, n // 3 + 1) for n in range(180)]


@pytest.mark.parametrize("vectors", ["false", "true"])
def test_a_merge_that_spills_keeps_ids_and_records_changes(silt, vectors):
    layout = "SET silt.parquet.rowGroupRows = 10000;"
    properties = f"{FEED}, {TRACKING}, 'delta.enableDeletionVectors' = '{vectors}'"
    results = []
    for name, options in (("a", ("--memory-limit", "64MB", *SMALL[2:])), ("b", ())):
        create = f"""CREATE TABLE {name} PARTITIONED BY (p) TBLPROPERTIES ({properties})
                     AS SELECT *, id % 2 AS p FROM big;
                     DELETE FROM {name} WHERE id % 7 = 0;"""
        silt.output(VIEWS + layout + create)
        silt.output(VIEWS + layout + MERGE.format(name), *options)
        feed = f"SELECT id, k, text, items, p, _change_type FROM table_changes('{name}', 1)"
        results.append(silt.output(f"SELECT * FROM {name} ORDER BY ALL; {feed} ORDER BY ALL"))
        assert silt.sql(
            f"""SELECT count(*) AS n FROM {name} VERSION AS OF 1 old JOIN {name} new USING (id)
                WHERE id > 10 AND old._metadata.row_id <> new._metadata.row_id"""
        ) == [{"n": 0}]
    same = results[0] == results[1]
    assert same


@pytest.mark.parametrize(
    "statement",
    [
        "ALTER TABLE t SET TBLPROPERTIES ('delta.columnMapping.mode' = 'none')",
        "ALTER TABLE t DROP FEATURE deletionVectors",
        "DELETE FROM t; RESTORE TABLE t TO VERSION AS OF 2",
    ],
)
def test_row_ids_stay(silt, statement):
    silt.sql(
        f"""CREATE TABLE t TBLPROPERTIES ({TRACKING}, 'delta.columnMapping.mode' = 'id',
              'delta.enableDeletionVectors' = 'true') AS SELECT id FROM range(6);
            DELETE FROM t WHERE id = 0; UPDATE t SET id = -id WHERE id = 3;
            {statement}; INSERT INTO t VALUES (9)"""
    )
    *old, new = silt.sql(
        "SELECT id, _metadata.row_id, _metadata.row_commit_version FROM t ORDER BY 2"
    )
    expected = [(1, 1, 0), (2, 2, 0), (-3, 3, 2), (4, 4, 0), (5, 5, 0)]
    assert [tuple(row.values()) for row in old] == expected
    assert new["id"] == 9 and new["row_id"] > 6


@pytest.mark.parametrize("vectors", ["false", "true"])
def test_the_feed_follows_the_schema(silt, vectors):
    silt.sql(
        f"""CREATE TABLE t TBLPROPERTIES ({FEED}, {TRACKING}, 'delta.columnMapping.mode' = 'name',
              'delta.enableDeletionVectors' = '{vectors}') AS SELECT id FROM range(2);
            MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT id, 'x' AS extra FROM range(1, 3)) s
              ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *;
            ALTER TABLE t RENAME COLUMN id TO key"""
    )
    query = "SELECT * EXCEPT (_commit_timestamp, _commit_version) FROM table_changes('t', {})"
    assert silt.output(query.format("1, 1") + " ORDER BY ALL", "--format", "csv").split() == [
        "id,extra,_change_type",
        "1,,update_preimage",
        "1,x,update_postimage",
        "2,x,insert",
    ]
    silt.fails(query.format("1, 2"), "DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_DATA_SCHEMA")
