"""Groups and joins with enough keys to be sharded or indexed on every thread."""

import pytest

ROWS = 240_000
THREADS = ("--threads", "3")
# Too little for shards, so each worker keeps one table.
UNSHARDED = ("--threads", "3", "--memory-limit", "190MB")
VIEWS = f"""
CREATE TEMPORARY VIEW t AS
  SELECT id, n, if(id % 7 = 0, NULL, (id % 200 - 100) * pow(40, id DIV 50000))::BIGINT AS amount,
    ARRAY('a', NULL, 'a much longer label')[id % 3] AS label
  FROM (SELECT id, id * 7919 % 90001 AS n FROM range(0, {ROWS}, 1, 4));
"""
CALLS = """count(*), sum(amount), avg(amount::DECIMAL(30, 2)), min(amount / 3), max(label),
           max_by(id, id) FILTER (WHERE amount > 0)"""
KEYS = {
    "close integers": "nullif(n - 45000, 9)::INT",
    "far integers": "n * 1000000007 - 5",
    "strings": "repeat('x', n % 80) || nullif(n, 3)",
    "several": "n DIV 2, label, n % 2 = 0",
    "reals": "if(id % 2 = 0, n / 4, -(-n / 4))",
}


def digest(query):
    return f"SELECT count(*), sum(hash(*)) FROM ({query})"


@pytest.mark.parametrize("name", KEYS)
def test_shards_give_what_one_table_does(silt, name):
    sql = VIEWS + digest(f"SELECT {KEYS[name]}, {CALLS} FROM t GROUP BY {KEYS[name]}")
    assert silt.output(sql, *THREADS) == silt.output(sql, *UNSHARDED)


@pytest.mark.parametrize(
    ("groups", "rows", "memory"),
    [(50_021, 700_000, "2GB"), (270_001, 3_000_000, "2GB"), (1_000_003, 2_000_006, "64MB")],
    ids=["few after all", "handed over on the way", "spilled"],
)
def test_shards_keep_the_order_of_a_split(silt, groups, rows, memory):
    sql = f"""SELECT count(*) = {groups} AND sum(n) = {rows} AND every(is_ordered) AS right FROM (
                SELECT count(*) AS n, first(id) = min(id) AND last(id) = max(id) AS is_ordered
                FROM range(0, {rows}, 1, 1) GROUP BY id * 7919 % {groups})"""
    assert silt.output(sql, "--threads", "1", "--memory-limit", memory).split() == ["right", "true"]


@pytest.mark.parametrize("others", ["", ", count(*), sum(DISTINCT n) FILTER (WHERE id < 0)"])
def test_count_distinct(silt, others):
    counted = "count(DISTINCT nullif(n, 4))"
    sql = f"{VIEWS} SELECT label, {counted} AS n {others} FROM t GROUP BY label ORDER BY label"
    listed = sql.replace(counted, "size(collect_set(nullif(n, 4)))")
    assert silt.output(sql, *THREADS) == silt.output(listed)


@pytest.mark.parametrize("kind", ["INNER", "FULL", "SEMI"])
@pytest.mark.parametrize("equals", ["=", "<=>"])
@pytest.mark.parametrize("key", ["nullif(id, 8)", "id DIV 2", "id * 1000003"])
def test_a_key_of_two_columns_matches_as_its_text_does(silt, kind, equals, key):
    sides = f"""
      CREATE TEMPORARY VIEW a AS SELECT {key} AS k, nullif(id % 5, 2) AS j FROM range(60000);
      CREATE TEMPORARY VIEW b AS SELECT {key} AS k, nullif(id % 4, 2) AS j FROM range(5, 40000);"""
    text = "{0}.k || '/' || {0}.j" if equals == "=" else "to_json(struct({0}.k, {0}.j))"
    conditions = (
        f"a.k {equals} b.k AND a.j {equals} b.j",
        f"{text.format('a')} = {text.format('b')}",
    )
    first, second = (
        silt.output(sides + digest(f"SELECT * FROM a {kind} JOIN b ON {on}"), *THREADS)
        for on in conditions
    )
    assert first == second
