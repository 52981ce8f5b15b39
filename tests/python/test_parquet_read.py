"""Reading Parquet files that pyarrow wrote: encodings, codecs, types, skipping and damage."""

import json
import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rows import assert_same_rows, canonical

ROWS = 5000
SMALL_PAGES = {"data_page_size": 600, "write_batch_size": 70, "row_group_size": 3100}


def sample_table():
    rng = random.Random(1)

    def maybe(value):
        return None if rng.random() < 0.15 else value

    def several(make):
        return [make() for _ in range(rng.randrange(4))]

    def text():
        return "é" * rng.randrange(3) + "x" * rng.randrange(20) + str(rng.randrange(300))

    def whole(bits):
        return rng.randrange(-(2 ** (bits - 1)), 2 ** (bits - 1)) >> rng.randrange(bits)

    def point():
        return maybe({"x": maybe(whole(32)), "tags": maybe(several(lambda: maybe(text())))})

    point_type = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])
    start = datetime(2000, 1, 1, tzinfo=UTC)
    columns = {
        "flag": (pa.bool_(), lambda: rng.random() < 0.5),
        "tiny": (pa.int8(), lambda: whole(8)),
        "int": (pa.int32(), lambda: whole(32)),
        "long": (pa.int64(), lambda: whole(64)),
        "float": (pa.float32(), rng.random),
        "double": (pa.float64(), rng.random),
        "text": (pa.string(), text),
        "fixed": (pa.binary(14), lambda: rng.randbytes(14)),
        "price": (pa.decimal128(9, 2), lambda: Decimal(whole(24)).scaleb(-2)),
        "wide": (pa.decimal128(30, 0), lambda: Decimal(whole(90))),
        "day": (pa.date32(), lambda: date(2000, 1, 1) + timedelta(whole(16))),
        "time": (pa.timestamp("us", "UTC"), lambda: start + timedelta(microseconds=whole(50))),
        "point": (point_type, point),
        "points": (pa.list_(point_type), lambda: several(point)),
        "lookup": (
            pa.map_(pa.int32(), point_type),
            lambda: [(key, point()) for key in range(rng.randrange(3))],
        ),
    }
    arrays = {
        name: pa.array([maybe(make()) for _ in range(ROWS)], kind)
        for name, (kind, make) in columns.items()
    }
    return pa.table({"id": range(ROWS), **arrays})


@pytest.fixture(scope="module")
def table():
    return sample_table()


def encoded(**encodings):
    by_column = {name: encoding for encoding, names in encodings.items() for name in names.split()}
    return {"use_dictionary": False, "column_encoding": by_column}


LAYOUTS = {
    "dictionary": {},
    "dictionary then plain": {"dictionary_pagesize_limit": 2000, "compression": "zstd"},
    "plain": {"use_dictionary": False, "compression": "none", "write_page_checksum": True},
    "indexed": {"write_page_index": True, "compression": "lz4", "store_decimal_as_integer": True},
    "v2": {"data_page_version": "2.0", "compression": "gzip", "write_page_index": True},
    "legacy": {
        "version": "1.0",
        "use_deprecated_int96_timestamps": True,
        "use_compliant_nested_type": False,
        "compression": "brotli",
    },
    "delta": encoded(
        DELTA_BINARY_PACKED="id tiny int long day time point.x",
        DELTA_BYTE_ARRAY="text fixed wide",
        DELTA_LENGTH_BYTE_ARRAY="point.tags.list.element",
        RLE="flag",
    ),
    "split": encoded(BYTE_STREAM_SPLIT="int long float double fixed price"),
}
FILTERS = {
    "true": lambda row: True,
    "id % 701 = 700": lambda row: row["id"] % 701 == 700,
    "id BETWEEN 3000 AND 3200 AND flag": lambda row: 3000 <= row["id"] <= 3200 and row["flag"],
    "id > 4900 OR text IS NULL": lambda row: row["id"] > 4900 or row["text"] is None,
    "point.x > 1000000000": lambda row: ((row["point"] or {}).get("x") or 0) > 1000000000,
}


def source(silt, data, **options):
    path = silt.folder / "data.parquet"
    pq.write_table(data, path, **options)
    return f"parquet.`{path}`"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_rows(silt, table, layout):
    name = source(silt, table, **SMALL_PAGES, **LAYOUTS[layout])
    rows = table.to_pylist()
    for condition, passes in FILTERS.items():
        actual = silt.arrow(f"SELECT * FROM {name} WHERE {condition}").to_pylist()
        assert_same_rows(actual, filter(passes, rows), condition)


@pytest.mark.parametrize(
    ("kind", "value", "type_name", "text"),
    [
        (pa.uint8(), 255, "smallint", "255"),
        (pa.uint16(), 65535, "int", "65535"),
        (pa.uint32(), 2**32 - 1, "bigint", "4294967295"),
        (pa.uint64(), 2**64 - 1, "decimal(20,0)", "18446744073709551615"),
        (pa.timestamp("ms", "UTC"), -1, "timestamp", "1969-12-31 23:59:59.999"),
        (pa.timestamp("us"), 1, "timestamp_ntz", "1970-01-01 00:00:00.000001"),
        (pa.json_(), "{}", "string", "{}"),
        (pa.null(), None, "int", None),
    ],
)
def test_types_are_mapped_as_in_spark(silt, kind, value, type_name, text):
    name = source(silt, pa.table({"a": pa.array([value], kind)}))
    rows = silt.sql(f"SELECT typeof(a) AS type, CAST(a AS STRING) AS text FROM {name}")
    assert rows == [{"type": type_name, "text": text}]


