"""The commands that are not writes: SQL, views and checkpoints."""

from __future__ import annotations

import re
from typing import Any

from pyspark.sql.connect import proto
from pyspark.sql.types import StructType

from silt.spark.server import catalog
from silt.spark.server.handlers import COMMANDS
from silt.spark.server.seeds import seed_text
from silt.spark.server.session import Session
from silt.spark.server.tree import Node, empty, sql
from silt.spark.server.views import GLOBAL

_NAME = r"((?:`(?:[^`]|``)+`|[\w.])+)"
_CACHE = re.compile(
    rf"\s*CACHE\s+(?:LAZY\s+)?TABLE\s+{_NAME}\s*(?:OPTIONS\s*\([^)]*\)\s*)?(?:AS\b)?(.*?)[\s;]*",
    re.IGNORECASE | re.DOTALL,
)
_UNCACHE = re.compile(rf"\s*UNCACHE\s+TABLE\s+(IF\s+EXISTS\s+)?{_NAME}[\s;]*", re.IGNORECASE)
_CLEAR_CACHE = re.compile(r"\s*CLEAR\s+CACHE[\s;]*", re.IGNORECASE)
_CHANGES_VIEW = re.compile(
    r"\b(?:(GLOBAL\s+)?TEMP\w*\s+VIEW|(?:DROP|ALTER)\s+(?:VIEW|TABLE))\s+"
    rf"(?:IF\s+EXISTS\s+)?{_NAME}",
    re.IGNORECASE,
)
_ASSIGNMENT = re.compile(r"\s*SET\s+(`[^`]+`|[^\s=`]+)\s*=", re.IGNORECASE)
# After these, a table can differ although its version is the same.
_RENEWS_TABLES = re.compile(r"\b(DROP|REFRESH|RENAME)\b", re.IGNORECASE)


def run_sql(session: Session, statement: Node) -> Node:
    """A query is only checked. Any other statement runs now, and its result is kept."""
    text = statement.fields["text"]
    session.views.refresh(session)
    if _run_cache_statement(session, text):
        return empty(StructType().json())
    if session.describe(statement):
        if not session.has_streams():  # a view may be a stream
            seed_text(statement)
        return session.freeze(statement)
    rows = session.run(statement)
    if match := _ASSIGNMENT.match(text):  # Spark answers with the setting
        rows = session.run(sql(f"SET {match[1]}"))
    if _RENEWS_TABLES.search(text):
        session.caches.refresh_tables()
    if match := _CHANGES_VIEW.search(text):
        prefix = f"{GLOBAL}." if match[1] else ""
        session.views.forget(prefix + ".".join(catalog.name_parts(match[2])))
    return rows.hold()


def _run_cache_statement(session: Session, text: str) -> bool:
    """Caches belong to the service, and the engine does not know these statements."""
    if match := _CACHE.fullmatch(text):
        if match[2]:
            query = session.freeze(sql(match[2]))
            session.views.create(session, catalog.name_parts(match[1])[-1], query, replace=False)
        catalog.set_cached(session, match[1], True)
    elif match := _UNCACHE.fullmatch(text):
        if not match[1] or catalog.table_exists(session, match[2]):
            catalog.set_cached(session, match[2], False)
    elif match := _CLEAR_CACHE.fullmatch(text):
        session.caches.clear()
    return match is not None


@COMMANDS.on("sql_command", "input")
def _sql_command(session: Session, message: Any) -> Any:
    result = run_sql(session, session.relation(message.input))
    response = proto.ExecutePlanResponse()
    response.sql_command_result.relation.cached_remote_relation.relation_id = session.keep(result)
    return response


@COMMANDS.on("create_dataframe_view", "input name is_global replace")
def _create_view(session: Session, message: Any) -> None:
    *_, name = catalog.name_parts(message.name)
    name = f"{GLOBAL}.{name}" if message.is_global else name
    session.views.refresh(session)
    session.views.create(session, name, session.relation(message.input), message.replace)


@COMMANDS.on("checkpoint_command", "relation local eager storage_level")
def _checkpoint(session: Session, message: Any) -> Any:
    held = session.run(session.relation(message.relation)).hold()
    response = proto.ExecutePlanResponse()
    response.checkpoint_command_result.relation.relation_id = session.keep(held)
    return response


@COMMANDS.on("remove_cached_remote_relation_command", "relation")
def _release(session: Session, message: Any) -> None:
    session.kept.pop(message.relation.relation_id, None)
