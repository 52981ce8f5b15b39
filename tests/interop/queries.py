"""Seeded random queries over small tables with NULLs and duplicates. Each has one right answer."""

import random
from dataclasses import dataclass


def choose_rows(rng, count, columns):
    def cell(values, sql_type):
        return f"CAST({'NULL' if rng.random() < 0.15 else rng.choice(values)} AS {sql_type})"

    rows = (f"({row}, {', '.join(cell(*c) for c in columns.values())})" for row in range(count))
    return f"SELECT * FROM VALUES {', '.join(rows)} AS v(id, {', '.join(columns)})"


WORDS = ["'a'", "'b'", "''", "'a rather long word'"]
SCALARS = {
    "g": (range(3), "INT"),
    "k": (range(-2, 6), "INT"),
    "n": (range(-20, 50, 7), "BIGINT"),
    "s": (WORDS, "STRING"),
    "x": (["0.5", "1.25", "-3", "8"], "DOUBLE"),
    "m": (["0.10", "2.50", "-1.75", "3"], "DECIMAL(6, 2)"),
    "d": ([f"'2024-0{m}-{d}'" for m in (1, 2, 3) for d in (27, 28, 29)], "DATE"),
    "ts": ([f"'2024-01-0{d} 0{h}:30:00'" for d in (1, 2) for h in (1, 2, 5)], "TIMESTAMP_NTZ"),
}
NESTED = {
    "g": SCALARS["g"],
    "xs": (["array()", "array(1)", "array(2, NULL, 2)", "array(3, 4)"], "ARRAY<INT>"),
    "kv": (["map()", "map('a', 1)", "map('b', NULL, 'c', 3)"], "MAP<STRING, INT>"),
    "ps": (
        ["array()", "array((1, 'a'), NULL)", "array((2, 'b'), (3, 'c'))"],
        "ARRAY<STRUCT<p: INT, q: STRING>>",
    ),
    "j": (
        ["""'{"a":1,"b":"x"}'""", """'{"b":{"c":[1, 2]},"a":null}'""", "'[1]'", "'{'"],
        "STRING",
    ),
}


def views():
    rng = random.Random(1)
    tables = {"t": (40, SCALARS), "u": (12, SCALARS), "w": (14, NESTED)}
    return [
        f"CREATE OR REPLACE TEMP VIEW {name} AS {choose_rows(rng, *table)}"
        for name, table in tables.items()
    ]


@dataclass
class Query:
    sql: str
    spark_sql: str = ""  # where Spark lacks the syntax


