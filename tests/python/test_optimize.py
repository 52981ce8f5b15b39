"""OPTIMIZE, ZORDER BY, clustering, REORG and automatic compaction: the files that they leave."""

import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from table_files import live_files

SETTING = "SET spark.databricks.delta."
SMALL = ("--memory-limit", "48MB", "--threads", "2")


def appends(count, rows=10, values="id, id % 2"):
    ranges = (f"range({n * rows}, {(n + 1) * rows})" for n in range(count))
    return "".join(f"INSERT INTO t SELECT {values} FROM {source};" for source in ranges)


def metrics(silt, sql):
    return silt.sql(sql)[-1]["metrics"]


def last_commit(silt):
    lines = max((silt.folder / "wh/t/_delta_log").glob("?" * 20 + ".json")).read_text()
    return [json.loads(line) for line in lines.splitlines()]


def files(silt):
    return live_files(silt.folder / "wh/t")


def operations(silt):
    return [row["operation"] for row in silt.sql("DESCRIBE HISTORY t")]


def test_compaction_merges_row_groups_in_order_and_changes_no_data(silt):
    silt.sql(
        "CREATE TABLE t (n LONG, p LONG) TBLPROPERTIES (delta.appendOnly = true);" + appends(20)
    )
    result = metrics(silt, "OPTIMIZE t")
    assert (result["numFilesAdded"], result["numFilesRemoved"]) == (1, 20)
    [path] = files(silt)
    file = pq.ParquetFile(path)
    assert file.num_row_groups == 1
    assert file.metadata.row_group(0).column(0).compression == "ZSTD"
    assert file.read()["n"].to_pylist() == list(range(200))
    changes = [a[kind] for a in last_commit(silt) for kind in ("add", "remove") if kind in a]
    assert [action["dataChange"] for action in changes] == [False] * 21
    [entry] = silt.sql("DESCRIBE HISTORY t LIMIT 1")
    assert entry["operationMetrics"]["p50FileSize"] == str(result["filesAdded"]["totalSize"])
    assert metrics(silt, "OPTIMIZE t")["totalFilesSkipped"] == 1
    assert operations(silt).count("OPTIMIZE") == 1


def test_settings_and_predicates_choose_the_files(silt):
    silt.sql("CREATE TABLE t (n LONG, p LONG) PARTITIONED BY (p);" + appends(6))
    size = max(add["size"] for add in files(silt).values())
    assert metrics(silt, f"{SETTING}optimize.minFileSize = 10; OPTIMIZE t")["numBins"] == 0
    result = metrics(
        silt,
        f"{SETTING}optimize.maxFileSize = {size * 3};"
        "SET spark.sql.parquet.compression.codec = snappy; OPTIMIZE t WHERE p + 1 = 2",
    )
    assert (result["numFilesAdded"], result["totalConsideredFiles"]) == (2, 6)
    assert len(files(silt)) == 8
    assert all(str(path).endswith(".snappy.parquet") for path in files(silt))


@pytest.mark.parametrize(
    ("sql", "error_class"),
    [
        ("OPTIMIZE t WHERE n = 1", "DELTA_NON_PARTITION_COLUMN_REFERENCE"),
        ("OPTIMIZE t ZORDER BY p", "DELTA_ZORDERING_ON_PARTITION_COLUMN"),
        ("OPTIMIZE t ZORDER BY (n, x)", "DELTA_ZORDERING_COLUMN_DOES_NOT_EXIST"),
        ("OPTIMIZE t ZORDER BY (late)", "DELTA_ZORDERING_ON_COLUMN_WITHOUT_STATS"),
        ("OPTIMIZE t FULL", "DELTA_OPTIMIZE_FULL_NOT_SUPPORTED"),
        ("OPTIMIZE c ZORDER BY (n)", "DELTA_CLUSTERING_WITH_ZORDER_BY"),
        ("OPTIMIZE c WHERE n = 1", "DELTA_CLUSTERING_WITH_PARTITION_PREDICATE"),
        ("ALTER TABLE t CLUSTER BY (n)", "DELTA_ALTER_TABLE_CLUSTER_BY_ON_PARTITIONED_TABLE"),
        ("ALTER TABLE c CLUSTER BY (x)", "DELTA_COLUMN_NOT_FOUND_IN_SCHEMA"),
        ("ALTER TABLE c CLUSTER BY (b)", "DELTA_CLUSTERING_COLUMNS_DATATYPE_NOT_SUPPORTED"),
        ("ALTER TABLE c CLUSTER BY (n, n, n, n, n)", "DELTA_CLUSTER_BY_INVALID_NUM_COLUMNS"),
        ("CREATE TABLE u (a INT, b INT) PARTITIONED BY (a) CLUSTER BY (b)", "SPECIFY_CLUSTER_BY"),
        ("REPLACE TABLE c (a INT, b INT) PARTITIONED BY (a)", "DELTA_CLUSTERING_REPLACE_TABLE"),
        (f"{SETTING}optimize.maxFileSize = big", "INVALID_CONF_VALUE"),
    ],
)
def test_refusals(silt, sql, error_class):
    silt.fails(
        "CREATE TABLE t (n INT, late INT, p INT) PARTITIONED BY (p)"
        " TBLPROPERTIES (delta.dataSkippingNumIndexedCols = 1);"
        f"CREATE TABLE c (n INT, b BOOLEAN) CLUSTER BY (n); {sql}",
        error_class,
    )


