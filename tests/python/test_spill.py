"""Under a small memory limit, each operator spills and gives what it gives in memory."""

import pytest

ROWS = 400_000
SMALL = ("--memory-limit", "48MB", "--threads", "2")
VIEWS = f"""
CREATE TEMPORARY VIEW big AS
  SELECT id, nullif(id * 7919 % 300007, 5) AS k, concat(repeat('x', 60), id * 31 % 250007) AS text,
    if(id % 3 = 0, NULL, array(named_struct('n', id, 's', CAST(id AS STRING)))) AS items
  FROM range({ROWS});
"""
QUERIES = {
    "sort": "SELECT * FROM big ORDER BY text DESC, k NULLS LAST, id",
    "sort with a large limit": "SELECT * FROM big ORDER BY k, id LIMIT 150000",
    "sort on few keys": "SELECT id % 3, text > '' FROM (SELECT * FROM big ORDER BY id % 3)",
    "group": "SELECT text, count(*), max(items), sum(k) FROM big GROUP BY text ORDER BY text",
    "count distinct": "SELECT count(DISTINCT concat(text, text, id)), count(DISTINCT k) FROM big",
    "grouped distinct": "SELECT k, count(DISTINCT text), min(id) FROM big GROUP BY k ORDER BY k",
    "window": """SELECT id, text, row_number() OVER (PARTITION BY id % 2 ORDER BY text, id)
                 FROM big ORDER BY id""",
    "first rows": """SELECT * FROM big
                     QUALIFY row_number() OVER (PARTITION BY text ORDER BY k, id) = 1
                     ORDER BY id""",
    "except": """SELECT * FROM (SELECT text, k FROM big EXCEPT ALL
                 SELECT text, k FROM big WHERE id % 5 > 0) ORDER BY text, k""",
} | {
    f"{kind} join": f"""SELECT * FROM big a {kind} JOIN big b
                        ON a.k = b.id + 1000 AND a.text < b.text AND NOT size(b.items) <=> 2
                        ORDER BY ALL"""
    for kind in ("INNER", "FULL", "ANTI")
}


@pytest.mark.parametrize("name", QUERIES)
def test_query(silt, name):
    sql = VIEWS + QUERIES[name]
    same = silt.output(sql, *SMALL) == silt.output(sql)
    assert same


def test_a_spill_that_cannot_be_written_names_the_cause(silt, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(silt.folder / "missing"))
    done = silt.run(VIEWS + QUERIES["sort"], *SMALL)
    assert done.returncode == 1
    assert "[IO_ERROR] cannot create the spill file" in done.stderr


MERGE = """
MERGE INTO {} t USING (SELECT id * 2 AS id, k, upper(text) AS text, items, id % 3 AS p FROM big) s
  ON t.id = s.id AND t.id > 10
  WHEN MATCHED AND s.k % 10 = 0 THEN DELETE
  WHEN MATCHED AND s.k % 10 = 1 THEN UPDATE SET *
  WHEN MATCHED THEN UPDATE SET text = s.text, k = t.k + s.k
  WHEN NOT MATCHED AND s.k > 100 THEN INSERT *
  WHEN NOT MATCHED BY SOURCE AND t.id % 101 = 0 THEN UPDATE SET text = 'alone';
"""


def test_merge(silt):
    layout = "SET silt.parquet.rowGroupRows = 20000;"
    create = "CREATE TABLE {} PARTITIONED BY (p) AS SELECT *, id % 2 AS p FROM big;"
    silt.sql(VIEWS + layout + create.format("a") + create.format("b"))
    counts = silt.output(VIEWS + layout + MERGE.format("a"), *SMALL)
    assert counts == silt.output(VIEWS + MERGE.format("b"))
    read = "SELECT * FROM {} ORDER BY ALL"
    same = silt.output(read.format("a")) == silt.output(read.format("b"))
    assert same

    twice = f"MERGE INTO a t USING big s ON t.id = least(s.id, {ROWS - 2}) + 1"
    done = silt.run(VIEWS + twice + " WHEN MATCHED THEN UPDATE SET text = s.text", *SMALL)
    assert "DELTA_MULTIPLE_SOURCE_ROW" in done.stderr


@pytest.mark.parametrize("key", ["k % 700", "k % 40", "id div 1000"])
def test_a_partitioned_write_makes_one_file_for_each_partition(silt, key):
    rows = f"SELECT *, repeat(hex(id * id * 7919), 9) AS noise, {key} AS p FROM big"
    silt.output(f"{VIEWS} CREATE TABLE t PARTITIONED BY (p) AS {rows}", *SMALL)
    check = "SELECT count(*), count(DISTINCT p) AS n, sum(id * p), max(noise), max(items) FROM"
    [expected, found, detail] = silt.sql(f"{VIEWS} {check} ({rows}); {check} t; DESCRIBE DETAIL t")
    assert found == expected
    assert detail["numFiles"] <= found["n"] + 1


def test_first_rows_that_outgrow_their_heats(silt):
    query = """SELECT count(*) AS n, count_if(id >= 800000) AS last FROM
               (SELECT id FROM range(1600000) QUALIFY row_number()
                OVER (PARTITION BY lpad(id % 800000, 40) ORDER BY id DESC) = 1)"""
    output = silt.output(query, "--memory-limit", "128MB", "--threads", "2")
    assert output.split() == ["n,last", "800000,800000"]
