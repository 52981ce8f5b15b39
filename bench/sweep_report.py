"""The sweep's outcomes as ratios.

`python -m bench.sweep_report RESULTS.json CHART.svg` prints the table of the manual and draws its
chart, from a file that `--save` has written.
"""

import json
import sys
from pathlib import Path

from bench import report
from bench.sweep_cases import FEATURES, SHAPES
from bench.sweep_engines import INTERFACES

GOAL = 2
PYSPARK_PEERS = ("sail", "spark")
COLUMNS = ["shape", "feature", "fastest peer", *INTERFACES, "Sail", "Delta Spark", "failures"]
MARKS = {
    "command": ("command line", "s"),
    "c": ("C", "^"),
    "python": ("Python", "o"),
    "pyspark": ("PySpark", "D"),
}
Outcomes = dict[str, float | str]  # by engine: seconds, what went wrong, or "" if not offered
Results = dict[str, dict[str, Outcomes]]  # by shape and feature


def times(outcomes: Outcomes) -> dict[str, float]:
    return {engine: each for engine, each in outcomes.items() if isinstance(each, float)}


def failures(outcomes: Outcomes) -> dict[str, str]:
    return {engine: each for engine, each in outcomes.items() if each and isinstance(each, str)}


def fastest_peer(outcomes: Outcomes, interface: str = "") -> tuple[str, float] | None:
    """Only an engine that runs the same job is a peer of PySpark."""
    peers = (
        (engine, seconds)
        for engine, seconds in times(outcomes).items()
        if (engine in PYSPARK_PEERS if interface == "pyspark" else engine not in INTERFACES)
    )
    return min(peers, key=lambda peer: peer[1], default=None)


def speedup(outcomes: Outcomes, interface: str) -> float | None:
    own, peer = times(outcomes).get(interface), fastest_peer(outcomes, interface)
    return peer[1] / own if own and peer else None


def ratio_text(ratio: float | None) -> str:
    if ratio is None:
        return "-"
    if ratio < GOAL:
        return f"**{min(ratio, GOAL - 0.1):.1f}**"
    return f"{ratio:.1f}" if ratio < 10 else f"{ratio:.0f}"


def cells(outcomes: Outcomes) -> list[str]:
    seconds = {engine: f"{each:.4f}" for engine, each in times(outcomes).items()}
    peer = fastest_peer(outcomes)
    return [
        f"{peer[0]} {seconds[peer[0]]}" if peer else "",
        *(
            f"{seconds[each]}, {ratio_text(speedup(outcomes, each))}" if each in seconds else ""
            for each in INTERFACES
        ),
        *(seconds.get(each, "") for each in PYSPARK_PEERS),
        "; ".join(f"{engine}: {why}" for engine, why in failures(outcomes).items()),
    ]


def save(results: Results, path: Path) -> None:
    """A row is replaced whole, so that each ratio comes from one run."""
    saved: Results = json.loads(path.read_text()) if path.exists() else {}
    for shape, features in results.items():
        saved.setdefault(shape, {}).update(features)
    path.write_text(json.dumps(saved, indent=1))


def table(results: Results) -> str:
    def cell(outcomes: Outcomes) -> str:
        return " / ".join(ratio_text(speedup(outcomes, each)) for each in INTERFACES if outcomes)

    rows = [
        report.line([name, *(cell(results[shape].get(name, {})) for shape in SHAPES)])
        for name in FEATURES
    ]
    return "\n".join([report.heading("Times as fast", ["feature", *SHAPES]), *rows])


def draw(results: Results, path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "silt", "font.size": 9})
    figure, panels = pyplot.subplots(
        1, len(SHAPES), figsize=(11, 7), sharex=True, sharey=True, layout="constrained"
    )
    ticks = [0.5, 1, 2, 5, 10, 30, 100]
    for panel, (label, shape) in zip(panels, SHAPES.items(), strict=True):
        for interface, (name, marker) in MARKS.items():
            ratios = [speedup(results[label].get(each, {}), interface) for each in FEATURES]
            shown = [ratio and min(ratio, ticks[-1]) for ratio in ratios]
            panel.plot(shown, list(FEATURES), marker, label=name, markersize=4, alpha=0.8)
        panel.axvline(GOAL, color="black", linewidth=1)
        panel.set(xscale="log", title=f"{label}, {shape.rows:,} rows")
        panel.set_xticks(ticks, [f"{tick}x" for tick in ticks])
        panel.minorticks_off()
        panel.grid(color="0.92")
    panels[0].set_ylim(len(FEATURES), -1)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.supxlabel(f"Times as fast as the fastest peer, up to {ticks[-1]}. The line is the goal.")
    figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    saved_results = json.loads(Path(sys.argv[1]).read_text())
    print(table(saved_results))
    draw(saved_results, Path(sys.argv[2]))
