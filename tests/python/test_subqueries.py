"""Correlated subqueries and reordered joins on seeded data with NULLs, against DuckDB."""

import os
import random

import duckdb
import pytest

OUTER = "SELECT a.id, {} AS v FROM a"
CONDITIONS = [
    "EXISTS (SELECT 1 FROM b WHERE b.k = a.k)",
    "EXISTS (SELECT 1 FROM b WHERE b.k = a.k AND b.x > a.x LIMIT 1)",
    "EXISTS (SELECT 1 FROM b WHERE b.x > a.x + 6)",
    "EXISTS (SELECT 1 FROM b WHERE b.k = a.k OR b.x = a.id)",
    "EXISTS (SELECT 1 FROM b WHERE b.k IS NOT DISTINCT FROM a.k AND a.x > 3)",
    "EXISTS (SELECT count(*) FROM b WHERE b.k = a.k HAVING count(*) = 0)",
    "EXISTS (SELECT b.x FROM b WHERE b.k = a.k GROUP BY b.x HAVING count(*) > 1)",
    "EXISTS (SELECT b.x FROM b WHERE b.k < a.k GROUP BY b.x HAVING sum(b.k) > a.x)",
    "EXISTS (SELECT 1 FROM b JOIN c ON b.x = c.x AND c.k = a.x WHERE b.k = a.k)",
    "EXISTS (SELECT 1 FROM b LEFT JOIN c ON b.x = c.x AND c.k = a.x"
    " WHERE b.k = a.k AND c.id IS NULL)",
    "EXISTS (SELECT 1 FROM b WHERE b.k = a.k AND NOT EXISTS"
    " (SELECT 1 FROM c WHERE c.k = b.x AND c.x = a.x))",
    "EXISTS (SELECT x FROM b WHERE b.k = a.k INTERSECT SELECT x FROM c WHERE c.k = a.x)",
    "EXISTS (SELECT x FROM b WHERE b.k = a.k EXCEPT SELECT x FROM c WHERE c.id < 9)",
    "EXISTS (SELECT 1 FROM b WHERE b.k = a.k LIMIT 5 OFFSET 3)",
    "a.x IN (SELECT b.x FROM b WHERE b.k = a.k)",
    "a.x + 1 IN (SELECT DISTINCT b.x FROM b WHERE b.k > a.k + 5)",
    "a.x NOT IN (SELECT b.x FROM b WHERE b.k = a.k)",
    "a.x + 1 NOT IN (SELECT b.x FROM b WHERE b.k = a.k AND b.id % 2 = 0 AND a.id > 3)",
    "a.x NOT IN (SELECT b.x FROM b WHERE b.x > 6 AND a.k > 2)",
    "a.x IN (SELECT count(*) FROM b WHERE b.k = a.k)",
    "a.x IN (SELECT b.x FROM b WHERE b.k = a.k ORDER BY b.id DESC LIMIT 2)",
    "a.x IN (SELECT x FROM b WHERE b.k = a.k UNION ALL SELECT a.id FROM c)",
    "a.x > (SELECT avg(b.x) FROM b WHERE b.k = a.k)",
    "(SELECT count(*) FROM b WHERE b.k = a.k) BETWEEN 0 AND 2",
]
SCALARS = [
    "count(*) FROM b WHERE b.k = a.k",
    "count(b.x) + a.x FROM b WHERE b.k = a.k AND b.x = a.x",
    "coalesce(sum(b.x), -1) FROM b WHERE b.k + 1 = a.k * 2",
    "count(DISTINCT b.x) FROM b WHERE b.k <= a.k",
    "count(*) FROM b WHERE a.x > 4",
    "count(*) FROM b WHERE b.k = a.k GROUP BY b.k",
    "count(*) FROM b WHERE b.k = a.k HAVING count(*) < 3",
    "sum(b.x * a.x) FROM b WHERE b.k = a.k",
    "b.x FROM b WHERE b.id = a.k",
    "b.x + a.x FROM b WHERE b.id = a.k",
    "DISTINCT b.k FROM b WHERE b.k = a.x",
    "b.id FROM b WHERE b.k = a.k ORDER BY b.x DESC NULLS LAST, b.id LIMIT 1",
    "b.id FROM b WHERE b.k > a.k ORDER BY b.id LIMIT 1 OFFSET 2",
    "a.x + 1",
    "max(n) FROM (SELECT count(*) AS n FROM b WHERE b.k = a.k GROUP BY b.x) t",
    "max(n) FROM (SELECT count(*) AS n FROM b WHERE b.k = a.k) t",
    "max(r) FROM (SELECT rank() OVER (ORDER BY b.id) AS r FROM b WHERE b.k = a.k) t",
    "sum((SELECT count(*) FROM c WHERE c.k = b.x AND c.x < a.x)) FROM b WHERE b.k = a.k",
    "max(b.x) + (SELECT count(*) FROM c WHERE c.k = a.x) FROM b WHERE b.k = a.k",
    "count(*) FROM (SELECT * FROM b WHERE b.k = a.k) l"
    " FULL JOIN (SELECT * FROM c WHERE c.k = a.x) r ON l.x = r.x",
    "count(*) FROM b RIGHT JOIN (SELECT * FROM c WHERE c.k = a.k) r ON b.id = r.x",
]
OTHERS = [
    "SELECT k FROM a GROUP BY k HAVING sum(x) > (SELECT sum(x) FROM b WHERE b.k = a.k)",
    "SELECT k FROM a GROUP BY k HAVING EXISTS (SELECT 1 FROM b WHERE b.id = sum(a.x))",
    "SELECT k, (SELECT count(*) FROM b WHERE b.k = a.k) AS n FROM a GROUP BY k",
    "SELECT sum((SELECT max(x) FROM b WHERE b.k = a.k)) AS s FROM a",
    "SELECT id FROM a ORDER BY (SELECT count(*) FROM b WHERE b.k = a.k), id LIMIT 7",
    "SELECT a.id, b.id AS v FROM a JOIN b ON a.k = b.k"
    " AND EXISTS (SELECT 1 FROM c WHERE c.k = a.x AND c.x = b.x)",
    "SELECT a.id, b.id AS v FROM a LEFT JOIN b ON a.k = b.k"
    " AND b.x = (SELECT max(x) FROM c WHERE c.k = b.k)",
    "SELECT id, (SELECT count(*) FROM b WHERE b.k > t.k) AS n"
    " FROM (SELECT * FROM a ORDER BY id LIMIT 9) t",
    "SELECT a.id, t.x FROM a, LATERAL (SELECT x FROM b WHERE b.k = a.k) t",
    "SELECT a.id, t.n FROM a, LATERAL (SELECT count(*) + a.x AS n FROM b WHERE b.k = a.k) t",
    "SELECT a.id, t.v FROM a LEFT JOIN LATERAL"
    " (SELECT id AS v FROM b WHERE b.k = a.k ORDER BY id LIMIT 2) t ON true",
    "SELECT a.id, t.* FROM a, LATERAL"
    " (SELECT b.x, count(*) AS n FROM b WHERE b.k = a.k GROUP BY ROLLUP (b.x)) t WHERE t.x > 0",
    "SELECT k, sum((SELECT max(x) FROM b WHERE b.k = a.x)) AS s FROM a GROUP BY ROLLUP (k)",
    "SELECT id, sum((SELECT max(x) FROM b WHERE b.k = a.x)) OVER (PARTITION BY k) AS s FROM a",
    "SELECT id FROM a QUALIFY rank() OVER (ORDER BY id) < (SELECT sum(x) FROM b WHERE b.k = a.k)",
    "SELECT a.id, u.w FROM a, LATERAL (SELECT a.x + 1 AS v) t, LATERAL (SELECT v * 2 AS w) u",
    "SELECT a.id, t.v FROM a, LATERAL (VALUES (a.k), (a.x + 1)) t(v)",
    "SELECT a.id, b.id AS v, c.id AS w FROM a, b, c WHERE a.k = c.k AND b.x = c.x AND b.k = 3",
    "SELECT a.id, b.id AS v, c.id AS w FROM a, b, c"
    " WHERE a.x * 2 > 9 AND a.k + 1 = c.k AND b.id = c.x - 1",
    "SELECT a.id, b.id AS v FROM a, b WHERE (a.k = b.k AND a.x = 1 AND b.x > 2)"
    " OR (a.k = b.k AND a.x = 4) OR (b.x = 5 AND a.k = b.k AND a.x < 3)",
    "SELECT a.id, b.id AS v FROM a, b WHERE a.k = b.k OR (a.k = b.k AND a.x = 4)",
    "SELECT a.id, b.id AS v FROM a LEFT JOIN b ON a.k = b.k WHERE b.x > 3 OR b.id = 1",
    "SELECT a.id, b.id AS v FROM a LEFT JOIN b ON a.k = b.k WHERE b.x > 3 OR a.x = 1",
    "SELECT a.id, b.id AS v FROM a LEFT JOIN b ON a.k = b.k WHERE coalesce(b.x, 9) > 7",
    "SELECT a.id, b.id AS v FROM a FULL JOIN b ON a.k = b.k WHERE NOT (a.x IN (1, 2))",
    "SELECT a.id, b.id AS v FROM a LEFT JOIN b ON a.k = b.k AND b.k = 2 WHERE a.k < 4",
    "SELECT a.id, b.id AS v FROM a FULL JOIN b ON a.k = b.k AND a.k = 2",
    "SELECT a.id, b.id AS v, c.id AS w FROM a LEFT JOIN b ON a.k = b.k JOIN c ON c.id = b.x"
    " WHERE c.id IN (2, 3)",
    "SELECT a.id, t.n FROM a LEFT JOIN (SELECT k, count(*) AS n FROM b GROUP BY k) t"
    " ON t.k = a.k WHERE a.id = 4",
    "SELECT a.id FROM a SEMI JOIN b ON a.k = b.k AND a.x < b.x WHERE a.id < 5",
    "SELECT a.id FROM a ANTI JOIN b ON a.k = b.k AND a.x < b.x WHERE a.id < 5",
    "SELECT a.id FROM a ANTI JOIN b ON a.k = b.id WHERE a.id < 9",
]
QUERIES = [
    *(
        f"SELECT id FROM a WHERE {form.format(condition)}"
        for condition in CONDITIONS
        for form in ["{}", "NOT ({})", "a.id < 4 OR {}", "NOT (a.id < 9 OR {})"]
    ),
    *(OUTER.format(f"CASE WHEN {condition} THEN 1 ELSE 0 END") for condition in CONDITIONS),
    *(OUTER.format(f"(SELECT {scalar})") for scalar in SCALARS),
    *OTHERS,
]


