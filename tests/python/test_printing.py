"""Whole files are printed a column at a time, which must spell values as one at a time does."""

import json
import math
import random
import struct
from datetime import date, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 3000
WORDS = [
    "",
    " a",
    "b ",
    "#c",
    "d,e",
    'f"g',
    "h\\i",
    "j\nk",
    "é€",
    "plain",
    "x" * 13,
    "y" * 17 + "\t",
]


def integer(generator, digits):
    power = 10 ** generator.randint(0, digits)
    size = generator.choice([generator.randrange(power), power - 1, power // 10])
    return size * generator.choice([1, 1, -1])


def real(generator):
    near = generator.choice([1e-3, 1.0, 1e7, 2.0 ** generator.randint(-12, 26)])
    return generator.choice([1, -1]) * generator.choice(
        [
            integer(generator, 15) / 10 ** generator.randint(0, 12),
            10 ** generator.uniform(-5, 9),
            math.nextafter(near, generator.choice([0, near, math.inf])),
            generator.choice([0.0, math.inf, math.nan]),
        ]
    )


def random_table():
    generator = random.Random(1)

    def maybe(make):
        return None if generator.random() < 0.2 else make()

    def some(make):
        return [maybe(make) for _ in range(generator.choice([0, 1, 2, 11]))]

    def word():
        return generator.choice(WORDS)

    def decimal(precision, scale):
        digits = lambda: Decimal(f"{integer(generator, precision)}e-{scale}")  # noqa: E731
        return pa.decimal128(precision, scale), digits

    inner = pa.struct([("a b", pa.int32()), ("words", pa.list_(pa.string()))])
    columns = [
        (pa.string(), word),
        (pa.string(), lambda: word() + str(integer(generator, 30)) + word()),
        (pa.bool_(), lambda: generator.random() < 0.5),
        (pa.int8(), lambda: integer(generator, 2)),
        (pa.int32(), lambda: integer(generator, 9)),
        (pa.int64(), lambda: generator.choice([integer(generator, 18)] * 9 + [-(2**63)])),
        (pa.float32(), lambda: real(generator)),
        (pa.float64(), lambda: real(generator)),
        *(decimal(*each) for each in [(18, 0), (18, 1), (18, 6), (18, 9), (38, 2)]),
        (pa.date32(), lambda: generator.randint(-800000, 3000000)),
        (pa.timestamp("us", "UTC"), lambda: integer(generator, 17)),
        (pa.timestamp("us"), lambda: integer(generator, 14) * 1000),
        (pa.list_(inner), lambda: some(lambda: {"a b": maybe(lambda: 7), "words": some(word)})),
        (pa.map_(pa.string(), pa.float64()), lambda: [(word(), maybe(lambda: real(generator)))]),
    ]
    arrays = [pa.array([maybe(make) for _ in range(ROWS)], kind) for kind, make in columns]
    return pa.table(arrays, [f"c{i}" for i in range(len(arrays))])


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("json", {}),
        ("json", {"ignoreNullFields": "false", "timeZone": "Asia/Kolkata"}),
        ("json", {"dateFormat": "d/M/y"}),
        ("csv", {}),
        ("csv", {"sep": ":", "nullValue": "-"}),
        ("csv", {"sep": "||", "quoteAll": "true"}),
    ],
)
def test_lines_are_spelled_as_single_rows_are(silt, tmp_path, form, options):
    table = random_table()
    pq.write_table(table, tmp_path / "in.parquet")
    names = ", ".join(table.column_names[: -2 if form == "csv" else None]) + ", 'same' AS same"
    rows = f"SELECT {names} FROM parquet.`in.parquet` WHERE c4 IS DISTINCT FROM 0"
    given = [f"'{key}' '{value}'" for key, value in options.items()]
    clause = f"OPTIONS ({', '.join(given)})" if given else ""
    silt.sql(f"INSERT OVERWRITE DIRECTORY 'out' USING {form} {clause} {rows}")
    pairs = ", ".join(each.replace("' '", "', '") for each in ["'a' 'b'", *given])
    # Both functions print one row at a time, but to_json only what is nested this deep.
    depth = 10 * (form == "json")
    value = f"to_{form}({'array(' * depth}struct(*){')' * depth}, map({pairs}))"
    bare = f"substr(line, {depth + 1}, length(line) - {2 * depth}) AS line"
    lines = silt.sql(f"SELECT {bare} FROM (SELECT {value} AS line FROM ({rows}))")
    [file] = (tmp_path / "out").glob(f"*.{form}")
    assert file.read_text().split("\n") == "".join(r["line"] + "\n" for r in lines).split("\n")


def test_reals_have_the_fewest_digits_that_give_them_back(silt, tmp_path):
    generator = random.Random(2)
    reals = [each for _ in range(ROWS * 5) if 1e-3 <= abs(each := real(generator)) < 1e7]
    pq.write_table(pa.table({"d": reals}), tmp_path / "in.parquet")
    text = silt.output("SELECT d, float(d) AS f FROM parquet.`in.parquet`", "--format", "csv")
    doubles, floats = zip(*(line.split(",") for line in text.split()[1:]), strict=True)
    assert list(doubles) == list(map(repr, reals))
    rounded = [struct.unpack("f", struct.pack("f", each))[0] for each in reals]
    shortest = pa.array(rounded, pa.float32()).cast(pa.string()).to_pylist()
    assert list(map(Decimal, floats)) == list(map(Decimal, shortest))


def test_days_of_every_century(silt):
    query = "SELECT date_add(DATE '0001-01-01', int(id)) AS d FROM range(0, 3652059, 53)"
    days = [str(date.min + timedelta(day)) for day in range(0, 3652059, 53)]
    assert silt.output(query, "--format", "csv").split()[1:] == days


def test_rows_keep_their_order_across_splits_and_pieces(silt):
    query = "SELECT id, repeat('x', id % 9) AS s FROM range(0, 200000, 1, 23) WHERE id % 50000 > 9"
    lines = silt.output(query, "--format", "jsonl", "--threads", "4").split()
    ids = [i for i in range(200000) if i % 50000 > 9]
    assert json.loads(f"[{','.join(lines)}]") == [{"id": i, "s": "x" * (i % 9)} for i in ids]
