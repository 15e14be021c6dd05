"""The headline's tables: the slides' two, and the audit that goes with them."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from itertools import product

import pandas as pd

from tallyfold.study.dara import plan
from tallyfold.study.dara.analysis.mechanisms import CHECKS, marks
from tallyfold.study.dara.analysis.scores import PROTOCOLS, Comparison, Scores
from tallyfold.study.dara.plan import AS_SLIDES, BASELINE, CONTROL, HELD_OUT, ONCE, Evaluation
from tallyfold.study.report.findings import Column, Table
from tallyfold.study.report.wording import counted, listed
from tallyfold.study.rows import Row
from tallyfold.study.statistics import confidence

Checked = Mapping[tuple[str, int], Row]  # As `mechanisms` gives it.

NAMES = {"k": "K-DARA", "ga": "GA-DARA", "ssga": "SSGA-DARA"}
LETTERS = {"k": "A", "ga": "B", "ssga": "C"}
DATA = Column("Data", "{short}", left=True)
_BUILT_IN = {each.title: each for each in plan.BUILT_IN.values()}
_LARGE_BIAS = 3  # Points by which leave-one-out must trail the folds to earn a note.
_RECORDED = ("relaggs", "citation-knn", "mi-wrapper")
# Dietterich, Lathrop and Lozano-Perez, as given in the description of the Musk 1 data set.
_PUBLISHED = {
    "Iterated-discrimination APR": 92.4,
    "GFS elim-kde APR": 91.3,
    "Backpropagation": 75.0,
    "C4.5, pruned": 68.5,
}


def not_run_notes(scores: Scores) -> list[str]:
    return [f"Not run: {what}. {why}" for what, why in scores.not_run().items()]


def about(scores: Scores, data: str) -> Row:
    """A data set's names, by which rows are shown and grouped, and whether it was run."""
    known = _BUILT_IN.get(data)
    family = data.partition(" ")[0] if known else "Other data"
    short = known.short if known else data
    return {"data": data, "family": family, "short": short, "status": scores.status(data)}


def difference(found: Comparison | None) -> Row:
    if found is None:
        return {}
    row: Row = {"difference": found.by_seed.mean, "reach": found.by_seed.reach}
    for prefix, estimate in zip(("", "corrected_"), found, strict=True):
        if estimate is not None:
            row |= {prefix + key: asdict(estimate)[key] for key in ("n", "low", "high", "t", "p")}
            row[prefix + "symbol"] = estimate.symbol
    return row


def _how(scores: Scores, evaluation: Evaluation) -> str:
    if evaluation == AS_SLIDES:
        return "All records are clustered once, and then classified by leave-one-out."
    return (
        f"Bins, terms, clusters and classifier are fitted inside each of {scores.config['folds']} "
        "stratified folds."
    )


def _mark_notes(rows: list[Row]) -> list[str]:
    used = "".join(row["marks"] for row in rows)
    failures = [f"{check.mark} {check.failure}" for check in CHECKS.values() if check.mark in used]
    return [" ".join(failures)] if failures else []


def accuracy(scores: Scores, checked: Checked, name: str, evaluation: Evaluation) -> Table:
    """The slides' Table 1."""
    rows = []
    for data in scores.data:
        by_seed = {m: scores.accuracy(data, m, evaluation) for m in (*NAMES, "majority")}
        row: Row = {"data": data} | {method: each.mean() for method, each in by_seed.items()}
        row |= {f"{method}_sd": by_seed[method].std() for method in NAMES}
        row |= {f"{method}_seeds": len(by_seed[method]) for method in NAMES}
        rows.append(row | about(scores, data) | {"marks": marks(checked.get((data, 0), {}))})
    values_of_k = len(scores.config["headline"]["k_values"])
    # One seed has no standard deviation.
    repeated = {m: any(row[f"{m}_seeds"] not in (0, 1) for row in rows) for m in NAMES}
    spread = {m: f" ({{{m}_sd:.1f}})" * repeated[m] for m in NAMES}
    return Table(
        name,
        f"Accuracy of the three methods: {PROTOCOLS[evaluation].lower()}",
        f"{_how(scores, evaluation)} Mean percent correct over "
        f"{counted(scores.config['seeds'], 'seed')}"
        f"{', with the standard deviation' * any(repeated.values())}."
        + f" K-DARA is the mean over {counted(values_of_k, 'value')} of K."
        * ("k" in scores.labels),
        [
            Column("Data", "{short} {marks}", left=True),
            *(Column(title, f"{{{m}:.1f}}{spread[m]}", ranked=True) for m, title in NAMES.items()),
        ],
        rows,
        _mark_notes(rows) + _accuracy_notes(scores, evaluation, rows) + not_run_notes(scores),
        group="{family}",
    )