def make_tables(silt, seed):
    chance = random.Random(seed)
    db = duckdb.connect()

    def cell():
        return "NULL" if chance.random() < 0.1 else str(chance.randrange(10))

    script = []
    for name, count in zip("abc", chance.sample([15, 30, 45], 3), strict=True):
        rows = ", ".join(f"({row}, {cell()}, {cell()})" for row in range(count))
        script += [
            f"CREATE TABLE {name} (id INT, k INT, x INT)",
            f"INSERT INTO {name} VALUES {rows}",
        ]
    db.execute(";".join(script))
    silt.output(";".join(script))
    return db


def in_order(rows):
    return sorted(map(tuple, rows), key=repr)


@pytest.mark.parametrize("seed", range(3))
def test_queries(silt, seed):
    db = make_tables(silt, seed)
    for query in QUERIES:
        rows = [row.values() for row in silt.sql(query)]
        assert in_order(rows) == in_order(db.execute(query).fetchall()), query


def test_updates_and_deletes(silt):
    db = make_tables(silt, 3)
    statements = [
        *(f"UPDATE a SET x = x + 1 WHERE a.id % 3 = 0 AND {term}" for term in CONDITIONS),
        *(f"UPDATE a SET x = (SELECT {scalar}) % 10 WHERE id % 2 = 0" for scalar in SCALARS),
        "DELETE FROM a WHERE x NOT IN (SELECT x FROM b WHERE b.k = a.k) AND id > 5",
    ]
    for statement in statements:
        db.execute(statement)
        silt.output(statement)
        rows = [row.values() for row in silt.sql("SELECT * FROM a")]
        assert in_order(rows) == in_order(db.execute("FROM a").fetchall()), statement


