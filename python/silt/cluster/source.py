"""spark.read.format("silt") and df.write.format("silt"). Spark makes each call in whichever Python
process it likes, so all that these objects hold is pickled."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pyspark.sql import datasource
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from silt._quoting import quote_name
from silt._tree import Node, expression, locate
from silt._values import literal
from silt.cluster.job import Cluster, Job, as_reader
from silt.cluster.spark import cluster_of
from silt.errors import AnalysisError
from silt.session import Settings

if TYPE_CHECKING:
    import pyarrow
    from pyspark.sql import SparkSession

_OPERATORS = {
    "EqualTo": "==",
    "EqualNullSafe": "<=>",
    "GreaterThan": ">",
    "GreaterThanOrEqual": ">=",
    "LessThan": "<",
    "LessThanOrEqual": "<=",
    "In": "in",
    "IsNull": "isNull",
    "IsNotNull": "isNotNull",
    "StringStartsWith": "startswith",
    "StringEndsWith": "endswith",
    "StringContains": "contains",
}


def register(spark: SparkSession, storage_options: Settings | None = None) -> None:
    """Makes "silt" a format of the session, with the settings that the session has now."""
    cluster = cluster_of(spark, storage_options)
    # Spark refuses a reader that takes filters unless this is on.
    spark.conf.set("spark.sql.python.filterPushdown.enabled", "true")
    # A class made here is pickled whole, which keeps the credentials out of Spark's plans.
    spark.dataSource.register(type("Silt", (Source,), {"cluster": cluster}))


class Source(datasource.DataSource):
    cluster: Cluster

    @classmethod
    def name(cls) -> str:
        return "silt"

    def _job(self) -> Job:
        if not self.options.get("path"):
            raise AnalysisError("INVALID_OPTIONS", "the format silt needs the path of a table")
        stores = {key: value for key, value in self.options.items() if key.startswith("fs.")}
        cluster = replace(self.cluster, settings={**self.cluster.settings, **stores})
        return Job(cluster, locate(self.options["path"]))

    def _options_but(self, *own: str) -> dict[str, str]:
        return {key: value for key, value in self.options.items() if key not in ("path", *own)}

    def _table_options(self) -> dict[str, str]:
        return self._options_but("where", "pushfilters")

    def schema(self) -> StructType:
        job = self._job()
        with job.cluster.driver_session() as session:
            text = session._query(_load(job, self._table_options()))._schema
        return StructType.fromJson(json.loads(text))

    def reader(self, schema: StructType) -> Reader:
        pushes = self.options.get("pushFilters", "false").lower()
        if pushes not in ("true", "false"):
            raise AnalysisError("INVALID_OPTIONS", "pushFilters must be true or false")
        where = [expression(self.options["where"])] if "where" in self.options else []
        kind = FilteringReader if pushes == "true" else Reader
        return kind(self._job(), self._table_options(), schema, where)

    def writer(self, schema: StructType, overwrite: bool) -> Writer:
        columns = self.options.get("partitionBy", "").split(",")
        fields = {
            "mode": "overwrite" if overwrite else "append",
            "partition_by": [name.strip() for name in columns if name],
            "options": self._options_but("partitionby"),
        }
        return Writer(self._job(), fields, schema)


def _load(job: Job, options: Mapping[str, str]) -> Node:
    return Node("read", format="delta", paths=[job.table], options=dict(options))


def _column(*path: str) -> Node:
    return Node("column", name=".".join(map(quote_name, path)))


class Reader(datasource.DataSourceReader):
    def __init__(
        self, job: Job, options: Mapping[str, str], schema: StructType, conditions: list[Node]
    ) -> None:
        self._job, self._options, self._schema = job, options, schema
        self._conditions = conditions

    def _query(self, options: Mapping[str, str]) -> Node:
        rows = _load(self._job, options)
        for condition in self._conditions:
            rows = Node("filter", input=rows, condition=condition)
        return Node("project", input=rows, items=[_column(name) for name in self._schema.names])

    def partitions(self) -> list[datasource.InputPartition]:
        query = self._query(self._options)
        job = replace(self._job)
        with job.cluster.driver_session() as session:
            found = StructType.fromJson(json.loads(session._query(query)._schema))
            tasks = job.advance(session, query)
        if found.simpleString().lower() != self._schema.simpleString().lower():
            raise AnalysisError(
                "DELTA_SCHEMA_CHANGE_SINCE_ANALYSIS",
                f"the DataFrame expects {self._schema.simpleString()}, but {job.table} has "
                f"{found.simpleString()}",
            )
        # Spark has pickled the reader already, so the plan goes with each task.
        planned = tasks if isinstance(tasks, list) else []
        return [datasource.InputPartition((job.plan, task)) for task in planned]

    def read(self, partition: datasource.InputPartition | None) -> Iterator[pyarrow.RecordBatch]:
        if partition is None:
            return
        plan, task = partition.value
        schema = to_arrow_schema(self._schema)
        for batch in replace(self._job, plan=plan).read(self._query({}), task):
            yield batch.rename_columns(schema.names).cast(schema)


class FilteringReader(Reader):
    """Only on request: Spark 4.1 keeps the partitions that it planned with one query's filters for
    the other uses of the same loaded DataFrame, which would then lose rows."""

    def pushFilters(self, filters: list[datasource.Filter]) -> Iterable[datasource.Filter]:
        self._conditions = self._conditions + [_condition(given) for given in filters]
        return []


def _condition(given: Any) -> Node:
    if isinstance(given, datasource.Not):
        return Node("call", name="not", arguments=[_condition(given.child)])
    values = [given.value] if hasattr(given, "value") else []
    if isinstance(given, datasource.In):
        values = list(given.value)
    arguments = [_column(*given.attribute), *map(literal, values)]
    return Node("call", name=_OPERATORS[type(given).__name__], arguments=arguments)


@dataclass
class Written(datasource.WriterCommitMessage):
    report: str | None  # None for a partition without rows


class Writer(datasource.DataSourceArrowWriter):
    def __init__(self, job: Job, fields: Mapping[str, object], schema: StructType) -> None:
        self._job, self._fields = job, fields
        self._planned = self._statement(Node("empty", schema=schema.json()))
        with job.cluster.driver_session() as session:
            tasks = job.advance(session, self._planned)
        # There is none if the table already has this txnVersion.
        self._task = tasks[0] if isinstance(tasks, list) else None

    def _statement(self, rows: Node) -> Node:
        path = self._job.table
        return Node("write", input=rows, method="save", format="delta", path=path, **self._fields)

    def write(self, iterator: Iterator[pyarrow.RecordBatch]) -> Written:
        rows = as_reader(iterator)
        if rows is None or self._task is None:
            for _ in iterator:  # Spark goes on sending them
                pass
            return Written(None)
        return Written(self._job.write(self._statement, self._task, rows))

    def commit(self, messages: Sequence[Written | None]) -> None:
        if self._task is None:
            return
        try:
            with self._job.cluster.driver_session() as session:
                self._job.advance(session, self._planned, _reports(messages))
        except BaseException as failure:
            self._job.clean(_reports(messages), failure)
            raise

    def abort(self, messages: Sequence[Written | None]) -> None:
        # With every message, it was the commit that failed; only that knows whether files may go.
        if None in messages:
            self._job.clean(_reports(messages))


def _reports(messages: Sequence[Written | None]) -> list[str]:
    return [message.report for message in messages if message and message.report]
