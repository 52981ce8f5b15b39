"""Runs one engine on a fresh copy of a table, measures it and checks its answer."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import duckdb

from bench.check import Answer, codecs, live_files
from bench.jobs import Job, Query, Rows, spark_sql


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_rss_bytes: int
    written_bytes: int


class EngineError(Exception):
    """The engine cannot do the job, or did it wrongly."""


def run_process(
    command: list[str | Path], cause_on_stdout: bool = False, timeout_seconds: int = 600
) -> str:
    try:
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            timeout=timeout_seconds,
            env={**os.environ, "TZ": "UTC"},
        )
    except subprocess.TimeoutExpired:
        raise EngineError("timed out") from None
    if done.returncode:
        cause = (done.stdout if cause_on_stdout else done.stderr).partition("\n")[0]
        raise EngineError(f"failed with status {done.returncode}: {cause[:120]}")
    return done.stdout


def link_copy(table: Path | None, copy: Path) -> None:
    if table:
        shutil.copytree(table, copy, copy_function=os.link)


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def require_snappy(table: Path) -> None:
    if (found := codecs(list(live_files(table)))) != {"SNAPPY"}:
        raise EngineError(f"wrote another codec: {', '.join(sorted(found))}")


@dataclass(frozen=True)
class Runner:
    scratch: Path  # on the tables' file system, for hard links
    silt: Path
    spark_python: Path

    def run_silt(self, job: Job, folder: Path) -> tuple[float, int, Rows]:
        script, usage = folder / "script.sql", folder / "usage"
        script.write_text(";\n".join(spark_sql(job, str(folder / "table"))))
        os.sync()
        # A child inherits its parent's peak RSS, so the parent is GNU time, which is tiny.
        meter: list[str | Path] = ["time", "--format=%M", f"--output={usage}"]
        start = time.perf_counter()
        output = run_process([*meter, self.silt, "sql", "--format", "jsonl", "-f", script])
        seconds = time.perf_counter() - start
        rows = [json.loads(line, parse_float=Decimal) for line in output.splitlines()]
        return seconds, int(usage.read_text()) * 1024, rows

    def run_peer(
        self, peer: str, job: Job, table: Path | None, folder: Path
    ) -> tuple[float, int, Rows]:
        python, warm_up_table = Path(sys.executable), None
        if peer == "spark":
            python, warm_up_table = self.spark_python, str(folder / "warm-up")
            link_copy(table, folder / "warm-up")
        (folder / "request").write_bytes(pickle.dumps((peer, job, warm_up_table)))
        os.sync()
        run_process([python, "-m", "bench.child", folder], cause_on_stdout=True)
        seconds, peak_rss_bytes, rows = pickle.loads((folder / "reply").read_bytes())
        return seconds, peak_rss_bytes, rows

    def measure(self, engine: str, table: Path | None, answer: Answer) -> Measurement:
        """`table` is None where the job creates it. Raises EngineError."""
        with tempfile.TemporaryDirectory(prefix="run-", dir=self.scratch) as name:
            folder = Path(name)
            copy = folder / "table"
            link_copy(table, copy)
            bytes_before = folder_bytes(copy)
            if engine == "silt":
                seconds, peak_rss_bytes, rows = self.run_silt(answer.job, folder)
            else:
                seconds, peak_rss_bytes, rows = self.run_peer(engine, answer.job, table, folder)
            try:
                if not answer.matches(copy, rows):
                    raise EngineError("WRONG ANSWER")
            except duckdb.Error as error:
                raise EngineError(f"UNREADABLE: {str(error).splitlines()[0][:120]}") from None
            if not isinstance(answer.job, Query):
                require_snappy(copy)
            return Measurement(seconds, peak_rss_bytes, folder_bytes(copy) - bytes_before)
