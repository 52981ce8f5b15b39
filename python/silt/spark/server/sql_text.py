"""The names, properties and types in a client's messages, as SQL text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from pyspark.sql.types import ArrayType, DataType, MapType, StructField, StructType

from silt._quoting import quote_dotted, quote_name, quote_properties, quote_text
from silt.spark.server.errors import Failure


def dotted_name(name: str) -> str:
    try:
        return quote_dotted(name)
    except ValueError as error:
        raise Failure("INVALID_ATTRIBUTE_NAME_SYNTAX", str(error)) from None


def name_list(names: Iterable[str]) -> str:
    return "(" + ", ".join(map(dotted_name, names)) + ")"


def properties(pairs: Mapping[str, str]) -> str:
    return f"({quote_properties(sorted(pairs.items()))})"


def data_type(kind: DataType) -> str:
    if isinstance(kind, StructType):
        return "struct<" + ", ".join(map(_field, kind.fields)) + ">"
    if isinstance(kind, ArrayType):
        return f"array<{data_type(kind.elementType)}>"
    if isinstance(kind, MapType):
        return f"map<{data_type(kind.keyType)}, {data_type(kind.valueType)}>"
    return str(kind.simpleString())


def _field(field: StructField) -> str:
    text = f"{quote_name(field.name)}: {data_type(field.dataType)}" + " NOT NULL" * (
        not field.nullable
    )
    comment = field.metadata.get("comment")
    return text if comment is None else f"{text} COMMENT {quote_text(comment)}"
