"""The engine's JSON tree (docs/tree.md) as a graph of objects, which is flattened for each call."""

from __future__ import annotations

import copy
import json
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from silt._core import Frame
from silt._quoting import quote_name


class Node:
    """A field holds JSON, a Node, or a list or dict of those. A field that is None is left out."""

    __slots__ = ("__weakref__", "children", "fields", "id", "kind", "schema", "streaming")

    def __init__(self, kind: str, /, **fields: Any) -> None:
        self.kind = kind
        self.fields = {name: value for name, value in fields.items() if value is not None}
        self.children: list[Node] = []
        _gather(self.fields, self.children)
        self.id: int | None = None
        self.schema: str | None = None  # of a relation, in Spark's JSON form, once it is known
        self.streaming: bool = any(child.streaming for child in self.children)


class Held(Node):
    """A frame of the engine: the query `source`, or else a fixed set of rows. Rows that stand for
    the relation `lineage` answer to its aliases and ids."""

    __slots__ = ("frame", "source")

    def __init__(
        self, frame: Frame, source: Node | None = None, lineage: Node | None = None
    ) -> None:
        super().__init__("frame", input=lineage)
        self.frame = frame
        self.source = source


class Answer(Node):
    """A few rows that were computed here. As a whole result, they never enter the engine."""

    __slots__ = ("table",)

    def __init__(self, table: pa.Table) -> None:
        super().__init__("answer")
        self.table = table


class Deferred(Node):
    """A relation that Python computes from `inputs`, each time that it is run and never before."""

    __slots__ = ("compute", "inputs", "stand_in")

    def __init__(self, schema: str, compute: Callable[[], Node], *inputs: Node) -> None:
        super().__init__("deferred")
        self.schema = schema
        self.compute = compute
        self.inputs = inputs
        self.stand_in = empty(schema)  # for it, where nothing is run
        self.streaming = any(relation.streaming for relation in inputs)


def _gather(value: Any, found: list[Node]) -> None:
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, Node):
            found.append(item)
        elif isinstance(item, (list, dict)):
            _gather(item, found)


def walk(root: Node) -> Iterator[Node]:
    """Each node that the root depends on, once."""
    seen, pending = {root}, [root]
    while pending:
        node = pending.pop()
        yield node
        for child in node.inputs if isinstance(node, Deferred) else node.children:
            if child not in seen:
                seen.add(child)
                pending.append(child)


def empty(schema: str | None) -> Node:
    node = Node("empty", schema=schema)
    node.schema = schema
    return node


def lineage_of(root: Node) -> Node:
    """A copy that has the same names and ids, and nothing for Python to compute."""
    copies = {
        node: empty(node.schema) if isinstance(node, Deferred) else copy.copy(node)
        for node in walk(root)
    }

    def relink(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: relink(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(relink, value))
        return copies[value] if isinstance(value, Node) else value

    for node, twin in copies.items():
        twin.id, twin.fields, twin.children = node.id, relink(twin.fields), relink(twin.children)
    return copies[root]


def passes_unchanged(reference: Node, relation: Node) -> bool:
    """Whether a `column` with an `of` surely means the relation's own column of that name."""
    name = reference.fields["name"].lower()
    while relation.id != reference.fields["of"]:
        if relation.kind not in ("with_columns", "filter", "same"):
            return False
        for item in relation.fields.get("items", ()):
            if item.fields.get("name", name).lower() == name:
                return False
        relation = relation.fields["input"]
    return bool(name.isidentifier())


def flatten(root: Node, substitute: Callable[[Node], Node]) -> tuple[str, list[Frame]]:
    """Each node is written as its substitute, which takes over its id. Nothing recurses, as chains
    of thousands of relations occur."""
    index: dict[Node, int] = {}
    written: list[dict[str, Any]] = []
    frames: list[Frame] = []
    pending: list[tuple[Node, Node | None]] = [(root, None)]
    while pending:
        node, actual = pending.pop()
        if node in index:
            continue
        if actual is None:
            actual = node
            while (other := substitute(actual)) is not actual:
                actual = other
                if actual.id is not None:
                    actual = Node("same", input=actual)
            if actual.children:
                pending.append((node, actual))
                pending += [(child, None) for child in actual.children]
                continue
        entry = {"kind": actual.kind, **actual.fields}
        if isinstance(actual, Held):
            entry["index"] = len(frames)
            frames.append(actual.frame)
        if node.id is not None:
            entry["id"] = node.id
        index[node] = len(written)
        written.append(entry)
    return json.dumps(written, default=index.__getitem__, ensure_ascii=False), frames


def column(name: str) -> Node:
    """The column of exactly this name."""
    return Node("column", name=quote_name(name))


def literal(value: bool | int | float | str | None, sql_type: str | None = None) -> Node:
    if sql_type is None:
        sql_type = _LITERAL_TYPES[type(value)]
        if type(value) is int and not -(2**31) <= value < 2**31:
            sql_type = "bigint"
    if isinstance(value, float):
        value = json.dumps(value)  # also spells NaN and Infinity as Spark does
    node = Node("literal", type=sql_type)
    node.fields["value"] = value
    return node


_LITERAL_TYPES = {bool: "boolean", int: "int", float: "double", str: "string", type(None): "void"}


def call(name: str, *arguments: Node) -> Node:
    return Node("call", name=name, arguments=list(arguments))


def alias(expression: Node, name: str) -> Node:
    return Node("alias", input=expression, name=name)


def cast(expression: Node, sql_type: str) -> Node:
    return Node("cast", input=expression, type=sql_type)


def project(relation: Node | None, *items: Node) -> Node:
    return Node("project", input=relation, items=list(items))


def sql(text: str, /, **parameters: Node) -> Node:
    """Each :name in the text stands for that expression or relation."""
    return Node("sql", text=text, parameters=parameters or None)
