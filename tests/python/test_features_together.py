"""Table features in combination, and statements that fail or are killed part of the way."""

import json
import os
import resource
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest
from table_files import files_in
from upkeep_tables import UNCHECKED, Table

from tests.conftest import PROGRAM, Silt

EVERYTHING = (
    "delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true, "
    "delta.enableRowTracking = true, delta.columnMapping.mode = 'name', "
    "delta.enableTypeWidening = true, delta.checkpointPolicy = 'v2', delta.checkpointInterval = 3"
)
ROWS = "SELECT int(id) AS id, md5(string(id)) AS s, concat('a %', id % 2) AS p FROM range(4000)"


def values(silt, sql):
    return [list(row.values()) for row in silt.sql(sql)]


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM t WHERE n = 1",
        "UPDATE t SET n = 1",
        "TRUNCATE TABLE t",
        "INSERT OVERWRITE t VALUES (1)",
    ],
)
def test_an_append_only_table_refuses_even_if_no_row_would_go(silt, statement):
    silt.sql("CREATE TABLE t (n INT) TBLPROPERTIES (delta.appendOnly = true)")
    silt.fails(statement, "DELTA_CANNOT_MODIFY_APPEND_ONLY")


def test_a_stale_manifest_is_a_warning(silt):
    table = Table(silt).create(compatibility_symlinkFormatManifest_enabled=True)
    obstacle = table.path / "_symlink_format_manifest"
    obstacle.write_text("")
    done = silt.run(f"INSERT INTO {table.name} VALUES (1, 'a'); SELECT 1")
    assert done.returncode == 0
    assert done.stderr.count("warning") == 1
    assert "manifests are stale" in done.stderr
    obstacle.unlink()
    assert silt.run(f"INSERT INTO {table.name} VALUES (2, 'b')").stderr == ""
    assert len(list(obstacle.rglob("manifest"))) == 2


def test_the_history_describes_changed_columns(silt):
    silt.sql(
        "CREATE TABLE t (a INT, s STRUCT<x: INT>); ALTER TABLE t ADD COLUMNS (s.y DATE FIRST);"
        "ALTER TABLE t CHANGE a a INT COMMENT 'c' AFTER s;"
        "ALTER TABLE t REPLACE COLUMNS (s STRUCT<y: DATE, x: INT>, a INT)"
    )
    replaced, changed, added, _ = (r["operationParameters"] for r in silt.sql("DESCRIBE HISTORY t"))

    def column(name, kind, **metadata):
        return {"name": name, "type": kind, "nullable": True, "metadata": metadata}

    assert json.loads(added["columns"]) == [{"column": column("s.y", "date"), "position": "FIRST"}]
    assert json.loads(changed["column"]) == column("a", "integer", comment="c")
    assert changed["position"] == "AFTER s"
    assert json.loads(replaced["columns"]) == [column("s", "struct"), column("a", "integer")]


def test_a_preview_feature_keeps_its_name(silt):
    silt.sql(
        "CREATE TABLE t (n INT) TBLPROPERTIES ('delta.feature.typeWidening-preview' = 'supported', "
        "'delta.feature.variantType-preview' = 'supported', delta.enableTypeWidening = true);"
        "ALTER TABLE t ADD COLUMN v VARIANT; ALTER TABLE t ALTER n TYPE BIGINT;"
        "ALTER TABLE t SET TBLPROPERTIES (delta.enableDeletionVectors = true)"
    )
    features = set(silt.sql("DESCRIBE DETAIL t")[0]["tableFeatures"])
    assert features - {"appendOnly", "invariants"} == {
        "deletionVectors",
        "typeWidening-preview",
        "variantType-preview",
    }


def test_the_feed_may_be_asked_for_the_future(silt):
    silt.sql(f"CREATE TABLE t TBLPROPERTIES ({EVERYTHING}) AS SELECT 1 AS n")
    late = "SET spark.databricks.delta.changeDataFeed.timestampOutOfRange.enabled = true;"
    query = "SELECT n FROM table_changes('t', {})"
    silt.fails(query.format("0, '2999-01-01'"), "DELTA_TIMESTAMP_GREATER_THAN_COMMIT")
    assert values(silt, late + query.format("0, '2999-01-01'")) == [[1]]
    assert values(silt, late + query.format("'2999-01-01'")) == []


def test_a_table_chooses_its_codec(silt):
    silt.sql(
        "SET spark.sql.parquet.compression.codec = snappy;"
        f"CREATE TABLE t TBLPROPERTIES (delta.parquet.compression.codec = 'ZSTD') AS {ROWS};"
        "MERGE INTO t USING (SELECT * FROM t WHERE id < 5) u ON t.id = -u.id "
        "WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT *; OPTIMIZE t"
    )
    footers = [pq.read_metadata(path) for path in (silt.folder / "wh/t").glob("*.parquet")]
    assert {footer.row_group(0).column(1).compression for footer in footers} == {"ZSTD"}