@pytest.mark.parametrize("options", [(), SMALL], ids=["in memory", "spilled"])
@pytest.mark.parametrize(
    "second", ["id * id % 1000003", "CAST(id * id % 1000003 AS STRING)", "-sqrt(id % 977)"]
)
def test_z_order_narrows_both_columns(silt, second, options):
    silt.sql(
        "CREATE TABLE t AS SELECT nullif(id * 7919 % 300007, 5) AS a,"
        f" named_struct('b', {second}) AS s, concat(repeat('x', 99), id) AS c FROM range(300000)"
    )
    check = "SELECT count(*), sum(a * length(c)), max(s), min(c) FROM t"
    before = silt.sql(check)
    silt.output("SET silt.parquet.rowGroupRows = 4000; OPTIMIZE t ZORDER BY (a, s.b)", *options)
    assert silt.sql(check) == before
    footers = [pq.read_metadata(path) for path in files(silt)]
    groups = [footer.row_group(i) for footer in footers for i in range(footer.num_row_groups)]
    for column in (0, 1):
        bounds = [group.column(column).statistics for group in groups]
        wanted = sorted(bound.min for bound in bounds)[len(bounds) // 3]
        assert sum(bound.min <= wanted <= bound.max for bound in bounds) < len(bounds) / 3


def test_clustering_is_incremental(silt):
    def cubes():
        tags = [add["tags"] for add in files(silt).values()]
        return sorted(tag["ZCUBE_ZORDER_BY"] for tag in {t["ZCUBE_ID"]: t for t in tags}.values())

    def removed(sql):
        return metrics(silt, sql)["numFilesRemoved"]

    silt.sql("CREATE TABLE t (n LONG, p LONG) CLUSTER BY (N, p);" + appends(2))
    assert [removed("OPTIMIZE t"), removed("OPTIMIZE t")] == [2, 0]
    assert {add["clusteringProvider"] for add in files(silt).values()} == {"liquid"}
    settled = f"{SETTING}optimize.clustering.mergeStrategy.minCubeSize = 1;"
    assert removed(f"{settled} {appends(3)} OPTIMIZE t") == 3
    assert cubes() == ['["n","p"]'] * 2
    assert removed(f"ALTER TABLE t CLUSTER BY (p); {appends(1)} OPTIMIZE t") == 1
    assert cubes() == ['["n","p"]', '["n","p"]', '["p"]']
    assert removed("OPTIMIZE t FULL") == 3
    assert cubes() == ['["p"]']
    assert silt.sql("SELECT count(*) AS n FROM t") == [{"n": 60}]
    for ending in ("ALTER TABLE t CLUSTER BY NONE", "REPLACE TABLE t (n INT, p INT)"):
        [detail] = silt.sql(f"ALTER TABLE t CLUSTER BY (n); {ending}; DESCRIBE DETAIL t")
        assert detail["clusteringColumns"] == []


def test_purging_erases_rows_and_columns_and_keeps_row_ids(silt):
    silt.sql(
        "CREATE TABLE t (n LONG, secret LONG) CLUSTER BY (n) TBLPROPERTIES ("
        " delta.enableDeletionVectors = true, delta.enableRowTracking = true,"
        f" delta.columnMapping.mode = 'name'); {appends(3)} DELETE FROM t WHERE n = 4"
    )
    look = "SELECT _metadata.row_id, _metadata.row_commit_version, t.n + 0 AS n FROM t ORDER BY 1"
    before = silt.sql(look)
    result = metrics(silt, "REORG TABLE t APPLY (PURGE)")
    assert result["numFilesRemoved"] == 1
    assert result["deletionVectorStats"]["numDeletionVectorRowsRemoved"] == 1
    assert sum(pq.read_metadata(path).num_rows for path in files(silt)) == 29
    silt.sql("ALTER TABLE t DROP COLUMN secret")
    assert metrics(silt, "REORG TABLE t APPLY (PURGE)")["numFilesRemoved"] == 3
    assert metrics(silt, "REORG TABLE t APPLY (PURGE)")["numFilesRemoved"] == 0
    [detail] = silt.sql("ALTER TABLE t RENAME COLUMN n TO m; DESCRIBE DETAIL t")
    assert detail["clusteringColumns"] == ["m"]
    silt.sql("OPTIMIZE t; ALTER TABLE t RENAME COLUMN m TO n")
    assert silt.sql(look) == before


@pytest.mark.parametrize(
    ("by_table", "by_session", "count"),
    [("true", None, 1), ("false", "true", 1), ("true", "false", 0), ("false", None, 0)],
)
def test_automatic_compaction(silt, by_table, by_session, count):
    silt.sql(
        (f"{SETTING}autoCompact.enabled = {by_session};" if by_session else "")
        + f"{SETTING}autoCompact.minNumFiles = 4; CREATE TABLE t (n LONG, p LONG)"
        f" TBLPROPERTIES (delta.autoOptimize.autoCompact = {by_table}); {appends(5)}"
    )
    assert operations(silt).count("OPTIMIZE") == count
    assert len(files(silt)) == 5 - 3 * count
    assert silt.sql("SELECT sum(n) AS n FROM t") == [{"n": sum(range(50))}]


def test_appends_and_compactions_race_without_losing_rows(silt):
    silt.sql("CREATE TABLE t (n LONG, p LONG);" + appends(2))
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(silt.run, [appends(4), "OPTIMIZE t"] * 6))
    assert all(done.returncode == 0 for done in runs[::2])
    assert all("DELTA_CONCURRENT_DELETE" in done.stderr for done in runs if done.returncode)
    assert silt.sql("SELECT count(*) AS n FROM t") == [{"n": 260}]


