"""The columns of a table or a result."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from silt._quoting import quote_name, quote_text

if TYPE_CHECKING:
    import pyarrow


def _spell(kind: str | Mapping[str, Any]) -> str:
    if isinstance(kind, str):
        return kind
    if kind["type"] == "array":
        return f"array<{_spell(kind['elementType'])}>"
    if kind["type"] == "map":
        return f"map<{_spell(kind['keyType'])}, {_spell(kind['valueType'])}>"
    return f"struct<{', '.join(Field(**field).to_sql() for field in kind['fields'])}>"


class Field(NamedTuple):
    """`type` is as in a Delta schema: "long", "decimal(12,2)", or a dictionary if it is nested."""

    name: str
    type: str | Mapping[str, Any]
    nullable: bool = True
    metadata: Mapping[str, Any] | None = None

    def to_sql(self) -> str:
        comment = (self.metadata or {}).get("comment")
        return (
            f"{quote_name(self.name)} {_spell(self.type)}"
            + ("" if self.nullable else " NOT NULL")
            + ("" if comment is None else f" COMMENT {quote_text(comment)}")
        )


class Schema:
    def __init__(self, text: str, make_arrow: Callable[[], pyarrow.Schema]) -> None:
        self._text = text
        self._make_arrow = make_arrow
        self.fields = [Field(**field) for field in json.loads(text)["fields"]]

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    def to_json(self) -> str:
        """As a Delta log and Spark spell it."""
        return self._text

    def to_arrow(self) -> pyarrow.Schema:
        return self._make_arrow()

    def __arrow_c_schema__(self) -> object:
        return self.to_arrow().__arrow_c_schema__()

    def __iter__(self) -> Iterator[Field]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema) and self.fields == other.fields

    def __repr__(self) -> str:
        return f"Schema({', '.join(field.to_sql() for field in self.fields)})"
