"""DataFrameWriter and writeTo, as the tree's `write`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from silt._quoting import quote_name, split_name
from silt.spark.server.errors import Failure, unsupported
from silt.spark.server.handlers import COMMANDS
from silt.spark.server.partitions import repartitioning
from silt.spark.server.session import Session
from silt.spark.server.sources import refuse_store_options, short_format
from silt.spark.server.tree import Deferred, Node, call, literal, walk

# By the numbers of the messages' enumerations.
_MODES = ("error", "append", "overwrite", "error", "ignore")
_TABLE_METHODS = ("save", "save_as_table", "insert_into")
_V2_METHODS = (
    None,
    "create",
    "overwrite",
    "overwrite_partitions",
    "append",
    "replace",
    "create_or_replace",
)


@COMMANDS.on(
    "write_operation",
    "input source path table mode sort_column_names partitioning_columns bucket_by options "
    "clustering_columns",
)
def write(session: Session, message: Any) -> None:
    method = _TABLE_METHODS[message.table.save_method]
    # A path has Spark's default format, which the job reads back; a named table is Delta.
    source = message.source or (
        session.conf.get("spark.sql.sources.default") if method == "save" else "delta"
    )
    if message.HasField("bucket_by") or message.sort_column_names:
        if message.source == "delta":
            raise Failure(
                "DELTA_OPERATION_NOT_ALLOWED_DETAIL",
                "Operation not allowed: `Bucketing` is not supported for Delta tables",
            )
        raise unsupported("bucketBy and sortBy")
    relation, options = session.relation(message.input), dict(message.options)
    given = {key.lower() for key in options}
    if not message.HasField("path") and "path" not in given:
        refuse_store_options(options)
    if "maxrecordsperfile" not in given:
        options |= _file_size(session, relation, message.partitioning_columns)
    session.run(
        Node(
            "write",
            input=relation,
            method=method,
            format=short_format(source or ""),
            mode=_MODES[message.mode],
            path=message.path if message.HasField("path") else None,
            table=message.table.table_name or None,
            partition_by=list(message.partitioning_columns),
            cluster_by=list(message.clustering_columns),
            options=options,
        )
    )


def _file_size(session: Session, relation: Node, folders: Sequence[str]) -> dict[str, str]:
    """repartition(n) asks for n files, and without keys for n in each folder. Python's functions
    are not run twice to count for it."""
    asked = repartitioning(relation)
    files = (asked and asked.count) or 1
    if files == 1 or any(isinstance(node, Deferred) for node in walk(relation)):
        return {}
    columns = {name.lower() for name in session.schema(relation).names}
    if folders and ((asked and "columns" in asked.fields) or {*map(str.lower, folders)} - columns):
        return {}
    keys = [Node("column", name=quote_name(name)) for name in folders]
    counts = Node("aggregate", input=relation, keys=keys, items=[call("count", literal(1))])
    rows = math.ceil(max((row[-1] for row in session.collect(counts)), default=0) / files)
    most = int(session.conf.require("spark.sql.files.maxRecordsPerFile"))
    return {} if 0 < most < rows else {"maxRecordsPerFile": str(rows)}


def _partition_column(expression: Any) -> str:
    if not expression.HasField("unresolved_attribute"):
        raise Failure(
            "DELTA_OPERATION_NOT_ALLOWED",
            "Operation not allowed: a Delta table is partitioned by columns, not by expressions; "
            "a generated column can hold one",
        )
    name: str = expression.unresolved_attribute.unparsed_identifier
    return ".".join(split_name(name)) if name.startswith("`") else name


@COMMANDS.on(
    "write_operation_v2",
    "input table_name provider partitioning_columns options table_properties mode "
    "overwrite_condition clustering_columns",
)
def write_to(session: Session, message: Any) -> None:
    if "path" not in map(str.lower, message.options) and "location" not in message.table_properties:
        refuse_store_options(message.options)
    has_condition = message.HasField("overwrite_condition")
    session.run(
        Node(
            "write",
            input=session.relation(message.input),
            method=_V2_METHODS[message.mode],
            format=message.provider or None,
            table=message.table_name,
            condition=session.expression(message.overwrite_condition) if has_condition else None,
            partition_by=[_partition_column(column) for column in message.partitioning_columns],
            cluster_by=list(message.clustering_columns),
            options=dict(message.options),
            properties=dict(message.table_properties),
        )
    )
