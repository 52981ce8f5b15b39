"""DataFrame.observe(): aggregates that are computed whenever the observed rows are."""

from __future__ import annotations

from typing import Any

from pyspark.sql.connect import proto
from pyspark.sql.connect.expressions import LiteralExpression

from silt.spark.server.handlers import RELATIONS
from silt.spark.server.objects import to_rows
from silt.spark.server.session import Session
from silt.spark.server.tree import Deferred, Node, lineage_of


@RELATIONS.on("collect_metrics", "input name metrics")
def _collect_metrics(session: Session, message: Any) -> Node:
    observed = session.relation(message.input)
    name, metrics = message.name, session.expressions(message.metrics)
    session.describe(Node("aggregate", input=observed, keys=[], items=metrics))

    def compute() -> Node:
        held = session.run(observed).hold(lineage_of(observed))
        rows = session.run(Node("aggregate", input=held, keys=[], items=metrics))
        session.observed[name] = to_rows(rows.table(), rows.schema)[0].asDict()
        return held

    node = Deferred(session.schema_json(observed), compute, observed)
    node.stand_in = observed
    return node


def take_metrics(session: Session) -> Any:
    response = proto.ExecutePlanResponse()
    while session.observed:
        name, metrics = session.observed.popitem()
        values = [LiteralExpression._from_value(v).to_plan(None).literal for v in metrics.values()]
        response.observed_metrics.add(name=name, keys=list(metrics), values=values)
    return response
