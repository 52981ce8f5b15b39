"""spark.catalog, answered with the engine's SHOW and DESCRIBE statements."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql.catalog import CatalogMetadata, Column, Database, Function, Table
from pyspark.sql.connect import proto
from pyspark.sql.pandas.types import from_arrow_schema

from silt._quoting import quote_name, quote_properties, quote_text, split_name
from silt.spark.server.analysis import field_ddl
from silt.spark.server.errors import FAILURES, Failure
from silt.spark.server.expressions import lower_type
from silt.spark.server.handlers import RELATIONS, Handlers
from silt.spark.server.session import Session
from silt.spark.server.tree import Answer, Deferred, Node, sql
from silt.spark.server.views import GLOBAL

_CATALOG = "spark_catalog"
_MISSING = (
    "TABLE_OR_VIEW_NOT_FOUND",
    "SCHEMA_NOT_FOUND",
    "CATALOG_NOT_FOUND",
    "PATH_NOT_FOUND",
    "DELTA_MISSING",
)
_PART = r"`(?:[^`]|``)+`|\w+"

_RECORDS = {
    "catalog": CatalogMetadata,
    "column": Column,
    "database": Database,
    "function": Function,
    "table": Table,
}
_FLAGS = ("isTemporary", "nullable", "isPartition", "isBucket", "isCluster")
_CELL_TYPES = dict.fromkeys(_FLAGS, pa.bool_()) | {"namespace": pa.list_(pa.string())}

Records = Sequence[tuple[Any, ...]]
CATALOG: Handlers[Records] = Handlers("catalog operation", "cat_type")


@RELATIONS.on("catalog", " ".join(proto.Catalog.DESCRIPTOR.fields_by_name))
def _catalog(session: Session, message: Any) -> Node:
    """createTable's is handed on as a DataFrame, so it has to be the table."""
    if message.HasField("create_table"):
        return _create_table(session, message.create_table)

    schema = _schema(message.WhichOneof("cat_type") or "")

    def compute() -> Node:
        session.views.refresh(session)
        records = CATALOG.dispatch(session, message)
        columns = [[record[i] for record in records] for i in range(len(schema))]
        return Answer(pa.table(columns, schema=schema))

    return Deferred(from_arrow_schema(schema).json(), compute)


def _schema(operation: str) -> pa.Schema:
    """A JVM client finds a record's cells by their names."""
    verb, _, noun = operation.partition("_")
    if verb in ("list", "get"):
        names = _RECORDS[noun.removesuffix("s")]._fields
        return pa.schema((name, _CELL_TYPES.get(name, pa.string())) for name in names)
    if verb in ("is", "drop") or noun == "exists":
        return pa.schema({"value": pa.bool_()})
    return pa.schema({"value": pa.string()} if verb == "current" else {})


def name_parts(name: str) -> list[str]:
    if not re.fullmatch(rf"\s*(?:{_PART})(?:\.(?:{_PART}))*\s*", name):
        raise Failure("PARSE_SYNTAX_ERROR", f"'{name}' is not a name")
    return split_name(name)


def _ask(session: Session, text: str) -> Records:
    return session.collect(sql(text))


def _matches(name: str, message: Any) -> bool:
    """As in SHOW ... LIKE."""
    if not message.HasField("pattern"):
        return True
    choices = (re.escape(c.strip()).replace(r"\*", ".*") for c in message.pattern.split("|"))
    return re.fullmatch("|".join(choices), name, re.IGNORECASE) is not None


def _exists(session: Session, statement: str) -> bool:
    try:
        _ask(session, statement)
    except FAILURES as error:
        if not error.error_class.startswith(_MISSING):
            raise
        return False
    return True


@CATALOG.on("current_catalog")
def _current_catalog(session: Session, message: Any) -> Records:
    return [(_CATALOG,)]


@CATALOG.on("set_current_catalog", "catalog_name")
def _set_current_catalog(session: Session, message: Any) -> Records:
    return _ask(session, f"SET CATALOG {quote_name(message.catalog_name)}")


@CATALOG.on("list_catalogs", "pattern")
def _list_catalogs(session: Session, message: Any) -> Records:
    return [CatalogMetadata(_CATALOG, None)] if _matches(_CATALOG, message) else []


# Databases