def test_only_a_view_of_a_whole_table_takes_writes(silt):
    silt.sql(
        "CREATE TABLE t AS VALUES (1, 1), (2, 2) AS t(a, b); CREATE DATABASE other;"
        "CREATE TEMP VIEW v AS SELECT * FROM t; USE other; CREATE TABLE t (a INT, b INT);"
        "DELETE FROM v WHERE v.a = 1; UPDATE v SET b = 5; MERGE INTO v USING (SELECT 3 a, 3 b) s "
        "ON v.a = s.a WHEN NOT MATCHED THEN INSERT *"
    )
    for view in [
        "AS SELECT * FROM t WHERE a = 2",
        "AS SELECT * FROM t LIMIT 1",
        "AS SELECT DISTINCT * FROM t",
        "AS SELECT * EXCEPT (b) FROM t",
        "AS SELECT * FROM t VERSION AS OF 0",
        "(b, a) AS SELECT * FROM t",
    ]:
        silt.fails(f"CREATE TEMP VIEW v {view}; DELETE FROM v", "EXPECT_TABLE_NOT_VIEW")
    silt.fails("CREATE TEMP VIEW v AS SELECT * FROM t@v0; DELETE FROM v", "EXPECT_TABLE_NOT_VIEW")
    assert values(silt, "SELECT * FROM t ORDER BY a") == [[2, 5], [3, 3]]


def test_optimize_brings_back_no_row_that_a_racing_delete_took(silt):
    silt.sql(f"CREATE TABLE t TBLPROPERTIES ({EVERYTHING}) AS {ROWS}")
    statements = [
        f"DELETE FROM t WHERE id = {n}" if n % 3 else "OPTIMIZE t ZORDER BY (s)" for n in range(24)
    ]
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(silt.run, statements))
    assert all("[DELTA_CONCURRENT" in done.stderr for done in runs if done.returncode)
    left = [[n] for n, done in enumerate(runs) if done.returncode or n % 3 == 0]
    assert values(silt, "SELECT id FROM t WHERE id < 24 ORDER BY id") == left


@pytest.mark.parametrize("kind", ["SHALLOW CLONE", "DEEP CLONE", "LIKE"])
def test_a_copy_keeps_defaults_and_lengths(silt, kind):
    silt.sql(
        "CREATE TABLE t (n INT, s VARCHAR(2) DEFAULT 'd') "
        "TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported');"
        f"CREATE TABLE u {kind} t; INSERT INTO u (n) VALUES (1)"
    )
    silt.fails("INSERT INTO u VALUES (2, 'long')", "DELTA_EXCEED_CHAR_VARCHAR_LIMIT")
    assert values(silt, "SELECT * FROM u") == [[1, "d"]]


def test_clustering_outlasts_column_mapping(silt):
    silt.sql(
        f"CREATE TABLE t CLUSTER BY (id) TBLPROPERTIES ({EVERYTHING}) AS {ROWS};"
        "ALTER TABLE t RENAME COLUMN id TO n; ALTER TABLE t DROP FEATURE columnMapping"
    )
    assert silt.sql("DESCRIBE DETAIL t")[0]["clusteringColumns"] == ["n"]


def test_a_clone_takes_no_unchecked_constraint(silt):
    silt.sql("CREATE TABLE t AS SELECT 1 AS n")
    clone = "CREATE TABLE u CLONE t TBLPROPERTIES (delta.constraints.big = 'n > 9')"
    silt.fails(clone, "DELTA_ADD_CONSTRAINTS")


def test_like_copies_all_but_the_rows(silt):
    silt.sql(
        "CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY, n INT, p STRING) "
        f"PARTITIONED BY (p) TBLPROPERTIES ({EVERYTHING});"
        "ALTER TABLE t ADD CONSTRAINT positive CHECK (n > 0); INSERT INTO t (n, p) VALUES (1, 'a')"
    )
    assert silt.sql("CREATE TABLE u LIKE t USING DELTA TBLPROPERTIES (own = 'x')") == []
    silt.fails("INSERT INTO u (n, p) VALUES (0, 'b')", "DELTA_VIOLATE_CONSTRAINT")
    silt.sql("INSERT INTO u (n, p) VALUES (2, 'b')")
    assert values(silt, "SELECT * FROM u") == [[1, 2, "b"]]
    old, new = silt.sql("DESCRIBE DETAIL t; DESCRIBE DETAIL u")
    assert new["properties"] == old["properties"] | {"own": "x"}
    assert new["partitionColumns"] == ["p"]
    assert silt.sql("DESCRIBE HISTORY u")[-1]["operation"] == "CREATE TABLE"