class Maker:
    def __init__(self, seed):
        self.rng = random.Random(seed)

    def pick(self, *choices):
        return self.rng.choice(choices)

    def some(self, choices, least=1, most=3):
        return self.rng.sample(list(choices), self.rng.randint(least, most))

    def condition(self, table=""):
        terms = ["@k > 0", "@s <> 'a'", "@n < 20", "@g IS NOT NULL", "@k IN (1, 2, 3)", "@x > 1"]
        return self.pick(" AND ", " OR ").join(self.some(terms, 1, 2)).replace("@", table)

    def where(self):
        return self.pick("", "", f"WHERE {self.condition()}")

    def aggregate(self):
        number, any_column = self.pick("k", "n", "x", "m", "k + n"), self.pick(*SCALARS)
        return self.pick(
            "count(*)",
            f"count({any_column})",
            f"{self.pick('sum', 'avg')}({number})",
            f"{self.pick('min', 'max')}({any_column})",
            f"{self.pick('stddev', 'var_pop')}(x)",
            f"{self.pick('min_by', 'max_by')}(s, id)",
            "bool_or(k > 2)",
        )

    def aggregates(self):
        return ", ".join(dict.fromkeys(self.aggregate() for _ in range(3)))

    def sort_key(self, key):
        return key + self.pick("", " DESC", " NULLS LAST", " DESC NULLS FIRST")

    def frame(self, unit, offsets):
        """`offsets` ascend."""
        bounds = [f"{offset} PRECEDING" for offset in reversed(offsets)]
        bounds += ["CURRENT ROW"] + [f"{offset} FOLLOWING" for offset in offsets]
        start, end = sorted(self.rng.choices(range(len(bounds)), k=2))
        start = self.pick(bounds[start], bounds[start], "UNBOUNDED PRECEDING")
        end = self.pick(bounds[end], bounds[end], "UNBOUNDED FOLLOWING")
        return f"{unit} BETWEEN {start} AND {end}"

    def partition(self):
        return self.pick("", "PARTITION BY g ", "PARTITION BY g, s ", "PARTITION BY k % 2 ")

    def total_order(self):
        keys = [*self.some(SCALARS, 0, 2), "id"]
        return self.partition() + "ORDER BY " + ", ".join(map(self.sort_key, keys))

    def range_window(self):
        key, offsets = self.pick(
            ("k", ["1", "3"]),
            ("n", ["7", "20"]),
            ("x", ["0.75", "4"]),
            ("m", ["0.5", "2.4"]),
            ("d", ["1", "31"]),
            ("d", ["INTERVAL 1 DAY", "INTERVAL 30 DAYS"]),
            ("d", ["INTERVAL 1 MONTH"]),
            ("ts", ["INTERVAL 1 HOUR", "INTERVAL 24 HOURS"]),
        )
        return f"{self.partition()}ORDER BY {self.sort_key(key)} {self.frame('RANGE', offsets)}"

    def window_call(self):
        column, nulls = self.pick(*SCALARS), self.pick("", " IGNORE NULLS")
        ties = f"{self.partition()}ORDER BY {self.sort_key(column)}"
        rows = f"{self.total_order()} {self.frame('ROWS', [1, 3, 35])}"
        shift = self.pick(column, f"{column}, {self.pick(0, 2, -1)}", "k, 1, -9", "n, 2, id")
        return self.pick(
            f"{self.pick('rank', 'dense_rank', 'percent_rank', 'cume_dist')}() OVER ({ties})",
            f"{self.pick('row_number()', 'ntile(3)', 'ntile(50)')} OVER ({self.total_order()})",
            f"{self.pick('lag', 'lead')}({shift}){nulls} OVER ({self.total_order()})",
            f"{self.pick('first', 'last', 'last_value')}({column}){nulls} OVER ({rows})",
            f"nth_value({column}, {self.pick(1, 2, 4)}){nulls} OVER ({rows})",
            f"{self.pick(self.aggregate(), self.aggregate(), 'collect_list(s)')} OVER ({rows})",
            f"{self.aggregate()} OVER ({self.range_window()})",
            f"{self.aggregate()} OVER ({self.pick(ties, self.partition())})",
            f"size(collect_set(k) OVER ({ties}))",
        )

    def windows(self):
        calls = ", ".join(dict.fromkeys(self.window_call() for _ in range(3)))
        return Query(f"SELECT id, {calls} FROM t {self.where()}")

    def named_windows(self):
        return Query(
            f"SELECT id, {self.aggregate()} OVER a AS p, lag(k) OVER b AS q, count(*) OVER b AS r "
            f"FROM t WINDOW a AS ({self.range_window()}), b AS ({self.total_order()})"
        )

    def qualify(self):
        call = self.pick(
            f"row_number() OVER ({self.total_order()})",
            f"rank() OVER ({self.partition()}ORDER BY {self.sort_key('k')})",
            f"count(n) OVER ({self.range_window()})",
        )
        test, where = self.pick("= 1", "<= 2", "< 4", "> 1"), self.where()
        return Query(
            f"SELECT id, s FROM t {where} QUALIFY {call} {test}",
            f"SELECT id, s FROM (SELECT *, {call} AS q FROM t {where}) WHERE q {test}",
        )

    def grouping_sets(self):
        a, b, c = self.some(["g", "s", "k % 2", "x", "n > 0"], 3, 3)
        sets = self.pick(
            f"ROLLUP({a}, {b}, {c})",
            f"CUBE({a}, ({b}, {c}))",
            f"{a}, ROLLUP({b}), CUBE({c})",
            f"{a}, {b}, {c} WITH {self.pick('ROLLUP', 'CUBE')}",
            f"GROUPING SETS (({a}, {b}), {c}, (), {c})",
            f"{c}, {b}, {a} GROUPING SETS ({a}, ({b}, {c}))",
            f"GROUPING SETS (ROLLUP({a}, {b}), ({c}, {a}))",
        )
        having = self.pick("", "HAVING count(*) > 1", "HAVING grouping_id() < 5")
        extra = self.pick("count(DISTINCT k)", "rank() OVER (ORDER BY count(n))", "sum(g)")
        if "()" in sets and "grouping_id" in having:
            having = ""  # Spark cannot resolve it where a set repeats.
        return Query(
            f"SELECT {a}, {b}, {c}, grouping({b}), grouping_id(), {self.aggregates()}, "
            f"{extra} AS e FROM t {self.where()} GROUP BY {sets} {having}"
        )

    def joins(self):
        def join(left, table, alias, kinds):
            terms = ["{0}.k = {1}.k", "{0}.s <=> {1}.s", "{0}.n < {1}.n", "{0}.g = {1}.k + 1"]
            on = " AND ".join(self.some(terms, 1, 2)).format(left, alias)
            on += self.pick("", f" AND ({self.condition(self.pick(left, alias) + '.')})")
            return f"{self.pick(*kinds)} JOIN {table} {alias} ON {on}"

        kinds = ["INNER", "LEFT", "RIGHT", "FULL"]
        last = join(self.pick("a", "b"), "u", "c", [*kinds, "SEMI", "ANTI"])
        where = self.pick("", f"WHERE {self.condition(self.pick('a.', 'b.'))}")
        return Query(
            f"SELECT a.id, b.id AS other, b.s FROM t a {join('a', 'u', 'b', kinds)} {last} {where}"
        )

    def set_operations(self):
        def side():
            items = f"{self.pick('g', 'k', 'n', 'm')}, {self.pick('s', 'upper(s)')}"
            return f"SELECT {items} FROM {self.pick('t', 'u')} {self.where()}"

        def operator():
            return self.pick("UNION", "INTERSECT", "EXCEPT") + self.pick("", " ALL")

        return Query(f"{side()} {operator()} {side()} {operator()} {side()}")

    def generators(self):
        outer = self.pick("", "_outer")
        call, names = self.pick(
            (f"explode{outer}(xs)", "a"),
            (f"explode{outer}(kv)", "a, b"),
            (f"posexplode{outer}(xs)", "a, b"),
            (f"posexplode{outer}(kv)", "a, b, c"),
            (f"inline{outer}(ps)", "a, b"),
            ("stack(2, id, j, g)", "a, b"),
            ("json_tuple(j, 'a', 'b')", "a, b"),
        )
        where = self.pick("", "WHERE a IS NOT NULL", "WHERE g > 0")
        view = f"LATERAL VIEW {self.pick('', 'OUTER')} {call} e AS {names}"
        return Query(
            self.pick(
                f"SELECT id, {call} FROM w",
                f"SELECT {call} AS ({names}), g FROM w WHERE id > 2",
                f"SELECT id, e.* FROM w {view} {where}",
                f"SELECT a, sum(z) FROM w {view} LATERAL VIEW explode(xs) f z {where} GROUP BY a",
                f"SELECT id, e.* FROM w, LATERAL {call} e({names}) {where}",
                # Without ON, Spark loses rows that a left join keeps; with it, it refuses maps.
                f"SELECT id, e.* FROM w {view}"
                if "kv" in call
                else f"SELECT id, e.* FROM w LEFT JOIN LATERAL {call} e({names}) ON true",
                f"SELECT id, e.* FROM w LEFT JOIN LATERAL explode{outer}(xs) e(a) ON a > g",
            )
        )

    def pivots(self):
        values = self.pick(
            "g IN (0, 1 AS one, 7)", "s IN ('a', 'b', NULL)", "(g, s) IN ((0, 'a'), (1, 'b') AS p)"
        )
        calls = ["sum(n)", "count(*) AS c", "max(d) AS top", "avg(n) + 1 AS mean", "count(n)"]
        columns = ", ".join(["g", "s", "n", "d", *self.some(["k", "x"], 0, 2)])
        nulls = self.pick("", "INCLUDE NULLS", "EXCLUDE NULLS")
        rows = self.pick(
            "v FOR name IN (g, k AS kay, n)",
            "v FOR name IN (m, k)",
            "(v, z) FOR name IN ((g, x), (n, m) AS second)",
        )
        return Query(
            self.pick(
                f"SELECT * FROM (SELECT {columns} FROM t) "
                f"PIVOT ({', '.join(self.some(calls, 1, 2))} FOR {values})",
                f"SELECT * EXCEPT (ts, s) FROM u UNPIVOT {nulls} ({rows})",
            )
        )

    def subqueries(self):
        link = self.pick(
            "u.g = t.g", "u.k < t.k", "u.g = t.g AND u.n > t.n", "u.s <=> t.s", "u.k > 1"
        )
        rows = f"FROM u WHERE {link}" + self.pick("", f" AND ({self.condition('u.')})")
        scalar = f"(SELECT {self.pick('count(*)', 'max(k)', 'sum(n)', 'count(k) + 1')} {rows})"
        negation = self.pick("", "NOT ")
        test = self.pick(
            f"{negation}EXISTS (SELECT 1 {rows})",
            f"k {negation}IN (SELECT k {rows})",
            f"k < {scalar}",
            f"{negation}EXISTS (SELECT g {rows} GROUP BY g HAVING count(*) > 1)",
        )
        return Query(
            self.pick(
                f"SELECT id FROM t WHERE {test}",
                f"SELECT id FROM t WHERE ({self.condition('t.')}) AND {test}",
                f"SELECT id FROM t WHERE n < 0 OR EXISTS (SELECT 1 {rows})",
                f"SELECT id, {scalar} AS v FROM t",
                f"SELECT id, sum({scalar}) OVER ({self.total_order()}) AS v FROM t",
            )
        )


KINDS = {
    "windows": 100,
    "named_windows": 10,
    "qualify": 20,
    "grouping_sets": 40,
    "joins": 40,
    "set_operations": 20,
    "generators": 40,
    "pivots": 30,
    "subqueries": 50,
}


def make(kind, seed):
    return getattr(Maker(f"{kind} {seed}"), kind)()