@pytest.mark.parametrize("rows", [0, 1, 300])
def test_z_order_takes_every_orderable_type(silt, rows):
    silt.sql(
        "CREATE TABLE t AS SELECT id, id % 2 = 0 AS flag, CAST(id * 1e20 AS DECIMAL(30, 2)) AS big,"
        " CAST(CAST(id % 9 AS STRING) AS BINARY) AS bytes, array(id % 3, NULL) AS items,"
        " named_struct('x', id % 5) AS s, CAST(NULL AS DATE) AS never, 7 AS constant,"
        f" if(id % 4 = 0, double('NaN'), -id) AS real FROM range({rows})"
    )
    look = "SELECT * FROM t ORDER BY id"
    before = silt.sql(look)
    for columns in ("flag, big, bytes, items, s, s.x, never, constant, real", "items", "real"):
        result = metrics(silt, f"SET silt.batchRows = 3; OPTIMIZE t ZORDER BY ({columns})")
        assert result["numFilesAdded"] == min(rows, 1)
        assert silt.sql(look) == before


@pytest.mark.parametrize("order", ["", "ZORDER BY (a, b)", "ZORDER BY (a)"])
def test_rewritten_rows_keep_values_of_every_shape(silt, order):
    def rows(start, words):
        return (
            "SELECT id, id % 7 AS a, id * 31 % 11 AS b, CAST(id % 100 AS TINYINT) AS tiny,"
            f" if(id % 13 = 0, NULL, concat('a word that is long ', {start} + id % 5)) AS few,"
            f" concat('another long word ', id % {words}) AS mixed, nullif(id % 3, 0) = 1 AS flag,"
            " CAST(id % 9 * 1e20 AS DECIMAL(30, 2)) AS big, array(id, NULL) AS items"
            f" FROM range({start}, {start + 50000})"
        )

    silt.sql(
        f"CREATE TABLE t AS {rows(0, 3)}; INSERT INTO t {rows(50000, 99999)};"
        "ALTER TABLE t ADD COLUMN late STRING;"
        f"INSERT INTO t SELECT *, 'late' FROM ({rows(100000, 4)})"
    )

    def read():
        return pa.concat_tables(map(pq.read_table, files(silt)), promote_options="default")

    before = read().sort_by("id")
    silt.sql(f"OPTIMIZE t {order}")
    assert len(files(silt)) == 1
    assert read().sort_by("id").equals(before)


def test_a_large_z_order_keeps_every_row_and_splits_its_files(silt):
    silt.sql(
        "CREATE TABLE t TBLPROPERTIES (delta.targetFileSize = '1mb')"
        " AS SELECT id AS a, id * 7919 % 1100009 AS b FROM range(1100000)"
    )
    check = "SELECT count(*), sum(a), sum(a * b) FROM t"
    before = silt.sql(check)
    silt.sql("OPTIMIZE t ZORDER BY (a, b)")
    assert silt.sql(check) == before
    bounds = [json.loads(add["stats"]) for add in files(silt).values()]
    assert len(bounds) > 2
    assert sum(b["minValues"]["a"] <= 1000 for b in bounds) <= len(bounds) / 2
