"""Questions about a plan that do not run it."""

from __future__ import annotations

import json
import re
import textwrap
import zlib
from typing import Any
from urllib.parse import unquote

import pyspark
from pyspark.sql.connect import proto
from pyspark.sql.connect.types import pyspark_types_to_proto_types
from pyspark.sql.types import DataType, StructType

from silt._quoting import quote_name, quote_text
from silt.spark.server.errors import unsupported
from silt.spark.server.handlers import Handlers
from silt.spark.server.session import Session
from silt.spark.server.tree import Answer, Deferred, Held, Node, cast, literal, project, walk

Response = proto.AnalyzePlanResponse
ANALYSES: Handlers[Any] = Handlers("analysis", "analyze")


def parse_type(session: Session, text: str) -> DataType:
    """Of a type or a list of columns in SQL."""
    if re.match(r"\s*(\w+|`[^`]*`)\s*:", text):  # as in "id: int, name: string"
        text = f"struct<{text}>"
    return session.schema(project(None, cast(literal(None), text)))[0].dataType


@ANALYSES.on("schema", "plan")
def _schema(session: Session, message: Any) -> Any:
    schema = session.schema(session.relation(message.plan.root))
    return Response(schema=Response.Schema(schema=pyspark_types_to_proto_types(schema)))


@ANALYSES.on("tree_string", "plan level")
def _tree_string(session: Session, message: Any) -> Any:
    schema = session.schema(session.relation(message.plan.root))
    text = schema.treeString(message.level) if message.level else schema.treeString()
    return Response(tree_string=Response.TreeString(tree_string=text))


@ANALYSES.on("explain", "plan explain_mode")
def _explain(session: Session, message: Any) -> Any:
    """There is one form of plan, whatever the mode."""
    relation = session.relation(message.plan.root)
    text = session.explain(relation)
    if session.caches.level(relation):
        text = "InMemoryTableScan of\n" + textwrap.indent(text, "  ")
    return Response(explain=Response.Explain(explain_string=f"== Physical Plan ==\n{text}\n"))


@ANALYSES.on("is_local", "plan")
def _is_local(session: Session, message: Any) -> Any:
    node = session.relation(message.plan.root)
    while node.kind == "same":
        node = node.fields["input"]
    is_local = isinstance(node, Answer) or (isinstance(node, Held) and not node.source)
    return Response(is_local=Response.IsLocal(is_local=is_local))


@ANALYSES.on("is_streaming", "plan")
def _is_streaming(session: Session, message: Any) -> Any:
    streaming = session.relation(message.plan.root).streaming
    return Response(is_streaming=Response.IsStreaming(is_streaming=streaming))


def _files_read(session: Session, query: Node) -> set[str]:
    """The locations of those of Delta tables."""
    engine = session.engine.duplicate()
    engine.set("silt.explain.files", "true")
    return set(re.findall(r"^ *File (.*)", session.explain(query, engine), re.MULTILINE))


@ANALYSES.on("input_files", "plan")
def _input_files(session: Session, message: Any) -> Any:
    """Without those that a Delta table's partitions and statistics rule out."""
    root = session.relation(message.plan.root)
    files: set[str] = set()
    stored: set[str] = set()
    for node in walk(root):
        if node.kind in ("read", "table") or (isinstance(node, Held) and node.source):
            paths = project(node, Node("column", name="_metadata.file_path"))
            files.update(path for (path,) in session.collect(Node("deduplicate", input=paths)))
            stored |= _files_read(session, node)
    skipped = stored - _files_read(session, root)
    files = {path for path in files if re.sub("^file:/+", "/", unquote(path)) not in skipped}
    return Response(
        input_files=Response.InputFiles(
            files=sorted(re.sub("^file:/+", "file:///", f) for f in files)
        )
    )


@ANALYSES.on("spark_version")
def _spark_version(session: Session, message: Any) -> Any:
    return Response(spark_version=Response.SparkVersion(version=pyspark.__version__))


