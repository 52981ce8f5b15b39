"""The model table's columns, random values for them, and those values as SQL."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

import pyarrow as pa

# No empty string: Delta stores an empty partition value as NULL.
PARTITION_VALUES = [
    "plain",
    "a b",
    "x=y/z",
    "100%",
    "%2F",
    "it's",
    "é日本",
    "null",
    "a:b#c?+",
    "..",
]
SPECIAL_DOUBLES = [math.nan, -0.0, 0.0, math.inf, -math.inf, 5e-324, 1.7976931348623157e308]
KEYS = 600


def random_text(random):
    match random.randrange(8):
        case 0:
            return random.choice(["", " ", "\\", '"', "'; --", "line\nbreak", "\U0010ffff" * 40])
        case 1:  # differs only after the prefix that statistics keep
            return "prefix é " * 10 + str(random.randrange(100))
        case 2:
            return random.randbytes(random.choice([7, 20, 300, 2000])).hex()
    return random.choice(["red", "green", "blue", "twelve bytes", "one byte more"])


def random_double(random):
    return random.choice(SPECIAL_DOUBLES) if random.random() < 0.15 else random.randint(-99, 99) / 4


def or_null(random, value):
    return None if random.random() < 0.15 else value


def random_decimal(random, digits, scale):
    bound = 10 ** random.randint(1, digits)
    return Decimal(f"{random.randrange(1 - bound, bound)}E-{scale}")


@dataclass(frozen=True)
class Column:
    sql_type: str
    arrow_type: pa.DataType
    generate: Callable


COLUMNS = {
    "id": Column("BIGINT", pa.int64(), lambda r: r.randrange(KEYS)),
    "name": Column("STRING", pa.string(), lambda r: f"customer-key-{r.randrange(KEYS):04}"),
    "part": Column("STRING", pa.string(), lambda r: r.choice(PARTITION_VALUES)),
    "n": Column("INT", pa.int32(), lambda r: r.randint(-20, 20)),
    "real": Column("DOUBLE", pa.float64(), random_double),
    "price": Column("DECIMAL(9,2)", pa.decimal128(9, 2), lambda r: random_decimal(r, 9, 2)),
    "huge": Column("DECIMAL(38,6)", pa.decimal128(38, 6), lambda r: random_decimal(r, 38, 6)),
    "text": Column("STRING", pa.string(), random_text),
    "day": Column("DATE", pa.date32(), lambda r: date(1969, 12, 1) + timedelta(r.randrange(90))),
    "flag": Column("BOOLEAN", pa.bool_(), lambda r: r.random() < 0.5),
    "pair": Column(
        "STRUCT<a: INT, b: STRING>",
        pa.struct({"a": pa.int32(), "b": pa.string()}),
        lambda r: {"a": or_null(r, r.randrange(9)), "b": or_null(r, random_text(r))},
    ),
    "list": Column(
        "ARRAY<INT>",
        pa.list_(pa.int32()),
        lambda r: [or_null(r, r.randrange(99)) for _ in range(r.randrange(5))],
    ),
    "tags": Column(
        "MAP<STRING, INT>",
        pa.map_(pa.string(), pa.int32()),
        lambda r: [(key, or_null(r, r.randrange(9))) for key in "abc"[: r.randrange(4)]],
    ),
}
SCALARS = [name for name, column in COLUMNS.items() if not pa.types.is_nested(column.arrow_type)]
SCHEMA = pa.schema({name: column.arrow_type for name, column in COLUMNS.items()})


def random_value(random, name):
    null_share = 0.02 if name in ("id", "name") else 0.15
    return None if random.random() < null_share else COLUMNS[name].generate(random)


def random_rows(random, count):
    return [{name: random_value(random, name) for name in COLUMNS} for _ in range(count)]


def untyped_literal(value):
    match value:
        case None:
            return "NULL"
        case bool() | int():
            return str(value)
        case dict():
            fields = (f"'{name}', {untyped_literal(field)}" for name, field in value.items())
            return f"named_struct({', '.join(fields)})"
        case list():
            return f"array({', '.join(map(untyped_literal, value))})"
        case float() if not math.isfinite(value):
            return {"nan": "'NaN'", "inf": "'Infinity'", "-inf": "'-Infinity'"}[str(value)]
    return "'" + str(value).replace("\\", "\\\\").replace("'", "\\'") + "'"


def literal(name, value):
    if name == "tags" and value is not None:
        text = f"map({', '.join(untyped_literal(part) for entry in value for part in entry)})"
    else:
        text = untyped_literal(value)
    return f"CAST({text} AS {COLUMNS[name].sql_type})"


def values_clause(rows):
    tuples = (", ".join(literal(name, row[name]) for name in COLUMNS) for row in rows)
    return "VALUES " + ", ".join(f"({values})" for values in tuples)
