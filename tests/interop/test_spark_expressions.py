"""Random expressions have the same type, values and error class in Silt as in Spark.

Spark runs no job here: its optimiser computes a projection of VALUES by itself.
"""

import json
import math
import re
from typing import NamedTuple
from unittest import mock

import expressions
import pytest

ZONES = ["UTC", "America/Los_Angeles", "Asia/Kolkata"]
SEEDS = range(8)
EXPRESSIONS_PER_QUERY = 25
# Their values depend on the moment, the session or chance.
UNREPEATABLE = re.compile(r"rand.*|uuid|shuffle|uniform|now|cur.*|local.*|.*user|version|.*_id")
REFUSALS = {
    "DATATYPE_MISMATCH",
    "NON_FOLDABLE_ARGUMENT",
    "INVALID_ESCAPE_CHAR",
    "INVALID_OPTIONS",
    "WRONG_NUM_ARGS",
    "INTERNAL_ERROR",
    "unclassed",
}
NUMBER = re.compile(r"(\d+\.\d+(?:E-?\d+)?)")


class Answer(NamedTuple):
    """An error's class, or the type and each row's value as text."""

    error: str | None = None
    type: str | None = None
    values: tuple = ()


def query(texts, row):
    """One column, in which each expression has its type and its value in hexadecimal."""
    inner = ", ".join(f"{text} AS e{i}" for i, text in enumerate(texts))
    cells = ", ".join(
        f"typeof(e{i}), nvl(hex(CAST(e{i} AS STRING)), '-')" for i in range(len(texts))
    )
    where = "" if row is None else f" WHERE id = {row}"
    return f"SELECT concat_ws('|', {cells}) AS line FROM (SELECT {inner} FROM t{where})"


def answers_of(lines):
    def text(cell):
        return None if cell == "-" else bytes.fromhex(cell).decode(errors="backslashreplace")

    columns = list(zip(*(line.split("|") for line in lines), strict=True))
    return [
        Answer(None, types[0], tuple(map(text, cells)))
        for types, cells in zip(columns[::2], columns[1::2], strict=True)
    ]


def settings_of(seed):
    return {
        "spark.sql.ansi.enabled": str(seed % 2 == 0).lower(),
        "spark.sql.session.timeZone": ZONES[seed % len(ZONES)],
    }


VIEW = f"CREATE OR REPLACE TEMPORARY VIEW t AS {expressions.table()}"


def ask_silt(silt, settings, text, row):
    setup = "".join(f"SET {key} = {value}; " for key, value in settings.items())
    done = silt.run(f"{setup}{VIEW}; {query([text], row)}", "--format", "jsonl", "--threads", "1")
    assert done.returncode in (0, 1), f"{text}: {done.stderr}"
    if done.returncode:
        return Answer(re.search(r"\[(\w+)", done.stderr)[1])
    return answers_of([json.loads(line)["line"] for line in done.stdout.splitlines()])[0]


def open_session(spark, settings):
    session = spark.newSession()
    for key, value in settings.items():
        session.conf.set(key, value)
    # Unlike a view made in SQL, this one is not analysed again for each query.
    session.sql(expressions.table()).createOrReplaceTempView("t")
    return session._jsparkSession


def ask_spark(session, texts, row):
    from py4j.protocol import Py4JJavaError, get_return_value

    try:
        # PySpark would take a tenth of a second to dress up each error.
        with mock.patch("py4j.java_gateway.get_return_value", get_return_value):
            plan = session.sql(query(texts, row)).queryExecution().optimizedPlan()
        return answers_of([line[1:-1] for line in plan.data().mkString("\n").split("\n")])
    except Py4JJavaError as error:
        if len(texts) > 1:
            half = len(texts) // 2
            return ask_spark(session, texts[:half], row) + ask_spark(session, texts[half:], row)
        named = re.match(r"\[([A-Z][A-Z_0-9]+)[.\]]", error.java_exception.getMessage() or "")
        return [Answer(named[1] if named else "unclassed")]


