"""What the config asks of the study: its data sets, and the settings that each is run under."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from operator import itemgetter
from typing import Any

from tallyfold.common.errors import InputError
from tallyfold.study.names import distinct_slug, slug

Setting = Mapping[str, Any]

HEADLINE, IN_FULL, GRID, SENSITIVITY = "headline", "in_full", "grid", "sensitivity"
HELD_OUT, CLUSTER_ONCE = PROTOCOLS = ("held-out", "cluster-once")
FOLDS, LEAVE_ONE_OUT = "folds", "leave-one-out"
REAL, SHUFFLED = "real", "shuffled"
PAPER, FLOOR, BASELINE, ADDITION = "paper", "floor", "baseline", "addition"  # A method's role.

_ALL_SEEDS = ", all seeds"

# Each built-in data set's title and source.
BUILT_IN = {
    "mutagenesis-structure": ("Mutagenesis structure", "mutagenesis"),
    "mutagenesis-b1": ("Mutagenesis B1", "mutagenesis"),
    "mutagenesis-b2": ("Mutagenesis B2", "mutagenesis"),
    "mutagenesis-b3": ("Mutagenesis B3", "mutagenesis"),
    "musk1": ("Musk 1", "musk1"),
    "musk2": ("Musk 2", "musk2"),
}


@dataclass(frozen=True)
class Variation:
    """One setting of one experiment, run with the seeds 0 to `seeds` - 1."""

    experiment: str
    name: str
    setting: Setting
    seeds: int

    @property
    def title(self) -> str:
        return self.name.removesuffix(_ALL_SEEDS)


def variations(config: Mapping[str, Any]) -> list[Variation]:
    """The headline, then each change to it that the sensitivity table and the grid make."""
    headline, grid, sensitivity = config[HEADLINE], config[GRID], config[SENSITIVITY]
    found = [Variation(HEADLINE, HEADLINE, headline, config["seeds"])]
    # A change is compared with baselines that run under the headline, so it gets no more seeds.
    seeds = min(sensitivity["seeds"], config["seeds"])
    for change in [{"name": "The headline setting"}, *sensitivity["changes"]]:
        setting = headline | {key: value for key, value in change.items() if key in headline}
        if change.get(IN_FULL):
            found.append(Variation(IN_FULL, change["name"] + _ALL_SEEDS, setting, config["seeds"]))
        found.append(Variation(SENSITIVITY, change["name"], setting, seeds))
    axes = ("p", "bins", "binning")
    cells = list(product(*(grid[axis] for axis in axes)))
    if not grid["crossed"]:
        changes = [{}, *({axis: value} for axis in axes for value in grid[axis])]
        cells = list(dict.fromkeys(itemgetter(*axes)(headline | change) for change in changes))
    for p, bins, binning in cells:
        setting = headline | {"p": p, "bins": bins, "binning": binning}
        name = f"p = {p}, {bins} {binning} bins"
        found.append(Variation(GRID, name, setting, min(grid["seeds"], config["seeds"])))
    # The name of a change that is run in full becomes part of file names, so its slug must differ.
    names = Counter(slug(v.title) + "-" if v.experiment == IN_FULL else v.name for v in found)
    for name, count in names.items():
        if count > 1:
            raise InputError(f"Config key dara: two variations are named {name!r}. Rename one.")
    return found


def of(config: Mapping[str, Any], *experiments: str) -> list[Variation]:
    return [each for each in variations(config) if each.experiment in experiments]


def run_settings(config: Mapping[str, Any], name: str, seed: int) -> dict[str, Any]:
    """The settings of the job that runs one data set with one seed.

    They hold only what decides its rows. So a new seed or data set leaves the job as it is.
    """
    headline = config[HEADLINE]
    return data_settings(config, name) | {
        "seed": seed,
        "folds": config["folds"],
        "methods": config["methods"],
        "left_out": [method for method, seeds in config["fewer_seeds"].items() if seed >= seeds],
        "variations": [
            [
                each.experiment,
                each.name,
                {k: v for k, v in each.setting.items() if v != headline[k]},
            ]
            for each in variations({**config, "seeds": seed + 1})
            if seed < each.seeds
        ],
    }


def data_settings(config: Mapping[str, Any], name: str) -> dict[str, Any]:
    title = data_sets(config)[name]
    description = {str(title): own for title, own in config["own"].items()}.get(title)
    return {"name": name, "title": title, "description": description, HEADLINE: config[HEADLINE]}


def variations_of_job(settings: Mapping[str, Any]) -> list[Variation]:
    """The variations in what `run_settings` gave."""
    return [
        Variation(experiment, name, settings[HEADLINE] | changes, settings["seed"] + 1)
        for experiment, name, changes in settings["variations"]
    ]


def data_sets(config: Mapping[str, Any]) -> dict[str, str]:
    """Each data set's title, under a name that is safe in a path."""
    titles = {name: BUILT_IN[name][0] for name in config["data"]}
    for title in map(str, config["own"]):
        if title in titles.values():
            raise InputError(f"Config key dara.own: {title!r} is a built-in data set. Rename it.")
        titles[f"own-{distinct_slug(title)}"] = title
    if not titles:
        raise InputError("Config keys dara.data and dara.own are both empty. Name a data set.")
    return titles