def test_merge(silt):
    silt.output(
        """CREATE TABLE t AS SELECT * FROM VALUES (1, 10), (2, 20), (3, 30), (4, 40) v(id, x);
        CREATE TABLE r AS SELECT * FROM VALUES (1, 5), (1, 6), (2, 7), (4, 1), (9, 8) v(id, y);
        MERGE INTO t USING (SELECT * FROM VALUES (1, 5), (2, 9), (3, 0), (9, 0), (8, 0) LIMIT 5) s
        ON t.id = s.col1 AND EXISTS (SELECT 1 FROM r WHERE r.id = t.id)
        WHEN MATCHED AND EXISTS (SELECT 1 FROM r WHERE r.id = t.id AND r.y > s.col2)
          THEN UPDATE SET x = (SELECT sum(y) FROM r WHERE r.id = t.id AND r.y >= s.col2)
        WHEN MATCHED THEN UPDATE SET x = (SELECT y FROM r WHERE r.id = s.col1)
        WHEN NOT MATCHED AND s.col1 > 3
          THEN INSERT (id, x) VALUES (s.col1, (SELECT count(*) FROM r WHERE r.id = s.col1))
        WHEN NOT MATCHED BY SOURCE AND t.id IN (SELECT id FROM r WHERE y < t.x) THEN DELETE"""
    )
    rows = [tuple(row.values()) for row in silt.sql("SELECT * FROM t ORDER BY id")]
    assert rows == [(1, 11), (2, 7), (3, 30), (8, 0), (9, 1)]
    silt.fails(
        "UPDATE t SET x = (SELECT y FROM r WHERE r.id = t.id)", "SCALAR_SUBQUERY_TOO_MANY_ROWS"
    )


