"""Each DataFrame's plan is lowered and checked once, when the DataFrame is made.

So a bad name raises at once, as in classic PySpark, and a later step sends only a reference.
"""

from __future__ import annotations

import threading
from typing import Any

from pyspark.sql.connect import plan as plans
from pyspark.sql.connect import proto
from pyspark.sql.connect.column import Column
from pyspark.sql.connect.expressions import Expression

from silt.spark.client.channel import Client
from silt.spark.client.errors import as_pyspark, refusal
from silt.spark.server.errors import FAILURES
from silt.spark.server.seeds import seed_expressions
from silt.spark.server.sources import local_rows
from silt.spark.server.tree import Node


class _Lowering(threading.local):
    """Whether the plan that this thread is lowering holds a Column.outer()."""

    is_correlated = False


_lowering = _Lowering()


class _Outer(Expression):
    def __init__(self, inner: Expression) -> None:
        super().__init__()
        self._inner = inner

    def to_plan(self, session: Any) -> Any:
        _lowering.is_correlated = True
        return self._inner.to_plan(session)

    def __repr__(self) -> str:
        return repr(self._inner)


def outer(column: Column) -> Column:
    """Column.outer(). A plan that holds one makes sense only within another."""
    return Column(_Outer(column._expr))


class Built(plans.LogicalPlan):
    """A step that Spark Connect has no message for."""

    def __init__(self, node: Node, child: plans.LogicalPlan) -> None:
        super().__init__(child)
        self.node = node


def _lower(plan: plans.LogicalPlan, client: Client) -> Node:
    if isinstance(plan, Built):
        node = plan.node
    elif isinstance(plan, plans.LocalRelation):  # its rows need no encoding
        node = local_rows(client.session, plan._table, plan._schema)
    else:
        message = plan.plan(client)
        node = client.session.relation(message)
        seed_expressions(node)
        if isinstance(plan, plans.CachedRelation):  # spark.sql's answer is now ours to keep
            client.session.kept.pop(message.cached_remote_relation.relation_id, None)
    node.id = plan._plan_id + 1
    return node


class Lowered(plans.LogicalPlan):
    def __init__(self, plan: plans.LogicalPlan, client: Client) -> None:
        super().__init__(None)
        self._key = ""
        self._session = session = client.session
        self._root_plan_id = plan._plan_id
        self._observations: dict[str, Any] = plan.observations
        self._is_correlated = _lowering.is_correlated = False
        with as_pyspark():
            self.node = _lower(plan, client)
            is_correlated = _lowering.is_correlated
            try:
                session.describe(self.node)
            except FAILURES:
                if not is_correlated:
                    raise
                self._is_correlated = True
        self._key = session.keep(self.node)

    def __del__(self) -> None:
        if self._key:
            self._session.kept.pop(self._key, None)

    @property
    def observations(self) -> dict[str, Any]:
        return self._observations

    def plan(self, session: Any) -> Any:
        if session.session is not self._session:
            raise refusal("using a DataFrame in another SparkSession")
        _lowering.is_correlated |= self._is_correlated
        message = proto.Relation()
        message.common.plan_id = self._root_plan_id
        message.cached_remote_relation.relation_id = self._key
        return message
