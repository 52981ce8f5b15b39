"""Statements that run as tasks, each in a session of its own, do what they do in one session."""

import json
import random
import shutil
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest

import silt
from silt._tree import Node
from silt.cluster.job import Cluster, Job
from silt.session import storage_settings
from tests.stores.mock import MockS3

CLUSTER = Cluster(parallelism=3, settings={"spark.sql.session.timeZone": "UTC"})
COLUMNS = "id BIGINT, part INT, name STRING, amount INT"
TABLES = {
    "plain": f"({COLUMNS})",
    "partitioned": f"({COLUMNS}) PARTITIONED BY (part) "
    "TBLPROPERTIES (delta.enableChangeDataFeed = true, delta.enableRowTracking = true)",
    "vectors": f"({COLUMNS}) TBLPROPERTIES (delta.enableDeletionVectors = true, "
    "delta.enableChangeDataFeed = true, delta.enableRowTracking = true, "
    "delta.columnMapping.mode = 'name', delta.checkpointInterval = 3)",
    "clustered": f"({COLUMNS}, twice INT GENERATED ALWAYS AS (amount * 2)) CLUSTER BY (amount) "
    "TBLPROPERTIES (delta.enableDeletionVectors = true, delta.columnMapping.mode = 'id')",
}
MERGE = "MERGE INTO {t} t USING source s ON t.id = s.id "
INSERT = "INSERT (id, part, name, amount) VALUES (s.id, s.part, s.name, s.amount)"
UPSERT = MERGE + f"WHEN MATCHED THEN UPDATE SET amount = s.amount WHEN NOT MATCHED THEN {INSERT}"
STATEMENTS = [
    UPSERT,
    MERGE + f"WHEN NOT MATCHED AND s.amount > {{n}} THEN {INSERT}",
    MERGE + "AND t.part = 1 WHEN MATCHED THEN DELETE",
    MERGE + "WHEN MATCHED AND s.amount < 30 THEN DELETE "
    "WHEN MATCHED THEN UPDATE SET part = s.part, name = s.name "
    "WHEN NOT MATCHED AND s.part = 0 THEN INSERT (id) VALUES (s.id) "
    f"WHEN NOT MATCHED THEN {INSERT} "
    "WHEN NOT MATCHED BY SOURCE AND t.amount = {n} THEN DELETE "
    "WHEN NOT MATCHED BY SOURCE AND t.id % 7 = 0 THEN UPDATE SET name = 'left'",
    "MERGE WITH SCHEMA EVOLUTION INTO {t} t USING source s ON t.id = s.id "
    "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
    "UPDATE {t} SET amount = amount + 1, part = 2 WHERE id % 11 = {n} % 11",
    "UPDATE {t} SET name = 'nobody' WHERE id < 0",
    "DELETE FROM {t} WHERE amount = {n}",
    "DELETE FROM {t} WHERE part = 0",
    "OPTIMIZE {t}",
]


def name_of(path):
    return f"delta.`{Path(path).absolute()}`"


def create(path, definition=TABLES["plain"]):
    silt.sql(f"CREATE TABLE {name_of(path)} {definition}")
    for first in range(0, 400, 100):
        silt.sql(
            f"INSERT INTO {name_of(path)} (id, part, name, amount) "
            f"SELECT id, id % 3, 'n' || id, id * 7 % 100 FROM range({first}, {first + 100})"
        )


def source_of(ids, seed=0):
    draw = random.Random(seed)
    return pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "part": pa.array([draw.choice([0, 1, 2, None]) for _ in ids], pa.int32()),
            "name": pa.array([f"s{i}" for i in ids], pa.string()),
            "amount": pa.array([draw.randrange(100) for _ in ids], pa.int32()),
            f"extra{seed}": pa.array(ids, pa.int64()),
        }
    )


