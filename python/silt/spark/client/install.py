"""Changes PySpark's classes in place, so that names imported earlier lead to Silt as well."""

from __future__ import annotations

import os
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any

import pyspark
from google._upb._message import SetAllowOversizeProtos
from pyspark import InheritableThread, TaskContext, sql, util
from pyspark.errors import utils as error_utils
from pyspark.errors.exceptions import base, captured
from pyspark.sql import HiveContext, SQLContext
from pyspark.sql import session as classic
from pyspark.sql.conf import RuntimeConfig
from pyspark.sql.connect import (
    catalog,
    column,
    conf,
    dataframe,
    group,
    plan,
    readwriter,
    types,
    udf,
)

from silt._quoting import quote_name
from silt.spark.client import delta_tables, pandas_on_spark, streams
from silt.spark.client.core import RDD, SparkContext, SparkFiles
from silt.spark.client.dataframe import DataFrame
from silt.spark.client.java_order import in_scala_order
from silt.spark.client.lowered import outer
from silt.spark.client.session import ENVIRONMENT, SparkSession, get_or_create

# PySpark recurses over an expression, which the engine lets nest 1,000 deep.
_RECURSION_LIMIT = 10_000
# Classic PySpark renames these in agg({"column": "function"}).
_AGGREGATE_NAMES = {"mean": "avg", "average": "avg", "std": "stddev", "size": "count"}


@cache
def install() -> None:
    os.environ.update(ENVIRONMENT)
    error_utils._enable_debugging_cache = False  # else each Column operation walks the stack
    SetAllowOversizeProtos(True)
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    warnings.filterwarnings("ignore", "WARN WindowExpression: No Partition Defined")
    warnings.filterwarnings("ignore", "The copy keyword is deprecated", module="pyspark")
    _install_sessions()
    _install_tasks()
    _install_threads()
    _install_classic_types()
    _install_exceptions()
    _install_frames()
    _install_sql_context()
    pandas_on_spark.install()
    delta_tables.install()
    streams.install()


def _patch(owner: Any, **members: Any) -> None:
    for name, member in members.items():
        setattr(owner, name, member)


def _install_sessions() -> None:
    def new_session(cls: type, *_: Any, options: Any = None, **__: Any) -> Any:
        return get_or_create(options or {}) if cls is classic.SparkSession else object.__new__(cls)

    def new_context(
        cls: type, master: Any = None, appName: Any = None, *_: Any, conf: Any = None, **__: Any
    ) -> Any:
        options = dict(conf.getAll()) if conf else {}
        options |= {k: v for k, v in (("spark.master", master), ("spark.app.name", appName)) if v}
        return get_or_create(options).sparkContext

    def from_builder(builder: Any) -> Any:
        is_remote = str(builder._options.get("spark.remote")).startswith("sc://")
        return connect_remotely(builder) if is_remote else get_or_create(builder._options)

    connect_remotely = classic.SparkSession.Builder.getOrCreate
    _patch(classic.SparkSession.Builder, getOrCreate=from_builder)
    _patch(classic.SparkSession, __new__=staticmethod(new_session))
    _patch(
        SparkContext,
        __new__=staticmethod(new_context),
        getOrCreate=classmethod(lambda cls, conf=None: new_context(cls, conf=conf)),
    )


def _install_exceptions() -> None:
    """Jobs import some from the module of classic PySpark's own subclasses."""
    for name in vars(captured).keys() & vars(base).keys():
        if name.endswith("Exception"):
            setattr(captured, name, getattr(base, name))


def _install_tasks() -> None:
    """Python functions run in this process, as the one task that there is."""
    task = TaskContext._getOrCreate()
    _patch(
        task, _stageId=0, _partitionId=0, _attemptNumber=0, _taskAttemptId=0, _localProperties={}
    )
    _patch(
        SparkFiles,
        getRootDirectory=staticmethod(lambda: SparkSession.active().sparkContext._files.name),
    )


