"""UPDATE, DELETE and MERGE from the builders of DeltaTable and of DataFrame.mergeInto."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from silt._quoting import quote_name
from silt.spark.server import sql_text
from silt.spark.server.errors import Failure, unsupported
from silt.spark.server.handlers import COMMANDS
from silt.spark.server.session import Session
from silt.spark.server.tree import Node

_WHEN = ("MATCHED", "NOT MATCHED", "NOT MATCHED BY SOURCE")
# By the numbers of MergeAction.ActionType, under Delta's names.
_ACTIONS = ("", "delete", "insert", "insert_star", "update", "update_star")

Assignments = Iterable[tuple[Any, Any]]


class Change:
    """A statement's text, in which markers stand for what the client built."""

    def __init__(self, session: Session, target: Node) -> None:
        self._session = session
        self._parameters: dict[str, Node] = {}
        self._target_ids: list[int] = []
        aliases = []
        while True:
            if target.id is not None:
                self._target_ids.append(target.id)
            if target.kind == "subquery_alias":
                aliases.append(target.fields["name"])
            elif target.kind != "same":
                break
            target = target.fields["input"]
        if target.kind != "table":
            raise Failure("DELTA_UNSUPPORTED_SOURCE", "only a Delta table can be changed")
        self._target = target.fields["name"] + (f" AS {quote_name(aliases[0])}" if aliases else "")

    def update(self, assignments: Assignments, message: Any) -> Node:
        where = self._condition("WHERE", message)
        return self._statement(f"UPDATE {self._target} SET {self._set(assignments)}{where}")

    def delete(self, message: Any) -> Node:
        return self._statement(f"DELETE FROM {self._target}{self._condition('WHERE', message)}")

    def merge(self, source: Any, on: Any, actions: Sequence[Iterable[Any]], evolves: bool) -> Node:
        """`actions` are those for matched rows, for the source's others and for the table's."""
        clauses = [
            f"WHEN {when}{self._condition('AND', action)} THEN {self._action(action)}"
            for when, group in zip(_WHEN, actions, strict=True)
            for action in group
            if not _assigns_nothing(action)
        ]
        if not clauses:
            raise Failure("DELTA_MERGE_MISSING_WHEN", "a MERGE needs at least one WHEN clause")
        return self._statement(
            f"MERGE {'WITH SCHEMA EVOLUTION ' * evolves}INTO {self._target} "
            f"USING {self._marker(self._session.relation(source))} ON {self._value(on)} "
            + " ".join(clauses)
        )

    def _statement(self, text: str) -> Node:
        return Node("sql", text=text, parameters=self._parameters, target=self._target_ids)

    def _marker(self, node: Node) -> str:
        name = f"p{len(self._parameters)}"
        self._parameters[name] = node
        return f":{name}"

    def _value(self, expression: Any) -> str:
        return self._marker(self._session.expression(expression))

    def _condition(self, keyword: str, message: Any) -> str:
        given = message.HasField("condition")
        return f" {keyword} {self._value(message.condition)}" if given else ""

    def _set(self, assignments: Assignments) -> str:
        text = ", ".join(f"{_column(key)} = {self._value(value)}" for key, value in assignments)
        if not text:
            raise unsupported("an UPDATE that gives no column a value")
        return text

    def _action(self, action: Any) -> str:
        if action.DESCRIPTOR.name == "MergeAction":
            kind = _ACTIONS[action.action_type]
            assignments = [(each.key, each.value) for each in action.assignments]
        else:
            field = action.WhichOneof("action_type")
            kind = field.removesuffix("_action")
            assignments = pairs(getattr(getattr(action, field), "assignments", ()))
        if kind == "delete":
            return "DELETE"
        if kind.startswith("update"):
            return "UPDATE SET " + ("*" if kind == "update_star" else self._set(assignments))
        if kind == "insert_star":
            return "INSERT *"
        if not assignments:
            raise unsupported("an INSERT clause that gives no column a value")
        columns = ", ".join(_column(key) for key, _ in assignments)
        return f"INSERT ({columns}) VALUES ({', '.join(self._value(v) for _, v in assignments)})"


def _assigns_nothing(action: Any) -> bool:
    """Delta's builder passes over an update with an empty `set`."""
    is_update = action.DESCRIPTOR.name != "MergeAction" and action.HasField("update_action")
    return is_update and not action.update_action.assignments


def pairs(assignments: Iterable[Any]) -> list[tuple[Any, Any]]:
    """Of Delta's messages."""
    return [(each.field, each.value) for each in assignments]


def _column(key: Any) -> str:
    return sql_text.dotted_name(
        key.unresolved_attribute.unparsed_identifier or key.expression_string.expression
    )


@COMMANDS.on(
    "merge_into_table_command",
    "target_table_name source_table_plan merge_condition match_actions not_matched_actions "
    "not_matched_by_source_actions with_schema_evolution",
)
def merge_into(session: Session, message: Any) -> None:
    target = Node("table", name=sql_text.dotted_name(message.target_table_name))
    groups = (
        message.match_actions,
        message.not_matched_actions,
        message.not_matched_by_source_actions,
    )
    session.run(
        Change(session, target).merge(
            message.source_table_plan,
            message.merge_condition,
            [[action.merge_action for action in group] for group in groups],
            message.with_schema_evolution,
        )
    )