def statement_of(job, text, source=None):
    relations = {}
    if source is not None:
        size = len(source) // 3 + 1
        parts = [job.stage(i, source.slice(i * size, size).to_batches()) for i in range(4)]
        schema = silt.sql("SELECT * FROM rows", rows=source)._schema
        relations["source"] = job.staged_source(schema, filter(None, parts))
    return Node("sql", text=text.format(t=name_of(job.table)), relations=relations)


def new_job(path, cluster=CLUSTER):
    return Job(cluster, str(Path(path).absolute()))


def run(path, text, source=None, runner=map, cluster=CLUSTER):
    job = new_job(path, cluster)
    return job.run(lambda: statement_of(job, text, source), runner)


def run_locally(path, text, source=None):
    tables = {} if source is None else {"source": source}
    return silt.sql(text.format(t=name_of(path)), **tables).to_pylist()


def rows_of(relation, columns="*"):
    return sorted(silt.sql(f"SELECT {columns} FROM {relation}").to_pylist(), key=repr)


def files_of(path):
    return sorted(str(file) for file in Path(path).rglob("*") if file.is_file())


def history_of(path):
    """Without what depends on the clock, or on how the rows lie in files."""
    return [
        (
            commit["operation"],
            commit["operationParameters"],
            commit["isBlindAppend"],
            sorted(dict(commit["operationMetrics"])),
            {k: v for k, v in dict(commit["operationMetrics"]).items() if counts_changes(k)},
        )
        for commit in silt.sql(f"DESCRIBE HISTORY {name_of(path)}").to_pylist()
        if commit["operation"] != "OPTIMIZE"
    ]


def counts_changes(metric):
    return "Rows" in metric and "Copied" not in metric and "Output" not in metric


def twice(attempt, tasks):
    """As speculation does. The later attempts are returned, in another order."""
    return [[attempt(task), attempt(task)][1] for task in reversed(tasks)]


@pytest.mark.parametrize("kind", TABLES)
def test_tasks_equal_the_local_statement(kind):
    draw = random.Random(kind)
    create("local", TABLES[kind])
    shutil.copytree("local", "shared")
    for seed, template in enumerate(draw.sample(STATEMENTS, len(STATEMENTS)) * 2):
        text = template.replace("{n}", str(draw.randrange(100)))
        ids = draw.sample(range(600), draw.choice([0, 5, 90, 90]))
        source = source_of(ids, seed) if "source" in text else None
        expected = run_locally("local", text, source)
        result = run("shared", text, source, twice if seed % 2 else map)
        assert result == expected or "OPTIMIZE" in text, text
        assert rows_of(name_of("shared")) == rows_of(name_of("local")), text
    assert history_of("shared") == history_of("local")
    assert not list(Path("shared").glob("silt-stage-*"))
    if "ChangeDataFeed" in TABLES[kind]:
        changes = "table_changes('{}', 0)"
        columns = "* EXCEPT (_commit_timestamp, _commit_version)"
        assert rows_of(changes.format(name_of("shared")), columns) == rows_of(
            changes.format(name_of("local")), columns
        )
        first_rows = "{} WHERE _metadata.row_id < 400"
        assert rows_of(first_rows.format(name_of("shared")), "id, _metadata.row_id") == rows_of(
            first_rows.format(name_of("local")), "id, _metadata.row_id"
        )
        ids = [row["row_id"] for row in rows_of(name_of("shared"), "_metadata.row_id")]
        assert len(set(ids)) == len(ids)


def test_each_kind_of_statement_is_shared_among_tasks():
    create("t", TABLES["partitioned"])
    rounds = []

    def count(attempt, tasks):
        rounds.append(len(tasks))
        return map(attempt, tasks)

    run("t", UPSERT, source_of([7]), count)
    run("t", UPSERT, source_of([1, 101, 201, 301, 999]), count)
    run("t", "UPDATE {t} SET amount = 0", runner=count)
    expected = rows_of(name_of("t"))
    metrics = run("t", "OPTIMIZE {t} ZORDER BY (id, name)", runner=count)[0]["metrics"]
    assert rounds[1:] == [3, 1, 3, 3]
    assert metrics["numFilesAdded"] == metrics["numBins"] >= 3
    assert rows_of(name_of("t")) == expected


