"""Answers, worked out by DuckDB from plain Parquet files and a replay of the JSON commits."""

import json
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from urllib.parse import unquote

import duckdb

from bench.jobs import Appends, Delete, Import, Job, Load, Optimize, Query, Rows, Update, Upsert


def connect() -> duckdb.DuckDBPyConnection:
    db = duckdb.connect()
    db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return db


def live_files(table: Path) -> dict[str, dict[str, str]]:
    """Each file of the newest version, with its partition values."""
    files = {}
    for commit in sorted((table / "_delta_log").glob("[0-9]" * 20 + ".json")):
        # A file that gets a new deletion vector is removed and added, in either order.
        actions = map(json.loads, commit.read_text().splitlines())
        for action in sorted(actions, key=lambda action: "add" in action):
            if add := action.get("add"):
                files[str(table / unquote(add["path"]))] = add["partitionValues"]
            elif remove := action.get("remove"):
                del files[str(table / unquote(remove["path"]))]
    return files


def table_query(table: Path) -> str:
    return " UNION ALL BY NAME ".join(
        "SELECT {}{} FROM read_parquet('{}', hive_partitioning = false)".format(
            f"COLUMNS(lambda name: name NOT IN {list(partition)})" if partition else "*",
            "".join(f", '{value}' AS {name}" for name, value in partition.items()),
            path,
        )
        for path, partition in live_files(table).items()
    )


def codecs(files: list[str]) -> set[str]:
    query = f"SELECT DISTINCT compression FROM parquet_metadata({files})"
    return {codec for (codec,) in connect().execute(query).fetchall()}


def expected_query(job: Job, rows: Path | None) -> str:
    match job:
        case Upsert():
            kept = f"SELECT t.* FROM '{rows}' t ANTI JOIN '{job.source}' s ON {job.condition}"
            return f"{kept} UNION ALL FROM '{job.source}'"
        case Update():
            columns = ", ".join(
                f"if({job.predicate}, {value}, {name}) AS {name}"
                for name, value in job.assignments.items()
            )
            return f"SELECT * REPLACE ({columns}) FROM '{rows}'"
        case Delete():
            return f"FROM '{rows}' WHERE ({job.predicate}) IS NOT TRUE"
        case Load() | Import():
            return f"FROM '{job.source}'"
        case Appends():
            values = ", ".join(str(row) for batch in job.batches() for row in batch)
            return f"SELECT id::BIGINT AS id, name FROM (VALUES {values}) AS t(id, name)"
        case Optimize():
            return f"FROM '{rows}'"
        case Query():
            return job.text.format(table=f"'{rows}'")


def canonical(value: object) -> str:
    """The same text for a value, whether it came as a Python object or through JSON."""
    if isinstance(value, str) and value[10:11] == "T" and value[:4].isdigit():
        value = datetime.fromisoformat(value)
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="milliseconds")  # as in Spark's JSON
    if isinstance(value, int | float | Decimal):
        return str(Decimal(str(value)).normalize())
    return str(value)


def multiset(rows: Rows) -> Counter[tuple[str, ...]]:
    return Counter(tuple(map(canonical, row.values())) for row in rows)


class Answer:
    """What a job must yield, given the table's `rows` (None for a synthetic log)."""

    def __init__(self, job: Job, rows: Path | None) -> None:
        self.job = job
        self.rows: Rows = []
        query = expected_query(job, rows)
        if not isinstance(job, Query):
            self.columns = [row[:2] for row in connect().execute(f"DESCRIBE {query}").fetchall()]
            self.checksum = self.checksum_of(query, connect())
        elif rows:
            self.rows = connect().sql(query).to_arrow_table().to_pylist()

    def checksum_of(self, query: str, db: duckdb.DuckDBPyConnection) -> object:
        """Independent of the order of rows."""
        values = ", ".join(f"{name}::{kind}" for name, kind in self.columns)
        return db.execute(f"SELECT count(*), sum(hash({values})) FROM ({query})").fetchall()

    def matches(self, table: Path, rows: Rows) -> bool:
        if isinstance(self.job, Query):
            return multiset(rows) == multiset(self.rows)
        query = table_query(table)
        return bool(query) and self.checksum_of(query, connect()) == self.checksum
