"""Gathers the meta-ARM study's claims, tables and choices."""

from collections.abc import Mapping
from typing import Any

from tallyfold.study.job import Job, run
from tallyfold.study.meta_arm.claims import ENOUGH, added_claims, thesis_claims
from tallyfold.study.meta_arm.grid import sweeps
from tallyfold.study.meta_arm.outputs import HEADLINE
from tallyfold.study.meta_arm.runs import GENERATORS, Runs
from tallyfold.study.meta_arm.tables import tables
from tallyfold.study.report.findings import Choice, Findings, Provenance
from tallyfold.study.rows import read_runs


def main(job: Job) -> None:
    config, (rows, origins) = job.settings["config"], read_runs(job)
    runs = Runs(rows.to_pandas(), config)
    finished = runs.frame[runs.frame["status"] == "ok"]
    missing = runs.frame[runs.frame["status"] == "not run"]
    Findings(
        title="Meta ARM",
        summary=(
            "Section 5.4 of Albashiri's thesis merges frequent itemsets mined at separate "
            "sources, returning to the data (RTD) for the counts that are missing. "
            f"Here {len(runs.labels)} algorithms ran at {len(runs.places)} points of generated "
            f"data, on {config['seeds']} data sets at each. All {len(finished):,} finished "
            "runs were checked to find the same itemsets and counts as the others on their data."
            + " So few data sets give the tests little power."
            * (config["seeds"] < 10)
        ),
        seeds=f"0 to {config['seeds'] - 1}",
        claims=thesis_claims(runs),
        tables=list(tables(runs)),
        choices=choices(config),
        provenance=Provenance.of(job, rows, origins),
        headline=HEADLINE,
        additions=added_claims(runs),
        not_run={f"Meta ARM on {row.data}": row.reason for row in missing.itertuples()},
    ).save(job.output("findings"))


def choices(settings: Mapping[str, Any]) -> list[Choice]:
    base = ", ".join(f"{key.replace('_', ' ')} {n:,.12g}" for key, n in settings["base"].items())
    swept = "; ".join(
        f"{key} {getattr(points[0], key):,.12g} to {getattr(points[-1], key):,.12g}"
        for key, points in sweeps(settings, settings["generators"][0]).items()
    )
    return [
        Choice(
            "Which data?",
            f"Generators: {' and '.join(GENERATORS[name] for name in settings['generators'])}. "
            f"Base point: {base}. Sweeps, one setting at a time: {swept or 'none'}.",
            "The thesis's experiments (section 5.8) were not available. It swept sources, records "
            "and attributes; every value here is ours.",
        ),
        Choice(
            "Does Apriori ask about a candidate that no site's tree holds?",
            "Both readings are run: Apriori skips it, and Apriori (literal) asks.",
            "Such a candidate cannot be frequent, and the text leaves it open. If it is skipped, "
            "Apriori's lists can never be longer than Brute Force's.",
        ),
        Choice(
            "What is timed?",
            f"The merge alone, and with the sites' own mining ({settings['miner']}). Building "
            "P-trees is not. Runs go one at a time, after a warm-up, in shuffled order.",
            "The thesis takes the local results as given, and stores its data as P-trees. All "
            "algorithms count with the same kernels.",
        ),
        Choice(
            "What does the network cost?",
            "A model: a round trip per round, and every byte through the coordinator's link.",
            "The sites share one process, so rounds and bytes are measured but cost no time.",
        ),
        Choice(
            "When is a claim reproduced?",
            f"When it holds in at least {ENOUGH:.0%} of its tests, one per point and algorithm. If "
            f"it fails in as many it is not reproduced, and otherwise it is reproduced in part.",
            "The thesis makes its claims without conditions, but a strict test can miss a real "
            "effect at a few points. A verdict is about this grid, not about all data.",
        ),
    ]


if __name__ == "__main__":
    run(main)
