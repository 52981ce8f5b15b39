"""The loops over whole arrays, on random rows, against Python's own arithmetic."""

import base64
import calendar
import hashlib
import math
import random
import re
import statistics
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, ROUND_HALF_UP, Context, Decimal
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq

EXACT = Context(prec=80)
OSLO = ZoneInfo("Europe/Oslo")
TYPES = {
    "id": pa.int32(),
    "d": pa.date32(),
    "ts": pa.timestamp("us", "UTC"),
    "f": pa.float64(),
    "m": pa.decimal128(12, 2),
    "w": pa.decimal128(30, 6),
    "n": pa.int32(),
    "s": pa.string(),
}


def random_row(draw, number):
    # The first batches have no ties, at which a kernel leaves its batch to the row function.
    f = draw.uniform(-1e4, 1e4) if number < 3000 else draw.randrange(-9999, 9999) / 1000
    return {
        "id": number,
        "d": date.fromordinal(draw.randrange(400, 3_600_000)),
        "ts": datetime(1975, 1, 1, tzinfo=UTC) + timedelta(microseconds=draw.getrandbits(51)),
        "f": f,
        "m": Decimal(draw.choice([-1, 1]) * draw.randrange(1, 10 ** draw.randint(1, 12))) / 100,
        "w": Decimal(draw.randrange(-(10**22), 10**22) // 10 ** draw.randrange(20)).scaleb(-6),
        "n": draw.choice([None, *range(-9, 9)]),
        "s": "".join(draw.choices("ab Z|,7" + "é" * (number % 2), k=draw.randrange(70))),
    }


def rounded(number, places, rounding=ROUND_HALF_UP):
    return Decimal(str(number)).quantize(Decimal(1).scaleb(-places), rounding, EXACT)


def months_later(day, months):
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def start_of_day(time, **more):
    return time.astimezone(OSLO).replace(hour=0, minute=0, second=0, microsecond=0, fold=0, **more)


MODELS = {
    "year(d)": lambda r: r.d.year,
    "extract(MONTH FROM d)": lambda r: r.d.month,
    "dayofweek(d)": lambda r: r.d.isoweekday() % 7 + 1,
    "weekofyear(d)": lambda r: r.d.isocalendar().week,
    "last_day(d)": lambda r: r.d.replace(day=calendar.monthrange(r.d.year, r.d.month)[1]),
    "add_months(d, n)": lambda r: None if r.n is None else months_later(r.d, r.n),
    "date_sub(d, 40)": lambda r: r.d - timedelta(40),
    "datediff(d, DATE '2020-01-01')": lambda r: (r.d - date(2020, 1, 1)).days,
    "trunc(d, 'week')": lambda r: r.d - timedelta(r.d.weekday()),
    "hour(ts)": lambda r: r.ts.astimezone(OSLO).hour,
    "second(ts)": lambda r: r.ts.second,
    "CAST(ts AS DATE)": lambda r: r.ts.astimezone(OSLO).date(),
    "date_trunc('month', ts)": lambda r: start_of_day(r.ts, day=1),
    "date_trunc('minute', ts)": lambda r: r.ts.replace(second=0, microsecond=0),
    "from_utc_timestamp(ts, 'Europe/Oslo')": lambda r: r.ts.astimezone(OSLO).replace(tzinfo=UTC),
    "round(f, 2)": lambda r: float(rounded(r.f, 2)),
    "floor(f)": lambda r: math.floor(r.f),
    "CAST(f AS INT)": lambda r: int(r.f),
    "CAST(f AS DECIMAL(9, 2))": lambda r: rounded(r.f, 2),
    "round(m, 1)": lambda r: rounded(r.m, 1),
    "bround(m, 1)": lambda r: rounded(r.m, 1, ROUND_HALF_EVEN),
    "bround(w, 5)": lambda r: rounded(r.w, 5, ROUND_HALF_EVEN),
    "floor(w)": lambda r: rounded(r.w, 0, ROUND_FLOOR),
    "ceil(m)": lambda r: rounded(r.m, 0, ROUND_CEILING),
    "CAST(w AS DECIMAL(18, 1))": lambda r: rounded(r.w, 1),
    "w / m": lambda r: rounded(EXACT.divide(r.w, r.m), 12),
    "m / 16": lambda r: rounded(EXACT.divide(r.m, 16), 6),
    "greatest(n, -n * 2, 3)": lambda r: max(r.n or 0, -(r.n or 0) * 2, 3),
    "least(n, -n)": lambda r: r.n and -abs(r.n),
    "CASE WHEN n < 0 THEN 1 WHEN f < 0 THEN 2 ELSE n END": lambda r: (
        1 if (r.n or 0) < 0 else 2 if r.f < 0 else r.n
    ),
    "split(s, '\\\\|')": lambda r: r.s.split("|"),
    "split(s, 'ab', 3)": lambda r: r.s.split("ab", 2),
    "regexp_extract_all(s, '([ab]+)Z')": lambda r: re.findall("([ab]+)Z", r.s),
    "regexp_replace(s, 'b,', '<$0>')": lambda r: r.s.replace("b,", "<b,>"),
    "translate(s, 'aba7', 'x!')": lambda r: r.s.translate(str.maketrans("ab", "x!", "7")),
    "initcap(s)": lambda r: " ".join(word.capitalize() for word in r.s.split(" ")),
    "upper(replace(concat(n * 11111111, s, id), 'a', '<a>'))": lambda r: (
        None if r.n is None else f"{r.n * 11111111}{r.s}{r.id}".replace("a", "<a>").upper()
    ),
    "concat_ws(if(n > 0, '-', NULL), s, n)": lambda r: f"{r.s}-{r.n}" if (r.n or 0) > 0 else None,
    "reverse(s)": lambda r: r.s[::-1],
    "hex(n * 4099)": lambda r: None if r.n is None else f"{r.n * 4099 % 2**64:X}",
    "base64(s)": lambda r: base64.encodebytes(r.s.encode()).decode()[:-1].replace("\n", "\r\n"),
    "sha2(s, if(id % 2 = 0, 224, 512))": lambda r: hashlib.new(
        "sha512" if r.id % 2 else "sha224", r.s.encode()
    ).hexdigest(),
}


def saved_rows(folder):
    draw = random.Random(5)
    rows = [random_row(draw, number) for number in range(5000)]
    pq.write_table(pa.Table.from_pylist(rows, pa.schema(TYPES)), folder / "rows.parquet")
    return [SimpleNamespace(**row) for row in rows], f"parquet.`{folder}/rows.parquet`"


def test_scalar_functions_agree_with_python(silt, tmp_path):
    rows, table = saved_rows(tmp_path)
    columns = ", ".join(f"{text} AS c{number}" for number, text in enumerate(MODELS))
    found = silt.arrow(f"SET TIME ZONE 'Europe/Oslo'; SELECT {columns} FROM {table} ORDER BY id")
    for column, (text, model) in zip(found.columns, MODELS.items(), strict=True):
        pairs = zip(rows, column.to_pylist(), strict=True)
        assert [(row, value) for row, value in pairs if value != model(row)][:1] == [], text


def test_percentiles_and_modes_agree_with_python(silt, tmp_path):
    rows, table = saved_rows(tmp_path)
    found = silt.arrow(
        "SELECT median(n), percentile_approx(f, array(0, 0.9, 1)), mode(n, true), "
        f"percentile_disc(0.25) WITHIN GROUP (ORDER BY f DESC) FROM {table} "
        "GROUP BY id % 60 ORDER BY id % 60"
    )
    for group, row in enumerate(found.to_pylist()):
        numbers = [each.n for each in rows[group::60] if each.n is not None]
        reals, counts = sorted(each.f for each in rows[group::60]), Counter(numbers)
        assert list(row.values()) == [
            statistics.median(numbers),
            [reals[0], reals[math.ceil(len(reals) * 0.9) - 1], reals[-1]],
            max(sorted(counts), key=counts.get),
            reals[-math.ceil(len(reals) / 4)],
        ]


def test_strings_changed_together_stay_apart(silt, tmp_path):
    draw = random.Random(5)

    def text(number):
        # Each stretch of rows has its own oddity: none, other scripts, NUL or a long string.
        letters = "aab1" + ["", "ßΣÉ", "\0", ""][number // 600 % 4]
        size = 200 if number % 2400 == 2000 else draw.choice([0, 1, 3, 12, 13, 33, 128])
        return None if draw.random() < 0.05 else "".join(draw.choices(letters, k=size))

    texts = [text(number) for number in range(5000)]
    pq.write_table(pa.table({"id": range(5000), "s": texts}), tmp_path / "texts.parquet")
    models = {
        "upper(s)": str.upper,
        "lower(s)": str.lower,
        "replace(s, 'a')": lambda s: s.replace("a", ""),
        "replace(s, 'aa', 'é1')": lambda s: s.replace("aa", "é1"),
        "replace(s, 'ab1', 'a')": lambda s: s.replace("ab1", "a"),
        "replace(s, '', 'x')": lambda s: s,
        "replace(s, chr(0), 'x')": lambda s: s.replace("\0", "x"),
        "replace(s, '1', chr(0))": lambda s: s.replace("1", "\0"),
        "concat(s, '-', s)": lambda s: f"{s}-{s}",
    }
    columns = ", ".join(f"if(id % 7 > 0, {call}, 'x') AS c{i}" for i, call in enumerate(models))
    found = silt.arrow(f"SELECT {columns} FROM parquet.`{tmp_path}/texts.parquet` ORDER BY id")
    for column, (call, model) in zip(found.columns, models.items(), strict=True):
        changed = [None if s is None else model(s) for s in texts]
        expected = [s if i % 7 else "x" for i, s in enumerate(changed)]
        assert column.to_pylist() == expected, call