@pytest.mark.parametrize("kind", [pa.timestamp("ns"), pa.time64("us"), pa.float16()])
def test_a_type_that_spark_lacks_is_refused_by_column(silt, kind):
    name = source(silt, pa.table({"odd": pa.nulls(1, kind)}))
    assert "`odd`" in silt.fails(f"SELECT * FROM {name}", "PARQUET_TYPE_ILLEGAL")


def test_sparks_own_schema_tells_an_interval_from_an_integer(silt):
    schema = {"type": "struct", "fields": [{"name": "a", "type": "interval year to month"}]}
    metadata = {"org.apache.spark.sql.parquet.row.metadata": json.dumps(schema)}
    name = source(silt, pa.table({"a": pa.array([14], pa.int32())}, metadata=metadata))
    assert silt.sql(f"SELECT CAST(a AS STRING) AS a FROM {name}") == [
        {"a": "INTERVAL '1-2' YEAR TO MONTH"}
    ]


@pytest.mark.parametrize(
    ("version", "expected"), [("2.4.6", "1000-01-01"), ("3.2.0", "1000-01-06")]
)
def test_dates_of_spark_2_are_rebased(silt, version, expected):
    metadata = {"org.apache.spark.version": version}
    name = source(silt, pa.table({"a": [date(1000, 1, 6)]}, metadata=metadata))
    assert silt.sql(f"SELECT a FROM {name} WHERE a = DATE '{expected}'") == [{"a": expected}]


def test_a_maximum_does_not_hide_nan(silt):
    name = source(silt, pa.table({"a": [1.0, float("nan")]}), write_page_index=True)
    rows = silt.arrow(f"SELECT a FROM {name} WHERE a > 2").to_pylist()
    assert canonical(rows) == canonical([{"a": float("nan")}])


def damage(silt, old, new):
    path = silt.folder / "data.parquet"
    path.write_bytes(path.read_bytes().replace(old, new, 1))


def test_damage_fails_only_the_queries_that_need_the_page(silt):
    data = pa.table({"id": range(ROWS), "text": [f"row {row}." for row in range(ROWS)]})
    options = SMALL_PAGES | LAYOUTS["plain"] | {"write_page_index": True}
    name = source(silt, data, **options)
    damage(silt, b"row 1234.", b"row 4321.")
    damage(silt, (2000).to_bytes(8, "little"), bytes(8))
    assert silt.sql(f"SELECT text FROM {name} WHERE id = 1500") == [{"text": "row 1500."}]
    message = silt.fails(f"SELECT text FROM {name} WHERE id = 1234", "FAILED_READ_FILE")
    assert "data.parquet" in message and "checksum" in message
    silt.fails(f"SELECT sum(id) FROM {name}", "FAILED_READ_FILE")


@pytest.mark.parametrize(
    ("ending", "error_class"),
    [(b"", "FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER"), (b"PARE", "UNSUPPORTED_FEATURE")],
)
def test_cut_and_encrypted_files_are_refused(silt, ending, error_class):
    name = source(silt, pa.table({"a": [1]}))
    path = silt.folder / "data.parquet"
    path.write_bytes(path.read_bytes()[:-4] + ending)
    assert "data.parquet" in silt.fails(f"SELECT * FROM {name}", error_class)


@pytest.mark.parametrize("row_group_size", [70_001, 1_500_000])
def test_a_large_file_is_split_without_losing_or_repeating_rows(silt, row_group_size):
    count = 1_500_000
    options = {"use_dictionary": False, "compression": "none", "row_group_size": row_group_size}
    name = source(silt, pa.table({"id": range(count)}), **options)
    output = silt.output(f"SELECT count(*), sum(id) FROM {name}", "--threads", "3")
    assert output.split()[-1] == f"{count},{count * (count - 1) // 2}"


@pytest.mark.parametrize("use_dictionary", [True, False])
def test_long_strings_come_in_small_batches(silt, use_dictionary):
    text = pa.DictionaryArray.from_arrays([row % 2 for row in range(2000)], ["a" * 10**5, "b"])
    data = pa.table({"id": range(2000), "text": text.cast(pa.string())})
    name = source(silt, data, use_dictionary=use_dictionary, write_batch_size=16)
    sql = f"SELECT sum(length(concat(text, CAST(id % 10 AS STRING)))) FROM {name}"
    output = silt.output(sql, "--memory-limit", "64MB", "--threads", "2")
    assert output.split()[-1] == str(1000 * (10**5 + 3))


@pytest.mark.parametrize("layout", ["delta", "split", "v2", "legacy"])
def test_damaged_pages_never_crash(silt, table, layout):
    name = source(silt, table.slice(0, 150), **LAYOUTS[layout] | {"compression": "none"})
    path = silt.folder / "data.parquet"
    intact, rng = path.read_bytes(), random.Random(2)
    for _ in range(30):
        contents = bytearray(intact)
        for _ in range(3):
            contents[rng.randrange(len(contents))] = rng.randrange(256)
        path.write_bytes(contents)
        done = silt.run(f"SELECT * FROM {name}", "-o", "result.jsonl")
        assert done.returncode == 0 or (done.returncode == 1 and done.stderr.startswith("["))
        assert "OUT_OF_MEMORY" not in done.stderr
        (silt.folder / "result.jsonl").unlink(missing_ok=True)
