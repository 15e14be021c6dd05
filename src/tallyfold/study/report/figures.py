"""The one look of every figure, and saving figures with their captions."""

import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from tallyfold.common.writing import atomic, write_text
from tallyfold.study.job import Job, log

COLUMN, PAGE = 3.4, 7.0  # Widths in inches: one column of a paper, and both.

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLACK, ORANGE, SKY, GREEN = "#000000", "#E69F00", "#56B4E9", "#009E73"
BLUE, VERMILION, PURPLE, GREY = "#0072B2", "#D55E00", "#CC79A7", "#808080"
_STYLES = {
    "benchmark": (BLACK, "s"),
    "brute-force": (VERMILION, "v"),
    "apriori": (BLUE, "o"),
    "apriori-literal": (SKY, "x"),
    "hybrid-1": (ORANGE, "^"),
    "hybrid-2": (PURPLE, "D"),
    "bounded": (GREEN, "*"),
    "k": (ORANGE, "o"),
    "ga": (BLUE, "s"),
    "ssga": (VERMILION, "^"),
    "swap": (VERMILION, "*"),
    "majority": (GREY, "_"),
    "relaggs": (BLACK, "<"),
    "citation-knn": (SKY, ">"),
    "mi-wrapper": (GREY, "p"),
    "aggregates": (PURPLE, "D"),
    "terms": (SKY, "v"),
    "target": (BLACK, "x"),
    "classifier": (GREEN, "P"),
}
_SPARE = [(colour, marker) for marker in "<>phX" for colour in ("#882255", "#999933", "#332288")]

_LOOK: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # A $ in a user's name stays a $.
}


@dataclass(frozen=True)
class CaptionedFigure:
    """A figure with its file name and a caption that says how to read it."""

    name: str
    title: str
    caption: str
    figure: Figure


def read_frame(paths: Iterable[Path]) -> pd.DataFrame:
    frames = [frame for path in paths if len(frame := pd.read_parquet(path))]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def style(method: str) -> dict[str, Any]:
    """The colour and marker of `method`, as keywords for `plot` and `errorbar`."""
    colour, marker = _STYLES.get(method) or _SPARE[zlib.crc32(method.encode()) % len(_SPARE)]
    return {"color": colour, "marker": marker}


def new_figure(width: float, height: float) -> Figure:
    """It gets the shared look only if it is made inside the generator given to `save_figures`."""
    return Figure(figsize=(width, height), layout="constrained")


def short_number(value: float) -> str:
    """For ticks: 0.002, 500, 30k, 1M."""
    size, suffix = (1e6, "M") if value >= 1e6 else (1e3, "k") if value >= 1e3 else (1, "")
    return f"{value / size:.6g}{suffix}"


def plain_log_ticks(axis: Axis) -> None:
    """Label a log axis 0.5, 1, 2, 5 and so on. Call it once the data is drawn."""
    low, high = sorted(axis.get_view_interval())
    steps = [1] if high > 100 * low else [1, 2, 5] if high > 8 * low else [1, 1.5, 2, 3, 5, 7]
    axis.set_major_locator(LogLocator(subs=steps, numticks=12))
    axis.set_major_formatter(FuncFormatter(lambda value, _: short_number(value)))
    axis.set_minor_locator(NullLocator())


def save_figures(job: Job, figures: Iterable[CaptionedFigure]) -> None:
    """Write the job's outputs `png` and `pdf`, and list the figures in its output `captions`.

    A file that no figure is made for, as when its method was not run, says so and is not listed.
    """
    captions, waiting = [], {path.stem: path for path in job.outputs["png"]}
    with mpl.rc_context(_LOOK):
        for drawn in figures:
            _save(drawn.figure, waiting.pop(drawn.name), job.digest)
            described = {name: value for name, value in vars(drawn).items() if name != "figure"}
            captions.append(described | {"inches": drawn.figure.get_figwidth()})
        for path in waiting.values():
            blank = new_figure(COLUMN, 0.6)
            blank.text(0.5, 0.5, "Not run: there are no rows to draw.", ha="center", va="center")
            _save(blank, path, job.digest)
    write_text(job.output("captions"), json.dumps(captions, indent=1))


def _save(figure: Figure, png: Path, digest: str) -> None:
    with atomic(png) as draft:
        figure.savefig(draft, format="png", dpi=200, metadata={"Settings digest": digest})
    figure.set_layout_engine("none")  # Keep that layout: working it out is most of the time.
    with atomic(png.with_suffix(".pdf")) as draft:
        figure.savefig(draft, format="pdf", metadata={"CreationDate": None})
    log.info("Drew %s", png.with_suffix(""))
