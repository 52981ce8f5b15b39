"""Measures Silt beside its peers. Exits with 1 if Silt fails a case or answers wrongly."""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from bench import cluster, files, kafka, optimize, python, report, stores, sweep, tpch, vectors
from bench.cases import CASES, LogCase
from bench.check import Answer
from bench.data import Data
from bench.jobs import Load
from bench.measure import EngineError, Measurement, Runner
from bench.peers import PEERS
from bench.sweep_cases import FEATURES, SHAPES
from bench.sweep_engines import INTERFACES
from bench.tables import TABLES

LONG_RUN_SECONDS = 2.5  # such a run is not repeated


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)

    def add_list(option: str, names: Iterable[str]) -> None:
        choices = list(names)
        described = f"default: {' '.join(choices)}"
        parser.add_argument(
            option, nargs="*", choices=choices, default=choices, metavar="NAME", help=described
        )

    add_list(
        "--cases",
        [
            *CASES,
            "vectors-scan",
            "optimize",
            "files",
            "python",
            "kafka",
            "stores",
            "streams",
            "cluster",
            "tpch",
            "sweep",
        ],
    )
    add_list("--tables", TABLES)
    add_list("--writers", ["deltalake", "silt"])
    add_list("--engines", ["silt", *(peer for peer in PEERS if peer != "spark")])
    add_list("--shapes", SHAPES)
    add_list("--features", FEATURES)
    add_list("--interfaces", INTERFACES)
    parser.add_argument("--scale", type=float, default=1, help="of the sweep's tables")
    parser.add_argument("--cpu", action="store_true", help="the sweep counts CPU seconds")
    parser.add_argument("--save", type=Path, help="a JSON file whose sweep rows this run replaces")
    parser.add_argument("--repeats", type=int, default=1, help="the median run is reported")
    parser.add_argument("--data", type=Path, default="build/bench-data", help="cache of inputs")
    parser.add_argument("--silt", type=Path, default=os.environ.get("SILT", "build/silt"))
    parser.add_argument("--spark", action="store_true", help="add warm Delta Spark")
    parser.add_argument(
        "--spark-python",
        type=Path,
        default="build/spark-venv/bin/python",
        help="a Python with pyspark and delta-spark, which clash with Sail's client",
    )
    parser.add_argument(
        "--jobs", type=Path, help="a folder of PySpark jobs to run on Silt and on Delta Spark"
    )
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    if "silt" in options.engines + options.writers and not options.silt.exists():
        parser.error(f"{options.silt} does not exist: run make")
    if (options.spark or options.jobs) and not options.spark_python.exists():
        parser.error(f"{options.spark_python} does not exist: see --spark-python")
    return options


def inputs(
    name: str, data: Data, options: argparse.Namespace
) -> Iterator[tuple[str, Path | None, Answer]]:
    """Each table that a case runs on: its label, its folder and the right answer."""
    case = CASES[name]
    if isinstance(case, LogCase):
        yield "synthetic", data.log(name), Answer(case.job, None)
        return
    for table in (TABLES[choice] for choice in options.tables):
        answer = (vectors.VectorAnswer if case.vectors else Answer)(
            case.job(data, table), data.rows(table)
        )
        if isinstance(answer.job, Load):
            yield table.name, None, answer
        else:
            for writer in options.writers:
                folder = (
                    vectors.with_vectors(data, table, writer)
                    if case.vectors
                    else data.delta_table(table, writer)
                )
                yield f"{table.name} by {writer}", folder, answer


def median_run(
    runner: Runner, engine: str, table: Path | None, answer: Answer, repeats: int
) -> Measurement | EngineError:
    try:
        runs = [runner.measure(engine, table, answer)]
        if runs[0].seconds < LONG_RUN_SECONDS:
            runs += [runner.measure(engine, table, answer) for _ in range(repeats - 1)]
    except EngineError as error:
        return error
    return sorted(runs, key=lambda run: run.seconds)[(len(runs) - 1) // 2]


def measure_cases(cases: list[str], data: Data, options: argparse.Namespace) -> bool:
    """Prints the measurements, and tells whether Silt did every case rightly."""
    runner = Runner(data.folder, data.silt, options.spark_python.absolute())
    engines = options.engines + ["spark"] * options.spark
    results = []
    print(report.heading("Measurements", report.MEASUREMENT_COLUMNS))
    for case in cases:
        for label, table, answer in inputs(case, data, options):
            runs = {}
            for engine in engines:
                if engine == "silt" or isinstance(answer.job, PEERS[engine].jobs):
                    runs[engine] = median_run(runner, engine, table, answer, options.repeats)
                    print(report.measurement_line(case, label, engine, runs[engine]), flush=True)
            results.append(report.Result(case, label, runs))
    if "silt" in engines and len(engines) > 1:
        print(report.heading("Targets", report.TARGET_COLUMNS))
        print("\n".join(map(report.target_line, results)))
    return not any(isinstance(result.engines.get("silt"), EngineError) for result in results)


def main() -> int:
    options = parse_options()
    data = Data(options.data.resolve(), options.silt.resolve())
    cases = [case for case in options.cases if case in CASES]
    all_right = not cases or measure_cases(cases, data, options)
    if "vectors-scan" in options.cases:
        runner = Runner(data.folder, data.silt, options.spark_python)
        vectors.measure_scans(runner, data, [TABLES[t] for t in options.tables], options.writers)
    if "optimize" in options.cases:
        all_right &= optimize.measure_all(data, options.repeats)
    if "files" in options.cases:
        runner = Runner(data.folder, data.silt, options.spark_python.absolute())
        engines = options.engines + ["spark"] * options.spark
        all_right &= files.measure_all(runner, data, options.tables, engines)
    if "python" in options.cases:
        tables = [TABLES[name] for name in options.tables]
        all_right &= python.measure(data, tables, options.writers, options.repeats)
    if options.jobs:
        spark_python = options.spark_python.absolute()
        all_right &= python.measure_jobs(data, options.jobs, spark_python, options.repeats)
    if "kafka" in options.cases and options.spark:
        all_right &= kafka.measure(data, options.spark_python.absolute(), options.repeats)
    if "stores" in options.cases:
        all_right &= stores.measure(data, [TABLES[t] for t in options.tables], options.repeats)
    if "streams" in options.cases:
        peer = [options.spark_python.absolute()] * options.spark
        command: list[str | Path] = [sys.executable, "-m", "bench.streams", data.folder, *peer]
        environment = os.environ | {"PYTHONPATH": str(python.PACKAGE)}
        all_right &= subprocess.run(command, env=environment, check=False).returncode == 0
    if "cluster" in options.cases and options.spark:
        tables = [TABLES[name] for name in options.tables]
        all_right &= cluster.measure(data, tables, options.spark_python.absolute(), options.repeats)
    if "tpch" in options.cases:
        spark_python = options.spark_python.absolute() if options.spark else None
        for writer in options.writers:
            all_right &= tpch.measure(data, writer, options.repeats, spark_python)
    if "sweep" in options.cases:
        all_right &= sweep.measure(data, options)
    return not all_right


if __name__ == "__main__":
    sys.exit(main())
