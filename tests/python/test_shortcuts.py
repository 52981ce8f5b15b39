"""Each quick way of running a query gives what the long way gives, on enough rows to be taken."""

import csv
import io
import json

import pytest

ROWS = """
CREATE TEMPORARY VIEW t AS
  SELECT id, CAST(pmod(hash(id), 30000) * 37 AS INT) - 9 AS spread, pmod(hash(id, 1), 5) - 2 AS few,
    nullif(pmod(hash(id, 2), 4), 0) AS sparse, xxhash64(id) AS huge,
    concat('the same long start ', nullif(pmod(hash(id, 3), 20000), 7)) AS text,
    array(pmod(hash(id, 4), 3)) AS items
  FROM range(150000);
"""


def same_output(silt, quick, long):
    return silt.output(ROWS + quick, "--threads", "3") == silt.output(ROWS + long, "--threads", "1")


@pytest.mark.parametrize(
    "window",
    [
        "spread ORDER BY id DESC",
        "text ORDER BY sparse DESC NULLS FIRST, few",
        "sparse, few ORDER BY text NULLS LAST",
        "items, spread ORDER BY items, huge",
        "huge ORDER BY 1 + 1",
    ],
)
def test_first_rows(silt, window):
    query = f"""SELECT count(*), sum(hash(id)), max(n) FROM
                (SELECT *, row_number() OVER (PARTITION BY {window}) AS n FROM t) WHERE """
    assert same_output(silt, query + "n = 1", query + "n + few - few = 1")


@pytest.mark.parametrize("columns", ["id", "id, items", "id, text, huge, huge + 1, sparse"])
def test_first_rows_that_tie_over_many_rounds(silt, columns):
    query = f"""SET silt.batchRows = 8; SELECT count(*), sum(hash({columns})) FROM
                (SELECT *, row_number() OVER (PARTITION BY spread % 999 ORDER BY few) AS n FROM t)
                WHERE """
    assert same_output(silt, query + "n = 1", query + "n + few - few = 1")


def test_a_filter_that_keeps_more_than_first_rows(silt):
    counts = {"n < 2": 3, "n <= 2": 6, "n = 2": 3, "n >= 1": 9, "n <> 1": 6, "n = 1 OR id = 8": 4}
    for test, count in counts.items():
        numbered = "SELECT id, row_number() OVER (PARTITION BY id % 3 ORDER BY id) n FROM range(9)"
        assert len(silt.sql(f"SELECT * FROM ({numbered}) WHERE {test}")) == count


@pytest.mark.parametrize("keys", ["few DESC, spread", "few, spread DESC, huge", "few, few, text"])
def test_integer_sort_keys_share_a_word(silt, keys):
    query = "SELECT id FROM t ORDER BY "
    assert same_output(silt, query + keys, query + keys.replace("few", "CAST(few AS DOUBLE)"))


@pytest.mark.parametrize("key", ["spread", "nullif(spread, -9)", "id DIV 2 * 999", "text"])
def test_groups_of_several_threads_are_merged(silt, key):
    query = """SELECT count(*), sum(hash(n, total, kinds)) FROM
               (SELECT count(*) n, sum(id) total, count(DISTINCT few) kinds FROM t GROUP BY {})"""
    assert same_output(silt, query.format(key), query.format(f"array({key})"))


VALUES = {
    "whole": "shiftright(xxhash64(id), CAST(id % 64 AS INT))",
    "least": "-9223372036854775808 + id % 2 * 9223372036854775807",
    "small": "nullif(hash(id) % 1000, 3)",
    "cents": "CAST(hash(id) % 300 / 100 AS DECIMAL(9, 2))",
    "micros": "CAST(xxhash64(id) % 999999999999 / 7 AS DECIMAL(18, 6))",
    "short": "hash(id) % 100000 / pow(10, id % 14 - 3)",
    "real": "hash(id) / 7e3",
    "flag": "id % 3 = 0",
    "day": "date_add(DATE '2000-01-01', hash(id) % 700000)",
    "text": """concat(repeat('a', id % 37), elt(id % 7 + 1, '', ',', '"', '\\n', 'é', '\\\\', 'b'),
                      repeat('z', id % 5 + 1))""",
}


def test_files_spell_values_as_cast_does(silt):
    values = ", ".join(f"{value} AS {name}" for name, value in VALUES.items())
    texts = ", ".join(f"CAST({value} AS STRING) AS {name}" for name, value in VALUES.items())
    expected = silt.arrow(f"SELECT {texts} FROM range(5000)").to_pylist()
    query = f"SELECT {values} FROM range(5000)"
    lines = csv.DictReader(io.StringIO(silt.output(query, "--format", "csv")))
    assert [{name: text or None for name, text in row.items()} for row in lines] == expected
    printed = silt.output(query, "--format", "jsonl").splitlines()
    objects = [json.loads(line, parse_int=str, parse_float=str) for line in printed]
    assert [row | {"flag": json.dumps(row["flag"])} for row in objects] == expected
