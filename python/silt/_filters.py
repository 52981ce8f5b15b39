"""Filters in the tuple form of PyArrow and `deltalake`, as conditions in SQL."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from silt._quoting import quote_name
from silt._tree import Markers
from silt._values import literal

Term = tuple[str, str, Any]
# SQL, or terms that must all hold, or lists of terms of which one must.
Filters = str | Sequence[Term] | Sequence[Sequence[Term]]


def _term(term: Term, markers: Markers) -> str:
    name, operator, value = term
    column = quote_name(name)
    if operator in ("in", "not in"):
        if isinstance(value, str):
            raise TypeError(f"{operator!r} takes a list of values, not {value!r}")
        items = ", ".join(markers.add(literal(item)) for item in value)
        return f"{column} {operator} ({items})" if items else str(operator != "in")
    if operator not in ("=", "==", "!=", "<", "<=", ">", ">="):
        raise ValueError(f"a filter cannot have the operator {operator!r}")
    if value is None and operator in ("=", "==", "!="):
        return f"{column} IS {'NOT ' if operator == '!=' else ''}NULL"
    return f"{column} {operator} {markers.add(literal(value))}"


def _condition(filters: Any, markers: Markers) -> str:
    if isinstance(filters, str):
        return markers.expression(filters)
    if not isinstance(filters, list | tuple):
        raise TypeError("a filter is SQL text, or a list of (column, operator, value)")
    choices = [filters] if isinstance(filters[0][0], str) else filters
    return " OR ".join(" AND ".join(_term(term, markers) for term in terms) for terms in choices)


def where(markers: Markers, *filters: Filters | None) -> str:
    """The clause that asks for them all, with a space before it; or nothing."""
    given = [each for each in filters if each is not None and each not in ([], ())]
    conditions = " AND ".join(f"({_condition(each, markers)})" for each in given)
    return f" WHERE {conditions}" if conditions else ""
