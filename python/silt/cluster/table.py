"""MERGE, UPDATE, DELETE and OPTIMIZE on executors, under the names of delta.tables.DeltaTable.
Conditions and values are SQL text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from silt._quoting import quote_dotted, quote_name
from silt._tree import Markers, Node, StrPath, as_list, locate
from silt.cluster.job import Job
from silt.cluster.spark import alias_of, cluster_of, runner_of, stage
from silt.merge import MergeClauses
from silt.session import Settings

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

Values = Mapping[str, str]


@dataclass(frozen=True)
class DeltaTable:
    """A statement returns its one row of results, as a dictionary."""

    _spark: SparkSession
    _path: str
    _storage_options: Settings | None = field(repr=False)
    _alias: str | None = None

    @classmethod
    def forPath(
        cls, spark: SparkSession, path: StrPath, storage_options: Settings | None = None
    ) -> DeltaTable:
        return cls(spark, locate(path).rstrip("/"), storage_options)

    def alias(self, aliasName: str) -> DeltaTable:
        return replace(self, _alias=aliasName)

    def delete(self, condition: str | None = None) -> dict[str, Any]:
        markers = Markers()
        text = f"DELETE FROM {self._target()}{_where(markers, condition)}"
        return self._run(lambda _: markers.statement(text))

    def update(self, condition: str | None = None, set: Values | None = None) -> dict[str, Any]:
        markers = Markers()
        values = ", ".join(f"{name} = {value}" for name, value in _values(markers, set).items())
        text = f"UPDATE {self._target()} SET {values}{_where(markers, condition)}"
        return self._run(lambda _: markers.statement(text))

    def merge(self, source: DataFrame, condition: str) -> DeltaMergeBuilder:
        return DeltaMergeBuilder(self, source, condition)

    def optimize(self) -> DeltaOptimizeBuilder:
        return DeltaOptimizeBuilder(self)

    def _name(self) -> str:
        return f"delta.{quote_name(self._path)}"

    def _target(self) -> str:
        return _aliased(self._name(), self._alias)

    def _run(self, make_statement: Callable[[Job], Node]) -> dict[str, Any]:
        job = Job(cluster_of(self._spark, self._storage_options), self._path)
        return job.run(lambda: make_statement(job), runner_of(self._spark))[0]


class DeltaMergeBuilder:
    """A row takes the first clause of its kind whose condition holds."""

    def __init__(self, table: DeltaTable, source: DataFrame, condition: str) -> None:
        self._table, self._source = table, source
        self._markers = Markers()
        self._condition = self._markers.expression(condition)
        self._clauses = MergeClauses(self._markers)
        self._evolves = False

    def withSchemaEvolution(self) -> DeltaMergeBuilder:
        self._evolves = True
        return self

    def whenMatchedUpdate(
        self, condition: str | None = None, set: Values | None = None
    ) -> DeltaMergeBuilder:
        self._clauses.update(True, condition, _values(self._markers, set))
        return self

    def whenMatchedUpdateAll(self, condition: str | None = None) -> DeltaMergeBuilder:
        self._clauses.update(True, condition, None)
        return self

    def whenMatchedDelete(self, condition: str | None = None) -> DeltaMergeBuilder:
        self._clauses.delete(True, condition)
        return self

    def whenNotMatchedInsert(
        self, condition: str | None = None, values: Values | None = None
    ) -> DeltaMergeBuilder:
        self._clauses.insert(condition, _values(self._markers, values))
        return self

    def whenNotMatchedInsertAll(self, condition: str | None = None) -> DeltaMergeBuilder:
        self._clauses.insert(condition, None)
        return self

    def whenNotMatchedBySourceUpdate(
        self, condition: str | None = None, set: Values | None = None
    ) -> DeltaMergeBuilder:
        self._clauses.update(False, condition, _values(self._markers, set))
        return self

    def whenNotMatchedBySourceDelete(self, condition: str | None = None) -> DeltaMergeBuilder:
        self._clauses.delete(False, condition)
        return self

    def execute(self) -> dict[str, Any]:
        clauses = self._clauses.text()

        def make_statement(job: Job) -> Node:
            markers = Markers(self._markers)
            source = _aliased(markers.add(stage(job, self._source)), alias_of(self._source))
            return markers.statement(
                f"MERGE {'WITH SCHEMA EVOLUTION ' if self._evolves else ''}"
                f"INTO {self._table._target()} USING {source} ON {self._condition}{clauses}"
            )

        return self._table._run(make_statement)


class DeltaOptimizeBuilder:
    def __init__(self, table: DeltaTable) -> None:
        self._table = table
        self._conditions: list[str] = []

    def where(self, partitionFilter: str) -> DeltaOptimizeBuilder:
        self._conditions.append(partitionFilter)
        return self

    def executeCompaction(self) -> dict[str, Any]:
        return self._run("")

    def executeZOrderBy(self, *cols: str | Iterable[str]) -> dict[str, Any]:
        names = (quote_dotted(name) for given in cols for name in as_list(given))
        return self._run(f" ZORDER BY ({', '.join(names)})")

    def _run(self, order: str) -> dict[str, Any]:
        markers = Markers()
        text = f"OPTIMIZE {self._table._name()}{_where(markers, *self._conditions)}{order}"
        return self._table._run(lambda _: markers.statement(text))


def _aliased(relation: str, alias: str | None) -> str:
    return relation if alias is None else f"{relation} {quote_name(alias)}"


def _where(markers: Markers, *conditions: str | None) -> str:
    terms = [markers.expression(condition) for condition in conditions if condition is not None]
    return f" WHERE {' AND '.join(terms)}" if terms else ""


def _values(markers: Markers, values: Values | None) -> dict[str, str]:
    if not values:
        raise ValueError("expected a dictionary of columns and their values in SQL")
    return {quote_dotted(name): markers.expression(text) for name, text in values.items()}
