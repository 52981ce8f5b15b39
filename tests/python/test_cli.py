"""The program's arguments, output formats, exit statuses and signals."""

import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.conftest import PROGRAM

ROOT = Path(__file__).parents[2]
DIGITS = "VALUES " + ", ".join(f"({digit})" for digit in range(10))
NUMBERS = (
    f"CREATE TEMP VIEW d (n) AS {DIGITS}; CREATE TEMP VIEW numbers AS SELECT"
    " a.n * 10000 + b.n * 1000 + c.n * 100 + e.n * 10 + f.n AS n FROM d a, d b, d c, d e, d f;"
)
ENDLESS = NUMBERS + "SELECT a.n FROM numbers a, numbers b"


def run(*arguments, **options):
    options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    return subprocess.run(
        [PROGRAM, *arguments], stderr=subprocess.PIPE, text=True, timeout=60, **options
    )


def test_help_and_version():
    assert "--memory-limit" in run("sql", "--help").stdout
    assert re.fullmatch(r"silt \d+\.\d+\.\d+\n", run("--version").stdout)


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["query"],
        ["sql"],
        ["sql", "SELECT", "1"],
        ["sql", "SELECT 1", "-f", "x.sql"],
        ["sql", "SELECT 1", "--fromat", "csv"],
        ["sql", "SELECT 1", "--format", "xml"],
        ["sql", "SELECT 1", "--threads", "0"],
        ["sql", "SELECT 1", "--threads"],
        ["sql", "SELECT 1", "--memory-limit", "lots"],
        ["sql", "SELECT 1", "-o", "x.txt"],
    ],
)
def test_wrong_usage(arguments):
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr


def test_sql_may_open_with_a_comment():
    done = run("sql", "--threads=1", "--memory-limit", "1.5 GB", "-- note\nSELECT 1 AS a")
    assert done.stdout == "a\n1\n"


def test_missing_script(tmp_path):
    done = run("sql", "-f", tmp_path / "none.sql")
    assert done.returncode == 1
    assert re.match(r"\[IO_ERROR\].*none.sql: No such file", done.stderr)


def test_csv(silt):
    sql = """SELECT NULL AS a, '' AS b, 'x,"y"' AS `c,d`, 1.50 AS e; ; SELECT 1 AS z WHERE false"""
    assert silt.output(sql) == 'a,b,"c,d",e\n,"","x,""y""",1.50\nz\n'


def test_table_measures_and_escapes(silt):
    sql = r"SELECT * FROM VALUES (1, '日本'), (200, 'a\n\u001b'), (NULL, NULL) AS v(id, text)"
    assert silt.output(sql, "--format", "table").splitlines() == [
        "+------+---------+",
        "|   id | text    |",
        "+------+---------+",
        "|    1 | 日本    |",
        r"|  200 | a\n\x1B |",
        "| NULL | NULL    |",
        "+------+---------+",
        "3 rows",
    ]


def test_terminal_gets_a_table():
    reader, terminal = pty.openpty()
    assert run("sql", "SELECT 1 AS a", stdout=terminal).returncode == 0
    assert os.read(reader, 1000).startswith(b"+---+")
    os.close(reader)
    os.close(terminal)


@pytest.mark.parametrize("threads", ["1", "3"])
def test_large_results_keep_their_order(silt, threads):
    text = silt.output(NUMBERS + "SELECT n FROM numbers ORDER BY n", "--threads", threads)
    assert text.split() == ["n", *map(str, range(100_000))]


def test_only_the_last_result_goes_to_the_file(silt, tmp_path):
    sql = "SELECT 1 AS a; SELECT 2 AS b; -- the end\n;"
    for name in ("x.csv", "x.jsonl", "x.parquet"):
        assert silt.output(sql, "-o", name) == "a\n1\n"
    assert (tmp_path / "x.csv").read_text() == "b\n2\n"
    assert (tmp_path / "x.jsonl").read_text() == '{"b":2}\n'
    assert pq.read_table(tmp_path / "x.parquet").to_pylist() == [{"b": 2}]


@pytest.mark.parametrize("name", ["x.csv", "x.parquet"])
def test_a_failure_leaves_the_old_file(silt, tmp_path, name):
    (tmp_path / name).write_text("old")
    done = silt.run(NUMBERS + "SELECT 1 / (99999 - n) AS x FROM numbers", "-o", name)
    assert done.returncode == 1
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "old"}


