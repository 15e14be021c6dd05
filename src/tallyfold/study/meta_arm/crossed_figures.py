"""The two figures of the crossed grid: the length of the RTD lists, and where each merge wins."""

from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch, Rectangle

from tallyfold.study.meta_arm.grid import CROSSED, crossed, points
from tallyfold.study.meta_arm.runs import (
    APRIORI,
    BENCH_MARK,
    BRUTE_FORCE,
    GENERATORS,
    HYBRIDS,
    MERGING,
    Runs,
    spread,
)
from tallyfold.study.report.figures import BLACK, PAGE, CaptionedFigure, new_figure, style
from tallyfold.study.statistics import confidence

_SHORT = {BENCH_MARK: "BM", BRUTE_FORCE: "BF", APRIORI: "A", HYBRIDS[0]: "H1", HYBRIDS[1]: "H2"}
_CONTESTS = {
    "rtd_entries": "Fewest RTD entries",
    "merge_seconds": "Fastest merge alone",
    "slow_seconds": "Fastest on the slow link",
}


def _grid(runs: Runs) -> tuple[dict[tuple[str, float, float, int], int], list[list[float]]]:
    """Each (generator, skew, support, items)'s position among the places, and the axes."""
    rows = {}
    for generator in runs.settings["generators"]:
        names = points(runs.settings, generator)
        for point in crossed(runs.settings, generator):
            key = generator, point.skew, point.support, point.items
            rows[key] = runs.places.index((generator, names[point]))
    return rows, [sorted(runs.settings["crossed"][key]) for key in CROSSED]


def _size(runs: Runs) -> str:
    sites, records = runs.settings["base"]["sources"], runs.settings["crossed"]["records"]
    return f"There are {sites} sites of {records:,} baskets on average."


def rtd_ratios(runs: Runs) -> CaptionedFigure:
    rows, (skews, supports, sizes) = _grid(runs)
    names = [name for name in (*HYBRIDS, APRIORI, *runs.additions) if name in runs.labels]
    columns = list(product(runs.settings["generators"], map(int, sizes)))
    figure = new_figure(PAGE, 0.9 + 1.15 * len(supports))
    panels = figure.subplots(len(supports), len(columns), sharex=True, sharey=True, squeeze=False)
    for line, support in zip(panels, supports, strict=True):
        line[0].set_ylabel(f"Support {support:g}")
        for ax, (generator, items) in zip(line, columns, strict=True):
            places = [rows[generator, skew, support, items] for skew in skews]
            ax.axhline(1, color=style(BRUTE_FORCE)["color"], linewidth=0.8, label="Brute Force")
            for name, shift in zip(names, np.linspace(-0.03, 0.03, len(names)), strict=True):
                logs = runs.logs("rtd_entries", name) - runs.logs("rtd_entries", BRUTE_FORCE)
                mean, bars = spread(map(runs.estimate, logs[places]))
                look = style(name) | {
                    "label": runs.marked(name),
                    "markersize": 3.5,
                    "elinewidth": 0.6,
                }
                ax.errorbar(np.add(skews, shift), mean, bars, **look)
    for ax, (generator, items) in zip(panels[0], columns, strict=True):
        ax.set_title(f"{GENERATORS[generator]}\n{items:,} items")
    panels[0, 0].set_xticks(skews, [f"{skew:g}" for skew in skews])
    panels[0, 0].set_ylim(0, min(panels[0, 0].get_ylim()[1], 1.6))
    figure.supxlabel("Skew between sites", fontsize="medium")
    figure.supylabel("RTD entries, Brute Force = 1", fontsize="medium")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    caption = (
        f"Geometric means of the ratio on the same data, with {confidence(runs.alpha)} intervals "
        f"over seeds. {_size(runs)}" + " † is not in the thesis." * bool(runs.additions)
    )
    return CaptionedFigure("rtd_ratios", "RTD entries as a ratio to Brute Force's", caption, figure)


def winners(runs: Runs) -> CaptionedFigure:
    rows, (skews, supports, sizes) = _grid(runs)
    names = [name for name in (BENCH_MARK, *MERGING) if name in runs.labels]
    generators, across = runs.settings["generators"], list(product(map(int, sizes), skews))
    figure = new_figure(PAGE, 1.1 + len(_CONTESTS) * (0.3 + 0.24 * len(supports)))
    panels = figure.subplots(
        len(_CONTESTS), len(generators), sharex=True, sharey=True, squeeze=False
    )
    for line, (measure, title) in zip(panels, _CONTESTS.items(), strict=True):
        line[0].set_ylabel("Support")
        for ax, generator in zip(line, generators, strict=True):
            ax.set_title(f"{title}: {GENERATORS[generator]}", loc="left", pad=3)
            for (y, support), (x, (items, skew)) in product(enumerate(supports), enumerate(across)):
                _winner(ax, x, y, runs, measure, names, rows[generator, skew, support, items])
            ax.vlines(
                np.arange(len(skews), len(across), len(skews)) - 0.5, -1, len(supports), BLACK
            )
            ax.grid(False)
    middle = len(skews) // 2
    ticks = [f"{skew:g}" + f"\n{n:,} items" * (skew == skews[middle]) for n, skew in across]
    panels[0, 0].set_xticks(range(len(across)), ticks)
    panels[0, 0].set_yticks(range(len(supports)), [f"{support:g}" for support in supports])
    panels[0, 0].set(xlim=(-0.5, len(across) - 0.5), ylim=(len(supports) - 0.5, -0.5))
    figure.supxlabel("Skew between sites, for each number of items", fontsize="medium")
    keys = [
        Patch(color=_tint(name), label=f"{_SHORT[name]}: {runs.labels[name]}") for name in names
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=5)
    caption = (
        "The thesis's algorithm with the lowest geometric mean at each point. A cell is coloured "
        "if that is significantly below the runner-up's, and shows = if the two are equal. The "
        f"slow link is a model, and counts the sites' own mining. {_size(runs)}"
    )
    return CaptionedFigure("winners", "Where each merge wins", caption, figure)


def _tint(name: str) -> tuple[float, float, float, float]:
    return to_rgba(style(name)["color"], 0.3 if name == BENCH_MARK else 0.55)


def _winner(ax: Axes, x: int, y: int, runs: Runs, measure: str, names: list[str], row: int) -> None:
    means = {name: runs.logs(measure, name)[row].mean() for name in names}
    ranked = sorted((name for name in names if np.isfinite(means[name])), key=means.__getitem__)
    if len(ranked) < 2:
        return
    first, second = ranked[:2]
    if runs.places[row] in runs.contrast(measure, first, second).wins:
        ax.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=_tint(first), edgecolor="white"))
    text = "=" if means[first] == means[second] else _SHORT[first]
    ax.text(x, y, text, ha="center", va="center", fontsize=7)