def same_text(ours, theirs, type_name):
    """Java 17 prints some numbers with other digits, and its `sin` may differ in the last."""
    if ours == theirs or ours is None or theirs is None:
        return ours == theirs
    tolerance = 1e-7 if "float" in type_name else 1e-14 if "double" in type_name else 0
    a, b = NUMBER.split(ours), NUMBER.split(theirs)
    return a[::2] == b[::2] and all(
        x == y or ((tolerance or "E" in x) and math.isclose(float(x), float(y), rel_tol=tolerance))
        for x, y in zip(a[1::2], b[1::2], strict=True)
    )


def agree(text, ours, theirs):
    """Silt may take a function's arguments that Spark refuses, or fails on without a class."""
    if theirs.error in REFUSALS and re.match(r"[a-z]\w*\(|CASE.* WHEN NULL", text):
        return True
    if ours.error or theirs.error:
        return bool(ours.error) and theirs.error in (ours.error, "unclassed", "INTERNAL_ERROR")
    return ours.type == theirs.type and all(
        same_text(a, b, ours.type) for a, b in zip(ours.values, theirs.values, strict=True)
    )


def signatures(silt):
    """Of the scalar functions that take no lambda."""
    names = [row["function"] for row in silt.sql("SHOW FUNCTIONS")]
    names = [name for name in names if name[0].isalpha() and not UNREPEATABLE.fullmatch(name)]
    script = ";".join(f"DESCRIBE FUNCTION EXTENDED `{name}`" for name in names)
    text = "\n".join(row["function_desc"] for row in silt.sql(script))
    found = re.findall(r"Kind: scalar\nUsage: (\w+)\((.*?)\)", text)
    return {name: words for name, words in found if "lambda" not in words}


def cases_of(silt, settings, texts):
    """(expression, row or None for all, Silt's answer). Of several rows that raise, either engine
    may meet any first, so then one row stands for the table."""
    for text in texts:
        row = None if "c_" in text else 0
        ours = ask_silt(silt, settings, text, row)
        if ours.error and row is None:
            row = len(text) % expressions.ROW_COUNT
            ours = ask_silt(silt, settings, text, row)
        yield text, row, ours


def spark_answers(session, cases):
    """By (expression, row). What Silt refuses goes alone, since it would spoil a whole query."""
    answers = {}
    for row in {row for _, row, _ in cases}:
        good = [text for text, at, ours in cases if at == row and not ours.error]
        batches = [[text] for text, at, ours in cases if at == row and ours.error]
        batches += [
            good[i : i + EXPRESSIONS_PER_QUERY] for i in range(0, len(good), EXPRESSIONS_PER_QUERY)
        ]
        for texts in batches:
            for text, answer in zip(texts, ask_spark(session, texts, row), strict=True):
                answers[text, row] = answer
    return answers


def check(silt, spark, seed, step):
    settings = settings_of(seed)
    texts = list(expressions.generate(seed, signatures(silt)))
    assert len(texts) * len(SEEDS) >= 5000
    cases = list(cases_of(silt, settings, texts[::step]))
    theirs = spark_answers(open_session(spark, settings), cases)
    wrong = [
        f"{text} (row {row})\n  Silt:  {ours}\n  Spark: {theirs[text, row]}"
        for text, row, ours in cases
        if not agree(text, ours, theirs[text, row])
    ]
    assert not wrong, f"{len(wrong)} differ with {settings}:\n" + "\n".join(wrong)


@pytest.mark.parametrize("seed", SEEDS)
def test_expressions(silt, spark, seed):
    check(silt, spark, seed, 1)


@pytest.mark.quick
@pytest.mark.parametrize("seed", SEEDS[:2])
def test_a_sample_of_expressions(silt, spark, seed):
    check(silt, spark, seed, 10)
