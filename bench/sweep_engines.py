"""How each engine does the sweep's features.

An engine is a function that imports it and returns the part that is timed. That takes a feature's
name and a folder, which holds `table` and gets `out`, and returns a query's rows.
"""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder, write_deltalake

from bench.peers import sail_session, spark_session
from bench.sweep_cases import CHANGED, COMMITS, FEATURES, RESTORED_VERSION, SNAPPY, TOTALS, Setting

Work = Callable[[str, Path], Any]
WRITER_OPTIONS = {"csv": {"header": "true"}, "json": {}, "parquet": {"compression": "snappy"}}
TRAVEL_VERSION = COMMITS // 2 - 1
C_FORMATS = {"csv": 1, "json": 2, "parquet": 3}  # silt_format
ERROR_BYTES, ARROW_STREAM_BYTES = 128 + 2048, 40
TYPED_COLUMNS = {"header": True, "inferSchema": True}
READER_OPTIONS: dict[str, Any] = {
    "csv": TYPED_COLUMNS,
    "xlsx": TYPED_COLUMNS,
    "xml": {"rowTag": "row"},
}


class NotOfferedError(Exception):
    """The engine has no such feature."""


def reading_query(files: list[Path], kind: str) -> str:
    options = {"csv": ", all_varchar = true, header = true", "json": ", sample_size = -1"}
    return f"FROM read_{kind}({[str(file) for file in files]}{options.get(kind, '')})"


def out_file(name: str, folder: Path) -> str:
    return f"{folder}/out/rows.{FEATURES[name].file_format.replace('json', 'jsonl')}"


def start_command_line(setting: Setting, silt: Path) -> Work:
    def work(name: str, folder: Path) -> Any:
        feature = FEATURES[name]
        if feature.is_large:
            raise NotOfferedError
        output = ["-o", out_file(name, folder)] if feature.file_format else []
        # CSV has no nested values, and DuckDB reads a decimal in JSON as a double.
        kind = "jsonl" if name == "point" else "csv"
        command = [str(silt), "sql", "--format", kind, *output]
        command.append(setting.spark_sql(feature, f"{folder}/table"))
        with (folder / "printed").open("w") as printed:
            subprocess.run(command, check=True, stdout=printed)
        return reading_query([folder / "printed"], kind.removesuffix("l"))

    return work


def start_c(setting: Setting, silt: Path) -> Work:
    """Calls the shared library as a C program would, with no binding between."""
    library = ctypes.CDLL(str(silt.with_name("libsilt.so")))
    session, error = ctypes.c_void_p(), ctypes.create_string_buffer(ERROR_BYTES)

    def call(function: str, *arguments: object) -> None:
        if library[function](*arguments, error):
            raise RuntimeError(error.value.decode())

    library.silt_keep_own_heap()
    call("silt_open", None, ctypes.byref(session))

    def work(name: str, folder: Path) -> Any:
        feature, result = FEATURES[name], ctypes.c_void_p()
        statement = setting.spark_sql(feature, f"{folder}/table").encode()
        call("silt_run", session, statement, None if feature.statement else ctypes.byref(result))
        if feature.statement:
            return None
        if feature.file_format:
            path = out_file(name, folder).encode()
            return call("silt_result_save", result, C_FORMATS[feature.file_format], path)
        stream = ctypes.create_string_buffer(ARROW_STREAM_BYTES)
        call("silt_result_to_arrow", result, stream)
        return pa.RecordBatchReader._import_from_c(ctypes.addressof(stream)).read_all()

    return work


def start_python(setting: Setting, _: Path) -> Work:
    import silt

    def work(name: str, folder: Path) -> Any:
        feature = FEATURES[name]
        result = silt.sql(setting.spark_sql(feature, f"{folder}/table"))
        if feature.file_format:
            return silt.write(
                folder / "out",
                result,
                mode="overwrite",
                format=feature.file_format,
                options=WRITER_OPTIONS[feature.file_format],
            )
        return result.to_arrow()

    return work