def test_a_source_that_spills_and_is_inserted_by_several_tasks():
    create("local", TABLES["partitioned"])
    shutil.copytree("local", "shared")
    source = silt.sql(
        "SELECT id * 2 AS id, 1 AS part, 'name' || id AS name, 5 AS amount FROM range(600000)"
    ).to_arrow()
    small = replace(CLUSTER, task_memory_bytes=48 << 20)
    assert run("shared", UPSERT, source, cluster=small) == run_locally("local", UPSERT, source)
    total = "count(*), sum(hash(id, part, name, amount))"
    assert rows_of(name_of("shared"), total) == rows_of(name_of("local"), total)


def test_the_driver_does_not_read_the_keys_of_a_huge_source():
    create("t")
    job = new_job("t")
    statement = statement_of(job, UPSERT, source_of([5]))
    with CLUSTER.driver_session() as session:
        assert len(replace(job).advance(session, statement)) == 1
        assert len(replace(job, source_rows=(1 << 25,)).advance(session, statement)) == 3


def test_tasks_read_no_log_and_agree_on_the_time():
    create("t")

    def without_log(attempt, tasks):
        Path("t/_delta_log").rename("away")
        reports = list(map(attempt, tasks))
        Path("away").rename("t/_delta_log")
        return reports

    run("t", "UPDATE {t} SET name = string(current_timestamp())", runner=without_log)
    assert rows_of(name_of("t"), "count(DISTINCT name) AS n") == [{"n": 1}]


@pytest.mark.parametrize(
    ("text", "ids", "error_class"),
    [
        (UPSERT, [1, 150, 350, 1], "DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE"),
        (UPSERT, [1, 150, -1], "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES"),
        (UPSERT.replace("s.name", "s._silt_source_row"), [1], "DELTA_MERGE_UNRESOLVED_EXPRESSION"),
        ("UPDATE {t} SET amount = 1 / (id - 399)", None, "DIVIDE_BY_ZERO"),
        ("DELETE FROM {t} WHERE id > (SELECT avg(id) FROM {t})", None, "UNSUPPORTED_FEATURE"),
        ("DELETE FROM {t} WHERE id + 1 IN (SELECT id FROM {t})", None, "UNSUPPORTED_FEATURE"),
        (
            "UPDATE {t} a SET amount = (SELECT count(*) FROM {t} b WHERE b.part = a.part)",
            None,
            "UNSUPPORTED_FEATURE",
        ),
        ("SELECT * FROM {t} WHERE id > (SELECT avg(id) FROM {t})", None, "UNSUPPORTED_FEATURE"),
        ("SELECT count(*) FROM {t}", None, "UNSUPPORTED_FEATURE"),
        ("TRUNCATE TABLE {t}", None, "UNSUPPORTED_FEATURE"),
    ],
)
def test_a_failure_leaves_nothing(text, ids, error_class):
    create("t")
    silt.sql(f"ALTER TABLE {name_of('t')} ADD CONSTRAINT positive CHECK (id >= 0)")
    before = files_of("t")
    with pytest.raises(silt.Error, match=error_class):
        run("t", text, ids and source_of(ids))
    assert files_of("t") == before


def test_identity_columns_are_refused_for_inserts():
    create("t", f"({COLUMNS}, key BIGINT GENERATED ALWAYS AS IDENTITY)")
    with pytest.raises(silt.Error, match="identity column `key`"):
        run("t", UPSERT, source_of([1]))
    assert run("t", "UPDATE {t} SET amount = 0") == [{"num_affected_rows": 400}]


