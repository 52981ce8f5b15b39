"""createDataFrame() of Python values and pandas data, as classic PySpark types them."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.errors import PySparkValueError
from pyspark.sql import types
from pyspark.sql.connect.plan import LocalRelation
from pyspark.sql.pandas.types import _check_series_convert_timestamps_internal

from silt.spark.server.conf import Conf
from silt.spark.server.values import arrow_type, parts_of, record, to_arrow, without_collector

_SAMPLED = (
    types.BooleanType,
    types.IntegralType,
    types.FloatType,
    types.DoubleType,
    types.DecimalType,
    types.StringType,
    types.DatetimeType,
)


def relation_of_values(conf: Conf, data: Iterable[Any], schema: Any, verify: bool) -> LocalRelation:
    """`schema` is a type, a list of names or None."""
    rows = list(data)
    with without_collector():
        return _relation_of_rows(conf, rows, schema, verify)


def _relation_of_rows(conf: Conf, rows: list[Any], schema: Any, verify: bool) -> LocalRelation:
    if isinstance(schema, types.DataType):
        if verify and not _surely_fit(rows, schema):
            name = None if isinstance(schema, types.StructType) else "field value"
            check = types._make_type_verifier(schema, name=name)
            for row in rows:
                check(row)
        if not isinstance(schema, types.StructType):
            schema, rows = types.StructType().add("value", schema), [(row,) for row in rows]
        names = schema.names
    else:
        given = list(schema or ())
        if (
            rows
            and not isinstance(rows[0], (tuple, list, dict))
            and not hasattr(rows[0], "__dict__")
        ):
            rows = [(row,) for row in rows]
        schema = _infer_schema(conf, rows, given)
        if len(given) > len(schema):
            raise PySparkValueError(
                errorClass="AXIS_LENGTH_MISMATCH",
                messageParameters={
                    "expected_length": str(len(given)),
                    "actual_length": str(len(schema)),
                },
            )
        names = given + schema.names[len(given) :]
    nothing = (None,) * len(schema)
    records = [nothing if row is None else record(row, schema) for row in rows]
    columns = zip(*records, strict=True) if rows else [()] * len(schema)
    arrays = [to_arrow(values, f.dataType) for values, f in zip(columns, schema, strict=True)]
    if not arrays:
        return LocalRelation(pa.table({"": pa.nulls(len(rows))}).select([]))
    named = types.StructType(
        [
            types.StructField(name, field.dataType, field.nullable, field.metadata)
            for name, field in zip(names, schema, strict=True)
        ]
    )
    table = pa.Table.from_arrays(arrays, schema=pa.schema(arrow_type(named)))
    return LocalRelation(table, named.json())


def _surely_fit(values: Sequence[Any], data_type: Any, nullable: bool = True) -> bool:
    """Checks a column of scalars by one value of each type, and its least and greatest integer."""
    parts = parts_of(values, data_type)
    if parts is not None and (nullable or all(value is not None for value in values)):
        if isinstance(data_type, types.ArrayType):
            return _surely_fit(parts[0], data_type.elementType, data_type.containsNull)
        pairs = zip(parts, data_type, strict=True)
        return all(_surely_fit(part, field.dataType, field.nullable) for part, field in pairs)
    samples: Iterable[Any] = values
    try:
        if isinstance(data_type, _SAMPLED):
            samples = list(dict(zip(map(type, values), values, strict=True)).values())
            if isinstance(data_type, types.IntegralType):
                numbers = [value for value in values if value is not None]
                samples += [min(numbers), max(numbers)] if numbers else []
        check = types._make_type_verifier(data_type, nullable)
        for value in samples:
            check(value)
    except (TypeError, ValueError):  # checking by rows says where
        return False
    return True


def _infer_schema(conf: Conf, rows: list[Any], names: list[str]) -> types.StructType:
    if not rows:
        raise PySparkValueError(errorClass="CANNOT_INFER_EMPTY_SCHEMA", messageParameters={})
    infer = functools.partial(
        types._infer_schema,
        infer_dict_as_struct=conf.flag("spark.sql.pyspark.inferNestedDictAsStruct.enabled"),
        infer_array_from_first_element=conf.flag(
            "spark.sql.pyspark.legacy.inferArrayTypeFromFirstElement.enabled"
        ),
        infer_map_from_first_pair=conf.flag(
            "spark.sql.pyspark.legacy.inferMapTypeFromFirstPair.enabled"
        ),
    )
    schemas = (infer(row, list(names) or None) for row in _of_distinct_types(rows))
    schema: types.StructType = functools.reduce(types._merge_type, schemas)
    if types._has_nulltype(schema):
        raise PySparkValueError(errorClass="CANNOT_DETERMINE_TYPE", messageParameters={})
    return schema


def _of_distinct_types(rows: list[Any]) -> Iterable[Any]:
    """Leaves out the flat rows whose values have the types of an earlier one's."""
    seen = set()
    for row in rows:
        if isinstance(row, (tuple, list, dict)):
            is_dict = isinstance(row, dict)
            kinds = tuple(map(type, row.values() if is_dict else row))  # type: ignore[union-attr]
            shape = (kinds, tuple(row if is_dict else getattr(row, "__fields__", ())), type(row))
            if shape in seen:
                continue
            if all(kind in types._type_mappings for kind in kinds):
                seen.add(shape)
        yield row


