"""SHOW FUNCTIONS, DESCRIBE FUNCTION, the reference page that they make, and pruning by expressions."""

import os
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "functions.md"
TABLE_HEAD = "| Function | Kind | Gives |\n| --- | --- | --- |\n"


def names(silt, sql):
    return [row["function"] for row in silt.sql(sql)]


def test_show_functions(silt):
    everything = names(silt, "SHOW FUNCTIONS")
    assert everything == sorted(set(everything))
    assert {"+", "sum", "transform", "upper"} <= set(everything)
    assert names(silt, "SHOW SYSTEM FUNCTIONS LIKE 'TRANSFORM_*s|ab*s'") == [
        "abs",
        "transform_keys",
        "transform_values",
    ]
    assert names(silt, "SHOW FUNCTIONS trim") == ["trim"]
    assert names(silt, "SHOW USER FUNCTIONS") == []


def test_describe_function(silt):
    assert [row["function_desc"] for row in silt.sql("DESC FUNCTION EXTENDED ISNAN")] == [
        "Function: isnan",
        "Kind: scalar",
        "Usage: isnan(float) -> boolean - Whether the value is NaN.",
    ]
    assert silt.sql("DESCRIBE FUNCTION >>>")[0] == {"function_desc": "Function: >>>"}
    silt.fails("DESCRIBE FUNCTION nothing", "UNRESOLVED_ROUTINE")


def test_the_reference_page_lists_every_function(silt):
    """UPDATE_DOCS=1 rewrites the page."""
    script = ";".join(f"DESCRIBE FUNCTION `{name}`" for name in names(silt, "SHOW FUNCTIONS"))
    lines = [row["function_desc"].split(": ", 1)[1].replace("|", "\\|") for row in silt.sql(script)]
    page = PAGE.read_text().split(TABLE_HEAD)[0] + TABLE_HEAD
    for kind, usage in zip(lines[1::3], lines[2::3], strict=True):
        call, description = usage.split(" - ", 1)
        page += f"| `{call}` | {kind} | {description.removesuffix('.')} |\n"
    if os.environ.get("UPDATE_DOCS"):
        PAGE.write_text(page)
    assert PAGE.read_text() == page, "run this test with UPDATE_DOCS=1"


@pytest.mark.parametrize(
    "condition",
    [
        "s.inner.n = 15",
        "s.inner.n BETWEEN 15 AND 15.5",
        "CAST(ts AS DATE) = '2024-01-16'",
        "CAST(ts AS DATE) BETWEEN '2024-01-16' AND DATE '2024-01-16'",
        "day = TIMESTAMP '2024-01-16 00:00:00'",
        "day > TIMESTAMP '2024-01-15 12:00:00' AND day IN (DATE '2024-01-16', '2025-01-01')",
        "p * 2 BETWEEN 1 AND 3 AND s.inner.n % 10 = 5",
        "exists(array(1), x -> x = p) AND s.inner.n % 10 = 5",
    ],
)
def test_expressions_skip_files(silt, condition):
    silt.output(
        "CREATE TABLE t PARTITIONED BY (p) AS SELECT id div 10 AS p, day, "
        "day + INTERVAL 5 HOURS AS ts, named_struct('inner', named_struct('n', id)) AS s "
        "FROM (SELECT id, DATE '2024-01-01' + int(id) AS day FROM range(30))"
    )
    query = f"SELECT s.inner.n FROM t WHERE {condition}"
    assert silt.sql(query) == [{"n": 15}]
    assert "1 files read, 2 files skipped" in silt.output("EXPLAIN " + query)
