"""The stage that runs every method on one data set, and writes one tidy row per run."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any

from tallyfold.common.errors import InputError, LimitError
from tallyfold.common.writing import write_table
from tallyfold.study.dara import datasets, plan, views
from tallyfold.study.dara.datasets import DataSet
from tallyfold.study.dara.fold import SPACE, Fold, Method
from tallyfold.study.dara.methods import METHODS
from tallyfold.study.dara.plan import FLOOR, HEADLINE, IN_FULL, PAPER, Setting, Variation
from tallyfold.study.dara.protocols import Repeat
from tallyfold.study.data.prepared import Prepared
from tallyfold.study.job import Job, tidy
from tallyfold.study.store import Row, Store

Config = Mapping[str, Any]


def main(job: Job) -> None:
    config = job.settings
    if unknown := set(config["fewer_seeds"]) - set(METHODS):
        raise InputError(
            f"Config key dara.fewer_seeds: {min(unknown)!r} is not one of {', '.join(METHODS)}."
        )
    data, missing = _open(job)
    found: dict[str, list[Row]] = {"runs": [], "search": [], "map": []}
    if data is None:
        found["runs"] = [
            _about(variation, name) | {"status": "not run", "reason": missing}
            for variation, name in _units(config, seed=0)
        ]
    else:
        store = job.store()
        for seed in range(config["seeds"]):
            for output, rows in _one_seed(data, config, seed, store):
                found[output] += rows
    named = {"data": config["title"], "own": config["name"] not in plan.BUILT_IN}
    for view in ("search", "map"):
        write_table(tidy([named | row for row in found[view]]), job.output(view))
    job.write_runs([named | row for row in found["runs"]])


def _open(job: Job) -> tuple[DataSet | None, str | None]:
    if job.settings["name"] not in plan.BUILT_IN:
        return datasets.own(job.settings["title"], job.settings["description"]), None
    prepared = Prepared.open(job.input("data"))
    return datasets.built_in(job.settings["name"], prepared), prepared.missing


def _units(config: Config, seed: int) -> Iterator[tuple[Variation, str]]:
    """The headline runs every method, and the other experiments those of the slides."""
    for variation in plan.variations(config):
        for name, method in METHODS.items():
            seeds = min(variation.seeds, config["fewer_seeds"].get(name, variation.seeds))
            if seed < seeds and (variation.experiment == HEADLINE or method.role == PAPER):
                yield variation, name


def _one_seed(
    data: DataSet, config: Config, seed: int, store: Store
) -> Iterator[tuple[str, list[Row]]]:
    """Rows for each output. Only those that the store lacks are computed."""
    repeat = cache(partial(Repeat, data, config["folds"], seed))
    headline, key = config[HEADLINE], {"data": data.digest, "seed": seed}

    def run(name: str, setting: Setting, controls: bool) -> list[Row]:
        def compute() -> list[Row]:
            try:
                rows = repeat().run(METHODS[name], setting, controls)
            except LimitError as error:
                return [{"status": "not run", "reason": str(error)}]
            return [row | {"status": "ok"} for row in rows]

        unit = {"method": name, "setting": setting, "controls": controls, "folds": config["folds"]}
        return store.rows(key | unit, compute)

    def view(name: str, draw: Callable[[Fold, Setting], list[Row]]) -> tuple[str, list[Row]]:
        unit = {"view": name, "setting": headline}
        return name, store.rows(key | unit, lambda: draw(repeat().whole, headline))

    yield view("search", views.convergence)
    if seed == 0:
        yield view("map", views.record_map)
    full = plan.of(config, HEADLINE, IN_FULL)
    for variation, name in _units(config, seed):
        method = METHODS[name]
        setting = _as_read(method, variation.setting, headline, data)
        in_full = any(setting == _as_read(method, each.setting, headline, data) for each in full)
        rows = run(name, setting, controls=in_full and method.role in (PAPER, FLOOR))
        yield "runs", [_about(variation, name) | {"seed": seed} | row for row in rows]


def _as_read(method: Method, setting: Setting, headline: Setting, data: DataSet) -> Setting:
    """The part of a setting that can change this method's result on this data."""
    idle = () if data.has_bins else ("bins", "binning")
    return {key: (headline if key in idle else setting)[key] for key in method.reads}


def _about(variation: Variation, name: str) -> Row:
    return {
        "experiment": variation.experiment,
        "variation": variation.name,
        **{key: str(variation.setting[key]) for key in SPACE},
        "method": name,
        "label": METHODS[name].label,
        "role": METHODS[name].role,
    }