@ANALYSES.on("ddl_parse", "ddl_string")
def _ddl_parse(session: Session, message: Any) -> Any:
    parsed = pyspark_types_to_proto_types(parse_type(session, message.ddl_string))
    return Response(ddl_parse=Response.DDLParse(parsed=parsed))


@ANALYSES.on("json_to_ddl", "json_string")
def _json_to_ddl(session: Session, message: Any) -> Any:
    fields = StructType.fromJson(json.loads(message.json_string)).fields
    return Response(json_to_ddl=Response.JsonToDDL(ddl_string=",".join(map(field_ddl, fields))))


def field_ddl(field: Any, separator: str = " ") -> str:
    name = field.name if field.name.isidentifier() else quote_name(field.name)
    text = name + separator + _type_ddl(field.dataType) + ("" if field.nullable else " NOT NULL")
    if comment := field.metadata.get("comment"):
        text += f" COMMENT {quote_text(comment)}"
    return str(text)


def _type_ddl(data_type: Any) -> str:
    match data_type.typeName():
        case "struct":
            return f"STRUCT<{', '.join(field_ddl(field, ': ') for field in data_type)}>"
        case "array":
            return f"ARRAY<{_type_ddl(data_type.elementType)}>"
        case "map":
            return f"MAP<{_type_ddl(data_type.keyType)}, {_type_ddl(data_type.valueType)}>"
        case "udt":
            raise unsupported("user-defined types")
    return str(data_type.simpleString().upper())


def _meaning(session: Session, plan: Any) -> str:
    """Alike for plans that differ only in their ids and in the names of their new columns."""
    root = session.relation(plan.root)
    nodes = list(walk(root))
    place: dict[object, int] = {node: i for i, node in enumerate(nodes)}
    place |= {node.id: i for i, node in enumerate(nodes) if node.id}
    renamed = root.fields["items"] if root.kind == "project" else []
    if root.kind == "with_columns":
        taken = {name.lower() for name in session.schema(root.fields["input"]).names}
        renamed = [i for i in root.fields["items"] if i.fields.get("name", "").lower() not in taken]
    entries = []
    for node in nodes:
        fields = {**node.fields, "of": place.get(node.fields.get("of"))}
        if node.kind == "alias" and node in renamed:
            fields["name"] = None
        if node.kind == "expression":
            fields["seed"] = None
        opaque = isinstance(node, (Held, Answer, Deferred))
        entries.append([node.kind, id(node) if opaque else fields])
    return json.dumps(entries, default=place.__getitem__)


@ANALYSES.on("same_semantics", "target_plan other_plan")
def _same_semantics(session: Session, message: Any) -> Any:
    same = _meaning(session, message.target_plan) == _meaning(session, message.other_plan)
    return Response(same_semantics=Response.SameSemantics(result=same))


@ANALYSES.on("semantic_hash", "plan")
def _semantic_hash(session: Session, message: Any) -> Any:
    digest = zlib.crc32(_meaning(session, message.plan).encode()) >> 1
    return Response(semantic_hash=Response.SemanticHash(result=digest))


@ANALYSES.on("persist", "relation storage_level")
def _persist(session: Session, message: Any) -> Any:
    level = proto.StorageLevel()
    level.CopyFrom(message.storage_level)
    session.caches.add(session.relation(message.relation), level)
    return Response(persist=Response.Persist())


@ANALYSES.on("unpersist", "relation blocking")
def _unpersist(session: Session, message: Any) -> Any:
    session.caches.remove(session.relation(message.relation))
    return Response(unpersist=Response.Unpersist())


@ANALYSES.on("get_storage_level", "relation")
def _get_storage_level(session: Session, message: Any) -> Any:
    level = session.caches.level(session.relation(message.relation))
    level = level or proto.StorageLevel(replication=1)
    return Response(get_storage_level=Response.GetStorageLevel(storage_level=level))
