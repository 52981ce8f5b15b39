"""The rows of a statement."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from silt import _core
from silt._tree import Node
from silt._values import converter
from silt.schema import Schema

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

    from silt._display import Preview
    from silt.session import Session

T = TypeVar("T")
SHOWN_ROWS = 20


class Result:
    """A query runs each time that it is read, unless it was cached. The rows of any other
    statement are held. Either is an Arrow stream, and can stand as a table in later statements."""

    def __init__(self, session: Session, frame: _core.Frame, schema: str, is_stream: bool) -> None:
        self._session = session
        self._relation = Node("frame", index=frame)
        self._schema = schema
        self._is_stream = is_stream  # it reads something that can be read only once
        self._latest: _core.Result | None = None

    @property
    def schema(self) -> Schema:
        return Schema(self._schema, lambda: self.limit(0).to_arrow().schema)

    @property
    def columns(self) -> list[str]:
        return self.schema.names

    def limit(self, count: int) -> Result:
        limited = Node("limit", input=self._relation, count=count)
        return self._session._query(limited, self._is_stream)

    def cache(self) -> Result:
        """Computes the rows now and holds them, on disk if need be. Returns this result."""
        self._relation = Node("frame", index=self._open().hold())
        self._is_stream = False
        return self

    def _open(self) -> _core.Result:
        return self._session._open(self._relation)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        self._latest = self._open()
        return self._latest.__arrow_c_stream__()

    def raise_failure(self) -> None:
        """Raises the typed error, if one ended the stream that another library last pulled."""
        if self._latest:
            self._latest.raise_failure()

    def _read(self, consume: Callable[[_core.Result], T]) -> T:
        rows = self._open()
        try:
            consumed = consume(rows)
        except Exception as error:
            failure = error
        else:
            self._session._pass_on_warning()
            return consumed
        rows.raise_failure()
        raise failure

    def to_arrow(self) -> pyarrow.Table:
        import pyarrow

        return self._read(lambda rows: pyarrow.RecordBatchReader.from_stream(rows).read_all())

    # What `deltalake`'s readers call it.
    read_all = to_arrow

    def to_reader(self) -> pyarrow.RecordBatchReader:
        """Computes the batches as they are asked for."""
        import pyarrow

        return pyarrow.RecordBatchReader.from_stream(self)

    def to_pandas(self, **options: Any) -> pandas.DataFrame:
        """The options are those of pyarrow.Table.to_pandas."""
        return self.to_arrow().to_pandas(**options)

    def to_polars(self) -> polars.DataFrame:
        import polars

        return self._read(polars.DataFrame)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        """Tuples of Python's values, computed as they are asked for."""
        rows = self._open()
        stream = rows.__arrow_c_stream__()
        while (columns := _core.next_columns(stream, converter)) is not None:
            yield from zip(*columns, strict=True)
        rows.raise_failure()

    def rows(self) -> list[tuple[Any, ...]]:
        rows = list(self)
        self._session._pass_on_warning()
        return rows

    def to_pylist(self) -> list[dict[str, Any]]:
        names = self.columns
        if len(set(names)) < len(names):
            raise ValueError(f"the columns {names} repeat a name; rename one, or use rows()")
        return [dict(zip(names, row, strict=True)) for row in self]

    def scalar(self) -> Any:
        """The value of a result with one row and one column."""
        rows = self.limit(2).rows()
        if len(rows) != 1 or len(rows[0]) != 1:
            raise ValueError("the result does not have exactly one row and one column")
        return rows[0][0]

    def _preview(self, limit: int) -> Preview:
        from silt._display import Preview, as_strings

        if self._is_stream:
            self.cache()
        fields = self.schema.fields
        spelled = self._session._query(as_strings(self._relation, fields, limit + 1))
        return Preview(fields, spelled.rows(), limit)

    def show(self, limit: int = SHOWN_ROWS) -> None:
        print(self._preview(limit).text())

    def __repr__(self) -> str:
        return self._preview(SHOWN_ROWS).text() if self.columns else "(no result)"

    def _repr_html_(self) -> str:
        return self._preview(SHOWN_ROWS).html() if self.columns else ""
