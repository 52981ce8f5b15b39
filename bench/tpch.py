"""The 22 TPC-H queries over Delta tables, beside DuckDB on the same Parquet files.

Silt's time is that of a whole process. DuckDB and Spark are started and warmed beforehand.
"""

import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import pyarrow.parquet as pq
from deltalake import WriterProperties, write_deltalake

from bench import report
from bench.check import live_files
from bench.data import Data, cached
from bench.measure import EngineError, run_process

TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]
QUERIES = Path(__file__).with_suffix(".sql").read_text().split(";")[:-1]
TARGETS = {"duckdb": 1.5, "spark": 0.2}  # the most that Silt's total may be of a peer's
# Spark rounds an average or a quotient of decimals to six places; DuckDB gives a double.
TOLERANCE = Decimal("0.000001")

Rows = list[list[Any]]
Result = TypeVar("Result")


def generate(folder: Path, scale: float) -> None:
    program = Path(sys.executable).with_name("tpchgen-cli")
    command = [str(program), "parquet", f"--scale-factor={scale}", f"--output-dir={folder}"]
    subprocess.run(command, check=True, capture_output=True)


def delta_tables(data: Data, scale: float, writer: str) -> Path:
    """A folder with a Delta table for each of TABLES."""
    source = cached(data.folder / f"tpch-{scale:g}" / "parquet", partial(generate, scale=scale))

    def write(draft: Path) -> None:
        for name in TABLES:
            rows = source / f"{name}.parquet"
            if writer == "silt":
                create = f"CREATE TABLE delta.`{draft / name}` AS SELECT * FROM parquet.`{rows}`"
                run_process([data.silt, "sql", create])
            else:
                snappy = WriterProperties(compression="SNAPPY")
                write_deltalake(draft / name, pq.read_table(rows), writer_properties=snappy)

    return cached(source.with_name(writer), write)


def views(folder: Path, query: str) -> list[str]:
    return [
        f"CREATE OR REPLACE TEMP VIEW {name} AS SELECT * FROM delta.`{folder / name}`"
        for name in TABLES
        if re.search(rf"\b{name}\b", query)
    ]


def run_silt(silt: Path, folder: Path, query: str) -> str:
    script = ";".join([*views(folder, query), query])
    return run_process([silt, "sql", "--format", "jsonl", script])


def read_rows(output: str) -> Rows:
    return [list(json.loads(line, parse_float=Decimal).values()) for line in output.splitlines()]


def open_duckdb(folder: Path) -> Callable[[str], Rows]:
    db = duckdb.connect()
    for name in TABLES:
        db.read_parquet(list(live_files(folder / name))).create_view(name)
    return lambda query: [list(row) for row in db.execute(query).fetchall()]


def same_value(own: object, expected: object) -> bool:
    if isinstance(expected, float) and isinstance(own, Decimal):
        return abs(own - Decimal(expected)) <= TOLERANCE
    return own == expected or str(own) == str(expected)


def same_rows(own: Rows, expected: Rows) -> bool:
    """Rows that tie in ORDER BY may come in any order."""
    return len(own) == len(expected) and all(
        len(row) == len(other) and all(map(same_value, row, other))
        for row, other in zip(sorted(own), sorted(expected), strict=True)
    )


def timed(run: Callable[[], Result], repeats: int) -> tuple[float, Result]:
    """The median, after one run that does not count."""
    result, times = run(), []
    for _ in range(repeats):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median_low(times), result


def time_spark(python: Path, folder: Path) -> list[float]:
    work = json.dumps([[*views(folder, query), query] for query in QUERIES])
    done = subprocess.run(
        [python, "-m", "bench.tpch_spark"], input=work, capture_output=True, text=True, check=True
    )
    return list(json.loads(done.stdout.splitlines()[-1]))


def measure(data: Data, writer: str, repeats: int, spark_python: Path | None) -> bool:
    """Prints the times, and tells whether every answer was right."""
    folder = delta_tables(data, 1, writer)
    run_duckdb = open_duckdb(folder)
    seconds: dict[str, list[float]] = {"silt": [], "duckdb": []}
    if spark_python:
        seconds["spark"] = time_spark(spark_python, folder)
    print(report.heading(f"TPC-H at scale 1, by {writer} (seconds)", ["query", *seconds, "answer"]))
    all_right = True
    for position, query in enumerate(QUERIES):
        peer_seconds, expected = timed(partial(run_duckdb, query), repeats)
        try:
            own_seconds, output = timed(partial(run_silt, data.silt, folder, query), repeats)
            answer = "right" if same_rows(read_rows(output), expected) else "WRONG ANSWER"
        except EngineError as error:
            own_seconds, answer = float("nan"), str(error)
        all_right &= answer == "right"
        seconds["silt"].append(own_seconds)
        seconds["duckdb"].append(peer_seconds)
        cells = [f"{times[position]:.3f}" for times in seconds.values()]
        print(report.line([str(position + 1), *cells, answer]), flush=True)
    print(report.line(["total", *(f"{sum(times):.3f}" for times in seconds.values()), ""]), "\n")
    for peer, target in TARGETS.items():
        if peer in seconds:
            ratio = sum(seconds["silt"]) / sum(seconds[peer])
            print(f"Of {peer}'s time (at most {target}x): {report.verdict(ratio, ratio <= target)}")
    return all_right
