"""SHOW FUNCTIONS, DESCRIBE FUNCTION, and the reference page that they make."""

import os
from pathlib import Path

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
