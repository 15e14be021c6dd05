"""The stage that runs every method on one data set with one seed, and writes a row per fold."""

import json
from collections.abc import Mapping
from typing import Any

from tallyfold.common.errors import LimitError
from tallyfold.study.dara import diagnostics, plan
from tallyfold.study.dara.datasets import DataSet, open_data
from tallyfold.study.dara.fold import Method
from tallyfold.study.dara.methods import METHODS
from tallyfold.study.dara.plan import FLOOR, HEADLINE, IN_FULL, PAPER, Setting, Variation
from tallyfold.study.dara.protocols import Repeat
from tallyfold.study.job import Job, log, run
from tallyfold.study.rows import Row, write_runs

Settings = Mapping[str, Any]  # As `plan.run_settings` gives them.


def main(job: Job) -> None:
    settings, (data, missing, origins) = job.settings, open_data(job)
    wanted = settings["methods"] or METHODS
    methods = [name for name in METHODS if name in wanted and name not in settings["left_out"]]
    # The headline runs every method, and the other experiments run those of the slides.
    units = [
        (variation, name)
        for variation in plan.variations_of_job(settings)
        for name in methods
        if variation.experiment == HEADLINE or METHODS[name].role == PAPER
    ]
    if data is None:
        rows = [_about(*unit) | {"status": "not run", "reason": missing} for unit in units]
        search = []
    else:
        repeat = Repeat(data, settings["folds"], settings["seed"])
        search = diagnostics.convergence(repeat.whole, settings[HEADLINE], methods)
        rows = _run(units, data, repeat, settings)
    named = {"data": settings["title"], "own": settings["name"] not in plan.BUILT_IN}
    write_runs(job, [named | row for row in search], origins, "search")
    named |= {"seed": settings["seed"], "folds": settings["folds"]}
    write_runs(job, [named | row for row in rows], origins)


def _run(
    units: list[tuple[Variation, str]], data: DataSet, repeat: Repeat, settings: Settings
) -> list[Row]:
    """Variations that differ only in what a method does not read share that method's run."""
    headline, rows = settings[HEADLINE], []
    in_full = [each for each, _ in units if each.experiment in (HEADLINE, IN_FULL)]
    results: dict[str, list[Row]] = {}
    for number, (variation, name) in enumerate(units, 1):
        method = METHODS[name]
        setting = _as_read(method, variation.setting, headline, data)
        if (key := json.dumps([name, setting])) not in results:
            controls = method.role in (PAPER, FLOOR) and any(
                setting == _as_read(method, each.setting, headline, data) for each in in_full
            )
            try:
                results[key] = [r | {"status": "ok"} for r in repeat.run(method, setting, controls)]
            except LimitError as error:
                results[key] = [{"status": "not run", "reason": str(error)}]
            log.info("Run %d of %d: %s, %s", number, len(units), method.label, variation.name)
        about = _about(variation, name)
        rows += [about | row for row in results[key]]
    return rows


def _as_read(method: Method, setting: Setting, headline: Setting, data: DataSet) -> Setting:
    """The part of a setting that can change this method's result on this data."""
    idle = () if data.has_bins else ("bins", "binning")
    return {key: (headline if key in idle else setting)[key] for key in method.reads}


def _about(variation: Variation, name: str) -> Row:
    return {
        "experiment": variation.experiment,
        "variation": variation.name,
        # As text, because p may be "all" and max_clusters "sqrt". `k` stands for k_values.
        **{key: str(value) for key, value in variation.setting.items() if key != "k_values"},
        "method": name,
        "label": METHODS[name].label,
        "role": METHODS[name].role,
    }


if __name__ == "__main__":
    run(main)
