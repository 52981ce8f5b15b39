"""Runs tests/sql/**/*.slt: SQL beside the rows that Spark gives.

Blank lines separate records, and `#` lines before a record are comments. Each record runs in its
own process; ${TMP} is a folder that lasts for the file. A record's first line is one of:

    statement ok             then SQL
    statement error REGEX    then SQL, which must fail with REGEX in its message
    query [COLUMN...]        then SQL, ----, and a JSON array for each row, of all columns or
                             those named; order matters only if the SQL has ORDER BY
    file RELATIVE_PATH       then ----, and the content of a file to write under ${TMP}
"""

import json
import re
from decimal import Decimal
from pathlib import Path

import pytest
from rows import assert_same_rows, canonical

FOLDER = Path(__file__).parent.parent / "sql"
SETTINGS = {
    "plain": "",
    "tiny-batches-no-copying": "SET silt.batchRows = 3; SET silt.edit.copy = false;\n",
}


def records(text):
    """Yields each record's line number and lines."""
    lines = []
    for number, line in enumerate([*text.split("\n"), ""], start=1):
        if not line.strip():
            if lines:
                yield number - len(lines), lines
            lines = []
        elif lines or not line.startswith("#"):
            lines.append(line)


def split_at_dashes(lines):
    dashes = lines.index("----")
    return "\n".join(lines[:dashes]), lines[dashes + 1 :]


def check_query(silt, sql, columns, expected_lines):
    expected = [json.loads(line, parse_float=Decimal) for line in expected_lines]
    actual = [[row[name] for name in columns or row] for row in silt.sql(sql)]
    if re.search(r"\bORDER\s+BY\b", sql, re.IGNORECASE):
        assert canonical(actual) == canonical(expected)
    else:
        assert_same_rows(actual, expected)


def run_record(silt, settings, first_line, body):
    match first_line.split():
        case ["statement", "ok"]:
            silt.output(settings + "\n".join(body))
        case ["statement", "error", _, *_]:
            done = silt.run(settings + "\n".join(body))
            assert done.returncode == 1, done.stderr
            assert re.search(first_line.split(maxsplit=2)[2], done.stderr, re.IGNORECASE)
        case ["query", *columns]:
            sql, expected = split_at_dashes(body)
            check_query(silt, settings + sql, columns, expected)
        case ["file", name]:
            path = silt.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes("".join(line + "\n" for line in split_at_dashes(body)[1]).encode())
        case _:
            raise ValueError(f"unknown record: {first_line}")


@pytest.mark.parametrize("mode", SETTINGS)
@pytest.mark.parametrize(
    "path", sorted(FOLDER.rglob("*.slt")), ids=lambda path: str(path.relative_to(FOLDER))
)
def test_file(silt, path, mode):
    text = path.read_bytes().decode().replace("${TMP}", str(silt.folder))
    for number, lines in records(text):
        try:
            run_record(silt, SETTINGS[mode], lines[0], lines[1:])
        except AssertionError as failure:
            failure.add_note(f"at {path}:{number}\n" + "\n".join(lines))
            raise
