"""Temporary views of DataFrames, which follow the caches beneath them."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from silt._core import Frame
from silt._quoting import quote_name
from silt.spark.server.errors import FAILURES
from silt.spark.server.tree import Node

if TYPE_CHECKING:
    from silt.spark.server.session import Session

GLOBAL = "global_temp"


@dataclass
class _View:
    query: Node
    cached: dict[Node, Node]  # the held rows that its frame reads


class Views:
    def __init__(self, shared: dict[str, Frame]) -> None:
        """`shared` has the global views of all of a service's sessions."""
        self._views: dict[str, _View] = {}
        self._shared = shared
        self._adopted: dict[str, Frame] = {}

    def create(self, session: Session, name: str, query: Node, replace: bool) -> None:
        frame = session.freeze(query).frame
        session.engine.register_frame(name, frame, replace)
        name = name.lower()
        self._views[name] = _View(query, session.caches.substitutes(query, lasting=True))
        if name.startswith(GLOBAL + "."):
            self._shared[name] = self._adopted[name] = frame

    def query(self, name: str) -> Node | None:
        view = self._views.get(name.lower())
        return view.query if view else None

    def names_stream(self, query: Node) -> bool:
        """Whether SQL text, or a table's name, mentions a view of a stream."""
        text = query.fields.get("text" if query.kind == "sql" else "name", "")
        streams = (name for name, view in self._views.items() if view.query.streaming)
        return query.kind in ("sql", "table") and any(
            re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE) for name in streams
        )

    def forget(self, name: str) -> None:
        """A statement has dropped the view, or put another in its place."""
        self._views.pop(name.lower(), None)
        if self._adopted.pop(name.lower(), None):
            self._shared.pop(name.lower(), None)

    def refresh(self, session: Session) -> None:
        """Comes before anything that looks up a view by its name."""
        for name, frame in list(self._shared.items()):
            if self._adopted.get(name) is not frame:
                session.engine.register_frame(name, frame, True)
                self._views.pop(name, None)
                self._adopted[name] = frame
        for name in self._adopted.keys() - self._shared.keys():
            del self._adopted[name]
            session.engine.run(f"DROP VIEW IF EXISTS {quote_name(*name.split('.', 1))}")
        for name, view in list(self._views.items()):
            with suppress(*FAILURES):  # a view whose source has gone must not fail all statements
                if session.caches.substitutes(view.query, lasting=True) != view.cached:
                    self.create(session, name, view.query, replace=True)
