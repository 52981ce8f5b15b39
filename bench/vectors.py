"""Tables with deletion vectors: making them, checking them, and the cost of scanning them."""

import os
import shutil
import subprocess
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder

from bench import report
from bench.check import Answer, connect
from bench.data import Data, cached
from bench.jobs import Delete, Query, Rows
from bench.measure import Runner
from bench.tables import Table

SCAN_TARGET = 1.2  # of a scan without vectors
SCAN_REPEATS = 9  # a scan takes milliseconds
SCAN_COLUMNS = ["table", "plain, seconds", "1% deleted, seconds", f"cost (at most {SCAN_TARGET}x)"]


def changed_copy(data: Data, source: Path, suffix: str, statement: str) -> Path:
    def make(draft: Path) -> None:
        shutil.copytree(source, draft, copy_function=os.link)
        sql = statement.format(table=f"delta.`{draft}`")
        subprocess.run([data.silt, "sql", sql], check=True, stdout=subprocess.DEVNULL)

    return cached(source.with_name(f"{source.name}-{suffix}"), make)


def with_vectors(data: Data, table: Table, writer: str) -> Path:
    enable = "ALTER TABLE {table} SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')"
    return changed_copy(data, data.delta_table(table, writer), "vectors", enable)


class VectorAnswer(Answer):
    """Reads the table through deltalake, which applies the vectors."""

    def matches(self, table: Path, rows: Rows) -> bool:
        del rows
        result = QueryBuilder().register("t", DeltaTable(table)).execute("SELECT * FROM t")
        db = connect()
        db.register("result", pa.RecordBatchReader.from_stream(result))
        return self.checksum_of("FROM result", db) == self.checksum


def scan_line(runner: Runner, data: Data, table: Table, writer: str) -> str:
    def survivors(rows: pa.Table) -> pa.Table:
        db = connect()
        db.register("source", rows)
        return db.sql(f"FROM source WHERE ({deletion.predicate}) IS NOT TRUE").to_arrow_table()

    def seconds(folder: Path, rows: Path) -> float:
        answer = Answer(Query(table.report), rows)
        return min(runner.measure("silt", folder, answer).seconds for _ in range(SCAN_REPEATS))

    deletion = Delete(table.one_percent)
    whole = with_vectors(data, table, writer)
    statement = f"DELETE FROM {{table}} WHERE {deletion.predicate}"
    plain = seconds(whole, data.rows(table))
    thinned = seconds(
        changed_copy(data, whole, "thinned", statement), data.derived(table, "thinned", survivors)
    )
    cost = report.verdict(thinned / plain, thinned / plain <= SCAN_TARGET)
    return report.line([f"{table.name} by {writer}", f"{plain:.4f}", f"{thinned:.4f}", cost])


def measure_scans(runner: Runner, data: Data, tables: list[Table], writers: list[str]) -> None:
    print(report.heading("Scans with deletion vectors", SCAN_COLUMNS))
    for table in tables:
        for writer in writers:
            print(scan_line(runner, data, table, writer), flush=True)
