"""The meta-ARM figures: those of the crossed grid, an overview, and one per sweep."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from tallyfold.study.job import Job, run
from tallyfold.study.meta_arm.crossed_figures import rtd_ratios, winners
from tallyfold.study.meta_arm.grid import crossed, points, sweeps
from tallyfold.study.meta_arm.runs import BENCH_MARK, BRUTE_FORCE, GENERATORS, TIMES, Runs, spread
from tallyfold.study.report.figures import (
    COLUMN,
    CaptionedFigure,
    new_figure,
    plain_log_ticks,
    read_frame,
    save_figures,
    short_number,
    style,
)
from tallyfold.study.report.findings import Findings
from tallyfold.study.statistics import confidence

_AXES = {
    "sources": "Sources",
    "records": "Records per source",
    "items": "Items",
    "support": "Minimum support",
    "skew": "Skew between sources",
    "imbalance": "Largest source / smallest",
    "length": "Mean basket length",
}
_PANELS = {
    "merge_seconds": "Merge alone, ms",
    "total_seconds": "With local mining, ms",
    "slow_seconds": "Slow link (model), ms",
    "rtd_entries": "RTD / Brute Force",
}
_MOST_TICKS = 4


def main(job: Job) -> None:
    config = Findings.load(job.input("findings")).provenance.config
    save_figures(job, figures(Runs(read_frame(job.inputs["runs"]), config)))


def figures(runs: Runs) -> Iterator[CaptionedFigure]:
    level = confidence(runs.alpha)
    dagger = " † marks what is not the thesis's." if runs.additions else ""
    for name in runs.additions:
        if not runs.values("local_seconds", name).any():
            dagger += f" {runs.labels[name]} mines as it merges, so its merge is all of its work."
    if crossed(runs.settings, runs.settings["generators"][0]):
        if BRUTE_FORCE in runs.labels:
            yield rtd_ratios(runs)
        if len(runs.thesis) > 1:
            yield winners(runs)
    yield CaptionedFigure(
        "overview",
        "Speed against the bench mark",
        "Each algorithm's speed as a multiple of the bench mark's: a geometric mean over the whole "
        f"grid, with its {level} interval. The line is the bench mark.{dagger}",
        _overview(runs),
    )
    for key in sweeps(runs.settings, runs.settings["generators"][0]):
        yield CaptionedFigure(
            f"sweep_{key}",
            f"Sweep: {_AXES[key].lower()}",
            f"Geometric means over {runs.settings['seeds']} data sets with {level} intervals, on "
            "log scales. Other settings are the base point's. Markers are set a "
            "little apart. The intervals, cut off at a panel's edge, include the variation between "
            f"data sets, which the paired tests remove.{dagger}",
            _sweep(runs, key),
        )


def _overview(runs: Runs) -> Figure:
    names = [name for name in runs.thesis + runs.additions if name != BENCH_MARK]
    measures = ("merge_seconds", "total_seconds", "slow_seconds")
    figure = new_figure(COLUMN, 1.3 + 0.42 * len(names))
    panels = figure.subplots(len(measures), sharex=True)
    for axes, measure in zip(panels, measures, strict=True):
        axes.axvline(1, color="black", linewidth=0.8)
        for row, name in enumerate(names):
            mean, bars = spread([runs.contrast(measure, name, BENCH_MARK).overall])
            axes.errorbar(mean, [row], xerr=bars, markersize=5, **style(name))
        axes.set_yticks(range(len(names)), map(runs.marked, names))
        axes.set(xscale="log", ylim=(len(names) - 0.4, -0.6))
        axes.set_title(TIMES[measure], loc="left", fontweight="bold", pad=3)
    panels[-1].set_xlabel("Speed, bench mark = 1")
    plain_log_ticks(panels[-1].xaxis)
    return figure


def _sweep(runs: Runs, key: str) -> Figure:
    generators, names = runs.settings["generators"], runs.thesis + runs.additions
    figure = new_figure(COLUMN, 6.2)
    panels = figure.subplots(
        len(_PANELS), len(generators), sharex=True, sharey="row", squeeze=False
    )
    for column, generator in zip(panels.T, generators, strict=True):
        swept, named = sweeps(runs.settings, generator)[key], points(runs.settings, generator)
        places = [runs.places.index((generator, named[point])) for point in swept]
        values = [getattr(point, key) for point in swept]
        column[0].set_title(GENERATORS[generator], fontweight="bold")
        for axes, measure in zip(column, _PANELS, strict=True):
            axes.set_yscale("log")
            for name, shift in zip(names, np.linspace(-0.03, 0.03, len(names)), strict=True):
                beside = _shifted(values, shift)
                logs = runs.logs(measure, name)
                logs = logs if measure in TIMES else logs - runs.logs(measure, BRUTE_FORCE)
                estimates = list(map(runs.estimate, logs[places]))
                mean, bars = spread(estimates, 1e3 if measure in TIMES else 1)
                axes.plot(beside, mean, markersize=3.5, linewidth=0.9, **style(name))
                # Left out of the axis limits, which a wide interval would otherwise set.
                axes.add_collection(_bars(beside, mean, bars, name), autolim=False)
    _sweep_ticks(panels[-1, 0], values)
    for row, label in zip(panels, _PANELS.values(), strict=True):
        row[0].set_ylabel(label)
        plain_log_ticks(row[0].yaxis)
    figure.supxlabel(_AXES[key], fontsize=8)
    labels = [runs.marked(name) for name in names]
    figure.legend(
        panels[0, 0].lines, labels, loc="outside upper center", ncols=3, columnspacing=0.9
    )
    return figure


def _logarithmic(values: list[float]) -> bool:
    return values[0] > 0 and values[-1] >= 5 * values[0]


def _shifted(values: list[float], share: float) -> np.ndarray:
    """`values`, moved by a share of the axis."""
    if _logarithmic(values):
        return np.multiply(values, (values[-1] / values[0]) ** share)
    return np.add(values, (values[-1] - values[0]) * share)


def _bars(values: np.ndarray, mean: np.ndarray, bars: np.ndarray, name: str) -> LineCollection:
    ends = zip(values, mean - bars[0], mean + bars[1], strict=True)
    segments = [[(x, low), (x, high)] for x, low, high in ends]
    return LineCollection(segments, color=style(name)["color"], linewidth=0.6, alpha=0.6)


def _sweep_ticks(axes: Axes, values: list[float]) -> None:
    if logarithmic := _logarithmic(values):
        axes.set_xscale("log")
    positions = np.log(values) if logarithmic else np.array(values)
    even = np.linspace(positions[0], positions[-1], min(len(values), _MOST_TICKS))
    ticks = sorted({values[np.abs(positions - place).argmin()] for place in even})
    axes.set_xticks(ticks, map(short_number, ticks))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.margins(x=0.05)


if __name__ == "__main__":
    run(main)
