"""Names in the warehouse folder: races, crashes, moves, and what DROP deletes."""

import json
import resource
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from table_files import files_in

from tests.conftest import PROGRAM


def folders_in(warehouse):
    return sorted(path.name for path in warehouse.iterdir())


def test_reading_makes_nothing(silt, tmp_path):
    assert silt.sql("SHOW TABLES; DROP TABLE IF EXISTS t") == []
    silt.fails("SELECT * FROM t", "TABLE_OR_VIEW_NOT_FOUND")
    silt.fails("CREATE TABLE t AS SELECT typo", "UNRESOLVED_COLUMN")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("clause", ["", "IF NOT EXISTS"])
def test_one_of_many_creators_wins(silt, tmp_path, clause):
    statements = [f"CREATE TABLE {clause} t AS SELECT {n} AS n" for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(silt.run, statements))
    winners = [n for n, done in enumerate(runs) if done.returncode == 0]
    assert len(winners) == (8 if clause else 1)
    assert all("TABLE_OR_VIEW_ALREADY_EXISTS" in done.stderr for done in runs if done.returncode)
    [row] = silt.sql("SELECT n FROM t")
    assert row["n"] in winners
    assert len(folders_in(tmp_path / "wh")) == 2


def test_racing_to_create_a_path_if_it_is_missing(silt):
    sql = "CREATE TABLE IF NOT EXISTS delta.`t` (n INT); INSERT INTO delta.`t` VALUES (1)"
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(silt.sql, [sql] * 8))
    assert len(silt.sql("SELECT * FROM delta.`t`")) == 8


def test_no_table_is_written_that_cannot_get_its_name(silt, tmp_path):
    (tmp_path / "wh").mkdir()
    (tmp_path / "wh/_catalog").symlink_to("nowhere/at/all")
    silt.fails("CREATE TABLE t LOCATION 'outside' AS SELECT 1 AS n", "IO_ERROR")
    assert not (tmp_path / "outside").exists()


def test_a_warehouse_can_move(silt, tmp_path):
    silt.sql(
        "CREATE TABLE managed AS SELECT 1 AS n;"
        "CREATE TABLE inside LOCATION 'wh/some/where' AS SELECT 2 AS n;"
        "CREATE TABLE outside LOCATION 'odd \\n%20 name' AS SELECT 3 AS n"
    )
    (tmp_path / "wh").rename(tmp_path / "moved")
    sql = "SELECT * FROM managed UNION SELECT * FROM inside UNION SELECT * FROM outside ORDER BY n"
    assert silt.output(sql, "--warehouse", "moved").split() == ["n", "1", "2", "3"]


def test_a_folder_left_by_a_crash_is_no_obstacle(silt, tmp_path):
    silt.sql("CREATE TABLE delta.`wh/t` AS SELECT 1 AS n")
    orphan = files_in(tmp_path / "wh/t")
    assert silt.sql("CREATE TABLE t AS SELECT 2 AS n; SELECT * FROM t; DROP TABLE t") == [{"n": 2}]
    assert files_in(tmp_path / "wh/t") == orphan


def test_a_table_may_be_named_like_the_catalog(silt):
    silt.sql("CREATE TABLE t (n INT); CREATE TABLE _catalog (n INT); DROP TABLE _catalog")
    assert [row["tableName"] for row in silt.sql("SHOW TABLES")] == ["t"]


def test_names_stay_text(silt, tmp_path):
    silt.fails("CREATE TABLE `../t` (n INT)", "INVALID_SCHEMA_OR_RELATION_NAME")
    silt.fails("DROP TABLE `..`", "TABLE_OR_VIEW_NOT_FOUND")
    assert list(tmp_path.iterdir()) == []


def test_drop_follows_no_link_and_reads_no_log(silt, tmp_path):
    silt.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 AS n, 2 AS p")
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept/file").write_text("mine")
    (tmp_path / "wh/t/link").symlink_to(tmp_path / "kept")
    (tmp_path / f"wh/t/_delta_log/{0:020}.json").write_text("damaged")
    silt.sql("DROP TABLE t")
    assert folders_in(tmp_path / "wh") == ["_catalog"]
    assert files_in(tmp_path / "kept") == ["file"]


