"""One client's state, and every way in which a tree reaches the engine."""

from __future__ import annotations

import itertools
import json
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from weakref import WeakSet, WeakValueDictionary

import pyarrow as pa
from pyspark.sql.types import StructType

from silt import _core
from silt.spark.server.caches import Caches
from silt.spark.server.conf import Conf, warehouse_of
from silt.spark.server.errors import FAILURES
from silt.spark.server.handlers import EXPRESSIONS, RELATIONS
from silt.spark.server.rows import Rows
from silt.spark.server.side_sessions import engine_for
from silt.spark.server.streams import Streams
from silt.spark.server.tree import (
    Answer,
    Deferred,
    Held,
    Node,
    call,
    empty,
    flatten,
    literal,
    passes_unchanged,
    sql,
    walk,
)
from silt.spark.server.views import Views


class Session:
    def __init__(
        self,
        options: Mapping[str, str],
        global_views: dict[str, _core.Frame],
        engine: _core.Session | None = None,
    ) -> None:
        """`options` are those of the builder that a session cannot change later."""
        self.engine = engine or _core.Session(warehouse_of(options))
        self.conf = Conf(self, options)
        self.caches = Caches(self)
        self.views = Views(global_views)
        self.streams = Streams()
        self.statements_run = 0  # other than queries: any of them may change tables or settings
        self.on_close: list[Callable[[], None]] = []
        self.kept: dict[str, Node] = {}  # what a cached_remote_relation names
        self.functions: dict[object, str] = {}  # the engine's name for each Python function
        self.named_functions: set[str] = set()  # those that spark.udf.register gave to SQL
        self.observed: dict[str, dict[str, Any]] = {}  # metrics that the client has not been sent
        self._keys = itertools.count()
        self._lowered: WeakValueDictionary[int, Node] = WeakValueDictionary()
        self._lowered_streams: WeakSet[Node] = WeakSet()

    def close(self) -> None:
        self.streams.close()
        while self.on_close:
            self.on_close.pop()()
        self.kept.clear()
        self.caches.clear()
        self.engine.close()

    def keep(self, relation: Node) -> str:
        """The id of a cached_remote_relation that means this relation, until it leaves `kept`."""
        key = str(next(self._keys))
        self.kept[key] = relation
        return key

    # Lowering

    def relation(self, message: Any) -> Node:
        if not message.common.HasField("plan_id"):
            return RELATIONS.dispatch(self, message)
        identity = message.common.plan_id + 1
        node = self._lowered.get(identity)
        if node is None or message.HasField("extension"):  # a DeltaTable's plan outlives changes
            node = RELATIONS.dispatch(self, message)
            if node.id not in (None, identity):
                schema, node = node.schema, Node("same", input=node)
                node.schema = schema
            node.id = identity
            self._lowered[identity] = node
            if node.streaming:
                self._lowered_streams.add(node)
        return node

    def lowered(self, plan_id: int) -> Node:
        """A relation that was lowered before and is still in use."""
        return self._lowered[plan_id + 1]

    def has_streams(self) -> bool:
        return bool(self._lowered_streams)

    def expression(self, message: Any) -> Node:
        return EXPRESSIONS.dispatch(self, message)

    def expressions(self, messages: Iterable[Any]) -> list[Node]:
        return [EXPRESSIONS.dispatch(self, message) for message in messages]

    # Analysis

    def describe(self, root: Node) -> str | None:
        """Checks names and types. The schema in JSON form, or None for any other statement."""
        if root.schema is None:
            root.schema = self._describe_alone(root) or self._describe_whole(root)
        return root.schema

    def _describe_whole(self, root: Node) -> str | None:
        try:
            return self.engine.describe_tree(*flatten(root, self._unrun))
        except FAILURES as error:
            if error.error_class != "CANNOT_RESOLVE_DATAFRAME_COLUMN" or not self._relate(root):
                raise
        return self.engine.describe_tree(*flatten(root, self._unrun))

    def _relate(self, root: Node) -> bool:
        """Classic PySpark takes `a.select(b.id)` if both have `id` from one frame. So each column
        of a frame that is not below is given that frame. False if there is none."""
        nodes = list(walk(root))
        below = {node.id for node in nodes}
        strays = [n for n in nodes if n.kind == "column" and n.fields.get("of") not in below]
        for stray in strays:
            if origin := self._lowered.get(stray.fields["of"]):
                stray.fields["from"] = origin
                stray.children.append(origin)
        return bool(strays)

    def _describe_alone(self, root: Node) -> str | None:
        """Checks one step over the schemas of its inputs, which touches no file and takes the same
        time at any depth. That fails for names that reach further down, such as `alias.column`."""
        if root.kind == "drop" and "columns" in root.fields:  # it skips what it cannot resolve
            return None
        if not any(child.schema for child in root.children):
            return None

        def stand_in(node: Node) -> Node:
            if node.schema and node.kind != "empty":
                return empty(node.schema)
            if root.kind == "with_columns" and node.kind == "column" and "of" in node.fields:
                below = root.fields["input"]  # its stand-in has no other id
                if node.fields["of"] != below.id and passes_unchanged(node, below):
                    return Node("column", name=node.fields["name"], of=below.id)
            return self._plain(node)

        try:
            return self.engine.describe_tree(*flatten(root, stand_in))
        except FAILURES:
            return None

    def schema(self, relation: Node) -> StructType:
        return StructType.fromJson(json.loads(self.schema_json(relation)))

    def schema_json(self, relation: Node) -> str:
        return self.describe(relation) or StructType().json()

    # Running

    def run(self, root: Node, cached: bool = True) -> Rows:
        """Runs a query or any other statement. One without a result gives no rows or columns."""
        substitutes = self.caches.substitutes(root, skip_root=not cached)
        while isinstance(root, Deferred) and root not in substitutes:
            root = root.compute()
            substitutes = self.caches.substitutes(root)
        if isinstance(root, Answer):
            return Rows(self, root.table)
        try:
            tree, frames = self._to_run(root, substitutes)
            engine = engine_for(self, root, tree)
            result = engine.run_tree(tree, frames)
        finally:
            if root.kind == "write" and "path" in root.fields:
                self.caches.refresh_path(root.fields["path"])
            if root.kind in ("sql", "write") and root.schema is None:
                self.statements_run += 1
        if warning := engine.take_warning():
            warnings.warn(str(warning), RuntimeWarning, stacklevel=2)
        return Rows(self, pa.table({}) if result is None else result)

    def collect(self, root: Node) -> list[tuple[Any, ...]]:
        """For small results."""
        return list(zip(*(c.to_pylist() for c in self.run(root).table().columns), strict=True))

    def count(self, relation: Node) -> int:
        total = Node("aggregate", input=relation, keys=[], items=[call("count", literal(1))])
        return int(self.collect(total)[0][0])

    def explain(self, query: Node, engine: _core.Session | None = None) -> str:
        tree = flatten(sql("EXPLAIN SELECT * FROM :query", query=query), self._unrun)
        result = (engine or self.engine).run_tree(*tree)
        assert result is not None
        return "\n".join(Rows(self, result).table()[0].to_pylist()).rstrip()

    def freeze(self, query: Node) -> Held:
        """The query as a frame: it sees tables as they are at each use, and views and lists of
        files as they are now."""
        substitutes = self.caches.substitutes(query, lasting=True)
        held = Held(self.engine.frame_of_tree(*self._to_run(query, substitutes)), query)
        held.schema = query.schema
        held.streaming = query.streaming or self.views.names_stream(query)
        return held

    def hold_arrow(self, data: object) -> Node:
        """Copies anything that has __arrow_c_stream__ into the engine."""
        return self.run(Held(self.engine.frame_of_stream(data))).hold()

    def _plain(self, node: Node) -> Node:
        return self.hold_arrow(node.table) if isinstance(node, Answer) else node

    def _unrun(self, node: Node) -> Node:
        return node.stand_in if isinstance(node, Deferred) else self._plain(node)

    def _to_run(self, root: Node, cached: Mapping[Node, Node]) -> tuple[str, list[_core.Frame]]:
        def substitute(node: Node) -> Node:
            if node in cached:
                return cached[node]
            return node.compute() if isinstance(node, Deferred) else self._plain(node)

        return flatten(root, substitute)
