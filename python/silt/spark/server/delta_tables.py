"""Delta Connect's relations and commands, each as the statement that means the same."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import pyarrow as pa
from pyspark.sql.connect.types import proto_schema_to_pyspark_data_type
from pyspark.sql.types import StructType

from silt._quoting import quote_name, quote_text
from silt.spark.server import sql_text
from silt.spark.server.errors import FAILURES, Failure, unsupported
from silt.spark.server.handlers import COMMANDS, RELATIONS, Handlers
from silt.spark.server.row_changes import Change, pairs
from silt.spark.server.session import Session
from silt.spark.server.sources import STORE_PREFIXES
from silt.spark.server.tree import Answer, Deferred, Node, sql

DELTA_RELATIONS: Handlers[Node] = Handlers("Delta relation", "relation_type")
DELTA_COMMANDS: Handlers[str] = Handlers("Delta command", "command_type")

_MISSING = ("DELTA_MISSING_DELTA_TABLE", "PATH_NOT_FOUND", "TABLE_OR_VIEW_NOT_FOUND")
# By the numbers of CreateDeltaTable.Mode.
_CREATE = (
    "",
    "CREATE TABLE",
    "CREATE TABLE IF NOT EXISTS",
    "REPLACE TABLE",
    "CREATE OR REPLACE TABLE",
)


def _unpack(extension: Any, kind: str) -> Any:
    if extension.TypeName() != f"delta.connect.{kind}":
        raise unsupported(f"the extension {extension.TypeName()}")
    return getattr(import_module("delta.connect.proto"), kind).FromString(extension.value)


@RELATIONS.on("extension", "type_url value")
def lower_extension(session: Session, message: Any) -> Node:
    return DELTA_RELATIONS.dispatch(session, _unpack(message, "DeltaRelation"))


@COMMANDS.on("extension", "type_url value")
def run_extension(session: Session, message: Any) -> None:
    session.run(sql(DELTA_COMMANDS.dispatch(session, _unpack(message, "DeltaCommand"))))


def table_name(table: Any) -> str:
    if table.path.hadoop_conf:
        raise unsupported("hadoopConf for one table: give its settings to the session")
    if table.HasField("path"):
        return quote_name("delta", table.path.path)
    return sql_text.dotted_name(table.table_or_view_name)


def give_store_options(session: Session, path: str, options: Mapping[str, str]) -> None:
    """The options of a read hold for its bucket from then on."""
    if others := [key for key in options if not key.startswith(STORE_PREFIXES)]:
        raise Failure(
            "DELTA_TABLE_FOR_PATH_UNSUPPORTED_HADOOP_CONF",
            f"hadoopConf takes only keys that start with fs. or dfs., not {', '.join(others)}",
        )
    _exists(session, Node("read", format="delta", paths=[path], options=dict(options)))


def name_or_path(text: str) -> str:
    is_path = "/" in text and "`" not in text
    return quote_name("delta", text) if is_path else sql_text.dotted_name(text)


def is_table(session: Session, name: str) -> bool:
    return _exists(session, Node("table", name=name))


def _exists(session: Session, table: Node) -> bool:
    try:
        session.describe(table)
    except FAILURES as error:
        if error.error_class not in _MISSING:
            raise
        return False
    return True


def _time_travel(message: Any) -> str:
    if message.HasField("version"):
        return f" VERSION AS OF {message.version}"
    is_timed = message.HasField("timestamp")
    return f" TIMESTAMP AS OF {quote_text(message.timestamp)}" if is_timed else ""


@DELTA_RELATIONS.on("scan", "table")
def scan(session: Session, message: Any) -> Node:
    return Node("table", name=table_name(message.table))


@DELTA_RELATIONS.on("describe_history", "table")
def describe_history(session: Session, message: Any) -> Node:
    return session.run(sql(f"DESCRIBE HISTORY {table_name(message.table)}")).hold()


@DELTA_RELATIONS.on("describe_detail", "table")
def describe_detail(session: Session, message: Any) -> Node:
    return session.run(sql(f"DESCRIBE DETAIL {table_name(message.table)}")).hold()


@DELTA_RELATIONS.on("is_delta_table", "path")
def is_delta_table(session: Session, message: Any) -> Node:
    return Answer(pa.table({"value": [is_table(session, quote_name("delta", message.path))]}))


@DELTA_RELATIONS.on(
    "convert_to_delta", "identifier partition_schema_string partition_schema_struct"
)
def convert(session: Session, message: Any) -> Node:
    name = sql_text.dotted_name(message.identifier)
    columns = message.partition_schema_string
    if message.HasField("partition_schema_struct"):
        fields = proto_schema_to_pyspark_data_type(message.partition_schema_struct)
        columns = ", ".join(
            f"{quote_name(f.name)} {sql_text.data_type(f.dataType)}" for f in fields
        )

    def run() -> Node:
        session.run(
            sql(f"CONVERT TO DELTA {name}" + f" PARTITIONED BY ({columns})" * bool(columns))
        )
        is_path = name.lower().startswith("`parquet`.")
        converted = "`delta`" + name[len("`parquet`") :] if is_path else name
        return Answer(pa.table({"value": [converted]}))

    return Deferred(StructType().add("value", "string").json(), run)


@DELTA_RELATIONS.on("restore_table", "table version timestamp")
def restore(session: Session, message: Any) -> Node:
    return sql(f"RESTORE TABLE {table_name(message.table)} TO{_time_travel(message)}")


@DELTA_RELATIONS.on("optimize_table", "table partition_filters zorder_columns")
def optimize(session: Session, message: Any) -> Node:
    text = f"OPTIMIZE {table_name(message.table)}"
    filters = {f"p{i}": Node("expression", text=f) for i, f in enumerate(message.partition_filters)}
    if filters:
        text += " WHERE " + " AND ".join(f":{name}" for name in filters)
    if message.zorder_columns:
        text += f" ZORDER BY {sql_text.name_list(message.zorder_columns)}"
    return sql(text, **filters)


@DELTA_RELATIONS.on("delete_from_table", "target condition")
def delete(session: Session, message: Any) -> Node:
    return Change(session, session.relation(message.target)).delete(message)


@DELTA_RELATIONS.on("update_table", "target condition assignments")
def update(session: Session, message: Any) -> Node:
    return Change(session, session.relation(message.target)).update(
        pairs(message.assignments), message
    )


@DELTA_RELATIONS.on(
    "merge_into_table",
    "target source condition matched_actions not_matched_actions not_matched_by_source_actions "
    "with_schema_evolution",
)
def merge(session: Session, message: Any) -> Node:
    return Change(session, session.relation(message.target)).merge(
        message.source,
        message.condition,
        (
            message.matched_actions,
            message.not_matched_actions,
            message.not_matched_by_source_actions,
        ),
        message.with_schema_evolution,
    )


@DELTA_COMMANDS.on("vacuum_table", "table retention_hours")
def vacuum(session: Session, message: Any) -> str:
    retained = f" RETAIN {message.retention_hours:f} HOURS" * message.HasField("retention_hours")
    return f"VACUUM {table_name(message.table)}{retained}"


@DELTA_COMMANDS.on("generate", "table mode")
def generate(session: Session, message: Any) -> str:
    return f"GENERATE {quote_name(message.mode)} FOR TABLE {table_name(message.table)}"


def _set_properties(table: Any, properties: dict[str, str]) -> str:
    return f"ALTER TABLE {table_name(table)} SET TBLPROPERTIES {sql_text.properties(properties)}"


@DELTA_COMMANDS.on("upgrade_table_protocol", "table reader_version writer_version")
def upgrade_protocol(session: Session, message: Any) -> str:
    versions = {
        "delta.minReaderVersion": str(message.reader_version),
        "delta.minWriterVersion": str(message.writer_version),
    }
    return _set_properties(message.table, versions)


@DELTA_COMMANDS.on("add_feature_support", "table feature_name")
def add_feature(session: Session, message: Any) -> str:
    return _set_properties(message.table, {f"delta.feature.{message.feature_name}": "supported"})


@DELTA_COMMANDS.on("drop_feature_support", "table feature_name truncate_history")
def drop_feature(session: Session, message: Any) -> str:
    text = (
        f"ALTER TABLE {table_name(message.table)} DROP FEATURE {quote_name(message.feature_name)}"
    )
    return text + " TRUNCATE HISTORY" * bool(message.truncate_history)


@DELTA_COMMANDS.on("clone_table", "table target version timestamp is_shallow replace properties")
def clone(session: Session, message: Any) -> str:
    text = (
        f"CREATE {'OR REPLACE ' * message.replace}TABLE {name_or_path(message.target)} "
        f"{'SHALLOW' if message.is_shallow else 'DEEP'} CLONE "
        f"{table_name(message.table)}{_time_travel(message)}"
    )
    if message.properties:
        text += f" TBLPROPERTIES {sql_text.properties(message.properties)}"
    return text


def _column_definition(column: Any) -> str:
    kind = column.data_type.unparsed.data_type_string or sql_text.data_type(
        proto_schema_to_pyspark_data_type(column.data_type)
    )
    text = f"{quote_name(column.name)} {kind}" + " NOT NULL" * (not column.nullable)
    if column.HasField("generated_always_as"):
        text += f" GENERATED ALWAYS AS ({column.generated_always_as})"
    if column.HasField("identity_info"):
        identity = column.identity_info
        text += (
            f" GENERATED {'BY DEFAULT' if identity.allow_explicit_insert else 'ALWAYS'} AS IDENTITY"
            f" (START WITH {identity.start} INCREMENT BY {identity.step})"
        )
    return text + f" COMMENT {quote_text(column.comment)}" * bool(column.HasField("comment"))


@DELTA_COMMANDS.on(
    "create_delta_table",
    "mode table_name location comment columns partitioning_columns properties clustering_columns",
)
def create(session: Session, message: Any) -> str:
    if not message.table_name and not message.location:
        raise Failure(
            "DELTA_CREATE_TABLE_MISSING_TABLE_NAME_OR_LOCATION",
            "the table needs a name or location",
        )
    name, location = message.table_name, message.location
    clauses = (
        (message.columns, f"({', '.join(map(_column_definition, message.columns))})"),
        (True, "USING delta"),
        (
            message.partitioning_columns,
            f"PARTITIONED BY ({', '.join(map(quote_name, message.partitioning_columns))})",
        ),
        (
            message.clustering_columns,
            f"CLUSTER BY {sql_text.name_list(message.clustering_columns)}",
        ),
        (name and location, f"LOCATION {quote_text(location)}"),
        (message.HasField("comment"), f"COMMENT {quote_text(message.comment)}"),
        (message.properties, f"TBLPROPERTIES {sql_text.properties(message.properties)}"),
    )
    target = sql_text.dotted_name(name) if name else quote_name("delta", location)
    return " ".join([_CREATE[message.mode], target, *(text for given, text in clauses if given)])
