"""Spark Connect's DataFrame, with classic PySpark's behaviour and no copying of results."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
from pyspark import _NoValue
from pyspark.sql import functions, types
from pyspark.sql.connect import dataframe as connect
from pyspark.sql.connect import plan as plans
from pyspark.sql.pandas.types import _create_converter_to_pandas, to_arrow_schema

from silt.spark.client.errors import as_pyspark, no_jvm
from silt.spark.client.lowered import Built, Lowered
from silt.spark.server.objects import NESTED, to_python, to_rows
from silt.spark.server.partitions import partition_count
from silt.spark.server.python_functions import user_code
from silt.spark.server.rows import Rows
from silt.spark.server.session import Session
from silt.spark.server.tree import Node

if TYPE_CHECKING:
    from silt.spark.client.rdd import LocalRDD


def _is_empty(subset: Any) -> bool:
    """Spark Connect would send no names, which means all columns."""
    return isinstance(subset, (list, tuple)) and not subset


def _spread(arguments: Sequence[Any]) -> Sequence[Any]:
    return arguments[0] if len(arguments) == 1 and isinstance(arguments[0], list) else arguments


class DataFrame(connect.DataFrame):
    def __init__(self, plan: plans.LogicalPlan, session: Any) -> None:
        lowered = plan if isinstance(plan, Lowered) else Lowered(plan, session.client)
        # That one is a reference already, and frees its rows when it goes.
        super().__init__(plan if isinstance(plan, plans.CachedRemoteRelation) else lowered, session)
        self._node: Node = lowered.node

    @property
    def _served(self) -> Session:
        session: Session = self._session.client.session
        return session

    @cached_property
    def _schema(self) -> types.StructType:
        return self.schema

    @property
    def schema(self) -> types.StructType:
        with as_pyspark():
            return self._served.schema(self._node)

    @property
    def isStreaming(self) -> bool:
        return self._node.streaming

    def __getattr__(self, name: str) -> Any:
        if name in ("_jdf", "_jseq", "_jmap", "_jcols"):
            raise no_jvm(name)
        if name.startswith("__") or name in ("_node", "_session"):
            raise AttributeError(name)
        return super().__getattr__(name)

    def fillna(self, value: Any, subset: Any = None) -> Any:
        if _is_empty(subset) and not isinstance(value, dict):
            return self
        filled = super().fillna(value, subset)
        if not isinstance(value, dict) or len(value) > 1:
            return filled
        # Its message is that of fillna(value, subset), which would not cast the value.
        node = Node("fill_na", **filled._node.fields, each=True)
        return DataFrame(Built(node, self._plan), self._session)

    def dropna(self, how: str = "any", thresh: int | None = None, subset: Any = None) -> Any:
        if not _is_empty(subset):
            return super().dropna(how, thresh, subset)
        needs_a_value = how == "all" if thresh is None else thresh > 0
        return self.limit(0) if needs_a_value else self

    def replace(self, to_replace: Any, value: Any = _NoValue, subset: Any = None) -> Any:
        return self if _is_empty(subset) else super().replace(to_replace, value, subset)

    def rollup(self, *cols: Any) -> Any:
        return super().rollup(*_spread(cols))

    def cube(self, *cols: Any) -> Any:
        return super().cube(*_spread(cols))

    # Actions

    def _run(self) -> Rows:
        rows = self._served.run(self._node)
        self._pass_metrics()
        return rows

    def _pass_metrics(self) -> None:
        for name, observation in self._plan.observations.items():
            if name in self._served.observed:
                observation._result.update(self._served.observed.pop(name))

    def _to_table(self) -> tuple[pa.Table, types.StructType]:
        with as_pyspark():
            rows = self._run()
            return rows.table(), rows.schema

    def _get_binary_as_bytes(self) -> bool:
        return self._served.conf.flag("spark.sql.execution.pyspark.binaryAsBytes")

    def collect(self) -> list[types.Row]:
        with as_pyspark():
            return to_rows(*self._to_table(), self._get_binary_as_bytes())

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[types.Row]:
        with as_pyspark():
            rows = self._run()
            for batch in rows.batches():
                yield from to_rows(batch, rows.schema, self._get_binary_as_bytes())

    def count(self) -> int:
        with as_pyspark():
            count = self._served.count(self._node)
        self._pass_metrics()
        return count

    def isEmpty(self) -> bool:
        return not self.limit(1).count()

    def inputFiles(self) -> list[str]:
        return list(connect.DataFrame.inputFiles.__wrapped__(self))  # PySpark's keeps its answer

    def toArrow(self) -> pa.Table:
        table, schema = self._to_table()
        return table.cast(to_arrow_schema(schema, error_on_duplicated_field_names_in_struct=True))

    def toPandas(self) -> pd.DataFrame:
        table, schema = self._to_table()
        with as_pyspark():
            columns = map(self._to_series, table.columns, schema)
            frame = pd.DataFrame(dict(enumerate(columns)), index=range(len(table)), copy=False)
        frame.columns = schema.names
        return frame

    def _to_series(self, array: pa.ChunkedArray, field: types.StructField) -> pd.Series:
        conf = self._served.conf
        with_arrow = conf.flag("spark.sql.execution.arrow.pyspark.enabled")
        is_blank_text = field.dataType == types.StringType() and not len(array)
        if (isinstance(field.dataType, NESTED) or is_blank_text) and not with_arrow:
            return pd.Series(to_python(array, field.dataType), dtype=object)
        structs = conf.require("spark.sql.execution.pandas.structHandlingMode")
        convert = _create_converter_to_pandas(
            field.dataType,
            field.nullable,
            timezone=conf.require("spark.sql.session.timeZone"),
            struct_in_pandas="dict" if structs == "legacy" else structs,
        )
        return convert(array.to_pandas(coerce_temporal_nanoseconds=True))

    def foreach(self, f: Callable[[types.Row], None]) -> None:
        self.foreachPartition(lambda rows: deque(map(f, rows), maxlen=0))

    def foreachPartition(self, f: Callable[[Iterator[types.Row]], object]) -> None:
        """What it prints goes to standard error, as that of Spark's workers does."""
        with as_pyspark(), user_code(), redirect_stdout(sys.stderr):
            f(self.toLocalIterator())

    # Classic only

    @property
    def rdd(self) -> LocalRDD:
        rdd: LocalRDD = self._sc.rows_of(self, partition_count(self._node) or 1)
        return rdd

    def toJSON(self, use_unicode: bool = True) -> Any:
        texts = self.select(functions.to_json(functions.struct("*"))).rdd
        return texts.map(lambda row: row[0] if use_unicode else row[0].encode())

    @property
    def _sc(self) -> Any:
        return self._session.sparkContext

    @property
    def sql_ctx(self) -> Any:
        from pyspark.sql import SQLContext

        return SQLContext(self._sc, self._session)
