"""silt stream, on a folder and on a table. tests/interop has Kafka."""

import os
import shutil
import signal
import subprocess

import pytest

from tests.conftest import PROGRAM
from tests.python.test_commands import Folder


@pytest.fixture
def cli(tmp_path):
    (tmp_path / "in").mkdir()
    return Folder(tmp_path)


def arrive(cli, name, text, seconds=None):
    """Whole or not at all, as files must."""
    hidden = cli.path / "in" / f".{name}"
    hidden.write_text(text)
    if seconds:
        os.utime(hidden, (seconds, seconds))
    hidden.rename(cli.path / "in" / name)


def rows(cli, table="t"):
    return cli.rows("sql", f"SELECT * FROM {table} ORDER BY ALL")


def fails(cli, error_class, *arguments):
    done = cli.run("stream", "--once", *arguments)
    assert done.returncode == 1 and f"[{error_class}" in done.stderr, done.stderr
    return done.stderr


def test_a_folder_is_appended_once(cli):
    assert "no rows yet" in cli.run("stream", "in", "t", "--once").stderr
    arrive(cli, "a.csv", "id,the name\n1,a\n")
    assert cli("stream", "in", "t", "--once") == "batch 0: 1 rows\n"
    cli("vacuum", "t", "--retain", "0", "--force")
    arrive(cli, "b.csv", "id,the name\n2,007\n")
    for _ in range(2):
        cli("stream", "./in/", "t", "--once")
    assert rows(cli) == ["1,a", "2,007"]


def test_a_batch_that_comes_again_changes_nothing(cli):
    arrive(cli, "a.json", '{"id":1}')
    cli("stream", "in", "./a b%20", "--once")
    max((cli.path / "a b%20" / "_silt_stream" / "log").iterdir()).unlink()  # that it was done
    assert cli("stream", "in", "./a b%20", "--once") == "batch 0: 0 rows\n"
    assert rows(cli, "delta.`./a b%20`") == ["1"]


def test_an_older_checkpoint_is_refused_every_time(cli):
    arrive(cli, "a.json", '{"id":1}')
    cli("stream", "in", "./t", "--once")
    shutil.copytree(cli.path / "t" / "_silt_stream", cli.path / "earlier")
    arrive(cli, "b.json", '{"id":2}')
    cli("stream", "in", "./t", "--once")
    arrive(cli, "c.json", '{"id":3}')
    for _ in range(2):
        fails(cli, "STREAM_CHECKPOINT_DAMAGED", "in", "./t", "--checkpoint", "earlier")
    cli("stream", "in", "./t", "--once")
    assert rows(cli, "delta.`./t`") == ["1", "2", "3"]


def test_the_last_row_of_the_latest_file_wins(cli):
    now = int((cli.path / "in").stat().st_mtime)
    arrive(cli, "z.csv", "id,v\n1,first\n2,first\n", now - 20)
    arrive(cli, "a.csv", "id,v\n" + "1,early\n" * 5000 + "1,last\n", now - 10)
    cli("stream", "in", "t", "--once", "--key", "id")
    assert rows(cli) == ["1,last", "2,first"]
    arrive(cli, "b.csv", "id,v\n2,second\n3,new\n")
    cli("stream", "in", "t", "--once", "--key", "id")
    assert rows(cli) == ["1,last", "2,second", "3,new"]
    arrive(cli, "c.csv", "id,v\n,nameless\n")
    assert "lacks the key id" in fails(cli, "USER_RAISED_EXCEPTION", "in", "t", "--key", "id")


def test_bad_records_and_new_columns_in_a_folder(cli):
    cli("sql", "CREATE TABLE t (id INT)")
    arrive(cli, "a.json", '{"id":1}\n{"id":"x"}\n')
    assert "a.json" in fails(cli, "MALFORMED_RECORD", "in", "t")
    cli("stream", "in", "t", "--once", "--bad-records", "bad")
    arrive(cli, "b.json", '{"id":2,"more":"m"}\n')
    assert "--merge-schema" in fails(
        cli, "DELTA_METADATA_MISMATCH", "in", "t", "--bad-records", "bad"
    )
    cli("stream", "in", "t", "--once", "--bad-records", "bad", "--merge-schema")
    assert rows(cli) == ["1,", "2,m"]


