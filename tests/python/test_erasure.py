"""Edits of files that other writers made: the rows stay right, and erased values are nowhere."""

import random
import struct
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import WriterProperties, write_deltalake
from table_files import check_parquet_statistics, live_files, read_file

ROWS = 6000
# Each holds a value that no other row has, and that is a bound of its page or of its chunk.
VICTIMS = {7: "!first-secret", 3100: "~second-secret", ROWS - 1: "~third-secret" + "." * 100}
SCHEMA = pa.schema(
    [
        pa.field("id", pa.int64(), nullable=False),
        ("few", pa.string()),
        ("many", pa.string()),
        pa.field("required", pa.string(), nullable=False),
        ("number", pa.int64()),
        ("real", pa.float64()),
        ("amount", pa.decimal128(18, 2)),
        ("flag", pa.bool_()),
        ("seen", pa.timestamp("us", "UTC")),
        ("tags", pa.list_(pa.string())),
    ]
)
NEW_VALUES = {
    "few": ("'new'", "new"),
    "many": ("NULL", None),
    "required": ("'kept'", "kept"),
    "number": ("-1", -1),
    "real": ("NULL", None),
    "amount": ("1.25", Decimal("1.25")),
    "flag": ("true", True),
    "tags": ("array('new')", ["new"]),
}
PYARROW_SETTINGS = {
    "default": {},
    "small-pages": {"data_page_size": 900, "write_batch_size": 100, "row_group_size": 2500},
    "indexed": {"write_page_index": True, "write_page_checksum": True, "max_rows_per_page": 700},
    "full-dictionary": {"dictionary_pagesize_limit": 9000, "write_page_index": True},
    "plain": {"use_dictionary": False},
    "version-2": {"data_page_version": "2.0", "dictionary_pagesize_limit": 20000},
    "version-2-plain": {"data_page_version": "2.0", "use_dictionary": False},
    "format-1": {"version": "1.0", "write_statistics": False},
    "int96": {"use_deprecated_int96_timestamps": True, "store_decimal_as_integer": True},
    "gzip": {"compression": "gzip"},
    "sorted": {"sorting_columns": [pq.SortingColumn(0)], "bloom_filter_options": {"many": True}},
    "delta-encodings": {
        "use_dictionary": False,
        "column_encoding": {"many": "DELTA_BYTE_ARRAY", "number": "DELTA_BINARY_PACKED"},
    },
}
DELTALAKE_SETTINGS = {
    "deltalake": {},
    "deltalake-small": {"data_page_row_count_limit": 500, "dictionary_page_size_limit": 9000},
    "deltalake-cut": {"statistics_truncate_length": 10, "max_row_group_size": 2500},
}


def secret_number(row):
    return 0x5EC2E7_5EC2E7_00 + row % 200


@cache
def old_rows():
    draw = random.Random(1)

    def maybe(value):
        return None if draw.random() < 0.1 else value

    rows = [
        {
            "id": row,
            "few": maybe(draw.choice(["red", "green", "blue"])),
            "many": maybe(f"customer {draw.randrange(10**6)} of the northern district"),
            "required": f"order {draw.randrange(4000)}",
            "number": maybe(draw.randrange(10**5)),
            "real": maybe(draw.randrange(900) / 4),
            "amount": maybe(Decimal(draw.randrange(10**6)) / 100),
            "flag": maybe(draw.random() < 0.5),
            "seen": maybe(datetime(2024, 1, 1) + timedelta(seconds=draw.randrange(10**6))),
            "tags": maybe(["a", "b"][: draw.randrange(3)]),
        }
        for row in range(ROWS)
    ]
    for row, text in VICTIMS.items():
        number = secret_number(row)
        rows[row] |= {"few": text, "many": text, "required": text, "tags": [text]}
        rows[row] |= {"number": number, "real": float(number), "amount": Decimal(number) / 100}
    return pa.Table.from_pylist(rows, SCHEMA)


def secrets():
    for row, text in VICTIMS.items():
        number = secret_number(row)
        yield text[:7].encode()
        yield from (struct.pack("<q", number), struct.pack(">q", number), struct.pack("<d", number))


