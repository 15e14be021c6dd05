"""One row for each reading and data set: its choices, its accuracies and its checks."""

from collections.abc import Mapping

import pandas as pd

from tallyfold.study.dara import plan
from tallyfold.study.dara.analysis.mechanisms import CHECKS
from tallyfold.study.dara.analysis.scores import PROTOCOLS, Scores
from tallyfold.study.dara.plan import AS_SLIDES, BASELINE, HELD_OUT, Evaluation, Setting
from tallyfold.study.rows import Row

SLIDES_METHODS = ("k", "ga", "ssga")
# What each choice is called in a sentence, and in a table.
CHOICES = {
    "p": ("p", "Attributes per term"),
    "bins": ("the number of bins", "Bins"),
    "binning": ("the kind of bins", "Binning"),
    "fitness": ("the fitness", "Fitness"),
    "max_clusters": ("our cap on K", "Cap on K"),
    "scale": ("the scale", "Scale"),
    "linking": ("the linking", "Linking"),
    "initial": ("the initial population", "Initial population"),
}


def column(name: str, evaluation: Evaluation) -> str:
    return f"{name}_{'once' if evaluation == AS_SLIDES else 'held_out'}"


def value_label(choice: str, setting: Setting) -> str:
    if choice == "fitness":
        return fitness_label(setting)
    return "none" if setting[choice] is None else str(setting[choice])


def fitness_label(setting: Setting) -> str:
    dbi, gi = setting["weights"]
    if setting["fitness"] == "reciprocal":
        return f"{dbi:g}/DBI + {gi:g}/GI"
    dbi, gi = ("" if weight == 1 else f"{weight:g} " for weight in (dbi, gi))
    over = "/sd" if setting["fitness"] == "balanced" else ""
    return f"{dbi}DBI{over} + {gi}GI{over}"


def value_labels(config: plan.Config) -> dict[str, list[str]]:
    """The values of each choice that has several, in the config's order."""
    labels = {
        choice: list(dict.fromkeys(value_label(choice, config["headline"] | v) for v in values))
        for choice, values in plan.choices(config).items()
    }
    return {choice: values for choice, values in labels.items() if len(values) > 1}


def reading_cells(scores: Scores, checked: Mapping[tuple[str, int], Row]) -> pd.DataFrame:
    """The baselines have no readings, so each cell gets their held-out accuracy with its seed."""
    config, rows = scores.config, []
    for seed in range(config["seeds"]):
        for number in plan.readings_of_seed(config, seed):
            setting = dict(config["headline"])
            for changes in plan.reading(config, number).values():
                setting |= changes
            about = {"seed": seed} | {choice: value_label(choice, setting) for choice in CHOICES}
            for data in scores.with_runs:
                row = {"reading": number, "data": data, "own": data not in scores.public} | about
                rows.append(row | _accuracies(scores, data, number, seed))
                rows[-1] |= checked.get((data, number), {})
    known = [column(method, each) for each in PROTOCOLS for method in SLIDES_METHODS]
    always = ["reading", "data", "own", "seed", *CHOICES, *known, *_unread(scores)]
    cells = pd.DataFrame(rows)
    cells = cells.reindex(columns=list(dict.fromkeys([*always, *cells.columns, *CHECKS])))
    return cells.astype({"own": bool})


def _unread(scores: Scores) -> list[str]:
    return [*scores.methods(BASELINE), "majority"]


def _accuracies(scores: Scores, data: str, reading: int, seed: int) -> Row:
    row = {
        column(method, each): scores.accuracy(data, method, each, reading).mean()
        for each in PROTOCOLS
        for method in SLIDES_METHODS
    }
    for method in _unread(scores):
        by_seed = scores.accuracy(data, method, HELD_OUT)
        row[method] = by_seed.get(seed, by_seed.mean())  # It may have been run on fewer seeds.
    return row