def spark_work(setting: Setting, spark: Any, lacking: tuple[str, ...] = ()) -> Work:
    def work(name: str, folder: Path) -> Any:
        feature, table = FEATURES[name], f"{folder}/table"
        if name in lacking:
            raise NotOfferedError
        if name == "partition":
            writer = spark.read.parquet(setting.batch).write.format("delta")
            return writer.partitionBy("kind").save(table)
        if name in ("append", "overwrite"):
            return spark.read.parquet(setting.batch).write.format("delta").mode(name).save(table)
        if not feature.table:
            kind = name.removesuffix("-in")
            reader = spark.read.format(kind).options(**READER_OPTIONS.get(kind, {}))
            rows = reader.load(f"{setting.folder}/batch.{kind}")
            return rows.write.format("delta").save(table)
        rows = spark.sql(setting.spark_sql(feature, table))
        if feature.file_format:
            writer = rows.write.format(feature.file_format).mode("overwrite")
            return writer.options(**WRITER_OPTIONS[feature.file_format]).save(f"{folder}/out")
        return rows.collect() if feature.statement else rows.toArrow()

    spark.sql("SELECT 1").toArrow()
    return work


def start_pyspark(setting: Setting, _: Path) -> Work:
    import silt.spark

    return spark_work(setting, silt.spark.session())


def start_sail(setting: Setting, _: Path) -> Work:
    upkeep = ("optimize", "zorder", "vacuum", "restore", "constraint")
    return spark_work(setting, sail_session(), (*upkeep, "changes", "xml-in", "xlsx-in"))


def start_delta_spark(setting: Setting, _: Path) -> Work:
    room = {"spark.driver.memory": "10g", "spark.driver.maxResultSize": "0"}
    spark = spark_session(room)
    with tempfile.TemporaryDirectory() as table:  # so that the JVM has loaded what Delta needs
        spark.range(1000).write.format("delta").save(table)
        spark.sql(
            f"MERGE INTO delta.`{table}` t USING (SELECT 1 AS id) s ON t.id = s.id "
            "WHEN MATCHED THEN DELETE"
        )
    return spark_work(setting, spark, ("xlsx-in",))


def change_with_deltalake(setting: Setting, name: str, path: Path) -> None:
    match name:
        case "append" | "overwrite":
            mode: Any = name
            write_deltalake(path, pq.read_table(setting.batch), mode=mode, writer_properties=SNAPPY)
        case "partition":
            rows = pq.read_table(setting.batch)
            write_deltalake(path, rows, partition_by="kind", writer_properties=SNAPPY)
        case "upsert":
            rows = pq.read_table(setting.batch)
            merge = DeltaTable(path).merge(
                rows, setting.condition, "s", "t", writer_properties=SNAPPY, streamed_exec=False
            )
            merge.when_matched_update_all().when_not_matched_insert_all().execute()
        case "update":
            raised = {"amount": "amount + 1"}
            DeltaTable(path).update(raised, predicate=CHANGED, writer_properties=SNAPPY)
        case "delete":
            DeltaTable(path).delete(CHANGED, writer_properties=SNAPPY)
        case "optimize":
            DeltaTable(path).optimize.compact()
        case "zorder":
            DeltaTable(path).optimize.z_order(["owner", "id"])
        case "vacuum":
            DeltaTable(path).vacuum(dry_run=False, full=True)
        case "restore":
            DeltaTable(path).restore(RESTORED_VERSION)
        case "constraint":
            DeltaTable(path).alter.add_constraint({"paid": "amount >= 0"})
        case "xml-in" | "xlsx-in":
            raise NotOfferedError
        case _:
            kind = name.removesuffix("-in")
            nulls = pyarrow.csv.ConvertOptions(strings_can_be_null=True, null_values=[""])
            source = f"{setting.folder}/batch.{kind}"
            rows = (
                pyarrow.csv.read_csv(source, convert_options=nulls)
                if kind == "csv"
                else pyarrow.json.read_json(source)
            )
            write_deltalake(path, rows, writer_properties=SNAPPY)