def as_without_arrow(frame: pd.DataFrame, schema: Any) -> pd.DataFrame:
    """Unless Arrow is switched on, numbers pass as Python's: 64 bits wide, and NaN is not NULL."""
    frame = frame.copy(deep=False)
    for i, dtype in enumerate(frame.dtypes):
        given = (
            schema[i].dataType if isinstance(schema, types.StructType) and i < len(schema) else None
        )
        if not isinstance(dtype, np.dtype):
            if dtype.kind in "iu" and given is None:
                frame.isetitem(i, frame.iloc[:, i].astype("Int64"))
            continue
        values = frame.iloc[:, i].to_numpy()
        if dtype.kind in "iu" and given is None:
            frame.isetitem(i, values.astype(np.int64))
        elif dtype.kind == "f" and given in (None, types.DoubleType(), types.FloatType()):
            array = pa.array(values).cast(arrow_type(given or types.DoubleType()))
            frame.isetitem(i, pd.arrays.ArrowExtensionArray(array))
    return frame


def in_one_piece(frame: pd.DataFrame) -> pd.DataFrame:
    """PySpark cannot take a column that Arrow holds in chunks, as it does pandas 3's text."""
    frame = frame.copy(deep=False)
    for i, (_, series) in enumerate(frame.items()):
        if isinstance(series.array, pd.arrays.ArrowExtensionArray):
            held = series.array.__arrow_array__()
            if held.num_chunks != 1:
                frame.isetitem(
                    i, series.dtype.__from_arrow__(pa.chunked_array([held.combine_chunks()]))
                )
    return frame


def holds_dicts(frame: pd.DataFrame) -> bool:
    """They are maps to classic PySpark, and structs to Arrow."""

    def is_dict(value: Any) -> bool:
        return any(map(is_dict, value)) if isinstance(value, list) else isinstance(value, dict)

    objects = (series.dropna() for _, series in frame.items() if series.dtype == object)
    return any(is_dict(series.head(1).tolist()) for series in objects)


def values_of(frame: pd.DataFrame, zone: str) -> list[tuple[Any, ...]]:
    def listed(series: pd.Series) -> list[Any]:
        if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fO":
            return list(series.tolist())
        if series.dtype.kind == "M" and series.dt.tz is None:
            series = _check_series_convert_timestamps_internal(series, zone)
        return list(pa.array(series).to_pylist())

    return list(zip(*(listed(series) for _, series in frame.items()), strict=True))
