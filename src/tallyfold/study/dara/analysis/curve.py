"""The specification curve: the first claim's effect in every reading, above the choices made."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tallyfold.study.dara.analysis.readings import CHOICES, column, value_labels
from tallyfold.study.dara.analysis.scores import PROTOCOLS
from tallyfold.study.dara.plan import AS_SLIDES, Config, Evaluation
from tallyfold.study.report.figures import BLACK, GREY, PAGE, VERMILION, CaptionedFigure, new_figure


def specification_curve(cells: pd.DataFrame, config: Config) -> CaptionedFigure:
    """`cells` are the rows of readings.csv in which all three methods ran."""
    order = cells.groupby("reading")[column("claim1_effect", AS_SLIDES)].mean().sort_values().index
    cells = cells.assign(
        place=cells.reading.map({number: at for at, number in enumerate(order, 1)})
    )
    choices = value_labels(config)
    lines = sum(map(len, choices.values()))
    heights = [1.45, 1.45, 0.1 + 0.115 * lines]
    figure = new_figure(PAGE, sum(heights) + 1.1)
    *panels, below = figure.subplots(3, sharex=True, height_ratios=heights)
    panels[1].sharey(panels[0])
    for ax, (evaluation, title) in zip(panels, PROTOCOLS.items(), strict=True):
        _effects(ax, cells, evaluation)
        ax.set_title(title, loc="left", fontweight="bold", pad=3)
    _choices(below, cells.drop_duplicates("reading"), choices)
    below.set(xlim=(0.2, len(order) + 0.8), xlabel="Readings, by their mean in the top panel")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    caption = (
        "SSGA-DARA's accuracy less the better of GA-DARA's and K-DARA's. Each column is one "
        "reading, with a mark for each data set, and its choices below. Above zero, SSGA-DARA "
        "leads both. A cell decides the claim only if its vectors differ, its labels purify the "
        "clusters and its search beats random chromosomes. It may end on the cap on K."
    )
    return CaptionedFigure("specification_curve", "Specification curve", caption, figure)


def _effects(ax: Axes, cells: pd.DataFrame, evaluation: Evaluation) -> None:
    effect, decides = cells[column("claim1_effect", evaluation)], cells.claim1_decides
    ax.axhline(0, color=BLACK, linewidth=0.7)
    ax.plot(
        cells.place[decides],
        effect[decides],
        "o",
        ms=2.6,
        color=VERMILION,
        label="Decides",
    )
    ax.plot(
        cells.place[~decides],
        effect[~decides],
        "x",
        ms=2.6,
        mew=0.6,
        color=GREY,
        label="A mechanism did not act",
    )
    ax.plot(effect.groupby(cells.place).mean(), color=BLACK, label="Mean over the data sets")
    ax.set_ylabel("Lead (points)")
    ax.grid(False, axis="x")


def _choices(ax: Axes, readings: pd.DataFrame, choices: dict[str, list[str]]) -> None:
    labels: list[str] = []
    for number, (choice, values) in enumerate(choices.items()):
        if number % 2:
            top = len(labels) - 0.5
            ax.axhspan(top, top + len(values), color="#f0f0f0", linewidth=0, zorder=0)
        lines = len(labels) + np.array([values.index(value) for value in readings[choice]])
        ax.plot(readings.place, lines, "s", markersize=2.6, color=BLACK)
        labels += [f"{CHOICES[choice][1]}: {value}" for value in values]
    ax.set_yticks(range(len(labels)), labels, fontsize=6.5)
    ax.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.grid(False)