def _accuracy_notes(scores: Scores, evaluation: Evaluation, rows: list[Row]) -> list[str]:
    ran, notes = [row for row in rows if row["status"] == "ok"], []
    if ran and "majority" in scores.labels:
        places: dict[str, list[str]] = {}
        for row in ran:
            places.setdefault(f"{row['majority']:.1f}", []).append(row["short"])
        each = "; ".join(f"{share} on {listed(names)}" for share, names in places.items())
        notes.append(f"The majority class scores {each}.")
    if evaluation != AS_SLIDES:
        return notes
    singly = set(scores.done.data[scores.done.validation == AS_SLIDES.validation])
    if large := [row["data"] for row in ran if row["data"] not in singly]:
        notes.append(f"Folds take the place of leave-one-out on {listed(large)}.")
    if biased := [
        f"{title} on {row['short']}"
        for row, (method, title) in product(ran, NAMES.items())
        if row[method] < scores.accuracy(row["data"], method, ONCE).mean() - _LARGE_BIAS
    ]:
        notes.append(
            f"Leave-one-out is over {_LARGE_BIAS} points below folds for {listed(biased)}: leaving "
            "a record out of an evenly mixed group tips the group against it."
        )
    return notes


def significance(scores: Scores, checked: Checked, name: str, evaluation: Evaluation) -> Table:
    """The slides' Table 2."""
    rows = []
    for data, method in product(scores.data, NAMES):
        row: Row = {"data": data, "method": NAMES[method], "letter": LETTERS[method]}
        for other in NAMES:
            found = scores.compare(data, method, other, evaluation) if other != method else None
            tested = difference(found)
            row[other] = tested.get("symbol")
            wanted = ["difference", "p", *(["corrected_p"] if evaluation == HELD_OUT else [])]
            row |= {f"{other}_{key}": tested.get(key) for key in wanted}
        rows.append(
            row | {"status": scores.status(data), "marks": marks(checked.get((data, 0), {}))}
        )
    notes = _mark_notes(rows)
    passed = [row.get(f"{o}_corrected_p") for row in rows for o in NAMES if row[o] == "●"]
    if passed and evaluation == HELD_OUT:
        survive = sum(p is not None and p < scores.config["alpha"] for p in passed)
        notes.append(
            f"Of the {len(passed)} marked ●, Nadeau and Bengio's corrected test on the folds "
            f"passes {survive}."
        )
    return Table(
        name,
        f"Pairwise tests of the three methods: {PROTOCOLS[evaluation].lower()}",
        "● The row's method is significantly more accurate than the column's, by a one-sided "
        f"t-test at p = {scores.config['alpha']:g}, paired by seed. ○ It is not.",
        [
            Column("Method", "{letter}: {method}", left=True),
            *(Column(letter, f"{{{method}}}") for method, letter in LETTERS.items()),
        ],
        rows,
        notes + not_run_notes(scores),
        group="{data} {marks}",
    )


def _lead(scores: Scores, data: str, evaluation: Evaluation) -> pd.Series:
    return scores.accuracy(data, "ssga", evaluation) - scores.accuracy(data, "ga", evaluation)


