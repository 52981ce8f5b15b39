"""Python values to Arrow, by the rules of classic PySpark."""

from __future__ import annotations

import datetime
import decimal
import gc
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import types
from pyspark.sql.pandas.types import _deduplicate_field_names, to_arrow_type

from silt.spark.server.errors import unsupported

Convert = Callable[[Any], Any]
_LISTS = {tuple, list, types.Row, type(None)}
# A list of just these, and of None, needs no conversion.
_PLAIN = {
    types.BooleanType: bool,
    types.IntegerType: int,
    types.LongType: int,
    types.DoubleType: float,
    types.FloatType: float,
    types.StringType: str,
    types.BinaryType: bytes,
    types.DateType: datetime.date,
}


@contextmanager
def without_collector() -> Iterator[None]:
    """New rows hold no cycles, and searching them for some takes longer than making them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def arrow_type(data_type: types.DataType) -> pa.DataType:
    return to_arrow_type(_deduplicate_field_names(data_type))


def is_in_utc() -> bool:
    """Python's times are those of the process's zone."""
    return time.tzname == ("UTC", "UTC") and not time.timezone


def as_spark_sends(batch: pa.RecordBatch, schema: types.StructType) -> pa.RecordBatch:
    """A struct's repeated names are numbered, and a VARIANT has the mark that clients look for."""
    for place, field in enumerate(schema):
        kind = field.dataType
        if types._has_type(kind, types.VariantType) or _deduplicate_field_names(kind) != kind:
            batch = batch.set_column(place, field.name, batch[place].view(arrow_type(kind)))
    return batch


def parts_of(values: Sequence[Any], data_type: types.DataType) -> list[Sequence[Any]] | None:
    """The values of each field of structs, or all the elements of arrays, NULLs left out.
    None unless they are plain sequences of the right length."""
    is_sequence = isinstance(data_type, (types.StructType, types.ArrayType))
    if not is_sequence or set(map(type, values)) - _LISTS:
        return None
    present = [value for value in values if value is not None]
    if not isinstance(data_type, types.StructType):
        return [list(chain.from_iterable(present))]
    if not data_type.names or set(map(len, present)) != {len(data_type)}:
        return None
    return list(zip(*present, strict=True))


def _assemble(values: Sequence[Any], parts: list[Sequence[Any]], data_type: Any) -> pa.Array:
    kind = arrow_type(data_type)
    is_null = np.fromiter((value is None for value in values), bool, len(values))
    if isinstance(data_type, types.ArrayType):
        offsets = np.cumsum([0, *(len(value or ()) for value in values)])
        elements = to_arrow(parts[0], data_type.elementType)
        return pa.ListArray.from_arrays(offsets, elements, kind, mask=pa.array(is_null))
    fields = [to_arrow(part, field.dataType) for part, field in zip(parts, data_type, strict=True)]
    present = pa.StructArray.from_arrays(fields, fields=list(kind))
    return present.take(pa.array(np.cumsum(~is_null) - 1, mask=is_null))


def to_arrow(values: Sequence[Any], data_type: types.DataType) -> pa.Array:
    """A value of the wrong type becomes NULL, except that anything becomes a string."""
    if (parts := parts_of(values, data_type)) is not None:
        return _assemble(values, parts, data_type)
    plain = _PLAIN.get(type(data_type))
    if isinstance(data_type, types.TimestampType) and is_in_utc():
        is_naive = not any(getattr(value, "tzinfo", None) for value in values)
        plain = datetime.datetime if is_naive else None
    if set(map(type, values)) <= {plain, type(None)}:
        with suppress(OverflowError, pa.ArrowInvalid):  # such an integer wraps
            return pa.array(values, arrow_type(data_type))
    return pa.array(list(map(_converter(data_type), values)), arrow_type(data_type))


def _converter(data_type: types.DataType) -> Convert:
    accepted, convert = _rule(data_type)

    def convert_or_null(value: Any) -> Any:
        if isinstance(value, (np.generic, np.ndarray)):
            value = value.tolist()
        return convert(value) if value is not None and isinstance(value, accepted) else None

    return convert_or_null


def _rule(data_type: Any) -> tuple[Any, Convert]:
    """The Python types that count as values of the type, and how they reach Arrow."""
    match data_type:
        case types.BooleanType():
            return bool, bool
        case types.IntegralType():
            half = 1 << (arrow_type(data_type).bit_width - 1)
            return int, lambda n: None if isinstance(n, bool) else (n + half) % (2 * half) - half
        case types.FloatType() | types.DoubleType():
            return float, float
        case types.DecimalType():
            return decimal.Decimal, _fitter(data_type)
        case types.StringType() | types.CharType() | types.VarcharType():
            return object, _java_text
        case types.BinaryType():
            return (bytes, bytearray, str), lambda v: v.encode() if isinstance(v, str) else bytes(v)
        case types.DateType() | types.TimestampType() | types.TimestampNTZType():
            return object, data_type.toInternal
        case types.DayTimeIntervalType():
            return datetime.timedelta, data_type.toInternal
        case types.VariantType():
            return types.VariantVal, data_type.toInternal
        case types.NullType():
            return (), bool
        case types.ArrayType():
            element = _converter(data_type.elementType)
            return Sequence, lambda v: None if isinstance(v, (str, bytes)) else [*map(element, v)]
        case types.MapType():
            key, item = _converter(data_type.keyType), _converter(data_type.valueType)
            return dict, lambda value: [(key(k), item(v)) for k, v in value.items()]
        case types.StructType():
            fields = [_converter(field.dataType) for field in data_type]
            return object, lambda value: tuple(
                field(item) for field, item in zip(fields, record(value, data_type), strict=True)
            )
    raise unsupported(f"Python values of the type {data_type.simpleString()}")


def record(value: Any, struct: types.StructType) -> Sequence[Any]:
    """A struct's fields, in order."""
    if isinstance(value, (tuple, list)):
        if len(value) != len(struct.names):
            raise ValueError(
                f"{len(struct.names)} fields are needed, and {value!r} has {len(value)}"
            )
        return value
    named = value if isinstance(value, dict) else vars(value)
    return [named.get(name) for name in struct.names]


def _fitter(data_type: types.DecimalType) -> Convert:
    context = decimal.Context(data_type.precision, decimal.ROUND_HALF_UP, traps=[])
    unit = context.scaleb(1, -data_type.scale)

    def fit(value: decimal.Decimal) -> decimal.Decimal | None:
        rounded = context.quantize(value, unit)
        return None if rounded.is_nan() else rounded

    return fit


def _java_text(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, float):
        if value == 0 or 1e-3 <= abs(value) < 1e7:
            return repr(value)
        text = np.format_float_scientific(value, trim="0", exp_digits=1)
        special = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
        return special.get(text) or text.replace("e+", "E").replace("e", "E")
    if isinstance(value, list):
        return f"[{', '.join(map(_java_text, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_java_text(k)}={_java_text(v)}" for k, v in value.items()) + "}"
    return value if isinstance(value, str) else str(value)
