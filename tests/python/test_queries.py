"""Queries: the optimiser against SQLite, what EXPLAIN shows, long statements and refusals."""

import random
import sqlite3

import pytest
from rows import assert_same_rows

COLUMNS = ["a", "b", "c"]
TABLES = ["t0", "t1", "t2"]


class QueryMaker:
    """Random queries that mean the same in SQLite. Each gives the integer columns a, b and c."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def value(self, columns):
        x, y = self.random.choice(columns), self.random.choice(columns)
        small = self.random.randrange(4)
        choices = [x, x, x, f"coalesce({x}, {small})", f"({x} + {y})", f"({small} + 0)"]
        return self.random.choice([*choices, f"CASE WHEN {x} IS NULL THEN 1 ELSE {y} END"])

    def term(self, columns):
        x, y = self.value(columns), self.value(columns)
        small, table = self.random.randrange(4), self.random.choice(TABLES)
        return self.random.choice(
            [
                f"{x} = {y}",
                f"{x} <= {y}",
                f"{x} <> {small}",
                f"{x} IS NULL",
                f"{x} IS NOT NULL",
                f"({x} > {small} OR {y} IS NULL)",
                f"{x} IN (SELECT a FROM {table})",
                f"{x} NOT IN (SELECT b FROM {table} WHERE b > {small})",
                f"({x}, {y}) NOT IN (SELECT a, b FROM {table} WHERE c = {small})",
                f"({x}, {y}) IN (SELECT a, b FROM {table})",
                f"NOT ({x} = {small} OR {y} IN (SELECT a FROM {table} WHERE c = {small}))",
            ]
        )

    def condition(self, columns):
        return " AND ".join(self.term(columns) for _ in range(self.random.randint(1, 2)))

    def select(self, columns, source):
        items = ", ".join(f"{self.value(columns)} AS {name}" for name in COLUMNS)
        where = f" WHERE {self.condition(columns)}" if self.random.random() < 0.6 else ""
        return f"SELECT {items} FROM {source}{where}"

    def join(self, left, right):
        columns = [f"{side}.{name}" for side in "lr" for name in COLUMNS]
        kind = self.random.choice(["INNER", "LEFT", "RIGHT", "FULL"])
        on = f"l.{self.random.choice(COLUMNS)} = r.{self.random.choice(COLUMNS)}"
        on = self.random.choice([on, f"{on} AND {self.condition(columns)}", self.term(columns)])
        return self.select(columns, f"({left}) l {kind} JOIN ({right}) r ON {on}")

    def query(self, depth):
        if depth == 0:
            return self.select(COLUMNS, self.random.choice(TABLES))
        first, second = self.query(depth - 1), self.query(self.random.randrange(depth))
        operator = self.random.choice(["UNION ALL", "UNION", "EXCEPT", "INTERSECT"])
        inner = self.random.choice(
            [
                self.join(first, second),
                self.join(first, second),
                self.join(second, first),
                f"SELECT * FROM ({first}) {operator} SELECT * FROM ({second})",
                f"SELECT a, count(*) AS b, max(c) AS c FROM ({first}) GROUP BY a",
                f"SELECT min(a) AS a, count(b) AS b, max(c) AS c FROM ({first})",
                f"SELECT DISTINCT a, b, 1 AS c FROM ({first})",
                f"SELECT a, b, rank() OVER (PARTITION BY a ORDER BY c) AS c FROM ({first})",
                f"SELECT * FROM ({first}) ORDER BY a, b DESC, c LIMIT 4 OFFSET 1",
            ]
        )
        return self.select(COLUMNS, f"({inner})")


@pytest.mark.parametrize("seed", range(3))
def test_optimised_queries_give_what_sqlite_gives(silt, seed):
    maker = QueryMaker(seed)
    database = sqlite3.connect(":memory:")
    setup = []
    for size, table in enumerate(TABLES, start=2):
        setup.append(f"CREATE TABLE {table} (a INT, b INT, c INT)")
        for _ in range(size):
            cells = [maker.random.choices(["NULL", "0", "1", "2", "3"], k=3) for _ in range(3)]
            rows = ", ".join(f"({', '.join(row)})" for row in cells)
            setup.append(f"INSERT INTO {table} VALUES {rows}")
    database.executescript(";".join(setup))
    queries = [f"SELECT {n} AS n, * FROM ({maker.query(1 + n % 3)})" for n in range(100)]

    silt.output(";".join(setup))
    found = [tuple(row.values()) for row in silt.sql(";".join(queries))]
    for n, query in enumerate(queries):
        assert_same_rows([row for row in found if row[0] == n], database.execute(query), query)


def test_a_term_that_can_fail_sees_no_row_that_it_would_not_have(silt):
    rows = silt.sql("""
        CREATE TABLE t AS SELECT * FROM VALUES (1, '1'), (2, 'x') v(id, code);
        CREATE TABLE u AS SELECT 1 AS id, 1 AS n;
        SELECT t.id FROM t JOIN u ON t.id = u.id WHERE CAST(code AS INT) = 1;
        SELECT t.id FROM t JOIN u ON t.id = u.id WHERE CAST(code AS INT) = n;
        SELECT id FROM t SEMI JOIN u USING (id) WHERE CAST(code AS INT) = 1;
        SELECT id FROM (SELECT *, CAST(code AS INT) AS n FROM t WHERE id = 1) WHERE n = 1;
        SELECT id FROM (SELECT * FROM t ORDER BY id LIMIT 1) WHERE CAST(code AS INT) = 1;
        SELECT max(id) AS id FROM t GROUP BY code HAVING max(id) = 1 AND CAST(code AS INT) = 1""")
    assert rows == [{"id": 1}] * 6


@pytest.fixture
def explain(silt):
    silt.output("CREATE TABLE small AS SELECT 150L AS id; CREATE TABLE t (id BIGINT, v STRING)")
    for start in (0, 100, 200):
        silt.output(f"INSERT INTO t SELECT id, string(id) FROM range({start}, {start + 100})")
    return lambda sql: [row["plan"].strip() for row in silt.sql("EXPLAIN " + sql)]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT v FROM t WHERE id = 150",
        "SELECT v FROM t WHERE id IN (SELECT id FROM small)",
        "SELECT v FROM t WHERE id = (SELECT max(id) FROM small)",
        "SELECT * FROM (SELECT id AS k, count(*) FROM t GROUP BY id) WHERE k = 150",
        "SELECT * FROM (SELECT id FROM t UNION ALL SELECT 1) WHERE id = 150",
        "SELECT * FROM t LEFT JOIN small USING (id) WHERE t.id = 150",
        "SELECT * FROM small s LEFT JOIN t ON s.id = t.id AND t.id = 150",
        "WITH w AS (SELECT *, rank() OVER (PARTITION BY id ORDER BY v) r FROM t) "
        "SELECT * FROM w WHERE id = 150 AND r = 1",
    ],
)
def test_filters_reach_the_scan(explain, sql):
    (scan,) = [line for line in explain(sql) if line.startswith("Scan t ")]
    assert "1 files read, 2 files skipped; 100 rows read, 200 rows skipped" in scan


def test_the_plan_reads_and_holds_little(explain):
    assert explain("SELECT id FROM (SELECT *, upper(v) FROM t)")[-1].endswith("; columns id")
    assert "keeps 7 rows" in explain("SELECT v FROM t ORDER BY id LIMIT 5 OFFSET 2")[1]
    join, streamed, held = explain("SELECT v FROM small s LEFT JOIN t ON s.id = t.id")
    assert join.startswith("Join right")
    assert streamed.startswith("Scan t ") and held.startswith("Scan small ")


def numbered(form, count, separator):
    return separator.join(form.format(i, i + 1) for i in range(count))


LONG_QUERIES = {
    "ors": (f"SELECT * FROM range(20) WHERE {numbered('id = {1} * 2', 10_000, ' OR ')}", 9),
    "unions": (numbered("SELECT {}", 1000, " UNION ALL "), 1000),
    "rows": ("VALUES " + numbered("({}, 'x')", 100_000, ", "), 100_000),
    "columns": (f"SELECT DISTINCT {numbered('id + {0} AS c{0}', 5000, ', ')} FROM range(3)", 3),
    "doubling": (
        "WITH t0 AS (SELECT 1), "
        + numbered("t{1} AS (TABLE t{0} UNION TABLE t{0})", 50, ", ")
        + " TABLE t50",
        1,
    ),
}


@pytest.mark.parametrize("name", LONG_QUERIES)
def test_long_statements_run(silt, name):
    query, count = LONG_QUERIES[name]
    assert silt.sql(f"SELECT count(*) AS n FROM ({query})") == [{"n": count}]


@pytest.mark.parametrize(
    "start", ["(", "NOT ", "- ", "a[", "CASE WHEN ", "a + ", "* FROM (SELECT "]
)
def test_deep_nesting_is_refused(silt, start):
    silt.fails("SELECT " + start * 50_000 + "1", "LIMIT_EXCEEDED")


@pytest.mark.parametrize(
    ("sql", "name"),
    [
        ("FROM range(1) |> SELECT id", "|>"),
        ("EXECUTE IMMEDIATE 'SELECT 1' INTO n", "INTO"),
    ],
)
def test_what_is_not_built_is_refused_by_name(silt, sql, name):
    assert name in silt.fails(sql, "UNSUPPORTED_FEATURE")


def test_a_malformed_file_names_only_its_own_line(silt):
    (silt.folder / "a.csv").write_text("a,b\n1,2\n1,2,3\n")
    assert " pos " not in silt.fails("SELECT * FROM read_files('a.csv')", "MALFORMED_CSV_RECORD")


@pytest.mark.parametrize(
    ("call", "meant"),
    [("uper('a')", "upper"), ("row_numbr() OVER ()", "row_number"), ("explod(1)", "explode")],
)
def test_an_unknown_function_gets_a_suggestion(silt, call, meant):
    assert f"`{meant}`?; line 1 pos 7" in silt.fails(f"SELECT {call}", "UNRESOLVED_ROUTINE")


def test_qualify_reads_aliases_and_aggregates(silt):
    rows = silt.sql(
        """SELECT id % 3 AS k, sum(id) AS id, rank() OVER (ORDER BY id % 3) AS r FROM range(9)
           GROUP BY k QUALIFY r > 1 AND row_number() OVER (ORDER BY id DESC, count(*)) = 1"""
    )
    assert rows == [{"k": 2, "id": 15, "r": 3}]


def test_a_repeatable_sample_is_the_same_each_time(silt):
    sql = "SELECT count(*) n, sum(id) s FROM range(500000) TABLESAMPLE (10 PERCENT) REPEATABLE (7)"
    rows = silt.sql(f"{sql}; {sql}")
    assert rows[0] == rows[1] and 49_000 < rows[0]["n"] < 51_000


def test_errors_say_where_and_what_was_meant(silt):
    message = silt.fails("SELECT 1;\nSELECT 'é',\n  nmae FROM VALUES (1, 2) t(id, name)", "UNRES")
    assert "[`name`, `id`]; line 3 pos 2" in message
    assert "'3': expected ); line 1 pos 15" in silt.fails("SELECT 'é', (1 3)", "PARSE_SYNTAX_ERROR")


def test_statements_before_a_syntax_error_run(silt):
    silt.fails("CREATE TABLE t AS SELECT 1 AS a; SELECT 'never closed", "PARSE_SYNTAX_ERROR")
    assert silt.sql("TABLE t") == [{"a": 1}]


def test_views_keep_the_meaning_of_their_names(silt):
    rows = silt.sql("""
        CREATE TABLE t AS SELECT 1 AS a;
        CREATE TEMP VIEW t (b) AS SELECT a + 1 FROM t;
        CREATE TEMP VIEW v AS SELECT b + 1 AS c FROM t;
        WITH t AS (SELECT 0 AS b) SELECT v.c, default.t.a FROM v, default.t""")
    assert rows == [{"c": 3, "a": 1}]
    silt.fails(
        """CREATE TEMP VIEW v AS SELECT 1; CREATE TEMP VIEW w AS TABLE v;
        CREATE OR REPLACE TEMP VIEW v AS TABLE w""",
        "RECURSIVE_VIEW",
    )


def test_each_spelling_of_time_travel(silt):
    path = silt.folder / "p"
    silt.output(f"CREATE TABLE t LOCATION '{path}' AS SELECT 0 AS a; INSERT OVERWRITE t VALUES (1)")
    for old in [
        "t@v0",
        "t FOR VERSION AS OF 0",
        "t SYSTEM_VERSION AS OF '0'",
        f"delta.`{path}@v0`",
    ]:
        assert silt.sql(f"SELECT x.a FROM {old} x") == [{"a": 0}]
    silt.fails("SELECT * FROM t@20010101000000000", "DELTA_TIMESTAMP_EARLIER")
    silt.fails("WITH w AS (TABLE t) SELECT * FROM w VERSION AS OF 0", "UNSUPPORTED_FEATURE.TIME")


def test_a_char_column_compares_without_its_padding(silt):
    silt.output("CREATE TABLE t (c CHAR(3), d CHAR(5)); INSERT INTO t VALUES ('é', 'é')")
    rows = silt.sql("SELECT c FROM t WHERE c = 'é' AND d = c AND c IN ('é      ', 'x')")
    assert rows == [{"c": "é  "}]


def test_row_ids_follow_the_rows(silt):
    rows = "SELECT id, monotonically_increasing_id() AS n FROM range(1000000)"
    steps = f"SELECT n - lag(n) OVER (ORDER BY id) AS step FROM ({rows})"
    assert silt.sql(f"SELECT min(step) AS least FROM ({steps})") == [{"least": 1}]
    first = silt.sql("SELECT monotonically_increasing_id() AS n FROM range(3)")
    assert first == [{"n": 0}, {"n": 1}, {"n": 2}]


def test_grouping_by_a_map(silt):
    rows = "VALUES (map(1, 'a', 2, 'b')), (map(2, 'b', 1, 'a')), (map(1, 'a')), (NULL) v(m)"
    groups = f"SELECT m, count(*) AS n FROM {rows} GROUP BY m"
    query = f"SELECT m[2] AS two, n FROM ({groups}) ORDER BY n"
    assert silt.sql(query) == [{"two": None, "n": 1}, {"two": None, "n": 1}, {"two": "b", "n": 2}]


def test_names_leave_out_schemas_and_follow_rewrites(silt):
    [row] = silt.sql(
        "SELECT from_json(j, 'a INT'), to_char(d, 'y') FROM VALUES ('{}', DATE'2024-01-01') v(j, d)"
    )
    assert list(row) == ["from_json(j)", "date_format(d, y)"]
