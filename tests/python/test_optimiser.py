"""What the optimiser makes of a query, as EXPLAIN and unreadable data show it."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def plan(silt, query):
    return [row["plan"].strip() for row in silt.sql(f"EXPLAIN {query}")]


def steps(silt, query, word):
    return [line for line in plan(silt, query) if line.startswith(word)]


@pytest.fixture
def star(silt):
    silt.output(
        """CREATE TABLE sales PARTITIONED BY (day) AS
          SELECT id, id % 4 AS day, id % 100 AS item FROM range(20000);
        CREATE TABLE days AS SELECT id AS day, 'day ' || id AS name FROM range(4);
        CREATE TABLE items AS SELECT id AS item, id % 10 AS kind FROM range(100)"""
    )
    return silt


def test_comma_joins_get_keys_and_hold_the_small_side(star):
    query = "SELECT id FROM days d, items i, sales s WHERE s.day = d.day AND s.item = i.item"
    assert all(" on " in join for join in steps(star, query, "Join"))
    assert "sales" in steps(star, query, "Scan")[0]


def test_a_wide_file_of_few_rows_is_held(star):
    path = star.folder / "wide.parquet"
    pq.write_table(pa.table({f"c{i}": range(2000) for i in range(100)}), path)
    query = f"SELECT id FROM parquet.`{path}` w JOIN sales s ON s.id = w.c0"
    assert "sales" in steps(star, query, "Scan")[0]


@pytest.mark.parametrize(("test", "join"), [("EXISTS", "semi"), ("NOT EXISTS", "anti")])
def test_a_large_subquery_is_streamed(star, test, join):
    query = f"SELECT * FROM days d WHERE {test} (SELECT 1 FROM sales s WHERE s.day = d.day)"
    assert steps(star, query, "Join") == [f"Join right {join} on (day = day)"]


def test_terms_are_derived(star):
    query = """SELECT id FROM sales s LEFT JOIN items i ON s.item = i.item
        WHERE (i.item = 5 AND kind = 5 AND day = 1) OR (i.item = 5 AND kind = 6 AND day = 2)"""
    [sales] = [line for line in steps(star, query, "Scan") if "sales" in line]
    assert steps(star, query, "Join")[0].startswith("Join inner")
    assert "2 files skipped" in sales
    assert "(item = 5)" in sales


def test_a_join_skips_files_by_its_keys(star):
    for file in star.folder.glob("wh/**/sales/day=[013]/*.parquet"):
        file.write_bytes(b"damaged")
    query = "SELECT count(id) AS n FROM sales JOIN days USING (day) WHERE name = 'day {}'"
    assert star.sql(query.format(2)) == [{"n": 5000}]
    assert star.run(query.format(1)).returncode == 1


def test_unread_fields_are_not_decoded(silt):
    path = silt.folder / "nested.parquet"
    rows = [{"a": 1, "b": {"c": 2, "d": "x" * 50}}, None]
    pq.write_table(pa.table({"s": rows}), path)
    unread = pq.read_metadata(path).row_group(0).column(2)
    with path.open("r+b") as file:
        file.seek(unread.dictionary_page_offset)
        file.write(b"\xff" * unread.total_compressed_size)
    found = silt.sql(f"SELECT s.a FROM parquet.`{path}` WHERE s.b.c = 2 ORDER BY s.b.c")
    assert found == [{"a": 1}]
    assert silt.run(f"SELECT s.a, s.b FROM parquet.`{path}`").returncode == 1


def test_a_with_query_gives_each_reader_the_same_rows(silt):
    query = "WITH c AS (SELECT id FROM range(900000) LIMIT 3) SELECT * FROM c JOIN c d USING (id)"
    assert len(steps(silt, query, "Stored rows")) == 2


@pytest.mark.parametrize(
    ("test", "extra", "count"),
    [("IN", 0, 500000), ("NOT IN", 0, 499999), ("NOT IN", "NULL", 0)],
)
def test_a_subquery_too_large_for_a_set(silt, test, extra, count):
    query = f"""SELECT count(*) FROM (SELECT nullif(id, 7) * 1000003 AS v FROM range(1000000))
        WHERE v {test} (SELECT id * 2000006 FROM range(3000000) UNION ALL SELECT {extra})"""
    assert silt.output(query, "--memory-limit", "64MB").split()[-1] == str(count)


@pytest.mark.parametrize("key", ["id % 5000 - 2500", "-(id div 2)", "id * id % 5000000011"])
def test_integer_keys_however_they_are_spread(silt, key):
    keys = f"(SELECT nullif({key}, 9) AS k FROM range(300000))"
    [numbers, texts] = silt.sql(
        ";".join(
            f"SELECT count(*) AS groups, sum(n * n) AS squares FROM"
            f" (SELECT count(*) AS n FROM {keys} GROUP BY {by})"
            for by in ["k", "string(k)"]
        )
    )
    assert numbers == texts


def test_many_relations_and_subqueries(silt):
    count = 300
    tables = ", ".join(f"range(3) t{i}" for i in range(count))
    keys = " AND ".join(f"t{i}.id = t{i + 1}.id" for i in range(count - 1))
    assert silt.sql(f"SELECT count(*) AS n FROM {tables} WHERE {keys}") == [{"n": 3}]
    total = " + ".join(["(SELECT count(*) FROM range(9) WHERE id < t.id)"] * count)
    assert silt.sql(f"SELECT sum({total}) AS n FROM range(3) t") == [{"n": 3 * count}]


def test_a_long_join_in_any_order(silt):
    count = 120
    tables = ", ".join(f"range(9) t{i * 49 % count}" for i in range(count))
    keys = " AND ".join(f"t{i}.id = t{i + 1}.id" for i in range(count - 1))
    query = f"SELECT count(*) AS n FROM {tables} WHERE {keys}"
    assert all(" on " in join for join in steps(silt, query, "Join"))
    assert silt.sql(query) == [{"n": 9}]


@pytest.mark.parametrize(
    ("test", "count"),
    [
        ("EXISTS (SELECT 1 FROM t b WHERE b.g = a.g AND b.id > a.id + 299990)", 9),
        ("NOT EXISTS (SELECT 1 FROM t b WHERE b.g = a.g AND a.id > b.id)", 3),
        ("k NOT IN (SELECT k - 30 FROM t b WHERE b.g = a.g)", 20),
        ("k NOT IN (SELECT k FROM t b WHERE b.g = a.g + 1)", 199999),
    ],
)
def test_subqueries_over_few_large_groups(silt, test, count):
    rows = "SELECT id, id % 3 AS g, nullif(id, 4) AS k FROM range(300000)"
    query = f"WITH t AS ({rows}) SELECT count(*) AS n FROM t a WHERE {test}"
    assert any("Aggregate" in step or "keys of NOT IN" in step for step in plan(silt, query))
    assert silt.sql(query) == [{"n": count}]
