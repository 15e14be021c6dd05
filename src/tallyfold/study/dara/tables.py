"""The headline setting's tables: the slides' two, and those that put them in context."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import product

from tallyfold.study.dara import plan
from tallyfold.study.dara.outputs import in_full_name
from tallyfold.study.dara.plan import (
    ADDITION,
    BASELINE,
    CLUSTER_ONCE,
    FOLDS,
    HELD_OUT,
    IN_FULL,
    LEAVE_ONE_OUT,
    PAPER,
    PROTOCOLS,
    SHUFFLED,
)
from tallyfold.study.dara.scores import Cell, Comparison, Scores
from tallyfold.study.report.findings import Column, Table
from tallyfold.study.rows import Row
from tallyfold.study.statistics import confidence, paired_test

LETTERS = {"A": "k", "B": "ga", "C": "ssga"}
NAMES = {"k": "K-DARA", "ga": "GA-DARA", "ssga": "SSGA-DARA"}
DATA, PROTOCOL = Column("Data", "{data}", left=True), Column("Protocol", "{protocol}", left=True)
_LARGE_BIAS = 3  # Points by which leave-one-out must trail the folds to earn a note.
# Dietterich, Lathrop and Lozano-Perez, as given in the description of the Musk 1 data set.
_PUBLISHED = {
    "Iterated-discrimination APR": 92.4,
    "GFS elim-kde APR": 91.3,
    "Backpropagation": 75.0,
    "C4.5, pruned": 68.5,
}


def not_run_notes(scores: Scores) -> list[str]:
    return [f"Not run: {what}. {why}" for what, why in scores.not_run().items()]


def _rows(scores: Scores, data: str, rows: list[Row]) -> list[Row]:
    return [{"data": data, **row, "status": scores.status(data)} for row in rows]


def _spread(scores: Scores, name: str) -> str:
    """One seed has no spread."""
    seeds = min(scores.config["seeds"], scores.config["fewer_seeds"].get(name, 2))
    return f"{{{name}:.1f}}" + (f" ± {{{name}_sd:.1f}}" if seeds > 1 else "")


def _accuracy(scores: Scores, cell: Cell) -> Row:
    found = scores.accuracy(cell)
    return {cell.method: found.mean, f"{cell.method}_sd": found.sd}


def _difference(found: Comparison | None) -> Row:
    if found is None:
        return {}
    row: Row = {"difference": found.plain.mean, "pairs": found.plain.n}
    for prefix, estimate in (("", found.plain), ("corrected_", found.corrected)):
        row |= {prefix + key: asdict(estimate)[key] for key in ("low", "high", "t", "p")}
        row[prefix + "symbol"] = estimate.symbol
    return row


_DIFFERENCE = [
    Column("Points", "{difference:+.1f}"),
    Column("Plain test", "[{low:+.1f}, {high:+.1f}] {symbol}"),
    Column("Corrected test", "[{corrected_low:+.1f}, {corrected_high:+.1f}] {corrected_symbol}"),
]


def accuracy(scores: Scores, variation: str) -> Table:
    rows, biased = [], []
    ways = [(HELD_OUT, FOLDS), (CLUSTER_ONCE, FOLDS), (CLUSTER_ONCE, LEAVE_ONE_OUT)]
    for data in scores.data:
        block = []
        for protocol, validation in ways:
            row: Row = {"protocol": protocol if validation == FOLDS else f"{protocol}, LOO"}
            for method in ("majority", *NAMES):
                cell = Cell(data, method, protocol, variation, validation)
                row |= _accuracy(scores, cell)
                if method in ("ga", "ssga"):
                    row[f"{method}_clusters"] = scores.accuracy(cell).clusters
            block.append(row)
        _, folds, singly = block
        biased += [f"{n} on {data}" for m, n in NAMES.items() if singly[m] < folds[m] - _LARGE_BIAS]
        rows += _rows(scores, data, block)
    notes = not_run_notes(scores)
    if biased:
        notes.append(
            f"Leave-one-out trails the folds by over {_LARGE_BIAS} points for {', '.join(biased)}. "
            "Where a leaf's classes are nearly balanced, leaving a record out tips the leaf "
            "against that very record, so a weak tree can score far below the majority class."
        )
    config = scores.config
    return Table(
        "accuracy",
        "Accuracy, after the slides' Table 1",
        f"Percent of records classified rightly: mean ± standard deviation over {config['seeds']} "
        f"seeds, each with its own {config['folds']} stratified folds, or by leave-one-out (LOO) "
        "as in the slides. Held-out rows are the ones to trust: under cluster-once, SSGA-DARA has "
        "seen the test labels. K is the mean number of clusters that the search to its left "
        f"found. K-DARA is the mean over {len(config['headline']['k_values'])} values of K.",
        [
            DATA,
            PROTOCOL,
            Column("Majority", "{majority:.1f}"),
            Column("K-DARA", _spread(scores, "k")),
            Column("GA-DARA", _spread(scores, "ga")),
            Column("K", "{ga_clusters:.1f}"),
            Column("SSGA-DARA", _spread(scores, "ssga")),
            Column("K", "{ssga_clusters:.1f}"),
        ],
        rows,
        notes,
    )


def significance(scores: Scores, variation: str) -> Table:
    rows = []
    for data, (letter, method) in product(scores.data, LETTERS.items()):
        row: Row = {"method": f"{letter}: {NAMES[method]}"}
        for protocol, (column, other) in product(PROTOCOLS, LETTERS.items()):
            found = scores.compare(Cell(data, method, protocol, variation), other)
            row[f"{protocol}_{column}"] = found.symbols if found and other != method else None
        rows += _rows(scores, data, [row])
    short = {HELD_OUT: "Held-out", CLUSTER_ONCE: "Once"}
    return Table(
        "significance",
        "Who beats whom, after the slides' Table 2",
        "● the row's method is more accurate than the column's, and ○ it is not shown to be, by a "
        f"paired one-sided t-test on matching folds at p = {scores.config['alpha']:g}. The first "
        "symbol is the slides' plain test. The second has Nadeau and Bengio's correction for "
        "training folds that overlap. Once is the cluster-once protocol, which leaks labels.",
        [
            DATA,
            Column("Method", "{method}", left=True),
            *(Column(f"{short[p]} {c}", f"{{{p}_{c}}}") for p, c in product(PROTOCOLS, LETTERS)),
        ],
        rows,
        not_run_notes(scores),
    )


def differences(scores: Scores) -> Table:
    rows = []
    pairs = [("ssga", "k"), ("ssga", "ga"), ("ga", "k")]
    for data, protocol, (method, other) in product(scores.data, PROTOCOLS, pairs):
        found = _difference(scores.compare(Cell(data, method, protocol), other))
        pair = f"{NAMES[method]} − {NAMES[other]}"
        rows += _rows(scores, data, [{"protocol": protocol, "pair": pair, **found}])
    return Table(
        "differences",
        "Differences between the methods",
        f"The mean difference in accuracy over matching folds, with its "
        f"{confidence(scores.config['alpha'])} interval. ● marks an interval above zero. Two "
        f"methods count as about the same if theirs lies within ±{scores.config['margin']:g}.",
        [DATA, PROTOCOL, Column("Pair", "{pair}", left=True), *_DIFFERENCE],
        rows,
        not_run_notes(scores),
    )


def leak(scores: Scores, variation: str) -> Table:
    rows = []
    for data in scores.data:
        seeds = {
            (method, protocol): scores.by_seed(
                Cell(data, method, protocol, variation, labels=SHUFFLED)
            )
            for method, protocol in product(("majority", "ga", "ssga"), PROTOCOLS)
        }
        row: Row = {f"{method}_{protocol}": s.mean() for (method, protocol), s in seeds.items()}
        once, held = seeds["ssga", CLUSTER_ONCE], seeds["ssga", HELD_OUT]
        gap = paired_test(once, held, scores.config["alpha"])
        rows += _rows(scores, data, [row | {"leak": gap.mean, "low": gap.low, "high": gap.high}])
    return Table(
        "leak",
        "The leak: accuracy on shuffled labels",
        "The labels are shuffled, so there is nothing to learn and no method should pass the "
        "majority class. The leak is what SSGA-DARA gains by clustering once with all the labels "
        f"in hand, with its {confidence(scores.config['alpha'])} interval over seeds. GA-DARA "
        "reads no labels, and is the control. With unbalanced classes, pruning can hide a leak "
        "from this test, so compare the two protocols on the real labels too.",
        [
            DATA,
            Column("Majority", "{majority_held-out:.1f}"),
            Column("GA held-out", "{ga_held-out:.1f}"),
            Column("GA once", "{ga_cluster-once:.1f}"),
            Column("SSGA held-out", "{ssga_held-out:.1f}"),
            Column("SSGA once", "{ssga_cluster-once:.1f}"),
            Column("Leak", "{leak:+.1f}"),
            Column("Interval", "[{low:+.1f}, {high:+.1f}]"),
        ],
        rows,
        not_run_notes(scores),
    )


def baselines(scores: Scores) -> Table:
    rows, others = [], scores.methods(BASELINE)
    for data, protocol in product(scores.data, PROTOCOLS):
        cell = Cell(data, "ssga", protocol)
        row = {"protocol": protocol, **_accuracy(scores, cell)}
        for other in others:
            row |= _accuracy(scores, cell._replace(method=other))
            found = scores.compare(cell, other)
            row[f"{other}_symbols"] = found.symbols if found else None
        rows += _rows(scores, data, [row])
    return Table(
        "baselines",
        "SSGA-DARA against other relational approaches",
        "Accuracy of J48 on the same folds, given each record's own columns and: aggregates of "
        "its rows (count, sum, mean, spread, extremes, skew, mode); or the tf-idf vector that "
        "DARA clusters; or nothing more. ● means that SSGA-DARA is the more accurate, by the "
        "plain and then by the corrected test.",
        [
            DATA,
            PROTOCOL,
            Column("SSGA-DARA", _spread(scores, "ssga")),
            *(Column(scores.labels[m], f"{_spread(scores, m)} {{{m}_symbols}}") for m in others),
        ],
        rows,
        not_run_notes(scores),
    )


def in_full(scores: Scores) -> Iterator[Table]:
    """Tables 1 and 2 and the leak again, for each other reading that was run on every seed."""
    for reading, make in product(plan.of(scores.config, IN_FULL), (accuracy, significance, leak)):
        table = make(scores, reading.name)
        yield replace(
            table,
            name=in_full_name(table.name, reading),
            title=f"{table.title} ({reading.title})",
            caption=f"Another reading of the slides, not the headline. {table.caption}",
        )


def published_musk1() -> Table:
    return Table(
        "published_musk1",
        "Published results on Musk 1",
        "Quoted from the data set's own description (Dietterich, Lathrop and Lozano-Perez), not "
        "run here. They come from 10-fold cross-validation on other folds, so they can be set "
        "beside the held-out accuracies but not tested against them.",
        [Column("Method", "{method}", left=True), Column("Accuracy", "{accuracy:.1f}")],
        [{"method": method, "accuracy": value} for method, value in _PUBLISHED.items()],
    )


def additions(scores: Scores) -> Table:
    rows = []
    for method, data in product(scores.methods(ADDITION), scores.data):
        cell = Cell(data, method, HELD_OUT)
        found = scores.accuracy(cell)
        row: Row = {"method": scores.labels[method], "seeds": found.seeds, "accuracy": found.mean}
        rivals = [
            (scores.labels[other], compared)
            for other in scores.methods(PAPER, BASELINE)
            if (compared := scores.compare(cell, other))
        ]
        if rivals:
            rival, closest = min(rivals, key=lambda each: each[1].plain.mean)
            row |= {"sd": found.sd, "rival": rival, **_difference(closest)}
        rows += _rows(scores, data, [row])
    return Table(
        "additions",
        "Beyond the slides",
        "Held-out accuracy with default settings, and the lead over the best of the slides' "
        "methods and the baselines on the same folds, with its "
        f"{confidence(scores.config['alpha'])} interval. ● marks an interval above zero.",
        [
            DATA,
            Column("Method", "{method}", left=True),
            Column("Seeds", "{seeds}"),
            Column("Accuracy", "{accuracy:.1f}"),
            Column("Best other", "{rival}", left=True),
            *_DIFFERENCE,
        ],
        rows,
        not_run_notes(scores),
    )
