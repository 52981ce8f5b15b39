"""ALTER TABLE, and the spelling of columns and properties."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from silt._quoting import quote_name, quote_properties, quote_text
from silt._tree import as_list, as_text
from silt.schema import Field, Schema
from silt.session import Session, Settings

if TYPE_CHECKING:
    from silt.table import DeltaTable


class ArrowSchema(Protocol):
    def __arrow_c_schema__(self) -> object: ...


# Columns in SQL, a schema, or fields: Silt's or Arrow's.
Columns = str | ArrowSchema | Field | Sequence[Field] | Sequence[ArrowSchema]


def spell_columns(session: Session, columns: Any) -> str:
    if isinstance(columns, str):
        return columns
    is_one_field = hasattr(columns, "nullable")
    fields = [columns] if is_one_field else columns
    if not isinstance(fields, Schema | list | tuple) or not all(
        isinstance(f, Field) for f in fields
    ):
        import pyarrow

        listed = map(pyarrow.field, fields) if isinstance(fields, list | tuple) else fields
        empty = pyarrow.Table.from_batches([], pyarrow.schema(listed))
        fields = session._query(session._relation(empty)).schema
    return ", ".join(field.to_sql() for field in fields)


def spell_properties(properties: Settings) -> str:
    return quote_properties((key, as_text(value)) for key, value in properties.items())


class TableAlterer:
    """A column's name may be that of a field in a struct: "address.zip"."""

    def __init__(self, table: DeltaTable) -> None:
        self._table = table

    def _alter(self, change: str) -> None:
        self._table._run(f"ALTER TABLE {self._table._latest_name()} {change}")

    def add_columns(self, fields: Columns) -> None:
        self._alter(f"ADD COLUMNS ({spell_columns(self._table._session, fields)})")

    def drop_columns(
        self, column_names: str | Iterable[str], raise_if_not_exists: bool = True
    ) -> None:
        """Needs column mapping."""
        names = ", ".join(map(self._table._column_name, as_list(column_names)))
        self._alter(f"DROP COLUMNS {'' if raise_if_not_exists else 'IF EXISTS '}({names})")

    def rename_column(self, column: str, name: str) -> None:
        """Needs column mapping."""
        self._alter(f"RENAME COLUMN {self._table._column_name(column)} TO {quote_name(name)}")

    def drop_column_not_null(self, column_name: str) -> None:
        self._alter(f"ALTER COLUMN {self._table._column_name(column_name)} DROP NOT NULL")

    def set_column_comment(self, column: str, comment: str) -> None:
        self._alter(
            f"ALTER COLUMN {self._table._column_name(column)} COMMENT {quote_text(comment)}"
        )

    def add_constraint(self, constraints: Mapping[str, str]) -> None:
        """Names and their conditions in SQL. Each is a commit."""
        for name, condition in constraints.items():
            self._alter(f"ADD CONSTRAINT {quote_name(name)} CHECK ({condition})")

    def drop_constraint(self, name: str, raise_if_not_exists: bool = True) -> None:
        self._alter(
            f"DROP CONSTRAINT {'' if raise_if_not_exists else 'IF EXISTS '}{quote_name(name)}"
        )

    def set_table_properties(self, properties: Settings) -> None:
        self._alter(f"SET TBLPROPERTIES ({spell_properties(properties)})")

    def unset_table_properties(self, keys: str | Iterable[str]) -> None:
        self._alter(f"UNSET TBLPROPERTIES ({', '.join(map(quote_text, as_list(keys)))})")

    def set_table_description(self, description: str) -> None:
        name = self._table._latest_name()
        self._table._run(f"COMMENT ON TABLE {name} IS {quote_text(description)}")

    def add_feature(self, feature: str | Iterable[str]) -> None:
        """By the protocol's names: "deletionVectors"."""
        self.set_table_properties({f"delta.feature.{n}": "supported" for n in as_list(feature)})

    def drop_feature(self, feature: str) -> None:
        self._alter(f"DROP FEATURE {quote_name(feature)}")