def opened(setting: Setting, name: str, folder: Path) -> tuple[DeltaTable, str]:
    """The table, and the query of it."""
    if name == "travel":
        return DeltaTable(folder / "table", version=TRAVEL_VERSION), f"{TOTALS} FROM t"
    return DeltaTable(folder / "table"), setting.text(FEATURES[name].rows)


def start_deltalake(setting: Setting, _: Path) -> Work:
    def work(name: str, folder: Path) -> Any:
        if FEATURES[name].statement:
            return change_with_deltalake(setting, name, folder / "table")
        if FEATURES[name].file_format or name == "join":
            raise NotOfferedError
        table, query = opened(setting, name, folder)
        if name == "changes":
            feed = pa.table(table.load_cdf(1, columns=["id", "amount", "_change_type"]))
            feed = feed.cast(feed.schema.set(2, pa.field("_change_type", pa.string())))
            return feed.filter(pa.compute.field("_change_type") == "update_postimage")
        return pa.table(QueryBuilder().register("t", table).execute(query))

    return work


def start_duckdb(setting: Setting, _: Path) -> Work:
    """DuckDB's Delta extension is a download of its own, so deltalake lists the files."""
    from bench.check import connect

    db = connect()

    def work(name: str, folder: Path) -> Any:
        feature = FEATURES[name]
        if name in ("csv-in", "json-in"):
            rows = db.sql(f"FROM '{setting.folder}/batch.{name.removesuffix('-in')}'")
            return write_deltalake(
                folder / "table", rows.to_arrow_reader(), writer_properties=SNAPPY
            )
        if feature.statement or name == "changes":
            raise NotOfferedError
        table, query = opened(setting, name, folder)
        batch = f", batch AS (FROM '{setting.batch}')" * (name == "join")
        query = f"WITH t AS (FROM read_parquet({table.file_uris()})){batch} {query}"
        if feature.file_format:
            return db.execute(f"COPY ({query}) TO '{out_file(name, folder)}'")
        return db.sql(query).to_arrow_table()

    return work


def start_polars(setting: Setting, _: Path) -> Work:
    import fastexcel  # noqa: F401 (Polars would import it while it is timed)
    import polars as pl

    readers: dict[str, Callable[[str], Any]] = {
        "csv-in": pl.read_csv,
        "json-in": pl.read_ndjson,
        "xlsx-in": pl.read_excel,
    }

    def work(name: str, folder: Path) -> Any:
        feature, table = FEATURES[name], f"{folder}/table"
        if name in readers:
            frame = readers[name](f"{setting.folder}/batch.{name.removesuffix('-in')}")
            return frame.write_delta(table, delta_write_options={"writer_properties": SNAPPY})
        if feature.statement or name == "changes":
            raise NotOfferedError
        version, query = (TRAVEL_VERSION, f"{TOTALS} FROM t") if name == "travel" else (None, "")
        context = pl.SQLContext(
            t=pl.scan_delta(table, version=version), batch=pl.scan_parquet(setting.batch)
        )
        rows = context.execute(query or setting.text(feature.rows))
        if name == "parquet-out":
            return rows.sink_parquet(out_file(name, folder), compression="snappy")
        if feature.file_format:
            sink = rows.sink_csv if name == "csv-out" else rows.sink_ndjson
            return sink(out_file(name, folder))
        return rows.collect()  # its columns are Arrow's already

    return work


INTERFACES = {
    "command": start_command_line,
    "c": start_c,
    "python": start_python,
    "pyspark": start_pyspark,
}
ENGINES = INTERFACES | {
    "deltalake": start_deltalake,
    "duckdb": start_duckdb,
    "polars": start_polars,
    "sail": start_sail,
    "spark": start_delta_spark,
}
