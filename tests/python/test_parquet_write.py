"""The Parquet files that Silt writes, as pyarrow sees them."""

import math
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from table_files import check_log_statistics, check_parquet_statistics, live_files, read_file

POINT = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])
ALL_INDEXED = "delta.dataSkippingNumIndexedCols = '-1'"
COLUMNS = {
    "boolean": pa.array([True, None, False]),
    "tiny": pa.array([-128, None, 127], pa.int8()),
    "small": pa.array([-32768, None, 32767], pa.int16()),
    "int": pa.array([-(2**31), None, 2**31 - 1], pa.int32()),
    "big": pa.array([-(2**63), None, 2**63 - 1]),
    "float": pa.array([-math.inf, None, 1.5], pa.float32()),
    "double": pa.array([-2.25, None, math.inf]),
    **{
        f"decimal{digits}": pa.array(
            [Decimal(f"-{'9' * digits}e-2"), None, Decimal(f"{'9' * digits}e-2")],
            pa.decimal128(digits, 2),
        )
        for digits in (9, 10, 18, 19, 38)
    },
    "string": pa.array(["", None, "é" * 200]),
    "binary": pa.array([b"\x00", None, b"\xff" * 200]),
    "date": pa.array([date(1, 1, 1), None, date(1582, 10, 10)]),
    "instant": pa.array(
        [datetime(1, 1, 2, tzinfo=UTC), None, datetime(2024, 2, 29, 1, 2, 3, 4, tzinfo=UTC)]
    ),
    "wall": pa.array([datetime(1500, 1, 1), None, datetime(9999, 12, 31)]),
    "lists": pa.array([[[1, None], [], None], None, []]),
    "map": pa.array([[("a", {"x": 1}), ("b", None)], None, []], pa.map_(pa.string(), POINT)),
    "struct": pa.array([{"x": None, "tags": ["a"]}, None, {"x": 2, "tags": None}], POINT),
}


def source(silt, rows, **options):
    pq.write_table(rows, silt.folder / "source.parquet", **options)
    return f"SELECT * FROM parquet.`{silt.folder}/source.parquet`"


def chunks(path):
    metadata = pq.read_metadata(path)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return [group.column(i) for group in groups for i in range(group.num_columns)]


def numbered(count, partitions):
    return pa.table({"id": range(count), "p": [i * 7 % partitions for i in range(count)]})


def create(silt, query, clauses="", settings="", options=()):
    """The new table's files, checked, as lists of ids by partition value."""
    table = silt.folder / "t"
    silt.output(f"{settings} CREATE TABLE delta.`{table}` {clauses} AS {query}", *options)
    partitions = {}
    for path, add in live_files(table).items():
        check_log_statistics(path, add)
        ids = read_file(path)["id"].to_pylist()
        partitions.setdefault(add["partitionValues"].get("p"), []).append(ids)
    return partitions


@pytest.mark.parametrize("codec", ["snappy", "zstd", "uncompressed"])
@pytest.mark.parametrize("copies", [1, 100])
def test_every_type_reads_back(silt, codec, copies):
    rows = pa.concat_tables([pa.table(COLUMNS)] * copies)
    silt.arrow(
        f"SET spark.sql.parquet.compression.codec = {codec}; SET silt.parquet.pageRows = 50;"
        f"SET silt.parquet.rowGroupRows = 128; {source(silt, rows)}"
    )
    result = silt.folder / "result.parquet"
    assert read_file(result).equals(rows)
    assert pq.read_metadata(result).num_row_groups == math.ceil(len(rows) / 128)
    check_parquet_statistics(result)
    for chunk in chunks(result):
        assert chunk.compression == codec.upper()
        assert chunk.has_offset_index
        # No short value lies above a long run of 0xFF.
        assert chunk.has_column_index == (chunk.path_in_schema != "binary")


def test_void_is_the_null_type(silt):
    assert silt.arrow("SELECT NULL AS v").equals(pa.table({"v": pa.nulls(1)}))


def test_bounds_keep_both_zeros_and_never_hide_nan(silt):
    rows = pa.table({"zero": [0.0, 0.0], "negative": [-0.0, -0.0], "nan": [1.0, math.nan]})
    written = silt.arrow(source(silt, rows))
    assert str(written.to_pylist()) == str(rows.to_pylist())
    zero, negative, nan = (chunk.statistics for chunk in chunks(silt.folder / "result.parquet"))
    assert str([zero.min, zero.max, negative.min, negative.max]) == "[-0.0, 0.0, -0.0, 0.0]"
    assert not nan.has_min_max


def test_a_flipped_byte_fails_the_checksum(silt):
    silt.arrow("SET spark.sql.parquet.compression.codec = none; SELECT 12345L AS v")
    result = silt.folder / "result.parquet"
    chunk = chunks(result)[0]
    data = bytearray(result.read_bytes())
    data[chunk.data_page_offset + chunk.total_compressed_size - 1] ^= 1
    result.write_bytes(data)
    with pytest.raises(OSError, match="CRC"):
        read_file(result)


def test_long_values_and_a_dictionary_that_overflows(silt):
    texts = ["same"] * 5000 + [f"{i:0500}" for i in range(3000)] + ["x" * 3_000_000]
    rows = pa.table({"text": texts, "list": [None] * 8000 + [list(range(100_000))]})
    assert silt.arrow(source(silt, rows)).equals(rows)
    check_parquet_statistics(silt.folder / "result.parquet")