def _install_threads() -> None:
    # The collector may free a DataFrame while its thread holds this lock, and freeing takes it too.
    _patch(plan.LogicalPlan, _lock=threading.RLock())
    start_thread = InheritableThread.__init__

    def initialise(self: Any, target: Any, *rest: Any, session: Any = None, **named: Any) -> None:
        start_thread(self, target, *rest, session=session or SparkSession.active(), **named)

    def inheriting(f: Any = None) -> Any:
        """All threads see the context's properties, so a bare function needs nothing."""
        return f if callable(f) else with_session(f)

    with_session = util.inheritable_thread_target
    _patch(InheritableThread, __init__=initialise)
    for module in (pyspark, util):
        _patch(module, inheritable_thread_target=inheriting)


def _install_classic_types() -> None:
    """Connect's objects become instances of the classic classes too, which jobs import."""
    for kind, classic_kind in (
        (readwriter.DataFrameReader, sql.DataFrameReader),
        (readwriter.DataFrameWriter, sql.DataFrameWriter),
        (readwriter.DataFrameWriterV2, sql.DataFrameWriterV2),
        (group.GroupedData, sql.GroupedData),
        (catalog.Catalog, sql.Catalog),
        (udf.UDFRegistration, sql.UDFRegistration),
        (conf.RuntimeConf, RuntimeConfig),
    ):
        both = type(kind.__name__, (kind, classic_kind), {"__module__": kind.__module__})
        _patch(kind, __new__=staticmethod(partial(_new_in_place, kind, both)))


def _new_in_place(kind: type, both: type, cls: type, *_: Any, **__: Any) -> Any:
    return object.__new__(both if cls is kind else cls)


def _install_frames() -> None:
    def new_frame(cls: type, plan: Any, session: Any) -> Any:
        return object.__new__(DataFrame if isinstance(session, SparkSession) else cls)

    _patch(dataframe.DataFrame, __new__=staticmethod(new_frame))
    _patch(dataframe.DataFrame, agg=lambda self, *items: self.groupBy().agg(*items))
    _patch(column.Column, outer=outer)
    _patch(group.GroupedData, agg=_with_classic_names(group.GroupedData.agg))
    _patch(types, verify_numeric_col_name=lambda name, schema: True)  # the engine ignores case
    reader = readwriter.DataFrameReader
    _patch(reader, json=_taking_rdd(reader.json), csv=_taking_rdd(reader.csv))


def _with_classic_names(aggregate: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(aggregate)
    def renaming(self: Any, *items: Any) -> Any:
        if len(items) == 1 and isinstance(items[0], dict):
            named = {key: _AGGREGATE_NAMES.get(f.lower(), f) for key, f in items[0].items()}
            items = ({key: named[key] for key in in_scala_order(named)},)
        return aggregate(self, *items)

    return renaming


def _taking_rdd(read: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(read)
    def reading(self: Any, path: Any, *arguments: Any, **options: Any) -> Any:
        if not isinstance(path, RDD):
            return read(self, path, *arguments, **options)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="lines") as file:
            for text in path.collect():
                # An element is one JSON document, in which a line break is only a blank.
                print(text.replace("\n", " ") if read.__name__ == "json" else text, file=file)
            file.flush()
            return read(self, file.name, *arguments, **options).localCheckpoint()

    return reading


def _install_sql_context() -> None:
    """Most of its methods forward to `sparkSession` already."""

    def initialise(self: Any, sparkContext: Any, sparkSession: Any = None, *_: Any) -> None:
        self._sc = sparkContext
        self.sparkSession = sparkSession or sparkContext.session

    def tables(self: Any, dbName: str | None = None) -> Any:
        return self.sparkSession.sql(
            f"SHOW TABLES IN {quote_name(dbName)}" if dbName else "SHOW TABLES"
        )

    for context in (SQLContext, HiveContext):
        _patch(context, __init__=initialise, getOrCreate=classmethod(lambda cls, sc: cls(sc)))
    _patch(
        HiveContext, refreshTable=lambda self, name: self.sparkSession.catalog.refreshTable(name)
    )
    _patch(
        SQLContext,
        tables=tables,
        tableNames=lambda self, dbName=None: [row[1] for row in tables(self, dbName).collect()],
        read=property(lambda self: self.sparkSession.read),
        readStream=property(lambda self: self.sparkSession.readStream),
        streams=property(lambda self: self.sparkSession.streams),
    )
