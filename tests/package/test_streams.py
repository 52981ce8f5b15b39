"""silt.stream: sources, state, checkpoints and their errors."""

import base64
import json
import re
import shutil
from pathlib import Path

import pytest

import silt
from tests.stores.mock import MockS3
from tests.streams import kills

HERE = Path(__file__).parent
SOURCE = "read_stream('delta', 'source')"
COUNTS = f"SELECT id % 2 AS k, count(*) AS n FROM {SOURCE} GROUP BY 1"


@pytest.fixture(autouse=True)
def source(own_session):
    silt.sql("CREATE TABLE delta.`./source` AS SELECT * FROM range(3)")


def add(*ids):
    silt.sql(f"INSERT INTO delta.`./source` VALUES {', '.join(map(str, ids))}")


def rows(result):
    return sorted((tuple(row.values()) for row in result.to_arrow().to_pylist()), key=repr)


def drain(query, checkpoint="checkpoint", **options):
    """The rows of each batch."""
    batches = []
    silt.stream(
        query,
        for_each_batch=lambda batch, _: batches.append(rows(batch)),
        checkpoint=checkpoint,
        trigger="available_now",
        **options,
    ).wait()
    return batches


def fails(error_class):
    return pytest.raises(silt.Error, match=rf"^\[{error_class}")


@pytest.mark.parametrize("kind", kills.SOURCES)
def test_a_few_kills_lose_and_double_nothing(tmp_path, kind):
    (folder := tmp_path / "killed").mkdir()
    kills.survive(kills.SOURCES[kind](folder), folder, 3)


def test_the_manuals_example_runs():
    manual = (HERE.parents[1] / "docs" / "streaming.md").read_text()
    exec(re.search(r"```python\n(import silt\n.*?)```", manual, re.DOTALL)[1], {})


def test_a_running_query_follows_its_source_and_a_static_table():
    silt.sql("CREATE TABLE names AS SELECT 1L AS id, 'one' AS name")
    with silt.stream(f"SELECT * FROM {SOURCE} JOIN names USING (id)", view="seen") as query:
        query.catch_up()
        silt.sql("INSERT INTO names VALUES (7, 'seven')")
        add(7, 8)
        query.catch_up()
        assert rows(silt.sql("SELECT * FROM seen")) == [(1, "one"), (7, "seven")]
        assert [report["numInputRows"] for report in query.progress] == [3, 2]
    assert not query.is_active and query.exception is None


def test_states_of_every_kind_equal_the_batch_aggregate():
    measures = (
        "count(*), sum(id / 4), avg(id::DECIMAL(30, 2)), min(array(id)), max_by(text, id), "
        "array_sort(collect_set(struct(text, id % 3))), percentile(id, 0.5), product(2), "
        "round(corr(id, id * id), 9), bit_xor(id), first(id), last(text), "
        "sum(10 DIV id) FILTER (WHERE id > 0), min(text), approx_count_distinct(id, 0.1)"
    )
    keyed = (
        "SELECT id, repeat('x', id) AS text, struct(nullif(id % 3, 0), (id % 2 - 0.5D) * 0) AS k"
    )
    query = f"WITH t AS (SELECT k, {measures} FROM ({keyed} FROM {{}}) GROUP BY k) SELECT * FROM t"
    # A stream meets the ids in rising order, while a scan's threads meet the files in any.
    in_order = query.replace("first(id)", "min(id)").replace("last(text)", "max(text)")
    for start in 3, 20, 40:
        add(*range(start, start + 15))
        streamed = drain(query.format(SOURCE), mode="complete")[-1]
        assert streamed == rows(silt.sql(in_order.format("delta.`./source`")))


def test_a_failed_batch_comes_again_with_the_same_rows():
    def fail(batch, batch_id):
        raise KeyError(batch_id)

    with fails("FUNCTION_FAILED") as failure:
        silt.stream(COUNTS, for_each_batch=fail, checkpoint="checkpoint", mode="update").wait()
    assert isinstance(failure.value.__cause__, KeyError)
    add(4)
    assert drain(COUNTS, mode="update") == [[(0, 2), (1, 1)], [(0, 3)]]


