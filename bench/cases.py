"""The cases, each with the speed-up over the fastest peer that Silt aims for."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.data import Data
from bench.jobs import Appends, Delete, Job, Load, Query, Update, Upsert
from bench.tables import Table

MEMORY_TARGET = 0.5  # of the fastest peer's peak RSS
BYTES_TARGET = 1.1  # of what deltalake writes


@dataclass(frozen=True)
class TableCase:
    """Runs on each benchmark table."""

    speedup: float
    job: Callable[[Data, Table], Job]
    vectors: bool = False  # the table has deletion vectors turned on


@dataclass(frozen=True)
class LogCase:
    """Runs once, on the synthetic log of the same name."""

    speedup: float
    job: Job


def upsert(
    source: str, share: float, newest_only: bool = False, composite: bool = False
) -> Callable[[Data, Table], Job]:
    def job(data: Data, table: Table) -> Job:
        path = data.upsert_source(table, source, share, newest_only)
        return Upsert(str(path), table.composite_key if composite else ("id",))

    return job


SKIP_EVERY_FILE = Query("SELECT id, name FROM {table} WHERE id = -1")
CASES: dict[str, TableCase | LogCase] = {
    "upsert-scattered": TableCase(5, upsert("scattered", 0.01)),
    "upsert-composite": TableCase(5, upsert("scattered", 0.01, composite=True)),
    "upsert-newest": TableCase(4, upsert("newest", 0.01, newest_only=True)),
    "upsert-40": TableCase(12, upsert("forty", 40)),
    "upsert-half": TableCase(2.5, upsert("half", 0.5)),
    "update": TableCase(10, lambda _, table: Update(table.assignments, table.five_percent)),
    "delete": TableCase(3, lambda _, table: Delete(table.one_percent)),
    "vectors-upsert": TableCase(12, upsert("scattered", 0.01), vectors=True),
    "vectors-update": TableCase(
        2, lambda _, t: Update(t.assignments, t.five_percent), vectors=True
    ),
    "vectors-delete": TableCase(3, lambda _, table: Delete(table.one_percent), vectors=True),
    "load": TableCase(2, lambda data, table: Load(str(data.load_source(table)), "bucket")),
    "report": TableCase(2, lambda _, table: Query(table.report)),
    "filter": TableCase(2, lambda _, table: Query(table.unsorted_filter)),
    "by-id": TableCase(2, lambda _, t: Query(f"SELECT * FROM {{table}} WHERE id = {t.one_id}")),
    "appends": LogCase(4, Appends(commits=200, rows_per_commit=10)),
    "log-commits": LogCase(8, SKIP_EVERY_FILE),
    "log-checkpoint": LogCase(3, SKIP_EVERY_FILE),
}