def leak(scores: Scores) -> Table:
    rows = []
    for data in scores.data:
        once, held = _lead(scores, data, ONCE), _lead(scores, data, HELD_OUT)
        gap = scores.tester.test((data, "leak"), once - held)
        leads = {"lead_once": once.mean(), "lead_held_out": held.mean()}
        rows.append(
            about(scores, data) | leads | {"leak": gap.mean, "reach": gap.reach, "p": gap.p}
        )
    return Table(
        "leak",
        "SSGA-DARA's lead over GA-DARA under each protocol",
        "Points of accuracy, on the same folds. Clustering once lets SSGA-DARA read the test "
        "records' labels, and GA-DARA reads none. The leak is the difference between the two "
        f"leads, with its {confidence(scores.config['alpha'])} interval over seeds.",
        [
            DATA,
            Column("Cluster once", "{lead_once:+.1f}"),
            Column("Held-out", "{lead_held_out:+.1f}"),
            Column("Leak", "{leak:+.1f} ± {reach:.1f}"),
        ],
        rows,
        not_run_notes(scores),
        group="{family}",
    )


def shuffled(scores: Scores) -> Table:
    runs = {
        "majority": ("Majority class", "majority", plan.HELD_OUT_SHUFFLED),
        "ga_once": ("GA once", "ga", plan.ONCE_SHUFFLED),
        "ssga_held_out": ("SSGA held-out", "ssga", plan.HELD_OUT_SHUFFLED),
        "ssga_once": ("SSGA once", "ssga", plan.ONCE_SHUFFLED),
    }
    rows = []
    for data in scores.data:
        by_seed = {name: scores.accuracy(data, *run[1:]) for name, run in runs.items()}
        gap = scores.tester.test(
            (data, "shuffled"), by_seed["ssga_once"] - by_seed["ssga_held_out"]
        )
        means = {name: each.mean() for name, each in by_seed.items()}
        rows.append(about(scores, data) | means | {"p": gap.p, "symbol": gap.symbol})
    *controls, _ = (Column(title, f"{{{name}:.1f}}") for name, (title, *_) in runs.items())
    return Table(
        "shuffled",
        "Accuracy on shuffled labels",
        "Mean percent correct when there is nothing to learn. “Once” clusters all the records "
        "before the folds. ● SSGA-DARA then scores significantly more than it does held-out, at "
        f"p = {scores.config['alpha']:g}. With unequal classes, pruning can hide a leak here.",
        [DATA, *controls, Column("SSGA once", "{ssga_once:.1f} {symbol}")],
        rows,
        not_run_notes(scores),
        group="{family}",
    )


def differences(scores: Scores) -> Table:
    rows = []
    for data, (method, other) in product(scores.data, [("ssga", "k"), ("ssga", "ga"), ("ga", "k")]):
        row: Row = {
            "data": data,
            "pair": f"{method} − {other}".upper(),
            "status": scores.status(data),
        }
        for prefix, evaluation in (("once", AS_SLIDES), ("held_out", HELD_OUT)):
            found = difference(scores.compare(data, method, other, evaluation))
            row |= {f"{prefix}_{key}": value for key, value in found.items()}
        rows.append(row)
    shown = "{{{0}_difference:+.1f}} ± {{{0}_reach:.1f}} {{{0}_symbol}}"
    return Table(
        "differences",
        "Differences between the three methods",
        f"Mean difference in points of accuracy, with its {confidence(scores.config['alpha'])} "
        "interval over seeds. ● marks an interval above zero.",
        [
            Column("Pair", "{pair}", left=True),
            Column("Cluster once, leave-one-out", shown.format("once")),
            Column("Held-out", shown.format("held_out")),
        ],
        rows,
        not_run_notes(scores),
        group="{data}",
    )


