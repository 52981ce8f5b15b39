"""Loose files whose bytes or size a .slt file cannot give."""

import gzip
import json
import random

import pyarrow as pa
import pytest

TEXT = "id,town\n1,Zoë\n2,Köln\n"
ROWS = [{"id": 1, "town": "Zoë"}, {"id": 2, "town": "Köln"}]


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


@pytest.mark.parametrize(
    ("name", "data", "options"),
    [
        ("a.csv.gz", gzip.compress(TEXT[:12].encode()) + gzip.compress(TEXT[12:].encode()), ""),
        ("a.csv.zst", zstd(TEXT[:12].encode()) + zstd(TEXT[12:].encode()), ""),
        ("a.csv", TEXT.encode("utf-16"), ""),
        ("a.csv.gz", gzip.compress(TEXT.encode("utf-32")), ""),
        ("a.csv", TEXT.encode("latin-1"), ", encoding => 'ISO-8859-1'"),
        ("a.csv", TEXT.replace(",", "‖~").encode(), ", sep => '‖~'"),
        ("a.csv", TEXT.replace("\n", "^").encode(), ", lineSep => '^'"),
        ("a.json", "\r".join(map(json.dumps, ROWS)).encode("utf-8-sig"), ""),
        ("a.jsonl.gz", gzip.compress(json.dumps(ROWS, indent=1).encode("utf-16")), ""),
    ],
    ids=range(9),
)
def test_packings_and_encodings(silt, tmp_path, name, data, options):
    (tmp_path / name).write_bytes(data)
    assert silt.sql(f"SELECT * FROM read_files('{tmp_path / name}'{options})") == ROWS


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv.gz", gzip.compress(TEXT.encode())[:-9], "cut short"),
        ("a.csv.zst", zstd(TEXT.encode() * 9)[:-3], "cut short"),
        ("a.csv.bz2", b"BZh9", "not with gzip or zstd"),
        ("a.csv", b"n,m\r\n1,2\r\n3,Zo\xeb\r\n", "line 3: column 2 is not valid UTF-8"),
        ("a.csv", TEXT.encode("utf-16")[:-1], "not UTF-16LE text"),
    ],
    ids=range(5),
)
def test_damage_is_named(silt, tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    assert cause in silt.fails(f"SELECT * FROM csv.`{tmp_path / name}`", "")


def random_records(count):
    chance = random.Random(7)
    makers = {
        "b": lambda: chance.random() < 0.5,
        "d": lambda: round(chance.uniform(-1, 1) * 10 ** chance.randrange(12), chance.randrange(9)),
        "n": lambda: chance.choice([-1, 1]) * chance.randrange(10 ** chance.randrange(1, 19)),
        "s_with_a_key_that_is_longer_than_most": lambda: chance.choice(
            ["", "x", "é" * 9, "y" * 40, "y" * 41, 'a"b\n']
        ),
    }
    for _ in range(count):
        keys = [key for key in makers if chance.random() < 0.9]
        if chance.random() < 0.05:
            chance.shuffle(keys)
        yield {key: makers[key]() if chance.random() < 0.9 else None for key in keys}


@pytest.mark.parametrize("layout", ["lines", "tight", "array", "pretty", "gzip"])
def test_json_records_cross_blocks(silt, tmp_path, layout):
    records = list(random_records(20_000))
    separators = (",", ":") if layout == "tight" else None
    text = "\r\n".join(json.dumps(r, separators=separators, ensure_ascii=False) for r in records)
    if layout in ("array", "pretty"):
        text = json.dumps(records, indent=1 if layout == "pretty" else None, ensure_ascii=False)
    path = tmp_path / "a.json"
    path.write_bytes(gzip.compress(text.encode(), 1) if layout == "gzip" else text.encode())
    rows = silt.sql(f"SELECT * FROM read_files('{path}')")
    for row in rows:
        row["d"] = row["d"] and float(row["d"])
    assert rows == [dict.fromkeys(rows[0]) | record for record in records]


def load_both_ways(silt, tmp_path, source):
    """Only `SELECT *` lets the schema be guessed from a sample."""
    results = []
    for name, condition in [("guessed", ""), ("inferred", "WHERE true")]:
        table = f"delta.`{tmp_path / name}`"
        silt.sql(f"CREATE TABLE {table} AS SELECT * FROM {source} {condition}")
        rows = sorted(map(repr, silt.sql(f"SELECT * FROM {table}")))
        results.append((silt.sql(f"DESCRIBE {table}"), rows))
    return results


@pytest.mark.parametrize(
    "odd",
    [
        '"n": 1',
        '"n": 1.5',
        '"n": "x"',
        '"n": 12345678901234567890123',
        '"d": 9007199254740993',
        '"none": 1',
        '"new": null',
    ],
)
@pytest.mark.parametrize("rest", ["", ', "none": null, "o": {"p": [1]}'])
def test_a_json_sample_never_changes_the_table(silt, tmp_path, odd, rest):
    (tmp_path / "in").mkdir()
    for n in range(10):
        usual = f'{{"n": {n}, "d": 0.5, "s": "x"{rest}}}\n'
        (tmp_path / f"in/{n}.json").write_text(usual * 2 + f"{{{odd}}}\n" * (n == 2) + usual)
    guessed, inferred = load_both_ways(silt, tmp_path, f"read_files('{tmp_path}/in')")
    assert guessed == inferred


def test_plain_cells_are_read_as_cast_reads_them(silt, tmp_path):
    chance = random.Random(3)

    def number():
        digits = "".join(chance.choices("0123456789", k=chance.randrange(1, 19)))
        point = chance.randrange(2 * len(digits))
        fraction = "." * (point < len(digits)) + digits[point:]
        return chance.choice(["", "-"]) + digits[:point] + fraction

    def day():
        return f"{chance.randrange(10000):04}-{chance.randrange(14):02}-{chance.randrange(33):02}"

    words = ["true", "false", "TRUE", "falsy", "truer", ""]
    lines = [
        f'{n},"{n}",{n},{day()},{chance.choice(words)}' for n in (number() for _ in range(9999))
    ]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    kinds = ["INT", "BIGINT", "DOUBLE", "DATE", "BOOLEAN"]
    schema = ", ".join(f"_c{i} {kind}" for i, kind in enumerate(kinds))
    casts = ", ".join(f"try_cast(_c{i} AS {kind}) AS _c{i}" for i, kind in enumerate(kinds))
    options = f"schema => '{schema}', header => false, mode => 'PERMISSIVE', inferSchema => false"
    read = silt.sql(f"SELECT * FROM read_files('a.csv', {options})")
    assert read == silt.sql(f"SELECT {casts} FROM csv.`a.csv`")


@pytest.mark.parametrize(
    "odd",
    [
        "1,0.5,2024-01-31,,",
        "007,0.5,2024-01-31,,",
        "3000000000,1e-5,2024-01-31,,",
        "1.5,N/A,2024-01-31,,",
        "1,0.123456789012345678901,2024-01-31,,",
        "1,0.5,2024-01-31 10:00:00,,",
        "1,0.5,2024-01-31,7,",
        "1,0.5,2024-01-31,,x",
    ],
)
def test_a_csv_sample_never_changes_the_table(silt, tmp_path, odd):
    (tmp_path / "in").mkdir()
    for n in range(10):
        lines = ["n,d,day,none,", *[f"{n},0.25,2024-02-01,,"] * 300, "1,123456.5,2024-02-01,,"]
        (tmp_path / f"in/{n}.csv").write_text("\n".join([*lines, *[odd] * (n == 2), lines[1]]))
    guessed, inferred = load_both_ways(silt, tmp_path, f"read_files('{tmp_path}/in')")
    assert guessed == inferred


def test_a_load_survives_cuts_inside_quotes(silt, tmp_path):
    record = '1,"' + ("2," + "x" * 999 + "\n") * 99 + '"\n'
    (tmp_path / "a.csv").write_text("n,s\n" + record * 400)
    silt.sql("CREATE TABLE t AS SELECT * FROM read_files('a.csv', sep => ',', header => true)")
    assert silt.sql("SELECT count(*) AS c, sum(n) AS n FROM t") == [{"c": 400, "n": 400}]


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.csv.gz", "a.json.gz"])
def test_a_load_sees_what_follows_the_sample_of_one_file(silt, tmp_path, name):
    head, line = ("n,s\n", "{},{}\n") if "csv" in name else ("", '{{"n":{},"s":"{}"}}\n')
    text = "x" * 1000
    data = head + "".join(line.format(0.5 if n == 3000 else 1, text) for n in range(5000))
    packed = gzip.compress(data.encode(), 0) if "gz" in name else data.encode()
    (tmp_path / name).write_bytes(packed)
    silt.sql(f"CREATE TABLE t AS SELECT * FROM read_files('{name}')")
    assert silt.sql("SELECT count(*) AS c, sum(n) AS n FROM t") == [{"c": 5000, "n": 4999.5}]
