"""The SparkSession that jobs get. It is an instance of both the Connect and the classic class."""

from __future__ import annotations

import os
import shlex
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.errors import PySparkTypeError, PySparkValueError
from pyspark.sql import session as classic
from pyspark.sql import types
from pyspark.sql.connect import session as connect
from pyspark.sql.connect.dataframe import DataFrame

from silt.spark.client.channel import Client
from silt.spark.client.core import RDD
from silt.spark.client.errors import as_pyspark, no_jvm
from silt.spark.client.local_data import (
    as_without_arrow,
    holds_dicts,
    in_one_piece,
    relation_of_values,
    values_of,
)
from silt.spark.server.analysis import parse_type
from silt.spark.server.service import Service

if TYPE_CHECKING:
    from silt.spark.client.context import LocalContext

ENVIRONMENT = {
    "SPARK_CONNECT_MODE_ENABLED": "1",
    "PYSPARK_VALIDATE_COLUMN_NAME_LEGACY": "1",  # df["nope"] raises at once
}


class SparkSession(connect.SparkSession, classic.SparkSession):
    builder = vars(classic.SparkSession)["builder"]
    Builder = classic.SparkSession.Builder

    def __init__(self, service: Any, *_: Any, **__: Any) -> None:
        if isinstance(service, Service):  # else SparkSession(sc) has returned the running one
            self._client = Client(service)
            self._session_id = self._client._session_id
            self.release_session_on_close = True

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_j"):
            raise no_jvm(name)
        raise AttributeError(f"'SparkSession' object has no attribute '{name}'")

    def __repr__(self) -> str:
        return f"<SparkSession {self.version} on Silt>"

    def _repr_html_(self) -> str:
        return f"<p><b>SparkSession</b> {self.version} on Silt</p>"

    @cached_property
    def sparkContext(self) -> LocalContext:
        from silt.spark.client.context import LocalContext

        return LocalContext.of(self)

    @property
    def _jsc(self) -> Any:
        return self.sparkContext._jsc

    @property
    def _sc(self) -> LocalContext:
        return self.sparkContext

    def newSession(self) -> SparkSession:
        session = SparkSession(self._client.service)
        session.sparkContext = self.sparkContext
        return session

    def _parse_ddl(self, ddl: str) -> types.DataType:
        with as_pyspark():
            return parse_type(self._client.session, ddl)

    def createDataFrame(
        self,
        data: Any,
        schema: Any = None,
        samplingRatio: float | None = None,
        verifySchema: bool | None = True,
    ) -> DataFrame:
        conf = self._client.session.conf
        if isinstance(schema, str):
            schema = self._parse_ddl(schema)
        with_arrow = conf.flag("spark.sql.execution.arrow.pyspark.enabled")
        if isinstance(data, pd.DataFrame):
            data = in_one_piece(data)
        if isinstance(data, pd.DataFrame) and not with_arrow:
            # Whole columns are much faster. Values decide where those fail or would differ.
            if not holds_dicts(data):
                with suppress(PySparkTypeError, PySparkValueError, pa.ArrowException):
                    return super().createDataFrame(as_without_arrow(data, schema), schema)
            schema = [str(name) for name in data.columns] if schema is None else schema
            data = values_of(data, conf.require("spark.sql.session.timeZone"))
        if isinstance(data, (pd.DataFrame, pa.Table, np.ndarray, DataFrame)):
            return super().createDataFrame(data, schema)
        values = data.collect() if isinstance(data, RDD) else data
        with as_pyspark():
            return DataFrame(relation_of_values(conf, values, schema, bool(verifySchema)), self)


def get_or_create(options: Mapping[str, Any]) -> SparkSession:
    """A running session takes those of the options that it can change."""
    os.environ.update(ENVIRONMENT)  # a test's fixture may have put back an older one
    settings = {key: str(value) for key, value in options.items() if value is not None}
    with connect.SparkSession._lock:
        session = connect.SparkSession.getActiveSession()
        session = session or connect.SparkSession._get_default_session()
        if isinstance(session, SparkSession):
            session.conf._set_all(settings, silent=True)
            return session
        defaults = {
            "spark.app.name": os.path.basename(sys.argv[0]) or "pyspark-shell",
            "spark.app.id": f"local-{int(time.time() * 1000)}",
            "spark.master": "local[*]",
        }
        words = shlex.split(os.environ.get("PYSPARK_SUBMIT_ARGS", ""))
        submitted = (text.partition("=") for flag, text in pairwise(words) if flag == "--conf")
        defaults |= {key: value for key, _, value in submitted}
        session = SparkSession(Service(defaults | settings))
        connect.SparkSession._default_session = session
        connect.SparkSession._active_session.session = session
        return session
