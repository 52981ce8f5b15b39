"""Reads a table's files with pyarrow alone, and checks what their statistics claim."""

import json
import math
from datetime import date
from decimal import Decimal
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq


def live_files(table):
    """The add action of each file in the newest version, by the file's path."""
    files = {}
    for commit in sorted((table / "_delta_log").glob("[0-9]" * 20 + ".json")):
        for action in map(json.loads, commit.read_bytes().splitlines()):
            if "add" in action:
                files[table / unquote(action["add"]["path"])] = action["add"]
            elif "remove" in action:
                del files[table / unquote(action["remove"]["path"])]
    return files


def read_file(path):
    return pq.ParquetFile(path, page_checksum_verification=True).read()


def read_rows(files):
    """For tables whose partition columns are strings."""
    return [
        row | add["partitionValues"]
        for path, add in files.items()
        for row in read_file(path).to_pylist()
    ]


def leaves(rows, prefix=()):
    """Yields the path and values of each column that is not in a list or a map."""
    for name, values in zip(rows.column_names, rows.columns, strict=True):
        if pa.types.is_struct(values.type):
            fields = pa.table(values.flatten(), names=values.type.names)
            yield from leaves(fields, (*prefix, name))
        elif not pa.types.is_nested(values.type):
            yield (*prefix, name), values.to_pylist()


def is_nan(value):
    return isinstance(value, float) and math.isnan(value)


def logged(statistics, kind, path):
    value = statistics.get(kind)
    for name in path:
        value = (value or {}).get(name)
    return value


def parsed_like(bound, value):
    return date.fromisoformat(bound) if isinstance(value, date) else type(value)(bound)


def check_log_statistics(path, add):
    rows = read_file(path)
    statistics = json.loads(add["stats"], parse_float=Decimal)
    assert add["size"] == path.stat().st_size
    assert statistics["numRecords"] == rows.num_rows > 0
    for column, values in leaves(rows):
        where = f"{column} of {path}"
        assert logged(statistics, "nullCount", column) == values.count(None), where
        low, high = (logged(statistics, kind, column) for kind in ("minValues", "maxValues"))
        if any(map(is_nan, values)):  # Spark sorts NaN last, so no number bounds it
            assert high in (None, "NaN"), where
        for value in (value for value in values if value is not None and not is_nan(value)):
            if type(value) is int:
                assert low is not None and high is not None, where
            assert low is None or parsed_like(low, value) <= value, where
            assert high in (None, "NaN") or parsed_like(high, value) >= value, where


def check_parquet_statistics(path):
    file = pq.ParquetFile(path)
    for index in range(file.num_row_groups):
        group = file.metadata.row_group(index)
        chunks = {c.path_in_schema: c for c in map(group.column, range(group.num_columns))}
        for column, values in leaves(file.read_row_group(index)):
            where = f"{column} in row group {index} of {path}"
            statistics = chunks[".".join(column)].statistics
            if statistics and statistics.has_null_count:
                assert statistics.null_count == values.count(None), where
            if statistics and statistics.has_min_max:
                ordered = [value for value in values if value is not None and not is_nan(value)]
                assert all(statistics.min <= value <= statistics.max for value in ordered), where


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
