"""Threads take turns at a session. A change that calls Python may wait in there for another thread,
so it runs in a session of its own, and meets other writers as it would in Spark."""

from __future__ import annotations

import re
import threading
from typing import TYPE_CHECKING

from silt import _core
from silt._quoting import quote_name
from silt.spark.server.tree import Node, flatten, sql

if TYPE_CHECKING:
    from silt.spark.server.session import Session

UNNAMED_FUNCTION = "python_function_"
_CHANGES_ROWS = re.compile(r"\s*(INSERT|UPDATE|DELETE|MERGE)\b", re.IGNORECASE)
_RESETS_VERSION = "spark.databricks.delta.write.txnVersion.autoReset.enabled"


def engine_for(session: Session, root: Node, tree: str) -> _core.Session:
    """`tree` is the statement's JSON."""
    is_change = root.kind == "write" or (
        root.kind == "sql" and _CHANGES_ROWS.match(root.fields["text"])
    )
    if not is_change or threading.active_count() == 1:
        return session.engine
    words = tree.lower()
    calls_python = any(name in words for name in (UNNAMED_FUNCTION, *session.named_functions))
    if not calls_python or session.conf.flag(_RESETS_VERSION):  # that changes the session itself
        return session.engine
    engine = session.engine.duplicate()
    for listing in ("SHOW VIEWS", "SHOW VIEWS IN global_temp"):
        for database, name, is_temporary in session.collect(sql(listing)):
            if is_temporary and name.lower() in words:
                parts = (database, name) if database else (name,)
                view = flatten(Node("table", name=quote_name(*parts)), lambda node: node)
                engine.register_frame(".".join(parts), session.engine.frame_of_tree(*view), True)
    return engine