def read_varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def read_thrift(data, at):
    """A page header's fields by number, and where it ends."""
    fields, number = {}, 0
    while data[at]:
        number, kind, at = number + (data[at] >> 4), data[at] & 15, at + 1
        if kind in (1, 2):
            fields[number] = kind == 1
        elif kind == 12:
            fields[number], at = read_thrift(data, at)
        else:
            value, at = read_varint(data, at)
            fields[number] = value >> 1
            at += value if kind == 8 else 0
    return fields, at + 1


def decompressed_pages(data, chunk):
    at = chunk.dictionary_page_offset or chunk.data_page_offset
    end = at + chunk.total_compressed_size
    while at < end:
        header, start = read_thrift(data, at)
        at = start + header[3]
        version_2 = header.get(8, {})
        levels = version_2.get(5, 0) + version_2.get(6, 0)
        if version_2.get(7, True) and header[2] > levels:
            body = data[start + levels : at]
            yield pa.decompress(body, header[2] - levels, chunk.compression, asbytes=True)


def everything_in(path):
    data, metadata = path.read_bytes(), pq.read_metadata(path)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = (group.column(i) for group in groups for i in range(group.num_columns))
    return data + b"".join(page for chunk in chunks for page in decompressed_pages(data, chunk))


@pytest.fixture(params=[*PYARROW_SETTINGS, *DELTALAKE_SETTINGS])
def table(request, tmp_path):
    table = tmp_path / "table"
    properties = WriterProperties(compression="SNAPPY", **DELTALAKE_SETTINGS.get(request.param, {}))
    write_deltalake(table, old_rows(), writer_properties=properties)
    if request.param in PYARROW_SETTINGS:
        replace_data_file(table, PYARROW_SETTINGS[request.param])
    [path] = live_files(table)
    stored = everything_in(path)
    assert sum(secret in stored for secret in secrets()) >= 2 * len(VICTIMS)
    return table


def replace_data_file(table, settings):
    [(path, add)] = live_files(table).items()
    pq.write_table(old_rows(), path, **settings)
    [commit] = (table / "_delta_log").glob("*.json")
    size = f'"size":{path.stat().st_size}'
    commit.write_text(commit.read_text().replace(f'"size":{add["size"]}', size))


def check_table(table, expected):
    [(path, add)] = live_files(table).items()
    assert read_file(path).cast(SCHEMA).equals(expected)
    # Read like this, a dictionary with equal entries would give wrong rows.
    as_dictionaries = pq.read_table(path, read_dictionary=["few", "many", "required"])
    assert as_dictionaries.cast(SCHEMA).equals(expected)
    check_parquet_statistics(path)
    stored = everything_in(path)
    assert [secret for secret in secrets() if secret in stored] == []
    assert not any(secret in add["stats"].encode() for secret in secrets())


def condition(step):
    return f"id IN ({', '.join(map(str, VICTIMS))}) OR id % {step} = 1"


@cache
def new_rows(step, is_update):
    new = {name: value for name, (_, value) in NEW_VALUES.items()}
    rows = []
    for row in old_rows().to_pylist():
        if row["id"] not in VICTIMS and row["id"] % step != 1:
            rows.append(row)
        elif is_update:
            rows.append(row | new)
    return pa.Table.from_pylist(rows, SCHEMA)


@pytest.mark.parametrize("step", [ROWS, 150, 2])
def test_deleted_values_are_gone(silt, table, step):
    silt.sql(f"DELETE FROM delta.`{table}` WHERE {condition(step)}")
    check_table(table, new_rows(step, is_update=False))


@pytest.mark.parametrize("step", [ROWS, 150, 2])
def test_overwritten_values_are_gone(silt, table, step):
    assignments = ", ".join(f"{name} = {text}" for name, (text, _) in NEW_VALUES.items())
    silt.sql(f"UPDATE delta.`{table}` SET {assignments} WHERE {condition(step)}")
    check_table(table, new_rows(step, is_update=True))
