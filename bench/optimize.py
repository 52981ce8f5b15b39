"""OPTIMIZE and ZORDER BY beside deltalake, with the size, scan time and skipping of the result."""

import os
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
from deltalake import WriterProperties, write_deltalake

from bench import report
from bench.cases import BYTES_TARGET, MEMORY_TARGET
from bench.check import connect, live_files, table_query
from bench.data import Data, cached
from bench.jobs import Optimize
from bench.measure import Runner, link_copy
from bench.tables import LINEITEM

SMALL_FILES, SMALL_FILE_ROWS = 500, 800
Z_COLUMNS = ("l_partkey", "l_shipdate")
PROBES = 50
SCANS = 5


@dataclass(frozen=True)
class Outcome:
    seconds: float
    peak_rss_bytes: int
    size_bytes: int
    scan_seconds: float
    skipped: list[float]
    is_right: bool


def small_files(data: Data) -> Path:
    def make(folder: Path) -> None:
        rows = pq.read_table(data.rows(LINEITEM))
        snappy = WriterProperties(compression="SNAPPY")
        for start in range(0, SMALL_FILES * SMALL_FILE_ROWS, SMALL_FILE_ROWS):
            part = rows.slice(start, SMALL_FILE_ROWS)
            write_deltalake(folder, part, mode="append", writer_properties=snappy)

    return cached(data.folder / LINEITEM.name / "small-files", make)


def checksum(table: Path) -> tuple[object, float]:
    """Of every value, and the least time that DuckDB takes to read them all."""
    query = f"SELECT count(*), sum(hash(*COLUMNS(*))) FROM ({table_query(table)})"
    database, times = connect(), []
    for _ in range(SCANS):
        start = time.perf_counter()
        answer = database.sql(query).fetchall()
        times.append(time.perf_counter() - start)
    return answer, min(times)


def skipped_share(table: Path, column: str) -> float:
    """The mean share of the rows that row groups' bounds rule out, for one value of the column."""
    sample = f"SELECT {column} FROM ({table_query(table)}) ORDER BY hash(id) LIMIT {PROBES}"
    values = [value for (value,) in connect().sql(sample).fetchall()]
    skipped = total = 0
    for footer in map(pq.read_metadata, live_files(table)):
        for group in map(footer.row_group, range(footer.num_row_groups)):
            bounds = group.column(footer.schema.names.index(column)).statistics
            skipped += group.num_rows * sum(not bounds.min <= v <= bounds.max for v in values)
            total += group.num_rows * len(values)
    return skipped / total


def measure(runner: Runner, engine: str, table: Path, job: Optimize) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="run-", dir=runner.scratch) as name:
        folder = Path(name)
        copy = folder / "table"
        link_copy(table, copy)
        if engine == "silt":
            seconds, peak_rss_bytes, _ = runner.run_silt(job, folder)
        else:
            seconds, peak_rss_bytes, _ = runner.run_peer(engine, job, table, folder)
        answer, scan_seconds = checksum(copy)
        return Outcome(
            seconds,
            peak_rss_bytes,
            sum(os.path.getsize(file) for file in live_files(copy)),
            scan_seconds,
            [skipped_share(copy, column) for column in job.z_order],
            answer == checksum(table)[0],
        )


def cells(outcome: Outcome) -> list[str]:
    return [
        f"{outcome.seconds:.3f}",
        f"{outcome.peak_rss_bytes / 1e6:.0f}",
        f"{outcome.size_bytes / 1e6:.1f}",
        f"{outcome.scan_seconds:.3f}",
        ", ".join(f"{share:.0%}" for share in outcome.skipped),
        "right" if outcome.is_right else "WRONG",
    ]


def verdict(ours: Outcome, theirs: Outcome, speedup: float) -> str:
    checks = {
        "speed": theirs.seconds >= speedup * ours.seconds,
        "memory": ours.peak_rss_bytes <= MEMORY_TARGET * theirs.peak_rss_bytes,
    }
    if ours.skipped:
        checks["skipping"] = sum(ours.skipped) >= sum(theirs.skipped)
    else:
        checks["size"] = ours.size_bytes <= BYTES_TARGET * theirs.size_bytes
        checks["scan time"] = ours.scan_seconds <= theirs.scan_seconds
    missed = ", ".join(name for name, met in checks.items() if not met)
    ratio = f"{theirs.seconds / ours.seconds:.1f}x of {speedup}x"
    return f"{ratio}; misses {missed}" if missed else f"{ratio}; all met"


def measure_all(data: Data, repeats: int) -> bool:
    """Prints the measurements, and tells whether Silt kept the rows."""
    runner = Runner(data.folder, data.silt, Path(sys.executable))
    cases = [
        (f"OPTIMIZE of {SMALL_FILES} files", small_files(data), Optimize(()), 4),
        ("ZORDER BY two columns", data.delta_table(LINEITEM, "deltalake"), Optimize(Z_COLUMNS), 3),
    ]
    columns = ["seconds", "peak MB", "table MB", "scan seconds", "rows skipped", "answer"]
    print(report.heading("Compaction and Z-order", ["case", "engine", *columns, "targets"]))
    all_right = True
    for name, table, job, speedup in cases:
        medians = []
        for engine in ("deltalake", "silt"):
            runs = [measure(runner, engine, table, job) for _ in range(repeats)]
            medians.append(sorted(runs, key=lambda run: run.seconds)[(repeats - 1) // 2])
        theirs, ours = medians
        print(report.line([name, "deltalake", *cells(theirs), ""]))
        print(report.line([name, "silt", *cells(ours), verdict(ours, theirs, speedup)]), flush=True)
        all_right &= ours.is_right
    return all_right