def test_outer_rows_are_drawn_once(silt):
    [row] = silt.sql(
        """SELECT count(*) AS n FROM (SELECT rand() AS r FROM range(200)) t
        WHERE (SELECT count(*) FROM range(3) WHERE id + 1 > t.r) = 3"""
    )
    assert row["n"] == 200


class Generator:
    """Random trees of joins, groups and subqueries, whose relations all have id, k and x."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.count = 0

    def value(self, names):
        column = f"{self.chance.choice(names)}.{self.chance.choice(['id', 'k', 'k', 'x'])}"
        return self.chance.choice([column] * 6 + [f"{column} + 1", f"coalesce({column}, 3)"])

    def term(self, names, depth, outer=()):
        pick, value = self.chance.choice, self.value(names)
        kind = self.chance.randrange(9 if depth else 6)
        if kind < 2:
            operator = pick(["=", "=", "=", "<", "<>", "IS NOT DISTINCT FROM"])
            return f"({value} {operator} {self.value(outer or names)})"
        if kind < 5:
            return (
                f"({value} {pick(['= 2', '< 7', '> 1', 'IN (1, 4, 5)', 'IS NULL', 'IS NOT NULL'])})"
            )
        if kind == 5:
            common, a, b = (self.term(names, 0, outer) for _ in range(3))
            return pick([f"({a} OR {b})", f"({common} AND {a} OR {b} AND {common})", f"NOT {a}"])
        name, source = self.relation(depth - 1)
        link = f"{self.value([name])} {pick('===<')} {self.value(names)}"
        body = f"FROM {source} WHERE {link} AND {self.term([name], depth - 1, names)}"
        test = pick(
            [
                f"EXISTS (SELECT 1 {body})",
                f"{value} IN (SELECT {name}.x {body})",
                f"{value} > (SELECT {pick(['count', 'min'])}({name}.x) {body})",
            ]
        )
        return pick([test, f"NOT ({test})", f"({test} OR {self.term(names, 0)})"])

    def relation(self, depth):
        self.count += 1
        name = f"t{self.count}"
        if not depth or self.chance.random() < 0.6:
            return name, f"{self.chance.choice('abc')} {name}"
        rows = self.query(depth - 1)
        grouped = f"SELECT CAST(count(*) AS INT) AS id, k, max(x) AS x FROM ({rows}) g GROUP BY k"
        return (
            name,
            f"({self.chance.choice([rows, grouped, f'{rows} UNION ALL {grouped}'])}) {name}",
        )

    def query(self, depth):
        name, source = self.relation(depth)
        names = [name]
        for _ in range(self.chance.randrange(4)):
            kind = self.chance.choice(["INNER"] * 4 + ["LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
            name, right = self.relation(depth)
            source += f" {kind} JOIN {right} ON {self.value(names)} = {self.value([name])}"
            if self.chance.random() < 0.4:
                source += f" AND {self.term([*names, name], 0)}"
            names += [name] * (kind not in ("SEMI", "ANTI"))
        terms = [self.term(names, depth) for _ in range(self.chance.randrange(3))]
        items = ", ".join(f"{self.value(names)} AS {column}" for column in ["id", "k", "x"])
        return f"SELECT {items} FROM {source} WHERE {' AND '.join(terms) or 'true'}"


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 2))))
def test_random_queries(silt, seed):
    db, generator = make_tables(silt, seed), Generator(seed)
    db.execute("PRAGMA disable_optimizer")
    for _ in range(50):
        query = f"SELECT *, count(*) AS n FROM ({generator.query(2)}) q GROUP BY id, k, x"
        found = silt.sql(f"SET silt.batchRows = {[7, 2048][seed % 2]}; {query}")
        rows = [row.values() for row in found if "n" in row]
        assert in_order(rows) == in_order(db.execute(query).fetchall()), query
