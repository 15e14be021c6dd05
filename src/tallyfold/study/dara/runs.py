"""The stage that runs every method on one data set with one seed, and writes a row per fold."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tallyfold.common.errors import LimitError
from tallyfold.study.dara import diagnostics, plan
from tallyfold.study.dara.datasets import open_data
from tallyfold.study.dara.methods import METHODS
from tallyfold.study.dara.plan import AS_SLIDES, HEADLINE, HELD_OUT, Evaluation, Setting
from tallyfold.study.dara.protocols import Repeat
from tallyfold.study.job import Job, log, run
from tallyfold.study.rows import Row, write_runs

_BOTH_PROTOCOLS = [HELD_OUT, AS_SLIDES]
_WITH_AUDIT = [*_BOTH_PROTOCOLS, plan.ONCE, plan.HELD_OUT_SHUFFLED, plan.ONCE_SHUFFLED]
# How the headline scores a method of each role. Any other is only held-out.
_EVALUATIONS = {plan.PAPER: _WITH_AUDIT, plan.FLOOR: _WITH_AUDIT, plan.VARIANT: _BOTH_PROTOCOLS}


class _Unit(NamedTuple):
    reading: int  # 0 is the headline.
    setting: Setting
    method: str
    evaluations: list[Evaluation]

    def columns(self) -> Row:
        return {
            "experiment": "reading" if self.reading else HEADLINE,
            "reading": self.reading,
            # As text, because p may be "all" and max_clusters "sqrt". `k` stands for k_values.
            **{key: str(value) for key, value in self.setting.items() if key != "k_values"},
            "method": self.method,
            "label": METHODS[self.method].label,
            "role": METHODS[self.method].role,
        }


def main(job: Job) -> None:
    settings, (data, missing, origins) = job.settings, open_data(job)
    units, rows, search = list(_units(settings)), [], []
    if data is None:
        rows = [unit.columns() | {"status": "not run", "reason": missing} for unit in units]
    else:
        repeat = Repeat(data, settings["folds"], settings["seed"])
        if any(unit.method == "ssga" for unit in units):
            search = diagnostics.convergence(repeat.whole, settings[HEADLINE])
        for number, unit in enumerate(units, 1):
            columns = unit.columns()
            rows += [columns | row for row in _run(unit, repeat)]
            where = f"reading {unit.reading}" if unit.reading else HEADLINE
            log.info("Run %d of %d: %s, %s", number, len(units), columns["label"], where)
    named = {"data": settings["title"], "own": settings["name"] not in plan.BUILT_IN}
    write_runs(job, [named | row for row in search], origins, "search")
    named |= {"seed": settings["seed"], "folds": settings["folds"]}
    write_runs(job, [named | row for row in rows], origins)


def _units(settings: Mapping[str, Any]) -> Iterator[_Unit]:
    """The headline runs every method, and the readings run those of the slides."""
    wanted = set(settings["methods"] or METHODS) - set(settings["left_out"])
    public = settings["name"] in plan.BUILT_IN
    methods = {n: m for n, m in METHODS.items() if n in wanted and (public or not m.recorded)}
    for name, method in methods.items():
        yield _Unit(0, settings[HEADLINE], name, _EVALUATIONS.get(method.role, [HELD_OUT]))
    for number, changes in settings["readings"]:
        for name, method in methods.items():
            if method.role == plan.PAPER:
                yield _Unit(number, settings[HEADLINE] | changes, name, _BOTH_PROTOCOLS)


def _run(unit: _Unit, repeat: Repeat) -> list[Row]:
    method = METHODS[unit.method]
    try:
        rows = repeat.run(
            method, {key: unit.setting[key] for key in method.reads}, unit.evaluations
        )
    except LimitError as error:
        return [{"status": "not run", "reason": str(error)}]
    return [row | {"status": "ok"} for row in rows]


if __name__ == "__main__":
    run(main)