def test_a_small_write_is_one_ordered_file_for_each_partition(silt):
    query = source(silt, numbered(30_000, 3), row_group_size=1000)
    files = create(silt, query, "PARTITIONED BY (p)", options=("--threads", "4"))
    assert files == {str(p): [list(range(p, 30_000, 3))] for p in range(3)}


@pytest.mark.parametrize("partitions", [1, 5, 600])
@pytest.mark.parametrize("memory", ["1GB", "24MB"])
def test_threads_do_not_multiply_files(silt, partitions, memory):
    rows = numbered(300_000, partitions)
    query = source(silt, rows, row_group_size=50_000)
    options = ("--threads", "4", "--memory-limit", memory)
    files = create(silt, query, "PARTITIONED BY (p)", options=options)
    assert len(files) == partitions
    for value, (ids,) in files.items():
        assert {i * 7 % partitions for i in ids} == {int(value)}
    assert sorted(i for (ids,) in files.values() for i in ids) == list(range(len(rows)))


def test_sorted_rows_stay_sorted_across_files(silt):
    query = source(silt, numbered(200_000, 1), row_group_size=10_000) + " ORDER BY id DESC"
    settings = "SET silt.targetFileBytes = 100000; SET silt.parquet.rowGroupRows = 15000;"
    (files,) = create(silt, query, settings=settings, options=("--threads", "4")).values()
    assert len(files) > 2
    assert [i for ids in sorted(files, reverse=True) for i in ids] == list(range(199_999, -1, -1))


def test_negative_zero_is_a_partition_of_its_own(silt):
    query = source(silt, pa.table({"id": [1, 2, 3], "p": [0.0, -0.0, None]}))
    assert create(silt, query, "PARTITIONED BY (p)") == {"0.0": [[1]], "-0.0": [[2]], None: [[3]]}


@pytest.mark.parametrize("clauses", ["", "PARTITIONED BY (p)"])
def test_one_long_row_group_is_read_while_it_is_written(silt, clauses):
    rows = numbered(150_000, 3)
    partitions = create(silt, source(silt, rows), clauses, options=("--threads", "2"))
    assert sorted(i for (ids,) in partitions.values() for i in ids) == list(range(150_000))


@pytest.fixture(scope="module")
def wide():
    """Enough columns and bytes to be copied a column at a time."""
    rng = random.Random(7)
    ids = range(9000)
    kinds = [
        pa.array([rng.getrandbits(63) for _ in ids]),
        pa.array([None if i % 3 else f"{rng.getrandbits(40):x}" for i in ids]),
        pa.array([rng.randrange(300) for _ in ids], pa.int32()),
        pa.array(
            [None if i % 7 == 0 else [{"x": i, "tags": None}] * (i % 3) for i in ids],
            pa.list_(POINT),
        ),
    ]
    columns = {f"c{i}": kinds[i % len(kinds)] for i in range(72)}
    return pa.table({"id": ids, "p": [i // 4500 for i in ids], **columns})


def table_rows(table):
    return pa.concat_tables(map(read_file, live_files(table))).sort_by("id")


@pytest.mark.parametrize("file_rows", [0, 2500])
def test_wide_files_are_copied_with_filters_and_expressions(silt, wide, file_rows):
    query = source(silt, wide, row_group_size=5000).replace("*", "*, id + c2 AS total, 'k' AS k")
    settings = f"SET spark.sql.files.maxRecordsPerFile = {file_rows};"
    files = create(silt, f"{query} WHERE id % 5 != 1", f"TBLPROPERTIES ({ALL_INDEXED})", settings)[
        None
    ]
    kept = [i for i in range(9000) if i % 5 != 1]
    assert [i for ids in sorted(files) for i in ids] == kept
    assert len(files) == (3 if file_rows else 1)
    found, expected = table_rows(silt.folder / "t"), wide.take(kept)
    assert found.select(wide.column_names).equals(expected)
    assert found["total"].equals(pc.add(expected["id"], expected["c2"]))
    assert set(found["k"].to_pylist()) == {"k"}


def test_a_wide_table_is_saved_with_its_partitions_and_without_deleted_rows(silt, wide):
    clauses = (
        f"PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true, {ALL_INDEXED})"
    )
    create(silt, source(silt, wide), clauses)
    table, saved = f"delta.`{silt.folder}/t`", silt.folder / "saved.parquet"
    silt.output(f"DELETE FROM {table} WHERE id % 4 = 0")
    silt.output(f"SELECT * FROM {table}", "-o", str(saved))
    found = pq.read_table(saved).select(wide.column_names).sort_by("id")
    assert found.equals(wide.take([i for i in range(9000) if i % 4]))


@pytest.mark.parametrize("count", [7, 210])
def test_wide_files_are_dealt_among_partitions(silt, wide, count):
    query = source(silt, wide.drop_columns("p"), row_group_size=5000)
    query = query.replace("*", f"id % {count} AS p, *") + " WHERE id % 1000 != 1"
    table = silt.folder / "t"
    silt.output(f"CREATE TABLE delta.`{table}` PARTITIONED BY (p) AS {query}")
    files = live_files(table)
    assert len(files) == count
    for path, add in list(files.items())[:7]:
        ids = [i for i in range(int(add["partitionValues"]["p"]), 9000, count) if i % 1000 != 1]
        assert read_file(path).sort_by("id").equals(wide.drop_columns("p").take(ids))
