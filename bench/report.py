"""Results as Markdown tables."""

from dataclasses import dataclass

from bench.cases import BYTES_TARGET, CASES, MEMORY_TARGET
from bench.measure import EngineError, Measurement

MEASUREMENT_COLUMNS = ["case", "table", "engine", "seconds", "peak MB", "written MB", "answer"]
TARGET_COLUMNS = [
    "case",
    "table",
    "fastest peer",
    "target",
    "Silt is faster by",
    f"memory (at most {MEMORY_TARGET}x)",
    f"bytes (at most {BYTES_TARGET}x)",
]


@dataclass(frozen=True)
class Result:
    case: str
    table: str
    engines: dict[str, Measurement | EngineError]


def line(cells: list[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def heading(title: str, columns: list[str]) -> str:
    return f"\n## {title}\n\n{line(columns)}\n{line(['---'] * len(columns))}"


def measurement_line(case: str, table: str, engine: str, run: Measurement | EngineError) -> str:
    if isinstance(run, EngineError):
        return line([case, table, engine, "", "", "", str(run)])
    sizes = [f"{run.peak_rss_bytes / 1e6:.0f}", f"{run.written_bytes / 1e6:.2f}"]
    return line([case, table, engine, f"{run.seconds:.3f}", *sizes, "right"])


def verdict(ratio: float, met: bool) -> str:
    return f"{ratio:.2f}x {'met' if met else '**missed**'}"


def target_line(result: Result) -> str:
    peers = {name: run for name, run in result.engines.items() if isinstance(run, Measurement)}
    silt = peers.pop("silt", None)
    target = CASES[result.case].speedup
    if not peers:
        return line([result.case, result.table, "none finished", f"{target}x", "", "", ""])
    name, fastest = min(peers.items(), key=lambda peer: peer[1].seconds)
    cells = [result.case, result.table, f"{name}, {fastest.seconds:.3f} s", f"{target}x"]
    if not silt:
        return line([*cells, "**failed**", "", ""])
    speedup = fastest.seconds / silt.seconds
    memory = silt.peak_rss_bytes / fastest.peak_rss_bytes
    cells += [verdict(speedup, speedup >= target), verdict(memory, memory <= MEMORY_TARGET)]
    if (reference := peers.get("deltalake")) and reference.written_bytes:
        written = silt.written_bytes / reference.written_bytes
        return line([*cells, verdict(written, written <= BYTES_TARGET)])
    return line([*cells, ""])
