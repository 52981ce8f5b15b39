"""Windows over partitions that span many batches, against a model and under a memory limit."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

SIZES = [1, 2, 40, 2047, 5000, 3, 700]
UNBOUNDED = 10**9


def present(values):
    return [value for value in values if value is not None]


FUNCTIONS = {
    "sum(v)": lambda values: sum(present(values)) if present(values) else None,
    "count(*)": len,
    "min(v)": lambda values: min(present(values), default=None),
    "max(lpad(v, 20, '0'))": lambda values: (
        f"{max(present(values)):020}" if present(values) else None
    ),
    "size(collect_set(v % 5) OVER w)": lambda values: len({v % 5 for v in present(values)}),
    "first(v)": lambda values: values[0] if values else None,
    "last(v) IGNORE NULLS": lambda values: (present(values) or [None])[-1],
    "nth_value(v, 3) IGNORE NULLS": lambda values: (present(values)[2:] or [None])[0],
}


def bound(offset):
    amount = "UNBOUNDED" if abs(offset) == UNBOUNDED else abs(offset)
    return f"{amount} {'PRECEDING' if offset < 0 else 'FOLLOWING'}"


@pytest.fixture
def partitions(silt):
    """Each is a sorted list of (key, value), with long runs of NULL values."""
    rng = random.Random(7)
    result = [
        [
            (i, None if 900 < i < 3300 or rng.random() < 0.2 else rng.randrange(999))
            for i in range(n)
        ]
        for n in SIZES
    ]
    rows = [{"p": p, "k": k, "v": v} for p, rows in enumerate(result) for k, v in rows]
    rng.shuffle(rows)
    pq.write_table(pa.Table.from_pylist(rows), silt.folder / "t.parquet")
    return [[value for _, value in rows] for rows in result]


def select(silt, items, frame=""):
    return silt.arrow(
        f"SELECT {', '.join(f'{item} AS c{i}' for i, item in enumerate(items))} "
        f"FROM parquet.`t.parquet` WINDOW w AS (PARTITION BY p ORDER BY k {frame}) ORDER BY p, k"
    ).columns


@pytest.mark.parametrize("unit", ["ROWS", "RANGE"])
@pytest.mark.parametrize(
    ("start", "end"),
    [
        (-UNBOUNDED, 0),
        (-UNBOUNDED, -2500),
        (-UNBOUNDED, UNBOUNDED),
        (0, UNBOUNDED),
        (-2, 1),
        (-50, -3),
        (-2500, 40),
        (2100, 2200),
    ],
)
def test_frames(silt, partitions, unit, start, end):
    items = [call if "OVER" in call else f"{call} OVER w" for call in FUNCTIONS]
    frame = f"{unit} BETWEEN {bound(start)} AND {bound(end)}"
    for item, model in zip(items, FUNCTIONS.values(), strict=True):
        actual = select(silt, [item], frame)[0].to_pylist()
        places = [(values, i) for values in partitions for i in range(len(values))]
        for row in [*range(0, len(places), 97), 2047, 2048, 4095, 4096]:
            values, i = places[row]
            rows = values[max(i + start, 0) : max(i + end + 1, 0)]
            assert actual[row] == model(rows), (item, row)


@pytest.mark.parametrize("batch_rows", [5, 2048])
def test_running_totals_over_ties(silt, partitions, batch_rows):
    calls = ["sum(v)", "count(v)", "min(v)", "sum(v / 4)", "dense_rank()"]
    actual = silt.arrow(
        f"""SET silt.batchRows = {batch_rows};
            SELECT {", ".join(f"{call} OVER w AS c{i}" for i, call in enumerate(calls))}
            FROM parquet.`t.parquet` WINDOW w AS (PARTITION BY p ORDER BY k DIV 7) ORDER BY p, k"""
    )
    expected = []
    for values in partitions:
        for start in range(0, len(values), 7):
            seen = present(values[: start + 7])
            total, quarter = (sum(seen), sum(seen) / 4) if seen else (None, None)
            row = (total, len(seen), min(seen, default=None), quarter, start // 7 + 1)
            expected += [row] * len(values[start : start + 7])
    assert [tuple(row.values()) for row in actual.to_pylist()] == expected


@pytest.mark.parametrize("n", [1, 3, 1000])
def test_lag_and_lead_ignore_nulls(silt, partitions, n):
    for name, step in (("lag", -1), ("lead", 1)):
        expected = []
        for values in partitions:
            seen, picks = [], []
            for value in values[::-step]:
                picks.append(seen[-n] if len(seen) >= n else None)
                seen += present([value])
            expected += picks[::-step]
        assert select(silt, [f"{name}(v, {n}) IGNORE NULLS OVER w"])[0].to_pylist() == expected


def test_one_huge_partition_stays_within_the_memory_limit(silt):
    rows = 1_500_000
    output = silt.output(
        f"""SELECT count_if(running = id * (id + 1) DIV 2 AND rest = {rows} - id AND total = {rows}
                            AND ahead <=> if(id < {rows - 900_000}, id + 900000, NULL)
                            AND length(text) = 60) AS right
            FROM (SELECT id, text, sum(id) OVER w AS running, count(*) OVER () AS total,
                         count(*) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW
                                        AND UNBOUNDED FOLLOWING) AS rest,
                         lead(id, 900000) OVER w AS ahead
                  FROM (SELECT id, lpad(id, 60, 'x') AS text FROM range({rows}))
                  WINDOW w AS (ORDER BY id))""",
        "--memory-limit",
        "48MB",
    )
    assert output.split() == ["right", str(rows)]
