"""The model table's first version, by each writer, in a random physical layout."""

import json
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import ColumnProperties, Schema, WriterProperties, write_deltalake
from model_values import COLUMNS, SCHEMA, values_clause


def silt_layout(random):
    return (
        f"SET silt.parquet.pageRows = {random.choice([7, 32, 20000])};"
        f"SET silt.parquet.rowGroupRows = {random.choice([50, 128, 100000])};"
        "SET spark.sql.parquet.compression.codec = "
        f"{random.choice(['snappy', 'snappy', 'zstd', 'uncompressed'])};"
    )


def write_with_silt(silt, random, path, batches, partitioned):
    columns = ", ".join(f"{name} {column.sql_type}" for name, column in COLUMNS.items())
    partitioning = " PARTITIONED BY (part)" if partitioned else ""
    silt.sql(f"CREATE TABLE delta.`{path}` ({columns}) USING DELTA{partitioning}")
    for rows in batches:
        silt.sql(f"{silt_layout(random)} INSERT INTO delta.`{path}` {values_clause(rows)}")


def write_with_deltalake(_silt, random, path, batches, partitioned):
    for rows in batches:
        properties = WriterProperties(
            compression=random.choice(["SNAPPY", "SNAPPY", "ZSTD", "UNCOMPRESSED"]),
            data_page_row_count_limit=random.choice([8, 40, 20000]),
            write_batch_size=8,
            max_row_group_size=random.choice([60, 100000]),
            dictionary_page_size_limit=random.choice([200, 1 << 20]),
            writer_version=random.choice(["PARQUET_1_0", "PARQUET_2_0"]),
            default_column_properties=ColumnProperties(dictionary_enabled=random.random() < 0.7),
        )
        write_deltalake(
            path,
            pa.Table.from_pylist(rows, SCHEMA),
            mode="append",
            partition_by=["part"] if partitioned else None,
            writer_properties=properties,
        )


def write_pyarrow_file(random, path, rows, partition):
    """Returns the file's add action, which has no statistics."""
    name = f"{uuid.uuid4()}.parquet"
    pq.write_table(
        pa.Table.from_pylist(rows, SCHEMA).drop_columns(list(partition)),
        path / name,
        compression=random.choice(["snappy", "snappy", "zstd", "gzip", "lz4", "none"]),
        data_page_size=random.choice([64, 1000, 1 << 20]),
        write_batch_size=random.choice([5, 1024]),
        row_group_size=random.choice([45, 100000]),
        data_page_version=random.choice(["1.0", "2.0"]),
        use_dictionary=random.random() < 0.6,
        dictionary_pagesize_limit=random.choice([200, 1 << 20]),
        store_decimal_as_integer=random.random() < 0.5,
        write_statistics=random.random() < 0.8,
        write_page_index=random.random() < 0.5,
        write_page_checksum=random.random() < 0.5,
    )
    add = {"path": name, "partitionValues": partition, "size": (path / name).stat().st_size}
    return {"add": add | {"modificationTime": 0, "dataChange": True}}


def write_with_pyarrow(_silt, random, path, batches, partitioned):
    (path / "_delta_log").mkdir(parents=True)
    metadata = {
        "id": str(uuid.uuid4()),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": Schema.from_arrow(SCHEMA).to_json(),
        "partitionColumns": ["part"] if partitioned else [],
        "configuration": {},
    }
    actions = [{"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}, {"metaData": metadata}]
    for rows in batches:
        groups = {}
        for row in rows:
            groups.setdefault(row["part"] if partitioned else None, []).append(row)
        for value, group in groups.items():
            partition = {"part": value} if partitioned else {}
            actions.append(write_pyarrow_file(random, path, group, partition))
    commit = path / "_delta_log" / f"{0:020}.json"
    commit.write_text("".join(json.dumps(action) + "\n" for action in actions))


WRITERS = {
    "silt": write_with_silt,
    "deltalake": write_with_deltalake,
    "pyarrow": write_with_pyarrow,
}
