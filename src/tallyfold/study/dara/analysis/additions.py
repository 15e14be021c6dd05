"""This project's own methods, judged under the headline and kept apart from the slides' claims."""

from collections.abc import Iterator

from tallyfold.study.dara.analysis.scores import PROTOCOLS, Scores
from tallyfold.study.dara.analysis.tables import DATA, about, difference, not_run_notes
from tallyfold.study.dara.plan import ADDITION, BASELINE, CONTROL, HELD_OUT, PAPER
from tallyfold.study.report.findings import Claim, Column, Table, Verdict
from tallyfold.study.report.wording import counted
from tallyfold.study.rows import Row
from tallyfold.study.statistics import confidence


def swap(scores: Scores) -> Table:
    rows = [
        about(scores, data)
        | {"protocol": title}
        | {method: scores.accuracy(data, method, evaluation).mean() for method in ("ssga", "swap")}
        | difference(scores.compare(data, "swap", "ssga", evaluation))
        for evaluation, title in PROTOCOLS.items()
        for data in (scores.data if "swap" in scores.labels else [])
    ]
    return Table(
        "swap",
        "SSGA-DARA with the slides' search and with swaps",
        "Mean accuracy in percent. Both searches try as many chromosomes. The gain has its "
        f"{confidence(scores.config['alpha'])} interval over seeds, and ● marks one above zero.",
        [
            DATA,
            Column("Slides'", "{ssga:.1f}", ranked=True),
            Column("Swap", "{swap:.1f}", ranked=True),
            Column("Gain", "{difference:+.1f} ± {reach:.1f} {symbol}"),
        ],
        rows,
        not_run_notes(scores),
        group="{protocol}",
    )


def additions(scores: Scores) -> Table:
    rows = [
        about(scores, data) | _against_the_best(scores, data, method)
        for method in scores.methods(ADDITION)
        for data in scores.data
    ]
    return Table(
        "additions",
        "Methods that are not in the slides",
        "Held-out accuracy in percent with default settings, and the lead over the best other "
        "method on the same folds. ● marks a lead that passes Nadeau and Bengio's corrected test "
        f"at p = {scores.config['alpha']:g}.",
        [
            DATA,
            Column("Accuracy", "{accuracy:.1f}"),
            Column("Best other", "{rival}", left=True),
            Column("Lead", "{difference:+.1f} {corrected_symbol}"),
        ],
        rows,
        not_run_notes(scores),
        group="{method}",
    )


def _against_the_best(scores: Scores, data: str, method: str) -> Row:
    accuracy = scores.accuracy(data, method, HELD_OUT)
    row: Row = {
        "method": scores.labels[method],
        "seeds": len(accuracy),
        "accuracy": accuracy.mean(),
    }
    leads = {
        other: lead
        for other in scores.methods(PAPER, BASELINE, CONTROL)
        if (lead := (accuracy - scores.accuracy(data, other, HELD_OUT)).mean()) == lead
    }
    if leads:
        rival = min(leads, key=leads.__getitem__)
        row |= {"rival": scores.labels[rival]}
        row |= difference(scores.compare(data, method, rival, HELD_OUT))
    return row


def added_claims(scores: Scores, swapped: Table, added: Table) -> Iterator[Claim]:
    """Each is judged on the held-out rows of its table."""
    if rows := [row for row in swapped.rows if row["protocol"] == PROTOCOLS[HELD_OUT]]:
        text = "Swapping one seed at a time is more accurate than the slides' search."
        yield _claim(scores, text, "It gains", rows, "symbol", swapped.name)
    for method in scores.methods(ADDITION):
        label = scores.labels[method]
        rows = [row for row in added.rows if row["method"] == label]
        text = f"{label} is more accurate than every other method here."
        yield _claim(
            scores, text, "It leads the best other by", rows, "corrected_symbol", added.name
        )


def _claim(
    scores: Scores, text: str, opening: str, rows: list[Row], test: str, table: str
) -> Claim:
    rows = [row for row in rows if row["data"] in scores.public and row.get("n", 0) > 1]
    if not rows:
        finding = "It needs runs with two seeds on a public data set."
        return Claim(text, "", Verdict.NOT_RUN, finding, [], [table])
    holds, gains = sum(row[test] == "●" for row in rows), [row["difference"] for row in rows]
    verdict = Verdict.REPRODUCED if holds == len(rows) else Verdict.IN_PART
    if not holds:
        mostly_ahead = sum(gain > 0 for gain in gains) > len(gains) / 2
        verdict = Verdict.UNDECIDED if mostly_ahead else Verdict.NOT_REPRODUCED
    finding = (
        f"{opening} {min(gains):+.1f} to {max(gains):+.1f} points held-out, significantly on "
        f"{holds} of {counted(len(rows), 'data set')}."
    )
    return Claim(text, "", verdict, finding, [], [table])
