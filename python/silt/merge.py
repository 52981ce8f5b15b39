"""The builder of a MERGE."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from silt._inputs import Data
from silt._quoting import quote_name
from silt._tree import Markers, as_list

if TYPE_CHECKING:
    from silt.session import Session
    from silt.table import DeltaTable

_MATCHED, _NEW, _LEFT_OVER = "MATCHED", "NOT MATCHED", "NOT MATCHED BY SOURCE"
_COUNTS = {
    "num_updated_rows": "numTargetRowsUpdated",
    "num_deleted_rows": "numTargetRowsDeleted",
    "num_inserted_rows": "numTargetRowsInserted",
}


class MergeClauses:
    """The WHEN clauses as SQL. Values are quoted names and markers; None stands for `*`."""

    def __init__(self, markers: Markers) -> None:
        self._markers = markers
        # SQL wants the kinds in this order, whatever the order of the calls.
        self._clauses: dict[str, list[str]] = {_MATCHED: [], _NEW: [], _LEFT_OVER: []}

    def _when(self, kind: str, predicate: str | None, action: str) -> None:
        condition = "" if predicate is None else f" AND {self._markers.expression(predicate)}"
        self._clauses[kind].append(f" WHEN {kind}{condition} THEN {action}")

    def update(
        self, matched: bool, predicate: str | None, values: Mapping[str, str] | None
    ) -> None:
        pairs = "*" if values is None else ", ".join(map(" = ".join, values.items()))
        self._when(_MATCHED if matched else _LEFT_OVER, predicate, f"UPDATE SET {pairs}")

    def delete(self, matched: bool, predicate: str | None) -> None:
        self._when(_MATCHED if matched else _LEFT_OVER, predicate, "DELETE")

    def insert(self, predicate: str | None, values: Mapping[str, str] | None) -> None:
        row = (
            "*"
            if values is None
            else f"({', '.join(values)}) VALUES ({', '.join(values.values())})"
        )
        self._when(_NEW, predicate, f"INSERT {row}")

    def text(self) -> str:
        if not any(self._clauses.values()):
            raise ValueError("a merge needs at least one when clause")
        return "".join(clause for kind in self._clauses.values() for clause in kind)


class TableMerger:
    """A row takes the first clause of its kind whose predicate holds. Values are SQL."""

    def __init__(
        self,
        table: DeltaTable,
        session: Session,
        source: Data,
        predicate: str,
        aliases: tuple[str, str],
        merge_schema: bool,
    ) -> None:
        self._table, self._session, self._merge_schema = table, session, merge_schema
        self._source = session._relation(source)
        self._source_alias, target_alias = map(quote_name, aliases)
        self._markers = Markers()
        self._start = (
            f"MERGE {'WITH SCHEMA EVOLUTION ' if merge_schema else ''}"
            f"INTO {table._latest_name()} {target_alias} "
            f"USING {self._markers.add(self._source)} {self._source_alias} "
            f"ON {self._markers.expression(predicate)}"
        )
        self._clauses = MergeClauses(self._markers)

    def _values(self, updates: Mapping[str, str]) -> dict[str, str]:
        column, value = self._table._column_name, self._markers.expression
        return {column(name): value(text) for name, text in updates.items()}

    def _all_but(self, except_cols: Iterable[str]) -> dict[str, str]:
        source = self._session._query(self._source).columns
        target = self._table.schema().names
        left_out = {name.lower() for name in as_list(except_cols)}
        if unknown := left_out - {name.lower() for name in source + target}:
            raise ValueError(f"except_cols names no column: {sorted(unknown)}")
        names = source if self._merge_schema else target
        kept = (quote_name(name) for name in names if name.lower() not in left_out)
        return {name: f"{self._source_alias}.{name}" for name in kept}

    def when_matched_update(
        self, updates: Mapping[str, str], predicate: str | None = None
    ) -> TableMerger:
        self._clauses.update(True, predicate, self._values(updates))
        return self

    def when_matched_update_all(
        self, predicate: str | None = None, except_cols: Iterable[str] | None = None
    ) -> TableMerger:
        self._clauses.update(True, predicate, self._all_but(except_cols) if except_cols else None)
        return self

    def when_matched_delete(self, predicate: str | None = None) -> TableMerger:
        self._clauses.delete(True, predicate)
        return self

    def when_not_matched_insert(
        self, updates: Mapping[str, str], predicate: str | None = None
    ) -> TableMerger:
        self._clauses.insert(predicate, self._values(updates))
        return self

    def when_not_matched_insert_all(
        self, predicate: str | None = None, except_cols: Iterable[str] | None = None
    ) -> TableMerger:
        self._clauses.insert(predicate, self._all_but(except_cols) if except_cols else None)
        return self

    def when_not_matched_by_source_update(
        self, updates: Mapping[str, str], predicate: str | None = None
    ) -> TableMerger:
        self._clauses.update(False, predicate, self._values(updates))
        return self

    def when_not_matched_by_source_delete(self, predicate: str | None = None) -> TableMerger:
        self._clauses.delete(False, predicate)
        return self

    def execute(self) -> dict[str, int]:
        """Returns the metrics, among them num_target_rows_updated, _deleted and _inserted."""
        statement = self._markers.statement(self._start + self._clauses.text())
        return self._table._change(self._session, statement, _COUNTS)
