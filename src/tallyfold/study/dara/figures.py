"""The stage that draws the study's five figures."""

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
from tallyfold.study.dara.plan import (
    ADDITION,
    BASELINE,
    CLUSTER_ONCE,
    FOLDS,
    GRID,
    HEADLINE,
    HELD_OUT,
    IN_FULL,
    PAPER,
    PROTOCOLS,
    REAL,
    SHUFFLED,
)
from tallyfold.study.dara.scores import Cell, Scores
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

_TITLES = {HELD_OUT: "Held-out", CLUSTER_ONCE: "Cluster-once (labels can leak)"}
_CLASS_COLOURS = (SKY, BLACK, GREEN, PURPLE, ORANGE, BLUE, VERMILION, GREY)


def main(job: Job) -> None:
    config = Findings.load(job.input("findings")).provenance.config
    runs, search, points = (read_frame(job.inputs[name]) for name in ("runs", "search", "map"))
    save_figures(job, figures(Scores(runs, config), search, points))


def figures(
    scores: Scores, search: pd.DataFrame, points: pd.DataFrame
) -> Iterator[CaptionedFigure]:
    """Those figures for which there are runs."""
    if scores.with_runs:
        yield accuracy(scores)
    if scores.with_runs and "ssga" in scores.labels:
        yield leak(scores)
    if scores.with_runs and scores.methods(PAPER):
        yield p_and_k(scores)
    if len(search):
        yield convergence(scores, search)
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
    majority = [scores.accuracy(Cell(data, "majority", HELD_OUT)).mean for data in names]
    rows = np.arange(len(names))
    if "majority" in scores.labels:
        ax.vlines(majority, rows - 0.5, rows + 0.5, GREY, "dashed", label="Majority class")
    for row in rows[1::2]:
        ax.axhspan(row - 0.5, row + 0.5, color="#f3f3f3", zorder=0, linewidth=0)
    ax.set_yticks(rows, list(map(_short, names)))
    ax.set(ylim=(len(names) - 0.5, -0.5), xlabel="Accuracy (%)")
    ax.grid(False, axis="y")


def _dots(ax: Axes, scores: Scores, cell: Cell, offset: float, **look: Any) -> None:
    found = [scores.accuracy(cell._replace(data=data)) for data in scores.with_runs]
    if any(each.seeds for each in found):
        means, spreads = [each.mean for each in found], np.nan_to_num([each.sd for each in found])
        rows = np.arange(len(found)) + offset
        ax.errorbar(means, rows, xerr=spreads, linestyle="none", **style(cell.method) | look)


def accuracy(scores: Scores) -> CaptionedFigure:
    methods = [(method, HEADLINE, scores.labels[method]) for method in scores.methods(PAPER)]
    for reading in plan.of(scores.config, IN_FULL)[:1]:
        methods.append(("ssga", reading.name, f"SSGA-DARA ({_short(reading.title)})"))
    methods += [(m, HEADLINE, scores.labels[m]) for m in scores.methods(BASELINE, ADDITION)]
    figure = new_figure(PAGE, 1.2 + 0.07 * max(len(methods), 5) * len(scores.with_runs))
    axes = figure.subplots(1, 2, sharex=True, sharey=True)
    for ax, protocol in zip(axes, PROTOCOLS, strict=True):
        _bands(ax, scores)
        offsets = np.linspace(-0.38, 0.38, len(methods))
        for (method, variation, label), offset in zip(methods, offsets, strict=True):
            look = {"label": label, "markerfacecolor": None if variation == HEADLINE else "white"}
            _dots(ax, scores, Cell("", method, protocol, variation), offset, **look)
        ax.set_title(_TITLES[protocol])
    _legend(figure, axes, 3)
    caption = (
        "Mean accuracy on the same folds, with one standard deviation over seeds. Further right "
        "is better. In the second panel each method has seen the test records while it summarised "
        "them, and SSGA-DARA their labels too."
    )
    return CaptionedFigure("accuracy_by_method", "Accuracy by method and protocol", caption, figure)


def leak(scores: Scores) -> CaptionedFigure:
    readings = plan.of(scores.config, HEADLINE, IN_FULL)
    figure = new_figure(PAGE if readings[1:] else COLUMN, 1.3 + 0.3 * len(scores.with_runs))
    [axes] = figure.subplots(1, len(readings), sharex=True, sharey=True, squeeze=False)
    for ax, reading in zip(axes, readings, strict=True):
        _bands(ax, scores)
        for protocol, offset, face in ((HELD_OUT, -0.17, None), (CLUSTER_ONCE, 0.17, "white")):
            cell = Cell("", "ssga", protocol, reading.name, labels=SHUFFLED)
            _dots(ax, scores, cell, offset, label=f"SSGA-DARA, {protocol}", markerfacecolor=face)
        ax.set(title=_short(reading.title.capitalize()), xlabel="Accuracy on shuffled labels (%)")
    _legend(figure, axes, 3 if readings[1:] else 2)
    caption = (
        "With the labels shuffled there is nothing to learn, so whatever lies to the right of the "
        "dashed line has leaked. Bars are one standard deviation over seeds."
    )
    return CaptionedFigure("leak_by_data", "The leak", caption, figure)