@pytest.mark.parametrize(
    ("other", "error_class"),
    [
        ("DELETE FROM {t} WHERE id = 350", None),
        ("DELETE FROM {t} WHERE id = 2", "DELTA_CONCURRENT_"),
        ("ALTER TABLE {t} ADD COLUMN other INT", "DELTA_METADATA_CHANGED"),
    ],
)
def test_conflicts(other, error_class):
    create("t", TABLES["partitioned"])
    other = other.replace("350", "350 AND part = 2")
    text = UPSERT.replace(
        "t.id = s.id", "t.id = s.id AND t.part = 2" if error_class else "t.id = s.id AND t.part = 1"
    )
    after_other = []

    def race(attempt, tasks):
        if not after_other:
            run_locally("t", other)
            after_other.extend(file for file in files_of("t") if "silt-stage" not in file)
        return map(attempt, tasks)

    if error_class is None:
        assert run("t", text, source_of([1, 700]), race)[0]["num_affected_rows"] == 2
        assert len(rows_of(name_of("t"))) == 400
        return
    with pytest.raises(silt.Error, match=error_class):
        run("t", text, source_of([5, 700]), race)
    assert files_of("t") == after_other


def test_reports_must_be_those_of_the_round_and_commit_once():
    create("t")
    job, other = new_job("t"), new_job("t")
    statement = statement_of(job, "UPDATE {t} SET amount = amount + 100")
    with CLUSTER.driver_session() as session:
        tasks = job.advance(session, statement)
        reports = [job.attempt(statement, task) for task in tasks]
        foreign = other.attempt(statement, other.advance(session, statement)[0])
        again = job.attempt(statement, tasks[1])
        for wrong in (reports[1:], [again, *reports[1:]], [foreign, *reports[1:]], tasks, ["{"]):
            with pytest.raises(silt.Error, match="INVALID_TASK"):
                job.advance(session, statement, wrong)
        assert job.advance(session, statement, reports).to_pylist() == [{"num_affected_rows": 400}]
        with pytest.raises(silt.Error, match="already committed"):
            job.advance(session, statement, reports)
    job.clean(reports)
    assert rows_of(name_of("t"), "max(amount) AS n") == [{"n": 199}]


def test_a_folder_whose_name_is_like_a_pattern():
    path = "part=9/a[1]*{{b}}"
    create(path)
    assert run(path, UPSERT, source_of([1, 999]))[0]["num_affected_rows"] == 2


def test_on_an_object_store(sandbox):
    with MockS3() as s3:
        options = {"endpoint": s3.url, "access_key_id": s3.KEY, "secret_access_key": s3.SECRET}
        cluster = replace(CLUSTER, settings=storage_settings(options))
        job, session = Job(cluster, "s3://bucket/t"), cluster.driver_session()
        table = f"delta.`{job.table}`"
        session.sql(f"CREATE TABLE {table} {TABLES['vectors']}")
        session.sql(f"INSERT INTO {table} SELECT id, 0, 'n', -1 FROM range(10)")
        text = UPSERT.replace("{t}", table)
        job.run(lambda: statement_of(job, text, source_of([1, 2, 99])), twice)
        counts = session.sql(f"SELECT count(*) AS n, count_if(amount >= 0) AS new FROM {table}")
        assert counts.to_pylist() == [{"n": 11, "new": 3}]
        assert not [key for key in s3.objects if "silt-stage" in key]


def test_plans_and_tasks_hold_no_settings():
    create("t")
    job = new_job("t", replace(CLUSTER, settings={"fs.s3a.secret.key": "hunter2"}))
    statement = statement_of(job, "DELETE FROM {t} WHERE id = 1")
    with job.cluster.driver_session() as session:
        tasks = job.advance(session, statement)
    assert "hunter2" not in json.dumps([repr(job), tasks, job.attempt(statement, tasks[0])])


def test_a_part_of_the_source_has_only_so_many_rows():
    create("t")
    job = new_job("t")

    def claim_many_rows():
        statement = statement_of(job, UPSERT, source_of([1, 2]))
        job.source_rows = (1 << 33,)
        return statement

    with pytest.raises(silt.Error, match="LIMIT_EXCEEDED"):
        job.run(claim_many_rows, map)