def _database(session: Session, name: str) -> Database:
    lines = _ask(session, f"DESCRIBE DATABASE {quote_name(*name_parts(name))}")
    facts = {key: value for key, value in lines}
    location = facts["Location"]
    location = "file:" + location if location.startswith("/") else location
    return Database(facts["Namespace Name"], _CATALOG, facts.get("Comment", ""), location)


@CATALOG.on("current_database")
def _current_database(session: Session, message: Any) -> Records:
    return _ask(session, "SELECT current_database()")


@CATALOG.on("set_current_database", "db_name")
def _set_current_database(session: Session, message: Any) -> Records:
    return _ask(session, f"USE DATABASE {quote_name(*name_parts(message.db_name))}")


@CATALOG.on("list_databases", "pattern")
def _list_databases(session: Session, message: Any) -> Records:
    names = _ask(session, "SHOW DATABASES")
    return [_database(session, name) for (name,) in names if _matches(name, message)]


@CATALOG.on("get_database", "db_name")
def _get_database(session: Session, message: Any) -> Records:
    return [_database(session, message.db_name)]


@CATALOG.on("database_exists", "db_name")
def _database_exists(session: Session, message: Any) -> Records:
    return [(_exists(session, f"DESCRIBE DATABASE {quote_name(*name_parts(message.db_name))}"),)]


# Tables and views


def _table_name(message: Any) -> str:
    database = getattr(message, "db_name", "")
    return quote_name(*(name_parts(database) if database else ()), *name_parts(message.table_name))


def table_exists(session: Session, name: str) -> bool:
    return _exists(session, f"SHOW COLUMNS IN {name}")


def _sections(session: Session, name: str) -> dict[str, Records]:
    """Of DESCRIBE EXTENDED, by their titles. The columns come under none."""
    sections: dict[str, list[tuple[Any, ...]]] = {}
    lines = sections[""] = []
    for line in _ask(session, f"DESCRIBE EXTENDED {name}"):
        if line[0].startswith("# ") and not line[1]:
            lines = sections.setdefault(line[0][2:], [])
        elif line[0] not in ("", "# col_name"):
            lines.append(line)
    return dict(sections)


def _table(session: Session, name: str) -> Table:
    lines = _sections(session, name).get("Detailed Table Information", [])
    facts = {key: value for key, value, _ in lines}
    *qualifier, last = name_parts(name)
    if "Type" not in facts:
        return Table(last, None, qualifier, None, "TEMPORARY", True)
    database = facts["Database"] if "Database" in facts else name_parts(facts["Name"])[-2]
    return Table(last.lower(), _CATALOG, [database], facts.get("Comment"), facts["Type"], False)


def full_name(session: Session, name: str) -> str:
    table = _table(session, quote_name(*name_parts(name)))
    return quote_name(*(table.namespace or ()), table.name).lower()


@CATALOG.on("list_tables", "db_name pattern")
def _list_tables(session: Session, message: Any) -> Records:
    where = f" IN {quote_name(*name_parts(message.db_name))}" if message.db_name else ""
    return [
        _table(session, quote_name(database, name) if database else quote_name(name))
        for database, name, _ in _ask(session, "SHOW TABLES" + where)
        if _matches(name, message)
    ]


@CATALOG.on("get_table", "table_name db_name")
def _get_table(session: Session, message: Any) -> Records:
    return [_table(session, _table_name(message))]


@CATALOG.on("table_exists", "table_name db_name")
def _table_exists(session: Session, message: Any) -> Records:
    return [(table_exists(session, _table_name(message)),)]


@CATALOG.on("list_columns", "table_name db_name")
def _list_columns(session: Session, message: Any) -> Records:
    name = _table_name(message)
    sections = _sections(session, name)
    partitions, clusters = (
        {line[0] for line in sections.get(f"{kind} Information", [])}
        for kind in ("Partition", "Clustering")
    )
    fields = session.schema(Node("table", name=name))
    return [
        Column(key, comment, text, field.nullable, key in partitions, False, key in clusters)
        for field, (key, text, comment) in zip(fields, sections[""], strict=True)
    ]