def test_a_name_whose_folder_is_gone_can_be_dropped(silt, tmp_path):
    silt.sql("CREATE TABLE t (n INT)")
    shutil.rmtree(tmp_path / "wh/t")
    assert silt.sql("DROP TABLE t; SHOW TABLES") == []


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("format", "2\n", "format '2'"),
        (f"changes/{1:020}", 'default.t {"kind":"stream"}\n', "kind 'stream'"),
        (
            f"changes/{1:020}",
            'default.t {"kind":"table","managed":true,"location":"."}\n',
            "damaged",
        ),
        (f"changes/{1:020}", 'default.t {"kind":"ta', "damaged"),
        ("summary", "many\n", "safe to delete"),
    ],
)
def test_an_unknown_catalog_is_refused(silt, tmp_path, name, text, message):
    silt.sql("CREATE TABLE t (n INT)")
    (tmp_path / "wh/_catalog" / name).write_text(text)
    for sql in ("SELECT * FROM t", "DROP TABLE t", "CREATE TABLE t (n INT)"):
        assert message in silt.fails(sql, "UNSUPPORTED_CATALOG_FORMAT")


@pytest.mark.parametrize("limit_bytes", [100, 5000])
@pytest.mark.parametrize(
    "start", ["INSERT INTO t", "INSERT OVERWRITE t", "REPLACE TABLE t AS", "CREATE TABLE u AS"]
)
def test_a_full_disk_changes_nothing(silt, tmp_path, start, limit_bytes):
    silt.sql("CREATE TABLE t AS SELECT 1 AS n")
    before = files_in(tmp_path)
    values = ", ".join(f"({n * 7919 % 100003})" for n in range(5000))
    done = subprocess.run(
        [PROGRAM, "sql", "--warehouse", tmp_path / "wh", f"{start} VALUES {values}"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes)),
    )
    assert done.returncode == 1
    assert done.stderr.startswith("[IO_ERROR]")
    assert "File too large" in done.stderr
    assert files_in(tmp_path) == before
    assert folders_in(tmp_path / "wh") == ["_catalog", "t"]


def table_names(silt, database="default"):
    return [row["tableName"] for row in silt.sql(f"SHOW TABLES IN {database}")]


def test_format_1_stays_readable(silt, tmp_path):
    silt.sql("CREATE TABLE delta.`wh/shop.db/t` AS SELECT 1 AS n")
    (tmp_path / "wh/_catalog/changes").mkdir(parents=True)
    files = {
        "format": "1\n",
        "summary": '7\nshop {"kind":"database","location":"shop.db"}\n'
        'shop.old {"kind":"table","managed":true,"location":"shop.db/t"}\n',
        f"changes/{8:020}": "shop.old \n"
        'shop.t {"kind":"table","managed":true,"location":"shop.db/t"}\n',
        f"changes/{9:020}": 'shop.v {"kind":"view","columns":"STRUCT<m: BIGINT>",'
        '"query":"SELECT n FROM t",'
        '"database":"shop","timeZone":"UTC","ansi":true,"outputs":["n"]}\n',
    }
    for name, text in files.items():
        (tmp_path / "wh/_catalog" / name).write_text(text)
    assert table_names(silt, "shop") == ["t", "v"]
    assert silt.sql("SELECT * FROM shop.v") == [{"m": 1}]


def test_racing_changes_all_land_and_need_no_summary(silt, tmp_path):
    def script(n):
        steps = "CREATE VIEW a{0} AS SELECT 1 AS n; ALTER VIEW a{0} RENAME TO b{0}"
        return ";".join(steps.format(f"{n}_{i}") for i in range(5))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(silt.sql, map(script, range(4))))
    expected = [f"b{n}_{i}" for n in range(4) for i in range(5)]
    assert table_names(silt) == expected
    (tmp_path / "wh/_catalog/summary").unlink()
    assert table_names(silt) == expected


def test_one_of_many_renames_wins(silt):
    silt.sql("CREATE TABLE t AS SELECT 1 AS n")
    with ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(silt.run, [f"ALTER TABLE t RENAME TO u{n}" for n in range(6)]))
    assert table_names(silt) == [f"u{n}" for n, done in enumerate(runs) if not done.returncode]
    assert len(table_names(silt)) == 1


def test_a_renamed_table_keeps_its_files_from_its_successor(silt):
    silt.sql("CREATE TABLE t AS SELECT 1 AS n; ALTER TABLE t RENAME TO u")
    assert silt.sql("CREATE TABLE t AS SELECT 2 AS n; DROP TABLE t; SELECT * FROM u") == [{"n": 1}]