def test_a_batch_that_the_table_has_is_not_written_again():
    query = f"SELECT DISTINCT id FROM {SOURCE}"
    for ids in [2, 3], [0, 4]:
        add(*ids)
        silt.stream(query, "sink", checkpoint="checkpoint", trigger="once").wait()
        max(Path("checkpoint/log").iterdir()).unlink()  # as if it died just after its commit
    for _ in range(2):
        silt.stream(query, "sink", checkpoint="checkpoint", trigger="available_now").wait()
    assert rows(silt.sql("SELECT * FROM delta.`./sink`")) == [(i,) for i in range(5)]


def test_old_entries_go_and_the_state_stays():
    Path("in").mkdir()
    for i in range(60):
        Path(f"in/{i}.csv").write_text(f"id,note\n{i},x\n")
    query = "SELECT sum(id) FROM read_stream('csv', 'in', maxFilesPerTrigger => 1)"
    assert len(drain(query, mode="update")) == 60
    assert len(list(Path("checkpoint/log").iterdir())) <= 17
    Path("in/late.csv").write_text("id,note\n1000,x\n")
    assert drain(query, mode="update") == [[(2770,)]]


def test_a_new_column_in_a_folder_is_not_dropped_unseen():
    Path("in").mkdir()
    Path("in/1.json").write_text('{"a": 1}')
    query = "SELECT * FROM read_stream('json', 'in')"
    with silt.stream(query, view="seen", checkpoint="checkpoint") as running:
        running.catch_up()
        Path("2.json").write_text('{"a": 2, "b": 3}')
        Path("2.json").rename("in/2.json")
        with fails("DELTA_SCHEMA_CHANGED"):
            running.catch_up()
    assert drain(query) == [[(2, 3)]]


def test_the_columns_of_a_later_csv_file_go_by_their_names():
    Path("in").mkdir()
    Path("in/1.csv").write_text("id,n\n1,10\n")
    with silt.stream("SELECT * FROM read_stream('csv', 'in')", view="seen") as running:
        for name, text in ("2.csv", "n,id\n20,2\n"), ("3.csv", "n\n30\n"):
            running.catch_up()
            Path(name).write_text(text)
            Path(name).rename(f"in/{name}")
        running.catch_up()
    assert rows(silt.sql("SELECT * FROM seen")) == [(1, 10), (2, 20), (None, 30)]


@pytest.mark.parametrize("form", ["delta", "parquet"])
def test_rows_know_their_files(form):
    silt.sql("INSERT OVERWRITE DIRECTORY 'parquet' USING parquet SELECT * FROM range(2)")
    path = "source" if form == "delta" else form
    query = f"SELECT _metadata, input_file_name() AS name FROM read_stream('{form}', '{path}')"
    with silt.stream(query, view="seen") as running:
        running.catch_up()
        add(4)
        running.catch_up()
    known = "endswith(name, _metadata.file_name) AND year(_metadata.file_modification_time) > 2000"
    assert rows(silt.sql(f"SELECT every({known}) FROM seen")) == [(True,)]


def test_a_mapped_and_partitioned_table_with_deletion_vectors():
    silt.sql(
        "CREATE TABLE t PARTITIONED BY (p) TBLPROPERTIES (delta.columnMapping.mode = 'name', "
        "delta.enableDeletionVectors = true) AS SELECT id, id % 2 AS p FROM range(4);"
        "DELETE FROM t WHERE id = 1"
    )
    query = "SELECT * FROM read_stream('table', 't', startingTimestamp => '2001-01-01')"
    with fails("DELTA_SOURCE_"):
        drain(query, None)
    assert drain("SELECT * FROM read_stream('table', 't')") == [[(0, 0), (2, 0), (3, 1)]]


