"""A statement's result: as an Arrow table, in batches, or held by the engine."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from silt import _core
from silt.spark.server.tree import Held, Node, empty

if TYPE_CHECKING:
    from silt.spark.server.session import Session


class Rows:
    """A result, which is computed as it is read, once."""

    def __init__(self, session: Session, source: _core.Result | pa.Table) -> None:
        self._session = session
        self._source = source
        if isinstance(source, pa.Table):
            self.schema_json: str = from_arrow_schema(source.schema, True).json()
        else:
            self.schema_json = source.schema()

    @cached_property
    def schema(self) -> StructType:
        return StructType.fromJson(json.loads(self.schema_json))

    def table(self) -> pa.Table:
        if isinstance(self._source, pa.Table):
            return self._source
        try:
            return pa.RecordBatchReader.from_stream(self._source).read_all()
        except (OSError, pa.ArrowException) as error:
            raise self._explain(error) from None

    def batches(self) -> Iterator[pa.RecordBatch]:
        """At least one, which may be empty."""
        try:
            reader = pa.RecordBatchReader.from_stream(self._source)
            first = next(reader, None)
            yield pa.RecordBatch.from_pylist([], reader.schema) if first is None else first
            yield from reader
        except (OSError, pa.ArrowException) as error:
            raise self._explain(error) from None

    def hold(self, lineage: Node | None = None) -> Node:
        if isinstance(self._source, pa.Table):
            if not self._source.num_columns:
                return empty(self.schema_json)
            return self._session.hold_arrow(self._source)
        held = Held(self._source.hold(), lineage=lineage)
        held.schema = self.schema_json
        return held

    def _explain(self, error: Exception) -> Exception:
        """Arrow passes on only the text of the engine's error."""
        if not isinstance(self._source, pa.Table):
            self._source.raise_failure()
        return error
