"""Random statements, each with what it does to a table that is a plain list of rows."""

from dataclasses import dataclass

from model_expressions import Expression, assignments, new_value, predicate
from model_values import COLUMNS, random_rows, values_clause

MERGE_KEYS = [("id",), ("name",), ("id", "flag"), ("part", "name")]
DELETE = Expression("DELETE", lambda _: None)


@dataclass(frozen=True)
class Step:
    sql: str
    rows: list  # the table afterwards
    changes: list  # (row before, row after), with None for the side that does not exist

    @property
    def affected(self):
        return len(self.changes)

    @property
    def feed(self):
        rows = []
        for old, new in self.changes:
            if old:
                rows.append(old | {"_change_type": "update_preimage" if new else "delete"})
            if new:
                rows.append(new | {"_change_type": "update_postimage" if old else "insert"})
        return rows


def insert(random, table, rows):
    added = random_rows(random, random.choice([1, 10, 80]))
    changes = [(None, row) for row in added]
    return Step(f"INSERT INTO {table} {values_clause(added)}", rows + added, changes)


def update(random, table, rows):
    where, change = predicate(random, ["t"]), assignments(random, ["t"])
    changes = [(row, change.evaluate({"t": row})) for row in rows if where.evaluate({"t": row})]
    after = [row for row in rows if not where.evaluate({"t": row})] + [new for _, new in changes]
    return Step(f"UPDATE {table} t SET {change.sql} WHERE {where.sql}", after, changes)


def narrow_predicate(random):
    """Holds for a small share of the rows, so that the table does not empty at once."""
    inner, divisor = predicate(random, ["t"]), random.choice([3, 7, 50])
    return Expression(
        f"({inner.sql}) AND t.id % {divisor} = 1",
        lambda scope: inner.evaluate(scope) and (scope["t"]["id"] or 0) % divisor == 1,
    )


def delete(random, table, rows):
    where = predicate(random, ["t"]) if random.random() < 0.3 else narrow_predicate(random)
    kept = [row for row in rows if not where.evaluate({"t": row})]
    changes = [(row, None) for row in rows if where.evaluate({"t": row})]
    return Step(f"DELETE FROM {table} t WHERE {where.sql}", kept, changes)


@dataclass(frozen=True)
class Clause:
    condition: Expression | None
    action: Expression  # evaluates to the new row, or None to delete

    def sql(self, when):
        condition = f" AND {self.condition.sql}" if self.condition else ""
        return f" WHEN {when}{condition} THEN {self.action.sql}"


def change_action(random, aliases):
    if random.random() < 0.25:
        return DELETE
    if "s" in aliases and random.random() < 0.5:
        return Expression("UPDATE SET *", lambda scope: scope["s"])
    change = assignments(random, aliases)
    return Expression(f"UPDATE SET {change.sql}", change.evaluate)


def insert_action(random, aliases):
    if random.random() < 0.6:
        return Expression("INSERT *", lambda scope: scope["s"])
    values = {name: new_value(random, name, aliases) for name in random.sample(list(COLUMNS), 5)}
    return Expression(
        f"INSERT ({', '.join(values)}) VALUES ({', '.join(v.sql for v in values.values())})",
        lambda scope: dict.fromkeys(COLUMNS) | {n: v.evaluate(scope) for n, v in values.items()},
    )


def clauses(random, count, aliases, action):
    """Only the last clause of a kind may lack a condition."""
    conditions = [predicate(random, aliases) for _ in range(count)]
    if count and random.random() < 0.6:
        conditions[-1] = None
    return [Clause(condition, action(random, aliases)) for condition in conditions]


def first_action(candidates, scope):
    return next(
        (c.action for c in candidates if not c.condition or c.condition.evaluate(scope)), None
    )


def merge_source(random, rows, keys):
    """Rows by their key, of which about half are in the table. No key occurs twice."""
    source = random_rows(random, random.choice([1, 8, 60]))
    for row in source:
        if rows and random.random() < 0.5:
            existing = random.choice(rows)
            row.update({key: existing[key] for key in keys})
    return {tuple(row[key] for key in keys): row for row in source}


def merge(random, table, rows):
    keys, null_safe = random.choice(MERGE_KEYS), random.random() < 0.2
    source = merge_source(random, rows, keys)
    matched = clauses(random, random.randint(0, 3), ["t", "s"], change_action)
    inserts = clauses(random, random.randint(0 if matched else 1, 2), ["s"], insert_action)
    by_source = [
        Clause(narrow_predicate(random), change_action(random, ["t"]))
        for _ in range(random.choice([0, 0, 1, 2]))
    ]

    after, changes, unmatched = [], [], dict(source)
    for row in rows:
        key = tuple(row[name] for name in keys)
        partner = source.get(key) if null_safe or None not in key else None
        if partner:
            unmatched.pop(key, None)
        scope = {"t": row, "s": partner}
        action = first_action(matched if partner else by_source, scope)
        after.append(action.evaluate(scope) if action else row)
        if action:
            changes.append((row, after[-1]))
    for row in unmatched.values():
        if action := first_action(inserts, {"s": row}):
            after.append(action.evaluate({"s": row}))
            changes.append((None, after[-1]))

    on = " AND ".join(f"t.{key} {'<=>' if null_safe else '='} s.{key}" for key in keys)
    query = f"SELECT * FROM {values_clause(source.values())} AS v({', '.join(COLUMNS)})"
    kinds = {"MATCHED": matched, "NOT MATCHED": inserts, "NOT MATCHED BY SOURCE": by_source}
    whens = "".join(clause.sql(when) for when, group in kinds.items() for clause in group)
    sql = f"MERGE INTO {table} t USING ({query}) s ON {on}{whens}"
    return Step(sql, [row for row in after if row], changes)


def random_step(random, table, rows):
    return random.choice([insert, update, update, delete, merge, merge, merge])(random, table, rows)
