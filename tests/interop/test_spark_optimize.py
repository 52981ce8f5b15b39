"""Silt and Delta Spark take turns at clustering one table, and know each other's cubes."""


def test_clustering_in_turns(silt, spark, tmp_path):
    table = f"delta.`{tmp_path / 'table'}`"

    def in_spark(statement):
        spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
        return spark.sql(statement).collect()

    def insert(start):
        rows = f"SELECT id, named_struct('x', id % 7) FROM range({start}, {start + 50})"
        return f"INSERT INTO {table} {rows}"

    ours = silt.sql(
        f"CREATE TABLE {table} (n LONG, s STRUCT<x: LONG>) CLUSTER BY (n, s.x)"
        " TBLPROPERTIES (delta.columnMapping.mode = 'name');"
        f"{insert(0)}; {insert(50)}; OPTIMIZE {table}"
    )[-1]["metrics"]
    assert in_spark(f"DESCRIBE DETAIL {table}")[0].clusteringColumns == ["n", "s.x"]
    theirs = in_spark(f"OPTIMIZE {table}")[0].metrics
    assert (theirs.numFilesRemoved, theirs.clusteringStats.inputNumZCubes) == (0, 1)
    assert list(theirs.asDict()) == list(ours)

    in_spark(f"ALTER TABLE {table} CLUSTER BY (s.x, n)")
    silt.sql(insert(100))
    assert in_spark(f"OPTIMIZE {table}")[0].metrics.numFilesRemoved == 1
    assert silt.sql(f"DESCRIBE DETAIL {table}")[0]["clusteringColumns"] == ["s.x", "n"]
    assert silt.sql(f"OPTIMIZE {table}")[0]["metrics"]["numFilesRemoved"] == 0
    assert silt.sql(f"OPTIMIZE {table} FULL")[0]["metrics"]["numFilesRemoved"] == 2
    rows = in_spark(f"SELECT n, s.x FROM {table} ORDER BY n")
    assert [tuple(row) for row in rows] == [(n, n % 7) for n in range(150)]