def _percent(rows: pd.DataFrame, by: str) -> pd.Series:
    totals = rows.groupby(by, sort=False)[["correct", "tested"]].sum()
    return 100 * totals.correct / totals.tested


def p_and_k(scores: Scores) -> CaptionedFigure:
    done, names, headline = scores.done, scores.with_runs, scores.config[HEADLINE]
    done = done[(done.protocol == HELD_OUT) & (done.labels == REAL) & (done.validation == FOLDS)]
    widths = list(map(str, scores.config[GRID]["p"]))
    figure = new_figure(PAGE if len(names) > 2 else COLUMN, 3.4)
    axes = figure.subplots(2, len(names), sharey=True, squeeze=False)
    for data, by_p, by_k in zip(names, *axes, strict=True):
        runs = done[done.data == data]
        for method in scores.methods(PAPER):
            look = style(method) | {"label": scores.labels[method]}
            own = runs[runs.method == method]
            binned = (own.bins == str(headline["bins"])) & (own.binning == headline["binning"])
            by_p.plot(
                _percent(own[binned & (own.experiment == GRID)], "p").reindex(widths).to_numpy(),
                **look,
            )
            own = own[own.experiment == HEADLINE]
            if own.k.notna().any():
                by_k.plot(_percent(own, "k").sort_index(), markersize=3, **look)
            else:
                by_k.plot(own.clusters.mean(), _percent(own, "data").mean(), **look)
        majority = scores.accuracy(Cell(data, "majority", HELD_OUT)).mean
        for ax in (by_p, by_k) if "majority" in scores.labels else ():
            ax.axhline(majority, color=GREY, linestyle="dashed", label="Majority class")
        by_p.set_xticks(range(len(widths)), widths)
        by_p.set(title=_short(data).replace(" ", "\n", len(data) > 10), xlabel="p")
        by_p.set_xlim(-0.3, len(widths) - 0.7)
        by_k.set_xlabel("K")
        by_k.xaxis.set_major_locator(MaxNLocator(3, integer=True))
    figure.supylabel("Held-out accuracy (%)", fontsize="medium")
    _legend(figure, list(axes.flat), 4 if len(names) > 2 else 2)
    caption = (
        "Above: accuracy against p, the number of attributes in a term, with the headline's "
        f"bins. Below: K-DARA's accuracy at each K with p = {headline['p']}, and each "
        "search at the mean K that it found."
    )
    return CaptionedFigure("p_and_k", "The effect of p and K", caption, figure)


def _panels(names: Sequence[str], height: float) -> tuple[Figure, list[Axes]]:
    columns = min(len(names), 3)
    rows = math.ceil(len(names) / columns)
    figure = new_figure(PAGE if columns > 1 else COLUMN, 0.3 + height * rows)
    axes = [figure.add_subplot(rows, columns, i + 1) for i in range(len(names))]
    for ax, name in zip(axes, names, strict=True):
        ax.set_title(_short(name))
    return figure, axes


def convergence(scores: Scores, search: pd.DataFrame) -> CaptionedFigure:
    figure, axes = _panels(scores.with_runs, 1.6)
    for ax in axes[1:]:
        ax.sharey(axes[0])
    for ax, data in zip(axes, scores.with_runs, strict=True):
        for method, rows in search[search.data == data].groupby("method"):
            fitness = rows.pivot(index="generation", columns="seed", values="fitness")
            low, middle, high = (
                (100 * fitness / fitness.iloc[-1]).quantile([0, 0.5, 1], axis=1).values
            )
            look: dict[str, Any] = style(method) | {"markevery": max(len(fitness) // 5, 1)}
            ax.plot(fitness.index, middle, label=scores.labels.get(method, method), **look)
            ax.fill_between(fitness.index, low, high, color=look["color"], alpha=0.15, linewidth=0)
    figure.supxlabel("Generation", fontsize="medium")
    figure.supylabel("Best fitness (% of the last)", fontsize="medium")
    _legend(figure, axes, 2)
    caption = (
        "The best fitness so far, as a share of the same run's final one: the median over seeds, "
        "and their range. A curve that is still rising at the right would gain from a longer "
        "search, which the sensitivity table tries."
    )
    return CaptionedFigure("convergence", "The search's convergence", caption, figure)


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
