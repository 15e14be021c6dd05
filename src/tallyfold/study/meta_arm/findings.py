"""The stage that gathers the meta-ARM study's claims, tables and choices."""

from collections.abc import Mapping
from typing import Any

from tallyfold.study.job import Job, run
from tallyfold.study.meta_arm.claims import ENOUGH, claim, own_questions, thesis_questions
from tallyfold.study.meta_arm.grid import CROSSED, sweeps
from tallyfold.study.meta_arm.outputs import HEADLINE
from tallyfold.study.meta_arm.runs import APRIORI, GENERATORS, LITERAL, Runs
from tallyfold.study.meta_arm.tables import tables
from tallyfold.study.report.findings import Choice, Findings, Provenance
from tallyfold.study.report.wording import counted, listed, number_of_tests, tally
from tallyfold.study.rows import read_runs

CITATION = (
    "Kamal Ali Albashiri. An Investigation into the Issues of Multi-Agent Data Mining. PhD thesis, "
    "University of Liverpool, February 2010. Technical report ULCS-10-004. Section 5.4."
)


def main(job: Job) -> None:
    config, (rows, origins) = job.settings["config"], read_runs(job)
    runs = Runs(rows.to_pandas(), config)
    finished = runs.frame[runs.frame["status"] == "ok"]
    missing = runs.frame[runs.frame["status"] == "not run"]
    questions = thesis_questions(runs)
    claims = [claim(runs, question) for question in questions]
    additions = [claim(runs, question) for question in own_questions(runs)]
    described = list(tables(runs, questions))
    conclusion = [tally(claims, "the thesis's")]
    Findings(
        title="Meta ARM",
        citation=CITATION,
        summary=(
            "Meta ARM merges frequent itemsets that were mined at separate sites, returning to the "
            "data (RTD) for the counts that are missing. Here "
            f"{counted(len(runs.labels), 'algorithm')} "
            f"ran at {counted(len(runs.places), 'point')} of generated data, with "
            f"{counted(config['seeds'], 'seed')} at each. In all {len(finished):,} finished runs, "
            "the algorithms found the same itemsets and counts on the same data."
        ),
        seeds=f"0 to {config['seeds'] - 1}",
        claims=claims,
        tables=described,
        choices=choices(config, runs),
        provenance=Provenance.of(job, rows, origins),
        headline=HEADLINE,
        additions=additions,
        not_run={f"Meta ARM on {row.data}": row.reason for row in missing.itertuples()},
        caveats=[
            "The thesis's own experiments (section 5.8) were not available. The grid is ours, and "
            "a share of its points says nothing of how common such data is.",
            *(["With fewer than 10 seeds, the tests have little power."] * (config["seeds"] < 10)),
            number_of_tests(runs.tester),
        ],
        conclusion=conclusion,
    ).save(job.output("findings"))


def choices(settings: Mapping[str, Any], runs: Runs) -> list[Choice]:
    base = ", ".join(f"{key.replace('_', ' ')} {n:,.12g}" for key, n in settings["base"].items())
    swept = "; ".join(
        f"{key} {getattr(points[0], key):,.12g} to {getattr(points[-1], key):,.12g}"
        for key, points in sweeps(settings, settings["generators"][0]).items()
    )
    grid = settings["crossed"]
    crossed = "; ".join(f"{key} {listed(f'{v:,.12g}' for v in grid[key])}" for key in CROSSED)
    found = [
        Choice(
            "The thesis's sites are agents that exchange messages.",
            "They share one process. The cost of a network is a model: a round trip per round, and "
            "every byte through the coordinator's link.",
            "Rounds and bytes are then measured exactly, whatever the network.",
            departs=True,
        ),
        Choice(
            "Which data?",
            f"Generators: {listed(GENERATORS[name] for name in settings['generators'])}. "
            f"Base point: {base}. Sweeps, one setting at a time: {swept or 'none'}."
            + f" Crossed, at {grid['records']:,} records: {crossed}."
            * all(map(grid.get, CROSSED)),
            "Every value is ours. Pruning early can save only where sites disagree on what is "
            "frequent, so the grid must reach such sites.",
        ),
        Choice(
            "What is timed?",
            "The merge alone, for the thesis's claim. Building P-trees is not. Runs go one at a "
            "time, after a warm-up, in shuffled order.",
            "The thesis takes the sites' own results as given, and stores its data as P-trees. All "
            "algorithms count with the same kernels.",
        ),
        Choice(
            "When is a claim reproduced?",
            f"When it holds at {ENOUGH:.0%} or more of the points at which it could, for "
            "each algorithm that it names. If it fails at as many it is not reproduced, and "
            "otherwise it is reproduced in part.",
            "The thesis makes its claims without conditions, but a strict test can miss a real "
            "effect at a few points.",
        ),
    ]
    if settings["miner"] != "apriori-tfp":
        choice = f"They use the miner {settings['miner']}."
        found.append(
            Choice("The thesis's sites use Apriori-TFP.", choice, "The config says so.", True)
        )
    if APRIORI in runs.labels:
        found.append(
            Choice(
                "Does Apriori ask about a candidate that no site's tree holds?",
                "No."
                + " “Apriori (literal)” does, and is run beside it." * (LITERAL in runs.labels),
                "Such a candidate cannot be frequent, and the text can be read either way.",
            )
        )
    return found


if __name__ == "__main__":
    run(main)
