"""The stage that turns the tidy rows into verdicts and tables."""

from tallyfold.study.dara import claims, outputs, robustness, tables
from tallyfold.study.dara.choices import choices
from tallyfold.study.dara.plan import ADDITION, HEADLINE
from tallyfold.study.dara.scores import Scores
from tallyfold.study.job import Job, run
from tallyfold.study.report.findings import Findings, Provenance
from tallyfold.study.rows import read_runs


def findings(scores: Scores, provenance: Provenance) -> Findings:
    config = scores.config
    return Findings(
        title="DARA",
        summary=(
            "Alfred and Kazakov (ADBIS 2007) summarise a record's related rows as one cluster, "
            "and give it to J48. Their slides do not say whether the clusters were refitted in "
            "each fold, so both readings are run on the same folds: held-out, which refits "
            "everything, and cluster-once, which lets test labels into SSGA-DARA's clusters."
        ),
        seeds=f"0 to {config['seeds'] - 1}",
        claims=[claims.claim(scores, each) for each in claims.hypotheses(scores)],
        tables=[
            tables.accuracy(scores, HEADLINE),
            tables.significance(scores, HEADLINE),
            robustness.verdicts(scores),
            tables.differences(scores),
            tables.leak(scores, HEADLINE),
            tables.baselines(scores),
            tables.published_musk1(),
            robustness.sensitivity(scores),
            *tables.in_full(scores),
            robustness.grid(scores),
            tables.additions(scores),
        ],
        choices=choices(config),
        provenance=provenance,
        headline=outputs.HEADLINE,
        additions=[
            claims.claim(scores, claims.addition(scores, method))
            for method in scores.methods(ADDITION)
        ],
        not_run=scores.not_run(),
    )


def main(job: Job) -> None:
    rows, origins = read_runs(job)
    scores = Scores(rows.to_pandas(), job.settings["config"])
    findings(scores, Provenance.of(job, rows, origins)).save(job.output("findings"))


if __name__ == "__main__":
    run(main)