def test_a_schema_change_ends_the_query_until_it_is_started_again():
    query = f"SELECT * FROM {SOURCE}"
    with silt.stream(query, view="seen", checkpoint="checkpoint") as running:
        running.catch_up()
        silt.sql("ALTER TABLE delta.`./source` ADD COLUMN note STRING")
        with fails("DELTA_SCHEMA_CHANGED"):
            running.catch_up()
    add((9, "new"))
    assert drain(query) == [[(9, "new")]]


def test_lost_data_and_a_replaced_table_are_errors():
    query = f"SELECT * FROM {SOURCE}"
    drain(query)
    add(5)
    silt.sql(
        "OPTIMIZE delta.`./source`;"
        "SET spark.databricks.delta.retentionDurationCheck.enabled = false;"
        "VACUUM delta.`./source` RETAIN 0 HOURS"
    )
    with fails("STREAM_DATA_LOST"):
        drain(query)
    shutil.rmtree("source")
    silt.sql("CREATE TABLE delta.`./source` AS SELECT * FROM range(3)")
    with fails("DIFFERENT_DELTA_TABLE"):
        drain(query)


def test_a_checkpoint_serves_one_query_at_a_time():
    with (
        silt.stream(COUNTS, view="v", checkpoint="checkpoint", mode="update"),
        fails("STREAM_CHECKPOINT_IN_USE"),
    ):
        drain(COUNTS, mode="update")


def test_a_checkpoint_in_an_object_store_fences_the_slower_query(sandbox):
    with MockS3() as server:
        sandbox.set(**server.variables(server.port))
        checkpoint = f"{server.root(server.port)}/checkpoint"
        assert drain(COUNTS, checkpoint, mode="update") == [[(0, 2), (1, 1)]]
        add(4)

        def let_a_rival_in(batch, batch_id):
            assert drain(COUNTS, checkpoint, mode="update") == [[(0, 3)]]

        slower = silt.stream(
            COUNTS, for_each_batch=let_a_rival_in, checkpoint=checkpoint, mode="update"
        )
        with fails("STREAM_CHECKPOINT_IN_USE"):
            slower.wait()


def test_a_rival_that_takes_the_next_entry_ends_the_query():
    with silt.stream(COUNTS, view="v", checkpoint="checkpoint", mode="update") as query:
        query.catch_up()
        last = max(Path("checkpoint/log").iterdir())
        shutil.copy(last, last.with_name(f"{int(last.name) + 1:020}"))
        add(4)
        with fails("STREAM_CHECKPOINT_IN_USE"):
            query.catch_up()


@pytest.mark.parametrize("change", [("count(*)", "sum(id)"), ("id % 2", "string(id)")])
def test_a_changed_state_is_refused(change):
    drain(COUNTS, mode="update")
    with fails("STREAM_STATE_SCHEMA_CHANGED"):
        drain(COUNTS.replace(*change), mode="update")


@pytest.mark.parametrize(
    ("name", "text", "error_class"),
    [
        ("metadata", '{"id":"7b8a3a39-5d5b-4a0e-9a53-3f1f0c9f3a11"}', "UNSUPPORTED"),
        ("metadata", '{"format":"silt","version":2}', "UNSUPPORTED"),
        ("metadata", "{", "DAMAGED"),
        (f"log/{1:020}", '{"base":0}\n0000', "DAMAGED"),
    ],
)
def test_a_foreign_or_damaged_checkpoint_is_refused(name, text, error_class):
    drain(COUNTS, mode="update")
    Path("checkpoint", name).write_text(text)
    with fails(f"STREAM_CHECKPOINT_{error_class}"):
        drain(COUNTS, mode="update")


@pytest.mark.parametrize(
    ("query", "error_class"),
    [
        ("SELECT 1", "WRITE_STREAM_NOT_ALLOWED"),
        (f"SELECT * FROM {SOURCE} a, {SOURCE} b", "UNSUPPORTED_FEATURE"),
        (f"SELECT (SELECT max(id) FROM {SOURCE}) FROM {SOURCE}", "CALL_ON_STREAMING"),
        ("SELECT * FROM read_stream('socket')", "UNSUPPORTED_FEATURE"),
        ("SELECT * FROM read_stream('rate', rowsPerSecond => -1)", "INVALID_OPTIONS"),
        ("SELECT * FROM read_stream('rate', watermark => 'value', delay => '1 day')", "EVENT_TIME"),
    ],
)
def test_what_cannot_stream_is_refused(query, error_class):
    with fails(error_class):
        drain(query)