@pytest.mark.parametrize("kind", ["LITE", "FULL"])
def test_vacuum_keeps_what_a_restore_brought_back(silt, kind):
    silt.sql(
        f"CREATE TABLE t PARTITIONED BY (p) TBLPROPERTIES ({EVERYTHING}) AS {ROWS};"
        "DELETE FROM t WHERE id % 7 = 0; UPDATE t SET s = 'x' WHERE id % 5 = 0"
    )
    query = "SELECT _metadata.row_id, * FROM {} ORDER BY id"
    expected = values(silt, query.format("t"))
    silt.sql(
        "DELETE FROM t WHERE id % 3 = 0; ALTER TABLE t DROP COLUMN s; OPTIMIZE t;"
        "RESTORE t VERSION AS OF 2; CREATE TABLE deep CLONE t; CREATE TABLE thin SHALLOW CLONE t;"
        f"{UNCHECKED} VACUUM t {kind} RETAIN 0 HOURS; VACUUM deep {kind} RETAIN 0 HOURS"
    )
    for name in ("t", "deep", "thin"):
        assert values(silt, query.format(name)) == expected
    silt.sql(f"DELETE FROM thin; {UNCHECKED} VACUUM thin {kind} RETAIN 0 HOURS; DROP TABLE thin")
    assert values(silt, query.format("t")) == expected
    assert files_in(silt.folder / "wh/t/_change_data") == []


WRITES = [
    "UPDATE t SET s = concat(s, 'x') WHERE id % 3 = 0",
    "DELETE FROM t WHERE id % 3 = 0",
    "MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT id * 2 AS id, s, p, 1 AS more FROM t) AS u "
    "ON t.id = u.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
    "INSERT INTO t REPLACE WHERE id > 9 SELECT * FROM t WHERE id > 20",
    "OPTIMIZE t ZORDER BY (s, id)",
    "REORG TABLE t APPLY (PURGE)",
    "ALTER TABLE t SET TBLPROPERTIES (delta.columnMapping.mode = 'none')",
    "CREATE TABLE u DEEP CLONE t",
    "CREATE TABLE delta.`u` DEEP CLONE t",
    "INSERT OVERWRITE DIRECTORY 'out' USING parquet SELECT * FROM t",
]


@pytest.mark.parametrize("statement", WRITES)
def test_a_full_disk_leaves_no_file(silt, tmp_path, statement):
    silt.sql(
        f"CREATE TABLE t PARTITIONED BY (p) TBLPROPERTIES ({EVERYTHING}) AS {ROWS};"
        "DELETE FROM t WHERE id < 2"
    )
    before = files_in(tmp_path)
    done = subprocess.run(
        [PROGRAM, "sql", "--warehouse", "wh", statement],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert done.stderr.startswith("[IO_ERROR]")
    assert files_in(tmp_path) == before


def catalog_state(silt):
    databases = [name for (name,) in values(silt, "SHOW DATABASES")]
    tables = silt.sql("".join(f"SHOW TABLES IN {name};" for name in databases))
    names = [f"{table['namespace']}.{table['tableName']}" for table in tables]
    return databases, {name: values(silt, f"SELECT * FROM {name}") for name in names}


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TABLE shop.u AS SELECT 2 AS n",
        "CREATE VIEW v AS SELECT * FROM shop.t",
        "ALTER TABLE shop.t RENAME TO shop.u",
        "DROP TABLE shop.t",
        "DROP DATABASE shop CASCADE",
    ],
)
def test_a_killed_catalog_change_is_whole_or_absent(tmp_path, statement):
    def fresh(name):
        shutil.copytree(tmp_path / "start", tmp_path / name)
        return Silt(tmp_path / name)

    (tmp_path / "start").mkdir()
    Silt(tmp_path / "start").sql("CREATE DATABASE shop; CREATE TABLE shop.t AS SELECT 1 AS n")
    whole = fresh("whole")
    before = catalog_state(whole)
    whole.sql(statement)
    after = catalog_state(whole)
    kills = 0
    for calls in ("fsync,fdatasync", "write,pwrite64", "unlink,unlinkat"):
        for nth in range(1, 50):
            silt = fresh(f"{calls}{nth}")
            killer = [
                "strace",
                "-f",
                "-o",
                os.devnull,
                "-e",
                f"inject={calls}:signal=KILL:when={nth}",
            ]
            command = [PROGRAM, "sql", "--threads", "1", "--warehouse", "wh", statement]
            if (
                subprocess.run(killer + command, cwd=silt.folder, capture_output=True).returncode
                >= 0
            ):
                break
            kills += 1
            if catalog_state(silt) == before:
                silt.sql(statement)
            assert catalog_state(silt) == after
    assert kills >= 3
