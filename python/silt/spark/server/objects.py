"""Arrow's columns as the Python objects that classic PySpark gives, made a column at a time."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from itertools import chain, repeat
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import types
from pyspark.sql.conversion import ArrowTableToRowsConversion

from silt.spark.server.errors import unsupported
from silt.spark.server.values import is_in_utc, without_collector

NESTED = (types.ArrayType, types.MapType, types.StructType)


def to_rows(table: Any, schema: types.StructType, as_bytes: bool = True) -> list[types.Row]:
    with without_collector():
        return _rows(table.columns, table.num_rows, schema, as_bytes)


def to_python(array: Any, data_type: types.DataType, as_bytes: bool = True) -> list[Any]:
    if not isinstance(data_type, NESTED):
        return _scalars(array, data_type, as_bytes)
    chunks = array.chunks if isinstance(array, pa.ChunkedArray) else [array]
    with without_collector():
        values = chain.from_iterable(_nested(c, data_type, as_bytes) for c in chunks if len(c))
        return _with_nulls(list(values), array)


def _with_nulls(values: list[Any], array: Any) -> list[Any]:
    if array.null_count:
        for place in np.flatnonzero(array.is_null()).tolist():
            values[place] = None
    return values


def _rows(arrays: Sequence[Any], count: int, struct: types.StructType, as_bytes: bool) -> list[Any]:
    pairs = zip(arrays, struct.fields, strict=True)
    columns = [to_python(array, field.dataType, as_bytes) for array, field in pairs]
    records = zip(*columns, strict=True) if columns else [()] * count
    rows = list(map(tuple.__new__, repeat(types.Row), records))
    attributes = {"__fields__": struct.names}  # shared: a dict for each row would double the time
    for row in rows:
        object.__setattr__(row, "__dict__", attributes)
    return rows


def _nested(array: Any, data_type: Any, as_bytes: bool) -> list[Any]:
    """A NULL gives any value."""
    if isinstance(data_type, types.StructType):
        return _rows(array.flatten(), len(array), data_type, as_bytes)
    offsets = array.offsets.to_numpy()
    elements = array.values[offsets[0] : offsets[-1]]
    bounds = (offsets - offsets[0]).tolist()
    places = map(slice, bounds, bounds[1:])
    if isinstance(data_type, types.ArrayType):
        return list(map(to_python(elements, data_type.elementType, as_bytes).__getitem__, places))
    keys = to_python(elements.field(0), data_type.keyType, as_bytes)
    values = to_python(elements.field(1), data_type.valueType, as_bytes)
    entries = list(zip(keys, values, strict=True))
    return list(map(dict, map(entries.__getitem__, places)))


def _scalars(array: Any, data_type: types.DataType, as_bytes: bool) -> list[Any]:
    if (plain := _by_numpy(array, data_type)) is not None:
        return plain
    if isinstance(data_type, types.YearMonthIntervalType):
        raise unsupported("a year-month interval as a Python value")
    if isinstance(data_type, types.DecimalType):
        texts = array.cast(pa.string()).to_numpy(zero_copy_only=False).tolist()
        return [text and Decimal(text) for text in texts]
    if isinstance(data_type, types.TimestampType):  # much faster than by way of a time zone
        return list(map(data_type.fromInternal, array.cast(pa.int64()).to_pylist()))
    convert = ArrowTableToRowsConversion._create_converter(
        data_type, none_on_identity=True, binary_as_bytes=as_bytes
    )
    values: list[Any] = array.to_pylist()
    return list(map(convert, values)) if convert else values


def _by_numpy(array: Any, data_type: types.DataType) -> list[Any] | None:
    """NumPy makes scalars several times as fast as Arrow. None where it would make others."""
    if isinstance(data_type, (types.IntegralType, types.DoubleType, types.FloatType)):
        filled = array.fill_null(0) if array.null_count else array
        return _with_nulls(filled.to_numpy(zero_copy_only=False).tolist(), array)
    is_time = type(data_type) in (types.DateType, types.TimestampNTZType) or (
        isinstance(data_type, types.TimestampType) and is_in_utc()
    )
    if not (is_time or isinstance(data_type, (types.StringType, types.BooleanType))):
        return None
    values: list[Any] = array.to_numpy(zero_copy_only=False).tolist()
    return None if is_time and int in map(type, values) else values  # a year beyond Python's
