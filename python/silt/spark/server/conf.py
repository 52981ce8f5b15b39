"""spark.conf. The engine keeps the settings, so that SET and spark.conf see each other."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from silt._quoting import quote_name
from silt.spark.server.errors import Failure
from silt.spark.server.handlers import Handlers
from silt.spark.server.tree import sql

if TYPE_CHECKING:
    from silt.spark.server.session import Session

_WAREHOUSE = "spark.sql.warehouse.dir"
_FORMAT = "spark.sql.sources.default"
_STATIC = (_WAREHOUSE, "spark.sql.extensions", "spark.sql.catalogImplementation")
# Where the engine's own default is another.
_AS_DELTA_SPARK = {"spark.databricks.delta.vacuum.retentionWindowIgnore.enabled": "true"}
_NEVER = str(2**62)

# What PySpark's client and jobs read, and the engine has no use for.
_DEFAULTS = {
    "spark.connect.session.planCompression.defaultAlgorithm": "NONE",
    "spark.connect.session.planCompression.threshold": "-1",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.adaptive.coalescePartitions.enabled": "true",
    "spark.sql.adaptive.enabled": "true",
    "spark.sql.adaptive.skewJoin.enabled": "true",
    "spark.sql.broadcastTimeout": "300000ms",
    "spark.sql.autoBroadcastJoinThreshold": "10485760b",
    "spark.sql.catalogImplementation": "in-memory",
    "spark.sql.connect.serverStacktrace.enabled": "false",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "10000",
    "spark.sql.execution.arrow.pyspark.enabled": "false",
    "spark.sql.execution.arrow.pyspark.fallback.enabled": "true",
    "spark.sql.execution.arrow.pyspark.selfDestruct.enabled": "false",
    "spark.sql.execution.arrow.useLargeVarTypes": "false",
    "spark.sql.execution.pandas.convertToArrowArraySafely": "true",
    "spark.sql.execution.pandas.inferPandasDictAsMap": "false",
    "spark.sql.execution.pandas.structHandlingMode": "legacy",
    "spark.sql.execution.pyspark.binaryAsBytes": "true",
    "spark.sql.execution.pythonUDF.arrow.enabled": "false",
    "spark.sql.execution.pythonUDTF.arrow.enabled": "false",
    "spark.sql.files.maxPartitionBytes": "134217728b",
    "spark.sql.pivotMaxValues": "10000",
    "spark.sql.pyspark.inferNestedDictAsStruct.enabled": "false",
    "spark.sql.pyspark.jvmStacktrace.enabled": "false",
    "spark.sql.pyspark.legacy.inferArrayTypeFromFirstElement.enabled": "false",
    "spark.sql.pyspark.legacy.inferMapTypeFromFirstPair.enabled": "false",
    "spark.sql.repl.eagerEval.enabled": "false",
    "spark.sql.repl.eagerEval.maxNumRows": "20",
    "spark.sql.repl.eagerEval.truncate": "20",
    "spark.sql.session.localRelationBatchOfChunksSizeBytes": _NEVER,
    "spark.sql.session.localRelationCacheThreshold": _NEVER,
    "spark.sql.session.localRelationChunkSizeBytes": _NEVER,
    "spark.sql.session.localRelationChunkSizeRows": _NEVER,
    "spark.sql.shuffle.partitions": "200",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.transposeMaxValues": "500",
    "spark.sql.variable.substitute": "true",
    _FORMAT: "parquet",
}


def warehouse_of(options: Mapping[str, str]) -> str:
    folder = options.get(_WAREHOUSE) or os.environ.get("SILT_WAREHOUSE") or "spark-warehouse"
    return folder if ":/" in folder else os.path.abspath(folder.removeprefix("file:"))


class Conf:
    def __init__(self, session: Session, options: Mapping[str, str]) -> None:
        self._session = session
        self._given: dict[str, str] = {}  # as set here: the engine shows no secret again
        self._assigned: dict[str, str] = {}
        self._read_at = -1
        self.defaults = dict(_DEFAULTS)
        # The engine's catalog has only Delta tables, so the default format is not its concern.
        folder = warehouse_of(options)
        self._kept_here = {_WAREHOUSE: "file:" + folder if folder.startswith("/") else folder}
        for key, value in {**_AS_DELTA_SPARK, **options}.items():
            if key != _WAREHOUSE:
                self._store(key, value)

    def _store(self, key: str, value: str) -> None:
        if key == _FORMAT:
            self._kept_here[key] = value
            return
        self._session.engine.set(key, value)
        self._read_at = -1
        self._given[key] = value

    def set(self, key: str, value: str) -> None:
        if key in _STATIC:
            raise Failure(
                "CANNOT_MODIFY_STATIC_CONFIG",
                f'Cannot modify the value of the static Spark config: "{key}".',
            )
        self._store(key, value)

    def unset(self, key: str) -> None:
        if key == _FORMAT:
            self._kept_here.pop(key, None)
        self._session.run(sql(f"RESET {quote_name(key)}"))

    def assigned(self) -> dict[str, str]:
        if self._read_at != self._session.statements_run:
            self._assigned = {
                key: self._given.get(key, value) if value.endswith("(redacted)") else value
                for key, value in self._session.collect(sql("SET"))
            }
            self._read_at = self._session.statements_run
        return self._assigned | self._kept_here

    def get(self, key: str) -> str | None:
        value = self.assigned().get(key, self.defaults.get(key))
        if value is None:
            [(_, value)] = self._session.collect(sql(f"SET {quote_name(key)}"))
            self._read_at = self._session.statements_run  # asking changed nothing
        return None if value == "<undefined>" else value

    def flag(self, key: str) -> bool:
        return (self.get(key) or "").lower() == "true"

    def require(self, key: str) -> str:
        value = self.get(key)
        if value is None:
            raise Failure(
                "SQL_CONF_NOT_FOUND",
                f'The SQL config "{key}" cannot be found. Please verify that the config exists.',
            )
        return value


Pairs = list[tuple[str, str | None]]
CONFIG: Handlers[Pairs] = Handlers("operation on settings", "op_type")


@CONFIG.on("set", "pairs silent")
def _set(session: Session, message: Any) -> Pairs:
    for pair in message.pairs:
        if not (message.silent and pair.key in _STATIC):
            session.conf.set(pair.key, pair.value)
    return []


@CONFIG.on("unset", "keys")
def _unset(session: Session, message: Any) -> Pairs:
    for key in message.keys:
        session.conf.unset(key)
    return []


@CONFIG.on("get", "keys")
def _get(session: Session, message: Any) -> Pairs:
    return [(key, session.conf.require(key)) for key in message.keys]


@CONFIG.on("get_option", "keys")
def _get_option(session: Session, message: Any) -> Pairs:
    return [(key, session.conf.get(key)) for key in message.keys]


@CONFIG.on("get_with_default", "pairs")
def _get_with_default(session: Session, message: Any) -> Pairs:
    assigned = session.conf.assigned()
    return [
        (pair.key, assigned.get(pair.key, pair.value if pair.HasField("value") else None))
        for pair in message.pairs
    ]


@CONFIG.on("get_all", "prefix")
def _get_all(session: Session, message: Any) -> Pairs:
    return [
        (key.removeprefix(message.prefix), value)
        for key, value in session.conf.assigned().items()
        if key.startswith(message.prefix)
    ]


@CONFIG.on("is_modifiable", "keys")
def _is_modifiable(session: Session, message: Any) -> Pairs:
    prefixes = ("spark.sql.", "spark.databricks.delta.")
    return [(k, str(k.startswith(prefixes) and k not in _STATIC).lower()) for k in message.keys]
