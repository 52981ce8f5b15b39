"""Spark seeds rand(), uuid() and the like when it makes a DataFrame, so that two actions on one
frame draw the same values. A stream's batches must differ, and are left unseeded."""

from __future__ import annotations

import secrets

from silt.spark.server.tree import Node


def seed_text(node: Node) -> None:
    node.fields.setdefault("seed", 1 + secrets.randbits(61))


def seed_expressions(step: Node) -> None:
    """Only the step's own: its inputs have a schema, and were seen before."""
    pending = [] if step.streaming else list(step.children)
    while pending:
        node = pending.pop()
        if node.kind == "expression":
            seed_text(node)
        elif node.schema is None and node.id is None:
            pending += node.children
