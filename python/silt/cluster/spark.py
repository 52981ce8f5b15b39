"""What a job takes from a SparkSession: its settings, and its executors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from silt._tree import Node
from silt.cluster.job import TASK_MEMORY_BYTES, Cluster, Job, Runner, StagedPart
from silt.errors import Error, UnsupportedError
from silt.session import Settings, storage_settings

if TYPE_CHECKING:
    import pyarrow
    from pyspark.sql import DataFrame, SparkSession

_PREFIXES = ("spark.databricks.delta.", "spark.hadoop.fs.", "fs.", "silt.")
# Spark's own defaults hold for these, whatever those of an executor's machine are.
_KEYS = (
    "spark.sql.session.timeZone",
    "spark.sql.ansi.enabled",
    "spark.sql.mapKeyDedupPolicy",
    "spark.sql.storeAssignmentPolicy",
    "spark.sql.sources.partitionOverwriteMode",
    "spark.sql.files.maxRecordsPerFile",
)
_CODEC = "spark.sql.parquet.compression.codec"


def cluster_of(spark: SparkSession, storage_options: Settings | None) -> Cluster:
    if not hasattr(spark, "_jsparkSession"):
        raise UnsupportedError(
            "UNSUPPORTED_FEATURE", "silt.cluster needs a classic SparkSession, not Spark Connect"
        )
    given = spark.conf.getAll
    settings = {k: v for k, v in given.items() if k.startswith(_PREFIXES) or k == _CODEC}
    settings |= {key: spark.conf.get(key) for key in _KEYS}
    threads = int(given.get("spark.task.cpus", 1))
    slots = max(spark.sparkContext.defaultParallelism // threads, 1)
    return Cluster(
        parallelism=int(given.get("spark.silt.parallelism", slots)),
        settings=settings | storage_settings(storage_options),
        task_threads=threads,
        task_memory_bytes=int(given.get("spark.silt.taskMemoryBytes", TASK_MEMORY_BYTES * threads)),
    )


def runner_of(spark: SparkSession) -> Runner:
    """A round is one Spark job, which returns one attempt's outcome for each task."""

    def run(attempt: Callable[[str], str | Error], tasks: list[str]) -> Iterable[str | Error]:
        return list(spark.sparkContext.parallelize(tasks, len(tasks)).map(attempt).collect())

    return run


def stage(job: Job, source: DataFrame) -> Node:
    """Evaluates the source, once, into files that the tasks read."""

    def stage_partition(batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
        import pyarrow
        from pyspark import TaskContext

        if staged := job.stage(TaskContext.get().partitionId(), batches):
            yield pyarrow.RecordBatch.from_pylist([staged._asdict()])

    parts = source.mapInArrow(stage_partition, "part long, row_count long, path string").collect()
    return job.staged_source(source.schema.json(), (StagedPart(*part) for part in parts))


def alias_of(source: DataFrame) -> str | None:
    """What `DataFrame.alias` called it, which only the JVM knows."""
    qualifier = source._jdf.queryExecution().analyzed().output().head().qualifier()
    return str(qualifier.last()) if qualifier.nonEmpty() else None