def baselines(scores: Scores) -> Table:
    """Its rows are methods, since there are more of those than fit across a column."""
    others = scores.methods(BASELINE, CONTROL)
    lines = [("ssga", HELD_OUT), *((other, HELD_OUT) for other in others), ("ssga", AS_SLIDES)]
    rows, records = [], []
    for method, evaluation in lines if others else []:
        label = scores.labels.get(method) or NAMES[method]
        line: Row = {"method": label, "protocol": PROTOCOLS[evaluation]}
        line["recorded"] = method in _RECORDED
        rows.append(line | {"mark": "*" * line["recorded"]})
        for number, data in enumerate(scores.data):
            by_seed = scores.accuracy(data, method, evaluation)
            rows[-1][f"data{number}"] = by_seed.mean()
            lead = scores.compare(data, "ssga", method, evaluation) if method != "ssga" else None
            record = {"data": data} | line | {"accuracy": by_seed.mean(), "sd": by_seed.std()}
            records.append(record | {f"ssga_{k}": v for k, v in difference(lead).items()})
    explained = {
        "relaggs": "RELAGGS feeds J48.",
        "citation-knn": "CitationKNN has 2 references and 4 citers.",
        "mi-wrapper": "MIWrapper wraps J48.",
        "aggregates": "Aggregates are counts, moments, extremes and modes.",
        "terms": "tf-idf terms are DARA's vectors without its clusters.",
        "target": "Own columns are the target table's alone.",
    }
    recorded = [explained[method] for method in others if method in _RECORDED]
    ours = [explained[m] for m in others if m in explained and m not in _RECORDED]
    notes = [" ".join(["* Predictions recorded from Weka.", *recorded])] if recorded else []
    notes += [" ".join([*ours, "Each is given to J48."])] if ours else []
    return Table(
        "baselines",
        "SSGA-DARA and other relational learners",
        f"Mean percent correct. The held-out rows share their {scores.config['folds']} folds.",
        [
            Column("Method", "{method}{mark}", left=True),
            *(
                Column(about(scores, data)["short"], f"{{data{number}:.1f}}", ranked=True)
                for number, data in enumerate(scores.data)
            ),
        ],
        rows,
        notes + not_run_notes(scores),
        group="{protocol}",
        best="highest in column",
        records=records,
    )


def mechanisms(scores: Scores, checked: Checked) -> Table:
    rows = [about(scores, data) | checked.get((data, 0), {}) for data in scores.data]
    for row, method in product(rows, ("ga", "ssga")):
        row[f"{method}_gain"] = 100 * (row.get(f"{method}_to_random", math.nan) - 1)
    return Table(
        "mechanisms",
        "Whether each mechanism acted under the headline",
        "Shared: the records that share a weighted term with another. Impurity: the Gini index of "
        "the training clusters. Gain: by what percent the search ends fitter than the best of as "
        "many random chromosomes. Cap: the searches that ended on the cap on K.",
        [
            DATA,
            Column("p", "{p_used}"),
            Column("Shared", "{comparable:.0%}"),
            Column("Impurity GA/SSGA", "{ga_impurity:.2f}/{ssga_impurity:.2f}"),
            Column("Gain GA/SSGA", "{ga_gain:+.1f}/{ssga_gain:+.1f}"),
            Column("Cap", "{on_cap:.0%}"),
        ],
        rows,
        not_run_notes(scores),
        group="{family}",
    )


def published_musk1() -> Table:
    return Table(
        "published_musk1",
        "Published results on Musk 1",
        "Quoted from the data set's own description (Dietterich, Lathrop and Lozano-Perez), not "
        "run here. They come from 10-fold cross-validation on other folds, so they can be set "
        "beside the held-out accuracies but not tested against them.",
        [
            Column("Method", "{method}", left=True),
            Column("Accuracy", "{accuracy:.1f}", ranked=True),
        ],
        [{"method": method, "accuracy": value} for method, value in _PUBLISHED.items()],
        best="highest in column",
    )