def test_the_first_failure_stops_the_script(silt):
    done = silt.run("SELECT 1 AS a;\nSELECT 1 / n FROM VALUES (0) AS v(n); SELECT 3", "--timing")
    assert (done.returncode, done.stdout) == (1, "a\n1\n")
    assert re.match(r"time: \d+\.\d{6} s\n\[DIVIDE_BY_ZERO\] ", done.stderr)


def test_positions_count_from_the_start_of_the_script(silt):
    assert "line 3" in silt.fails("SELECT 1;\n\nSELECT typo", "UNRESOLVED_COLUMN")


def test_full_disk_on_standard_output():
    with open("/dev/full", "w") as full:
        done = run("sql", "SELECT 1", stdout=full)
    assert done.returncode == 1
    assert re.match(r"\[IO_ERROR\].*No space left", done.stderr)


def start(sql):
    """A process that is under way: it has printed something."""
    process = subprocess.Popen(
        [PROGRAM, "sql", sql],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert process.stdout.readline()
    return process


def test_closed_pipe_ends_quietly():
    with start(ENDLESS) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
        assert process.wait() == -signal.SIGPIPE


def test_interrupt_cancels_a_write(silt, tmp_path):
    table = f"delta.`{tmp_path}/t`"
    silt.sql(f"CREATE TABLE {table} (n INT)")
    query = "SELECT a.n FROM numbers a, numbers b"
    with start(f"{NUMBERS} SELECT 1; INSERT INTO {table} {query}") as process:
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1].startswith(b"[CANCELLED]")
        assert process.returncode == -signal.SIGINT
    assert [path.name for path in (tmp_path / "t").iterdir()] == ["_delta_log"]


@pytest.mark.parametrize(
    ("setting", "error_class"),
    [
        ("spark.sql.caseSensitive = true", "UNSUPPORTED_FEATURE"),
        ("spark.sql.legacy.sizeOfNull = true", "UNSUPPORTED_FEATURE"),
        ("silt.bachRows = 1", "SQL_CONF_NOT_FOUND"),
        ("silt.batchRows = 0", "INVALID_CONF_VALUE.REQUIREMENT"),
        ("silt.edit.copy = perhaps", "INVALID_CONF_VALUE.TYPE_MISMATCH"),
    ],
)
def test_refused_settings(silt, setting, error_class):
    assert setting.split()[0] in silt.fails(f"SET {setting}", error_class)


def test_other_settings_are_kept_and_secrets_hidden(silt):
    rows = silt.sql("SET spark.sql.ansi.enabled=TRUE; SET a.b=8; SET fs.secret.key=x; SET")
    assert [row["value"] for row in rows] == ["TRUE", "8", "*********(redacted)"]


def test_explain_changes_nothing(silt):
    silt.sql("CREATE TABLE t AS SELECT 1 AS n")
    for statement in (
        "INSERT OVERWRITE t SELECT n + 1 FROM t",
        "CREATE TABLE u AS SELECT * FROM t",
        "CREATE OR REPLACE TABLE t AS SELECT 5 AS m",
        "UPDATE t SET n = 3",
        "DELETE FROM t WHERE n = 1",
        "MERGE INTO t USING (SELECT 1 AS n) s ON t.n = s.n WHEN MATCHED THEN DELETE",
    ):
        assert list(silt.sql(f"EXPLAIN {statement}")[0]) == ["plan"]
    silt.fails("EXPLAIN DROP TABLE t", "UNSUPPORTED_FEATURE")
    assert len(silt.sql("DESCRIBE HISTORY t")) == len(silt.sql("SHOW TABLES")) == 1


def test_demo():
    text = subprocess.check_output(
        [ROOT / "examples" / "demo.sh"], env={**os.environ, "SILT": str(PROGRAM)}, text=True
    )
    assert re.findall(r"^\d,.*,(.*)$", text, re.MULTILINE) == [
        "DELETE",
        "UPDATE",
        "MERGE",
        "CREATE TABLE AS SELECT",
    ]
    assert "Lyon" in text


def test_a_choice_may_be_in_any_case():
    assert run("sql", "--format", "JSONL", "SELECT 1 AS a").stdout == '{"a":1}\n'
