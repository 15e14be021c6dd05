"""What the config asks of the study: its data sets, its readings, and the settings of each job.

The slides leave many choices open. A reading is one combination of them. The headline is the one
setting behind Tables 1 and 2, and the verdicts rest on many readings drawn at random.
"""

import random
from collections.abc import Mapping
from typing import Any, NamedTuple

from tallyfold.common.errors import InputError
from tallyfold.study.names import distinct_slug

Config = Mapping[str, Any]
Setting = Mapping[str, Any]

HEADLINE = "headline"

# A method's role. Claim 3 is about the BASELINE methods. A CONTROL is shown beside them, a VARIANT
# beside SSGA-DARA, and an ADDITION gets a claim of its own.
PAPER, FLOOR, BASELINE = "paper", "floor", "baseline"
CONTROL, VARIANT, ADDITION = "control", "variant", "addition"


class Evaluation(NamedTuple):
    """One way of scoring a method."""

    protocol: str  # held-out or cluster-once
    validation: str  # folds or leave-one-out
    labels: str  # real or shuffled


AS_SLIDES = Evaluation("cluster-once", "leave-one-out", "real")
ONCE = Evaluation("cluster-once", "folds", "real")
HELD_OUT = Evaluation("held-out", "folds", "real")
ONCE_SHUFFLED, HELD_OUT_SHUFFLED = (each._replace(labels="shuffled") for each in (ONCE, HELD_OUT))


class BuiltIn(NamedTuple):
    title: str
    source: str
    short: str  # For a narrow table.


BUILT_IN = {
    "mutagenesis-structure": BuiltIn("Mutagenesis structure", "mutagenesis", "Struct."),
    "mutagenesis-b1": BuiltIn("Mutagenesis B1", "mutagenesis", "B1"),
    "mutagenesis-b2": BuiltIn("Mutagenesis B2", "mutagenesis", "B2"),
    "mutagenesis-b3": BuiltIn("Mutagenesis B3", "mutagenesis", "B3"),
    "musk1": BuiltIn("Musk 1", "musk1", "Musk 1"),
    "musk2": BuiltIn("Musk 2", "musk2", "Musk 2"),
}


def choices(config: Config) -> dict[str, list[Setting]]:
    """Each open choice, with the changes to the headline that its values stand for."""
    return {
        choice: [value if isinstance(value, dict) else {choice: value} for value in values]
        for choice, values in config["readings"]["choices"].items()
        if values
    }


def reading(config: Config, number: int) -> dict[str, Setting]:
    """The value that this reading takes for each choice. Readings are numbered from 1.

    Each choice deals out its values like a pack of cards, shuffled anew whenever it runs out. So
    all values are used equally often, and more readings do not change the earlier ones.
    """
    dealt = {}
    for choice, values in choices(config).items():
        pack, card = divmod(number - 1, len(values))
        dealt[choice] = random.Random(f"{choice} {pack}").sample(values, len(values))[card]
    return dealt


def readings_of_seed(config: Config, seed: int) -> range:
    count = config["readings"]["per_seed"]
    return range(seed * count + 1, (seed + 1) * count + 1)


def run_settings(config: Config, name: str, seed: int) -> dict[str, Any]:
    """The settings of the job that runs one data set with one seed.

    They hold only what decides its rows. So a new seed or data set leaves the job as it is.
    """
    return data_settings(config, name) | {
        "seed": seed,
        "folds": config["folds"],
        "methods": config["methods"] and sorted(config["methods"]),
        "left_out": [
            method
            for method, seeds in sorted(config["fewer_seeds"].items())
            if seed >= seeds and method in (config["methods"] or [method])
        ],
        "readings": [
            [number, {k: v for part in reading(config, number).values() for k, v in part.items()}]
            for number in readings_of_seed(config, seed)
        ],
    }


def data_settings(config: Config, name: str) -> dict[str, Any]:
    title = data_sets(config)[name]
    description = {str(title): own for title, own in config["own"].items()}.get(title)
    return {"name": name, "title": title, "description": description, HEADLINE: config[HEADLINE]}


def data_sets(config: Config) -> dict[str, str]:
    """Each data set's title, under a name that is safe in a path."""
    titles = {name: BUILT_IN[name].title for name in config["data"]}
    for title in map(str, config["own"]):
        if any(title == each.title for each in BUILT_IN.values()):
            raise InputError(f"Config key dara.own: {title!r} is a built-in data set. Rename it.")
        titles[f"own-{distinct_slug(title)}"] = title
    if not titles:
        raise InputError("Config keys dara.data and dara.own are both empty. Name a data set.")
    return titles