def test_files_are_read_by_the_types_of_the_table(cli):
    cli("sql", "CREATE TABLE t (code STRING, price DECIMAL(5, 2))")
    arrive(cli, "a.csv", "code,price\n1.10,1.5\n")
    cli("stream", "in", "t", "--once")
    arrive(cli, "b.csv", "code,price\nx,2\n")
    cli("stream", "in", "t", "--once")
    assert rows(cli) == ["1.10,1.50", "x,2.00"]
    arrive(cli, "c.csv", "code,price\ny,1.239\n")
    assert "c.csv" in fails(cli, "MALFORMED_CSV_RECORD", "in", "t")


def test_a_change_feed_is_followed(cli):
    cli(
        "sql",
        "CREATE TABLE s (id INT, v STRING) TBLPROPERTIES (delta.enableChangeDataFeed = true);"
        "INSERT INTO s VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd')",
    )
    for change in [
        "SELECT 1",
        "DELETE FROM s WHERE id = 1; UPDATE s SET v = 'x' WHERE id = 2; UPDATE s SET id = id + 1",
        "INSERT INTO s VALUES (9, 'brief'); DELETE FROM s WHERE id = 9",
        "INSERT OVERWRITE s VALUES (3, 'again'), (7, 'new')",
    ]:
        cli("sql", change)
        cli("stream", "s", "t", "--once", "--key", "id")
        assert rows(cli) == rows(cli, "s")


def test_a_table_is_appended_and_compacted(cli):
    inserts = "".join(f"INSERT INTO s VALUES ({n});" for n in range(60))
    cli("sql", f"CREATE TABLE s (id INT); {inserts}")
    cli("stream", "s", "t", "--once", "--option", "maxFilesPerTrigger=1")
    assert rows(cli) == rows(cli, "s")
    assert "OPTIMIZE" in cli("history", "t")
    cli("sql", "DELETE FROM s WHERE id = 1")
    fails(cli, "DELTA_SOURCE_IGNORE_DELETE", "s", "t")


def test_a_second_source_needs_a_checkpoint_of_its_own(cli):
    arrive(cli, "a.csv", "id\n1\n")
    cli("sql", "CREATE TABLE s AS SELECT 2 AS id")
    cli("stream", "in", "t", "--once")
    assert "--checkpoint" in fails(cli, "STREAM_CHECKPOINT_IN_USE", "s", "t")
    cli("stream", "s", "t", "--once", "--checkpoint", "second")
    assert rows(cli) == ["1", "2"]
    fails(cli, "INVALID_OPTIONS", "t", "t")
    fails(cli, "PATH_NOT_FOUND", "absent", "t")


def test_ctrl_c_stops_it_cleanly(cli):
    line = [PROGRAM, "stream", "in", "t", "--interval", "0.02"]
    arrive(cli, "0.csv", "id\n0\n")
    with subprocess.Popen(
        line, cwd=cli.path, env=cli.environment, stdout=subprocess.PIPE, text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as running:  # fmt: skip
        try:
            for n in range(3):
                assert running.stdout.readline() == f"batch {n}: 1 rows\n"
                if n < 2:
                    arrive(cli, f"{n + 1}.csv", f"id\n{n + 1}\n")
        finally:
            running.send_signal(signal.SIGINT)
    assert running.returncode == 0
    assert rows(cli) == ["0", "1", "2"]


def test_a_folder_takes_the_options_of_a_stream(cli):
    arrive(cli, "a.json", '{"id": 1}')
    arrive(cli, "b.json", '{"id": 2}')
    done = cli.run("stream", "in", "t", "--once", "--option", "maxFilesPerTrigger=1")
    assert done.stdout == "batch 0: 1 rows\nbatch 1: 1 rows\n", done.stderr
