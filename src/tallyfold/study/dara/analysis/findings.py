"""The stage that turns the tidy rows into verdicts and tables."""

from collections.abc import Iterator

import pandas as pd

from tallyfold.study.dara.analysis import additions, claims, outputs, reading_tables, tables
from tallyfold.study.dara.analysis.choices import choices, follows_rules
from tallyfold.study.dara.analysis.mechanisms import mechanisms
from tallyfold.study.dara.analysis.readings import reading_cells, value_labels
from tallyfold.study.dara.analysis.scores import Scores
from tallyfold.study.dara.plan import AS_SLIDES, BASELINE, HELD_OUT, Config
from tallyfold.study.job import Job, run
from tallyfold.study.report.findings import Findings, Provenance, Table
from tallyfold.study.report.wording import counted, number_of_tests, tally
from tallyfold.study.rows import read_runs

CITATION = (
    "Rayner Alfred and Dimitar Kazakov. Aggregating Multiple Instances in Relational Database "
    "Using Semi-Supervised Genetic Algorithm-based Clustering Technique. Slides of the talk at "
    "ADBIS 2007, Varna, Bulgaria, October 2007."
)


def findings(scores: Scores, provenance: Provenance) -> Findings:
    config, checked = scores.config, mechanisms(scores)
    cells = reading_cells(scores, checked)
    leak, swapped, added = tables.leak(scores), additions.swap(scores), additions.additions(scores)
    described = [
        tables.accuracy(scores, checked, "table_1", AS_SLIDES),
        tables.significance(scores, checked, "table_2", AS_SLIDES),
        tables.accuracy(scores, checked, "accuracy", HELD_OUT),
        tables.significance(scores, checked, "significance", HELD_OUT),
        leak,
        tables.shuffled(scores),
        tables.baselines(scores),
        reading_tables.verdicts(scores, cells),
        reading_tables.choices(scores, cells),
        tables.mechanisms(scores, checked),
        reading_tables.mechanisms(scores, cells),
        tables.differences(scores),
        tables.published_musk1(),
        swapped,
        added,
    ]
    judged = [claims.claim(scores, cells, each) for each in claims.hypotheses(scores)]
    return Findings(
        title="DARA",
        citation=CITATION,
        summary=(
            "DARA summarises a record's related rows as one cluster, and classifies by that. "
            f"{_readings_sentence(config, cells)} As we read them, the slides cluster all records "
            "once. That is “the slides' protocol” below, and it lets test labels leak into "
            "SSGA-DARA's clusters. The held-out protocol does not."
        ),
        seeds=f"0 to {config['seeds'] - 1}",
        claims=judged,
        tables=described,
        listings={"readings": reading_tables.listing(scores, cells)},
        choices=choices(config),
        provenance=provenance,
        headline=outputs.HEADLINE,
        additions=list(additions.added_claims(scores, swapped, added)),
        not_run=scores.not_run(),
        caveats=[*_caveats(scores), number_of_tests(scores.tester)],
        conclusion=[tally(judged, "the slides'"), *_conclusion(scores, cells, leak)],
    )


def _readings_sentence(config: Config, cells: pd.DataFrame) -> str:
    if cells.empty:
        return "No reading of the slides was run, so their claims are not judged."
    readings = counted(cells.reading.nunique(), "reading")
    what = "of the settings that the slides leave open, drawn at random"
    if not value_labels(config):
        what = "with the same settings, as the config leaves no choice open"
    return f"Each claim is judged over {readings} {what}. A cell is one reading on one data set."


def _caveats(scores: Scores) -> Iterator[str]:
    if follows_rules(scores.config["headline"]):
        yield (
            "The headline setting of Tables 1 and 2 follows rules that read no accuracy. They were "
            "made after a first run, in which equal weights had left the labels no say."
        )
    if scores.config["seeds"] < 10:
        yield "With fewer than 10 seeds, the tests have little power."
    mutagenesis = [data for data in scores.public if data.startswith("Mutagenesis")]
    if len(mutagenesis) > 1:
        yield (
            f"{len(mutagenesis)} of the {len(scores.public)} public data sets are the same 188 "
            "molecules, described in more or less detail. They are not independent evidence."
        )
    yield (
        "Seeds vary the folds, the search and the readings, but not the records. So a test says "
        "what happens on these data sets, and not on others."
    )
    if scores.methods(BASELINE):
        yield (
            "The slides name no rival learners. Those here are ours, and are always scored "
            "held-out, even where SSGA-DARA is scored under the slides' protocol."
        )
    if scores.methods(BASELINE) and "majority" in scores.labels:
        yield (
            "A lead over one rival supports claim 3 in part only where that rival beats the "
            "majority class. This rule was made after a run in which leads over rivals that "
            "had learned nothing were its only support."
        )


def _conclusion(scores: Scores, cells: pd.DataFrame, leak: Table) -> Iterator[str]:
    leads = pd.DataFrame([row for row in leak.rows if row["data"] in scores.public])
    if len(leads) and leads.leak.notna().any():
        once, held = leads.lead_once.mean(), leads.lead_held_out.mean()
        share = f", so {1 - held / once:.0%} of that lead is leak" if 0 <= held < once else ""
        yield (
            f"Under the headline, SSGA-DARA less GA-DARA is {once:+.1f} points on average when all "
            f"records are clustered once and {held:+.1f} held-out{share}."
        )
    public = cells[~cells.own]
    if len(beats := public.ssga_beats_random.dropna()):
        yield (
            f"SSGA-DARA's search beat as many random chromosomes in {beats.mean():.0%} of the "
            f"cells, and the cap chose K in {1 - public.k_below_cap.dropna().mean():.0%}."
        )


def main(job: Job) -> None:
    rows, origins = read_runs(job)
    scores = Scores(rows.to_pandas(), job.settings["config"])
    findings(scores, Provenance.of(job, rows, origins)).save(job.output("findings"))


if __name__ == "__main__":
    run(main)