def test_dropping_a_database_deletes_only_managed_tables(silt, tmp_path):
    silt.sql(
        "CREATE DATABASE d LOCATION 'place'; USE d; CREATE TABLE owned AS SELECT 1 AS n;"
        "CREATE TABLE kept LOCATION 'place/kept' AS SELECT 2 AS n;"
        "CREATE DATABASE e; CREATE TABLE e.t (n INT)"
    )
    assert folders_in(tmp_path / "place") == ["kept", "owned"]
    silt.sql("DROP DATABASE d CASCADE; DROP DATABASE e CASCADE; CREATE DATABASE d")
    assert table_names(silt, "d") == []
    assert folders_in(tmp_path / "place") == ["kept"]
    assert folders_in(tmp_path / "wh") == ["_catalog"]
    assert silt.sql("SELECT * FROM delta.`place/kept`") == [{"n": 2}]


def test_describing_a_database(silt, tmp_path):
    rows = silt.sql(
        "CREATE DATABASE d WITH DBPROPERTIES (b = '1', c = '3'); COMMENT ON SCHEMA d IS 'hello';"
        "ALTER DATABASE d SET DBPROPERTIES (a = '2'); ALTER DATABASE d UNSET PROPERTIES (c);"
        "DESCRIBE DATABASE EXTENDED d"
    )
    assert {row["info_name"]: row["info_value"] for row in rows} == {
        "Catalog Name": "spark_catalog",
        "Namespace Name": "d",
        "Comment": "hello",
        "Location": f"file:{tmp_path}/wh/d.db",
        "Properties": "((a,2), (b,1))",
    }


@pytest.mark.parametrize("name", ["delta", "csv"])
def test_a_database_may_be_named_like_a_format(silt, name):
    sql = f"CREATE DATABASE {name}; CREATE TABLE {name}.t AS SELECT 1 AS n; SELECT * FROM {name}.t"
    assert silt.sql(sql) == [{"n": 1}]
    assert table_names(silt, name) == ["t"]


@pytest.mark.parametrize("layout", ["PARTITIONED BY (p)", "CLUSTER BY (p, s.x)"])
def test_show_create_table_makes_the_table_again(silt, layout):
    silt.sql(
        "CREATE TABLE t (`select` INT NOT NULL COMMENT 'it\\'s', v VARCHAR(3), p DATE,"
        " s STRUCT<x: DECIMAL(5, 2) COMMENT 'x', `a-b`: MAP<STRING, ARRAY<INT>>>,"
        " g INT GENERATED ALWAYS AS (`select` + 1))"
        f" {layout} COMMENT 'two\\nlines' TBLPROPERTIES (k = 'v')"
    )
    look = "SHOW CREATE TABLE t; DESCRIBE EXTENDED t"
    before = silt.sql(look)
    assert silt.sql(f"DROP TABLE t; {before[0]['createtab_stmt']}; {look}") == before


def test_a_view_opens_though_an_expression_now_has_another_default_name(silt, tmp_path):
    silt.sql("""CREATE VIEW v (x, n) AS SELECT j:a, 2 FROM (SELECT parse_json('{"a": 1}') AS j)""")
    [entry] = [file for file in tmp_path.glob("wh/_catalog/changes/*") if "j:a" in file.read_text()]
    as_first_released = json.dumps('variant_get(j, $["a"])')
    assert '["a",' in entry.read_text()
    entry.write_text(entry.read_text().replace('["a",', f"[{as_first_released},"))
    assert silt.sql("SELECT * FROM v") == [{"x": 1, "n": 2}]


def test_every_name_is_found_in_the_summary(silt):
    names = [f"{stem}{n}" for stem in ("v", "v_") for n in range(20)]
    silt.output("".join(f"CREATE VIEW {name} AS SELECT '{name}' AS s;" for name in names))
    assert [row["s"] for row in silt.sql(";".join(f"FROM {name}" for name in names))] == names
    for absent in "a", "v", "v20", "z":
        silt.fails(f"FROM {absent}", "TABLE_OR_VIEW_NOT_FOUND")


def test_temporary_views_come_and_go(silt):
    create = "CREATE {} TEMPORARY VIEW v{} AS SELECT {} AS n"
    script = [create.format("", n, n) for n in range(90)]
    script += [create.format("GLOBAL", n, -n) for n in range(90)]
    script += [f"DROP VIEW V{n}" for n in range(90) if n % 3]
    script += [f"FROM v{n}; FROM global_temp.v{n + 1}" for n in range(0, 90, 3)]
    rows = silt.sql(";".join([*script, "SHOW VIEWS"]))
    assert [row["n"] for row in rows[:60]] == [m for n in range(0, 90, 3) for m in (n, -n - 1)]
    assert [row["viewName"] for row in rows[60:]] == sorted(f"v{n}" for n in range(0, 90, 3))
