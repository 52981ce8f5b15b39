"""Every feature through every interface, on tables of very different shapes, beside the peers.

`python -m bench.sweep FOLDER` is one engine's run of the features on one shape. It adds each
outcome to a file, so those before a crash are kept.
"""

import json
import mmap
import os
import pickle
import resource
import sys
import tempfile
import time
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench import report, sweep_report
from bench.check import table_query
from bench.data import Data, cached
from bench.measure import EngineError, link_copy, run_process
from bench.peers import warm_up_file
from bench.python import PACKAGE
from bench.sweep_cases import FEATURES, SHAPES, Feature, Setting, generate
from bench.sweep_engines import ENGINES, NotOfferedError, Work, reading_query
from bench.sweep_report import Outcomes

LONG_RUN_SECONDS = 1  # such a run is not repeated
BYTES_PER_VALUE = 14  # of a large result, roughly
TIMEOUT_SECONDS = 3600  # for all the features of one engine


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def found_rows(feature: Feature, folder: Path, returned: object) -> object:
    if feature.file_format:
        files = folder.glob(f"out/[!.]*.{feature.file_format}*")
        return reading_query(list(files), feature.file_format)
    if feature.statement:
        return table_query(folder / "table")
    return returned if isinstance(returned, str) else pa.table(returned)


def right_checksum(setting: Setting, name: str) -> object:
    def make(draft: Path) -> None:
        draft.write_bytes(pickle.dumps(setting.checksum(FEATURES[name])))

    return pickle.loads(cached(setting.folder / f"{name}.checksum", make).read_bytes())


def level_the_ground(setting: Setting, name: str, table: Path) -> None:
    """A virtual machine drops idle files and memory, which the first engine would have to fetch."""
    source = f"batch.{name.removesuffix('-in') if name.endswith('-in') else 'parquet'}"
    for path in (setting.folder / source, *table.rglob("*.parquet")):
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass
    if FEATURES[name].is_large:
        result_bytes = setting.rows * len(setting.shape.columns) * BYTES_PER_VALUE
        flags = mmap.MAP_PRIVATE | mmap.MAP_POPULATE
        mmap.mmap(-1, result_bytes, flags).close()


def run_once(work: Work, setting: Setting, name: str, options: Namespace, check: bool) -> float:
    feature, clock = FEATURES[name], cpu_seconds if options.cpu else time.perf_counter
    with tempfile.TemporaryDirectory(prefix="run-", dir=setting.folder) as place:
        folder = Path(place)
        (folder / "out").mkdir()
        link_copy(setting.folder / feature.table if feature.table else None, folder / "table")
        if not options.cpu:
            os.sync()
            level_the_ground(setting, name, folder / "table")
        start = clock()
        returned = work(name, folder)
        seconds = clock() - start
        if check:
            found = setting.checksum(feature, found_rows(feature, folder, returned))
            if found != right_checksum(setting, name):
                raise EngineError("WRONG ANSWER")
    return seconds


def run_child(folder: Path) -> None:
    engine, setting, names, options = pickle.loads((folder / "request").read_bytes())
    work = ENGINES[engine](setting, options.silt.resolve())
    pq.read_table(warm_up_file())
    for name in names:
        outcome: float | str
        try:
            runs = [run_once(work, setting, name, options, True)]
            # A large result would reuse the pages of the one before.
            repeats = runs[0] < LONG_RUN_SECONDS and not FEATURES[name].is_large
            while repeats and len(runs) < options.repeats:
                runs.append(run_once(work, setting, name, options, False))
            outcome = sorted(runs)[(len(runs) - 1) // 2]
        except NotOfferedError:
            outcome = ""
        except Exception as error:  # each engine has its own kinds
            outcome = f"{type(error).__name__} {error}".splitlines()[0][:80]
        with (folder / "reply").open("a") as reply:
            print(json.dumps(outcome), file=reply)


def run_engine(engine: str, setting: Setting, names: list[str], options: Namespace) -> Outcomes:
    outcomes: Outcomes = {}
    python = options.spark_python.absolute() if "spark" in engine else sys.executable
    while left := names[len(outcomes) :]:
        with tempfile.TemporaryDirectory(prefix="run-", dir=setting.folder) as place:
            folder = Path(place)
            (folder / "request").write_bytes(pickle.dumps((engine, setting, left, options)))
            (folder / "reply").touch()
            with suppress(EngineError):
                command = ["env", f"PYTHONPATH={PACKAGE}", python, "-m", "bench.sweep", folder]
                run_process(command, timeout_seconds=TIMEOUT_SECONDS)
            replies = [*map(json.loads, (folder / "reply").read_text().splitlines()), "crashed"]
        outcomes |= zip(left, replies, strict=False)
    return outcomes


def measure(data: Data, options: Namespace) -> bool:
    """Prints the measurements, and tells whether Silt did every feature rightly."""
    print(report.heading(f"The sweep, in {'CPU ' * options.cpu}seconds", sweep_report.COLUMNS))
    if not options.spark_python.exists() and "pyspark" in options.interfaces:
        print(f"PySpark is left out: {options.spark_python} does not exist", file=sys.stderr)
        options.interfaces.remove("pyspark")
    wanted = options.engines + options.interfaces + ["spark"] * options.spark
    engines = [name for name in ENGINES if name in wanted]
    results: sweep_report.Results = {}
    for label in options.shapes:
        shape = SHAPES[label]
        rows = max(round(shape.rows * options.scale), SHAPES["small"].rows)
        setting = Setting(shape, rows, data.folder / f"sweep-{label}-{rows}")
        generate(label, rows, setting.folder)
        names = [name for name in options.features if label in FEATURES[name].shapes]
        runs = {engine: run_engine(engine, setting, names, options) for engine in engines}
        results[label] = {name: {each: runs[each][name] for each in engines} for name in names}
        for name, outcomes in results[label].items():
            print(report.line([label, name, *sweep_report.cells(outcomes)]), flush=True)
    if options.save:
        sweep_report.save(results, options.save)
    return not any(
        engine in options.interfaces
        for features in results.values()
        for outcomes in features.values()
        for engine in sweep_report.failures(outcomes)
    )


if __name__ == "__main__":
    run_child(Path(sys.argv[1]))
