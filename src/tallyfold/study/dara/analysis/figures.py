"""The stage that draws the study's figures."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from tallyfold.study.dara import plan
from tallyfold.study.dara.analysis.curve import specification_curve
from tallyfold.study.dara.analysis.scores import PROTOCOLS, Scores, percent_correct
from tallyfold.study.dara.plan import HELD_OUT, PAPER, Evaluation
from tallyfold.study.job import Job, run
from tallyfold.study.report.figures import (
    BLACK,
    BLUE,
    COLUMN,
    GREEN,
    GREY,
    ORANGE,
    PAGE,
    PURPLE,
    SKY,
    VERMILION,
    CaptionedFigure,
    new_figure,
    read_frame,
    save_figures,
    style,
)
from tallyfold.study.report.findings import Findings

_CLASS_COLOURS = (SKY, BLACK, GREEN, PURPLE, ORANGE, BLUE, VERMILION, GREY)
_SEARCHES = {
    "genetic": ("The slides' search", "ssga"),
    "swap": ("Swap search", "swap"),
    "random": ("Random chromosomes", "majority"),
}


def main(job: Job) -> None:
    findings = Findings.load(job.input("findings"))
    runs, search, points = (read_frame(job.inputs[name]) for name in ("runs", "search", "map"))
    scores, cells = Scores(runs, findings.provenance.config), findings.listings["readings"]
    save_figures(job, figures(scores, pd.DataFrame(cells), search, points))


def figures(
    scores: Scores, cells: pd.DataFrame, search: pd.DataFrame, points: pd.DataFrame
) -> Iterator[CaptionedFigure]:
    """Those figures for which there are runs."""
    if len(cells) and len(compared := cells[~cells.own & cells.claim1_effect_once.notna()]):
        yield specification_curve(compared, scores.config)
    if scores.with_runs:
        yield accuracy(scores)
    if scores.with_runs and "ssga" in scores.labels:
        yield leak(scores)
    if scores.with_runs and scores.methods(PAPER):
        yield accuracy_by_k(scores)
    if len(search):
        yield convergence(search)
    if len(points):
        yield record_map(points)


def _short(data: str) -> str:
    return data if len(data) <= 24 else f"{data[:22]}..."


def _legend(figure: Figure, axes: Sequence[Axes], columns: int) -> None:
    entries: dict[str, Any] = {}
    for ax in axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        figure.legend(entries.values(), list(entries), loc="outside upper center", ncols=columns)


def _bands(ax: Axes, scores: Scores) -> None:
    """A band for each data set, with its majority class marked."""
    names = scores.with_runs
    majority = [scores.accuracy(data, "majority", HELD_OUT).mean() for data in names]
    rows = np.arange(len(names))
    if "majority" in scores.labels:
        ax.vlines(majority, rows - 0.5, rows + 0.5, GREY, "dashed", label="Majority class")
    for row in rows[1::2]:
        ax.axhspan(row - 0.5, row + 0.5, color="#f3f3f3", zorder=0, linewidth=0)
    ax.set_yticks(rows, list(map(_short, names)))
    ax.set(ylim=(len(names) - 0.5, -0.5), xlabel="Accuracy (%)")
    ax.grid(False, axis="y")


def _dots(
    ax: Axes, scores: Scores, method: str, evaluation: Evaluation, offset: float, **look: Any
) -> None:
    found = [scores.accuracy(data, method, evaluation) for data in scores.with_runs]
    if any(map(len, found)):
        means, spreads = [each.mean() for each in found], np.nan_to_num([e.std() for e in found])
        rows = np.arange(len(found)) + offset
        ax.errorbar(means, rows, xerr=spreads, linestyle="none", **style(method) | look)


def accuracy(scores: Scores) -> CaptionedFigure:
    methods = scores.methods(PAPER, plan.VARIANT, plan.BASELINE, plan.ADDITION)
    figure = new_figure(PAGE, 1.2 + 0.07 * max(len(methods), 5) * len(scores.with_runs))
    axes = figure.subplots(1, 2, sharex=True, sharey=True)
    for ax, (evaluation, title) in zip(axes, PROTOCOLS.items(), strict=True):
        _bands(ax, scores)
        for method, offset in zip(methods, np.linspace(-0.38, 0.38, len(methods)), strict=True):
            _dots(ax, scores, method, evaluation, offset, label=scores.labels[method])
        ax.set_title(title)
    _legend(figure, axes, 5)
    caption = (
        "Mean accuracy under the headline, with one standard deviation over seeds. In the first "
        "panel a method that reads labels has read the test records' too."
    )
    return CaptionedFigure("accuracy_by_method", "Accuracy by method and protocol", caption, figure)


def leak(scores: Scores) -> CaptionedFigure:
    figure = new_figure(COLUMN, 1.3 + 0.3 * len(scores.with_runs))
    ax = figure.subplots()
    _bands(ax, scores)
    _dots(ax, scores, "ssga", plan.HELD_OUT_SHUFFLED, -0.17, label="Held-out")
    _dots(ax, scores, "ssga", plan.ONCE_SHUFFLED, 0.17, label="Cluster once", mfc="white")
    ax.set_xlabel("Accuracy on shuffled labels (%)")
    _legend(figure, [ax], 3)
    caption = (
        "With the labels shuffled there is nothing to learn, so accuracy above the majority class "
        "has leaked. Bars are one standard deviation over seeds."
    )
    return CaptionedFigure("leak_by_data", "SSGA-DARA on shuffled labels", caption, figure)


def accuracy_by_k(scores: Scores) -> CaptionedFigure:
    done = scores.done
    done = done[
        (done.reading == 0) & (done.protocol == HELD_OUT.protocol) & (done.labels == "real")
    ]
    figure, axes = _panels(scores.with_runs, 1.6)
    for ax, data in zip(axes, scores.with_runs, strict=True):
        for method in scores.methods(PAPER):
            look: dict[str, Any] = style(method) | {"label": scores.labels[method]}
            rows = done[(done.data == data) & (done.method == method)]
            if rows.k.notna().any():
                ax.plot(percent_correct(rows, "k"), markersize=3, **look)
            else:
                ax.plot(rows.clusters.mean(), percent_correct(rows, "data").mean(), **look)
        if len(majority := scores.accuracy(data, "majority", HELD_OUT)):
            ax.axhline(majority.mean(), color=GREY, linestyle="dashed", label="Majority class")
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.supxlabel("K", fontsize="medium")
    figure.supylabel("Held-out accuracy (%)", fontsize="medium")
    _legend(figure, axes, 4 if len(axes) > 1 else 2)
    caption = (
        "Under the headline: K-DARA at each K, and each search at the mean K that it ended on."
    )
    return CaptionedFigure("accuracy_by_k", "Accuracy and the number of clusters", caption, figure)


def _panels(names: Sequence[str], height: float) -> tuple[Figure, list[Axes]]:
    columns = min(len(names), 3)
    rows = math.ceil(len(names) / columns)
    figure = new_figure(PAGE if columns > 1 else COLUMN, 0.3 + height * rows)
    axes = [figure.add_subplot(rows, columns, i + 1) for i in range(len(names))]
    for ax, name in zip(axes, names, strict=True):
        ax.set_title(_short(name))
    return figure, axes


def convergence(search: pd.DataFrame) -> CaptionedFigure:
    names = list(search.data.unique())
    figure, axes = _panels(names, 1.6)
    for ax in axes[1:]:
        ax.sharey(axes[0])
    for ax, data in zip(axes, names, strict=True):
        fitness = search[search.data == data].pivot(
            index="generation", columns=["search", "seed"], values="fitness"
        )
        for name, (label, like) in _SEARCHES.items():
            share = 100 * fitness[name] / fitness["random"].iloc[-1]
            low, middle, high = share.quantile([0, 0.5, 1], axis=1).values
            look: dict[str, Any] = style(like) | {"markevery": max(len(share) // 5, 1)}
            ax.plot(share.index, middle, label=label, **look)
            ax.fill_between(share.index, low, high, color=look["color"], alpha=0.15, linewidth=0)
    figure.supxlabel("Generation", fontsize="medium")
    figure.supylabel("Best fitness (random = 100)", fontsize="medium")
    _legend(figure, axes, 3 if len(axes) > 1 else 1)
    caption = (
        "SSGA-DARA's best fitness so far under the headline, as a percentage of the best that as "
        "many random chromosomes reach in the end: the median over seeds, and their range."
    )
    return CaptionedFigure("convergence", "The searches against chance", caption, figure)


def _jittered(records: pd.DataFrame) -> pd.DataFrame:
    """Records with equal vectors would hide one another, and one class would be drawn on top."""
    noise = 0.015 * np.random.default_rng(0).standard_normal((2, len(records)))
    x, y = records.x + noise[0] * np.ptp(records.x), records.y + noise[1] * np.ptp(records.y)
    return records.assign(x=x, y=y).sample(frac=1, random_state=0)


def record_map(points: pd.DataFrame) -> CaptionedFigure:
    names = list(points.data.unique())
    figure, axes = _panels(names, 2.3)
    for ax, data in zip(axes, names, strict=True):
        records = _jittered(points[points.data == data])
        places, hubs = records[["x", "y"]], records.groupby("cluster")[["x", "y"]].transform("mean")
        spokes = list(np.stack([places, hubs], axis=1))
        ax.add_collection(LineCollection(spokes, colors=GREY, linewidths=0.35, zorder=1))
        colours = [_CLASS_COLOURS[int(code) % len(_CLASS_COLOURS)] for code in records.class_code]
        ax.scatter(records.x, records.y, 7, colours, linewidths=0)
        classes = records.assign(colour=colours).drop_duplicates("class_code")
        classes = classes.sort_values("class_code")[: len(_CLASS_COLOURS)]
        ax.set(xticks=[], yticks=[])
        ax.spines[:].set(visible=True, color="#cccccc")
        handles = [Line2D([], [], color=colour, marker=".", lw=0) for colour in classes.colour]
        labels = list(map(_short, classes["class"]))
        tight = {"ncols": 2, "borderaxespad": 0, "handletextpad": 0}
        ax.legend(handles, labels, loc="upper center", bbox_to_anchor=(0.5, 0), **tight)
    caption = (
        "Each record's tf-idf vector on the first two principal components, coloured by class. A "
        "line joins it to the middle of its SSGA-DARA cluster, fitted on all records with seed 0. "
        "A star of one colour is a pure cluster. Points are jittered a little."
    )
    return CaptionedFigure("record_map", "The records by cluster and class", caption, figure)


if __name__ == "__main__":
    run(main)
