"""Plots of itemsets and rules."""

import os
import textwrap
from pathlib import Path

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tallyfold.common.errors import InputError
from tallyfold.common.writing import atomic


def _axes(ax: Axes | None, height: float) -> Axes:
    import matplotlib.pyplot as plt

    ax = ax or plt.subplots(figsize=(7, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_itemsets(table: pa.Table, total: int, rows: int, ax: Axes | None) -> Axes:
    """`table` holds the most frequent of `total` itemsets, which were found in `rows` baskets."""
    shown = list(zip(table["items"].to_pylist(), table["count"].to_pylist(), strict=True))
    ax = _axes(ax, 1.2 + 0.25 * len(shown))
    labels = [textwrap.fill(" + ".join(map(str, items)), 60, max_lines=2) for items, _ in shown]
    bars = ax.barh(range(len(shown)), [count / rows for _, count in shown], color="#0072B2")
    ax.bar_label(bars, [f"{count:,}" for _, count in shown], padding=3, fontsize=8)
    ax.set_yticks(range(len(shown)), labels, parse_math=False, fontsize=8)
    ax.set_ylim(max(len(shown), 1) - 0.4, -0.6)
    ax.margins(x=0.1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel(f"Support among {rows:,} baskets")
    ax.set_title(f"The {len(shown):,} most frequent of {total:,} itemsets")
    return ax


def plot_rules(table: pa.Table, total: int, ax: Axes | None) -> Axes:
    """`table` holds those of `total` rules that have the highest lift, the highest first."""
    ax = _axes(ax, 4.5)
    # The highest lifts are drawn last, on top.
    x, y, lift = (np.asarray(table[name])[::-1] for name in ("support", "confidence", "lift"))
    points = ax.scatter(x, y, c=lift, s=16, cmap="viridis_r", linewidths=0, alpha=0.85)
    ax.figure.colorbar(points, ax=ax, label="Lift")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    part = f"The {len(table):,} with the highest lift of " if len(table) < total else ""
    ax.set(xlabel="Support", ylabel="Confidence", title=f"{part}{total:,} rules")
    return ax


def picture_format(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".pdf", ".svg"):
        raise InputError(f"Cannot tell the format of {path}: end its name in .png, .pdf or .svg.")
    return suffix[1:]


def save_plot(ax: Axes, path: str | os.PathLike[str]) -> None:
    assert isinstance(ax.figure, Figure)
    with atomic(path) as draft:
        ax.figure.savefig(draft, format=picture_format(path), dpi=150)
