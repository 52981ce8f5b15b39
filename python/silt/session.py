"""Sessions, which run statements."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from silt import _core
from silt._inputs import Data, as_stream, is_in_memory, is_tabular
from silt._quoting import quote_dotted
from silt._tree import Node, StrPath, as_text
from silt._values import literal
from silt.errors import ParseError, StatementWarning
from silt.result import Result

Parameters = Sequence[object] | Mapping[str, object]
Settings = Mapping[str, object]
_NO_COLUMNS = '{"type":"struct","fields":[]}'


class Session:
    """Settings, temporary views and functions; `connect` makes one. Threads that share a session
    take turns, so give each its own to run statements side by side."""

    def __init__(self, native: _core.Session) -> None:
        self._native = native

    def close(self) -> None:
        self._native.close()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def cancel(self) -> None:
        """From another thread, makes the running statement raise CancelledError."""
        self._native.cancel()

    def set(self, settings: Settings) -> None:
        """As SET does for each."""
        for key, value in settings.items():
            self._native.set(key, as_text(value))

    def duplicate(self, settings: Settings | None = None) -> Session:
        """A new session with this one's functions and settings, and then these."""
        copy = Session(self._native.duplicate())
        copy.set(settings or {})
        return copy

    def sql(self, query: str, parameters: Parameters | None = None, /, **named: object) -> Result:
        """Runs a statement, or prepares a query. `?` and `:name` take the parameters. One that
        holds rows is a table, which may also be named without the colon."""
        if parameters is not None and not isinstance(parameters, list | tuple | Mapping):
            raise TypeError("the parameters must be a list, a tuple or a dictionary")
        if isinstance(parameters, list | tuple) and named:
            raise TypeError("the parameters are either all named, or all in one list")
        given: Mapping[Any, object] = (
            dict(enumerate(parameters))
            if isinstance(parameters, Sequence)
            else {**(parameters or {}), **named}
        )
        tables = {key: self._reusable(value) for key, value in given.items() if is_tabular(value)}
        nodes = {
            key: tables[key]._relation if key in tables else literal(value)
            for key, value in given.items()
        }
        if isinstance(parameters, Sequence):
            tree = Node("sql", text=query, parameters=list(nodes.values()))
        else:
            relations = {key: nodes[key] for key in tables}
            tree = Node("sql", text=query, parameters=nodes, relations=relations)
        try:
            is_query = self._native.describe_tree(*tree.flatten()) is not None
        except ParseError:
            if given:
                raise
            # It may be a script of several statements. If it is not, this fails in the same way.
            return self._hold(self._native.run(query))
        if is_query:
            return self._query(tree, any(table._is_stream for table in tables.values()))
        return self._run(tree)

    def register(self, name: str, data: Data) -> None:
        """Makes rows a temporary view. A table in memory is copied; a stream can be read once."""
        tree = self._reusable(data)._relation.flatten()
        self._native.register_frame(name, tree[1][0], True)

    def unregister(self, name: str) -> None:
        self._run(Node("sql", text=f"DROP VIEW {quote_dotted(name)}"))

    def create_function(
        self, name: str, function: Callable[..., Any], return_type: str, deterministic: bool = True
    ) -> None:
        """`function` gets a pyarrow array for each argument, and returns an array or a list."""
        import pyarrow

        empty = Node("literal", type=return_type, value=None)
        arrow_type = self._query(Node("project", items=[empty])).to_arrow().schema.types[0]

        def call(batch: object) -> object:
            values = function(*pyarrow.record_batch(batch).columns)
            column = values if isinstance(values, pyarrow.Array) else pyarrow.array(values)
            return column.cast(arrow_type)

        self._native.register_function(name, call, return_type, deterministic)

    # What follows is for the rest of the package.

    def _with(self, settings: Settings | None) -> Session:
        """Settings for one call must not reach other threads, so they get their own session."""
        return self.duplicate(settings) if settings else self

    def _own_rows(self, data: Any) -> Result | None:
        """A result or a table of this session needs no trip through Arrow."""
        if getattr(data, "_session", None) is not self:
            return None
        return data if isinstance(data, Result) else data.scan()

    def _relation(self, data: Any) -> Node:
        """Rows to be read once."""
        if own := self._own_rows(data):
            return own._relation
        return Node("frame", index=self._native.frame_of_stream(as_stream(data)))

    def _reusable(self, data: Any) -> Result:
        """Rows to be read many times, unless they are a stream."""
        if own := self._own_rows(data):
            return own
        rows = self._query(self._relation(data), is_stream=True)
        return rows.cache() if is_in_memory(data) else rows

    def _query(self, relation: Node, is_stream: bool = False) -> Result:
        tree = relation.flatten()
        schema = self._native.describe_tree(*tree)
        assert schema is not None
        self._pass_on_warning()
        return Result(self, self._native.frame_of_tree(*tree), schema, is_stream)

    def _open(self, relation: Node) -> _core.Result:
        rows = self._native.run_tree(*relation.flatten())
        assert rows is not None
        return rows

    def _run(self, statement: Node) -> Result:
        return self._hold(self._native.run_tree(*statement.flatten()))

    def _hold(self, rows: _core.Result | None) -> Result:
        self._pass_on_warning()
        if rows is None:
            nothing = Node("empty", schema=_NO_COLUMNS)
            return Result(self, self._native.frame_of_tree(*nothing.flatten()), _NO_COLUMNS, False)
        schema = rows.schema()
        return Result(self, rows.hold(), schema, False)

    def _pass_on_warning(self) -> None:
        if warning := self._native.take_warning():
            warnings.warn(str(warning), StatementWarning, stacklevel=4)


def storage_settings(storage_options: Settings | None) -> dict[str, object]:
    given = (storage_options or {}).items()
    return {f"fs.options.{key}": value for key, value in given if value is not None}


def choose_session(session: Session | None, storage_options: Settings | None) -> Session:
    return (session or default_session())._with(storage_settings(storage_options))


def connect(
    warehouse: StrPath | None = None,
    *,
    threads: int = 0,
    memory_limit_bytes: int = 0,
    settings: Settings | None = None,
    storage_options: Settings | None = None,
) -> Session:
    """A new session. The defaults are those of the command line."""
    folder = None if warehouse is None else os.path.expanduser(warehouse)
    session = Session(_core.Session(folder, threads, memory_limit_bytes))
    session.set({**(settings or {}), **storage_settings(storage_options)})
    return session


_default: Session | None = None


def default_session() -> Session:
    """The session of every call that is given none."""
    global _default
    stale = _default
    if stale is not None and not stale._native.is_closed():
        return stale
    fresh = connect()
    # Another thread may have been quicker.
    _default = fresh if _default is stale or _default is None else _default
    return _default


def sql(query: str, parameters: Parameters | None = None, /, **named: object) -> Result:
    """Session.sql in the default session."""
    return default_session().sql(query, parameters, **named)