FROZEN = """
    SELECT unix_seconds(window.start), k, count(*), sum(v), avg(v / 2), max(k), collect_list(v),
        var_pop(v), covar_pop(v, v), approx_count_distinct(v, 0.3)
    FROM (SELECT timestamp, value % 5 AS v, string(value % 2) AS k
        FROM read_stream('rate-micro-batch', rowsPerBatch => 4, startTimestamp => 1000,
            watermark => 'timestamp', delay => '1 second'))
    GROUP BY window(timestamp, '1 hour'), k"""


def test_a_checkpoint_of_version_1_goes_on():
    """The file holds the checkpoint after three batches. It is never written anew."""
    for name, text in json.loads((HERE / "checkpoint_version_1.json").read_text()).items():
        Path("frozen", name).parent.mkdir(parents=True, exist_ok=True)
        Path("frozen", name).write_bytes(base64.b64decode(text))
    fresh = [drain(FROZEN, mode="complete") for _ in range(4)]
    assert drain(FROZEN, "frozen", mode="complete") == fresh[-1]


def test_a_checkpoint_that_is_behind_its_sink_is_refused():
    def copy():
        query = f"SELECT * FROM {SOURCE}"
        silt.stream(query, "sink", checkpoint="checkpoint", trigger="available_now").wait()

    copy()
    shutil.copytree("checkpoint", "older")
    add(3)
    copy()
    add(4)
    shutil.rmtree("checkpoint")
    shutil.move("older", "checkpoint")
    for _ in range(2):
        with fails("STREAM_CHECKPOINT_DAMAGED"):
            copy()


def test_changes_know_their_files():
    silt.sql("ALTER TABLE delta.`./source` SET TBLPROPERTIES (delta.enableChangeDataFeed = true)")
    query = (
        "SELECT id, _change_type, input_file_name() LIKE 'file:///%/source/%.parquet' "
        "FROM read_stream('delta', 'source', readChangeFeed => true)"
    )
    assert drain(query) == [[(n, "insert", True) for n in range(3)]]
    silt.sql("DELETE FROM delta.`./source` WHERE id = 1")
    add(5)
    assert drain(query) == [[(1, "delete", True), (5, "insert", True)]]


def test_changes_that_were_never_recorded():
    silt.sql("ALTER TABLE delta.`./source` SET TBLPROPERTIES (delta.enableChangeDataFeed = true)")
    options = "readChangeFeed => true, startingVersion => 0"
    with fails("DELTA_MISSING_CHANGE_DATA"):
        drain(f"SELECT * FROM read_stream('delta', 'source', {options})")


def test_a_large_checkpoint_is_repeated_less_often():
    """A commit weighs as much as 25 actions and its own."""
    silt.sql(
        "CREATE TABLE delta.`./t` PARTITIONED BY (p) AS SELECT id, id AS p FROM range(2700);"
        + "INSERT INTO delta.`./t` VALUES (0, 0);" * 300
    )
    checkpoints = Path("t/_delta_log").glob("*.checkpoint.parquet")
    assert sorted(int(path.name[:20]) for path in checkpoints)[-2:] == [100, 300]


def test_compaction_spares_a_file_that_outweighs_the_rest():
    silt.sql(
        "CREATE TABLE delta.`./t` TBLPROPERTIES (delta.autoOptimize.autoCompact = true) "
        "AS SELECT xxhash64(id) AS id FROM range(20000)"
    )
    files = "SELECT DISTINCT input_file_name() FROM delta.`./t`"
    [large] = rows(silt.sql(files))
    silt.sql("INSERT INTO delta.`./t` VALUES (0);" * 49)
    after = rows(silt.sql(files))
    assert len(after) == 2 and large in after
