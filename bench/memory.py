"""Large jobs under a small memory limit. Exits with 1 if one fails, is wrong or uses too much."""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench import report
from bench.check import connect, live_files, table_query
from bench.measure import folder_bytes, run_process

LIMIT_MB, PEAK_MB = 512, 640
ROWS_PER_GB = 11_700_000
PARTITIONS = 5000
PRIME = 2_147_483_647


def generated_rows(count: int, key: str, version: int) -> str:
    """About 85 bytes a row as Parquet, most of them text that does not compress."""
    noise = [f"((id + {version}) * {7919 + 1009 * i} % {PRIME})" for i in range(9)]
    noise = [f"({term} * {term} % {PRIME})" for term in noise]
    return f"""SELECT {key} AS id, {version} AS version, {noise[0]} AS k,
        CAST({noise[1]} % 1000000 / 100 AS DECIMAL(12, 2)) AS price,
        date_add(DATE'2020-01-01', CAST({noise[2]} % 2000 AS INT)) AS day,
        concat({", ".join(f"hex({term})" for term in noise)}) AS note FROM range({count})"""


def checksum(query: str) -> object:
    fields = "id, version, k, price, day, note"
    return connect().sql(f"SELECT count(*), sum(hash({fields})) FROM ({query})").fetchall()


def is_sorted(file: Path) -> bool:
    last = -1
    for batch in pq.ParquetFile(file).iter_batches(1 << 20, columns=["k"]):
        keys = batch["k"]
        if keys[0].as_py() < last or pc.any(pc.less(keys[1:], keys[:-1])).as_py():
            return False
        last = keys[-1].as_py()
    return True


@dataclass(frozen=True)
class Outcome:
    job: str
    seconds: float
    peak_mb: float
    is_right: bool


@dataclass(frozen=True)
class Jobs:
    silt: Path
    folder: Path
    scale: float

    def prepare(self, sql: str, *options: str | Path) -> None:
        run_process([self.silt, "sql", *options, sql])

    def measure(self, sql: str, *options: str | Path) -> tuple[float, float]:
        usage = self.folder / "usage"
        meter: list[str | Path] = ["time", "--format=%M", f"--output={usage}"]
        start = time.perf_counter()
        run_process([*meter, self.silt, "sql", f"--memory-limit={LIMIT_MB}MB", *options, sql])
        return time.perf_counter() - start, int(usage.read_text()) / 1024

    def rows(self, gigabytes: float) -> int:
        return int(gigabytes * self.scale * ROWS_PER_GB / 10) * 10

    def merge(self) -> Outcome:
        table, source = self.folder / "table", self.folder / "source.parquet"
        count, source_count = self.rows(10), self.rows(2)
        # A shuffle of every tenth id, over twice the table's range.
        key = f"id * {PRIME} % {source_count} * 10"
        self.prepare(f"CREATE TABLE delta.`{table}` AS {generated_rows(count, 'id', 0)}")
        self.prepare(generated_rows(source_count, key, 1), "-o", source)
        job = (
            f"MERGE of {source.stat().st_size / 1e9:.1f} GB into {folder_bytes(table) / 1e9:.1f} GB"
        )
        expected = checksum(
            f"SELECT * FROM ({table_query(table)}) WHERE id % 10 > 0 UNION ALL FROM '{source}'"
        )
        usage = self.measure(
            f"""MERGE INTO delta.`{table}` t USING parquet.`{source}` s ON t.id = s.id
                WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""
        )
        return Outcome(job, *usage, checksum(table_query(table)) == expected)

    def sort(self) -> Outcome:
        source, result = self.folder / "source.parquet", self.folder / "sorted.parquet"
        self.prepare(generated_rows(self.rows(5), "id", 0), "-o", source)
        usage = self.measure(f"SELECT * FROM parquet.`{source}` ORDER BY k", "-o", result)
        same = checksum(f"FROM '{result}'") == checksum(f"FROM '{source}'")
        job = f"sort of {source.stat().st_size / 1e9:.1f} GB"
        return Outcome(job, *usage, same and is_sorted(result))

    def partition(self) -> Outcome:
        table, source = self.folder / "table", self.folder / "source.parquet"
        self.prepare(generated_rows(self.rows(2), "id", 0), "-o", source)
        usage = self.measure(
            f"""CREATE TABLE delta.`{table}` PARTITIONED BY (part)
                AS SELECT *, k % {PARTITIONS} AS part FROM parquet.`{source}`"""
        )
        files = list(live_files(table))
        written = f"FROM read_parquet({files}, hive_partitioning = true)"
        same = checksum(f"{written} WHERE part = k % {PARTITIONS}") == checksum(f"FROM '{source}'")
        size = f"{source.stat().st_size / 1e9:.1f} GB"
        return Outcome(f"{size} to {PARTITIONS} partitions, {len(files)} files", *usage, same)


def run_jobs(options: argparse.Namespace) -> Iterator[Outcome]:
    options.data.mkdir(parents=True, exist_ok=True)
    for name in options.jobs:
        with tempfile.TemporaryDirectory(dir=options.data) as folder:
            jobs = Jobs(options.silt.resolve(), Path(folder).resolve(), options.scale)
            yield getattr(jobs, name)()


def main() -> int:
    names = ["merge", "sort", "partition"]
    parser = argparse.ArgumentParser(prog="python -m bench.memory", description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=names, default=names)
    parser.add_argument("--scale", type=float, default=1, help="1 needs 45 GB of disk")
    parser.add_argument("--data", type=Path, default="build/bench-data")
    parser.add_argument("--silt", type=Path, default=os.environ.get("SILT", "build/silt"))
    columns = ["job", "seconds", f"peak MB (at most {PEAK_MB})", "answer"]
    options = parser.parse_args()
    print(report.heading(f"With a limit of {LIMIT_MB} MB", columns))
    passed = True
    for outcome in run_jobs(options):
        cells = [outcome.job, f"{outcome.seconds:.0f}", f"{outcome.peak_mb:.0f}"]
        print(report.line([*cells, "right" if outcome.is_right else "wrong"]), flush=True)
        passed &= outcome.is_right and outcome.peak_mb <= PEAK_MB
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
