"""Random predicates and assignments, each as SQL and as a Python function.

The functions take a scope, such as {"t": target_row, "s": source_row}. None is NULL and unknown.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

from model_values import COLUMNS, SCALARS, literal, random_value

COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True)
class Expression:
    sql: str
    evaluate: Callable


def compare(symbol, left, right):
    if left is None or right is None:
        return None
    if isinstance(left, float):  # in Spark, NaN equals itself and exceeds every other value
        left, right = ((1, 0) if math.isnan(value) else (0, value) for value in (left, right))
    return COMPARISONS[symbol](left, right)


def connective(decisive, values):
    """Three-valued OR if `decisive` is true, else AND."""
    return decisive if decisive in values else None if None in values else not decisive


def column(alias, name):
    return Expression(f"{alias}.{name}", lambda scope: scope[alias][name])


def constant(random, name):
    value = random_value(random, name)
    return Expression(literal(name, value), lambda _: value)


def simple_predicate(random, aliases):
    name = random.choice([*SCALARS, "id", "part", "real"])
    left = column(random.choice(aliases), name)
    match random.randrange(8):
        case 0:
            left = column(random.choice(aliases), random.choice(list(COLUMNS)))
            return Expression(f"{left.sql} IS NULL", lambda scope: left.evaluate(scope) is None)
        case 1 if name != "real":  # Spark's IN tells the zeros apart only for long lists
            items = [constant(random, name) for _ in range(random.randint(1, 12))]
            return Expression(
                f"{left.sql} IN ({', '.join(item.sql for item in items)})",
                lambda s: connective(
                    True, [compare("=", left.evaluate(s), item.evaluate(s)) for item in items]
                ),
            )
        case 2 if len(aliases) == 2:
            left, right = (column(alias, name) for alias in aliases)
        case _:
            right = constant(random, name)
    symbol = random.choice(list(COMPARISONS))
    return Expression(
        f"{left.sql} {symbol} {right.sql}",
        lambda scope: compare(symbol, left.evaluate(scope), right.evaluate(scope)),
    )


def predicate(random, aliases, depth=2):
    kind = random.choice(["simple", "simple", "AND", "AND", "OR", "NOT"]) if depth else "simple"
    if kind == "simple":
        return simple_predicate(random, aliases)
    left = predicate(random, aliases, depth - 1)
    if kind == "NOT":
        return Expression(
            f"NOT ({left.sql})", lambda s: {True: False, False: True}.get(left.evaluate(s))
        )
    right = predicate(random, aliases, depth - 1)
    return Expression(
        f"({left.sql}) {kind} ({right.sql})",
        lambda scope: connective(kind == "OR", [left.evaluate(scope), right.evaluate(scope)]),
    )


def new_value(random, name, aliases):
    old = column(random.choice(aliases), name)
    steps = {"n": (f"{old.sql} + 1", 1), "text": (f"{old.sql} || '!'", "!")}
    if name in steps and random.random() < 0.5:
        sql, step = steps[name]
        return Expression(sql, lambda s: None if (v := old.evaluate(s)) is None else v + step)
    return old if random.random() < 0.4 else constant(random, name)


def assignments(random, aliases):
    """A SET list. Evaluates to the whole new target row."""
    names = random.sample(list(COLUMNS), random.randint(1, 4))
    values = {name: new_value(random, name, aliases) for name in names}
    return Expression(
        ", ".join(f"{name} = {value.sql}" for name, value in values.items()),
        lambda scope: scope["t"] | {name: value.evaluate(scope) for name, value in values.items()},
    )