def _create_table(session: Session, message: Any) -> Node:
    name = quote_name(*name_parts(message.table_name))
    options = dict(message.options)
    path = options.pop("path", message.path)
    text = f"CREATE TABLE {name}"
    if message.HasField("schema") and message.schema.struct.fields:
        columns = session.schema(Node("empty", schema=lower_type(message.schema)))
        text += f" ({', '.join(map(field_ddl, columns))})"
    text += f" USING {quote_name(message.source or 'delta')}"
    if options:
        text += f" OPTIONS ({quote_properties(options.items())})"
    text += f" LOCATION {quote_text(path)}" if path else ""
    text += f" COMMENT {quote_text(message.description)}" if message.description else ""
    session.run(sql(text))
    return Node("table", name=name)


def _drop_view(session: Session, *parts: str) -> Records:
    where = f" IN {GLOBAL}" if len(parts) > 1 else ""
    views = _ask(session, "SHOW VIEWS" + where)
    wanted = (".".join(parts[:-1]), parts[-1].lower(), True)
    found = any(
        (database, name.lower(), temporary) == wanted for database, name, temporary in views
    )
    if found:
        _ask(session, f"DROP VIEW {quote_name(*parts)}")
        session.views.forget(".".join(parts))
        session.caches.table_names.discard(quote_name(*parts).lower())
    return [(found,)]


@CATALOG.on("drop_temp_view", "view_name")
def _drop_temp_view(session: Session, message: Any) -> Records:
    return _drop_view(session, message.view_name)


@CATALOG.on("drop_global_temp_view", "view_name")
def _drop_global_temp_view(session: Session, message: Any) -> Records:
    return _drop_view(session, GLOBAL, message.view_name)


@CATALOG.on("recover_partitions", "table_name")
def _recover_partitions(session: Session, message: Any) -> Records:
    return _ask(session, f"MSCK REPAIR TABLE {_table_name(message)}")


# Caches


def set_cached(session: Session, name: str, is_cached: bool) -> None:
    """Only a DataFrame's view holds its rows. Any other table is read at each use."""
    names, query = session.caches.table_names, session.views.query(".".join(name_parts(name)))
    (names.add if is_cached else names.discard)(full_name(session, name))
    if query and is_cached:
        session.caches.add(query, proto.StorageLevel(use_disk=True, use_memory=True, replication=1))
    elif query:
        session.caches.remove(query)


@CATALOG.on("is_cached", "table_name")
def _is_cached(session: Session, message: Any) -> Records:
    query = session.views.query(".".join(name_parts(message.table_name)))
    is_named = full_name(session, message.table_name) in session.caches.table_names
    return [(bool(session.caches.level(query)) if query else is_named,)]


@CATALOG.on("cache_table", "table_name storage_level")
def _cache_table(session: Session, message: Any) -> Records:
    set_cached(session, message.table_name, True)
    return []


@CATALOG.on("uncache_table", "table_name")
def _uncache_table(session: Session, message: Any) -> Records:
    set_cached(session, message.table_name, False)
    return []


@CATALOG.on("clear_cache")
def _clear_cache(session: Session, message: Any) -> Records:
    session.caches.clear()
    return []


@CATALOG.on("refresh_table", "table_name")
def _refresh_table(session: Session, message: Any) -> Records:
    session.caches.refresh_tables()
    return _ask(session, f"REFRESH TABLE {_table_name(message)}")


@CATALOG.on("refresh_by_path", "path")
def _refresh_by_path(session: Session, message: Any) -> Records:
    session.caches.refresh_path(message.path)
    return []


# Functions


def _functions(session: Session) -> list[Function]:
    """Spark calls its built-in functions temporary too."""
    names = {name for (name,) in _ask(session, "SHOW FUNCTIONS")} | session.named_functions
    names -= set(session.functions.values())
    return [Function(name, None, None, None, "", True) for name in sorted(names)]


def _find_function(session: Session, message: Any) -> list[Function]:
    name = message.function_name.lower()
    return [function for function in _functions(session) if function.name == name]


@CATALOG.on("list_functions", "db_name pattern")
def _list_functions(session: Session, message: Any) -> Records:
    if message.db_name:
        _database(session, message.db_name)
    return [function for function in _functions(session) if _matches(function.name, message)]


@CATALOG.on("function_exists", "function_name db_name")
def _function_exists(session: Session, message: Any) -> Records:
    return [(bool(_find_function(session, message)),)]


@CATALOG.on("get_function", "function_name db_name")
def _get_function(session: Session, message: Any) -> Records:
    if found := _find_function(session, message):
        return found
    raise Failure("UNRESOLVED_ROUTINE", f"Cannot resolve routine `{message.function_name}`.")
